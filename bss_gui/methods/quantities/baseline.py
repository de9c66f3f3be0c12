"""The frames before a contrast agent arrives."""

import numpy as np

SMALLEST_BASELINE = 0.02  # Of a curve's height. Less is no level to divide by.
FEWEST_FOR_NOISE = 10  # The second differences of a shorter curve are all its shape.
FEWEST_FOR_SHARED_NOISE = 5  # With fewer frames, tissues differ in every direction.


def noise_of(curves: np.ndarray) -> np.ndarray:
    """The standard deviation of each of (frames, ...), from its second differences."""
    if len(curves) < FEWEST_FOR_NOISE:
        return np.zeros(curves.shape[1:])
    return np.median(np.abs(np.diff(curves, 2, axis=0)), axis=0) / 1.652


def shared_noise(curves: np.ndarray) -> float:
    """The standard deviation in many short curves, along the direction in which they vary least."""
    if len(curves) < FEWEST_FOR_SHARED_NOISE or curves.shape[1] < 10 * len(curves):
        return 0.0
    weakest = np.linalg.eigh(curves @ curves.T)[1][:, 0]
    return float(np.median(np.abs(weakest @ curves))) / 0.6745


def baseline_length(curve: np.ndarray) -> int:
    """How many frames come before a finite curve starts to rise or fall."""
    change = curve - curve[0]
    change = change / (change[np.abs(change).argmax()] or 1)
    noise = noise_of(change)
    moving = np.flatnonzero(change > np.clip(4 * noise, 0.1, 0.5))
    before = change[: moving[0]] if len(moving) else change
    return int(np.flatnonzero(before <= np.quantile(before, 0.25) + max(2 * noise, 0.01))[-1]) + 1


def onset_frame(curve: np.ndarray) -> int:
    """The first frame of the bolus: where the curve has made a tenth of its greatest change."""
    change = curve - curve[: baseline_length(curve)].mean()
    change = change / (change[np.abs(change).argmax()] or 1)
    return int(np.flatnonzero(change[: (change >= 0.5).argmax()] < 0.1).max(initial=0)) + 1


def unsteady_frames(curve: np.ndarray) -> int:
    """How many first frames are bright because the magnetisation had not yet settled."""
    falls, least = -np.diff(curve), max(5 * noise_of(curve), 0.01 * abs(curve[0]))
    count, last = 0, len(curve) - FEWEST_FOR_NOISE
    while count < last and falls[count] > max(least, 1.5 * abs(falls[count + 1])):
        count += 1
    # The bolus must be still to come, or the fall was the bolus itself.
    rest = curve[count:]
    return count if np.ptp(rest) > 0.25 * (curve[0] - rest[0]) and baseline_length(rest) > 1 else 0


def baseline_of(curve: np.ndarray) -> float:
    """The mean of the first values, up to where the curve starts to move."""
    curve = curve[np.isfinite(curve)]
    return float(curve[: baseline_length(curve)].mean()) if len(curve) else np.nan


def percent_of_baseline(curve: np.ndarray) -> np.ndarray:
    """The change from the baseline in percent of it, or NaN if the baseline is about zero."""
    baseline = baseline_of(curve)
    if not baseline > SMALLEST_BASELINE * np.abs(curve[np.isfinite(curve)]).max(initial=0):
        return np.full(len(curve), np.nan)
    return 100 * (curve / baseline - 1)


def baseline_levels(curves: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the first frames of (frames, n), and where it is too low to divide by."""
    level = curves[:count].mean(0)
    missing = level <= SMALLEST_BASELINE * np.abs(curves).max(0)
    return np.where(missing, 1, level), missing
