"""Events."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    onset: float  # In seconds, on the same clock as the dataset's `sample_axis`.
    duration: float  # In seconds. It is 0 for an instantaneous event.
    label: str
