"""A plot of curves against the channels.

A vertical line marks the channel that the images show. Clicking or dragging selects another.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import strip_common_words
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.axis import ChannelTicks
from bss_gui.ui.views.curves.legend import Curve, Entry, Legend
from bss_gui.ui.widgets.paint import tint
from bss_gui.ui.widgets.plot_items import Band, CursorLine, Dots, Line
from bss_gui.ui.widgets.plots import Figure, label_axes
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.workflow.measure.curves import channel_positions

MAX_FULL_NAMES = 12  # With more curves, the legend drops the words that all their names share.
FADED_OPACITY = 0.12
MAX_DOTS = 80  # More dots would merge into a thick line, so a thin dotted line is drawn instead.
MAX_WIDE_LINE_POINTS = 1500  # Qt draws wide antialiased lines many times more slowly than thin.


class CurveFigure(Figure):
    def __init__(self, name: str, document: Document) -> None:
        super().__init__(name)
        self._document = document
        self.curves: Sequence[Curve] = ()
        self._curve_items: list[tuple[Any, Curve]] = []
        self._positions = np.empty(0)
        self._axes_state: tuple[object, ...] = ()
        self.legend, self._ticks = Legend(self.small_font), ChannelTicks(self.small_font)
        self.ci.setSpacing(3)
        self.addItem(self.legend, 0, 0)
        self.plot = self.add_plot(1, 0, self._ticks)
        self.plot.disableAutoRange()
        self._zero_line = pg.InfiniteLine(0, angle=0)
        self.marker = CursorLine()
        for line in (self._zero_line, self.marker):
            self.plot.addItem(line)
        # The reusable items of each type. The types are listed from back to front.
        self._item_pools: dict[type, list[Any]] = {Band: [], Line: [], Dots: []}
        Refresher(self, self._move_marker, document.view.channel_changed)

    def show_curves(
        self,
        curves: Sequence[Curve],
        y_label: str,
        channels: Sequence[int] | None = None,
        extra_legend_entries: Sequence[Entry] = (),
        *,
        x: np.ndarray | None = None,
        right_axis: bool = False,
    ) -> None:
        """Draw curves that have a value for each of `channels`, by default all loaded channels.

        `x` overrides the channels' positions, as for a slice with its own inversion times.
        """
        data = self._document.loaded_workspace.data
        self.curves = curves
        self._curve_items = []
        self._update_axes(data, y_label)
        if x is None:
            x = self._positions if channels is None else self._positions[list(channels)]
        low, high = min(self._positions.min(), x.min()), max(self._positions.max(), x.max())
        margin = 0.025 * (high - low) if data.axis and high > low else 0.5
        self.plot.setXRange(low - margin, high + margin, padding=0)
        self.plot.showAxis("right", right_axis)
        order = np.argsort(x, kind="stable")
        self._draw_bands(x[order], order)
        self._draw_lines(x[order], order)
        self._update_y_range()
        named = [curve for curve in curves if curve.name]
        names = [curve.name for curve in named]
        names = strip_common_words(names) if len(names) > MAX_FULL_NAMES else names
        entries = [(name, c.colour, c.style) for name, c in zip(names, named, strict=True)]
        self.legend.show_entries([*entries, *extra_legend_entries], self.theme.foreground)
        self._zero_line.setPen(self.theme.line)
        self.marker.setPen(self.theme.muted, style=Qt.PenStyle.DotLine)
        self._move_marker()

    def _update_axes(self, data: Dataset, y_label: str) -> None:
        state = (data.axis, data.channel_names, y_label)
        if state == self._axes_state:
            return
        self._axes_state, self._positions = state, channel_positions(data)
        label_axes(self.plot, self._ticks.set_channels(data), y_label)

    def _assign_items(self, item_type: type, curves: list[Curve]) -> list[tuple[Any, Curve]]:
        """Pair each curve with a graphics item. Items are reused, as creating them is slow."""
        pool = self._item_pools[item_type]
        while len(pool) < len(curves):
            pool.append(item_type())
            pool[-1].setZValue(1 + list(self._item_pools).index(item_type))
            self.plot.vb.addItem(pool[-1], ignoreBounds=True)
        for i, item in enumerate(pool):
            item.setVisible(i < len(curves))
            item.setOpacity(1)
        pairs = list(zip(pool, curves, strict=False))
        self._curve_items += pairs
        return pairs

    def _draw_bands(self, x: np.ndarray, order: np.ndarray) -> None:
        for item, curve in self._assign_items(Band, [c for c in self.curves if c.band]):
            low, high = np.array(curve.band)[:, order]
            item.set_data(x, low, high, tint(curve.colour, 0.75 if curve.style == "area" else 0.22))

    def _draw_lines(self, x: np.ndarray, order: np.ndarray) -> None:
        dotted = [c for c in self.curves if c.style == "dots" and len(x) <= MAX_DOTS]
        lines = [c for c in self.curves if c.style != "area" and c not in dotted]
        use_wide_lines = len(lines) * len(x) <= MAX_WIDE_LINE_POINTS
        for item, curve in self._assign_items(Line, lines):
            width = 1.8 if use_wide_lines and curve.style == "line" else 1
            pen = pg.mkPen(curve.colour, width=width)
            if curve.style == "dots":
                pen.setStyle(Qt.PenStyle.DotLine)
            item.setData(x, curve.values[order], pen=pen, connect="finite", antialias=True)
        dot_size = 6 if len(x) <= 16 else 4.5 if len(x) <= 40 else 3.5
        for item, curve in self._assign_items(Dots, dotted):
            y = curve.values[order]
            finite = np.isfinite(y)
            item.set_points(x[finite], y[finite], curve.colour, dot_size)

    def _update_y_range(self) -> None:
        arrays = (part for curve in self.curves for part in (curve.values, *(curve.band or ())))
        values = np.concatenate([[0.0], *arrays])
        values = values[np.isfinite(values)]
        low, high = values.min(), values.max()
        self.plot.setYRange(low, high if high > low else 1, padding=0.04)

    def _move_marker(self) -> None:
        if self._document.view.channel < len(self._positions):
            self.marker.setValue(self._positions[self._document.view.channel])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        entry = self.legend.index_at(point)
        self._highlight(entry)
        if event.buttons() & Qt.MouseButton.LeftButton and entry is None and len(self._positions):
            x = self.plot.vb.mapSceneToView(point).x()
            self._document.view.set_channel(int(np.abs(self._positions - x).argmin()))

    def leaveEvent(self, event: QEvent) -> None:
        self._highlight(None)

    def _highlight(self, entry: int | None) -> None:
        """Fade all curves except that of a legend entry and the unnamed ones in its colour."""
        named = [curve for curve in self.curves if curve.name]
        highlighted = named[entry] if entry is not None and entry < len(named) else None
        for item, curve in self._curve_items:
            is_companion = highlighted and not curve.name and curve.colour == highlighted.colour
            item.setOpacity(1 if highlighted in (None, curve) or is_companion else FADED_OPACITY)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
        if event.key() in steps:
            self._document.view.set_channel(self._document.view.channel + steps[event.key()])
        else:
            event.ignore()
