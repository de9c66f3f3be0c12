"""The acquisition parameters of each channel, as far as the files or the user give them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bss_gui.core.axis import ChannelAxis

# "Label" and "control" are the images of arterial spin labelling. A "derived" image, such as an ADC
# map, was computed from others.
ROLES = ("magnitude", "phase", "real", "imaginary", "label", "control", "derived")
# The variants of a pulse sequence that change its signal equation. "Balanced" is balanced SSFP.
BALANCED, SATURATION_RECOVERY, FAT_SUPPRESSED = "balanced", "saturation recovery", "fat suppressed"
# These parameters can differ between the slices of one channel. In MOLLI, for example, the
# inversion times follow the heart rate during each slice's breath-hold.
SLICE_PARAMETERS = ("inversion_time", "trigger_time", "repetition_time", "echo_time", "flip_angle")
# Scanners recompute TE and TR for each scan, so values that are meant to be equal can differ by up
# to this factor.
_MAX_JITTER = 1.05


@dataclass(frozen=True)
class ScanParameters:
    """The parameters of one channel. A field is None if it is unknown.

    Every kind of `ChannelAxis` is the name of a field here.
    """

    time: float | None = None  # Seconds since the first channel.
    echo_time: float | None = None  # Milliseconds.
    inversion_time: float | None = None  # Milliseconds.
    repetition_time: float | None = None  # Milliseconds between excitations, not between frames.
    flip_angle: float | None = None  # Degrees.
    b_value: float | None = None  # s/mm².
    direction: tuple[float, ...] | None = None  # The diffusion gradient, in the file's coordinates.
    wavelength: float | None = None  # Nanometres.
    role: str | None = None  # The type of image, which is one of `ROLES`.
    sequence: str | None = None  # The kind of pulse sequence, such as "gradient echo".
    contrast: str | None = None  # A named contrast, such as "Water" or "FLAIR".
    variant: str | None = None  # `BALANCED`, `SATURATION_RECOVERY` or `FAT_SUPPRESSED`.
    field_strength: float | None = None  # Tesla.
    trigger_time: float | None = None  # Milliseconds after the cardiac or other trigger.
    # The name and the value in every slice of each parameter that differs between the slices. The
    # field of that name contains the first slice's value.
    slice_values: tuple[tuple[str, tuple[float, ...]], ...] = ()

    def with_slices(self, slices: Sequence["ScanParameters"]) -> "ScanParameters":
        """A copy that records the parameters in which these slices of the channel differ."""
        columns = {name: Acquisition(tuple(slices)).values(name) for name in SLICE_PARAMETERS}
        varying = [
            (name, column) for name, column in columns.items() if column and len(set(column)) > 1
        ]
        return replace(self, slice_values=tuple(varying))

    def with_value(self, name: str, value: Any) -> "ScanParameters":
        """A copy in which the named field has this value in every slice."""
        still_varying = tuple(item for item in self.slice_values if item[0] != name)
        return replace(self, slice_values=still_varying, **{name: value})


@dataclass(frozen=True)
class Acquisition:
    """The parameters of all the channels of a dataset.

    Attributes:
        channels: The parameters of each channel.
        is_series: True if the channels sample one curve, such as a decay. False if they are
            different contrasts or stains, and None if that is unknown.
        axis_kind: The field of `ScanParameters` whose values form the dataset's axis.
    """

    channels: tuple[ScanParameters, ...] = ()
    is_series: bool | None = None
    axis_kind: str | None = None

    @classmethod
    def from_columns(cls, **columns: Sequence[Any] | None) -> "Acquisition":
        """Build from one list for each known field, with a value for every channel."""
        known = {name: values for name, values in columns.items() if values is not None}
        rows = zip(*known.values(), strict=True)
        return cls(tuple(ScanParameters(**dict(zip(known, row, strict=True))) for row in rows))

    def values(self, name: str) -> tuple[Any, ...] | None:
        """The named field of every channel, or None if it is unknown in any of them."""
        values = tuple(getattr(channel, name) for channel in self.channels)
        return values if values and None not in values else None

    def constant(self, name: str) -> Any:
        """The value that all channels share, or None. Nearly equal numbers give their median."""
        values = sorted(self.values(name) or ())
        if not values:
            return None
        nearly_equal = isinstance(values[0], float) and 0 < values[-1] <= _MAX_JITTER * values[0]
        return values[len(values) // 2] if nearly_equal or values[0] == values[-1] else None

    def slice_values(self, name: str, n_slices: int) -> list[tuple[float, ...]] | None:
        """The named field of every channel in each slice, or None if the slices do not differ."""
        per_slice = [dict(channel.slice_values).get(name, ()) for channel in self.channels]
        first_slice_values = self.values(name)
        if first_slice_values is None or {len(values) for values in per_slice} - {0} != {n_slices}:
            return None
        columns = (
            varying or (first,) * n_slices
            for varying, first in zip(per_slice, first_slice_values, strict=True)
        )
        return list(zip(*columns, strict=True))

    def with_channels(self, channels: Sequence[int]) -> "Acquisition":
        return replace(self, channels=tuple(self.channels[i] for i in channels))

    def with_values(self, name: str, values: Sequence[Any]) -> "Acquisition":
        """A copy in which the named field has these values, one for each channel."""
        pairs = zip(self.channels, values, strict=True)
        return replace(self, channels=tuple(old.with_value(name, new) for old, new in pairs))

    def agreeing_with(self, axis: ChannelAxis | None, count: int) -> "Acquisition":
        """A copy that has `count` channels and the values of this axis.

        If the axis is of a new kind, the values of the previous one are discarded, because the
        user has said that they were something else.
        """
        acquisition = self
        if len(self.channels) != count:
            # A reader may state `is_series` alone, but parameters of other channels are obsolete.
            is_series = None if self.channels else self.is_series
            acquisition = Acquisition((ScanParameters(),) * count, is_series)
        elif self.axis_kind and self.axis_kind != (axis and axis.kind):
            acquisition = Acquisition(self.with_values(self.axis_kind, [None] * count).channels)
        if axis is None or len(axis.values) != count:
            return acquisition
        if acquisition.values(axis.kind) != tuple(axis.values):
            acquisition = acquisition.with_values(axis.kind, [*map(float, axis.values)])
        return replace(acquisition, is_series=True, axis_kind=axis.kind)
