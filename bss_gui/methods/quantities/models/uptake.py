"""Semi-quantitative parameters of an enhancement curve, which need no kinetic model.

They are read from the first clear peak, so that a later and higher plateau does not change them.
A bolus that darkens the image has a negative peak and upslope. The noise is first reduced by an
edge-preserving filter, since the highest frame of a noisy curve overestimates its peak.
"""

from dataclasses import replace

import numpy as np

from bss_gui.methods.quantities.baseline import (
    MIN_FRAMES_FOR_NOISE,
    baseline_levels,
    temporal_noise,
)
from bss_gui.methods.quantities.dynamic import DynamicModel, baseline_text, most_enhancing
from bss_gui.methods.quantities.estimates import (
    QUALITY,
    TINY,
    Blank,
    Estimates,
    Quantity,
    VoxelParameters,
    r_squared,
    total_sum_of_squares,
)
from bss_gui.methods.quantities.signal_model import Cite, FitContext, FitOptions

MIN_ENHANCEMENT = 0.1  # A change of a smaller fraction of the baseline is taken to be drift.
MIN_CHANGE_SDS = 5.0  # A rise, or a dip after a peak, must exceed this many SDs of the noise.
MIN_DIP = 0.1  # A peak is clear once the curve has fallen by this fraction of it.
# A local maximum below this fraction of the curve's maximum is a fluctuation during the wash-in.
MIN_PEAK_FRACTION = 0.4
# Smoothing moves 999 in 1,000 frames of pure noise by fewer SDs. A frame that it would move further
# is at a real edge or peak, and is left as it is.
MAX_SMOOTHING_SDS = 2.0
MIN_UNSMOOTHED_CNR = 30.0  # Curves with a lower contrast-to-noise ratio are smoothed first.
ARRIVAL_FRACTION = 0.1  # The bolus has arrived when the curve passes this fraction of its peak.
# Fewer curves than this may be unrelated, as in a table, so they need not change the same way.
MIN_CURVES_FOR_SIGN = 10


