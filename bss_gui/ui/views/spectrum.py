"""The Spectrum tab: the data's singular values, with a cut-off that sets the number of sources."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolButton

from bss_gui.core.formatting import counted
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import Page
from bss_gui.ui.views.plot_parts import Dots, Line, use_compact_axes
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import single_line_caption, smaller_font

MIN_COMPONENTS_SHOWN = 20
MIN_SINGULAR_VALUE = 1e-8  # Smaller values are rounding error, and the axis is logarithmic.


class SpectrumFigure(Figure):
    """A scree plot. Dragging anywhere or the arrow keys move the cut-off, and Enter accepts it."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("Spectrum")
        self.count = 0
        self._log_values = np.empty(0)
        self._dragging = False
        self.viewport().setCursor(Qt.CursorShape.SplitHCursor)
        self.plot = self.add_plot()
        self.plot.setMouseEnabled(False, False)
        use_compact_axes(self.plot, smaller_font(self.font()))
        self._kept_band = pg.LinearRegionItem(movable=False, pen=pg.mkPen(None))
        self._line, self._kept_dots, self._dropped_dots = Line(), Dots(), Dots()
        self.cut = pg.InfiniteLine()
        self.cut.addMarker("<|>", 0.5, 11)
        self.label = pg.TextItem()
        for item in (
            self._kept_band,
            self._line,
            self.cut,
            self._kept_dots,
            self._dropped_dots,
            self.label,
        ):
            self.plot.addItem(item, ignoreBounds=True)

    def show_spectrum(self, spectrum: np.ndarray, count: int) -> None:
        shown = np.nan_to_num(spectrum[: max(MIN_COMPONENTS_SHOWN, 2 * count)])
        self._log_values = np.log10(np.maximum(shown, MIN_SINGULAR_VALUE))
        decades = max(math.ceil(-self._log_values.min()), 1)
        levels = range(0, decades + 1, 1 if decades < 6 else 2)
        percents = [(-i, f"{np.format_float_positional(100 / 10**i, trim='-')}%") for i in levels]
        self.plot.getAxis("left").setTicks([percents])
        numbers = range(1, len(shown) + 1, math.ceil(len(shown) / MIN_COMPONENTS_SHOWN))
        self.plot.getAxis("bottom").setTicks([[(i, str(i)) for i in numbers]])
        self.plot.setRange(xRange=(0.4, len(shown) + 0.9), padding=0)
        self.plot.setYRange(-decades, 0, padding=0.07)
        total = (
            f" (the first {len(shown)} of {len(spectrum)})" if len(shown) < len(spectrum) else ""
        )
        for side, title in (("bottom", f"Component{total}"), ("left", "Singular value")):
            self.plot.setLabel(side, title, color=self.theme.muted)
        x = np.arange(1, len(shown) + 1)
        self._line.setData(x, self._log_values, pen=self.theme.muted, antialias=True)
        self._draw_cut_off(self.count if self._dragging else count)

    def _draw_cut_off(self, count: int) -> None:
        theme, total = self.theme, len(self._log_values)
        self.count = count
        cut_off_x = min(count, total) + 0.5
        x = np.arange(1, total + 1)
        for dots, in_group, colour in (
            (self._kept_dots, x <= count, theme.accent),
            (self._dropped_dots, x > count, theme.muted),
        ):
            dots.setData(
                x[in_group],
                self._log_values[in_group],
                pen=pg.mkPen(colour, width=7),
                antialias=True,
            )
        self.cut.setPen(theme.accent, width=2)
        self.cut.setValue(cut_off_x)
        self._kept_band.setRegion((0, cut_off_x))
        self._kept_band.setBrush(theme.accent + "1c")  # The suffix is the colour's alpha.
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
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit(self.count)
        else:
            event.ignore()


class SpectrumView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.figure = SpectrumFigure()
        self.figure.chosen.connect(self._choose)
        hint = single_line_caption("Drag the cut-off to where the curve levels out.")
        hint.setToolTip("Or use the arrow keys, and then Enter")
        self.automatic = QToolButton()
        self.automatic.setText("Automatic")
        self.automatic.setToolTip("Estimate the number of sources from the data, and separate")
        self.automatic.setAutoRaise(True)
        self.automatic.clicked.connect(self._estimate)
        self.tools.addWidget(hint, 1)
        self.tools.addWidget(self.automatic)
        self.body.addWidget(self.figure, 1)
        self._refresher = Refresher(
            self, self._redraw, document.run_changed, self.figure.theme_changed
        )
        document.worker.busy_changed.connect(self._reset_cut_off)

    def _redraw(self) -> None:
        result = self.document.result
        if result is None or not len(result.fit.spectrum):
            self.show_message("Press Separate to see how many components stand above the noise.")
            return
        self.show_message("")
        self.automatic.setEnabled(result.settings["n_sources"] is not None)
        self.figure.show_spectrum(result.fit.spectrum, len(result.sources))

    def _reset_cut_off(self, busy: bool) -> None:
        """Move the cut-off back to the current run's count after a failed or cancelled job."""
        if not busy:
            self._refresher.request()

    def _choose(self, count: int) -> None:
        if self.document.result and count != len(self.document.result.sources):
            self._separate(count)

    def _estimate(self) -> None:
        self._separate(None)

    def _separate(self, count: int | None) -> None:
        self.document.set_setting("n_sources", count)
        self.document.commands.separate()
