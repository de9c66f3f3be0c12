"""Saving projects, and writing recovery copies so that a crash does not lose unsaved work."""

import logging
import shutil
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, QTimer
from PySide6.QtWidgets import QWidget

from bss_gui.io.atomic import FileChanged, FileStamp, file_stamp
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.messages import Answers, ask, state_folder
from bss_gui.workflow.storage import ARRAY_FOLDER_SUFFIX, PROJECT_SUFFIX

if TYPE_CHECKING:
    from bss_gui.workflow.storage.archive import ExternalArrays

RECOVERY_DELAY_MILLISECONDS = 2000


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # The lock becomes stale only when its process ends, never by age.
    return lock


def _is_abandoned(path: Path) -> bool:
    """Whether the program that wrote this recovery copy is no longer running."""
    lock = _lock_of(path)
    is_unlocked = lock.tryLock(0)
    lock.unlock()
    return is_unlocked


def _delete_recovery_copy(path: Path) -> None:
    path.unlink(missing_ok=True)
    shutil.rmtree(path.with_suffix(ARRAY_FOLDER_SUFFIX), ignore_errors=True)


class Saving(QObject):
    """The Save commands, the question about unsaved work, and the recovery copy."""

    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self._recovery_path = state_folder() / "recovery" / f"{uuid.uuid4().hex}{PROJECT_SUFFIX}"
        self._lock = _lock_of(self._recovery_path)
        self._arrays: ExternalArrays | None = None
        # The project file's version when last read or written, to detect another program's changes.
        self.stamp: FileStamp | None = None
        self.worker = Worker(self)
        self.timer = QTimer(self, singleShot=True, interval=RECOVERY_DELAY_MILLISECONDS)
        self.timer.timeout.connect(self._write_recovery_copy)
        document.changed.connect(self._schedule_recovery_copy)

    def save(self, on_saved: Callable[[], object] | None = None) -> None:
        if self._document.path is None:
            self.save_as(on_saved)
        else:
            self._write(self._document.path, on_saved, self.stamp)

    def save_as(self, on_saved: Callable[[], object] | None = None) -> None:
        if data := self._document.data:
            stem = self._document.path.stem if self._document.path else data.name
            kinds = {"Project": [PROJECT_SUFFIX]}
            if path := paths.ask_new_file(self._window, "Save project", stem, kinds):
                self._write(path, on_saved, file_stamp(path))

    def confirm_close(self, proceed: Callable[[], object]) -> None:
        """Call `proceed` once no work would be lost by it, or the user accepts the loss."""
        if self._document.unsaved:
            answers: Answers = {"Save": partial(self.save, proceed), "Discard": proceed}
            ask(self._window, "Unsaved work", "Save your work as a project first?", answers)
        else:
            proceed()

    def offer_recovery(
        self,
        reopen: Callable[[Path], object],
        on_declined: Callable[[], object],
        requested_file: str = "",
    ) -> None:
        """Offer to reopen the work that a crash left behind, and call `on_declined` if not.

        `requested_file` is the name of the file that `on_declined` would open.
        """
        for folder in self._recovery_path.parent.glob(f"*{ARRAY_FOLDER_SUFFIX}"):
            copy = folder.with_suffix(PROJECT_SUFFIX)
            if not copy.exists() and _is_abandoned(copy):  # The crash interrupted the first copy.
                _delete_recovery_copy(copy)
        copies = sorted(self._recovery_path.parent.glob(f"[!.]*{PROJECT_SUFFIX}"))
        if (path := next(filter(_is_abandoned, copies), None)) is None:
            on_declined()
            return

        def discard() -> None:
            _delete_recovery_copy(path)
            on_declined()

        text = "The last session ended with unsaved work. Recover it"
        text += f" instead of opening {requested_file}?" if requested_file else "?"
        answers: Answers = {"Recover": partial(reopen, path), "Discard": discard}
        ask(self._window, "Recover work", text, answers, ("Ask me next time", on_declined))

    def adopt_recovery_copy(self, recovered: Path) -> None:
        """Adopt a recovered file as this window's copy, to be deleted once the work is saved."""
        self.close()
        self._recovery_path, self._lock = recovered, _lock_of(recovered)
        self._lock.tryLock(0)
        self._document.mark_saved(None, None)

    def close(self) -> None:
        self.timer.stop()
        self.worker.stop()
        _delete_recovery_copy(self._recovery_path)
        self._arrays = None
        self._lock.unlock()

    def _write(
        self, path: Path, on_saved: Callable[[], object] | None, stamp: FileStamp | None
    ) -> None:
        from bss_gui.workflow.storage.project import save_project

        workspace = self._document.workspace_with_display()
        if self._document.tissue_editor.is_fitting:
            # Otherwise the project would hold clicks that its maps do not show.
            def retry() -> None:
                if self._document.data is workspace.data:
                    self._write(path, on_saved, stamp)

            self._document.worker.when_idle(retry)
            return

        def saved(new_stamp: FileStamp | None) -> None:
            self.stamp = new_stamp
            self._document.mark_saved(workspace, path)
            paths.add_recent([path])
            self._document.status_message.emit(f"Saved {path.name}.")
            if on_saved:
                on_saved()

        def on_failure(error: Exception) -> None:
            if not isinstance(error, FileChanged):
                self._document.worker.failed.emit("Saving the project", error)
                return
            answers: Answers = {
                "Save under another name…": partial(self.save_as, on_saved),
                "Replace it": partial(self._write, path, on_saved, file_stamp(path)),
            }
            ask(self._window, "Saving the project", str(error), answers)

        self._document.worker.start(
            "Saving the project",
            lambda: save_project(workspace, path, expected_stamp=stamp),
            saved,
            on_failure,
            writes=True,
            replaces_workspace=on_saved is not None,  # The caller is about to close this work.
        )

    def _schedule_recovery_copy(self) -> None:
        # Restarting the timer would postpone the copy for as long as the user keeps working.
        if not self.timer.isActive():
            self.timer.start()

    def _write_recovery_copy(self) -> None:
        """The copy has a worker of its own, so that it is also written during a long job."""
        from bss_gui.workflow.storage.archive import ExternalArrays
        from bss_gui.workflow.storage.project import save_recovery_copy

        path = self._recovery_path
        if self.worker.busy:
            self.timer.start()
        elif self._document.unsaved:
            workspace = self._document.workspace_with_display()
            arrays = self._arrays = self._arrays or ExternalArrays(path)

            def write() -> None:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self._lock.isLocked():
                    self._lock.tryLock(0)
                save_recovery_copy(workspace, path, arrays)

            self.worker.start("Writing a recovery copy", write, on_failure=self._report_failure)
        else:
            _delete_recovery_copy(path)

    def _report_failure(self, error: Exception) -> None:
        logging.getLogger("bss_gui").warning("No recovery copy", exc_info=error)
        self._document.status_message.emit(f"Save your work, as no recovery copy exists. {error}")
