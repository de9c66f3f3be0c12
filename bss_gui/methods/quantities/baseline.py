"""The pre-contrast baseline, the bolus arrival and the noise of curves in a dynamic series."""

import numpy as np

MIN_BASELINE_FRACTION = 0.02  # A baseline below this fraction of the peak is too low to divide by.
# The second differences of a shorter curve reflect its shape rather than its noise.
MIN_FRAMES_FOR_NOISE = 10
# With fewer frames, the tissues' curves span every direction and leave none to the noise alone.
MIN_FRAMES_FOR_SHARED_NOISE = 5
# The medians of the absolute values of unit Gaussian noise and of its second differences.
GAUSSIAN_MAD, SECOND_DIFFERENCE_MAD = 0.6745, 1.652
# The range of pure noise is under this many standard deviations, even over thousands of frames.
MAX_NOISE_RANGE = 8.0
MIN_CURVES_PER_FRAME = 10  # With fewer, the last principal component underestimates the noise.


def temporal_noise(curves: np.ndarray) -> np.ndarray:
    """The noise (SD) of each curve in (frames, ...) from its second differences; 0 if too short."""
    if len(curves) < MIN_FRAMES_FOR_NOISE:
        return np.zeros(curves.shape[1:])
    return np.median(np.abs(np.diff(curves, 2, axis=0)), axis=0) / SECOND_DIFFERENCE_MAD


def changes_clearly(curves: np.ndarray, noise: float) -> np.ndarray:
    """Whether each curve in (channels, n) spans more than noise can, whatever its shape.

    `noise` is the standard deviation in one voxel, or 0 if it is unknown. If a curve's second
    differences show less noise than that, as in the mean of a region, they are used instead.
    """
    level = np.full(curves.shape[1], noise or np.inf)
    if len(curves) >= MIN_FRAMES_FOR_SHARED_NOISE:
        from_curve = np.median(np.abs(np.diff(curves, 2, axis=0)), axis=0) / SECOND_DIFFERENCE_MAD
        # Few channels give a poor estimate of the noise, so it is doubled to be safe.
        safety_factor = 2 if len(curves) < MIN_FRAMES_FOR_NOISE else 1
        level = np.minimum(level, safety_factor * from_curve)
    return np.ptp(curves, axis=0) > MAX_NOISE_RANGE * level


def shared_noise(curves: np.ndarray) -> float:
    """The noise (SD) of many short curves (frames, n), from their last principal component.

    The result is 0 if there are too few frames or curves.
    """
    n_frames, n_curves = curves.shape
    if n_frames < MIN_FRAMES_FOR_SHARED_NOISE or n_curves < MIN_CURVES_PER_FRAME * n_frames:
        return 0.0
    last_component = np.linalg.eigh(curves @ curves.T)[1][:, 0]
    return float(np.median(np.abs(last_component @ curves))) / GAUSSIAN_MAD


def count_baseline_frames(curve: np.ndarray) -> int:
    """Count the frames before a finite curve starts to rise or fall."""
    change = _scale_to_unit_peak(curve - curve[0])
    noise = temporal_noise(change)
    enhanced = np.flatnonzero(change > np.clip(4 * noise, 0.1, 0.5))
    before_enhancement = change[: enhanced[0]] if len(enhanced) else change
    # The rise begins before it is clear of the noise, so go back to the last frame at rest.
    at_rest = before_enhancement <= np.quantile(before_enhancement, 0.25) + max(2 * noise, 0.01)
    return int(np.flatnonzero(at_rest)[-1]) + 1


def arrival_frame(curve: np.ndarray) -> int:
    """The first frame of the bolus, in which the curve has made a tenth of its largest change."""
    change = _scale_to_unit_peak(curve - curve[: count_baseline_frames(curve)].mean())
    before_half_maximum = change[: (change >= 0.5).argmax()]
    return int(np.flatnonzero(before_half_maximum < 0.1).max(initial=0)) + 1


def count_pre_steady_state_frames(curve: np.ndarray) -> int:
    """Count the first frames that are bright because the magnetisation is not in steady state.

    The approach to the steady state shows as drops that are clear of the noise and shrink quickly.
    """
    drops, min_drop = -np.diff(curve), max(5 * temporal_noise(curve), 0.01 * abs(curve[0]))
    count, max_count = 0, len(curve) - MIN_FRAMES_FOR_NOISE
    while count < max_count and drops[count] > max(min_drop, 1.5 * abs(drops[count + 1])):
        count += 1
    # If no baseline and bolus follow, then the drop was the bolus itself.
    steady_state = curve[count:]
    has_bolus = np.ptp(steady_state) > 0.25 * (curve[0] - steady_state[0])
    return count if has_bolus and count_baseline_frames(steady_state) > 1 else 0


def baseline_of(curve: np.ndarray) -> float:
    """The mean of a curve's baseline frames, ignoring missing values."""
    curve = curve[np.isfinite(curve)]
    return float(curve[: count_baseline_frames(curve)].mean()) if len(curve) else np.nan


def percent_of_baseline(curve: np.ndarray) -> np.ndarray:
    """The relative enhancement in percent, or NaN if the baseline is close to zero."""
    baseline = baseline_of(curve)
    if not baseline > MIN_BASELINE_FRACTION * np.abs(curve[np.isfinite(curve)]).max(initial=0):
        return np.full(len(curve), np.nan)
    return 100 * (curve / baseline - 1)


def baseline_levels(curves: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the first `count` frames of (frames, n), and where it is too low to divide by.

    A level that is too low is replaced by 1.
    """
    level = curves[:count].mean(0)
    too_low = level <= MIN_BASELINE_FRACTION * np.abs(curves).max(0)
    return np.where(too_low, 1, level), too_low


def _scale_to_unit_peak(change: np.ndarray) -> np.ndarray:
    """Scale a curve so that its largest excursion, whether up or down, becomes +1."""
    return change / (change[np.abs(change).argmax()] or 1)
