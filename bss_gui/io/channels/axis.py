"""What changes on purpose from one channel to the next: their axis and their order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.io.channels.roles import component_of

Channels = Sequence[ScanParameters]

# In the order in which they sort channels.
KINDS = ("inversion_time", "b_value", "echo_time", "flip_angle", "repetition_time", "wavelength")
_JITTER = 1.1  # Values within this ratio count as one setting.
# The shortest possible TE grows with flip angle and b-value, and TR follows the heartbeat.
_SIDE_EFFECT = 1.5
_LEAST_ECHO_SPACING = 0.2  # Milliseconds. Closer values are one echo time, recomputed.
_USUAL_SHARE = 0.7  # If so many channels share a value, the others are exceptions and no axis.


def value_of(channel: ScanParameters, kind: str) -> float:
    """Scanners leave out a b-value or inversion time that does not apply."""
    return getattr(channel, kind) or 0.0


def varied(channels: Channels) -> list[str]:
    """The parameters that were changed on purpose. Time is not among them."""
    columns = {kind: [value_of(channel, kind) for channel in channels] for kind in KINDS}
    columns = {
        kind: values
        for kind, values in columns.items()
        if len(set(values)) > 1 and (kind in KINDS[:2] or _known(channels, kind))
    }
    if _inversions(channels) > 1:  # TR is often TI plus a fixed pause.
        columns.pop("repetition_time", None)
    ratios = {"repetition_time": _SIDE_EFFECT, "wavelength": 1}
    kinds = [kind for kind in columns if _spans(columns[kind], ratios.get(kind, _JITTER))]
    regular = [kind for kind in kinds if kind == "b_value" or not _has_exceptions(columns[kind])]
    timed = _all_differ(times_of(channels))
    if regular or timed:
        kinds = regular
    if "echo_time" in kinds and not _spans(columns["echo_time"], _SIDE_EFFECT):
        others = [columns[kind] for kind in kinds if kind != "echo_time"]
        if any(_follows(columns["echo_time"], other) for other in others):
            kinds.remove("echo_time")
    echoes = sorted(columns.get("echo_time", [0.0, 0.0]))
    if kinds or (timed and min(b - a for a, b in pairwise(echoes)) < _LEAST_ECHO_SPACING):
        return kinds
    return [kind for kind in columns if kind != "repetition_time" and _all_differ(columns[kind])][
        :1
    ]


def times_of(channels: Channels) -> tuple[float, ...]:
    return Acquisition(tuple(channels)).values("time") or ()


def axis_of(channels: Channels) -> ChannelAxis | None:
    """The axis, if just one thing changes from channel to channel."""
    kinds, times = varied(channels), times_of(channels)
    if len(channels) < 2 or len(kinds) > 1 or _are_named_apart(channels):
        return None
    if not kinds:
        is_diffusion = len({channel.direction for channel in channels}) > 1
        return ChannelAxis("time", times) if _all_differ(times) and not is_diffusion else None
    if any(_is_missing(channel, kinds[0]) for channel in channels):
        return None
    values = tuple(value_of(channel, kinds[0]) for channel in channels)
    # Each b-value returns with each direction. Other values that keep returning are a time series.
    repeats = len(values) / len(set(values))
    most = {"b_value": len(values), "echo_time": 1.5}.get(kinds[0], 3)
    return None if repeats > most and len(set(times)) > 1 else ChannelAxis(kinds[0], values)


def order_of(channels: Channels) -> list[int]:
    """Indices by contrast and then by time. Ties, and diffusion directions, keep their order."""
    kinds, timed = varied(channels), bool(times_of(channels))
    b_values = [value_of(channel, "b_value") for channel in channels]
    has_directions = any(any(channel.direction or ()) for channel in channels)
    if "b_value" in kinds and (has_directions or not _all_differ(b_values)):
        kinds.remove("b_value")

    def rank(index: int) -> tuple:
        channel = channels[index]
        settings = [value_of(channel, kind) for kind in kinds]
        return channel.contrast or "", settings, channel.time if timed else 0

    return sorted(range(len(channels)), key=rank)


def with_axis(data: Dataset) -> Dataset:
    """With the axis that its record gives, and the verdict on whether it is one series."""
    channels = _without_blanks(data.acquisition)
    axis = axis_of(channels)
    is_series = False if _are_unlike(channels) else data.acquisition.is_series
    return replace(data, axis=axis, acquisition=Acquisition(channels, is_series))


def _without_blanks(record: Acquisition) -> tuple[ScanParameters, ...]:
    """Scanners write 0 for what does not apply, and nothing for the b-value of a b = 0 image."""
    for kind in KINDS:
        values = [getattr(channel, kind) for channel in record.channels]
        if 0 in values and not any(values):
            record = record.with_values(kind, [None] * len(values))
        elif kind == "b_value" and None in values and any(values):
            record = record.with_values(
                kind, [None if _is_missing(c, kind) else value_of(c, kind) for c in record.channels]
            )
    return record.channels


def _are_named_apart(channels: Channels) -> bool:
    # One inverted image among others, such as FLAIR beside T2, is a contrast and not a step.
    lone = _inversions(channels) == 1
    kinds = {
        (channel.contrast, component_of(channel.role), lone and bool(channel.inversion_time))
        for channel in channels
    }
    return len(kinds) > 1 or len({channel.sequence for channel in channels} - {None}) > 1


def _are_unlike(channels: Channels) -> bool:
    """A grid, such as each echo at each flip angle, is neither unlike contrasts nor one series."""
    kinds = varied(channels)
    levels = [len({value_of(channel, kind) for channel in channels}) for kind in kinds]
    is_grid = len(levels) == 2 and levels[0] * levels[1] <= len(channels)
    return _are_named_apart(channels) or (len(kinds) > 1 and not is_grid)


def _inversions(channels: Channels) -> int:
    """How many inversion times there are."""
    return len({channel.inversion_time for channel in channels} - {None, 0})


def _is_missing(channel: ScanParameters, kind: str) -> bool:
    """No b-value means 0 only in an image that the scanner described, which has a role."""
    return getattr(channel, kind) is None and (kind != "b_value" or channel.role is None)


def _known(channels: Channels, kind: str) -> bool:
    return all(getattr(channel, kind) is not None for channel in channels)


def _spans(values: Sequence[float], ratio: float) -> bool:
    return max(values) > ratio * min(values) or min(values) < 0


def _all_differ(values: Sequence[float]) -> bool:
    return len(set(values)) == len(values) > 1


def _has_exceptions(values: Sequence[float]) -> bool:
    middle = sorted(values)[len(values) // 2]
    usual = sum(middle / _JITTER**0.5 <= value <= middle * _JITTER**0.5 for value in values)
    return usual >= _USUAL_SHARE * len(values)


def _follows(values: Sequence[float], leader: Sequence[float]) -> bool:
    return len(set(zip(values, leader, strict=True))) == len(set(leader))
