"""The concentration in the plasma of the artery, and what a tissue keeps of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

PARKER_DOSE = 0.1  # mmol/kg
PARKER_PEAK = 10.0  # Seconds after the arrival.
PARKER_STEP = 0.5  # Seconds.
PARKER_AFTER = 130.0  # Seconds past the last frame, so that the curve can be shifted earlier.


@dataclass(frozen=True, eq=False)
class InputFunction:
    """Piecewise linear, and level before its first time and after its last."""

    seconds: np.ndarray
    plasma: np.ndarray

    def at(self, seconds: np.ndarray) -> np.ndarray:
        return np.interp(seconds, self.seconds, self.plasma)

    def convolved(self, rates: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Gives the exact integral of plasma(u) exp(-rate (t - u)) as (rates, times).

        Rates are in 1/min, and the integral is in mM min.
        """
        knots, plasma = self.seconds, self.plasma
        kept, gained = _advance(rates, np.diff(knots), plasma[:-1], plasma[1:])
        at_knots = np.zeros((len(knots), len(rates)))
        for i in range(len(knots) - 1):
            at_knots[i + 1] = kept[i] * at_knots[i] + gained[i]

        def at(seconds: np.ndarray) -> np.ndarray:
            last = np.maximum(np.searchsorted(knots, seconds, "right") - 1, 0)
            since = np.maximum(seconds - knots[last], 0)
            kept, gained = _advance(rates, since, plasma[last], self.at(seconds))
            return (kept * at_knots[last] + gained).T

        return at


def parker_blood(seconds: np.ndarray) -> np.ndarray:
    """Parker's population curve in whole blood, in mM, for a bolus that arrives at 0."""
    m = np.maximum(seconds, 0) / 60
    passes = sum(
        area / (width * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((m - centre) / width) ** 2)
        for area, centre, width in ((0.809, 0.17046, 0.0563), (0.330, 0.365, 0.132))
    )
    washout = 1.05 * np.exp(-0.1685 * m) / (1 + np.exp(-38.078 * (m - 0.483)))
    return (passes + washout) * (seconds >= 0)


def parker(arrival: float, end: float, dose: float, haematocrit: float) -> InputFunction:
    """Parker's curve in plasma, for a bolus that arrives at this time."""
    # The first pass needs fine steps, and the slow wash-out does not.
    since = np.r_[np.arange(-PARKER_STEP, 60, PARKER_STEP), np.arange(60, end + PARKER_AFTER, 5)]
    return InputFunction(
        arrival + since, parker_blood(since) * dose / PARKER_DOSE / (1 - haematocrit)
    )


def _advance(
    rates: np.ndarray, seconds: np.ndarray, first: np.ndarray, last: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Over steps in which plasma goes from first to last: the share kept, and the amount gained."""
    minutes = seconds[:, None] / 60
    x = np.maximum(minutes * rates, 1e-7)
    mean_kept = -np.expm1(-x) / x
    late = (1 - mean_kept) / x
    return 1 - x * mean_kept, minutes * (first[:, None] * (mean_kept - late) + last[:, None] * late)
