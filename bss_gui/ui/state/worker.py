"""A job queue that runs slow work off the GUI thread, with progress and cancellation."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

from PySide6.QtCore import QObject, Qt, QThread, Signal

from bss_gui.core.errors import Cancelled
from bss_gui.core.progress import reporting_to

PROGRESS_INTERVAL_SECONDS = 0.05

# Held while the preloader imports modules. Jobs wait for it, because two threads that import the
# same package can each see it partly initialised.
import_lock = Lock()


@dataclass(frozen=True)
class _Task:
    title: str
    job: Callable[[], Any]
    on_success: Callable[[Any], None] | None
    on_failure: Callable[[Exception], None] | None
    writes: bool
    replaces_workspace: bool


class _Thread(QThread):
    progressed = Signal(float, str)

    def __init__(self, task: _Task, parent: QObject) -> None:
        super().__init__(parent)
        self.task = task
        self.value: Any = None
        self.error: BaseException | None = None
        self.stopping = False
        self._last_report_time = 0.0

    def run(self) -> None:
        try:
            with import_lock:  # This waits for the preloader to finish.
                pass
            with reporting_to(self._report):
                self.value = self.task.job()
        except BaseException as error:  # An exception that escapes a QThread ends the program.
            self.error = error

    def _report(self, fraction: float, step: str) -> None:
        if self.stopping:
            raise Cancelled
        if time.monotonic() - self._last_report_time > PROGRESS_INTERVAL_SECONDS:
            self._last_report_time = time.monotonic()
            self.progressed.emit(fraction, step)


class Worker(QObject):
    """Runs jobs one at a time. Callbacks and signals are delivered on the GUI thread.

    The parent must outlive the jobs. Before closing, call `cancel` and wait for
    `busy_changed(False)`.
    """

    busy_changed = Signal(bool)
    became_idle = Signal()  # It follows `busy_changed(False)`.
    progressed = Signal(float, str)
    # The title and exception of a failed job that has no `on_failure` callback.
    failed = Signal(str, object)
    cancelled = Signal()
    replacing_changed = Signal(bool)  # The new value of `replacing_workspace`.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._queue: deque[_Task] = deque()
        self._thread: _Thread | None = None
        self.replacing_workspace = False  # The window allows no edits while this is true.

    @property
    def busy(self) -> bool:
        return self._thread is not None

    @property
    def writing(self) -> bool:
        """Whether a job that writes the user's files is running or queued."""
        running = [self._thread.task] if self._thread and not self._thread.stopping else []
        return any(task.writes for task in (*running, *self._queue))

    def start(
        self,
        title: str,
        job: Callable[[], Any],
        on_success: Callable[[Any], None] | None = None,
        on_failure: Callable[[Exception], None] | None = None,
        *,
        writes: bool = False,
        replaces_workspace: bool = False,
    ) -> None:
        """Queue a job, and pass its return value or its exception to a callback.

        Args:
            title: Shown beside the progress bar and on any error message.
            job: Runs on the worker thread, so it must not touch widgets.
            on_success: Called with the return value of `job`.
            on_failure: Called with the exception. Without it, `failed` is emitted instead.
            writes: The job writes the user's files, so closing the window must wait for it.
            replaces_workspace: `on_success` closes the open workspace, so any edit made while
                the job is pending would be lost.
        """
        self._queue.append(_Task(title, job, on_success, on_failure, writes, replaces_workspace))
        self._update_replacing()
        if not self.busy:
            self._start_next()
            self.busy_changed.emit(True)

    def when_idle(self, action: Callable[[], object]) -> None:
        """Call `action` as soon as no job is running or queued, which may be at once."""
        if self.busy:
            once = Qt.ConnectionType.SingleShotConnection
            self.became_idle.connect(lambda: self.when_idle(action), once)
        else:
            action()

    def cancel(self) -> None:
        """Discard the queued jobs and ask the running one to stop.

        Their callbacks are not called, except for a job that has already written its files.
        """
        self._queue.clear()
        if self._thread is not None:
            self._thread.stopping = True

    def stop(self) -> None:
        """Cancel all jobs and wait for the thread to end. Call it before deleting the parent."""
        self.cancel()
        if self._thread is not None:
            self._thread.wait()

    def _update_replacing(self) -> None:
        running = [self._thread.task] if self._thread else []
        replacing = any(task.replaces_workspace for task in (*running, *self._queue))
        if replacing != self.replacing_workspace:
            self.replacing_workspace = replacing
            self.replacing_changed.emit(replacing)

    def _start_next(self) -> None:
        self._thread = _Thread(self._queue.popleft(), self)
        self._thread.progressed.connect(self.progressed)
        self._thread.finished.connect(self._finish)
        self.progressed.emit(0.0, self._thread.task.title)
        self._thread.start()

    def _finish(self) -> None:
        thread = self._thread
        assert thread is not None
        thread.wait()
        try:
            self._deliver(thread)
        finally:
            del thread.task, thread.value, thread.error
            thread.deleteLater()
            self._thread = None
            self._update_replacing()
            if self._queue:
                self._start_next()
            else:
                self.busy_changed.emit(False)
                self.became_idle.emit()

    def _deliver(self, thread: _Thread) -> None:
        task, error = thread.task, thread.error
        if thread.stopping and not (task.writes and error is None):
            self.cancelled.emit()
        elif error is None:
            if task.on_success:
                task.on_success(thread.value)
        elif task.on_failure and isinstance(error, Exception):
            task.on_failure(error)
        else:
            self.failed.emit(task.title, error)
