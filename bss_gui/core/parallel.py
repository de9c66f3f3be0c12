"""Running independent jobs on all the cores, with BLAS limited to one thread meanwhile."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from bss_gui.core.errors import Cancelled
from bss_gui.core.progress import report_progress, reporting_to, tracked

MAX_THREADS = 8  # Each thread holds a few copies of a frame, so memory limits their number.
CHUNKS_PER_JOB = 16  # Fewer chunks than this are finished before threads would have started.
POLL_SECONDS = 0.05  # How often the progress of the jobs is reported, and Cancel is noticed.

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class _SharedBlasLimit:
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
one_blas_thread = _SharedBlasLimit()


@cache
def _controller(is_scipy_loaded: bool) -> ThreadpoolController:
    """A controller of the loaded BLAS libraries. It is cached because finding them is slow.

    The argument is only a cache key, which repeats the search once SciPy has loaded its own BLAS.
    """
    return ThreadpoolController()


def in_threads(
    job: Callable[[Item], Outcome], items: Sequence[Item], label: str, *, threads: int | None = None
) -> list[Outcome]:
    """Return `job(item)` for each item, computed on a pool of threads, by default one per core.

    The jobs' progress is averaged and reported from the calling thread, with `label` as its text.
    If the user cancels or a job fails, the other jobs stop the next time that they report progress.
    """
    fractions = [0.0] * len(items)
    stopped = threading.Event()

    def record(index: int, fraction: float, _label: str) -> None:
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
            while (state := wait(futures, POLL_SECONDS, FIRST_EXCEPTION)).not_done:
                for future in state.done:
                    future.result()  # This raises the error of a failed job.
                report_progress(sum(fractions) / len(fractions), label)
            report_progress(1, label)
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


@one_blas_thread()
def for_each_chunk(job: Callable[[Item], None], chunks: Sequence[Item], label: str) -> None:
    """Call `job` on each chunk of a dataset, in parallel. `label` is the text of the progress bar.

    One thread per group of chunks is faster than BLAS's own threads on such small matrices.
    """

    def run_group(start: int) -> None:
        for chunk in tracked(chunks[start : start + CHUNKS_PER_JOB], label):
            job(chunk)

    if len(chunks) <= CHUNKS_PER_JOB:
        run_group(0)
    else:
        in_threads(run_group, range(0, len(chunks), CHUNKS_PER_JOB), label)
