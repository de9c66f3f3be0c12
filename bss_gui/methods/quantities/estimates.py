"""What every model hands back: numbers for many curves, and why some are missing."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np

QUALITY = "quality"
# A change counts as real at this many standard deviations of the noise. Thousands of voxels are
# tested, so the usual 2 would speckle every map.
SIGNIFICANT = 4.0
LARGEST_ERROR = 0.5  # A standard error over this share of the value leaves no number.
ENOUGH_SPARE = 4  # Channels beyond the parameters, from which a curve shows its own noise.
TINY = np.finfo(float).tiny ** 0.25  # Keeps a divisor from 0 without overflowing a square.


@dataclass(frozen=True)
class Quantity:
    name: str
    label: str
    unit: str = ""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


class Blank(IntEnum):
    """Why there is no number. 0 means that there is one."""

    MISSING = 1
    NO_MAP = 2
    NO_BASELINE = 3
    NO_CONCENTRATION = 4
    NO_CHANGE = 5
    POOR_FIT = 6
    ON_BOUND = 7
    UNCERTAIN = 8
    IMPOSSIBLE = 9
    STILL_RISING = 10
    TOO_FEW = 11
    ARTERY = 12
    NO_CURVE = 13

    @property
    def reason(self) -> str:
        return _REASONS[self]


_REASONS = {
    Blank.MISSING: "values are missing",
    Blank.NO_MAP: "no T1 or B1 value here",
    Blank.NO_BASELINE: "no signal before the bolus",
    Blank.NO_CONCENTRATION: "no concentration gives this signal",
    Blank.NO_CHANGE: "no change above the noise",
    Blank.POOR_FIT: "the model does not fit",
    Blank.ON_BOUND: "outside the range that this scan can measure",
    Blank.UNCERTAIN: "uncertain by over half its value",
    Blank.IMPOSSIBLE: "physically impossible",
    Blank.STILL_RISING: "still rising at the last frame",
    Blank.TOO_FEW: "too few channels to tell",
    Blank.ARTERY: "this is the artery",
    Blank.NO_CURVE: "this run gives no curve in the data's units",
}


class Estimates:
    """A value of each quantity for each curve. `curves()` gives the fit as (channels, n)."""

    def __init__(self, curves: Callable[[], np.ndarray], **values: np.ndarray) -> None:
        self.curves, self.values = curves, values
        self.scatter: np.ndarray | None = None  # Each residual's own estimate of the noise.
        self.reasons = {name: np.zeros(len(value), np.uint8) for name, value in values.items()}

    def blank(self, where: np.ndarray | bool, reason: Blank, *names: str) -> None:
        """Withhold these quantities, or all but the quality. The most basic reason is kept."""
        if not np.any(where):
            return
        for name in names or [name for name in self.values if name != QUALITY]:
            if (old := self.reasons.get(name)) is not None:
                old[where & ((old == 0) | (old > reason))] = reason

    def withhold(self, where: np.ndarray | bool, reason: Blank) -> None:
        """Blank the quality too, for curves that could not be fitted at all."""
        self.blank(where, reason, *self.values)

    def numbers(self, name: str) -> np.ndarray:
        return np.where(self.reasons[name] == 0, self.values[name], np.nan)


@dataclass(frozen=True, eq=False)
class Local:
    """What is known of each curve beside its values. A map that is None is the constant."""

    t10: np.ndarray | None = None  # Milliseconds.
    b1: np.ndarray | None = None  # The true flip angle over the nominal one.
    noise: float = 0.0  # That of single voxels, for curves too short to show their own.

    def repeated(self, count: int) -> "Local":
        """That of one curve, for so many variations of it."""
        t10, b1 = (
            None if values is None else values.repeat(count) for values in (self.t10, self.b1)
        )
        return Local(t10, b1, self.noise)


class Fitter(Protocol):
    @property
    def quantities(self) -> tuple[Quantity, ...]: ...

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        """Finite curves as (channels, n), in float64 and in rising order of their axis."""


def noise_level(misfit: np.ndarray, freedom: int, local: Local) -> np.ndarray:
    """From the residual, and from the scan's noise as far as there are too few channels to spare.

    It is 0 where neither tells.
    """
    borrowed = max(ENOUGH_SPARE - freedom, 0) * (local.noise > 0)
    return np.sqrt((misfit * (freedom > 0) + borrowed * local.noise**2) / (freedom + borrowed or 1))


def squares(curves: np.ndarray) -> np.ndarray:
    return np.einsum("cn,cn->n", curves, curves)


def variation(curves: np.ndarray) -> np.ndarray:
    """The sum of squares about each curve's mean."""
    return np.maximum(squares(curves) - curves.sum(0) ** 2 / len(curves), 0)


def r_squared(misfit: np.ndarray, total: np.ndarray) -> np.ndarray:
    return np.clip(1 - misfit / (total + TINY), 0, 1)
