"""Dynamic susceptibility contrast (DSC) perfusion: C = CBF (Ca ∗ R).

CBF and CBV are cerebral blood flow and volume, and Ca is the arterial input function (AIF). The
residue function R is parametric, with transit times that follow a gamma distribution, and each
curve has its own delay. A model-free deconvolution would have to smooth R, which underestimates
fast flow by a third, and it mistakes noise for the peak of R where flow is slow.
"""

from typing import Any

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.methods.quantities.concentration import Contrast
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.dynamic import PerfusionModel, aif_text, baseline_text
from bss_gui.methods.quantities.estimates import (
    MAX_RELATIVE_ERROR,
    TINY,
    Blank,
    Estimates,
    Fitter,
    Quantity,
    VoxelParameters,
    is_insignificant,
    r_squared,
    total_sum_of_squares,
)
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.methods.quantities.rate_table import RateTable, log_rates
from bss_gui.methods.quantities.signal_model import Cite, FitContext, FitOptions

REFERENCE = (
    "K. Mouridsen et al. Bayesian estimation of cerebral perfusion using a physiological model of "
    "microvasculature. NeuroImage 33(2), 570–579, 2006."
)
MIN_MTT, MAX_MTT = 0.5, 60.0  # The mean transit time, in seconds.
TIME_STEP = 0.25  # Seconds, both within the convolution and between the delays that are tried.
DELAYS = np.arange(-8, 20.1, TIME_STEP)
DELAY_STRIDE = 8  # The search starts with every 8th delay.
# The shape parameters that are tried, from an exponential residue function to nearly a boxcar.
TRANSIT_SHAPES = (1.0, 1.5, 2.5, 5.0, 12.0, 50.0)


class SusceptibilityContrast(Contrast):
    """Takes the change in R2*, in 1/s, as the concentration.

    TE may be unknown only if the AIF comes from the same images, and then it cancels.
    """

    is_absolute, darkens = False, True

    def from_ratios(
        self, ratios: np.ndarray, constants: Constants, voxels: VoxelParameters
    ) -> np.ndarray:
        return np.log(ratios) * (-1000 / (constants.echo_time or 1))

    def to_ratios(
        self, concentration: np.ndarray, constants: Constants, voxels: VoxelParameters
    ) -> np.ndarray:
        return np.exp(concentration * (-(constants.echo_time or 1) / 1000))


