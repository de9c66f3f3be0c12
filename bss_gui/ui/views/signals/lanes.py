"""The parts of a stacked trace plot: lanes, their labels and scale bars, the axis and events.

A lane is the horizontal strip in which one channel or source is drawn.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import format_number, strip_common_words
from bss_gui.ui.views.signals.scalp import ScalpMap
from bss_gui.ui.widgets.paint import pen, reports_errors, tint
from bss_gui.ui.widgets.plot_items import Axis
from bss_gui.ui.widgets.text import with_unit
from bss_gui.ui.widgets.theme import Theme

# These sizes are in pixels.
NAMES_WIDTH = 68
CHECK_BOX_SIZE, CHECK_BOX_COLUMN_WIDTH = 11, 18
SCALP_MAP_WIDTH = 64
FILL_FRACTION = 0.94  # The fraction of a lane's height that `Lane.height` data units occupy.
ROUND_HEIGHTS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)  # These are multiplied by powers of ten.
MAX_EVENT_LABEL_LENGTH = 24
# With fewer pixels than this for each event, only tick marks are drawn above the traces.
MIN_EVENT_SPACING = 12
TICK_LENGTH = 5


@dataclass(frozen=True)
class Row:
    """The label and style of one trace. `channel` is its index in the displayed dataset."""

    channel: int
    name: str
    colour: str
    unit: str = ""
    dimmed: bool = False
    note: str = ""  # Shown below the name, instead of the scale.
    ticked: bool | None = None  # None if the trace has no check box.
    scalp: ScalpMap | None = None


@dataclass(frozen=True, eq=False)
class Lane:
    """One trace, scaled to its visible values. The scale is rounded so that it seldom jumps."""

    row: Row
    x: np.ndarray
    y: np.ndarray
    comparison: np.ndarray | None = None  # A comparison trace, with the same x values and scale.

    @cached_property
    def _extent(self) -> tuple[float, float]:
        values = self.y if self.comparison is None else np.append(self.y, self.comparison)
        finite = values[np.isfinite(values)]
        return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)

    @cached_property
    def height(self) -> float:
        """The range of values that fills the lane, or 0 if the trace is flat."""
        spread = self._extent[1] - self._extent[0]
        if not 1e-300 < spread < 1e300:
            return 0
        decade = 10.0 ** math.floor(math.log10(spread))
        return decade * next(step for step in ROUND_HEIGHTS if step * decade >= spread * 0.999)

    def to_lane_position(self, values: np.ndarray) -> np.ndarray:
        """Map values to vertical positions in the lane, from 0 at the top to 1 at the bottom."""
        return 0.5 - FILL_FRACTION * (values - sum(self._extent) / 2) / (self.height or math.inf)


class LaneLabels(pg.GraphicsWidget):
    """Draws each lane's name, with a scale bar in data units or a check box, and any scalp map."""

    ticked = Signal(int)  # The index of the lane whose check box was toggled.

    def __init__(self, font: QFont, view_box: pg.ViewBox, theme: Theme) -> None:
        super().__init__()
        self.setFixedWidth(NAMES_WIDTH + CHECK_BOX_COLUMN_WIDTH)
        self._font, self._view_box, self._theme = font, view_box, theme
        self._lanes: Sequence[Lane] = ()

    def show_lanes(self, lanes: Sequence[Lane], theme: Theme) -> None:
        self._lanes, self._theme = lanes, theme
        scalp_width = SCALP_MAP_WIDTH if any(lane.row.scalp for lane in lanes) else 0
        self.setFixedWidth(NAMES_WIDTH + CHECK_BOX_COLUMN_WIDTH + scalp_width)
        self.update()

    def check_box_rect(self, index: int) -> QRectF:
        """Return the rectangle of a lane's check box."""
        left = NAMES_WIDTH + CHECK_BOX_COLUMN_WIDTH - CHECK_BOX_SIZE - 2
        top = self._lane_rect(index).center().y() - CHECK_BOX_SIZE / 2
        return QRectF(left, top, CHECK_BOX_SIZE, CHECK_BOX_SIZE)

    def mouseClickEvent(self, event: MouseClickEvent) -> None:
        for index, lane in enumerate(self._lanes):
            is_hit = lane.row.ticked is not None and self._lane_rect(index).contains(event.pos())
            if is_hit and event.button() == Qt.MouseButton.LeftButton:
                event.accept()
                self.ticked.emit(index)
                return

    @reports_errors
    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._font)
        metrics, theme = QFontMetrics(self._font), self._theme
        line_height, names = metrics.height() - 1, [lane.row.name for lane in self._lanes]
        if len(names) > 1 and max(map(metrics.horizontalAdvance, names)) > NAMES_WIDTH:
            # Elided names could all look the same. A leading symbol, such as a warning, is kept.
            symbols, words = zip(*(_split_leading_symbol(name) for name in names), strict=True)
            shortened = zip(symbols, strip_common_words(words), strict=True)
            names = [symbol + name for symbol, name in shortened]
        for index, lane in enumerate(self._lanes):
            area, row = self._lane_rect(index), lane.row
            scale = with_unit(format_number(lane.height, 3), row.unit) if lane.height else "flat"
            texts = (
                (names[index], theme.muted if row.dimmed else theme.foreground),
                (row.note or scale, theme.muted),
            )
            width = NAMES_WIDTH
            if row.ticked is None:  # A scale bar is narrower than a check box.
                width += CHECK_BOX_COLUMN_WIDTH - 10
            for i, (text, colour) in enumerate(texts):
                painter.setPen(QColor(colour))
                painter.drawText(
                    QRectF(0, area.center().y() + (i - 1) * line_height, width, line_height + 1),
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                    metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width),
                )
            if row.scalp:
                left = NAMES_WIDTH + CHECK_BOX_COLUMN_WIDTH
                row.scalp.paint(painter, area.adjusted(left, 0, -2, 0), theme)
            if row.ticked is not None:
                self._paint_check_box(painter, self.check_box_rect(index), row.ticked)
            elif lane.height and not row.note:
                self._paint_scale_bar(painter, area)

    def _lane_rect(self, index: int) -> QRectF:
        area = self.mapRectFromItem(self._view_box, self._view_box.rect())
        lane_height = area.height() / max(len(self._lanes), 1)
        return QRectF(0, area.top() + index * lane_height, self.size().width(), lane_height)

    def _paint_scale_bar(self, painter: QPainter, area: QRectF) -> None:
        x, half_height = area.right() - 4, FILL_FRACTION * area.height() / 2
        top, bottom = area.center().y() - half_height, area.center().y() + half_height
        painter.setPen(pen(self._theme.muted, opacity=0.7))
        painter.drawLines(
            [QLineF(x, top, x, bottom), *(QLineF(x, y, x + 3, y) for y in (top, bottom))]
        )

    def _paint_check_box(self, painter: QPainter, box: QRectF, ticked: bool) -> None:
        """Draw a check box. Its mark is a cross, because it means that the source is removed."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(self._theme.warning if ticked else self._theme.muted))
        painter.drawRoundedRect(box, 2, 2)
        if ticked:
            inner = box.adjusted(3, 3, -3, -3)
            painter.setPen(pen(self._theme.warning, 1.8))
            painter.drawLine(inner.topLeft(), inner.bottomRight())
            painter.drawLine(inner.topRight(), inner.bottomLeft())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _split_leading_symbol(name: str) -> tuple[str, str]:
    return (name[:2], name[2:]) if name[1:2] == " " and not name[0].isalnum() else ("", name)


class ScaledAxis(Axis):
    """An axis with ticks at round values of `origin + step * position`."""

    def __init__(self) -> None:
        super().__init__("bottom")
        self._origin, self._step = 0.0, 1.0

    def set_scale(self, origin: float, step: float) -> None:
        if (origin, step) != (self._origin, self._step):
            self._origin, self._step = origin, step
            self.invalidate()

    def value_at(self, position: float) -> float:
        return self._origin + self._step * position

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((self.value_at(low), self.value_at(high)))
        # Labels far into a recording have more digits, so they need wider spacing.
        digits = math.log10(max(abs(low), abs(high), 1) / max(high - low, 1e-12)) + 3
        min_spacing = (high - low) * max(55, 10 * digits) / max(size, 1)
        decade = 10.0 ** math.floor(math.log10(max(min_spacing, 1e-12)))
        spacing = decade * next(step for step in (1, 2, 5, 10, 20) if step * decade >= min_spacing)
        values = np.arange(math.ceil(low / spacing), math.floor(high / spacing) + 1) * spacing
        return [(spacing, ((values - self._origin) / self._step).tolist())]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        decimals = max(-math.floor(math.log10(spacing) + 1e-9), 0)
        return [f"{self.value_at(value):z.{decimals}f}" for value in values]


class EventMarks(pg.GraphicsWidget):
    """A strip of event labels above a plot, with lines and shading across the plot."""

    def __init__(self, font: QFont, view_box: pg.ViewBox, theme: Theme) -> None:
        super().__init__()
        self._font, self._view_box, self._theme = font, view_box, theme
        self._labels: Sequence[str] = ()
        self.spans = np.zeros((0, 2))  # Each event's start and end, in samples.
        self._event_timing: object = None

    def boundingRect(self) -> QRectF:
        traces = self.mapRectFromItem(self._view_box, self._view_box.rect())
        return traces.adjusted(0, -self.size().height(), 0, 0)

    def show_events(self, data: Dataset | None, theme: Theme) -> None:
        """Show the events of a recording. There are none without data or a sample rate."""
        self.prepareGeometryChange()
        self._theme = theme
        events = data.events if data and data.sample_rate else ()
        timing = (events, data.start_time, data.sample_rate) if data else None
        if timing != self._event_timing:
            self._event_timing = timing
            ordered = sorted(events, key=lambda event: event.onset)
            self._labels = [event.label[:MAX_EVENT_LABEL_LENGTH] for event in ordered]
            times = np.reshape([(e.onset, e.onset + e.duration) for e in ordered], (-1, 2))
            self.spans = (times - data.start_time) * (data.sample_rate or 1) if data else times
        self.update()

    @reports_errors
    def paint(self, painter: QPainter, *_: object) -> None:
        area, (first, last) = self.boundingRect(), self._view_box.viewRange()[0]
        visible = np.flatnonzero((self.spans[:, 1] >= first) & (self.spans[:, 0] <= last))
        fractions = ((self.spans[visible] - first) / (last - first)).clip(0, 1)
        starts, stops = area.left() + area.width() * fractions.T
        colour, strip_bottom = self._theme.good, area.top() + self.size().height()
        painter.setFont(self._font)
        if len(visible) * MIN_EVENT_SPACING > area.width():
            painter.setPen(pen(colour))
            for x in np.unique(starts.round()).tolist():
                painter.drawLine(QLineF(x, strip_bottom - TICK_LENGTH, x, strip_bottom))
            return
        last_label_end, labels = area.left(), (self._labels[index] for index in visible.tolist())
        for label, start, stop in zip(labels, starts.tolist(), stops.tolist(), strict=True):
            duration_rect = QRectF(start, area.top(), stop - start, area.height())
            painter.fillRect(duration_rect, tint(colour, 0.08))
            painter.setPen(pen(colour, opacity=0.25))
            painter.drawLine(QLineF(start, area.top(), start, area.bottom()))
            end = start + 3 + painter.fontMetrics().horizontalAdvance(label)
            if start >= last_label_end and end <= area.right():
                painter.setPen(pen(colour))
                painter.drawText(QPointF(start + 3, strip_bottom - 3), label)
                last_label_end = end
