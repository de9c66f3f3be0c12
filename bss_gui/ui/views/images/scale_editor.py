"""A popup for editing a layer's limits, threshold and colour map, by typing or on its histogram."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QComboBox, QFormLayout, QFrame, QLabel, QLineEdit, QSlider, QWidget

from bss_gui.core.colour_maps import COLOUR_MAPS, colour_table
from bss_gui.core.rendering import ColourScale
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.tiles import ColourBarSpec
from bss_gui.ui.views.plot_parts import CompactAxis
from bss_gui.ui.widgets.controls import column, push_button, row, with_properties
from bss_gui.ui.widgets.paint import as_image, tint
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.text import caption, set_coloured_text

WIDTH = 320
BINS = 80
COLOUR_STRIP_SIZE = QSize(56, 12)


class ScaleEditor(QFrame):
    def __init__(
        self,
        document: Document,
        bars: Sequence[ColourBarSpec],
        selected_bar: ColourBarSpec | None,
        parent: QWidget,
    ) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFrameShape(QFrame.Shape.Box)
        self._window = parent.window()
        self._view, self._colour_scales, self._bars = document.view, document.colour_scales, bars
        self.layer = with_properties(QComboBox(self), accessibleName="Map", visible=len(bars) > 1)
        for bar in bars:
            self.layer.addItem(bar.name, bar.key)
        self.layer.setCurrentIndex(
            max(self.layer.findData(selected_bar.key if selected_bar else ""), 0)
        )
        self.low, self.high, self.threshold = (
            with_properties(QLineEdit(), accessibleName=name)
            for name in ("Lower limit", "Upper limit", "Threshold")
        )
        self.threshold.setPlaceholderText("None")
        self.colour_map = with_properties(
            QComboBox(), iconSize=COLOUR_STRIP_SIZE, accessibleName="Colour map"
        )
        self.opacity = with_properties(QSlider(Qt.Orientation.Horizontal), minimum=10, maximum=100)
        self.automatic = push_button("Automatic", "Restore the automatic limits and threshold")
        self._unit = caption(wrap=False)
        self._opacity_label = caption(wrap=False)
        self._error_label = caption()
        self._build_histogram()
        self._lay_out()
        self.layer.currentIndexChanged.connect(self._show_layer)
        for field in (self.low, self.high, self.threshold):
            field.editingFinished.connect(self._read_fields)
        self.colour_map.activated.connect(
            lambda: self._set_style(colour_map=self.colour_map.currentData())
        )
        self.opacity.valueChanged.connect(lambda value: self._view.set_display(opacity=value / 100))
        self.automatic.clicked.connect(lambda: self._set_style(limits=None, threshold=None))
        self._view.display_changed.connect(self._show_scale)
        document.run_changed.connect(self.close)
        self._show_layer()

    def popup(self, anchor: QPoint) -> None:
        """Show the popup below the point if there is room, else above it, and inside the window."""
        self.resize(WIDTH, self.sizeHint().height())
        screen, size = self._window.geometry() & self.screen().availableGeometry(), self.size()
        x = min(max(anchor.x() - size.width() // 2, screen.left()), screen.right() - size.width())
        fits_below = anchor.y() + 12 + size.height() <= screen.bottom()
        self.move(
            x, anchor.y() + 12 if fits_below else max(anchor.y() - 12 - size.height(), screen.top())
        )
        self.show()

    @property
    def _bar(self) -> ColourBarSpec:
        return self._bars[self.layer.currentIndex()]

    @property
    def _scale(self) -> ColourScale:
        return self._colour_scales.current(self._bar.key)

    def _build_histogram(self) -> None:
        self.histogram = Figure("Histogram")
        self.histogram.setFixedHeight(100)
        theme, ticks = self.histogram.theme, {"bottom": CompactAxis("bottom", maxTickLength=-3)}
        self._plot = self.histogram.add_plot(axisItems=ticks)
        self._plot.hideAxis("left")
        self._plot.getAxis("bottom").setStyle(maxTextLevel=0, maxTickLevel=0)
        self._plot.setMouseEnabled(False, False)
        self._counts = self._plot.plot(pen=None, fillLevel=0, brush=tint(theme.muted, 0.6))
        self.limits = pg.LinearRegionItem(
            pen=pg.mkPen(theme.accent, width=2), brush=tint(theme.accent, 0.12), swapMode="block"
        )
        self.threshold_line = pg.InfiniteLine(pen=pg.mkPen(theme.warning, width=2), movable=True)
        self.threshold_line.setZValue(20)
        for item in (self.limits, self.threshold_line):
            self._plot.addItem(item, ignoreBounds=True)
        self.limits.sigRegionChanged.connect(self._read_region)
        self.threshold_line.sigDragged.connect(
            lambda: self._set_style(threshold=float(self.threshold_line.value()))
        )

    def _lay_out(self) -> None:
        self._form = QFormLayout()
        self._form.addRow("Limits", row(self.low, QLabel("to"), self.high, self._unit))
        self._form.addRow("Threshold", self.threshold)
        self._form.addRow("Opacity", row(self.opacity, self._opacity_label))
        self._form.addRow("Colours", row(self.colour_map, self.automatic, grow=self.colour_map))
        self._error_label.hide()
        self.setLayout(column(self.layer, self.histogram, self._form, self._error_label, margin=8))

    def _show_layer(self) -> None:
        bar = self._bar
        self._unit.setText(bar.unit)
        self._form.setRowVisible(1, bar.thresholded)
        self._form.setRowVisible(
            2, bar.thresholded and self._view.display_options.backdrop == "overlay"
        )
        self.colour_map.clear()
        for name in dict.fromkeys(
            [self._colour_scales.automatic(bar.key).colour_map, *COLOUR_MAPS]
        ):
            strip = QPixmap.fromImage(as_image(colour_table(name)[None]).scaled(COLOUR_STRIP_SIZE))
            label = name.capitalize() if name in COLOUR_MAPS else "Source colour"
            self.colour_map.addItem(QIcon(strip), label, name)
        limits = [*self._colour_scales.automatic(bar.key).limits, *self._scale.limits]
        margin = 0.1 * (max(limits) - min(limits))
        edges = np.linspace(min(limits) - margin, max(limits) + margin, BINS + 1)
        counts = np.histogram(bar.values() if bar.values else [], edges)[0]
        self._counts.setData(edges, np.log1p(counts), stepMode="center")
        self._plot.setXRange(edges[0], edges[-1], padding=0)
        self._show_scale()

    def _show_scale(self) -> None:
        scale, has_threshold = self._scale, math.isfinite(self._scale.threshold)
        self.low.setText(_editable_text(scale.limits[0]))
        self.high.setText(_editable_text(scale.limits[1]))
        self.threshold.setText(_editable_text(scale.threshold) if has_threshold else "")
        self.colour_map.setCurrentIndex(self.colour_map.findData(scale.colour_map))
        self._opacity_label.setText(f"{self._view.display_options.opacity:.0%}")
        self.threshold_line.setVisible(self._bar.thresholded)
        with QSignalBlocker(self.limits), QSignalBlocker(self.opacity):
            if not self.limits.moving and not any(line.moving for line in self.limits.lines):
                self.limits.lines[0].setValue(min(scale.limits[0], self.limits.getRegion()[0]))
                self.limits.lines[1].setValue(scale.limits[1])
                self.limits.lines[0].setValue(scale.limits[0])
            self.threshold_line.setValue(scale.threshold if has_threshold else scale.limits[0])
            self.opacity.setValue(round(100 * self._view.display_options.opacity))

    def _set_style(self, **changes: object) -> None:
        self._error_label.hide()
        self._view.set_style(self._bar.key, **changes)

    def _read_region(self) -> None:
        low, high = map(float, self.limits.getRegion())
        if high > low:
            self._set_style(limits=(low, high))

    def _read_fields(self) -> None:
        scale = self._scale
        try:
            limits = (
                _read_number(self.low, scale.limits[0]),
                _read_number(self.high, scale.limits[1]),
            )
            typed = replace(
                scale, limits=limits, threshold=_read_number(self.threshold, scale.threshold)
            )
        except ValueError:
            self._show_error("Type a number, such as 250 or 1.5e-3.")
            return
        if not limits[1] - limits[0] > 1e-30:
            self._show_error("The upper limit must be above the lower one.")
        elif typed != scale:
            names = ("limits", "threshold")
            self._set_style(
                **{n: getattr(typed, n) for n in names if getattr(typed, n) != getattr(scale, n)}
            )

    def _show_error(self, reason: str) -> None:
        set_coloured_text(self._error_label, reason, self.histogram.theme.warning)
        self._error_label.show()


def _editable_text(value: float) -> str:
    return f"{float(f'{value:.4g}'):.10g}"


def _read_number(field: QLineEdit, current_value: float) -> float:
    """Return the number in a field, or the unrounded `current_value` if it was not edited."""
    if not field.isModified() or not field.text().strip():
        return current_value
    value = float(field.text().replace("−", "-").replace(",", "."))
    if not abs(value) < 1e30:
        raise ValueError(value)
    return value
