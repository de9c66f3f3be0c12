"""The result of fitting many curves at once, and the fit statistics that all models share."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np

QUALITY = "quality"  # The key of the coefficient of determination, R², among a fit's values.
# A signal change is significant at this many standard deviations of the noise. Thousands of voxels
# are tested, so the usual 2 would scatter false positives over every map.
SIGNIFICANCE_SDS = 4.0
MAX_RELATIVE_ERROR = 0.5  # A value whose standard error is a larger fraction of it is left blank.
# With fewer degrees of freedom, a curve's own residual is too poor an estimate of its noise.
MIN_DEGREES_OF_FREEDOM = 4
TINY = np.finfo(float).tiny ** 0.25  # Prevents division by 0, and can be squared without underflow.


@dataclass(frozen=True)
class Quantity:
    """A fitted parameter. `name` is its key in `Measurement.maps` and in file names.

    Attributes:
        is_derived: Whether it follows from the other quantities, and so is no free parameter.
        is_amplitude: Whether it is proportional to the signal, and so needs the signal's scale.
    """

    name: str
    label: str
    unit: str = ""
    is_derived: bool = False
    is_amplitude: bool = False

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


class Blank(IntEnum):
    """Why a value is left blank (NaN). If several reasons apply, the lowest number is reported.

    Projects store these reasons, so their names and numbers must not change.
    """

    reason: str

    def __new__(cls, code: int, reason: str = "") -> "Blank":
        member = int.__new__(cls, code)
        member._value_, member.reason = code, reason
        return member

    MISSING = 1, "values are missing"
    NO_MAP = 2, "the T1 or B1 map has no value here"
    NO_BASELINE = 3, "no signal before the bolus"
    NO_CONCENTRATION = 4, "the signal cannot be converted to a concentration"
    NO_CHANGE = 5, "no change above the noise"
    POOR_FIT = 6, "the model does not fit"
    ON_BOUND = 7, "outside the range that this scan can measure"
    UNCERTAIN = 8, "the standard error is over half the value"
    IMPOSSIBLE = 9, "physically impossible"
    STILL_RISING = 10, "still rising at the last frame"
    TOO_FEW = 11, "too few channels to estimate it"
    ARTERY = 12, "this is the artery"
    NO_CURVE = 13, "this separation does not give the source's own signal curve"
    NO_SCALE = 14, "a signature has no absolute scale"
    NO_SIGNAL = 15, "no signal above the noise"
    WRONG_DIRECTION = 16, "the signal changes in the opposite direction to the rest of the scan"
    SMALL_CHANGE = 17, "the enhancement is under 10% of the baseline"
    EARLY_PEAK = 18, "the peak lies within the baseline frames"


class Estimates:
    """The parameters of n fitted curves.

    Attributes:
        curves: Computes the fitted curves, (channels, n). Maps do not need them, so this is lazy.
        values: An array (n,) for each quantity and for `QUALITY`, including unreliable values.
        reasons: For each of those arrays, the `Blank` code of each value, or 0 if it is valid.
        residual_noise: The standard deviation of the noise according to each curve's residual,
            (n,), if the fitter estimates it.
        resolutions: For a quantity that is chosen from a table, half the table's step at each
            value, (n,). Its error is never smaller.
    """

    def __init__(self, curves: Callable[[], np.ndarray], **values: np.ndarray) -> None:
        self.curves, self.values = curves, values
        self.residual_noise: np.ndarray | None = None
        self.resolutions: dict[str, np.ndarray] = {}
        self.reasons = {name: np.zeros(len(value), np.uint8) for name, value in values.items()}

    def blank(self, is_invalid: np.ndarray | bool, reason: Blank, *names: str) -> None:
        """Mark the named quantities as invalid in some curves; by default, all except R²."""
        if not np.any(is_invalid):
            return
        for name in names or [name for name in self.values if name != QUALITY]:
            if (codes := self.reasons.get(name)) is not None:
                codes[is_invalid & ((codes == 0) | (codes > reason))] = reason

    def blank_all(self, is_invalid: np.ndarray | bool, reason: Blank) -> None:
        """Mark every quantity and R² as invalid, for curves that could not be fitted at all."""
        self.blank(is_invalid, reason, *self.values)

    def replace_no_change(self, applies: np.ndarray | bool, reason: Blank) -> None:
        """Give a more accurate reason for those of these curves that are blank as `NO_CHANGE`."""
        for codes in self.reasons.values():
            codes[applies & (codes == Blank.NO_CHANGE)] = reason

    def valid_values(self, name: str) -> np.ndarray:
        """The values of one quantity, with NaN where they are blank."""
        return np.where(self.reasons[name] == 0, self.values[name], np.nan)


@dataclass(frozen=True, eq=False)
class VoxelParameters:
    """What is known about each of n curves apart from its signal.

    Attributes:
        t10: The pre-contrast T1 in ms, (n,). With None, `Constants.t10` applies to all curves.
        b1: The actual flip angle divided by the nominal one, (n,). None stands for 1.
        noise: The standard deviation of the noise in one voxel, or 0 if it is unknown.
    """

    t10: np.ndarray | None = None
    b1: np.ndarray | None = None
    noise: float = 0.0

    def take(self, indices: np.ndarray) -> "VoxelParameters":
        """The parameters of the curves at these indices."""
        t10, b1 = (None if values is None else values[indices] for values in (self.t10, self.b1))
        return VoxelParameters(t10, b1, self.noise)

    def repeated(self, count: int) -> "VoxelParameters":
        """The parameters of a single curve, repeated for `count` perturbed copies of it."""
        return self.take(np.zeros(count, np.intp))


class Fitter(Protocol):
    """Fits one model, with fixed axis values and constants, to any number of curves."""

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """The fitted parameters, with the most important first."""

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        """Fit finite float64 curves, (channels, n), whose channels ascend along the axis."""


def pooled_noise(rss: np.ndarray, degrees_of_freedom: int, voxels: VoxelParameters) -> np.ndarray:
    """Estimate each curve's noise from its residual sum of squares (RSS).

    If there are too few degrees of freedom, the scan's noise level makes up the difference. The
    result is 0 if neither is available.
    """
    borrowed_degrees = max(MIN_DEGREES_OF_FREEDOM - degrees_of_freedom, 0) * (voxels.noise > 0)
    pooled = rss * (degrees_of_freedom > 0) + borrowed_degrees * voxels.noise**2
    return np.sqrt(pooled / (degrees_of_freedom + borrowed_degrees or 1))


def sum_of_squares(curves: np.ndarray) -> np.ndarray:
    """The sum of squares of each curve in (channels, n)."""
    return np.einsum("cn,cn->n", curves, curves)


def total_sum_of_squares(curves: np.ndarray) -> np.ndarray:
    """The sum of squares of each curve in (channels, n) about its own mean (TSS)."""
    return np.maximum(sum_of_squares(curves) - curves.sum(0) ** 2 / len(curves), 0)


def r_squared(rss: np.ndarray, tss: np.ndarray) -> np.ndarray:
    return np.clip(1 - rss / (tss + TINY), 0, 1)


def is_insignificant(rss: np.ndarray, tss: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Whether each fit explains no more of its curve than noise alone could."""
    return tss - rss <= (SIGNIFICANCE_SDS * noise) ** 2
