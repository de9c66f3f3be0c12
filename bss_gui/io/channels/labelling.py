"""The last step of opening: the axis that the record gives, and the user's corrections to it."""

from dataclasses import replace

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.channels.axis import varied, with_axis
from bss_gui.io.channels.naming import names_of


def labelled(data: Dataset, options: LoadOptions) -> Dataset:
    """With the options that mean the same for every format."""
    data = _named(with_axis(data))
    if order := options.channel_order:
        if max(order) > data.n_channels or len(set(order)) < len(order):
            raise BssError(
                f"The channel order must list channels from 1 to {data.n_channels}, each at most "
                f"once, not {', '.join(map(str, order))}."
            )
        data = data.with_channels([number - 1 for number in order])
        if data.acquisition.is_series is None:  # One echo of a multi-echo dynamic scan has an axis.
            data = with_axis(data)
    if options.sample_rate and data.is_signal:
        data = replace(data, sample_rate=options.sample_rate)
    return _corrected(data, options.axis_kind, options.channel_times)


def _named(data: Dataset) -> Dataset:
    """Where no axis labels the volumes of one file, what tells them apart becomes their names."""
    channels = data.acquisition.channels
    is_numbered = data.channel_names == replace(data, channel_names=()).channel_names
    differ = varied(channels) or len({channel.role for channel in channels}) > 1
    if data.axis is None and is_numbered and differ:
        return replace(data, channel_names=tuple(names_of(channels)))
    return data


def _corrected(data: Dataset, kind: str | None, values: tuple[float, ...] | None) -> Dataset:
    channels = data.acquisition.channels
    if kind == "contrast":
        return replace(data, axis=None, acquisition=Acquisition(channels, is_series=False))
    if values and len(values) != data.n_channels:
        raise BssError(
            f"There are {len(values)} channel times for {data.n_channels} channels. "
            "Give one for each channel that is opened."
        )
    if kind and not values and len(set(recorded := data.acquisition.values(kind) or ())) > 1:
        return replace(data, axis=ChannelAxis(kind, recorded), acquisition=Acquisition(channels))
    if values := values or (data.axis.values if data.axis else None):
        kind = kind or (data.axis.kind if data.axis else "time")
        return replace(data, axis=ChannelAxis(kind, values))
    return replace(data, acquisition=Acquisition(channels, is_series=True)) if kind else data
