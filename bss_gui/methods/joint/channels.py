"""Carrying curves between subjects whose frame or echo times differ."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset

SAME_TIME = 1e-3  # Of the range of the times. Less than this is the headers' rounding.


@dataclass(frozen=True)
class Channels:
    """What a subject's curves are sampled at."""

    count: int
    axis: ChannelAxis | None

    def __str__(self) -> str:
        if self.axis is None:
            return f"{self.count} channels"
        name, times = self.axis.label.partition(" (")[0].lower(), self.axis.values
        first, last = (float(f"{end(times):.3g}") for end in (min, max))
        return f"{self.count} channels ({name} {first:g} to {last:g} {self.axis.unit})"

    def are(self, other: "Channels") -> bool:
        """Whether the two agree one for one, as far as their axes are known."""
        if self.count != other.count or not (self.axis and other.axis):
            return self.count == other.count
        mine, theirs = self.axis.values, other.axis.values
        is_close = np.allclose(mine, theirs, rtol=0, atol=SAME_TIME * np.ptp(theirs))
        return self.axis.kind == other.axis.kind and is_close

    def cover(self, other: "Channels") -> np.ndarray:
        """For each of the other's channels, whether curves on these give a value there."""
        if self.are(other):
            return np.ones(other.count, bool)
        mine, theirs = self.axis, other.axis
        # Channels that share a value, as b-values do, differ in something that is not known here.
        if not (
            mine and theirs and mine.kind == theirs.kind and len(set(mine.values)) == self.count
        ):
            return np.zeros(other.count, bool)
        slack, times = SAME_TIME * np.ptp(mine.values), np.array(theirs.values)
        return (min(mine.values) - slack <= times) & (times <= max(mine.values) + slack)


def channels_of(data: Dataset) -> Channels:
    return Channels(data.n_channels, data.axis)


def resampled(curves: np.ndarray, old: Channels, new: Channels) -> np.ndarray:
    """(old channels, ...) as (new channels, ...). Beyond the old ones, the end values hold.

    A cubic spline is linear in the values, so a mixture of curves stays the same mixture.
    """
    from scipy.interpolate import CubicSpline

    if old.are(new):
        return curves
    assert old.axis and new.axis
    order = np.argsort(old.axis.values)
    times = np.array(old.axis.values)[order]
    spline = CubicSpline(times, np.eye(old.count)[order], bc_type="natural")
    weights = spline(np.clip(new.axis.values, times[0], times[-1]))
    return np.tensordot(weights.astype(curves.dtype), curves, 1)
