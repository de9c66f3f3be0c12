"""How each channel was acquired, as far as the files or the user say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bss_gui.core.axis import ChannelAxis

ROLES = ("magnitude", "phase", "real", "imaginary", "label", "control", "derived")


@dataclass(frozen=True)
class ScanParameters:
    """Those of one channel, each None where unknown. Every kind of axis has its field here."""

    time: float | None = None  # Seconds since the first channel.
    echo_time: float | None = None  # Milliseconds, as are the next two.
    inversion_time: float | None = None
    repetition_time: float | None = None  # Between excitations, which is not the frame time.
    flip_angle: float | None = None  # Degrees.
    b_value: float | None = None  # s/mm².
    direction: tuple[float, ...] | None = None  # Of the diffusion gradient, in the file's frame.
    wavelength: float | None = None  # Nanometres.
    role: str | None = None  # One of `ROLES`.
    sequence: str | None = None  # The kind of pulse sequence, such as "gradient echo".


@dataclass(frozen=True)
class Acquisition:
    channels: tuple[ScanParameters, ...] = ()
    # True if the channels sample one curve, False for unlike contrasts or stains, None if unknown.
    is_series: bool | None = None
    axis_kind: str | None = None  # The field that the data set's axis lists.

    def values(self, name: str) -> tuple[Any, ...] | None:
        """That field of each channel, or None unless all are known."""
        values = tuple(getattr(channel, name) for channel in self.channels)
        return values if values and None not in values else None

    def constant(self, name: str) -> Any:
        """The value that all channels share, or None."""
        values = set(self.values(name) or ())
        return values.pop() if len(values) == 1 else None

    def with_channels(self, channels: Sequence[int]) -> "Acquisition":
        return replace(self, channels=tuple(self.channels[i] for i in channels))

    def with_values(self, name: str, values: Sequence[Any]) -> "Acquisition":
        """With that field of each channel replaced."""
        pairs = zip(self.channels, values, strict=True)
        return replace(self, channels=tuple(replace(old, **{name: new}) for old, new in pairs))

    def agreeing_with(self, axis: ChannelAxis | None, count: int) -> "Acquisition":
        """For `count` channels on this axis. The values of an axis that was replaced are void."""
        record, kind = self, axis and axis.kind
        if len(record.channels) != count:
            record = Acquisition((ScanParameters(),) * count)
        if record.axis_kind not in (None, kind):
            assert record.axis_kind is not None
            record = Acquisition(record.with_values(record.axis_kind, [None] * count).channels)
        if axis is None or len(axis.values) != count:
            return record
        if record.values(axis.kind) != tuple(axis.values):
            record = record.with_values(axis.kind, [float(value) for value in axis.values])
        return replace(record, is_series=True, axis_kind=axis.kind)
