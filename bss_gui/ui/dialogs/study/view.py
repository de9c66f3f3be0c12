"""The study window: each source's curves across subjects, above the table of subjects."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLabel, QSplitter, QWidget

from bss_gui.ui.dialogs.study.curves import MOST_COLUMNS, StudyFigure
from bss_gui.ui.dialogs.study.table import StudyTable
from bss_gui.ui.widgets.controls import column, push_button, row
from bss_gui.ui.widgets.text import caption, one_line, say, scaled_font
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.batch.inputs import STUDY_REPORT_NAME
from bss_gui.workflow.batch.study import Study, StudyCurves

ROOMY = QSize(1500, 1000)
HINT = "Double-click a subject to open it. Click a heading to sort."


class StudyView(QWidget):
    """A window without a parent, so that it can stay behind the main one while a subject is open."""

    subject_requested = Signal(int)

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study = study
        self.setWindowTitle(f"Study: {study.folder.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.table = StudyTable(study)
        self.figure = StudyFigure(study, study.curves) if study.curves else None
        self.tally, self.remark = QLabel(study.tally), caption(HINT)
        self.open_button = push_button(
            "Open subject", "Show the chosen subject in the main window."
        )
        self._report = push_button("Report", "One page about the study, with no subject's name.")
        self._folder = push_button("Show files", "The maps, summary.csv and values.csv.")
        self._lay_out()
        self._connect()
        self._show_subject(-1)

    def _lay_out(self) -> None:
        self.tally.setFont(scaled_font(self.font(), 1.3, bold=True))
        self.remark.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remark.setFixedHeight(2 * self.fontMetrics().lineSpacing())
        account = caption(self.study.account)
        if warnings := self.study.batch.warnings:
            say(account, " ".join([self.study.account, *warnings]), theme_of(self).warning)
        parts = QSplitter(Qt.Orientation.Vertical)
        if self.figure:
            above = QWidget()
            above.setLayout(column(self.figure, one_line(StudyCurves.key), grow=self.figure))
            parts.addWidget(above)
        parts.addWidget(self.table)
        parts.setStretchFactor(parts.count() - 1, 1)
        has_two_rows = self.figure and len(self.figure.plots) > MOST_COLUMNS
        parts.setSizes([320 if has_two_rows else 210, 400])
        heading = row(self.tally, None, self._report, self._folder)
        foot = row(self.remark, self.open_button, grow=self.remark)
        self.setLayout(column(heading, account, parts, foot, margin=10, grow=parts))
        self.resize(self.screen().availableSize().boundedTo(ROOMY) * 0.92)

    def _connect(self) -> None:
        report = self.study.folder / STUDY_REPORT_NAME
        self._report.setEnabled(report.is_file())
        self._report.clicked.connect(lambda: _show_outside(report))
        folder = self.study.folder
        self._folder.clicked.connect(lambda: _show_outside(folder))
        self.open_button.clicked.connect(self._request_chosen)
        self.table.opened.connect(self.subject_requested)
        self.table.chosen.connect(self._show_subject)
        if self.figure:
            self.figure.clicked.connect(self.table.choose)

    def _request_chosen(self) -> None:
        self.subject_requested.emit(self.table.subject)

    def _show_subject(self, index: int) -> None:
        """Repeat the subject's warning below the table, which elides long text."""
        self.open_button.setEnabled(index >= 0 and self.study.overviews[index] is not None)
        self.remark.setText((index >= 0 and self.study.remark(index)) or HINT)
        if self.figure:
            self.figure.highlight(index)


def _show_outside(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
