"""T1 from several repetition times, as a saturation recovery: S = a (1 - exp(-TR / T1))."""

import numpy as np

from bss_gui.methods.quantities.estimates import Estimates, VoxelParameters, total_sum_of_squares
from bss_gui.methods.quantities.exponential import T1, T1Model, recovery_rates, validated_estimates
from bss_gui.methods.quantities.rate_table import RateTable
from bss_gui.methods.quantities.signal_model import Cite, FitContext


class VariableTrModel(T1Model):
    axis_kind = "repetition_time"
    min_axis_values = 2

    def fitter(self, context: FitContext) -> "VariableTrFitter":
        return VariableTrFitter(context.axis)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        return f"T1 was fitted to {len(context.axis)} repetition times as a saturation recovery."


class VariableTrFitter:
    quantities = (T1,)

    def __init__(self, times: np.ndarray) -> None:
        rates = recovery_rates(times)
        self._table = RateTable(rates, lambda _: (-np.expm1(-np.outer(rates, times)), None))

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        fit = self._table.fit(curves)
        t1, tss = 1 / self._table.rate(fit), total_sum_of_squares(curves)
        return validated_estimates(self._table, fit, tss, len(curves) - 2, voxels, t1=t1)
