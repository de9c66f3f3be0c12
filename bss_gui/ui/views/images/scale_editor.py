"""A popup for editing a layer's limits, threshold and colour map, by typing or on its histogram."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QFrame, QLabel, QLineEdit, QSlider, QWidget

from bss_gui.core.colour_maps import COLOUR_MAPS, colour_table
from bss_gui.core.errors import BssError
from bss_gui.core.rendering import ColourScale
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.histogram import HistogramPlot
from bss_gui.ui.views.images.tiles import ColourBarSpec
from bss_gui.ui.widgets.controls import ComboBox, push_button, with_properties
from bss_gui.ui.widgets.layout import column, form_layout, row
from bss_gui.ui.widgets.paint import as_image
from bss_gui.ui.widgets.text import caption, parse_number, show_note

POPUP_WIDTH = 320
HISTOGRAM_BINS = 80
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
        self.layer = ComboBox("The map to edit", min_characters=12)
        names = {bar.key: bar.name for bar in bars}
        self.layer.set_entries(names, selected_bar.key if selected_bar else None)
        self.low, self.high, self.threshold = (
            with_properties(QLineEdit(), accessibleName=name)
            for name in ("Lower limit", "Upper limit", "Threshold")
        )
        self.threshold.setPlaceholderText("None")
        self.colour_map = with_properties(ComboBox("Colour map"), iconSize=COLOUR_STRIP_SIZE)
        self.opacity = with_properties(QSlider(Qt.Orientation.Horizontal), minimum=10, maximum=100)
        reset = partial(self._set_style, limits=None, threshold=None)
        self.automatic = push_button("Automatic", reset, "Restore the automatic limits")
        self._unit, self._opacity_label = caption(wrap=False), caption(wrap=False)
        self._error_label, self.histogram = caption(), HistogramPlot("Histogram", compact=True)
        self.limits = self.histogram.add_band()
        threshold_pen = pg.mkPen(self.histogram.theme.warning, width=2)
        self.threshold_line = pg.InfiniteLine(pen=threshold_pen, movable=True)
        self.threshold_line.setZValue(20)
        self.histogram.plot.addItem(self.threshold_line, ignoreBounds=True)
        self._form = form_layout(
            ("Limits", row(self.low, QLabel("to"), self.high, self._unit)),
            ("Threshold", self.threshold),
            ("Opacity", row(self.opacity, self._opacity_label)),
            ("Colours", row(self.colour_map, self.automatic, grow=self.colour_map)),
        )
        self.setLayout(column(self.layer, self.histogram, self._form, self._error_label, margin=8))
        self.layer.setVisible(len(bars) > 1)
        self._error_label.hide()
        self.limits.sigRegionChanged.connect(self._read_dragged_limits)
        self.threshold_line.sigDragged.connect(self._read_threshold_line)
        self.layer.currentIndexChanged.connect(self._show_layer)
        for field in (self.low, self.high, self.threshold):
            field.editingFinished.connect(self._read_fields)
        self.colour_map.activated.connect(
            lambda: self._set_style(colour_map=self.colour_map.currentData())
        )
        self.opacity.valueChanged.connect(lambda value: self._view.set_display(opacity=value / 100))
        self._view.display_changed.connect(self._show_scale)
        document.run_changed.connect(self.close)
        self._show_layer()

    def popup(self, anchor: QPoint) -> None:
        """Show the popup below the point if there is room, else above it, and inside the window."""
        self.resize(POPUP_WIDTH, self.sizeHint().height())
        screen, size = self._window.geometry() & self.screen().availableGeometry(), self.size()
        x = min(max(anchor.x() - size.width() // 2, screen.left()), screen.right() - size.width())
        fits_below = anchor.y() + 12 + size.height() <= screen.bottom()
        y = anchor.y() + 12 if fits_below else max(anchor.y() - 12 - size.height(), screen.top())
        self.move(x, y)
        self.show()

    @property
    def _bar(self) -> ColourBarSpec:
        return self._bars[self.layer.currentIndex()]

    @property
    def _scale(self) -> ColourScale:
        return self._colour_scales.current(self._bar.key)

    def _show_layer(self) -> None:
        bar, backdrop = self._bar, self._view.display_options.backdrop
        automatic = self._colour_scales.automatic(bar.key)
        self._unit.setText(bar.unit)
        self._form.setRowVisible(1, bar.thresholded)
        self._form.setRowVisible(2, bar.thresholded and backdrop == "overlay")
        self.colour_map.clear()
        for name in dict.fromkeys([automatic.colour_map, *COLOUR_MAPS]):
            strip = QPixmap.fromImage(as_image(colour_table(name)[None]).scaled(COLOUR_STRIP_SIZE))
            label = name.capitalize() if name in COLOUR_MAPS else "Source colour"
            self.colour_map.addItem(QIcon(strip), label, name)
        limits = [*automatic.limits, *self._scale.limits]
        margin = 0.1 * (max(limits) - min(limits))
        edges = np.linspace(min(limits) - margin, max(limits) + margin, HISTOGRAM_BINS + 1)
        values = bar.values() if bar.values else np.empty(0)
        self.histogram.show_samples([(values, self.histogram.theme.muted)], edges=edges)
        self._show_scale()

    def _show_scale(self) -> None:
        scale, has_threshold = self._scale, math.isfinite(self._scale.threshold)
        self.low.setText(_editable_text(scale.limits[0]))
        self.high.setText(_editable_text(scale.limits[1]))
        self.threshold.setText(_editable_text(scale.threshold) if has_threshold else "")
        self.colour_map.select(scale.colour_map)
        self._opacity_label.setText(f"{self._view.display_options.opacity:.0%}")
        self.threshold_line.setVisible(self._bar.thresholded)
        with QSignalBlocker(self.limits), QSignalBlocker(self.opacity):
            if not self.limits.moving and not any(line.moving for line in self.limits.lines):
                # The edges cannot cross, so the lower one is first moved out of the way.
                self.limits.lines[0].setValue(min(scale.limits[0], self.limits.getRegion()[0]))
                self.limits.lines[1].setValue(scale.limits[1])
                self.limits.lines[0].setValue(scale.limits[0])
            self.threshold_line.setValue(scale.threshold if has_threshold else scale.limits[0])
            self.opacity.setValue(round(100 * self._view.display_options.opacity))

    def _set_style(self, **changes: object) -> None:
        self._error_label.hide()
        self._view.set_style(self._bar.key, **changes)

    def _read_dragged_limits(self) -> None:
        low, high = map(float, self.limits.getRegion())
        if high > low:
            self._set_style(limits=(low, high))

    def _read_threshold_line(self) -> None:
        self._set_style(threshold=float(self.threshold_line.value()))

    def _read_fields(self) -> None:
        scale = self._scale
        try:
            low = _read_number(self.low, scale.limits[0])
            high = _read_number(self.high, scale.limits[1])
            threshold = _read_number(self.threshold, scale.threshold)
            if not high - low > 1e-30:
                raise BssError("The upper limit must be above the lower one.")
        except BssError as error:
            show_note(self._error_label, str(error), is_warning=True)
            self._error_label.show()
            return
        # A value that was not changed stays automatic.
        typed = {"limits": (low, high), "threshold": threshold}
        changes = {name: value for name, value in typed.items() if value != getattr(scale, name)}
        if changes:
            self._set_style(**changes)


def _editable_text(value: float) -> str:
    """Round to four significant digits, but write 12340 rather than 1.234e+04."""
    return f"{float(f'{value:.4g}'):.10g}"


def _read_number(field: QLineEdit, current_value: float) -> float:
    """Return the number in a field, or the unrounded `current_value` if it was not edited."""
    typed = parse_number(field.text()) if field.isModified() else None
    return current_value if typed is None else typed
