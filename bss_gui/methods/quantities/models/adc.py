"""The apparent diffusion coefficient (ADC): S = a exp(-b ADC), fitted to trace-weighted signal."""

import numpy as np

from bss_gui.methods.quantities.estimates import (
    QUALITY,
    TINY,
    Estimates,
    Quantity,
    VoxelParameters,
    r_squared,
    sum_of_squares,
    total_sum_of_squares,
)
from bss_gui.methods.quantities.exponential import (
    ExponentialModel,
    blank_decays_below_noise,
    decay_rates,
    validated_estimates,
)
from bss_gui.methods.quantities.rate_table import RateTable
from bss_gui.methods.quantities.signal_model import Cite, FitContext

# The b-values that a scanner states for the directions of one shell differ by up to this fraction.
SHELL_WIDTH = 0.03
# Each direction is raised to at least this fraction of its shell's mean. Otherwise one that noise
# or rounding took to 0 would make the geometric mean 0.
MIN_DIRECTION_FRACTION = 0.05


class AdcModel(ExponentialModel):
    name = "adc"
    label = "ADC"
    help = "The apparent diffusion coefficient."
    axis_kind = "b_value"
    min_axis_values = 2

    def fitter(self, context: FitContext) -> "AdcFitter":
        return AdcFitter(context.axis)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        return (
            f"ADC was fitted as a mono-exponential decay over {len(context.axis)} images with b up "
            f"to {context.axis[-1]:.4g} s/mm², after taking the geometric mean of those with "
            "equal b."
        )


class Shells:
    """Groups channels with ascending b-values into shells of equal b.

    Attributes:
        b_values: The mean b-value of each shell.
    """

    def __init__(self, b_values: np.ndarray) -> None:
        self._shell_of = np.r_[0, np.cumsum(np.diff(b_values) > SHELL_WIDTH * b_values[1:])]
        members = self._shell_of == np.arange(self._shell_of[-1] + 1)[:, None]
        self._weights = members / members.sum(1, keepdims=True)
        self.b_values = self._weights @ b_values

    def geometric_means(self, curves: np.ndarray) -> np.ndarray:
        """Reduce (channels, n) to (shells, n), which removes the effect of fibre orientation."""
        if len(self.b_values) == len(curves):
            return curves
        arithmetic = self._weights @ curves
        lower_limit = np.maximum(MIN_DIRECTION_FRACTION * arithmetic[self._shell_of], TINY)
        return np.exp(self._weights @ np.log(np.maximum(curves, lower_limit))) * (arithmetic > 0)

    def expand_to_channels(self, estimates: Estimates, curves: np.ndarray) -> None:
        """Make the fitted curves and R² of `estimates` refer to all channels, not to the shells."""
        if len(self.b_values) < len(curves):
            fitted = estimates.curves()[self._shell_of]
            estimates.curves = lambda: fitted
            rss = sum_of_squares(curves - fitted)
            estimates.values[QUALITY] = r_squared(rss, total_sum_of_squares(curves))
            estimates.reasons[QUALITY][:] = 0


class AdcFitter:
    quantities = (Quantity("adc", "ADC", "mm²/s"),)

    def __init__(self, b_values: np.ndarray) -> None:
        self._shells = Shells(b_values)
        offsets = self._shells.b_values - self._shells.b_values[0]
        rates, self._second_offset = decay_rates(offsets), offsets[1]
        self._table = RateTable(rates, lambda _: (np.exp(-np.outer(rates, offsets)), None))

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        means = self._shells.geometric_means(curves)
        fit = self._table.fit(means)
        adc, tss = self._table.rate(fit), total_sum_of_squares(means)
        estimates = validated_estimates(self._table, fit, tss, len(means) - 2, voxels, adc=adc)
        blank_decays_below_noise(estimates, fit.a * np.exp(-adc * self._second_offset), voxels)
        self._shells.expand_to_channels(estimates, curves)
        return estimates
