"""Joining several DICOM series as the channels of one dataset: their order, names and grids."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, NativeImage
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io.channels.axis import axis_of, order_of
from bss_gui.io.channels.file_words import contrasts_in, names_from_files
from bss_gui.io.channels.labelling import names_of
from bss_gui.io.channels.mri_contrasts import is_exam_protocol, unique_names
from bss_gui.io.discovery.reference_grid import slice_plane
from bss_gui.io.formats.dicom import order
from bss_gui.io.formats.dicom.channels import Channel
from bss_gui.io.formats.dicom.exam import contrast_of
from bss_gui.io.formats.dicom.grid import LPS_TO_RAS, Grid, check_on_grid, grid_of
from bss_gui.io.formats.dicom.series import Series
from bss_gui.io.formats.dicom.volume import read_channels

T = TypeVar("T")


def exam_contrasts(
    selected_series: list[Series], per_series: list[list[Channel]], options: LoadOptions
) -> list[str]:
    """The contrast of each series if they form an exam, and otherwise an empty list."""
    contrasts = [contrast_of(series) for series in selected_series]
    if options.exam is False or not is_exam_protocol(contrasts):
        return []
    first_frames = [channel.frames[0] for members in per_series for channel in members]
    axis = axis_of(order.timed_parameters(first_frames))
    # Scans that differ only in TE or TR go from one weighting to another, but are a series.
    if axis and axis.kind != "time" and "ADC" not in contrasts:
        return []
    return [
        name or series.tags.description or f"Series {series.key}"
        for name, series in zip(contrasts, selected_series, strict=True)
    ]


def for_each_channel(items: Sequence[T], per_series: list[list[Channel]]) -> list[T]:
    """Turn one item for each series into one for each channel."""
    return [item for item, members in zip(items, per_series, strict=True) for _ in members]


def join_series(
    selected_series: list[Series], per_series: list[list[Channel]], contrasts: list[str]
) -> tuple[list[Channel], list[str]]:
    """Return the channels of all chosen series, and their names.

    They are sorted along their axis, such as echo time, if they have one. Otherwise they follow the
    order of the series, and are named by contrast, description, file name or series number.
    """
    channels = [channel for members in per_series for channel in members]
    limits.check_count(len(channels), limits.MAX_CHANNELS, "channels")
    parameters = order.timed_parameters([channel.frames[0] for channel in channels])
    if contrasts:
        return channels, _exam_names(contrasts, per_series)
    if axis_of(parameters):
        axis_order = order_of(parameters) if len(selected_series) > 1 else range(len(channels))
        return [channels[i] for i in axis_order], names_of([parameters[i] for i in axis_order])
    descriptions = Counter(series.tags.description for series in selected_series)
    stems = [members[0].frames[0].file.pixels.path.stem for members in per_series]
    file_contrasts = contrasts_in(names_from_files(stems))
    names = []
    for series, members, contrast in zip(selected_series, per_series, file_contrasts, strict=True):
        label = series.tags.description if descriptions[series.tags.description] == 1 else ""
        label = label or (contrast if contrast and file_contrasts.count(contrast) == 1 else "")
        title = (
            (label or f"Series {series.key}")
            if len(selected_series) > 1 or len(members) == 1
            else ""
        )
        for name in names_of(order.timed_parameters([channel.frames[0] for channel in members])):
            names.append(", ".join(filter(None, [title, name])))
    return channels, names


def _exam_names(contrasts: list[str], per_series: list[list[Channel]]) -> list[str]:
    names, planes = [], []
    for contrast, members in zip(contrasts, per_series, strict=True):
        for channel_name in names_of(
            order.timed_parameters([channel.frames[0] for channel in members])
        ):
            names.append(", ".join(filter(None, [contrast, channel_name])))
            planes.append(slice_plane(grid_of(members[0].frames).lps))
    return unique_names(names, planes)


def channel_grids(
    channels: list[Channel], per_series: list[list[Channel]], may_resample: bool
) -> list[Grid]:
    """The grid of each channel. It is one object if they all lie on the same grid."""
    try:
        return [_common_grid(channels)] * len(channels)
    except BssError:
        grids = [_common_grid(members) for members in per_series]
        if not (may_resample and all(grid.oriented for grid in grids)):
            raise
    return for_each_channel(grids, per_series)


def native_image(channel: Channel, grid: Grid) -> NativeImage:
    values = Dataset(*read_channels([channel], notes=[])).read(0, dtype=np.float32)
    return NativeImage(values, LPS_TO_RAS @ grid.lps)


def _common_grid(channels: list[Channel]) -> Grid:
    """The grid of the first channel, after checking that all the others lie on it."""
    grid = grid_of(channels[0].frames)
    for channel in tracked(channels, "Sorting DICOM images"):
        for frames in filter(None, (channel.frames, channel.imaginary)):
            if len(frames) != grid.n_slices:
                grid_of(frames)  # If a slice is missing, this raises an error that says where.
            check_on_grid(grid, frames)
    return grid
