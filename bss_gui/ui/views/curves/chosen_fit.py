"""The plot under the Numbers table, which shows the fit of the clicked voxel, region or source."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.fit_figure import FitFigure
from bss_gui.ui.widgets.layout import column
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption, smaller_font
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.curve_fits import fit_voxel
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import Numbers


class ChosenFit(QWidget):
    chosen = Signal()  # The user has clicked something whose fit can be plotted.

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._measurement: Measurement | None = None
        self._rows: Sequence[Numbers] = ()
        self._row_name: str | None = None  # None stands for the voxel at the crosshair.
        self._position = document.view.position
        self._region = self._selected_region()
        self.figure, self.summary = FitFigure("Fitted curve", document), caption()
        self.summary.setFont(smaller_font(self.font()))
        self.summary.setContentsMargins(6, 2, 4, 0)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(column(self.summary, self.figure, spacing=0, grow=self.figure))
        self._refresher = Refresher(self, self._redraw, self.figure.theme_changed)
        document.view.cursor_changed.connect(self._on_cursor_changed)
        document.region_editor.changed.connect(self._on_region_selected)

    def set_rows(self, measurement: Measurement | None, rows: Sequence[Numbers]) -> None:
        self._measurement, self._rows = measurement, rows
        self._position = self._document.view.position
        self._refresher.request()

    def choose(self, row_name: str | None) -> None:
        """Plot the source or region of this name, or with None the voxel at the crosshair."""
        self._row_name = row_name
        self._refresher.request()
        if self._measurement:
            self.chosen.emit()

    def _on_cursor_changed(self) -> None:
        # The signal is also sent as the mouse hovers, which leaves the crosshair where it is.
        if (position := self._document.view.position) != self._position:
            self._position = position
            self.choose(None)

    def _on_region_selected(self) -> None:
        if (region := self._selected_region()) != self._region:
            self._region = region
            if any(row.name == region for row in self._rows):
                self.choose(region)

    def _selected_region(self) -> str | None:
        editor = self._document.region_editor
        return None if editor.target is None else editor.regions[editor.target].name

    def _redraw(self) -> None:
        measurement, voxel = self._measurement, self._document.view.position
        if measurement is None or measurement.data is not self._document.data:
            return
        row = next((row for row in self._rows if row.name == self._row_name), None)
        fit = row.fit if row else fit_voxel(measurement, voxel)
        name = row.name if row else "Voxel"
        self.figure.setVisible(fit is not None)
        if fit:
            self.figure.show_fit(measurement, fit, name)
        if row:
            remarks = tables.remarks(row)
            self.summary.setText(f"{name}: {remarks}." if remarks else "")
        elif fit:
            self.summary.setText(tables.fit_summary(measurement, fit))
        self.summary.setVisible(bool(self.summary.text()))
