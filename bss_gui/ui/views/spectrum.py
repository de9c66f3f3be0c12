"""The Spectrum tab: the data's singular values, with a cut-off that sets the number of sources."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from bss_gui.core.formatting import counted
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import Page
from bss_gui.ui.widgets.controls import tool_button
from bss_gui.ui.widgets.keyboard import ENTER_KEYS
from bss_gui.ui.widgets.paint import tint
from bss_gui.ui.widgets.plot_items import Dots, Line
from bss_gui.ui.widgets.plots import Figure, label_axes
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import ElidedCaption

MIN_COMPONENTS_SHOWN = 20
MIN_SINGULAR_VALUE = 1e-8  # Smaller values are rounding error, and the axis is logarithmic.


class ScreePlot(Figure):
    """Singular values relative to the largest, on a logarithmic axis, with those in use marked."""

    def __init__(self, name: str, dot_size: float) -> None:
        super().__init__(name)
        self._dot_size, self._log_values = dot_size, np.empty(0)
        self.plot = self.add_plot()
        self._line, self.used, self.unused = Line(), Dots(), Dots()
        for item in (self._line, self.used, self.unused):
            self.plot.addItem(item, ignoreBounds=True)

    def show_values(self, values: np.ndarray, x_label: str) -> None:
        self._log_values = np.log10(np.maximum(np.nan_to_num(values), MIN_SINGULAR_VALUE))
        decades, numbers = max(math.ceil(-self._log_values.min()), 1), np.arange(len(values)) + 1
        levels = range(0, decades + 1, 1 if decades < 6 else 2)
        percents = [(-i, f"{np.format_float_positional(100 / 10**i, trim='-')}%") for i in levels]
        self.plot.getAxis("left").setTicks([percents])
        self.plot.setXRange(0.4, len(values) + 0.9, padding=0)
        self.plot.setYRange(-decades, 0, padding=0.07)
        label_axes(self.plot, x_label, "Singular value")
        self._line.setData(numbers, self._log_values, pen=self.theme.muted, antialias=True)

    def mark_used(self, count: int) -> None:
        x, y = np.arange(len(self._log_values)) + 1, self._log_values
        self.used.set_points(x[:count], y[:count], self.theme.accent, self._dot_size)
        self.unused.set_points(x[count:], y[count:], self.theme.muted, self._dot_size)


class SpectrumFigure(ScreePlot):
    """Dragging anywhere or the arrow keys move the cut-off, and Enter accepts it."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("Spectrum", dot_size=7)
        self.count = 0
        self._dragging = False
        self.viewport().setCursor(Qt.CursorShape.SplitHCursor)
        self._kept_band = pg.LinearRegionItem(movable=False, pen=pg.mkPen(None))
        self.cut, self.label = pg.InfiniteLine(), pg.TextItem()
        self.cut.addMarker("<|>", 0.5, 11)
        for item in (self._kept_band, self.cut, self.label):
            self.plot.addItem(item, ignoreBounds=True)

    def show_spectrum(self, spectrum: np.ndarray, count: int) -> None:
        n_shown = min(max(MIN_COMPONENTS_SHOWN, 2 * count), len(spectrum))
        part = f" (the first {n_shown} of {len(spectrum)})" if n_shown < len(spectrum) else ""
        self.show_values(spectrum[:n_shown], f"Component{part}")
        numbers = range(1, n_shown + 1, math.ceil(n_shown / MIN_COMPONENTS_SHOWN))
        self.plot.getAxis("bottom").setTicks([[(i, str(i)) for i in numbers]])
        self._draw_cut_off(self.count if self._dragging else count)

    def _draw_cut_off(self, count: int) -> None:
        theme, total = self.theme, len(self._log_values)
        self.count = count
        cut_off_x = min(count, total) + 0.5
        self.mark_used(count)
        self.cut.setPen(theme.accent, width=2)
        self.cut.setValue(cut_off_x)
        self._kept_band.setRegion((0, cut_off_x))
        self._kept_band.setBrush(tint(theme.accent, 0.11))
        self.label.setText(counted(count, "source"), color=theme.accent)
        self.label.setAnchor((1.05, 0) if cut_off_x > 0.75 * total else (-0.05, 0))
        self.label.setPos(cut_off_x, self.plot.viewRange()[1][1])

    def _move_to(self, count: int) -> None:
        self._draw_cut_off(max(min(count, len(self._log_values), MAX_SOURCES), 1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragging = event.button() == Qt.MouseButton.LeftButton
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragging:
            point = self.plot.vb.mapSceneToView(self.mapToScene(event.position().toPoint()))
            self._move_to(math.floor(point.x()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._dragging:
            self._dragging = False
            self.chosen.emit(self.count)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._move_to(self.count + (1 if event.key() == Qt.Key.Key_Right else -1))
        elif event.key() in ENTER_KEYS:
            self.chosen.emit(self.count)
        else:
            event.ignore()


class SpectrumView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.figure = SpectrumFigure()
        self.figure.chosen.connect(self._choose)
        hint = ElidedCaption("Drag the cut-off to where the curve levels out.")
        hint.setToolTip("Or use the arrow keys, and then Enter")
        tip = "Estimate the number of sources from the data, and separate"
        self.automatic = tool_button("", tip, lambda: self._separate(None), "Automatic")
        self.add_tools(hint, self.automatic, grow=hint)
        self.body.addWidget(self.figure, 1)
        changes = document.run_changed, self.figure.theme_changed
        # Redrawing once idle moves the cut-off back after a job that failed or was cancelled.
        Refresher(self, self._redraw, *changes, document.worker.became_idle)

    def _redraw(self) -> None:
        result = self.document.result
        if result is None or not len(result.fit.spectrum):
            self.show_message("Press Separate to see how many components stand above the noise.")
            return
        self.show_message("")
        self.automatic.setEnabled(result.settings["n_sources"] is not None)
        self.figure.show_spectrum(result.fit.spectrum, len(result.sources))

    def _choose(self, count: int) -> None:
        if self.document.result and count != len(self.document.result.sources):
            self._separate(count)

    def _separate(self, count: int | None) -> None:
        self.document.set_setting("n_sources", count)
        self.document.commands.separate()
