"""Running independent jobs on all the cores, with BLAS limited to one thread meanwhile."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from bss_gui.core.errors import Cancelled
from bss_gui.core.progress import report_progress, reporting_to, tracked

MAX_THREADS = 8  # Each thread holds a few copies of a frame, so memory limits their number.
CHUNKS_PER_JOB = 16  # Fewer chunks than this are finished before threads would have started.
POLL_SECONDS = 0.05

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class _SharedLimit:
    """The BLAS thread limit is process-wide, so only the last thread to finish may remove it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._limits = ExitStack()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                controller = _controller("scipy.linalg" in sys.modules)
                self._limits.enter_context(controller.limit(limits=1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limits.close()


# Small matrices gain nothing from BLAS threads, and lose much when the cores are busy. Call this to
# get a context manager or a decorator.
one_blas_thread = _SharedLimit()


@cache
def _controller(has_scipy: bool) -> ThreadpoolController:
    """Finding the libraries is slow, so it is only repeated once SciPy has loaded its own."""
    return ThreadpoolController()


def in_threads(
    job: Callable[[Item], Outcome], items: Sequence[Item], step: str, *, threads: int | None = None
) -> list[Outcome]:
    """Return `job(item)` for each item, computed on a pool of threads, by default one a core.

    The jobs' progress is averaged and reported from the calling thread. Cancelling stops each job
    the next time that it reports progress.
    """
    fractions = [0.0] * len(items)
    stopped = threading.Event()

    def record(index: int, fraction: float, _step: str) -> None:
        if stopped.is_set():
            raise Cancelled
        fractions[index] = fraction

    def run(index: int) -> Outcome:
        with reporting_to(partial(record, index)):
            outcome = job(items[index])
        fractions[index] = 1
        return outcome

    with ThreadPoolExecutor(threads or min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        futures = [pool.submit(run, index) for index in range(len(items))]
        try:
            while wait(futures, POLL_SECONDS).not_done:
                report_progress(sum(fractions) / len(fractions), step)
            report_progress(1, step)
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


@one_blas_thread()
def for_each_chunk(job: Callable[[slice], None], chunks: Sequence[slice], step: str) -> None:
    """Share the chunks of a large dataset among the cores, which BLAS's own threads do badly."""

    def run_group(start: int) -> None:
        for chunk in tracked(chunks[start : start + CHUNKS_PER_JOB], step):
            job(chunk)

    if len(chunks) <= CHUNKS_PER_JOB:
        run_group(0)
    else:
        in_threads(run_group, range(0, len(chunks), CHUNKS_PER_JOB), step)
