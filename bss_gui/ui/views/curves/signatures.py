"""Each source's curve over the channels, in the data's units."""

from PySide6.QtWidgets import QCheckBox, QComboBox

from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.grid import CurveGrid
from bss_gui.ui.views.curves.key import Curve, Entry
from bss_gui.ui.views.page import Page
from bss_gui.ui.views.tables import ExportButton
from bss_gui.ui.widgets.controls import configured
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.workflow.measure.curves import Table, curves_table, has_baseline
from bss_gui.workflow.measure.source_curves import SourceCurves, source_curves

NO_RUN = "Press Separate to see each source's curve: how strong it is in every channel."
NONLINEAR = (
    "This model is nonlinear, so a source has no fixed strength in each channel and there are "
    "no curves. The linear methods give them."
)
SCALES = {"data": "In the data's units", "change": "Change from baseline", "peak": "Peak of 1"}
MOST_TOGETHER = 8  # More lines cannot be told apart by their colours.


class SignaturesView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._curves: SourceCurves | None = None
        self._is_crowded = False
        self.figure, self.grid = CurveFigure("Curves", document), CurveGrid("Curves")
        self.scale = configured(
            QComboBox(), toolTip="A curve is as strong as its source where that is purest"
        )
        self.scale.setAccessibleName("Scale of the curves")
        for key, label in SCALES.items():
            self.scale.addItem(label, key)
        self.apart = configured(
            QCheckBox("One plot each"), toolTip="One small plot for each source"
        )
        self.export = ExportButton(document, {"curves": self._table})
        for widget in (self.scale, self.apart):
            self.tools.addWidget(widget)
        self.tools.addStretch()
        self.tools.addWidget(self.export)
        for figure in (self.figure, self.grid):
            figure.menu_opening.connect(self.export.add_entries)
            self.body.addWidget(figure, 1)
        self.grid.chosen.connect(self._enlarge)
        changes = (document.run_changed, document.data_changed, document.view.trial_changed)
        choices = (self.scale.currentIndexChanged, self.apart.toggled)
        Refresher(self, self._redraw, *changes, *choices, self.figure.restyled)

    def _redraw(self) -> None:
        run, trial = self.document.run, self.document.view.trial
        if run is None or run.result.mixing is None:
            self._curves = None
            self.say(NONLINEAR if run else NO_RUN)
            return
        result = run.result
        self.say("")
        self._offer(has_baseline(result.prepared), len(run.shown) > MOST_TOGETHER)
        found = source_curves(result, self.scale.currentData(), trial.mixing if trial else None)
        assert found is not None
        self._curves, low, high, curves = found, found.low, found.high, []
        for i in (i for i in run.shown if i < found.values.shape[1]):
            band = None if low is None or high is None else (low[:, i], high[:, i])
            curves.append(Curve(result.names[i], result.colours[i], found.values[:, i], band=band))
        self.figure.setVisible(not self.apart.isChecked())
        self.grid.setVisible(self.apart.isChecked())
        if self.apart.isChecked():
            self.grid.show_curves(curves, found.x)
            return
        band_key: Entry = (found.band_label, self.figure.theme.line, "area")
        more = [band_key] if found.band_label else []
        self.figure.show_curves(curves, found.y_label, result.kept_channels, more)

    def _offer(self, has_change: bool, is_crowded: bool) -> None:
        change = self.scale.findData("change")
        if has_change and change < 0:
            self.scale.insertItem(1, SCALES["change"], "change")
        elif change >= 0 and not has_change:
            self.scale.setCurrentIndex(
                self.scale.currentIndex() * (self.scale.currentIndex() != change)
            )
            self.scale.removeItem(change)
        if is_crowded != self._is_crowded:  # Otherwise the user's choice stands.
            self._is_crowded = is_crowded
            self.apart.setChecked(is_crowded)

    def _enlarge(self, place: int) -> None:
        if run := self.document.run:
            self.document.view.show_layer(f"source/{run.shown[place]}")

    def _table(self) -> Table | None:
        run, found = self.document.run, self._curves
        if run is None or found is None:
            return None
        titles = [f"{run.result.names[i]}: {found.y_label}" for i in run.shown]
        return curves_table(run.result.prepared, titles, found.values[:, run.shown])
