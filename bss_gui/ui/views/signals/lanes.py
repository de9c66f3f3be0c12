"""The parts of a stacked trace plot: lanes, their labels and scale bars, the axis and events."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QLineF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from bss_gui.core.number_text import brief
from bss_gui.core.words import distinct_parts
from bss_gui.ui.widgets.paint import pen
from bss_gui.ui.widgets.theme import Theme

NAMES_WIDTH = 68
BOX_SIDE, BOX_ROOM = 11, 18
FILLED = 0.94  # The fraction of a lane's height that `Lane.height` data units occupy.
ROUND_HEIGHTS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


@dataclass(frozen=True, eq=False)
class Lane:
    """One trace, scaled to its visible values. The scale is rounded so that it seldom jumps."""

    name: str
    colour: str
    x: np.ndarray
    y: np.ndarray
    unit: str = ""
    dimmed: bool = False
    note: str = ""  # Shown below the name, instead of the scale.
    ticked: bool | None = None  # None if the lane has no check box.
    behind: np.ndarray | None = None  # A comparison trace, with the same x values and scale.

    @cached_property
    def _extent(self) -> tuple[float, float]:
        values = self.y if self.behind is None else np.append(self.y, self.behind)
        known = values[np.isfinite(values)]
        return (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)

    @cached_property
    def height(self) -> float:
        """The range of values that fills the lane, or 0 if the trace is flat."""
        spread = self._extent[1] - self._extent[0]
        if not 1e-300 < spread < 1e300:
            return 0
        decade = 10.0 ** math.floor(math.log10(spread))
        return decade * next(step for step in ROUND_HEIGHTS if step * decade >= spread * 0.999)

    def depth(self, values: np.ndarray) -> np.ndarray:
        """Map values to vertical positions in the lane, from 0 at the top to 1 at the bottom."""
        return 0.5 - FILLED * (values - sum(self._extent) / 2) / (self.height or math.inf)


class LaneNames(pg.GraphicsWidget):
    """Draws each lane's name, with either a scale bar in data units or a check box."""

    ticked = Signal(int)

    def __init__(self, font: QFont, box: pg.ViewBox, theme: Theme) -> None:
        super().__init__()
        self.setFixedWidth(NAMES_WIDTH + BOX_ROOM)
        self._font, self._box, self._theme = font, box, theme
        self._lanes: Sequence[Lane] = ()

    def show_lanes(self, lanes: Sequence[Lane], theme: Theme) -> None:
        self._lanes, self._theme = lanes, theme
        self.update()

    def box_of(self, row: int) -> QRectF:
        """Return the rectangle of a lane's check box."""
        left = NAMES_WIDTH + BOX_ROOM - BOX_SIDE - 2
        return QRectF(left, self._row(row).center().y() - BOX_SIDE / 2, BOX_SIDE, BOX_SIDE)

    def mouseClickEvent(self, event: MouseClickEvent) -> None:
        for row, lane in enumerate(self._lanes):
            is_hit = event.button() == Qt.MouseButton.LeftButton and self._row(row).contains(
                event.pos()
            )
            if is_hit and lane.ticked is not None:
                event.accept()
                self.ticked.emit(row)
                return

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._font)
        metrics, theme = QFontMetrics(self._font), self._theme
        line, names = metrics.height() - 1, [lane.name for lane in self._lanes]
        if len(names) > 1 and max(map(metrics.horizontalAdvance, names)) > NAMES_WIDTH:
            names = distinct_parts(names)  # Elided names could all look the same.
        for row, lane in enumerate(self._lanes):
            area = self._row(row)
            scale = f"{brief(lane.height, 3)} {lane.unit}".strip() if lane.height else "flat"
            texts = (
                (names[row], theme.faint if lane.dimmed else theme.ink),
                (lane.note or scale, theme.faint),
            )
            width = NAMES_WIDTH + (BOX_ROOM - 10) * (lane.ticked is None)
            for i, (text, colour) in enumerate(texts):
                painter.setPen(QColor(colour))
                painter.drawText(
                    QRectF(0, area.center().y() + (i - 1) * line, width, line + 1),
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                    metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width),
                )
            if lane.ticked is not None:
                self._paint_box(painter, self.box_of(row), lane.ticked)
            elif lane.height and not lane.note:
                self._paint_scale_bar(painter, area)

    def _row(self, row: int) -> QRectF:
        area = self.mapRectFromItem(self._box, self._box.rect())
        pitch = area.height() / max(len(self._lanes), 1)
        return QRectF(0, area.top() + row * pitch, self.size().width(), pitch)

    def _paint_scale_bar(self, painter: QPainter, area: QRectF) -> None:
        x, reach = area.right() - 4, FILLED * area.height() / 2
        top, foot = area.center().y() - reach, area.center().y() + reach
        painter.setPen(pen(self._theme.faint, opacity=0.7))
        painter.drawLines([QLineF(x, top, x, foot), *(QLineF(x, y, x + 3, y) for y in (top, foot))])

    def _paint_box(self, painter: QPainter, box: QRectF, ticked: bool) -> None:
        """Draw a check box. Its mark is a cross, because it means that the source is removed."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(self._theme.warning if ticked else self._theme.faint))
        painter.drawRoundedRect(box, 2, 2)
        if ticked:
            inner = box.adjusted(3, 3, -3, -3)
            painter.setPen(pen(self._theme.warning, 1.8))
            painter.drawLine(inner.topLeft(), inner.bottomRight())
            painter.drawLine(inner.topRight(), inner.bottomLeft())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


class ScaledTicks(pg.AxisItem):
    """An axis with ticks at round values of `origin + step * position`."""

    def __init__(self) -> None:
        super().__init__("bottom")
        self._origin, self._step = 0.0, 1.0

    def set_scale(self, origin: float, step: float) -> None:
        if (origin, step) != (self._origin, self._step):
            self._origin, self._step, self.picture = origin, step, None
            self.update()

    def value_at(self, position: float) -> float:
        return self._origin + self._step * position

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((self.value_at(low), self.value_at(high)))
        # Labels far into a recording have more digits, so they need wider spacing.
        digits = math.log10(max(abs(low), abs(high), 1) / max(high - low, 1e-12)) + 3
        wanted = (high - low) * max(55, 10 * digits) / max(size, 1)
        decade = 10.0 ** math.floor(math.log10(max(wanted, 1e-12)))
        spacing = decade * next(step for step in (1, 2, 5, 10, 20) if step * decade >= wanted)
        values = np.arange(math.ceil(low / spacing), math.floor(high / spacing) + 1) * spacing
        return [(spacing, ((values - self._origin) / self._step).tolist())]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        places = max(-math.floor(math.log10(spacing) + 1e-9), 0)
        return [f"{self.value_at(value):z.{places}f}" for value in values]
