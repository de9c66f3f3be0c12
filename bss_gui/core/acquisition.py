"""How each channel was acquired, as far as the files or the user say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bss_gui.core.axis import ChannelAxis

ROLES = ("magnitude", "phase", "real", "imaginary", "label", "control", "derived")
_JITTER = 1.05  # Scanners recompute TE and TR for each scan, and they come out this far apart.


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
    contrast: str | None = None  # One that no number describes, such as "Water" or "FLAIR".


@dataclass(frozen=True)
class Acquisition:
    channels: tuple[ScanParameters, ...] = ()
    # True if the channels sample one curve, False for unlike contrasts or stains, None if unknown.
    is_series: bool | None = None
    axis_kind: str | None = None  # The field that the data set's axis lists.

    @classmethod
    def listing(cls, **columns: Sequence[Any] | None) -> "Acquisition":
        """From a list of equal length for each field that is known."""
        known = {name: values for name, values in columns.items() if values is not None}
        rows = zip(*known.values(), strict=True)
        return cls(tuple(ScanParameters(**dict(zip(known, row, strict=True))) for row in rows))

    def values(self, name: str) -> tuple[Any, ...] | None:
        """That field of each channel, or None unless all are known."""
        values = tuple(getattr(channel, name) for channel in self.channels)
        return values if values and None not in values else None

    def constant(self, name: str) -> Any:
        """The value that all channels share, or None. Of numbers that jitter, the middle one."""
        values = sorted(self.values(name) or ())
        if not values:
            return None
        jitters = isinstance(values[0], float) and 0 < values[-1] <= _JITTER * values[0]
        return values[len(values) // 2] if jitters or values[0] == values[-1] else None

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
            verdict = None if record.channels else record.is_series
            record = Acquisition((ScanParameters(),) * count, verdict)
        if record.axis_kind not in (None, kind):
            assert record.axis_kind is not None
            record = Acquisition(record.with_values(record.axis_kind, [None] * count).channels)
        if axis is None or len(axis.values) != count:
            return record
        if record.values(axis.kind) != tuple(axis.values):
            record = record.with_values(axis.kind, [float(value) for value in axis.values])
        return replace(record, is_series=True, axis_kind=axis.kind)
