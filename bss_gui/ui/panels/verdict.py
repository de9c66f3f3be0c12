"""The one-line summary above the sources: their number, any warnings and the corrections applied."""

from PySide6.QtWidgets import QLabel, QSizePolicy

from bss_gui.core.result import Result
from bss_gui.core.words import counted
from bss_gui.methods.preparation.account import steps_taken
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import plain
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.checks import checks_of


class Verdict(QLabel):
    """A label whose link opens the Checks tab."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.setContentsMargins(6, 1, 6, 1)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        Refresher(self, self._show, document.changed, document.scores.changed)

    def _show(self) -> None:
        workspace, result, theme = self._document.workspace, self._document.result, theme_of(self)
        if workspace is None or result is None:
            self.setText("")
        elif not workspace.would_repeat(result):
            text = "Made with other settings or another mask. Separate to update."
            self.setText(f'<span style="color:{theme.warning}">{text}</span>')
        else:
            self.setText(self._summary(result))
        self.setToolTip(plain(result.fit.summary) if result else "")

    def _summary(self, result: Result) -> str:
        theme = theme_of(self)
        warnings = sum(check.level == "warning" for check in checks_of(result))
        sources = counted(len(result.sources), "source")
        words = f"▲ {sources} · {counted(warnings, 'warning')}" if warnings else f"✔ {sources}"
        style = f"color:{theme.warning if warnings else theme.good}; text-decoration:none"
        parts = [f'<a href="checks" style="{style}">{words}</a>']
        if (score := self._document.scores.of(result)) is not None:
            parts.append(f'<b style="color:{theme.ink}">Score {score:.4f}</b>')
        parts += steps_taken(result.corrections)
        return f'<span style="color:{theme.faint}">{" · ".join(parts)}</span>'
