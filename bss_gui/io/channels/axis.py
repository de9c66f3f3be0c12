"""Finds the acquisition parameter that varies across the channels, and orders them by it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.io.channels.roles import component_of

Channels = Sequence[ScanParameters]

# The parameters, in the order of priority by which channels are sorted.
KINDS = ("inversion_time", "b_value", "echo_time", "flip_angle", "repetition_time", "wavelength")
_OPTIONAL_KINDS = ("inversion_time", "b_value")  # Scanners omit these where they are not used.
_SAME_VALUE_RATIO = 1.1  # Values within this ratio of each other count as the same setting.
# TE and TR can vary by this ratio as a side effect: the minimum TE grows with the flip angle and
# b-value, and a gated TR follows the heartbeat.
_DEPENDENT_RATIO = 1.5
# In milliseconds. Closer values are one echo time with rounding differences.
_MIN_ECHO_SPACING = 0.2
# If this fraction of the channels share a value, the others are outliers and form no axis.
_DOMINANT_FRACTION = 0.7
# If each value of a parameter occurs more often than this on average, at different times, the scan
# is a time series that cycles through the values. A b-value may repeat, once for each direction.
_MAX_REPEATS = 3
_MAX_REPEATS_BY_KIND = {"echo_time": 1.5, "b_value": math.inf}


def value_of(channel: ScanParameters, kind: str) -> float:
    """The parameter's value, or 0 if it is missing, as an unused b-value or inversion time is."""
    return getattr(channel, kind) or 0.0


def varied_parameters(channels: Channels) -> list[str]:
    """The names of the parameters, other than time, that were deliberately varied.

    Small differences, outliers and changes that merely follow another parameter are ignored, unless
    nothing else distinguishes the channels.
    """
    columns = {kind: [value_of(channel, kind) for channel in channels] for kind in KINDS}
    columns = {
        kind: values
        for kind, values in columns.items()
        if len(set(values)) > 1 and (kind in _OPTIONAL_KINDS or _is_always_known(channels, kind))
    }
    if _count_inversion_times(channels) > 1:  # TR is often TI plus a fixed pause.
        columns.pop("repetition_time", None)
    ratios = {"repetition_time": _DEPENDENT_RATIO, "wavelength": 1}
    kinds = [k for k in columns if _range_exceeds(columns[k], ratios.get(k, _SAME_VALUE_RATIO))]
    # A single b = 0 image among many directions is deliberate, and not an outlier.
    without_outliers = [
        kind for kind in kinds if kind == "b_value" or not _is_nearly_constant(columns[kind])
    ]
    has_times = _all_differ(times_of(channels))
    if without_outliers or has_times:
        kinds = without_outliers
    if "echo_time" in kinds and not _range_exceeds(columns["echo_time"], _DEPENDENT_RATIO):
        other_columns = [columns[kind] for kind in kinds if kind != "echo_time"]
        if any(_is_determined_by(columns["echo_time"], other) for other in other_columns):
            kinds.remove("echo_time")
    if kinds:
        return kinds
    # Only small differences remain. They are jitter in a time series, unless they are distinct
    # echoes. Otherwise the first parameter that is different in every channel counts.
    echo_gaps = [b - a for a, b in pairwise(sorted(columns.get("echo_time", ())))]
    if has_times and min(echo_gaps, default=0) < _MIN_ECHO_SPACING:
        return []
    distinct = [
        kind for kind in columns if kind != "repetition_time" and _all_differ(columns[kind])
    ]
    return distinct[:1]


def has_similar_settings(channel: ScanParameters, other: ScanParameters) -> bool:
    """Whether two channels have the same flip angle and TR, apart from variations due to gating."""
    return not any(
        _range_exceeds([value_of(channel, kind), value_of(other, kind)], _DEPENDENT_RATIO)
        for kind in ("flip_angle", "repetition_time")
        if _is_always_known([channel, other], kind)
    )


def times_of(channels: Channels) -> tuple[float, ...]:
    """Each channel's acquisition time in seconds, or nothing if any is unknown."""
    return Acquisition(tuple(channels)).values("time") or ()


def axis_of(channels: Channels) -> ChannelAxis | None:
    """The channel axis, or None unless exactly one parameter varies across the channels."""
    kinds, times = varied_parameters(channels), times_of(channels)
    if len(channels) < 2 or len(kinds) > 1 or _differ_in_contrast(channels):
        return None
    if not kinds:
        is_diffusion = len({channel.direction for channel in channels}) > 1
        return ChannelAxis("time", times) if _all_differ(times) and not is_diffusion else None
    if any(_is_missing(channel, kinds[0]) for channel in channels):
        return None
    values = tuple(value_of(channel, kinds[0]) for channel in channels)
    repeats = len(values) / len(set(values))
    max_repeats = _MAX_REPEATS_BY_KIND.get(kinds[0], _MAX_REPEATS)
    return None if repeats > max_repeats and len(set(times)) > 1 else ChannelAxis(kinds[0], values)


def order_of(channels: Channels) -> list[int]:
    """The channels' indices, sorted by contrast, varied parameters and time.

    Ties keep their order. A diffusion scan with directions or repeated b-values is not sorted by
    b-value, so that it stays in the order of its gradient table.
    """
    kinds, has_times = varied_parameters(channels), bool(times_of(channels))
    b_values = [value_of(channel, "b_value") for channel in channels]
    has_directions = any(any(channel.direction or ()) for channel in channels)
    if "b_value" in kinds and (has_directions or not _all_differ(b_values)):
        kinds.remove("b_value")

    def sort_key(index: int) -> tuple:
        channel = channels[index]
        settings = [value_of(channel, kind) for kind in kinds]
        return channel.contrast or "", settings, channel.time if has_times else 0

    return sorted(range(len(channels)), key=sort_key)


