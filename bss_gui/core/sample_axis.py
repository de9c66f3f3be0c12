"""The sample axis of a signal, such as time or wavelength, and the events marked along it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

BOUNDARY = "boundary"  # The label of an event that marks a discontinuity, as in EEGLAB.
# These are the labels that EEGLAB, BrainVision and MNE give to discontinuities.
_BOUNDARY_LABELS = re.compile(
    r"(bad[ _])?boundary|edge[ _]boundary|new segment(/.*)?|dc correction(/.*)?|bad_acq_skip", re.I
)


@dataclass(frozen=True, eq=False)
class SampleAxis:
    """Samples are evenly spaced from `start`, at `rate` per unit, unless `values` lists them."""

    name: str = "Sample"
    unit: str = ""
    start: float = 0.0
    rate: float = 1.0
    values: np.ndarray | None = None  # Monotonic, as checked by `is_ordered`.

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def is_numbering(self) -> bool:
        """Whether the samples are merely counted, and have no physical positions."""
        return self.values is None and not self.unit

    @property
    def step(self) -> float:
        """The mean distance between samples, which is negative if the positions decrease."""
        if self.values is None:
            return 1 / self.rate
        return float(self.values[-1] - self.values[0]) / (len(self.values) - 1)

    def at(self, samples: ArrayLike) -> np.ndarray:
        """Return the axis positions of sample indices, which count from 0 and may be fractional."""
        samples = np.asarray(samples, float)
        if self.values is None:
            return self.start + samples / self.rate
        before = np.clip(samples.astype(int), 0, len(self.values) - 2)
        fraction = samples - before
        return (1 - fraction) * self.values[before] + fraction * self.values[before + 1]

    def sample_at(self, position: float) -> float:
        """Return the fractional sample index at an axis position. This is the inverse of `at`."""
        if self.values is None:
            return (position - self.start) * self.rate
        ascending, position = self._ascending, position * np.sign(self.step)
        before = int(np.clip(np.searchsorted(ascending, position) - 1, 0, len(ascending) - 2))
        gap = ascending[before + 1] - ascending[before]
        return before + (float((position - ascending[before]) / gap) if gap else 0.0)

    def in_words(self, sample: int) -> str:
        """The position of a sample for a message, such as "2.5 s" or "Sample 640"."""
        if self.is_numbering:
            return f"{self.name} {sample}"
        number = f"{self.at(sample):.7g}"
        return f"{number} {self.unit}" if self.unit else f"{self.name} {number}"

    @cached_property
    def _ascending(self) -> np.ndarray:
        assert self.values is not None
        return self.values if self.step > 0 else -self.values


def is_ordered(values: np.ndarray) -> bool:
    """Whether the values are finite, monotonic and not all equal. Repeats are allowed."""
    if len(values) < 2 or not np.isfinite(values).all() or values[0] == values[-1]:
        return False
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


@dataclass(frozen=True)
class Event:
    """A marker in a recording, such as a stimulus or a technician's note."""

    onset: float  # In seconds, on the same clock as the dataset's `sample_axis`.
    duration: float  # In seconds. It is 0 for an instantaneous event.
    label: str

    @property
    def is_boundary(self) -> bool:
        """Whether the recording was paused or cut here, so that the signal may jump."""
        return bool(_BOUNDARY_LABELS.fullmatch(self.label))
