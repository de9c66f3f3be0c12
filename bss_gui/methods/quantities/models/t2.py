"""T2 or T2* from a multi-echo scan: S = sqrt((a exp(-TE / T2))² + floor²).

The floor is the mean noise of a magnitude image, which would otherwise lengthen a short T2.
"""

import numpy as np

from bss_gui.methods.quantities.estimates import (
    Estimates,
    Quantity,
    VoxelParameters,
    total_sum_of_squares,
)
from bss_gui.methods.quantities.exponential import (
    ExponentialModel,
    blank_decays_below_noise,
    decay_rates,
    validated_estimates,
)
from bss_gui.methods.quantities.rate_table import RateFit, RateTable
from bss_gui.methods.quantities.signal_model import Cite, FitContext

# The floors that are tried, as fractions of the first echo. A higher plateau is fluid, not noise.
NOISE_FLOORS = np.r_[0, np.geomspace(0.002, 0.25, 48)]
MIN_ECHOES_FOR_FLOOR = 5  # With fewer, a third parameter would only fit the noise.
MIN_FLOOR_F_STATISTIC = 4.0  # A floor is kept if it passes an F-test at about the 5% level.
# The search for a floor is slow. It can help only where the last echoes lie above the plain fit,
# so it is run only where their excess is at least this fraction of the residual's norm.
MIN_TAIL_EXCESS = 0.25
_LABEL_BY_SEQUENCE = {"spin echo": "T2", "gradient echo": "T2*"}


class T2Model(ExponentialModel):
    name = "t2"
    label = "T2 or T2*"
    help = "The time constant of the decay over the echoes."
    axis_kind = "echo_time"
    min_axis_values = 2

    def title(self, context: FitContext) -> str:
        return _LABEL_BY_SEQUENCE.get(context.sequence or "", self.label)

    def count_unusable_leading_channels(
        self, context: FitContext, mean_curve: np.ndarray
    ) -> tuple[int, str]:
        # Stimulated echoes add to every echo except the first.
        is_weak = len(mean_curve) > 3 and mean_curve[0] < mean_curve[1] > mean_curve[2]
        return int(is_weak), "The first echo is weaker than the second, and was left out."

    def fitter(self, context: FitContext) -> "T2Fitter":
        return T2Fitter(context.axis, self.title(context))

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        count = len(context.axis)
        text = f"{self.title(context)} was fitted to {count} echoes as a mono-exponential decay"
        if count >= MIN_ECHOES_FOR_FLOOR:
            text += ", with a noise floor where the decay reached one"
        return f"{text}."


class T2Fitter:
    def __init__(self, echo_times: np.ndarray, label: str) -> None:
        self.quantities = (Quantity("t2", label, "ms"),)
        self._times = echo_times - echo_times[0]
        rates = decay_rates(self._times)
        decays = np.exp(-np.outer(rates, self._times))
        floors = len(NOISE_FLOORS) if len(set(echo_times)) >= MIN_ECHOES_FOR_FLOOR else 1
        self._table = RateTable(rates, lambda v: (np.hypot(decays, NOISE_FLOORS[v]), None), floors)

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        fit = self._table.fit(curves)
        if self._table.variants > 1:
            self._refit_with_floor(curves, fit)
        rate, tss = self._table.rate(fit), total_sum_of_squares(curves)
        estimates = validated_estimates(self._table, fit, tss, len(curves) - 2, voxels, t2=1 / rate)
        second_echo = fit.a * np.exp(-rate * self._times[self._times > 0][0])
        blank_decays_below_noise(estimates, second_echo, voxels)
        return estimates

    def _refit_with_floor(self, curves: np.ndarray, fit: RateFit) -> None:
        """Update `fit` in place for the curves that a noise floor fits significantly better."""
        table, tail = self._table, slice(-(len(curves) // 4 + 1), None)
        excess = (curves[tail] - table.curves(fit)[tail]).sum(0)
        ends_low = curves[-1] < 1.5 * NOISE_FLOORS[-1] * fit.a
        candidates = np.flatnonzero((excess > MIN_TAIL_EXCESS * np.sqrt(fit.rss)) & ends_low)
        if not len(candidates):
            return
        floored = table.fit_best_variant(curves[:, candidates], stride=8)
        # A floor that the decay never reaches would be fitting a second tissue, not the noise.
        is_reached = np.exp(-self._times[-1] * table.rate(floored)) < NOISE_FLOORS[floored.variant]
        f_statistic = (fit.rss[candidates] - floored.rss) * (len(curves) - 3) / floored.rss
        better = is_reached & (f_statistic > MIN_FLOOR_F_STATISTIC)
        fit.update(candidates[better], floored, better)
