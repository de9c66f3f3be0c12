"""T1 from a spoiled gradient echo (SPGR) at several flip angles, with optional B1 correction."""

from typing import Any

import numpy as np

from bss_gui.core.acquisition import BALANCED, Acquisition
from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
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
from bss_gui.methods.quantities.t1_weighting import b1_text, excitation_tr, spgr_signal

REFERENCE = (
    "S. C. L. Deoni, B. K. Rutt and T. M. Peters. Rapid combined T1 and T2 mapping using gradient "
    "recalled acquisition in the steady state. Magnetic Resonance in Medicine 49(3), 515–526, 2003."
)
MIN_T1, MAX_T1 = 10.0, 10_000.0  # Milliseconds.
B1_VALUES = np.geomspace(0.25, 2.5, 461)  # Each voxel's B1 is rounded to these, 0.5% apart.


class VariableFlipAngleModel(T1Model):
    axis_kind = "flip_angle"
    min_axis_values = 2
    covariates = ("repetition_time",)

    def constants_in_files(self, acquisition: Acquisition) -> dict[str, Any]:
        return {"repetition_time": excitation_tr(acquisition)}

    def check_sequence(self, acquisition: Acquisition, options: FitOptions) -> None:
        is_balanced = acquisition.constant("variant") == BALANCED
        if is_balanced or acquisition.constant("sequence") == "spin echo":
            raise BssError(
                "T1 from flip angles needs a spoiled gradient echo, but the files describe a "
                f"{'balanced steady-state' if is_balanced else 'spin-echo'} sequence. Measure T1 "
                "from inversion or repetition times instead."
            )

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        return {"repetition_time", "b1"}

    def checks(self, context: FitContext) -> list[Check]:
        if context.has_b1_map:
            return []
        finding = (
            "There is no B1 map, so the flip angles are taken to be exact. An error of 10% in them "
            "changes T1 by about 20%."
        )
        return [Check("B1", "note", finding, "Give a B1 map, especially at 3 T.")]

    def fitter(self, context: FitContext) -> "VariableFlipAngleFitter":
        return VariableFlipAngleFitter(context.axis, _repetition_times(context), context.has_b1_map)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        times = ", ".join(dict.fromkeys(f"{tr:.4g}" for tr in _repetition_times(context)))
        return (
            f"T1 was fitted to spoiled gradient echoes at {len(context.axis)} flip angles "
            f"[{cite(REFERENCE)}], with TR {times} ms. {b1_text(context)}"
        )


def _repetition_times(context: FitContext) -> np.ndarray:
    shared = np.full(len(context.axis), context.constants.repetition_time, float)
    return context.channel_values.get("repetition_time", shared)


class VariableFlipAngleFitter:
    quantities = (T1,)

    def __init__(self, degrees: np.ndarray, repetition_times: np.ndarray, has_b1_map: bool) -> None:
        rates, b1_values = log_rates(1 / MAX_T1, 1 / MIN_T1), B1_VALUES if has_b1_map else [1]

        def signals(variant: int) -> tuple[np.ndarray, None]:
            angles = b1_values[variant] * np.radians(degrees)
            return spgr_signal(rates[:, None], angles, repetition_times), None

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
        estimates.replace_no_change(True, Blank.NO_SIGNAL)
        return estimates
