"""A plot of stacked traces. It draws the lanes it is given, and emits signals for user input."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent, MouseDragEvent
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QMouseEvent, QWheelEvent

from bss_gui.core.dataset import Dataset
from bss_gui.core.sample_axis import SampleAxis
from bss_gui.ui.views.signals.lanes import EventMarks, Lane, LaneLabels, ScaledAxis
from bss_gui.ui.views.signals.trace_range import TraceRange
from bss_gui.ui.widgets.plot_items import CursorLine, Line
from bss_gui.ui.widgets.plots import Figure, label_axes

LEFT_BUTTON = Qt.MouseButton.LeftButton
SHIFT = Qt.KeyboardModifier.ShiftModifier
WHEEL_STEP = 120  # Qt's angle units for one step of a mouse wheel.


class TraceFigure(Figure):
    range_requested = Signal(object)  # The `TraceRange` after a pan or zoom.
    scrolled = Signal(int)  # The number of lanes to scroll by.
    hovered = Signal(object)  # The sample under the mouse, or None.
    picked = Signal(int, int)  # The clicked sample and lane.
    # The first and last sample of a Shift-drag, and whether it has finished.
    range_selected = Signal(float, float, bool)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.visible_range = TraceRange()
        self._axis = SampleAxis()
        self.lanes: Sequence[Lane] = ()
        self._wheel_remainder = 0
        self._selecting = False
        font, self.ticks = self.small_font, ScaledAxis()
        self.plot = self.add_plot(1, 1, self.ticks)
        self.plot.hideAxis("left")
        self.plot.invertY()
        self.plot.disableAutoRange()
        self.plot.vb.mouseDragEvent, self.plot.vb.mouseClickEvent = self._drag, self._click
        self.names = LaneLabels(font, self.plot.vb, self.theme)
        self.addItem(self.names, 1, 0)
        self.marks = EventMarks(font, self.plot.vb, self.theme)
        self.addItem(self.marks, 0, 1)
        self.marks.setZValue(self.plot.zValue() - 1)
        self.line_height = QFontMetrics(font).height()
        self.ci.setSpacing(0)
        self.ci.setContentsMargins(2, 4, 14, 2)
        self._curves: list[Line] = []
        self.crosshair, self.pointer = CursorLine(), CursorLine()
        self.frequency = pg.TextItem()
        self.frequency.setFont(font)
        for item in (self.crosshair, self.pointer, self.frequency):
            item.setZValue(2)
            self.plot.addItem(item)

    @property
    def columns(self) -> int:
        """The plot's width in device pixels."""
        return max(int(self.plot.vb.width() * self.devicePixelRatioF()), 50)

    def sample_to_x(self, samples: ArrayLike) -> np.ndarray:
        """Return the x coordinates of samples: their indices, adjusted if the spacing is uneven."""
        axis = self._axis
        if axis.values is None:
            return np.asarray(samples, float)
        return (axis.at(samples) - axis.at(0)) / axis.step

    def sample_at(self, x: float) -> float:
        return x if self._axis.values is None else self._axis.sample_at(self.ticks.value_at(x))

    def show_axis(self, axis: SampleAxis) -> None:
        self._axis = axis
        self.ticks.set_scale(float(axis.at(0)), axis.step)
        label_axes(self.plot, axis.label)

    def show_events(self, data: Dataset) -> None:
        self.marks.show_events(None if self.visible_range.spectrum else data, self.theme)
        self.marks.setFixedHeight(self.line_height if len(self.marks.spans) else 0)

    def show_lanes(self, lanes: Sequence[Lane], *, mark_negative: bool = False) -> None:
        self.lanes = lanes
        lines = [(row, lane, lane.y, QColor(lane.row.colour)) for row, lane in enumerate(lanes)]
        warning = QColor(self.theme.warning)
        if mark_negative:
            lines += [(row, lane, _below_zero(y), warning) for row, lane, y, _ in lines]
        comparisons = [(row, lane, lane.comparison) for row, lane in enumerate(lanes)]
        # Comparison traces come first, so that they are drawn behind the others.
        lines = [(row, lane, y, warning) for row, lane, y in comparisons if y is not None] + lines
        while len(self._curves) < len(lines):
            self._curves.append(Line())
            self.plot.vb.addItem(self._curves[-1], ignoreBounds=True)
        for curve in self._curves[len(lines) :]:
            curve.hide()
        for curve, (row, lane, y, colour) in zip(self._curves, lines, strict=False):
            colour.setAlpha(100 if lane.row.dimmed else 170 if y is lane.comparison else 255)
            # A long range draws as a solid band, which antialiasing would only make paler.
            antialias = self.visible_range.width < 8 * self.columns
            pen = pg.mkPen(colour)
            x, plot_y = self.sample_to_x(lane.x), row + lane.to_lane_position(y)
            curve.setData(x, plot_y, pen=pen, connect="finite", antialias=antialias)
            curve.show()
        span = self.sample_to_x(self.visible_range.span).tolist()
        self.plot.setRange(xRange=span, yRange=(0, max(len(lanes), 1)), padding=0)
        self.names.show_lanes(lanes, self.theme)

    def show_cursor(self, crosshair: int | None, pointer: int | None) -> None:
        self.crosshair.setPen(self.theme.accent)
        self.pointer.setPen(self.theme.muted, style=Qt.PenStyle.DotLine)
        for line, position in ((self.crosshair, crosshair), (self.pointer, pointer)):
            line.setVisible(position is not None)
            line.setValue(float(self.sample_to_x(position or 0)))
        self.frequency.hide()

    def _show_frequency(self, position: int) -> None:
        """Label the frequency under the mouse, since the status bar shows only times."""
        self.show_cursor(None, position)
        self.frequency.setText(f"{self.ticks.value_at(position):.4g}", color=self.theme.accent)
        self.frequency.setAnchor((position > sum(self.visible_range.span) / 2, 0))
        self.frequency.setPos(position, 0)
        self.frequency.show()

    def _fraction_at(self, scene_point: QPointF) -> float:
        """Return a point's horizontal position as a fraction of the plot's width."""
        return self.plot.vb.mapFromScene(scene_point).x() / max(self.plot.vb.width(), 1)

    def _sample_under(self, scene_point: QPointF) -> float:
        sample = self._sample_at_fraction(self._fraction_at(scene_point))
        return min(max(sample, 0), self.visible_range.n_samples - 1)

    def _sample_at_fraction(self, fraction: float) -> float:
        left, right = self.sample_to_x(self.visible_range.span).tolist()
        return self.sample_at(left + fraction * (right - left))

    def _drag(self, event: MouseDragEvent, axis: int | None = None) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            return
        event.accept()
        if self._selecting:
            ends = (event.buttonDownScenePos(), event.scenePos())
            self.range_selected.emit(*sorted(map(self._sample_under, ends)), event.isFinish())
        else:
            before, now = map(self._fraction_at, (event.lastScenePos(), event.scenePos()))
            self.range_requested.emit(self.visible_range.panned_by(before - now))

    def _click(self, event: MouseClickEvent) -> None:
        if event.button() != LEFT_BUTTON:
            return
        event.accept()
        if event.double():
            self.range_requested.emit(self.visible_range.whole())
        elif self.lanes and not self.visible_range.spectrum:
            lane = int(self.plot.vb.mapSceneToView(event.scenePos()).y())
            position = round(self._sample_under(event.scenePos()))
            self.picked.emit(position, min(max(lane, 0), len(self.lanes) - 1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._selecting = bool(event.modifiers() & SHIFT)
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        point = self.mapToScene(event.position().toPoint())
        is_hovering = self.plot.vb.sceneBoundingRect().contains(point) and not event.buttons()
        self._hover_at(round(self._sample_under(point)) if is_hovering else None)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._hover_at(None)

    def _hover_at(self, position: int | None) -> None:
        if not self.visible_range.spectrum:
            self.hovered.emit(position)
        elif position is None:
            self.show_cursor(None, None)
        else:
            self._show_frequency(position)

    def wheelEvent(self, event: QWheelEvent) -> None:
        delta_x, delta_y = event.angleDelta().x(), event.angleDelta().y()
        fraction = self._fraction_at(self.mapToScene(event.position().toPoint()))
        if fraction < 0 or event.modifiers() & SHIFT:  # The lane names are left of the plot.
            self._wheel_remainder += delta_y or delta_x  # A touchpad sends fractions of a step.
            lanes = int(self._wheel_remainder / (WHEEL_STEP / 3))
            self._wheel_remainder -= lanes * WHEEL_STEP // 3
            self.scrolled.emit(-lanes)
        elif abs(delta_x) > abs(delta_y):
            self.range_requested.emit(self.visible_range.panned_by(-0.1 * delta_x / WHEEL_STEP))
        else:
            visible = self.visible_range
            anchor = (self._sample_at_fraction(fraction) - visible.span[0]) / visible.width
            self.range_requested.emit(visible.zoomed_by(0.75 ** (delta_y / WHEEL_STEP), anchor))
        event.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, visible_range, lanes_per_page = Qt.Key, self.visible_range, len(self.lanes)
        ranges: dict[int, TraceRange] = {
            key.Key_Left: visible_range.panned_by(-0.25),
            key.Key_Right: visible_range.panned_by(0.25),
            key.Key_Plus: visible_range.zoomed_by(0.5),
            key.Key_Equal: visible_range.zoomed_by(0.5),
            key.Key_Minus: visible_range.zoomed_by(2),
            key.Key_Home: visible_range.with_span(0, visible_range.width),
            key.Key_End: visible_range.with_span(visible_range.end, visible_range.width),
        }
        lane_steps: dict[int, int] = {
            key.Key_Up: -1,
            key.Key_Down: 1,
            key.Key_PageUp: -lanes_per_page,
            key.Key_PageDown: lanes_per_page,
        }
        if event.key() in ranges:
            self.range_requested.emit(ranges[event.key()])
        elif event.key() in lane_steps:
            self.scrolled.emit(lane_steps[event.key()])
        else:
            event.ignore()


def _below_zero(values: np.ndarray) -> np.ndarray:
    """Keep the negative values, flanked by zeros so that a single one still draws a line."""
    is_near_negative = np.convolve(values < 0, np.ones(3), "full")[1:-1] > 0
    return np.where(is_near_negative, np.minimum(values, 0), np.nan)
