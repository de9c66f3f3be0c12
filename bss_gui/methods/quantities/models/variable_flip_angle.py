"""T1 from a spoiled gradient echo (SPGR) at several flip angles, with optional B1 correction."""

import numpy as np

from bss_gui.core.check import Check
from bss_gui.methods.quantities.estimates import (
    SIGNIFICANCE_SDS,
    Blank,
    Estimates,
    VoxelParameters,
    pooled_noise,
    sum_of_squares,
)
from bss_gui.methods.quantities.exponential import T1, T1Model, validated_estimates
from bss_gui.methods.quantities.rate_table import RateTable, log_rates
from bss_gui.methods.quantities.signal_model import Cite, FitContext, FitOptions

REFERENCE = (
    "S. C. L. Deoni, B. K. Rutt and T. M. Peters. Rapid combined T1 and T2 mapping using gradient "
    "recalled acquisition in the steady state. Magnetic Resonance in Medicine 49(3), 515–526, 2003."
)
MIN_T1, MAX_T1 = 10.0, 10_000.0  # Milliseconds.
B1_VALUES = np.geomspace(0.25, 2.5, 461)  # Each voxel's B1 is rounded to these, 0.5% apart.


class VariableFlipAngleModel(T1Model):
    axis_kind = "flip_angle"
    min_axis_values = 2

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        return {"repetition_time", "b1"}

    def checks(self, context: FitContext) -> list[Check]:
        if context.has_b1_map:
            return []
        finding = "There is no B1 map. An error of 10% in the flip angle changes T1 by about 20%."
        return [Check("B1", "note", finding, "Give a B1 map, especially at 3 T.")]

    def fitter(self, context: FitContext) -> "VariableFlipAngleFitter":
        repetition_time = context.constants.repetition_time
        assert repetition_time
        return VariableFlipAngleFitter(context.axis, repetition_time, context.has_b1_map)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        return (
            f"T1 was fitted to spoiled gradient echoes at {len(context.axis)} flip angles "
            f"[{cite(REFERENCE)}], with TR {context.constants.repetition_time:.4g} ms. "
            f"{b1_text(context)}"
        )


def spgr_signal(r1: np.ndarray, radians: np.ndarray, repetition_time: float) -> np.ndarray:
    """The steady-state signal of a spoiled gradient echo, with R1 in 1/ms and TR in ms."""
    e1 = np.exp(-repetition_time * r1)
    return np.sin(radians) * (1 - e1) / (1 - np.cos(radians) * e1)


def b1_text(options: FitOptions) -> str:
    return f"Flip angles were {'' if options.has_b1_map else 'not '}corrected for B1."


class VariableFlipAngleFitter:
    quantities = (T1,)

    def __init__(self, degrees: np.ndarray, repetition_time: float, has_b1_map: bool) -> None:
        rates, b1_values = log_rates(1 / MAX_T1, 1 / MIN_T1), B1_VALUES if has_b1_map else [1]

        def signals(variant: int) -> tuple[np.ndarray, None]:
            angles = b1_values[variant] * np.radians(degrees)
            return spgr_signal(rates[:, None], angles, repetition_time), None

        self._table = RateTable(rates, signals, len(b1_values))

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        if voxels.b1 is None:
            fit = self._table.fit(curves)
        else:
            variants = np.interp(np.nan_to_num(voxels.b1), B1_VALUES, np.arange(len(B1_VALUES)))
            fit = self._table.fit(curves, np.rint(variants).astype(np.intp))
        # The optimal pair of flip angles gives two equal signals, so a flat curve can be a good
        # one. The sum of squares is therefore taken about zero and not about the curve's mean.
        t1, energy = 1 / self._table.rate(fit), sum_of_squares(curves)
        estimates = validated_estimates(self._table, fit, energy, len(curves) - 2, voxels, t1=t1)
        # The background of a magnitude image is also flat and above zero, so it is excluded by
        # its low signal.
        noise = pooled_noise(fit.rss, len(curves) - 2, voxels)
        estimates.blank(energy / len(curves) < (SIGNIFICANCE_SDS * noise) ** 2, Blank.NO_CHANGE)
        if voxels.b1 is not None:
            in_range = (voxels.b1 >= B1_VALUES[0]) & (voxels.b1 <= B1_VALUES[-1])
            estimates.blank_all(~in_range, Blank.NO_MAP)
        return estimates
