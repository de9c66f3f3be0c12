"""Summaries of a run: the line above the sources, and the table of evidence for each source."""

from html import escape

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from bss_gui.core.formatting import counted
from bss_gui.core.result import Result
from bss_gui.core.verdict import Verdict
from bss_gui.methods.preparation.description import steps_taken
from bss_gui.methods.registry import METHODS
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import coloured_html, html_lines
from bss_gui.ui.widgets.theme import Theme, theme_of

ELIDE = Qt.TextElideMode.ElideRight


class RunSummary(QLabel):
    """The current run's verdict and main facts on one line, with a link to the Checks tab."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.setContentsMargins(6, 1, 6, 1)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        changes = document.changed, document.scores.changed, document.view.display_changed
        self._refresher = Refresher(self, self._show, *changes)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._refresher.request()

    def _show(self) -> None:
        workspace, result, theme = self._document.workspace, self._document.result, theme_of(self)
        if workspace is None or result is None:
            self.setText("")
        elif not workspace.would_repeat(result):
            text = "The settings or mask have changed. Press Separate to update."
            self.setText(coloured_html(text, theme.warning))
        else:
            warnings = sum(check.level == "warning" for check in workspace.all_checks())
            self.setText(self._summary(result, warnings))
        tip = [f"Verdict: {result.verdict}", result.fit.summary, *_facts(result)] if result else []
        self.setToolTip(html_lines(tip))

    def _summary(self, result: Result, warnings: int) -> str:
        """`warnings` also counts those of measurements and regions, which the verdict ignores."""
        theme, metrics, width = theme_of(self), self.fontMetrics(), self.contentsRect().width()
        headline, facts = _headline(result.verdict, warnings), _facts(result)
        if self._document.view.display_options.mode in ("measured", "regions"):
            # Above other maps, the verdict would be mistaken for one on those maps.
            headline, facts = f"Separation: {headline}", []
        elif (score := self._document.scores.of(result)) is not None:
            facts.insert(0, f"match to the true sources {score:.4f}")
        headline = metrics.elidedText(headline, ELIDE, width)
        remaining_width = width - metrics.horizontalAdvance(headline)
        details = "".join(f" · {fact}" for fact in facts)
        details = metrics.elidedText(details, ELIDE, remaining_width)
        style = f"color:{theme.warning if warnings else theme.good}; text-decoration:none"
        link = f'<a href="checks" style="{style}">{escape(headline)}</a>'
        return link + coloured_html(escape(details), theme.muted)


def _headline(verdict: Verdict, warnings: int) -> str:
    if verdict.state == "unreliable":
        return f"✖ Unreliable: {', '.join(verdict.topics).lower()}"
    if verdict.state == "partly reliable":
        return f"▲ {verdict.headline}"
    return f"▲ Sources reliable, {counted(warnings, 'other warning')}" if warnings else "✔ Reliable"


def _facts(result: Result) -> list[str]:
    """The number of sources, any qualification of the method's name, and the corrections."""
    method = METHODS[result.method]
    label = method.label_for(result.fit)
    return [
        counted(len(result.sources), "tissue" if result.fit.model.gives_memberships else "source"),
        *([label] if label != method.label else []),
        *steps_taken(result.corrections, weighted=result.fit.used_noise_weights),
    ]


def evidence_table(result: Result, theme: Theme) -> str:
    """An HTML table of each source's verdict, reproducibility and purity."""
    fit, refits, verdict = result.fit, result.repeatability, result.verdict
    verdicts = [
        coloured_html(verdict.of_source(i).capitalize(), theme.warning if reasons else theme.good)
        for i, reasons in enumerate(verdict.reasons)
    ]
    columns = {"Verdict": verdicts}
    if refits and refits.correlations is not None and refits.is_reproducible is not None:
        columns["Reproducible (split-half r)"] = _cells(
            refits.is_reproducible, refits.correlations, ".2f", theme
        )
    if fit.purities is not None and fit.has_pure_samples is not None:
        samples = ("samples", "pixels", "voxels")[len(result.data.grid) - 1]
        columns[f"Has pure {samples}"] = _cells(fit.has_pure_samples, fit.purities, ".0%", theme)
    names = [
        f'<span style="color:{colour}">■</span> {escape(name)}'
        + (" (known)" if i in fit.known_sources else "")
        for i, (name, colour) in enumerate(zip(result.names, result.colours, strict=True))
    ]
    headings = [coloured_html(text, theme.muted) for text in ("", *columns)]
    rows = (
        "".join(f'<td style="padding-right:18px">{cell}</td>' for cell in cells)
        for cells in (headings, *zip(names, *columns.values(), strict=True))
    )
    return f"<table>{''.join(f'<tr>{cells}</tr>' for cells in rows)}</table>"


def _cells(passes: np.ndarray, values: np.ndarray, spec: str, theme: Theme) -> list[str]:
    yes, no = coloured_html("Yes", theme.good), coloured_html("No", theme.warning)
    pairs = zip(passes, values, strict=True)
    return [f"{yes if passed else no} ({value:{spec}})" for passed, value in pairs]