class UptakeModel(DynamicModel):
    name = "uptake"
    label = "Uptake"
    help = "Arrival, time to peak, upslope, peak, wash-out and area."
    min_axis_values = 3
    is_parametric = False

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        return {"baseline_frames", "is_concentration"}

    def calibrate(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        """Also find whether the bolus brightens or darkens the scan, if most curves agree."""
        context, enhancing = super().calibrate(context, curves, voxels), most_enhancing(curves)
        baseline = enhancing[: context.constants.baseline_frames].mean(0)
        mean_sign = _signs(enhancing - baseline).mean()
        is_known = abs(mean_sign) > 0.5 and enhancing.shape[1] >= MIN_CURVES_FOR_SIGN
        return replace(context, bolus_sign=int(np.sign(mean_sign)) if is_known else 0)

    def fitter(self, context: FitContext) -> "UptakeFitter":
        return UptakeFitter(context)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        return (
            "Arrival, time to peak, upslope, peak, wash-out and area were read off the first clear "
            f"peak of each curve, with {baseline_text(context)} as the baseline. Time to peak was "
            f"counted from {'the first frame' if context.revision < 2 else 'bolus arrival'}."
        )


class UptakeFitter:
    """If the sign of the bolus is known, a change in the other direction is not enhancement."""

    def __init__(self, context: FitContext) -> None:
        self._seconds, self._bolus_sign = context.axis, context.bolus_sign
        self._baseline_frames = context.constants.baseline_frames or 1
        self._is_concentration = context.constants.is_concentration
        self._frames, self._revision = np.arange(len(context.axis))[:, None], context.revision
        unit = "mM" if self._is_concentration else "%"
        # As in OSIPI's lexicon, the time to peak (TTP) counts from the arrival of the bolus.
        peak_times = [Quantity("time_to_peak", "Time of peak", "s")]
        if context.revision >= 2:  # Measurements that were saved earlier lack this map.
            peak_times.insert(0, Quantity("ttp", "Time to peak", "s", is_derived=True))
        self.quantities = (
            Quantity("peak", "Peak", unit),
            Quantity("arrival", "Arrival", "s"),
            *peak_times,
            Quantity("upslope", "Upslope", f"{unit}/min"),
            Quantity("washout", "Wash-out", f"{unit}/min"),
            Quantity("area", "Area", f"{unit} min"),
        )

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        t, frames = self._seconds, self._frames
        baseline = curves[: self._baseline_frames].mean(0)
        level, no_baseline = baseline_levels(curves, self._baseline_frames)
        enhancement, noise = curves - baseline, np.maximum(temporal_noise(curves), voxels.noise)
        sign = self._bolus_sign or _signs(enhancement)
        enhancement *= sign
        smoothed = _smoothed(enhancement)
        is_smoothed = enhancement.max(0) < MIN_UNSMOOTHED_CNR * noise
        if self._revision >= 3:  # Measurements that were saved earlier smoothed every frame.
            is_smoothed = is_smoothed & (np.abs(smoothed - enhancement) < MAX_SMOOTHING_SDS * noise)
        denoised = np.where(is_smoothed, smoothed, enhancement)

        peak_frame, has_dip = _first_peak(denoised, noise)
        last_third = 2 * len(t) // 3
        late_slope, slope_error = _slope(t, enhancement, frames >= min(last_third, len(t) - 2))
        still_rising = (
            ~has_dip & (peak_frame >= last_third) & (late_slope > 2 * noise * slope_error)
        )
        height = denoised[peak_frame, np.arange(curves.shape[1])]
        # On a plateau, noise decides which frame is highest, so the plateau's start is used.
        peak_frame = np.where(
            has_dip | still_rising, peak_frame, (denoised >= height - 2 * noise).argmax(0)
        )

        slopes = np.diff(denoised, axis=0) / np.diff(t)[:, None]
        scale = sign if self._is_concentration else sign * 100 / level
        arrival = self._arrival_time(denoised, peak_frame, height)
        estimates = Estimates(
            lambda: baseline + sign * denoised,
            peak=scale * height,
            arrival=arrival,
            ttp=t[peak_frame] - arrival,
            time_to_peak=t[peak_frame],
            upslope=60 * scale * slopes.max(0, where=frames[1:] <= peak_frame, initial=0),
            washout=-60 * scale * _slope(t, enhancement, frames >= peak_frame)[0],
            area=scale * np.trapezoid(enhancement, t, axis=0) / 60,
            # Nothing is fitted, so R² is the fraction of the variance that is not noise.
            quality=r_squared((len(t) - 1) * noise**2, total_sum_of_squares(curves)),
        )
        estimates.residual_noise = noise
        min_height = np.maximum(MIN_CHANGE_SDS * noise, MIN_ENHANCEMENT * np.abs(baseline))
        # The fully smoothed curve must rise too, so that one noisy frame is not taken for a bolus.
        is_significant = np.minimum(height, smoothed.max(0)) > MIN_CHANGE_SDS * noise
        is_enhanced = is_significant & (height > min_height) & (peak_frame >= self._baseline_frames)
        estimates.blank(~is_enhanced, Blank.NO_CHANGE)
        estimates.blank(still_rising, Blank.STILL_RISING, "ttp", "time_to_peak", "washout")
        estimates.blank(peak_frame > len(t) - 2, Blank.TOO_FEW, "washout")
        estimates.blank(len(t) < MIN_FRAMES_FOR_NOISE and not voxels.noise, Blank.TOO_FEW, QUALITY)
        if not self._is_concentration:
            estimates.blank(no_baseline, Blank.NO_BASELINE, "peak", "upslope", "washout", "area")
        is_opposite = -denoised.min(0) > np.maximum(min_height, 2 * height)
        estimates.replace_no_change(is_opposite, Blank.WRONG_DIRECTION)
        estimates.replace_no_change(is_significant & (height <= min_height), Blank.SMALL_CHANGE)
        estimates.replace_no_change(is_significant, Blank.EARLY_PEAK)
        return estimates

    def _arrival_time(
        self, curves: np.ndarray, peak_frame: np.ndarray, height: np.ndarray
    ) -> np.ndarray:
        """The last time before its peak frame at which each curve rises through the threshold."""
        t, columns, threshold = self._seconds, np.arange(len(peak_frame)), ARRIVAL_FRACTION * height
        last = (((curves < threshold) & (self._frames < peak_frame)) * self._frames).max(0)
        before, after = curves[last, columns], curves[last + 1, columns]
        fraction = np.clip((threshold - before) / (after - before + TINY), 0, 1)
        return t[last] + fraction * (t[last + 1] - t[last])


def _signs(changes: np.ndarray) -> np.ndarray:
    """For each curve in (frames, n), +1 if its largest change is upwards and -1 otherwise."""
    return np.where(changes.max(0) >= -changes.min(0), 1.0, -1.0)


def _smoothed(curves: np.ndarray) -> np.ndarray:
    """Apply a 1-2-1 filter over the frames, unless there are so few that it would flatten them."""
    if len(curves) < MIN_FRAMES_FOR_NOISE:
        return curves
    smoothed = curves.copy()
    smoothed[1:-1] = (curves[:-2] + 2 * curves[1:-1] + curves[2:]) / 4
    return smoothed


def _first_peak(curves: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each curve's highest frame before its first clear dip, and whether it has such a dip."""
    running_max = np.maximum.accumulate(curves)
    dips = running_max - curves > np.maximum(MIN_DIP * running_max, MIN_CHANGE_SDS * noise)
    dips &= running_max >= MIN_PEAK_FRACTION * running_max[-1]
    has_dip = dips.any(0)
    height = running_max[np.where(has_dip, dips.argmax(0), -1), np.arange(curves.shape[1])]
    return (curves >= height).argmax(0), has_dip


def _slope(t: np.ndarray, curves: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares slope over the `used` frames, and its standard error for unit noise."""
    centred = used * (t[:, None] - t @ used / used.sum(0))
    spread = (centred**2).sum(0) + TINY
    return (centred * curves).sum(0) / spread, spread**-0.5
