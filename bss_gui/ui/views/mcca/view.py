"""The models of the MCCA run on show: what each source follows, and what else could be chosen."""

from dataclasses import replace

from PySide6.QtWidgets import QTabWidget, QWidget

from bss_gui.core.fit import Fit
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.mcca.candidate_list import KEY, CandidateList
from bss_gui.ui.views.mcca.component_picker import ComponentPicker
from bss_gui.ui.views.mcca.feature_spectrum import FeatureSpectrum
from bss_gui.ui.views.mcca.scatter import ScatterPage
from bss_gui.ui.views.page import Page
from bss_gui.ui.widgets.controls import column, configured, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption
from bss_gui.ui.widgets.theme import Role


class MccaView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.candidates = CandidateList()
        self._side = _with_key(self.candidates)
        self.scatter = ScatterPage(document)
        self.picker = ComponentPicker(document)
        self.features = FeatureSpectrum(document)
        self.tabs = configured(QTabWidget(), documentMode=True)
        self.tabs.addTab(self.scatter, "Scatter")
        self.tabs.addTab(self.picker, "Components")
        self.tabs.addTab(self.features, "Features")
        self.tools.setContentsMargins(0, 0, 0, 0)
        self.body.addLayout(row(self._side, self.tabs, grow=self.tabs), 1)
        self.candidates.chosen.connect(self._use_candidate)
        self.picker.picked.connect(self._use_components)
        # A switch that failed or was cancelled must not stay marked in the list.
        Refresher(self, self._redraw, document.run_changed, document.worker.busy_changed)

    def _redraw(self) -> None:
        result = self.document.result
        if result is None or (fit := result.fit).model.gives_amounts:
            self.say("Press Separate to see how the mixing is undone, and which models were tried.")
            return
        self.say("")
        if not self.document.worker.busy:
            self.candidates.show_fit(fit)
        self._side.setVisible(bool(fit.candidates))
        self.tabs.tabBar().setVisible(fit.components is not None)
        if fit.components is None:
            self.tabs.setCurrentWidget(self.scatter)

    def _use_candidate(self, index: int) -> None:
        result = self.document.result
        if result and index < len((fit := result.fit).candidates):
            candidate = fit.candidates[index]
            self._switch(replace(fit, model=candidate.model, summary=candidate.name))

    def _use_components(self, picked: tuple[int, ...]) -> None:
        result = self.document.result
        if result and (fit := result.fit).components:
            model = fit.components.model.with_sources(list(picked))
            summary = f"Components {', '.join(str(i + 1) for i in picked)}"
            components = replace(fit.components, picked=picked)
            self._switch(replace(fit, model=model, summary=summary, components=components))

    def _switch(self, wanted: Fit) -> None:
        """Show the run that has this model, after making it if there is none."""
        document = self.document
        assert document.workspace is not None
        for run in document.workspace.runs:
            fit = run.result.fit
            if fit.candidates is wanted.candidates and fit.summary == wanted.summary:
                document.update(current=run.number)
                return
        document.commands.adjust(wanted.model, wanted)


def _with_key(candidates: CandidateList) -> QWidget:
    side = configured(QWidget(), autoFillBackground=True, maximumWidth=candidates.width())
    side.setBackgroundRole(Role.Base)
    key = configured(caption(KEY), font=candidates.font(), margin=3)
    side.setLayout(column(candidates, key, grow=candidates))
    return side
