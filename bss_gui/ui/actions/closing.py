"""Closing the window without losing unsaved work or interrupting a file that is being written."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import ref

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from bss_gui.ui.actions.saving import Saving
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.keyboard import commit_text_edit

if TYPE_CHECKING:
    from bss_gui.workflow.workspace import Workspace


WAITING_MESSAGE = "The window closes once the files are written. Cancel keeps it open."


class Closing(QObject):
    """Decides whether the window may close, and closes it later if it has to wait."""

    def __init__(self, window: QWidget, document: Document, saving: Saving) -> None:
        super().__init__(window)
        self._window, self._document, self._saving = window, document, saving
        # The workspace that the user saved or agreed to discard. A later edit is asked about again.
        self._discarded: ref[Workspace] | None = None
        self._waiting = self._waiting_for_files = False
        document.worker.became_idle.connect(self._close_if_waiting)
        document.worker.failed.connect(self._abort_closing)
        document.worker.cancelled.connect(self._on_cancelled)

    def is_ready(self) -> bool:
        """Whether the window may close now.

        If not, this asks about unsaved work or waits for the running job, and then closes the
        window unless the user cancels or the job fails.
        """
        if not commit_text_edit():
            return False
        workspace, worker = self._document.workspace, self._document.worker
        is_discarded = self._discarded is not None and self._discarded() is workspace
        if worker.writing:
            self._waiting = self._waiting_for_files = True
            self._document.status_message.emit(WAITING_MESSAGE)
        elif workspace and self._document.unsaved and not is_discarded:
            self._saving.confirm_close(lambda: self._discard_and_close(workspace))
        elif worker.busy:  # A running thread must end before its window does.
            self._waiting = True
            worker.cancel()
        else:
            return True
        return False

    def _discard_and_close(self, workspace: Workspace) -> None:
        self._discarded = ref(workspace)
        self._schedule_close()

    def _close_if_waiting(self) -> None:
        if self._waiting:
            self._waiting = self._waiting_for_files = False
            self._schedule_close()

    def _schedule_close(self) -> None:
        QTimer.singleShot(0, self._window, self._window.close)

    def _on_cancelled(self) -> None:
        if self._waiting_for_files:
            self._abort_closing()

    def _abort_closing(self) -> None:
        self._waiting = self._waiting_for_files = False
        self._discarded = None
