"""The worker processes of a batch, and a scheduler that keeps them within a memory budget.

Separate processes mean that a crash loses only one dataset. They are spawned and not forked, so
they behave the same on every platform and alongside Qt. In a frozen application, each entry point
must first call `multiprocessing.freeze_support`.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from bss_gui.core import limits
from bss_gui.core.errors import BssError, Cancelled
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.io.formats.archive import remove_abandoned_folders

CRASH_MESSAGE = (
    "Its worker process ended unexpectedly. It may have run out of memory: "
    "run fewer data sets at a time."
)

Job = Callable[[], Any]
# The kind ("ready", "progress", "done", "failed" or "ended") and its payload.
Message = tuple[str, Any]

POLL_SECONDS = 0.05
SHUTDOWN_SECONDS = 0.2  # A worker has this long to remove half-written files before it is killed.
# Windows can wait for at most 63 pipes at once.
MAX_WORKERS = 60 if sys.platform == "win32" else sys.maxsize
_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_budget() -> int:
    """Half of the memory that the computer allows this program, in bytes."""
    return limits.memory() // 2


class WorkerProcess:
    """A process that sends "ready" when it has started, and then runs one job at a time."""

    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, child_pipe = context.Pipe()
        self.process = context.Process(target=_serve, args=(child_pipe, threads), daemon=True)
        with _interrupts_ignored():
            self.process.start()
        child_pipe.close()

    def send(self, job: Job) -> None:
        with suppress(OSError):  # If it has just died, `receive` will say so.
            self.pipe.send(job)

    def receive(self) -> Message:
        """Wait for the next message, or for the process to end."""
        with suppress(EOFError, OSError):
            wait([self.pipe, self.process.sentinel])
            if self.pipe.poll():
                return self.pipe.recv()
        return "ended", None


def poll(workers: Sequence[WorkerProcess]) -> list[WorkerProcess]:
    """Wait briefly, and return the workers that have sent a message or have ended."""
    ready = wait([worker.pipe for worker in workers], POLL_SECONDS)
    # On Windows, the pipe stays open if a worker dies before it has taken over its end.
    return [worker for worker in workers if worker.pipe in ready or not worker.process.is_alive()]


def stop(workers: Sequence[WorkerProcess]) -> None:
    for worker in workers:
        worker.pipe.close()
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    for worker in workers:
        worker.process.join(max(deadline - time.monotonic(), 0))
        worker.process.kill()
    for worker in workers:
        worker.process.join()
        worker.process.close()
    remove_abandoned_folders()  # A worker that was killed could not delete what it had unpacked.


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Ignore Ctrl-C. On POSIX a child inherits this, and prints no traceback while starting."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _serve(pipe: Connection, threads: int) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The variables limit libraries that load later, and the call limits those already loaded.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    threadpool_limits(threads)
    # The pipe closes when the batch is cancelled or the parent process dies.
    with suppress(EOFError, OSError, Cancelled):
        pipe.send(("ready", None))
        while True:
            pipe.send(_run_job(pipe.recv(), _reporter(pipe)))


def _run_job(job: Job, progress: Progress) -> Message:
    try:
        with reporting_to(progress):
            return "done", job()
    except BssError as error:
        return "failed", str(error)
    except MemoryError:
        return "failed", "There was not enough memory. Run fewer data sets at a time."
    except Exception as error:
        return "failed", f"Unexpected {type(error).__name__}: {error}"


def _reporter(pipe: Connection) -> Progress:
    last_report_time, lock = 0.0, threading.Lock()

    def report(fraction: float, step: str) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > POLL_SECONDS:
            try:
                with lock:
                    pipe.send(("progress", (fraction, step)))
            except OSError:
                raise Cancelled from None
            last_report_time = time.monotonic()

    return report


@dataclass(frozen=True)
class Assignment:
    name: str
    job: Job
    memory: int  # An estimate of the job's peak memory, in bytes.


class Scheduler:
    """Runs jobs in worker processes, which are reused between calls to `run` until `close`."""

    def __init__(self, max_workers: int, budget: int) -> None:
        self._max_workers, self._budget = min(max_workers, MAX_WORKERS), budget
        self._running: dict[WorkerProcess, Assignment] = {}
        self._idle: list[WorkerProcess] = []

    def run(
        self, assignments: Sequence[Assignment], tick: Callable[[], None]
    ) -> Iterator[tuple[str, str, Any]]:
        """Run the jobs, and yield (name, kind, payload) for "progress", "done" and "failed".

        `tick` is called many times a second, and may raise to cancel the work.
        """
        waiting = deque(assignments)
        smallest = min((assignment.memory for assignment in waiting), default=1)
        concurrency = max(min(self._max_workers, len(waiting), self._budget // smallest), 1)
        while waiting or self._running:
            tick()
            while waiting and len(self._running) < concurrency and self._has_room_for(waiting[0]):
                yield self._start(waiting.popleft(), concurrency), "progress", (0.0, "Starting")
            for worker in poll(list(self._running)):
                assignment, (kind, payload) = self._running[worker], worker.receive()
                if kind == "ready":
                    worker.send(assignment.job)
                    continue
                if kind == "ended":
                    del self._running[worker]
                    stop([worker])
                    kind, payload = "failed", CRASH_MESSAGE
                elif kind != "progress":
                    del self._running[worker]
                    self._idle.append(worker)
                yield assignment.name, kind, payload

    def close(self) -> None:
        stop([*self._running, *self._idle])

    def _has_room_for(self, assignment: Assignment) -> bool:
        """Whether the job fits the budget. One that exceeds it runs when nothing else does."""
        used = sum(running.memory for running in self._running.values())
        return not self._running or used + assignment.memory <= self._budget

    def _start(self, assignment: Assignment, concurrency: int) -> str:
        if self._idle:
            worker = self._idle.pop()
            worker.send(assignment.job)
        else:
            worker = WorkerProcess(threads=max(core_count() // concurrency, 1))
        self._running[worker] = assignment
        return assignment.name
