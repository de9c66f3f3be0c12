"""The shape of a contrast curve, without a model of the tissue."""

import numpy as np

from bss_gui.methods.quantities.baseline import FEWEST_FOR_NOISE, baseline_levels, noise_of
from bss_gui.methods.quantities.estimates import (
    QUALITY,
    TINY,
    Blank,
    Estimates,
    Local,
    Quantity,
    r_squared,
    variation,
)

SMALLEST_CHANGE = 0.1  # Of the baseline. Less is drift, and not uptake.
CLEAR_CHANGE = 5.0  # Standard deviations of the noise, for a rise or for the dip after a peak.
CLEAR_DIP = 0.1  # Of a peak's height.
LOWEST_PEAK = 0.4  # Of the curve's height. A lower one is a wobble on the way up.
NOISY = 30.0  # A curve that is fewer standard deviations high is smoothed over three frames.
ARRIVED = 0.1  # Of the peak.


class Uptake:
    """Read off the first clear peak, so that a later plateau changes nothing.

    A bolus that darkens the image has a negative peak and upslope. `bolus_sign` is 1 if it is
    known to brighten and -1 to darken, so that a change the other way is no uptake, or else 0.
    """

    def __init__(
        self, seconds: np.ndarray, baseline_frames: int, is_concentration: bool, bolus_sign: int
    ) -> None:
        unit = "mM" if is_concentration else "%"
        self.quantities = (
            Quantity("peak", "Peak", unit),
            Quantity("arrival", "Arrival", "s"),
            Quantity("time_to_peak", "Time to peak", "s"),
            Quantity("upslope", "Upslope", f"{unit}/min"),
            Quantity("washout", "Wash-out", f"{unit}/min"),
            Quantity("area", "Area", f"{unit} min"),
        )
        self._seconds, self._baseline_frames = seconds, baseline_frames
        self._is_concentration, self._bolus_sign = is_concentration, bolus_sign
        self._frames = np.arange(len(seconds))[:, None]

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        t, frames, each = self._seconds, self._frames, np.arange(curves.shape[1])
        start = curves[: self._baseline_frames].mean(0)
        level, no_baseline = baseline_levels(curves, self._baseline_frames)
        rise, noise = curves - start, np.maximum(noise_of(curves), local.noise)
        sign = self._bolus_sign or _signs(rise)
        rise *= sign
        smooth = rise.copy()
        smooth[1:-1] = (rise[:-2] + 2 * rise[1:-1] + rise[2:]) / 4
        if len(t) < FEWEST_FOR_NOISE:  # Smoothing would flatten a curve of so few frames.
            smooth = rise
        shape = np.where(rise.max(0) < NOISY * noise, smooth, rise)
        peak, has_dip = _first_peak(shape, noise)
        late_slope, late_error = _slope(t, rise, frames >= min(2 * len(t) // 3, len(t) - 2))
        rising = ~has_dip & (peak >= 2 * len(t) // 3) & (late_slope > 2 * noise * late_error)
        height = shape[peak, each]
        # On a plateau the highest frame is chosen by noise, so take the first that is level.
        peak = np.where(has_dip | rising, peak, (shape >= height - 2 * noise).argmax(0))
        slopes = np.diff(shape, axis=0) / np.diff(t)[:, None]
        scale = sign if self._is_concentration else sign * 100 / level
        found = Estimates(
            lambda: start + sign * smooth,
            peak=scale * height,
            arrival=self._arrival(shape, peak, height),
            time_to_peak=t[peak],
            upslope=60 * scale * slopes.max(0, where=frames[1:] <= peak, initial=0),
            washout=-60 * scale * _slope(t, rise, frames >= peak)[0],
            area=scale * np.trapezoid(rise, t, axis=0) / 60,
            quality=r_squared((len(t) - 1) * noise**2, variation(curves)),
        )
        least = np.maximum(CLEAR_CHANGE * noise, SMALLEST_CHANGE * np.abs(start))
        found.blank((height <= least) | (peak < self._baseline_frames), Blank.NO_CHANGE)
        found.blank(rising, Blank.STILL_RISING, "time_to_peak", "washout")
        found.blank(peak > len(t) - 2, Blank.TOO_FEW, "washout")
        found.blank(len(t) < FEWEST_FOR_NOISE and not local.noise, Blank.TOO_FEW, QUALITY)
        if not self._is_concentration:
            found.blank(no_baseline, Blank.NO_BASELINE, "peak", "upslope", "washout", "area")
        return found

    def _arrival(self, shape: np.ndarray, peak: np.ndarray, height: np.ndarray) -> np.ndarray:
        """The last time before the peak at which the curve rises through a tenth of it."""
        t, each, level = self._seconds, np.arange(len(peak)), ARRIVED * height
        last = (((shape < level) & (self._frames < peak)) * self._frames).max(0)
        before, after = shape[last, each], shape[last + 1, each]
        share = np.clip((level - before) / (after - before + TINY), 0, 1)
        return t[last] + share * (t[last + 1] - t[last])


def common_sign(curves: np.ndarray, baseline_frames: int) -> int:
    """The way that most of these curves change, or 0 if they disagree."""
    mean = _signs(curves - curves[:baseline_frames].mean(0)).mean()
    return int(np.sign(mean)) if abs(mean) > 0.5 else 0


def _signs(rise: np.ndarray) -> np.ndarray:
    return np.where(rise.max(0) >= -rise.min(0), 1.0, -1.0)


def _first_peak(shape: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The highest frame before the first clear dip, and whether there is such a dip."""
    highest = np.maximum.accumulate(shape)
    dips = highest - shape > np.maximum(CLEAR_DIP * highest, CLEAR_CHANGE * noise)
    dips &= highest >= LOWEST_PEAK * highest[-1]
    has_dip = dips.any(0)
    top = highest[np.where(has_dip, dips.argmax(0), -1), np.arange(shape.shape[1])]
    return (shape >= top).argmax(0), has_dip


def _slope(t: np.ndarray, curves: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares slope over the frames in use, and its error for noise of 1."""
    centred = used * (t[:, None] - t @ used / used.sum(0))
    spread = (centred**2).sum(0) + TINY
    return (centred * curves).sum(0) / spread, spread**-0.5
