"""The Curves tab, which plots the signature of each source."""

from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.grid import CurveGrid
from bss_gui.ui.views.curves.legend import Curve, Entry
from bss_gui.ui.views.page import Page
from bss_gui.ui.views.tables import ExportButton
from bss_gui.ui.widgets.controls import ComboBox, check_box
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.workflow.measure.curves import Table, curves_table, has_baseline
from bss_gui.workflow.measure.source_curves import SourceCurves, source_curves

NO_RUN = "Press Separate to see each source's signature: its signal in every channel."
NONLINEAR = (
    "This model is nonlinear, so its sources have no fixed signatures to plot. Use a linear "
    "method to get them."
)
SCALES = {"data": "In the data's units", "change": "Change from baseline", "peak": "Peak of 1"}
MAX_CURVES_IN_ONE_PLOT = 8  # More lines than this cannot be told apart by their colours.


class SignaturesView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._curves: SourceCurves | None = None
        self._is_crowded = False
        self.figure, self.grid = CurveFigure("Curves", document), CurveGrid("Curves")
        self.scale = ComboBox("Each curve is scaled to the signal of its source's purest voxels")
        self.separate_plots = check_box("One plot each", "One small plot for each source")
        self.export = ExportButton(document, {"curves": self._table})
        self.add_tools(self.scale, self.separate_plots, None, self.export)
        for figure in (self.figure, self.grid):
            figure.menu_opening.connect(self.export.add_entries)
            self.body.addWidget(figure, 1)
        self.grid.chosen.connect(self._enlarge)
        changes = (document.run_changed, document.data_changed, document.view.preview_model_changed)
        control_signals = (self.scale.currentIndexChanged, self.separate_plots.toggled)
        Refresher(self, self._redraw, *changes, *control_signals, self.figure.theme_changed)

    def _redraw(self) -> None:
        run, preview_model = self.document.run, self.document.view.preview_model
        if run is None or run.result.mixing is None:
            self._curves = None
            self.show_message(NONLINEAR if run else NO_RUN)
            return
        result = run.result
        self.show_message("")
        self._update_tools(has_baseline(result.prepared), len(run.shown) > MAX_CURVES_IN_ONE_PLOT)
        preview_mixing = preview_model.mixing if preview_model else None
        signatures = source_curves(result, self.scale.currentData(), preview_mixing)
        assert signatures is not None
        self._curves = signatures
        low, high = signatures.low, signatures.high
        curves = []
        for i in (i for i in run.shown if i < signatures.values.shape[1]):
            band = None if low is None or high is None else (low[:, i], high[:, i])
            values = signatures.values[:, i]
            curves.append(Curve(result.names[i], result.colours[i], values, band=band))
        self.figure.setVisible(not self.separate_plots.isChecked())
        self.grid.setVisible(self.separate_plots.isChecked())
        if self.separate_plots.isChecked():
            self.grid.show_curves(curves, signatures.x)
            return
        band_entry: Entry = (signatures.band_label, self.figure.theme.line, "area")
        extra_entries = [band_entry] if signatures.band_label else []
        self.figure.show_curves(curves, signatures.y_label, result.kept_channels, extra_entries)

    def _update_tools(self, can_show_change: bool, is_crowded: bool) -> None:
        """Offer the change from baseline only for a dynamic series, and choose the layout."""
        scales = {key: label for key, label in SCALES.items() if key != "change" or can_show_change}
        self.scale.set_entries(scales, self.scale.currentData())
        # The user's choice of layout is kept until the number of curves crosses the limit.
        if is_crowded != self._is_crowded:
            self._is_crowded = is_crowded
            self.separate_plots.setChecked(is_crowded)

    def _enlarge(self, index: int) -> None:
        if run := self.document.run:
            self.document.view.show_layer(f"source/{run.shown[index]}")

    def _table(self) -> Table | None:
        run, signatures = self.document.run, self._curves
        if run is None or signatures is None:
            return None
        titles = [f"{run.result.names[i]}: {signatures.y_label}" for i in run.shown]
        return curves_table(run.result.prepared, titles, signatures.values[:, run.shown])
