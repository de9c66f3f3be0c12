"""How far to trust the run on show, in plain words."""

from html import escape

from PySide6.QtWidgets import QCheckBox, QFrame, QPushButton, QTextBrowser, QWidget

from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import column, configured, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.checks import checks_of

SIGNS = {"warning": "▲", "note": "●", "good": "✔"}


class ChecksPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.text = configured(QTextBrowser(), frameShape=QFrame.Shape.NoFrame)
        self.text.setPlaceholderText("After a separation, this says how far to trust it.")
        self.pure = QCheckBox("Show the defining pixels")
        self.pure.setToolTip("Mark the purest pixels of each source on the images")
        self.repeat = QPushButton("Test repeatability")
        self.repeat.setToolTip(
            "Refit with other pixels and masks, and draw bands on the signatures"
        )
        controls = row(self.pure, None, self.repeat)
        controls.setContentsMargins(4, 0, 4, 2)
        self.setLayout(column(self.text, controls))
        self.pure.clicked.connect(lambda: document.view.toggle_option("pure"))
        self.repeat.clicked.connect(lambda: document.commands.check_repeatability())
        Refresher(self, self._show_checks, document.run_changed)
        Refresher(
            self,
            self._show_controls,
            document.run_changed,
            document.worker.busy_changed,
            document.view.options_changed,
        )

    def _show_controls(self) -> None:
        result = self._document.result
        self.pure.setChecked(self._document.view.options["pure"])
        self.pure.setVisible(
            bool(result and result.fit.defining_samples and not result.data.is_signal)
        )
        self.repeat.setVisible(bool(result and result.fit.model.gives_amounts))
        self.repeat.setEnabled(not self._document.worker.busy)

    def _show_checks(self) -> None:
        result, theme = self._document.result, theme_of(self)
        if result is None:
            self.text.clear()
            return
        colours = {"warning": theme.warning, "note": theme.faint, "good": theme.good}
        rows = "".join(
            f'<tr><td style="color:{colours[check.level]}">{SIGNS[check.level]}</td>'
            f"<td><b>{escape(check.topic)}.</b> {escape(check.finding)} "
            f'<span style="color:{theme.faint}">{escape(check.advice)}</span></td></tr>'
            for check in checks_of(result)
        )
        self.text.setHtml(f'<table cellpadding="3">{rows}</table>')
