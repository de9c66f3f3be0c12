"""Closing the window without losing work, or a file that is being written."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import ref

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from bss_gui.ui.actions.saving import Saving
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.keyboard import finish_typing

if TYPE_CHECKING:
    from bss_gui.workflow.workspace import Workspace


class Closing(QObject):
    told = Signal(str)

    def __init__(self, window: QWidget, document: Document, saving: Saving) -> None:
        super().__init__(window)
        self._window, self._document, self._saving = window, document, saving
        self._given_up: ref[Workspace] | None = None  # What the user agreed to lose.
        self._waiting = self._waiting_for_files = False
        document.worker.busy_changed.connect(self._try_again)
        document.worker.failed.connect(self._stay)
        document.worker.cancelled.connect(self._cancelled)

    def is_ready(self) -> bool:
        """If not, this starts what must come first, and closes the window once that went well."""
        if not finish_typing():
            return False
        workspace, worker = self._document.workspace, self._document.worker
        given_up = self._given_up is not None and self._given_up() is workspace
        if worker.writing:
            self._waiting = self._waiting_for_files = True
            self.told.emit("The window closes once the files are written. Cancel keeps it open.")
        elif workspace and self._document.unsaved and not given_up:
            self._saving.before_leaving(lambda: self._give_up(workspace))
        elif worker.busy:  # A running thread must end before its window does.
            self._waiting = True
            worker.cancel()
        else:
            return True
        return False

    def _give_up(self, workspace: Workspace) -> None:
        self._given_up = ref(workspace)
        self._close_soon()

    def _try_again(self, busy: bool) -> None:
        if self._waiting and not busy:
            self._waiting = self._waiting_for_files = False
            self._close_soon()

    def _close_soon(self) -> None:
        QTimer.singleShot(0, self._window, self._window.close)

    def _cancelled(self) -> None:
        if self._waiting_for_files:
            self._stay()

    def _stay(self) -> None:
        self._waiting = self._waiting_for_files = False
        self._given_up = None
