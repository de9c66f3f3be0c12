"""Saving projects, and keeping unsaved work safe from a crash."""

import logging
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from bss_gui.io.atomic import FileChanged, Stamp, file_stamp
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.messages import Answers, ask, state_folder
from bss_gui.workflow.storage import PROJECT_SUFFIX

RECOVERY_MILLISECONDS = 2000


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # Stale only once its program has ended, however long it runs.
    return lock


def _is_abandoned(path: Path) -> bool:
    lock = _lock_of(path)
    free = lock.tryLock(0)
    lock.unlock()
    return free


class Saving(QObject):
    told = Signal(str)

    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self._recovery = state_folder() / "recovery" / f"{uuid.uuid4().hex}{PROJECT_SUFFIX}"
        self._lock = _lock_of(self._recovery)
        self.stamp: Stamp | None = None  # Of the project file, when it was last read or written.
        self.worker = Worker(self)
        self.timer = QTimer(self, singleShot=True, interval=RECOVERY_MILLISECONDS)
        self.timer.timeout.connect(self._keep_for_recovery)
        document.changed.connect(self._plan_recovery_copy)

    def save(self, then: Callable[[], object] | None = None) -> None:
        if self._document.path is None:
            self.save_as(then)
        else:
            self._write(self._document.path, then, self.stamp)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        if data := self._document.data:
            stem = self._document.path.stem if self._document.path else data.name
            if path := paths.ask_new_file(
                self._window, "Save project", stem, {"Project": [PROJECT_SUFFIX]}
            ):
                self._write(path, then, file_stamp(path))

    def before_leaving(self, leave: Callable[[], object]) -> None:
        """Call `leave` once no work would be lost by it, or the user accepts the loss."""
        if self._document.unsaved:
            answers: Answers = {"Save": partial(self.save, leave), "Discard": leave}
            ask(
                self._window,
                "Unsaved work",
                "Save the runs and regions as a project first?",
                answers,
            )
        else:
            leave()

    def offer_recovery(
        self, reopen: Callable[[Path], object], otherwise: Callable[[], object], instead: str = ""
    ) -> None:
        """Ask about the work of a crashed program. `instead` names what `otherwise` opens."""
        path = next(
            filter(_is_abandoned, sorted(self._recovery.parent.glob(f"[!.]*{PROJECT_SUFFIX}"))),
            None,
        )
        if path is None:
            otherwise()
            return

        def discard() -> None:
            path.unlink(missing_ok=True)
            otherwise()

        text = "The program ended last time with work that was not saved. Bring it back"
        text += f" instead of opening {instead}?" if instead else "?"
        answers: Answers = {"Recover": partial(reopen, path), "Discard": discard}
        ask(self._window, "Recover work", text, answers, ("Ask me next time", otherwise))

    def take_over(self, recovered: Path) -> None:
        """Make a recovered file this window's own, so that it goes when the work is saved."""
        self.close()
        self._recovery, self._lock = recovered, _lock_of(recovered)
        self._lock.tryLock(0)
        self._document.mark_saved(None, None)

    def close(self) -> None:
        self.timer.stop()
        self.worker.stop()
        self._recovery.unlink(missing_ok=True)
        self._lock.unlock()

    def _write(self, path: Path, then: Callable[[], object] | None, stamp: Stamp | None) -> None:
        from bss_gui.workflow.storage.project import save_project

        workspace = self._document.as_shown()

        def saved(written: Stamp | None) -> None:
            self.stamp = written
            self._document.mark_saved(workspace, path)
            paths.note_recent([path])
            self.told.emit(f"Saved {path.name}.")
            if then:
                then()

        def failed(error: Exception) -> None:
            if not isinstance(error, FileChanged):
                self._document.worker.failed.emit("Saving the project", error)
                return
            answers: Answers = {
                "Save under another name…": partial(self.save_as, then),
                "Replace it": partial(self._write, path, then, file_stamp(path)),
            }
            ask(self._window, "Saving the project", str(error), answers)

        self._document.worker.start(
            "Saving the project",
            lambda: save_project(workspace, path, read_as=stamp),
            saved,
            failed,
            writes=True,
        )

    def _plan_recovery_copy(self) -> None:
        if not self.timer.isActive():  # Restarting it would put the copy off while work goes on.
            self.timer.start()

    def _keep_for_recovery(self) -> None:
        from bss_gui.workflow.storage.project import save_project

        path = self._recovery
        if self.worker.busy or self._document.worker.busy:
            self.timer.start()
        elif self._document.unsaved:
            workspace = self._document.as_shown()

            def keep() -> None:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self._lock.isLocked():
                    self._lock.tryLock(0)
                save_project(workspace, path)

            self.worker.start("Keeping a recovery copy", keep, on_failure=self._could_not_keep)
        else:
            path.unlink(missing_ok=True)

    def _could_not_keep(self, error: Exception) -> None:
        logging.getLogger("bss_gui").warning("No recovery copy", exc_info=error)
        self.told.emit(f"No recovery copy could be kept, so save your work. {error}")
