"""T1 from inversion recovery: S = |b - a exp(-TI / T1)|, with polarity restoration.

Magnitude images lose the sign of the signal, so every position of the zero crossing is tried. The
inversion factor a / b is 2 after a perfect inversion and 1 after a saturation. It exceeds 2 only in
a Look-Locker scan, whose readouts lower the final signal b. MOLLI (modified Look-Locker inversion
recovery) is the cardiac form, with one image in each heartbeat.
"""

import numpy as np

from bss_gui.methods.quantities.estimates import (
    MIN_DEGREES_OF_FREEDOM,
    QUALITY,
    TINY,
    Blank,
    Estimates,
    VoxelParameters,
    pooled_noise,
    total_sum_of_squares,
)
from bss_gui.methods.quantities.exponential import (
    T1,
    T1Model,
    blank_decays_below_noise,
    recovery_rates,
    validated_estimates,
)
from bss_gui.methods.quantities.rate_table import RateFit, RateTable
from bss_gui.methods.quantities.signal_model import Cite, FitContext, FitOptions

REFERENCE = (
    "J. K. Barral et al. A robust methodology for in vivo T1 mapping. Magnetic Resonance in "
    "Medicine 64(4), 1057–1067, 2010."
)
IDEAL_FACTOR = 2.0
# The inversion factors that are accepted as physically possible, with a margin for noise.
MIN_FACTOR, MAX_FACTOR, MAX_LOOK_LOCKER_FACTOR = 0.7, 3.0, 12.0
TIE_SDS = 3.0  # Two fits that differ by fewer standard deviations of the noise are equally good.
# A scan is taken to be Look-Locker if its median inversion factor exceeds the first of these, which
# noise does not cause, or the second if its inversion times also follow the heartbeat.
MIN_LOOK_LOCKER_FACTOR, MIN_MOLLI_FACTOR = 2.1, 2.01
# In ms. MOLLI's inversions are staggered by less than this, and heartbeats are further apart.
MAX_STAGGER = 250.0
MAX_HEARTBEAT_VARIATION = 0.3  # Heartbeats differ by less than this fraction of their median.
# The inversion factor can show a Look-Locker scan only with this many different inversion times,
# and in curves with at least this R².
MIN_LOOK_LOCKER_TIMES, MIN_LOOK_LOCKER_R_SQUARED = 5, 0.9


class InversionRecoveryModel(T1Model):
    axis_kind = "inversion_time"
    min_axis_values = 3

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        return {"look_locker"}

    def calibrate(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        if context.constants.look_locker is None:
            context = context.with_constants(look_locker=_is_look_locker(context.axis, curves))
        return super().calibrate(context, curves, voxels)

    def fitter(self, context: FitContext) -> "InversionRecoveryFitter":
        return InversionRecoveryFitter(context.axis, bool(context.constants.look_locker))

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        text = (
            f"T1 was fitted to {len(context.axis)} inversion times with three parameters and "
            f"restored polarity [{cite(REFERENCE)}]."
        )
        if context.constants.look_locker:
            text += " The Look-Locker correction was applied."
        return text


class InversionRecoveryFitter:
    quantities = (T1,)

    def __init__(self, times: np.ndarray, look_locker: bool) -> None:
        rates = recovery_rates(times)
        decays = np.exp(-np.outer(rates, times))
        self._look_locker, self._second_time = look_locker, np.unique(times)[1]
        self._max_factor = MAX_LOOK_LOCKER_FACTOR if look_locker else MAX_FACTOR
        # Each variant is one position of the zero crossing. In the last one all values are
        # negative, because a long T1 may not reach its null point within the scan.
        signs = np.where(times < np.append(np.unique(times), np.inf)[:, None], -1.0, 1.0)
        ideal, at_max_factor = 1 - IDEAL_FACTOR * decays, 1 - self._max_factor * decays
        # The three tables leave the inversion factor free, keep it below its maximum, and fix it.
        self._free = RateTable(rates, lambda i: (-signs[i] * decays, signs[i]), len(signs))
        self._bounded = RateTable(rates, lambda i: (signs[i] * at_max_factor, signs[i]), len(signs))
        self._ideal = RateTable(rates, lambda i: (signs[i] * ideal, None), len(signs))

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        fit = self._fit_with_restored_polarity(curves, voxels)
        rate, factor = self._free.rate(fit), fit.a / (fit.b + TINY)
        t1 = 1 / rate
        if self._look_locker:
            t1 = t1 * (factor - 1)
        tss = total_sum_of_squares(curves)
        estimates = validated_estimates(
            self._free, fit, tss, len(curves) - 3, voxels, t1=t1, inversion_factor=factor
        )
        blank_decays_below_noise(estimates, fit.a * np.exp(-self._second_time * rate), voxels)
        impossible = (factor > self._max_factor) | (factor < MIN_FACTOR) | (t1 <= 0)
        estimates.blank(impossible, Blank.IMPOSSIBLE)
        return estimates

    def _fit_with_restored_polarity(self, curves: np.ndarray, voxels: VoxelParameters) -> RateFit:
        """Fit each curve with the best zero crossing that is physically possible.

        With few inversion times, several crossings fit equally well. The one that an ideal
        inversion implies then wins a tie. It also replaces a fit whose inversion factor is too
        low, if noise can explain the difference between the two.
        """
        fit = self._free.fit(curves, self._bounded.fit_best_variant(curves).variant)
        if (degrees_of_freedom := len(curves) - 3) < MIN_DEGREES_OF_FREEDOM:
            ideal = self._free.fit(curves, self._ideal.fit_best_variant(curves).variant)
            noise = pooled_noise(fit.rss, degrees_of_freedom, voxels) * (fit.a < MIN_FACTOR * fit.b)
            tolerance = TIE_SDS * noise + 1e-3 * fit.b
            is_tie = ideal.rss <= fit.rss + tolerance**2
            fit.update(is_tie, ideal, is_tie)
        return fit


def _is_look_locker(times: np.ndarray, curves: np.ndarray) -> bool:
    """Whether the well-fitted curves of (channels, n) typically have an inversion factor over 2.

    The median is tested, because flowing blood and fat stay at or below 2 even in MOLLI.
    """
    if len(set(times)) < MIN_LOOK_LOCKER_TIMES:
        return False
    estimates = InversionRecoveryFitter(times, look_locker=True).fit(curves, VoxelParameters())
    well_fitted = estimates.reasons["t1"] == 0
    well_fitted &= estimates.values[QUALITY] > MIN_LOOK_LOCKER_R_SQUARED
    threshold = MIN_MOLLI_FACTOR if _follows_heartbeat(times) else MIN_LOOK_LOCKER_FACTOR
    factors = estimates.values["inversion_factor"][well_fitted]
    return len(factors) > 0 and bool(np.median(factors) > threshold)


def _follows_heartbeat(times: np.ndarray) -> bool:
    """Whether ascending times form evenly spaced clusters, with an image from each inversion."""
    cluster_starts = np.flatnonzero(np.diff(times, prepend=-np.inf) > MAX_STAGGER)
    if len(cluster_starts) < 3 or cluster_starts[1] < 2:
        return False
    beat_intervals = np.diff(times[cluster_starts])
    variation = np.abs(beat_intervals / np.median(beat_intervals) - 1).max()
    return bool(variation < MAX_HEARTBEAT_VARIATION)
