"""The study window, in which the subjects of a batch are compared and reviewed."""

from base64 import b64decode
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSize, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QPixmap
from PySide6.QtWidgets import QLabel, QSplitter, QTabWidget, QWidget

from bss_gui.ui.dialogs.study.curves import StudyFigure
from bss_gui.ui.dialogs.study.groups import GroupPlot
from bss_gui.ui.dialogs.study.table import StudyTable
from bss_gui.ui.widgets.controls import clear_children, column, push_button, row
from bss_gui.ui.widgets.text import (
    caption,
    escape_html,
    scaled_font,
    set_coloured_text,
    single_line_caption,
)
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.batch.curves import StudyCurves
from bss_gui.workflow.batch.inputs import STUDY_REPORT_NAME
from bss_gui.workflow.batch.review import Decision
from bss_gui.workflow.batch.study import Study
from bss_gui.workflow.batch.thumbnails import REGION_SIDE

PREFERRED_SIZE = QSize(1500, 1000)
HINT = (
    "↑ and ↓ choose a subject. A accepts it, X excludes it, G types its group, and Enter opens it "
    "for correction."
)


class StudyView(QWidget):
    """A parentless window, so that it can stay behind the main one while a subject is open."""

    subject_requested = Signal(int)
    reviewed = Signal(int, object)  # A subject's index, and new values for its `SubjectReview`.
    groups_requested = Signal()
    export_requested = Signal()

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study = study
        self.setWindowTitle(f"Study: {study.folder.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.table, self.groups = StudyTable(study), GroupPlot(study)
        self.figure: StudyFigure | None = None
        self.tabs, self._curves_page, self.preview = QTabWidget(), QWidget(), QWidget()
        self.tally, self.progress, self.remark = QLabel(), QLabel(), caption(HINT)
        self.accept_button = push_button("Accept", "Mark the subject as checked (A).")
        self.exclude_button = push_button("Exclude", "Leave the subject out of the results (X).")
        self.open_button = push_button("Open subject", "Correct it in the main window (Enter).")
        self.groups_button = push_button("Read groups…", "From a table such as participants.tsv.")
        self.export_button = push_button("Export table…", "Save all the values as a table.")
        self._report_button = push_button(
            "Report", "One page about the study, with no subject's name."
        )
        self._folder_button = push_button("Show files", "The maps, summary.csv and values.csv.")
        self._lay_out()
        self._connect()
        self.show_study(study)
        self.table.setFocus()
        self.table.selectRow(0)

    def show_study(self, study: Study) -> None:
        """Show the same study after a review or a correction, keeping the chosen subject."""
        curves_changed = self.figure is None or not np.array_equal(
            study.included, self.study.included
        )
        curves_changed |= study.overviews is not self.study.overviews
        self.study = study
        self.tally.setText(study.headline)
        self.progress.setText(study.review_summary)
        self.table.show_study(study)
        self.groups.show_study(study)
        if curves_changed:
            self._show_curves()
        self._show_subject(self.table.subject)

    def _show_curves(self) -> None:
        layout, curves = clear_children(self._curves_page).layout(), self.study.curves
        self.figure = StudyFigure(self.study, curves) if curves else None
        self.tabs.setTabVisible(0, self.figure is not None)
        if self.figure and layout:
            self.figure.clicked.connect(self.table.choose)
            layout.addWidget(self.figure)
            layout.addWidget(single_line_caption(StudyCurves.key))

    def _lay_out(self) -> None:
        self.tally.setFont(scaled_font(self.font(), 1.3, bold=True))
        self.remark.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remark.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        description = caption(self.study.description)
        if warnings := self.study.batch.warnings:
            text = " ".join([self.study.description, *warnings])
            set_coloured_text(description, text, theme_of(self).warning)
        self._curves_page.setLayout(column())
        self._preview_row = row()
        self.preview.setLayout(self._preview_row)
        self.tabs.addTab(self._curves_page, "Curves")
        self.tabs.addTab(self.groups, "By group")
        upper_pane, splitter = QWidget(), QSplitter(Qt.Orientation.Vertical)
        upper_pane.setLayout(row(self.preview, self.tabs, grow=self.tabs))
        splitter.addWidget(upper_pane)
        splitter.addWidget(self.table)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([REGION_SIDE + 50, 400])
        file_buttons = (
            self.groups_button,
            self.export_button,
            self._report_button,
            self._folder_button,
        )
        heading = row(self.tally, QLabel("  "), self.progress, None, *file_buttons)
        decision_buttons = self.accept_button, self.exclude_button, self.open_button
        footer = row(self.remark, *decision_buttons, grow=self.remark)
        self.setLayout(column(heading, description, splitter, footer, margin=10, grow=splitter))
        self.resize(self.screen().availableSize().boundedTo(PREFERRED_SIZE) * 0.92)

    def _connect(self) -> None:
        folder = self.study.folder
        self._report_button.setEnabled((folder / STUDY_REPORT_NAME).is_file())
        self._report_button.clicked.connect(lambda: _open_externally(folder / STUDY_REPORT_NAME))
        self._folder_button.clicked.connect(lambda: _open_externally(folder))
        self.groups_button.clicked.connect(self.groups_requested)
        self.export_button.clicked.connect(self.export_requested)
        self.accept_button.clicked.connect(self._accept)
        self.exclude_button.clicked.connect(self._exclude)
        self.open_button.clicked.connect(self._open_selected_subject)
        self.table.keys |= {Qt.Key.Key_A: self._accept, Qt.Key.Key_X: self._exclude}
        self.table.opened.connect(self.subject_requested)
        self.table.chosen.connect(self._show_subject)
        self.table.group_typed.connect(self._set_group)
        self.groups.clicked.connect(self.table.choose)

    def _accept(self) -> None:
        self._decide("accepted")

    def _exclude(self) -> None:
        self._decide("excluded")

    def _decide(self, decision: Decision) -> None:
        """Record the decision and go to the next subject. Repeating a decision withdraws it."""
        if (subject := self.table.subject) < 0:
            return
        if self.study.review_of(subject).decision == decision:
            self.reviewed.emit(subject, {"decision": "not reviewed"})
        else:
            self.reviewed.emit(subject, {"decision": decision})
            self.table.selectRow(self.table.currentIndex().row() + 1)
        self.table.setFocus()

    def _set_group(self, subject: int, group: str) -> None:
        self.reviewed.emit(subject, {"group": group})

    def _open_selected_subject(self) -> None:
        self.subject_requested.emit(self.table.subject)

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
        clear_children(self.preview)
        regions = [image for image in (overview.thumbnails if overview else ()) if image.is_region]
        for thumbnail in regions:
            picture, label = QPixmap(), QLabel()
            picture.loadFromData(b64decode(thumbnail.png))
            label.setPixmap(picture)
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            label.setFixedWidth(REGION_SIDE)
            label.setToolTip(escape_html(thumbnail.title))
            self._preview_row.addWidget(label)


def _open_externally(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
