"""What the relaxation and diffusion models share: rate ranges, validity tests and noise."""

from dataclasses import replace

import numpy as np

from bss_gui.methods.quantities.estimates import (
    MAX_RELATIVE_ERROR,
    QUALITY,
    Blank,
    Estimates,
    Quantity,
    VoxelParameters,
    is_insignificant,
    pooled_noise,
    r_squared,
)
from bss_gui.methods.quantities.rate_table import RateFit, RateTable, log_rates
from bss_gui.methods.quantities.signal_model import FitContext, SignalModel

T1 = Quantity("t1", "T1", "ms")
LOG_100 = 4.6  # An exponential falls to 1% in this many time constants.
MIN_R_SQUARED = 0.5  # A fit that explains less than half of a curve does not describe it.
# Pure noise exceeds this many standard deviations in 1% of the voxels of a magnitude image.
NOISE_CEILING_SDS = 3.0


class ExponentialModel(SignalModel):
    """A base for models of short curves, whose noise is estimated by pooling many residuals."""

    def calibrate(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        noise = self.fitter(context).fit(curves, voxels).residual_noise
        # An exact fit has no residual, and then the estimate from the background is kept.
        if noise is None or not curves.any():
            return context
        return replace(context, noise=float(np.median(noise[curves.any(0)])))


class T1Model(ExponentialModel):
    """A base for the T1 models, which the user chooses as one. The scan's axis decides which."""

    name = "t1"
    label = "T1"
    help = "From inversion times, flip angles or repetition times."


def decay_rates(offsets: np.ndarray) -> np.ndarray:
    """The decay rates that can be measured at these ascending offsets from the first channel.

    The slowest loses 5% over the whole scan, and the fastest has 1% left at the second offset.
    """
    return log_rates(0.05 / offsets[-1], LOG_100 / offsets[offsets > 0][0])


def recovery_rates(times: np.ndarray) -> np.ndarray:
    """The recovery rates that can be measured at these ascending times.

    The slowest recovers by a third at the last time, and the fastest by 99% at the first.
    """
    return log_rates(0.4 / times[-1], 1 / max(times[0] / LOG_100, times[-1] / 1000))


def validated_estimates(
    table: RateTable,
    fit: RateFit,
    tss: np.ndarray,
    degrees_of_freedom: int,
    voxels: VoxelParameters,
    **values: np.ndarray,
) -> Estimates:
    """Collect the `values` derived from a fit, and blank those whose rate is not well determined.

    `tss` is each curve's total sum of squares, against which the residual is compared.
    """
    quality = r_squared(fit.rss, tss)
    noise = pooled_noise(fit.rss, degrees_of_freedom, voxels)
    estimates = Estimates(lambda: table.curves(fit), **values, quality=quality)
    estimates.blank(table.on_bound(fit), Blank.ON_BOUND)
    estimates.blank((fit.a <= 0) | (tss <= 0), Blank.NO_CHANGE)
    estimates.blank(quality < MIN_R_SQUARED, Blank.POOR_FIT)
    estimates.blank(is_insignificant(fit.rss, tss, noise), Blank.NO_CHANGE)
    estimates.blank(table.rate_error(fit, noise) > MAX_RELATIVE_ERROR, Blank.UNCERTAIN)
    estimates.blank(not degrees_of_freedom, Blank.TOO_FEW, QUALITY)
    if degrees_of_freedom:
        # Dividing by the median of chi-squared (the Wilson-Hilferty approximation) makes the
        # median of these estimates over many voxels unbiased.
        median_chi_squared = degrees_of_freedom * (1 - 2 / (9 * degrees_of_freedom)) ** 3
        estimates.residual_noise = np.sqrt(fit.rss / median_chi_squared)
    return estimates


def blank_decays_below_noise(
    estimates: Estimates, second_value: np.ndarray, voxels: VoxelParameters
) -> None:
    """Blank the decays that are already down to the noise at their second axis value.

    Their rate would be determined by that noise and not by the tissue.
    """
    estimates.blank(second_value < NOISE_CEILING_SDS * voxels.noise, Blank.ON_BOUND)
