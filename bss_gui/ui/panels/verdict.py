"""One line above the sources: how they were found, their score, and whether they are current."""

from html import escape

from PySide6.QtWidgets import QLabel, QSizePolicy

from bss_gui.core.words import counted
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.checks import checks_of


class Verdict(QLabel):
    """Its link leads to the checks."""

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
            parts = []
            if (score := self._document.scores.of(result)) is not None:
                parts.append(f'<b style="color:{theme.ink}">Score {score:.4f}</b>')
            count = sum(check.level == "warning" for check in checks_of(result))
            words = f"▲ {counted(count, 'warning')}" if count else "✔ No warnings"
            style = f"color:{theme.warning if count else theme.good}; text-decoration:none"
            parts += [f'<a href="checks" style="{style}">{words}</a>', escape(result.fit.summary)]
            self.setText(f'<span style="color:{theme.faint}">{" · ".join(parts)}</span>')
