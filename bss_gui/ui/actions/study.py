"""The window's actions for running a batch, and for reviewing and correcting its subjects.

A study is the folder of results that a batch writes for many subjects, and not a DICOM study.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMainWindow, QToolBar

from bss_gui.ui.actions.saving import Saving
from bss_gui.ui.state.commands import with_cached_classes
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import push_button
from bss_gui.ui.widgets.messages import ask, show_error

if TYPE_CHECKING:
    from bss_gui.ui.dialogs.study.view import StudyView
    from bss_gui.workflow.batch.study import Study
    from bss_gui.workflow.workspace import Workspace


class Studies:
    """Opens the batch dialog, and owns the window that shows a study."""

    def __init__(self, window: QMainWindow, document: Document, saving: Saving) -> None:
        self._window, self._document, self._saving = window, document, saving
        self.view: StudyView | None = None
        # The study's folder and the subject's name, while a subject is open in the main window.
        self._current_subject: tuple[Path, str] | None = None
        self.bar = QToolBar("Study", window, movable=False)
        self._bar_label = QLabel(textFormat=Qt.TextFormat.PlainText, margin=4)
        self.bar.addWidget(self._bar_label)
        tip = "Replace this subject's results in the study (Ctrl+Enter)"
        self.save_button = push_button("Save to study", self._save_correction, tip)
        self.save_button.setShortcut("Ctrl+Return")
        self.bar.addWidget(self.save_button)
        self.bar.addWidget(push_button("Back to study", self._return_to_study))
        self.bar.toggleViewAction().setVisible(False)
        window.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.bar)
        self.bar.hide()
        document.opening.connect(lambda: self._set_current_subject(None))

    def batch(self) -> None:
        from bss_gui.ui.dialogs.batch.dialog import BatchDialog

        workspace = self._document.workspace_with_display() if self._document.data else None
        dialog = BatchDialog(workspace, self._window)
        dialog.study_requested.connect(self.open)
        dialog.open_once()

    def choose(self) -> None:
        for folder in paths.ask_folder(self._window, "Open the results folder of a batch"):
            self.open(folder)

    def open(self, folder: Path) -> None:
        def read() -> Study:
            from bss_gui.workflow.batch.study import read_study

            study = read_study(folder)
            # These cached properties are computed here, to keep the GUI thread free.
            _ = study.curves, study.extreme_values
            return study

        self._document.worker.start("Opening the study", read, self._show_study)

    def _show_study(self, study: Study) -> None:
        from bss_gui.ui.dialogs.study.view import StudyView

        if self.view is not None:
            self.view.close()
            self.view.deleteLater()
        view = self.view = StudyView(study, self._document)
        view.setWindowIcon(self._window.windowIcon())
        view.subject_requested.connect(self._request_subject)
        self._window.destroyed.connect(view.deleteLater)
        paths.add_recent([study.folder])
        view.show()

    def _set_current_subject(self, subject: tuple[Path, str] | None) -> None:
        self._current_subject = subject
        self.bar.setVisible(subject is not None)
        if subject:
            self._bar_label.setText(f"Subject {subject[1]} of the study {subject[0].name}  ")

    def _save_correction(self, on_saved: Callable[[], object] | None = None) -> None:
        from bss_gui.workflow.batch.correcting import save_correction
        from bss_gui.workflow.batch.report import refresh_outputs
        from bss_gui.workflow.batch.review import read_review

        def retry() -> None:
            if self._current_subject is subject:
                self._save_correction(on_saved)

        if (subject := self._current_subject) is None:
            return
        if self._document.worker.busy:  # A click or a separation may still be changing the maps.
            self._document.worker.when_idle(retry)
            return
        (folder, name), workspace = subject, self._document.workspace_with_display()

        def save() -> Study:
            save_correction(folder, name, workspace)
            return refresh_outputs(folder)

        def saved(study: Study) -> None:
            if self._current_subject == (folder, name) and self._document.path is None:
                self._document.mark_saved(workspace, None)
            if self.view and self.view.study.folder == folder:
                self.view.show_study(replace(study, review=read_review(folder)))
            (on_saved or self._return_to_study)()

        self._document.worker.start(f"Saving {name} to the study", save, saved, writes=True)

    def _return_to_study(self) -> None:
        if self._current_subject is None:
            return
        folder, _ = self._current_subject
        if self.view and self.view.study.folder == folder:
            self.view.show()
            self.view.raise_()
            self.view.activateWindow()
        else:
            self.open(folder)

    def _request_subject(self, study: Study, index: int) -> None:
        self._window.raise_()
        self._window.activateWindow()
        if self._document.worker.replacing_workspace:
            return
        proceed = partial(self._open_subject, study, index)
        if self._current_subject and self._document.unsaved:
            save = partial(self._save_correction, proceed)
            question = f"Save the changes to {self._current_subject[1]} first?"
            ask(self._window, "Unsaved work", question, {"Save to study": save, "Discard": proceed})
        else:
            self._saving.confirm_close(proceed)

    def _open_subject(self, study: Study, index: int, data_paths: Sequence[Path] = ()) -> None:
        from bss_gui.workflow.batch.correcting import SubjectMissing, open_subject

        window, title = self._window, f"Opening {study.outcomes[index].name}"

        def on_failure(error: Exception) -> None:
            if isinstance(error, SubjectMissing):
                retry = partial(self._open_subject, study, index)
                ask(window, title, str(error), paths.locate_answers(window, title, retry))
            else:
                show_error(window, title, error)

        def on_opened(workspace: Workspace) -> None:
            self._document.open(workspace)
            self._set_current_subject((study.folder, study.outcomes[index].name))

        def job() -> Workspace:
            return with_cached_classes(open_subject(study, index, data_paths))

        self._document.worker.start(title, job, on_opened, on_failure, replaces_workspace=True)
