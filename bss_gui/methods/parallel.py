"""Running independent jobs on all the cores, with progress and Cancel."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from threading import Event
from typing import TypeVar

from bss_gui.core.errors import Cancelled
from bss_gui.core.progress import Progress, tracked
from bss_gui.methods.threads import one_blas_thread

MOST_THREADS = 8  # Each holds a few copies of a frame.
CHUNKS_PER_JOB = 16  # Fewer are done before threads would have started.
POLL_SECONDS = 0.05

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_threads(
    job: Callable[[Item, Callable[[float], None]], Outcome],
    items: Sequence[Item],
    progress: Progress,
    step: str,
) -> list[Outcome]:
    """`job(item, report)` for each item. `report` takes the share done, and raises to cancel.

    `progress` is only called from the calling thread.
    """
    shares, stopped = [0.0] * len(items), Event()

    def report(index: int, share: float) -> None:
        if stopped.is_set():
            raise Cancelled
        shares[index] = share

    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        futures = [pool.submit(job, item, partial(report, i)) for i, item in enumerate(items)]
        try:
            while wait(futures, POLL_SECONDS).not_done:
                progress(sum(shares) / len(shares), step)
            progress(1, step)
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


@one_blas_thread()
def each_chunk(
    job: Callable[[slice], None], chunks: Sequence[slice], progress: Progress, step: str
) -> None:
    """Share the chunks of a large data set among the cores, which BLAS's own threads do badly."""
    if len(chunks) <= CHUNKS_PER_JOB:
        for chunk in tracked(chunks, progress, step):
            job(chunk)
        return

    def several(start: int, report: Callable[[float], None]) -> None:
        for done, chunk in enumerate(chunks[start : start + CHUNKS_PER_JOB], 1):
            job(chunk)
            report(done / CHUNKS_PER_JOB)

    in_threads(several, range(0, len(chunks), CHUNKS_PER_JOB), progress, step)
