"""The arterial input function (AIF), its convolution, and Parker's population AIF."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

PARKER_REFERENCE = (
    "G. J. M. Parker et al. Experimentally-derived functional form for a population-averaged "
    "high-temporal-resolution arterial input function for dynamic contrast-enhanced MRI. Magnetic "
    "Resonance in Medicine 56(5), 993–1000, 2006."
)
PARKER_DOSE = 0.1  # The dose, in mmol/kg, for which the curve was published.
PARKER_PEAK_TIME = 10.0  # Seconds from the arrival of the bolus to its peak.
PARKER_FIRST_PASS_STEP = 0.5  # Seconds between the samples of the first minute.
# The curve extends this many seconds past the last frame, so that a negative delay can be applied.
PARKER_MARGIN = 130.0


@dataclass(frozen=True, eq=False)
class InputFunction:
    """A plasma concentration that is linear between its samples and constant beyond them.

    Attributes:
        seconds: Ascending times, (samples,), measured from the first frame of the scan.
        plasma: The concentration at each time. It is in mM, except for DSC, where it is relative.
    """

    seconds: np.ndarray
    plasma: np.ndarray

    def at(self, seconds: np.ndarray) -> np.ndarray:
        return np.interp(seconds, self.seconds, self.plasma)

    def convolved(self, rates: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Convolve the AIF exactly with exp(-rate t), for each of some rates in 1/min.

        The returned function takes times in seconds and gives (rates, times) in mM min.
        """
        knots, plasma = self.seconds, self.plasma
        decay, inflow = _convolution_step(rates, np.diff(knots), plasma[:-1], plasma[1:])
        at_knots = np.zeros((len(knots), len(rates)))
        for i in range(len(knots) - 1):
            at_knots[i + 1] = decay[i] * at_knots[i] + inflow[i]

        def evaluate(seconds: np.ndarray) -> np.ndarray:
            previous = np.maximum(np.searchsorted(knots, seconds, "right") - 1, 0)
            elapsed = np.maximum(seconds - knots[previous], 0)
            decay, inflow = _convolution_step(rates, elapsed, plasma[previous], self.at(seconds))
            return (decay * at_knots[previous] + inflow).T

        return evaluate


def parker_blood(seconds: np.ndarray) -> np.ndarray:
    """Parker's population AIF in whole blood, in mM, for a bolus that arrives at time 0.

    It is the sum of two Gaussians, for the first and second pass, and an exponential wash-out that
    a sigmoid switches on. The coefficients are the published ones (`PARKER_REFERENCE`), in minutes.
    """
    minutes = np.maximum(seconds, 0) / 60
    passes = sum(
        area / (width * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((minutes - centre) / width) ** 2)
        for area, centre, width in ((0.809, 0.17046, 0.0563), (0.330, 0.365, 0.132))
    )
    washout = 1.05 * np.exp(-0.1685 * minutes) / (1 + np.exp(-38.078 * (minutes - 0.483)))
    return (passes + washout) * (seconds >= 0)


def parker_aif(arrival: float, end: float, dose: float, haematocrit: float) -> InputFunction:
    """Parker's AIF in plasma. `arrival` and `end` are the times of the bolus and the last frame."""
    # The first pass needs finer sampling than the slow wash-out.
    first_pass = np.arange(-PARKER_FIRST_PASS_STEP, 60, PARKER_FIRST_PASS_STEP)
    elapsed = np.r_[first_pass, np.arange(60, end + PARKER_MARGIN, 5)]
    plasma = parker_blood(elapsed) * dose / PARKER_DOSE / (1 - haematocrit)
    return InputFunction(arrival + elapsed, plasma)


def _convolution_step(
    rates: np.ndarray, seconds: np.ndarray, start: np.ndarray, end: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Advance the convolution over intervals in which the AIF goes linearly from start to end.

    Returns:
        The factor by which the earlier value decays and the amount that is added to it, each
        shaped (intervals, rates).
    """
    minutes = seconds[:, None] / 60
    # x is the interval in time constants. Its lower bound avoids 0 / 0 at a rate of zero.
    x = np.maximum(minutes * rates, 1e-7)
    mean_decay = -np.expm1(-x) / x
    end_weight = (1 - mean_decay) / x
    inflow = minutes * (start[:, None] * (mean_decay - end_weight) + end[:, None] * end_weight)
    return 1 - x * mean_decay, inflow