def with_axis(data: Dataset) -> Dataset:
    """The data with the axis that its parameters imply, and with `is_series` updated."""
    channels = _normalise_unset(data.acquisition)
    axis = axis_of(channels)
    is_series = False if _are_distinct_contrasts(channels) else data.acquisition.is_series
    return replace(data, axis=axis, acquisition=Acquisition(channels, is_series))


def with_axis_kind(data: Dataset, kind: str) -> Dataset:
    """The data with an axis of the kind that the user named without giving its values.

    The values are those that the files record for that kind, or the trigger times of a Look-Locker
    scan, or those of the present axis if it has the same unit. Otherwise they remain unknown,
    because frame times in seconds, for instance, say nothing about echo times.
    """
    acquisition = Acquisition(data.acquisition.channels, is_series=True)
    if data.axis and data.axis.kind == kind:
        return data
    if kind == "inversion_time" and not _varies(acquisition, kind):
        acquisition = _with_triggers_as_inversion_times(acquisition)
    if _varies(acquisition, kind):
        axis = ChannelAxis(kind, acquisition.values(kind) or ())
        return replace(data, axis=axis, acquisition=acquisition)
    if data.axis and (renamed := ChannelAxis(kind, data.axis.values)).unit == data.axis.unit:
        return replace(data, axis=renamed)
    return replace(data, axis=None, acquisition=acquisition)


def _varies(acquisition: Acquisition, kind: str) -> bool:
    return len(set(acquisition.values(kind) or ())) > 1


def _with_triggers_as_inversion_times(acquisition: Acquisition) -> Acquisition:
    if not _varies(acquisition, "trigger_time"):
        return acquisition
    channels = []
    for channel in acquisition.channels:
        channel = channel.with_value("inversion_time", channel.trigger_time)
        if triggers := dict(channel.slice_values).get("trigger_time"):
            slice_values = (*channel.slice_values, ("inversion_time", triggers))
            channel = replace(channel, slice_values=slice_values)
        channels.append(channel)
    return replace(acquisition, channels=tuple(channels))


def _normalise_unset(acquisition: Acquisition) -> tuple[ScanParameters, ...]:
    """Scanners write 0 for a parameter that does not apply, and omit the b-value if it is 0."""
    for kind in KINDS:
        values = [getattr(channel, kind) for channel in acquisition.channels]
        if 0 in values and not any(values):
            acquisition = acquisition.with_values(kind, [None] * len(values))
        elif kind == "b_value" and None in values and any(values):
            values = [
                None if _is_missing(c, kind) else c.b_value or 0.0 for c in acquisition.channels
            ]
            acquisition = acquisition.with_values(kind, values)
    return acquisition.channels


def _differ_in_contrast(channels: Channels) -> bool:
    """Whether the channels differ in their named contrast, component or sequence type."""
    # A single inversion-recovery image, such as FLAIR beside T2, is a contrast of its own.
    has_one_inversion = _count_inversion_times(channels) == 1
    kinds = {
        (c.contrast, component_of(c.role), has_one_inversion and bool(c.inversion_time))
        for c in channels
    }
    return len(kinds) > 1 or len({channel.sequence for channel in channels} - {None}) > 1


def _are_distinct_contrasts(channels: Channels) -> bool:
    """Whether the channels are unrelated contrasts and not one series.

    A full grid of two parameters, such as every echo at every flip angle, does not count as such.
    """
    kinds = varied_parameters(channels)
    levels = [len({value_of(channel, kind) for channel in channels}) for kind in kinds]
    is_grid = len(levels) == 2 and levels[0] * levels[1] <= len(channels)
    return _differ_in_contrast(channels) or (len(kinds) > 1 and not is_grid)


def _count_inversion_times(channels: Channels) -> int:
    """The number of distinct non-zero inversion times."""
    return len({channel.inversion_time for channel in channels} - {None, 0})


def _is_missing(channel: ScanParameters, kind: str) -> bool:
    """Whether the parameter is unknown.

    Scanners omit a b-value of 0, so it is not unknown in an image that has a scanner's header or a
    sidecar. Those images are the ones with a role.
    """
    return getattr(channel, kind) is None and (kind != "b_value" or channel.role is None)


def _is_always_known(channels: Channels, kind: str) -> bool:
    return all(getattr(channel, kind) is not None for channel in channels)


def _range_exceeds(values: Sequence[float], ratio: float) -> bool:
    """Whether the maximum exceeds `ratio` times the minimum. Negative values always count."""
    return max(values) > ratio * min(values) or min(values) < 0


def _all_differ(values: Sequence[float]) -> bool:
    return len(set(values)) == len(values) > 1


def _is_nearly_constant(values: Sequence[float]) -> bool:
    """Whether most of the values are close to their median."""
    median = sorted(values)[len(values) // 2]
    ratio = _SAME_VALUE_RATIO**0.5
    near_median = sum(median / ratio <= value <= median * ratio for value in values)
    return near_median >= _DOMINANT_FRACTION * len(values)


def _is_determined_by(values: Sequence[float], other: Sequence[float]) -> bool:
    """Whether equal values of the other parameter always go with equal values of this one."""
    return len(set(zip(values, other, strict=True))) == len(set(other))
