"""Progress reporting, which is also how slow work is cancelled."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Progress = Callable[[float, str], None]
"""Takes the share done (0 to 1) and what is being done. Raises `Cancelled` to stop the work."""

T = TypeVar("T")


def silent(share: float, step: str) -> None:
    """Report to nobody."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """A callback whose 0 to 1 fills `start` to `end` of the whole job."""
    return lambda share, step: progress(start + share * (end - start), step)


def nth_part(progress: Progress, index: int, count: int) -> Progress:
    """The callback for one of `count` equal jobs, counted from 0."""
    return part(progress, index / count, (index + 1) / count)


def tracked(items: Sequence[T], progress: Progress, step: str) -> Iterator[T]:
    """Yield the items, reporting before each."""
    for done, item in enumerate(items):
        progress(done / len(items), step)
        yield item
