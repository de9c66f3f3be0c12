"""The parts round stacked traces: their names and scales, and the axis under them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from bss_gui.core.words import distinct_parts
from bss_gui.ui.widgets.text import brief
from bss_gui.ui.widgets.theme import Theme

NAMES_WIDTH = 68
ROUND_HEIGHTS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


@dataclass(frozen=True, eq=False)
class Lane:
    """One trace, scaled to what is in view. Its height moves in round steps, to stay calm."""

    name: str
    colour: str
    x: np.ndarray
    y: np.ndarray
    unit: str = ""
    dimmed: bool = False

    @cached_property
    def _extent(self) -> tuple[float, float]:
        known = self.y[np.isfinite(self.y)]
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
        """Values as places in the lane, from 0 at its top to 1 at its foot."""
        return 0.5 - 0.94 * (values - sum(self._extent) / 2) / (self.height or math.inf)


class LaneNames(pg.GraphicsWidget):
    """Each lane's name beside it and, where there is room, its height in the data's units."""

    def __init__(self, font: QFont, box: pg.ViewBox, theme: Theme) -> None:
        super().__init__()
        self.setFixedWidth(NAMES_WIDTH)
        self._font, self._box, self._theme = font, box, theme
        self._lanes: Sequence[Lane] = ()

    def show_lanes(self, lanes: Sequence[Lane], theme: Theme) -> None:
        self._lanes, self._theme = lanes, theme
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._font)
        metrics, area = QFontMetrics(self._font), self.mapRectFromItem(self._box, self._box.rect())
        pitch, line = area.height() / max(len(self._lanes), 1), metrics.height() - 1
        names = [lane.name for lane in self._lanes]
        if len(names) > 1 and max(map(metrics.horizontalAdvance, names)) > NAMES_WIDTH - 2:
            names = distinct_parts(names)  # Cut short, they might all look the same.
        for row, lane in enumerate(self._lanes):
            texts = [(names[row], self._theme.faint if lane.dimmed else self._theme.ink)]
            if pitch >= 2 * line + 2:
                scale = f"↕ {brief(lane.height, 3)} {lane.unit}".strip() if lane.height else "flat"
                texts.append(("left out" if lane.dimmed else scale, self._theme.faint))
            top = area.top() + (row + 0.5) * pitch - len(texts) * line / 2
            for i, (text, colour) in enumerate(texts):
                painter.setPen(QColor(colour))
                painter.drawText(
                    QRectF(0, top + i * line, NAMES_WIDTH - 2, line + 1),
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                    metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, NAMES_WIDTH - 2),
                )


class ScaledTicks(pg.AxisItem):
    """Ticks at round values of `origin + step * position`."""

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
        # Long numbers, as far into a recording, need more room each.
        digits = math.log10(max(abs(low), abs(high), 1) / max(high - low, 1e-12)) + 3
        wanted = (high - low) * max(55, 10 * digits) / max(size, 1)
        decade = 10.0 ** math.floor(math.log10(max(wanted, 1e-12)))
        spacing = decade * next(step for step in (1, 2, 5, 10, 20) if step * decade >= wanted)
        values = np.arange(math.ceil(low / spacing), math.floor(high / spacing) + 1) * spacing
        return [(spacing, ((values - self._origin) / self._step).tolist())]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        places = max(-math.floor(math.log10(spacing) + 1e-9), 0)
        return [f"{self.value_at(value):z.{places}f}" for value in values]
