"""Progress reporting, which is also how slow work is cancelled.

Whoever starts a job installs a callback with `reporting_to`. Slow loops anywhere below it call
`tracked` or `report_progress`, and the functions in between need not know about either.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from bss_gui.core.errors import Cancelled

Progress = Callable[[float, str], None]
"""Takes the fraction done (0 to 1) and the name of the step. It raises to stop the work."""

# A loop cannot know how much work follows it, so it fills this fraction of what is left of the
# current stage. The bar then keeps moving forwards however many loops there are.
LOOP_SHARE = 0.6

T = TypeVar("T")


@dataclass
class _Job:
    """The state of one progress bar. All positions are fractions of the whole job."""

    callback: Progress
    position: float = 0.0  # The furthest position that has been reported.
    step: str = ""  # The text beside the bar.
    loop_start: float = 0.0  # Where the loop that last called `report_progress` began.
    loop_fraction: float = 0.0  # The fraction of that loop that is done.
    stage_end: float = 1.0  # The position at which the innermost `progress_stage` ends.


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


@contextmanager
def reporting_to(callback: Progress | None) -> Iterator[None]:
    """Send the progress of this block to `callback`. With None, any enclosing job receives it."""
    token = _job.set(_Job(callback) if callback else _job.get())
    try:
        yield
    finally:
        _job.reset(token)
    if callback:
        with suppress(Cancelled):  # The work is finished, so it is too late to cancel it.
            callback(1, "Done")


@contextmanager
def progress_stage(fraction: float) -> Iterator[None]:
    """Let this block fill the given fraction of what is left of the enclosing stage."""
    if (job := _job.get()) is None:
        yield
        return
    outer_end = job.stage_end
    job.loop_start = job.position
    job.stage_end = end = job.position + fraction * (outer_end - job.position)
    try:
        yield
    finally:
        job.position = job.loop_start = max(job.position, end)
        job.stage_end = max(outer_end, job.position)


def report_progress(fraction: float, step: str = "") -> None:
    """Report how much of a step is done. Without a name, the current step continues."""
    if (job := _job.get()) is None:
        return
    if fraction < job.loop_fraction:  # Another loop has begun.
        job.loop_start = job.position
    job.step, job.loop_fraction = step or job.step, fraction
    advance = LOOP_SHARE * min(fraction, 1) * (job.stage_end - job.loop_start)
    job.position = max(job.position, job.loop_start + advance)
    job.callback(job.position, job.step)


def tracked(items: Collection[T], step: str = "") -> Iterator[T]:
    """Yield the items, each in an equal stage of its own, and report progress before each."""
    if _job.get() is None:
        yield from items
        return
    with progress_stage(LOOP_SHARE):
        for done, item in enumerate(items):
            with progress_stage(1 / (len(items) - done)):
                report_progress(0, step)
                yield item
