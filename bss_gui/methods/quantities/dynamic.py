"""What dynamic contrast models share: the baseline, noise and arterial input function (AIF)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.methods.quantities.baseline import (
    MIN_FRAMES_FOR_NOISE,
    arrival_frame,
    count_baseline_frames,
    count_pre_steady_state_frames,
    shared_noise,
)
from bss_gui.methods.quantities.concentration import Contrast
from bss_gui.methods.quantities.estimates import VoxelParameters, total_sum_of_squares
from bss_gui.methods.quantities.signal_model import FitContext, SignalModel

# The voxels that enhance most are mostly blood, so they show the bolus before the mean curve does.
MOST_ENHANCING_FRACTION = 0.03
# This many curves determine a constant that the whole scan shares, and are quick to fit.
MAX_CALIBRATION_CURVES = 150


class DynamicModel(SignalModel):
    """A base for models whose channels are frames in time, before and after an injection."""

    axis_kind = "time"
    covariates = ("repetition_time",)  # In a gated scan it follows the heart rate.

    def rejection_reason(self, axis: Sequence[float]) -> str:
        if len(set(axis)) < len(axis):
            return f"{self.label} needs a different time for each frame, but some times are equal."
        return ""

    def count_unusable_leading_channels(
        self, context: FitContext, mean_curve: np.ndarray
    ) -> tuple[int, str]:
        # A user who gives the number of baseline frames counts them from the first frame.
        if context.constants.baseline_frames is not None or context.constants.is_concentration:
            return 0, ""
        count = count_pre_steady_state_frames(mean_curve)
        finding = (
            f"The signal reaches its steady state after frame {count}, so the fit starts there."
        )
        return count, finding

    def calibrate(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        if len(curves) < MIN_FRAMES_FOR_NOISE:  # A longer curve gives its own estimate.
            context = replace(context, noise=shared_noise(curves))
        max_count = len(curves) - 2
        count = context.constants.baseline_frames or min(
            max_count, *map(count_baseline_frames, _reference_curves(curves))
        )
        if count > max_count:
            raise BssError(
                f"A baseline of {count} frames leaves too few of the {len(curves)} after it. Count "
                "only the frames before the contrast agent arrives."
            )
        return context.with_constants(baseline_frames=count)


class PerfusionModel(DynamicModel):
    """A base for the models that convert the signal to concentration and need an AIF."""

    contrast: Contrast

    def calibration_curves(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> np.ndarray:
        """Finite concentrations, (frames, k), from the half of a sample that enhances more."""
        upper_half = _by_enhancement(curves)[: curves.shape[1] // 2 + 1]
        sampled = upper_half[:: len(upper_half) // MAX_CALIBRATION_CURVES + 1]
        curves, voxels = curves[:, sampled], voxels.take(sampled)
        curves = self.contrast.concentration(curves, context.constants, voxels)
        return curves[:, np.isfinite(curves).all(0)]


def most_enhancing(curves: np.ndarray) -> np.ndarray:
    """The few curves of (frames, n) that change most."""
    order = _by_enhancement(curves)
    return curves[:, order[: max(int(MOST_ENHANCING_FRACTION * len(order)), 1)]]


def bolus_arrival_frame(curves: np.ndarray) -> int:
    """The first frame that shows the bolus in a sample of a scan's curves, (frames, n)."""
    return min(map(arrival_frame, _reference_curves(curves)))


def baseline_text(context: FitContext) -> str:
    return counted(context.constants.baseline_frames or 1, "frame")


def aif_text(context: FitContext, automatic_voxels: str) -> str:
    """Describe a given or measured AIF. `automatic_voxels` says how the search chooses voxels."""
    if context.aif_origin == "curve":
        return "a given curve"
    if context.aif_origin == "region":
        return f"the mean of a region of {counted(context.aif_voxel_count, 'voxel')}"
    return f"the mean of the {context.aif_voxel_count} {automatic_voxels}"


def _reference_curves(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of all curves, which has the least noise, and of those that enhance most."""
    return curves.mean(1), most_enhancing(curves).mean(1)


def _by_enhancement(curves: np.ndarray) -> np.ndarray:
    return np.argsort(-total_sum_of_squares(curves), kind="stable")
