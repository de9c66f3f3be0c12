"""The Model panel for methods with signed sources: mixing weights, scatter and candidate models."""

from PySide6.QtWidgets import QTabWidget, QWidget

from bss_gui.core.fit import Candidate
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.mcca.components import ComponentPicker, FeatureSpectrum
from bss_gui.ui.views.mcca.scatter import ScatterPage
from bss_gui.ui.views.mcca.weights import WeightsPage
from bss_gui.ui.views.page import Page
from bss_gui.ui.widgets.candidate_list import STAR, CandidateList
from bss_gui.ui.widgets.controls import with_properties
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption
from bss_gui.ui.widgets.theme import Role

LEGEND = f"{STAR} is the automatic choice. Lower numbers mean more independent sources."


class MccaView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.candidates = CandidateList(("", ""), _candidate_score, _candidate_tooltip)
        widest = f"Post-nonlinear, refined {STAR}   00.00 "
        self.candidates.setFixedWidth(self.candidates.fontMetrics().horizontalAdvance(widest) + 12)
        self._sidebar = _with_legend(self.candidates)
        self.weights = WeightsPage(document)
        self.scatter = ScatterPage(document)
        self.picker = ComponentPicker(document)
        self.features = FeatureSpectrum(document)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self.weights, "Weights")
        self.tabs.addTab(self.scatter, "Scatter")
        self.tabs.addTab(self.picker, "Components")
        self.tabs.addTab(self.features, "Features")
        self.body.addLayout(row(self._sidebar, self.tabs, grow=self.tabs), 1)
        self.candidates.chosen.connect(document.commands.choose_candidate)
        # Redrawing when the worker is idle deselects a candidate whose job failed or was cancelled.
        Refresher(self, self._redraw, document.run_changed, document.worker.busy_changed)

    def _redraw(self) -> None:
        result = self.document.result
        if result is None or (fit := result.fit).model.gives_abundances:
            self.show_message("Press Separate to see the unmixing model and its alternatives.")
            return
        self.show_message("")
        if not self.document.worker.busy:
            self.candidates.show_fit(fit)
        self._sidebar.setVisible(len(fit.candidates) > 1 or fit.components is not None)
        has_weights = result.mixing is not None and result.prepared.is_signal
        weights_tab_appears = has_weights and not self.tabs.isTabVisible(0)
        has_components = fit.components is not None
        for index, shown in enumerate((has_weights, True, has_components, has_components)):
            self.tabs.setTabVisible(index, shown)
        self.tabs.tabBar().setVisible(has_weights or has_components)
        if weights_tab_appears:
            self.tabs.setCurrentWidget(self.weights)


def _with_legend(candidates: CandidateList) -> QWidget:
    sidebar = with_properties(QWidget(), autoFillBackground=True, maximumWidth=candidates.width())
    sidebar.setBackgroundRole(Role.Base)
    legend = with_properties(caption(LEGEND), font=candidates.font(), margin=3)
    sidebar.setLayout(column(candidates, legend, grow=candidates))
    return sidebar


def _candidate_score(candidate: Candidate) -> tuple[str]:
    return ("✕" if candidate.is_rejected else f"{candidate.score:.2f}",)


def _candidate_tooltip(candidate: Candidate, is_automatic_choice: bool) -> str:
    dependence = f"The dependence between its sources is {candidate.score:.2f}."
    if is_automatic_choice:
        return f"{dependence}\nSelected automatically: no more flexible model is clearly better."
    if candidate.is_rejected:
        return f"{dependence}\nIt was rejected. {candidate.rejection_reason}"
    return f"{dependence}\nClick to use it."
