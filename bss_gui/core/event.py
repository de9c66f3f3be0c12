"""A marker in a recording, such as a stimulus or a technician's note."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    onset: float  # Seconds, on the clock of the data set's `sample_axis`.
    duration: float  # Seconds; 0 for an instant.
    label: str
