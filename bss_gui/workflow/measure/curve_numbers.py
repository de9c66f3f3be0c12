"""Numbers read off one curve. Where the curve does not support a number, it is None."""

from dataclasses import dataclass

import numpy as np

SMALLEST_CHANGE = 0.1  # Of a curve's height. Less is drift, and neither decay nor uptake.
SMALLEST_BASELINE = 0.02  # Of a curve's height. Less is no level to divide by.
LARGEST_MISFIT = 0.1  # Of the fitted fall, as root mean square.
# Of the decay's value at the first echo. A higher plateau is fluid, and not noise.
FLOORS = np.r_[0, np.geomspace(0.002, 0.25, 16)]


@dataclass(frozen=True)
class Uptake:
    time_to_peak: float | None = None  # Seconds from the first frame.
    wash_in: float | None = None  # Percent of the curve's height per minute.
    wash_out: float | None = None
    enhancement: float | None = None  # Percent of the baseline.


def baseline_of(curve: np.ndarray) -> float:
    """The mean of the first values, up to where the curve starts to move."""
    curve = curve[np.isfinite(curve)]
    if len(curve) < 2:
        return float(curve[0]) if len(curve) else np.nan
    change = curve - curve[0]
    change /= change[np.abs(change).argmax()] or 1
    noise = _noise(change)
    moving = np.flatnonzero(change > np.clip(4 * noise, 0.1, 0.5))
    before = change[: moving[0]] if len(moving) else change
    still = np.flatnonzero(before <= np.quantile(before, 0.25) + max(2 * noise, 0.01))
    return float(curve[: still[-1] + 1].mean())


def percent_of_baseline(curve: np.ndarray) -> np.ndarray:
    """The change from the baseline in percent of it, or NaN if the baseline is about zero."""
    baseline = baseline_of(curve)
    if not baseline > SMALLEST_BASELINE * np.abs(curve[np.isfinite(curve)]).max(initial=0):
        return np.full(len(curve), np.nan)
    return 100 * (curve / baseline - 1)


def uptake(seconds: np.ndarray, curve: np.ndarray) -> Uptake:
    """The peak is the greatest change from the baseline, so a bolus that darkens has one too."""
    start = seconds.min()
    seconds, curve = _in_order(seconds, curve)
    if len(curve) < 3 or not curve.any():
        return Uptake()
    curve = curve / np.abs(curve).max()
    change = curve - baseline_of(curve)
    peak = int(np.abs(change).argmax())
    if peak == 0 or abs(change[peak]) < max(SMALLEST_CHANGE, 5 * _noise(curve)):
        return Uptake()
    rise = change[: peak + 1] / change[peak]
    rise_time = _crossing(seconds, rise, 0.9) - _crossing(seconds, rise, 0.1)
    late = np.polyfit(seconds[peak:] - start, curve[peak:], 1)[0] if peak < len(curve) - 2 else None
    enhancement = float(percent_of_baseline(curve)[peak])
    return Uptake(
        time_to_peak=float(seconds[peak] - start),
        wash_in=float(6000 * 0.8 * change[peak] / rise_time) if rise_time > 0 else None,
        wash_out=None if late is None else float(6000 * late),
        enhancement=enhancement if np.isfinite(enhancement) else None,
    )


def relaxation_time(echo_times: np.ndarray, curve: np.ndarray) -> float | None:
    """T of `hypot(a exp(-TE / T), floor)`, the floor being the noise of a magnitude image."""
    times, curve = _in_order(echo_times, curve)
    if len(curve) > 3 and curve[0] < curve[1]:  # Stimulated echoes lift all but the first.
        times, curve = times[1:], curve[1:]
    if len(curve) < 2 or curve.max() <= 0:
        return None
    times, curve = times - times[0], curve / curve.max()
    decay, _, fitted = _best_decay(times, curve, FLOORS[:1])
    if len(curve) > 4:
        shorter, floor, closer = _best_decay(times, curve, FLOORS)
        # A floor that the decay never reaches would only stand in for a second tissue.
        reached = np.exp(-times[-1] / shorter) < floor
        if reached and np.linalg.norm(curve - closer) < 0.7 * np.linalg.norm(curve - fitted):
            decay, fitted = shorter, closer
    fall = fitted[0] - fitted[-1]
    misfit = np.sqrt(np.mean((curve - fitted) ** 2))
    seen_twice = fitted[1] > 0.05 * fitted[0] and decay > times[1] / 3
    if fall < SMALLEST_CHANGE or misfit > LARGEST_MISFIT * fall or not seen_twice:
        return None
    return decay


def _best_decay(
    times: np.ndarray, curve: np.ndarray, floors: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """Least squares on a grid that closes in: it needs no start and cannot diverge."""
    decays = np.geomspace(times[1] / 5, times[-1] * 50, 25)
    for _ in range(7):
        shapes = np.sqrt(np.exp(-2 * times / decays[:, None, None]) + floors[:, None] ** 2)
        sizes = np.maximum(shapes @ curve, 0) / np.einsum("ijk,ijk->ij", shapes, shapes)
        i, j = np.unravel_index((sizes * (shapes @ curve)).argmax(), sizes.shape)
        best = float(decays[i]), float(floors[j]), sizes[i, j] * shapes[i, j]
        decays, floors = _around(decays, int(i)), _around(floors, int(j))
    return best


def _around(grid: np.ndarray, i: int) -> np.ndarray:
    return np.linspace(grid[max(i - 2, 0)], grid[min(i + 2, len(grid) - 1)], min(len(grid), 17))


def _in_order(axis: np.ndarray, curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The finite points, sorted, with repeats of one time averaged."""
    finite = np.isfinite(axis) & np.isfinite(curve)
    times, which = np.unique(axis[finite], return_inverse=True)
    return times, np.bincount(which, curve[finite]) / np.bincount(which)


def _noise(curve: np.ndarray) -> float:
    """The standard deviation from second differences. A short curve's are all its shape."""
    return float(np.median(np.abs(np.diff(curve, 2)))) / 1.652 if len(curve) > 9 else 0.0


def _crossing(seconds: np.ndarray, rise: np.ndarray, level: float) -> float:
    """When the rise passes the level, on its way through one half."""
    half = int((rise >= 0.5).argmax())
    if level > 0.5:
        after = half + int((rise[half:] >= level).argmax())
    else:
        after = int(np.flatnonzero(rise[:half] < level).max(initial=-1)) + 1
    step = slice(max(after - 1, 0), after + 1)
    return float(np.interp(level, rise[step], seconds[step]))
