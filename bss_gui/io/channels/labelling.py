"""The last step of loading, which labels the channels and applies the user's overrides."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.channels.axis import (
    times_of,
    value_of,
    varied_parameters,
    with_axis,
    with_axis_kind,
)

_LABEL_FORMATS = {
    "inversion_time": "TI {:g} ms",
    "b_value": "b {:g}",
    "echo_time": "TE {:g} ms",
    "flip_angle": "Flip {:g}°",
    "repetition_time": "TR {:g} ms",
    "wavelength": "{:g} nm",
}


def label_channels(data: Dataset, options: LoadOptions) -> Dataset:
    """Infer the axis and names, then apply the channel order, sampling rate and axis options."""
    data = _with_default_names(with_axis(data))
    if order := options.channel_order:
        if max(order) > data.n_channels or len(set(order)) < len(order):
            raise BssError(
                f"The channel order must list channels from 1 to {data.n_channels}, each at most "
                f"once, not {', '.join(map(str, order))}."
            )
        data = data.with_channels([number - 1 for number in order])
        # A subset, such as one echo of a dynamic scan, may have an axis that the whole lacks.
        if data.acquisition.is_series is None:
            data = with_axis(data)
    if options.sample_rate and data.is_signal:
        data = replace(data, sample_rate=options.sample_rate)
    return _with_user_axis(data, options.axis_kind, options.channel_times)


def _with_default_names(data: Dataset) -> Dataset:
    """Name unnamed channels by the parameters that distinguish them, unless there is an axis."""
    channels = data.acquisition.channels
    is_numbered = data.channel_names == replace(data, channel_names=()).channel_names
    channels_differ = (
        varied_parameters(channels) or len({(c.role, c.contrast) for c in channels}) > 1
    )
    if data.axis is None and is_numbered and channels_differ:
        return replace(data, channel_names=tuple(names_of(channels)))
    return data


def _with_user_axis(data: Dataset, kind: str | None, values: tuple[float, ...] | None) -> Dataset:
    """Override the inferred axis with the kind and values that the user gave, if any."""
    channels = data.acquisition.channels
    if kind == "contrast":
        return replace(data, axis=None, acquisition=Acquisition(channels, is_series=False))
    if values and len(values) != data.n_channels:
        raise BssError(
            f"There are {len(values)} channel times for {data.n_channels} channels. "
            "Give one for each channel that is opened."
        )
    if values:
        kind = kind or (data.axis.kind if data.axis else "time")
        return replace(data, axis=ChannelAxis(kind, values))
    return with_axis_kind(data, kind) if kind else data


def names_of(channels: Sequence[ScanParameters]) -> list[str]:
    """Name sorted channels by what distinguishes them, such as "TE 10 ms".

    A single channel gets an empty name.
    """
    kinds, times = varied_parameters(channels), times_of(channels)
    labels = [
        [_LABEL_FORMATS[kind].format(value_of(parameters, kind)) for kind in kinds]
        for parameters in channels
    ]
    for field in ("contrast", "role"):
        words = [getattr(channel, field) or "" for channel in channels]
        for label, word in zip(labels, words if len(set(words)) > 1 else (), strict=False):
            label.insert(0, word[:1].upper() + word[1:])
    # Channels with the same label are told apart by their times if possible, or else are numbered.
    totals, seen = Counter(map(tuple, labels)), Counter[tuple]()
    label_times = set(zip(map(tuple, labels), times, strict=False))
    use_times = "b_value" not in kinds and len(label_times) == len(labels)
    for index, label in enumerate(labels):
        if totals[key := tuple(label)] > 1:
            seen[key] += 1
            count = f"{'image' if any(label) else 'Image'} {seen[key]}"
            label.append(f"{times[index]:.10g} s" if use_times else count)
    names = [", ".join(filter(None, label)) for label in labels]
    return [name or f"Image {i}" for i, name in enumerate(names, 1)] if len(names) > 1 else names
