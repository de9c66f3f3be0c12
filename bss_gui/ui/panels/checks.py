"""The Checks panel: the current run's warnings, its passed checks and the models that it tried."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from bss_gui.core.check import Check
from bss_gui.core.fit import Candidate
from bss_gui.core.formatting import counted
from bss_gui.core.result import checks_of
from bss_gui.methods.registry import METHODS
from bss_gui.ui.panels.run_summary import evidence_table
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.candidate_list import STAR, CandidateList
from bss_gui.ui.widgets.controls import check_box, push_button, with_properties
from bss_gui.ui.widgets.layout import Section, WidgetList, column, container, row, scroll_area
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.settings import every_setting

LEVEL_SYMBOLS = {"warning": "▲", "note": "●", "good": "✔"}
SYMBOL_WIDTH = 20


class ChecksPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.remedies: list[
            QPushButton
        ] = []  # Each separates again with a check's advised settings.
        self._warnings = WidgetList(column())
        self._passed, self._evidence = _rich_text(), _rich_text()
        self.pure = check_box("Mark the pure pixels of each source on the images")
        self.candidates = CandidateList(
            ("", "Residual", "Split-half r"), _candidate_scores, _candidate_tooltip
        )
        legend = caption(f"{STAR} is the automatic choice. Click another to see its maps.")
        self.passed = Section("Passed", self._passed)
        self.sources = Section("Each source", self._evidence, self.pure)
        self.alternatives = Section("Alternatives that were tried", self.candidates, legend)
        parts = self._warnings, self.passed, self.sources, self.alternatives
        self.setLayout(column(scroll_area(*parts, margin=6)))

        self.pure.clicked.connect(lambda: document.view.toggle_option("pure"))
        self.candidates.chosen.connect(document.commands.choose_candidate)
        Refresher(self, self._show_checks, document.run_changed)
        changes = document.run_changed, document.worker.busy_changed, document.view.options_changed
        Refresher(self, self._show_controls, *changes)

    def _show_checks(self) -> None:
        result = self._document.result
        checks = checks_of(result) if result else []
        passed = [check for check in checks if check.level == "good"]
        self.remedies = []
        self._warnings.set_widgets(self._warning_rows(checks))
        self.passed.setVisible(bool(passed))
        self.passed.heading.setText(f"{counted(len(passed), 'check')} passed")
        self._passed.setText("".join(map(self._as_html, passed)))
        self._evidence.setText(evidence_table(result, theme_of(self)) if result else "")
        self._show_controls()

    def _warning_rows(self, checks: Sequence[Check]) -> Iterator[QWidget]:
        """Yield each warning or note, followed by a button if a setting would remedy it."""
        if (result := self._document.result) is None:
            yield caption("After a separation, this tab says how far the result can be trusted.")
            return
        settings = {**result.settings, "method": result.method}
        warnings = [check for check in checks if check.level != "good"]
        for check in warnings or [Check("", "good", "No warnings.")]:
            yield _rich_text(self._as_html(check))
            if any(settings.get(name, value) != value for name, value in check.remedy.items()):
                apply = partial(self._apply_remedy, **(settings | dict(check.remedy)))
                button = push_button(f"Separate with {_describe_remedy(check.remedy)}", apply)
                self.remedies.append(button)
                yield container(row(button, None, margin=(SYMBOL_WIDTH + 2, 0, 0, 4)))

    def _show_controls(self) -> None:
        result, busy = self._document.result, self._document.worker.busy
        fit = result.fit if result else None
        has_pure_pixels = bool(result and result.fit.defining_samples and not result.data.is_signal)
        self.pure.setVisible(has_pure_pixels)
        self.pure.setChecked(self._document.view.options["pure"])
        self.sources.setVisible(has_pure_pixels or bool(self._evidence.text()))
        # Methods whose sources are not abundances list their candidates in the Model panel.
        shows_candidates = bool(fit and fit.model.gives_abundances and len(fit.candidates) > 1)
        self.alternatives.setVisible(shows_candidates)
        # Redrawing once idle clears the highlight of a choice that was cancelled.
        if fit and shows_candidates and not busy:
            self.candidates.show_fit(fit)
            self.candidates.fit_height_to_rows()
        for button in self.remedies:
            button.setEnabled(not busy)

    def _apply_remedy(self, method: str, **settings: Any) -> None:
        """Separate again with the current run's settings and a remedy, ignoring the form."""
        if workspace := self._document.workspace:
            self._document.update(method=method, settings={**workspace.settings, **settings})
            self._document.commands.separate()

    def _as_html(self, check: Check) -> str:
        theme = theme_of(self)
        colour = {"warning": theme.warning, "note": theme.muted, "good": theme.good}[check.level]
        topic = f"<b>{escape(check.topic)}.</b> " if check.topic else ""
        return (
            f'<table cellspacing="0" cellpadding="1"><tr><td width="{SYMBOL_WIDTH}" '
            f'style="color:{colour}">{LEVEL_SYMBOLS[check.level]}</td>'
            f"<td>{topic}{escape(check.finding)} "
            f'<span style="color:{theme.muted}">{escape(check.advice)}</span></td></tr></table>'
        )


def _rich_text(text: str = "") -> QLabel:
    label = with_properties(QLabel(), wordWrap=True, textFormat=Qt.TextFormat.RichText, text=text)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def _describe_remedy(remedy: Mapping[str, Any]) -> str:
    """Describe a remedy, to complete the button text "Separate with ..."."""
    phrases = []
    for name, value in remedy.items():
        if name == "method":
            phrases.append(METHODS[value].label)
        elif name == "n_sources" and value:
            phrases.append(counted(value, "source"))
        elif setting := every_setting().get(name):
            switched = "on" if value else "off"
            state = switched if isinstance(value, bool) else f"set to {setting.shown(value)}"
            phrases.append(f"“{setting.label}” {state}")
    return " and ".join(phrases)


def _candidate_scores(candidate: Candidate) -> tuple[str, str]:
    correlations = candidate.repeatability.correlations if candidate.repeatability else None
    return f"{candidate.score:.2%}", "" if correlations is None else f"{correlations.min():.2f}"


def _candidate_tooltip(candidate: Candidate, is_chosen: bool) -> str:
    lines = (
        "The automatic choice." if is_chosen else candidate.rejection_reason,
        "Residual: the relative RMS error on pixels that it was not fitted to.",
        "Split-half r: the lowest correlation of any map with refits to half of the pixels.",
    )
    return "\n".join(filter(None, lines))
