"""The processes that do a batch's work. A crash in one costs one data set, not the study.

They are spawned, never forked, so they behave alike on every system and beside Qt. In a frozen
program, each entry point must first call `multiprocessing.freeze_support`.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from bss_gui.core import limits
from bss_gui.core.errors import BssError, Cancelled
from bss_gui.core.progress import Progress, reporting_to

Job = Callable[[], Any]
Message = tuple[
    str, Any
]  # "ready", "progress", "done", "failed" or "ended", and what goes with it.

POLL_SECONDS = 0.05
TIDY_UP_SECONDS = 0.2  # A worker has this long to remove half-written files before it is killed.
_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_budget() -> int:
    """Half of the memory. Windows has no simple way to ask, so it is taken to have 8 GiB."""
    return (8 << 30 if sys.platform == "win32" else limits.memory()) // 2


class WorkerProcess:
    """Says "ready" once started, and then does one job at a time."""

    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, threads), daemon=True)
        with _interrupts_ignored():
            self.process.start()
        theirs.close()

    def send(self, job: Job) -> None:
        with suppress(OSError):  # If it has just died, `receive` will say so.
            self.pipe.send(job)

    def receive(self) -> Message:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return "ended", None


def speaking(workers: Sequence[WorkerProcess]) -> list[WorkerProcess]:
    """Those that have a message, after a short wait for one."""
    ready = wait([worker.pipe for worker in workers], POLL_SECONDS)
    return [worker for worker in workers if worker.pipe in ready]


def stop(workers: Sequence[WorkerProcess]) -> None:
    for worker in workers:
        worker.pipe.close()
    deadline = time.monotonic() + TIDY_UP_SECONDS
    for worker in workers:
        worker.process.join(max(deadline - time.monotonic(), 0))
        worker.process.kill()
    for worker in workers:
        worker.process.join()
        worker.process.close()


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """A child inherits this, so Ctrl-C during its imports prints no traceback."""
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
    # The variables reach libraries that load later, and the call those that have loaded.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    threadpool_limits(threads)
    # A closed pipe is how the batch cancels, and also what its death looks like.
    with suppress(EOFError, OSError, Cancelled):
        pipe.send(("ready", None))
        while True:
            pipe.send(_attempt(pipe.recv(), _reporter(pipe)))


def _attempt(job: Job, progress: Progress) -> Message:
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
    reported, lock = 0.0, threading.Lock()

    def report(share: float, step: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > POLL_SECONDS:
            try:
                with lock:
                    pipe.send(("progress", (share, step)))
            except OSError:
                raise Cancelled from None
            reported = time.monotonic()

    return report
