"""The window's actions for running a batch, showing a study and opening one of its subjects."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from bss_gui.io.formats.registry import READABLE
from bss_gui.ui.actions.saving import Saving
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import open_dialog
from bss_gui.ui.widgets.messages import ask, show_error

if TYPE_CHECKING:
    from bss_gui.ui.dialogs.study.view import StudyView
    from bss_gui.workflow.batch.study import Study


class Studies:
    """Opens the batch dialog, and owns the window that shows a study."""

    def __init__(self, window: QWidget, document: Document, saving: Saving) -> None:
        self._window, self._document, self._saving = window, document, saving
        self.view: StudyView | None = None

    def batch(self) -> None:
        from bss_gui.ui.dialogs.batch.dialog import BatchDialog

        document = self._document
        dialog = BatchDialog(document.workspace and document.as_shown(), self._window)
        dialog.study_requested.connect(self.open)
        open_dialog(dialog)

    def choose(self) -> None:
        for folder in paths.ask_folder(self._window, "Open the results folder of a batch"):
            self.open(folder)

    def open(self, folder: Path) -> None:
        def read() -> Study:
            from bss_gui.workflow.batch.study import read_study

            study = read_study(folder)
            # These cached properties are computed here, to keep the GUI thread free.
            _ = study.curves, study.far_out
            return study

        self._document.worker.start("Opening the study", read, self._show)

    def _show(self, study: Study) -> None:
        from bss_gui.ui.dialogs.study.view import StudyView

        if self.view is not None:
            self.view.close()
            self.view.deleteLater()
        view = self.view = StudyView(study)
        view.setWindowIcon(self._window.windowIcon())
        view.subject_requested.connect(partial(self._request, study))
        self._window.destroyed.connect(view.deleteLater)
        paths.note_recent([study.folder])
        view.show()

    def _request(self, study: Study, index: int) -> None:
        self._window.raise_()
        self._window.activateWindow()
        if not self._document.worker.busy:
            self._saving.before_leaving(partial(self._open_subject, study, index))

    def _open_subject(self, study: Study, index: int, found: Sequence[Path] = ()) -> None:
        from bss_gui.workflow.batch.reopening import SubjectMissing, open_subject

        window, title = self._window, f"Opening {study.outcomes[index].name}"

        def retry_with(files: Sequence[Path]) -> None:
            if files:
                self._open_subject(study, index, files)

        def failed(error: Exception) -> None:
            locate_actions = {
                "Find the file…": lambda: retry_with(paths.ask_files(window, title, READABLE)),
                "Find the folder…": lambda: retry_with(paths.ask_folder(window, title)),
            }
            if isinstance(error, SubjectMissing):
                ask(window, title, str(error), locate_actions)
            else:
                show_error(window, title, error)

        job = partial(open_subject, study, index, found)
        self._document.worker.start(
            title, job, self._document.open, failed, replaces_workspace=True
        )
