"""Joining several DICOM series as the channels of one dataset: their order, names and grids."""

from dataclasses import replace

import numpy as np

from bss_gui.core.acquisition import ScanParameters
from bss_gui.core.dataset import Dataset, NativeImage
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io.channels.axis import axis_of, order_of
from bss_gui.io.channels.file_words import contrasts_in, names_from_files
from bss_gui.io.channels.labelling import names_of
from bss_gui.io.channels.mri_contrasts import is_exam_protocol
from bss_gui.io.discovery.exam_scans import exam_channels
from bss_gui.io.formats.dicom import order
from bss_gui.io.formats.dicom.channels import Channel
from bss_gui.io.formats.dicom.exam import contrasts_of, exam_scan
from bss_gui.io.formats.dicom.grid import LPS_TO_RAS, Grid, check_on_grid, grid_of
from bss_gui.io.formats.dicom.series import Series
from bss_gui.io.formats.dicom.volume import read_channels


def exam_names(
    selected: list[Series],
    study: list[Series],
    per_series: list[list[Channel]],
    options: LoadOptions,
) -> tuple[list[str], list[str]]:
    """The contrast and the name of each channel, or empty lists if the series are not an exam.

    An exam is a set of different contrasts, such as T1w and FLAIR. `per_series` has the channels of
    each selected series.
    """
    known = contrasts_of(study)
    contrasts = [known.get(series) for series in selected]
    if options.exam is False or not is_exam_protocol(contrasts):
        return [], []
    axis = axis_of(_parameters([channel for members in per_series for channel in members]))
    # Scans that differ only in TE or TR may differ in weighting, but they sample one relaxation
    # curve, and so are not an exam.
    if axis and axis.kind != "time" and "ADC" not in contrasts:
        return [], []
    scans = []
    for series, name, channels in zip(selected, contrasts, per_series, strict=True):
        scan = exam_scan(series, name or series.tags.description or f"Series {series.key}")
        scans.append(replace(scan, channels=_parameters(channels)))
    return exam_channels(scans)


def join_series(
    selected: list[Series], per_series: list[list[Channel]]
) -> tuple[list[Channel], list[str]]:
    """Return the channels of series that do not form an exam, and their names.

    They are sorted along their axis, such as echo time, if they have one. Otherwise they follow the
    order of the series, and are named by description, file name or series number.
    """
    channels = [channel for members in per_series for channel in members]
    parameters = _parameters(channels)
    if axis_of(parameters):
        axis_order = order_of(parameters) if len(selected) > 1 else range(len(channels))
        return [channels[i] for i in axis_order], names_of([parameters[i] for i in axis_order])
    if len(selected) == 1 and len(channels) > 1:
        return channels, names_of(parameters)
    descriptions: list[str | None] = [series.tags.description for series in selected]
    stems = [members[0].frames[0].file.pixels.path.stem for members in per_series]
    file_contrasts = contrasts_in(names_from_files(stems))
    names = []
    for index, (series, members) in enumerate(zip(selected, per_series, strict=True)):
        unique = (
            titles[index]
            for titles in (descriptions, file_contrasts)
            if titles.count(titles[index]) == 1
        )
        title = next(filter(None, unique), f"Series {series.key}")
        names += [f"{title}, {name}" if name else title for name in names_of(_parameters(members))]
    return channels, names


def _parameters(channels: list[Channel]) -> list[ScanParameters]:
    return order.timed_parameters([channel.frames[0] for channel in channels])


def channel_grids(
    channels: list[Channel], per_series: list[list[Channel]], may_resample: bool
) -> list[Grid]:
    """The grid of each channel. Channels that lie on the same grid share one object.

    Series on different grids are an error unless `may_resample` is true.
    """
    try:
        return [_common_grid(channels)] * len(channels)
    except BssError:
        grids = [_common_grid(members) for members in per_series]
        if not (may_resample and all(grid.oriented for grid in grids)):
            raise
    return [grid for grid, members in zip(grids, per_series, strict=True) for _ in members]


def native_image(channel: Channel, grid: Grid) -> NativeImage:
    """Read a channel on the grid on which it was acquired, before any resampling."""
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
