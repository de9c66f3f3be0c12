"""Compares the channels of two subjects, and interpolates curves from one set to the other."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset

# This is a fraction of the axis range. Smaller differences are rounding in the file headers.
AXIS_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Channels:
    """The number of a subject's channels and, if known, their axis, such as frame or echo times."""

    count: int
    axis: ChannelAxis | None
    contrasts: tuple[str, ...] = ()  # As given by `contrasts_of`.

    def __str__(self) -> str:
        if self.contrasts:
            return f"{self.count} channels ({', '.join(c or 'unknown' for c in self.contrasts)})"
        if self.axis is None:
            return f"{self.count} channels"
        name, times = self.axis.label.partition(" (")[0].lower(), self.axis.values
        first, last = (float(f"{end(times):.3g}") for end in (min, max))
        return f"{self.count} channels ({name} {first:g} to {last:g} {self.axis.unit})"

    def differs_in_contrast(self, other: "Channels") -> bool:
        """Whether a channel is known to differ in contrast between them, as T1w and T2w do."""
        pairs = zip(self.contrasts, other.contrasts, strict=False)
        return any(mine and theirs and mine != theirs for mine, theirs in pairs)

    def is_same_as(self, other: "Channels") -> bool:
        """Whether both have the same channels.

        If either has no axis, only the counts and the known contrasts are compared.
        """
        if self.differs_in_contrast(other):
            return False
        if self.count != other.count or not (self.axis and other.axis):
            return self.count == other.count
        tolerance = AXIS_TOLERANCE * np.ptp(other.axis.values)
        is_close = np.allclose(self.axis.values, other.axis.values, rtol=0, atol=tolerance)
        return self.axis.kind == other.axis.kind and is_close

    def cover(self, other: "Channels") -> np.ndarray:
        """Which of the other's channels can be interpolated from these, as a boolean array."""
        if self.is_same_as(other):
            return np.ones(other.count, bool)
        axis, other_axis = self.axis, other.axis
        # Repeated axis values, such as b-values, differ in something unknown, such as the gradient
        # direction, so they cannot be interpolated.
        is_distinct = axis is not None and len(set(axis.values)) == self.count
        if not (axis and other_axis and axis.kind == other_axis.kind and is_distinct):
            return np.zeros(other.count, bool)
        tolerance, times = AXIS_TOLERANCE * np.ptp(axis.values), np.array(other_axis.values)
        return (min(axis.values) - tolerance <= times) & (times <= max(axis.values) + tolerance)


def channels_of(data: Dataset) -> Channels:
    return Channels(data.n_channels, data.axis, contrasts_of(data))


def contrasts_of(data: Dataset) -> tuple[str, ...]:
    """Each channel's contrast, or "" if unknown. For a series or a single contrast, this is ()."""
    contrasts = tuple(scan.contrast or "" for scan in data.acquisition.channels)
    return contrasts if data.axis is None and len(set(contrasts)) > 1 else ()


def interpolate_curves(curves: np.ndarray, old: Channels, new: Channels) -> np.ndarray:
    """Interpolate (old channels, ...) to (new channels, ...), repeating the end values outside.

    A cubic spline is linear in the values, so it preserves the linear mixing model.
    """
    from scipy.interpolate import CubicSpline

    if old.is_same_as(new):
        return curves
    assert old.axis and new.axis
    order = np.argsort(old.axis.values)
    times = np.array(old.axis.values)[order]
    spline = CubicSpline(times, np.eye(old.count)[order], bc_type="natural")
    weights = spline(np.clip(new.axis.values, times[0], times[-1]))
    return np.tensordot(weights.astype(curves.dtype), curves, 1)
