"""The study window, in which the subjects of a batch are compared and reviewed."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLabel, QSplitter, QTabWidget, QWidget

from bss_gui.io.csv_writer import write_csv
from bss_gui.ui.dialogs.base import resize_within_screen
from bss_gui.ui.dialogs.study.curves import StudyFigure
from bss_gui.ui.dialogs.study.groups import GroupPlot
from bss_gui.ui.dialogs.study.review import Reviewer
from bss_gui.ui.dialogs.study.table import StudyTable, decode_png
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import push_button
from bss_gui.ui.widgets.layout import WidgetList, column, container, row
from bss_gui.ui.widgets.text import ElidedCaption, caption, escape_html, scaled_font, show_note
from bss_gui.workflow.batch.curves import StudyCurves
from bss_gui.workflow.batch.inputs import STUDY_REPORT_NAME
from bss_gui.workflow.batch.review import Decision
from bss_gui.workflow.batch.study import Study
from bss_gui.workflow.batch.thumbnails import REGION_SIDE, Thumbnail

HINT = (
    "↑ and ↓ choose a subject. A accepts it, X excludes it, G types its group, and Enter opens it "
    "for correction."
)


class StudyView(QWidget):
    """A parentless window, so that it can stay behind the main one while a subject is open."""

    subject_requested = Signal(object, int)  # The study, and the index of the subject to open.

    def __init__(self, study: Study, document: Document) -> None:
        super().__init__()
        self.study, self._document = study, document
        self._reviewer = Reviewer(self, study.folder, document.worker)
        self.setWindowTitle(f"Study: {study.folder.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.table, self.groups = StudyTable(study), GroupPlot(study)
        self.figure: StudyFigure | None = None
        self._curves_page, self.preview = WidgetList(column()), WidgetList(row())
        self.tabs = QTabWidget()
        self.tabs.addTab(self._curves_page, "Curves")
        self.tabs.addTab(self.groups, "By group")
        self.headline, self.review_summary, self.remark = QLabel(), QLabel(), caption(HINT, lines=3)
        accept, exclude = partial(self._decide, "accepted"), partial(self._decide, "excluded")
        self.accept_button = push_button("Accept", accept, "Mark the subject as checked (A)")
        self.exclude_button = push_button("Exclude", exclude, "Leave the subject out (X)")
        tip = "Correct the subject in the main window (Enter)"
        self.open_button = push_button("Open subject", self.table.open_current, tip)
        tip = "Read each subject's group from a table such as participants.tsv"
        self.groups_button = push_button("Read groups…", self._choose_groups, tip)
        self.export_button = push_button("Export table…", self._export_table)
        self._lay_out()
        self.table.key_actions |= {Qt.Key.Key_A: accept, Qt.Key.Key_X: exclude}
        self._reviewer.saved.connect(lambda new: self.show_study(replace(self.study, review=new)))
        self.table.opened.connect(lambda index: self.subject_requested.emit(self.study, index))
        self.table.chosen.connect(self._show_subject)
        self.table.group_typed.connect(lambda subject, group: self._review(subject, group=group))
        self.groups.clicked.connect(self.table.choose)
        self.show_study(study)
        self.table.setFocus()
        self.table.selectRow(0)

    def show_study(self, study: Study) -> None:
        """Show the same study after a review or a correction, keeping the chosen subject."""
        has_same_subjects = np.array_equal(study.included, self.study.included)
        has_same_curves = has_same_subjects and study.overviews is self.study.overviews
        self.study = study
        self.headline.setText(study.headline)
        self.review_summary.setText(study.review_summary)
        self.table.show_study(study)
        self.groups.show_study(study)
        if self.figure is None or not has_same_curves:
            self._show_curves()
        self._show_subject(self.table.subject)

    def _show_curves(self) -> None:
        self.figure = StudyFigure(self.study, curves) if (curves := self.study.curves) else None
        self.tabs.setTabVisible(0, self.figure is not None)
        if self.figure:
            self.figure.clicked.connect(self.table.choose)
            self._curves_page.set_widgets([self.figure, ElidedCaption(StudyCurves.key)])

    def _lay_out(self) -> None:
        study, report = self.study, self.study.folder / STUDY_REPORT_NAME
        self.headline.setFont(scaled_font(self.font(), 1.3, bold=True))
        self.remark.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        description, warnings = caption(), study.batch.warnings
        show_note(description, " ".join([study.description, *warnings]), is_warning=bool(warnings))
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.addWidget(container(row(self.preview, self.tabs, grow=self.tabs)))
        splitter.addWidget(self.table)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([REGION_SIDE + 50, 400])
        tip = "Open a page about the study, which names no subject"
        report_button = push_button("Report", partial(_open_externally, report), tip)
        report_button.setEnabled(report.is_file())
        folder_button = push_button("Show files", partial(_open_externally, study.folder))
        file_buttons = self.groups_button, self.export_button, report_button, folder_button
        heading = row(self.headline, QLabel("  "), self.review_summary, None, *file_buttons)
        decision_buttons = self.accept_button, self.exclude_button, self.open_button
        footer = row(self.remark, *decision_buttons, grow=self.remark)
        self.setLayout(column(heading, description, splitter, footer, margin=10, grow=splitter))
        resize_within_screen(self, 1400, 920)

    def _decide(self, decision: Decision) -> None:
        """Record the decision and go to the next subject. Repeating a decision withdraws it."""
        if (subject := self.table.subject) < 0:
            return
        if self.study.review_of(subject).decision == decision:
            self._review(subject, decision="not reviewed")
        else:
            self._review(subject, decision=decision)
            self.table.selectRow(self.table.currentIndex().row() + 1)
        self.table.setFocus()

    def _review(self, subject: int, **values: str) -> None:
        self._reviewer.save({self.study.outcomes[subject].name: values})

    def _choose_groups(self) -> None:
        for path in paths.ask_files(self, "Read groups", {"Tables": [".tsv", ".csv", ".txt"]})[:1]:
            self._reviewer.read_groups(path, [outcome.name for outcome in self.study.outcomes])

    def _export_table(self) -> None:
        study, title = self.study, "Export table"
        if path := paths.ask_new_file(self, title, "values", {"CSV": [".csv"]}):
            self._document.write_file(title, path, lambda: write_csv(path, *study.long_table()))

    def _show_subject(self, index: int) -> None:
        """Show the subject's regions at full size, and its warnings, which the table elides."""
        overview = self.study.overviews[index] if index >= 0 else None
        for button in (self.accept_button, self.open_button):
            button.setEnabled(overview is not None)
        self.exclude_button.setEnabled(index >= 0)
        remark = self.study.remark(index) if index >= 0 else ""
        self.remark.setText(f"{HINT}\n{remark}")
        self.groups.highlight(index)
        if self.figure:
            self.figure.highlight(index)
        images = overview.thumbnails if overview else ()
        self.preview.set_widgets(_picture(image) for image in images if image.is_region)


def _picture(image: Thumbnail) -> QLabel:
    label = QLabel(pixmap=decode_png(image.png), alignment=Qt.AlignmentFlag.AlignCenter)
    label.setFixedWidth(REGION_SIDE)
    label.setToolTip(escape_html(image.title))
    return label


def _open_externally(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