class DscModel(PerfusionModel):
    name = "dsc"
    label = "DSC"
    help = "Blood volume, flow and transit time, from a bolus that darkens the image."
    min_axis_values = 10
    contrast = SusceptibilityContrast()

    def constants_in_files(self, acquisition: Acquisition) -> dict[str, Any]:
        return {"echo_time": acquisition.constant("echo_time")}

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        used = {"artery", "transit_shape", "is_concentration"}
        if not options.constants.is_concentration:
            used.add("baseline_frames")
            if not options.aif_is_in_images:
                used.add("echo_time")
        return used

    def calibrate_with_aif(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        if context.constants.transit_shape is not None:
            return context
        assert context.aif
        concentrations = self.calibration_curves(context, curves, voxels)
        shape = _common_transit_shape(context.axis, context.aif, concentrations)
        return context.with_constants(transit_shape=shape)

    def fitter(self, context: FitContext) -> Fitter:
        assert context.aif
        fitter = DscFitter(context.axis, context.aif, context.constants.transit_shape or 1)
        return self.contrast.signal_fitter(fitter, context.constants)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        constants = context.constants
        conversion = "The data were taken as concentration."
        if not constants.is_concentration:
            echo = f" and TE {constants.echo_time:.4g} ms" if constants.echo_time else ""
            conversion = (
                "Signal was converted to the change in R2*, with a baseline of "
                f"{baseline_text(context)}{echo}."
            )
        aif = aif_text(context, "voxels with the strongest first pass")
        return (
            f"{conversion} The arterial input function was {aif}. Relative blood volume, flow and "
            "mean transit time were fitted with a delay in each voxel and gamma-distributed "
            f"transit times [{cite(REFERENCE)}] of shape {constants.transit_shape:g}, without "
            "leakage correction."
        )


class DscFitter:
    """Fits concentration curves. The table's rate is 1 / MTT, and its variants are the delays."""

    quantities = (
        Quantity("cbv", "Relative CBV", "ml/100 ml"),
        Quantity("cbf", "Relative CBF", "ml/100 ml/min"),
        Quantity("mtt", "MTT", "s"),
    )

    def __init__(self, seconds: np.ndarray, aif: InputFunction, transit_shape: float) -> None:
        from scipy import fft, interpolate, special

        rates = log_rates(1 / MAX_MTT, 1 / MIN_MTT)
        start, stop = seconds[0] - DELAYS[-1], seconds[-1] - DELAYS[0] + 2 * TIME_STEP
        fine_times = np.arange(start, stop, TIME_STEP)
        # Linear interpolation would widen the bolus, and so shorten every fitted transit time.
        spline = interpolate.CubicSpline(aif.seconds, aif.plasma)
        arterial = spline(fine_times.clip(*aif.seconds[[0, -1]])) * (fine_times >= aif.seconds[0])
        lags = fine_times - fine_times[0] + TIME_STEP / 2
        # The residue function is the fraction of the transit times that exceed each lag.
        residues = special.gammaincc(transit_shape, transit_shape * np.outer(rates, lags))
        length = fft.next_fast_len(2 * len(fine_times))
        spectra = fft.rfft(residues, length) * fft.rfft(arterial, length)
        convolved = TIME_STEP * fft.irfft(spectra, length)

        def at_frames(variant: int) -> tuple[np.ndarray, None]:
            times = seconds - DELAYS[variant]
            index = np.interp(times, fine_times + TIME_STEP / 2, np.arange(len(fine_times)))
            before, fraction = index.astype(np.intp), index % 1
            return convolved[:, before] * (1 - fraction) + convolved[:, before + 1] * fraction, None

        self.table = RateTable(rates, at_frames, len(DELAYS))

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        table = self.table
        fit, tss = table.fit_best_variant(curves, DELAY_STRIDE), total_sum_of_squares(curves)
        degrees_of_freedom = len(curves) - 3  # The flow, the transit time and the delay are fitted.
        mtt, noise = 1 / table.rate(fit), np.sqrt(fit.rss / degrees_of_freedom)
        # The amplitude is the flow in ml/ml/s, and the central volume theorem gives the volume.
        # The factors convert to 100 ml of tissue, and the flow to minutes.
        values = {"cbv": 100 * fit.a * mtt, "cbf": 6000 * fit.a, "mtt": mtt}
        estimates = Estimates(lambda: table.curves(fit), **values, quality=r_squared(fit.rss, tss))
        estimates.blank(is_insignificant(fit.rss, tss, noise), Blank.NO_CHANGE)
        # CBV is still valid if the transit is too short to measure, but not if it is too long.
        estimates.blank(table.on_bound(fit), Blank.ON_BOUND, "cbf", "mtt")
        delay_on_bound = np.isin(fit.variant, (0, len(DELAYS) - 1))
        estimates.blank((fit.index <= 0) | delay_on_bound, Blank.ON_BOUND)
        uncertain = table.rate_error(fit, noise) > MAX_RELATIVE_ERROR
        estimates.blank(uncertain, Blank.UNCERTAIN, "cbf", "mtt")
        return estimates


def _common_transit_shape(seconds: np.ndarray, aif: InputFunction, curves: np.ndarray) -> float:
    """Choose one shape parameter for all curves, because a single curve hardly constrains it.

    The shape is raised for as long as the mean improvement in the fit exceeds its standard error.
    """
    best_shape, best_rss = TRANSIT_SHAPES[0], None
    for shape in TRANSIT_SHAPES:
        rss = DscFitter(seconds, aif, shape).table.fit_best_variant(curves, DELAY_STRIDE).rss
        if best_rss is not None:
            improvements = np.log((best_rss + TINY) / (rss + TINY))
            mean = improvements.sum() / max(len(improvements), 1)
            if improvements.sum() <= np.linalg.norm(improvements - mean):
                break
        best_shape, best_rss = shape, rss
    return best_shape
