"""Where the samples of a signal lie: in time, along a spectrum, or just by their number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class SampleAxis:
    """Evenly spaced from `start` at `rate` samples a unit, unless `values` lists each position."""

    name: str = "Sample"
    unit: str = ""
    start: float = 0.0
    rate: float = 1.0
    values: np.ndarray | None = None  # They pass `is_ordered`.

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def is_numbering(self) -> bool:
        return self.values is None and not self.unit

    @property
    def step(self) -> float:
        """The mean step, which is negative if the positions fall."""
        if self.values is None:
            return 1 / self.rate
        return float(self.values[-1] - self.values[0]) / (len(self.values) - 1)

    def at(self, samples: ArrayLike) -> np.ndarray:
        """The positions of samples, which count from 0 and may be fractions."""
        samples = np.asarray(samples, float)
        if self.values is None:
            return self.start + samples / self.rate
        before = np.clip(samples.astype(int), 0, len(self.values) - 2)
        share = samples - before
        return (1 - share) * self.values[before] + share * self.values[before + 1]

    def sample_at(self, position: float) -> float:
        """The inverse of `at`."""
        if self.values is None:
            return (position - self.start) * self.rate
        rising, position = self._rising, position * np.sign(self.step)
        before = int(np.clip(np.searchsorted(rising, position) - 1, 0, len(rising) - 2))
        gap = rising[before + 1] - rising[before]
        return before + (float((position - rising[before]) / gap) if gap else 0.0)

    def in_words(self, sample: int) -> str:
        if self.is_numbering:
            return f"{self.name} {sample}"
        number = f"{self.at(sample):.7g}"
        return f"{number} {self.unit}" if self.unit else f"{self.name} {number}"

    @cached_property
    def _rising(self) -> np.ndarray:
        assert self.values is not None
        return self.values if self.step > 0 else -self.values


def is_ordered(values: np.ndarray) -> bool:
    """Whether the values run one way, as an axis must. Some may repeat."""
    if len(values) < 2 or not np.isfinite(values).all() or values[0] == values[-1]:
        return False
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())
