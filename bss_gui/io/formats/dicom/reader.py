"""Reading DICOM files as a dataset."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, NativeImage, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.layout import Layout
from bss_gui.core.load_options import LoadOptions, MissingSeries
from bss_gui.core.progress import tracked
from bss_gui.io.channels.axis import axis_of, order_of
from bss_gui.io.channels.file_words import contrasts_in, names_from_files
from bss_gui.io.channels.labelling import names_of
from bss_gui.io.channels.mri_contrasts import is_exam_protocol, unique_names
from bss_gui.io.discovery.reference_grid import (
    default_reference,
    on_reference_grid,
    requested_reference,
    slice_plane,
)
from bss_gui.io.formats.dicom import choice, order
from bss_gui.io.formats.dicom.channels import Channel, acquisition_of, channels_of
from bss_gui.io.formats.dicom.exam import check_one_patient, contrast_of
from bss_gui.io.formats.dicom.grid import LPS_TO_RAS, Grid, check_on_grid, grid_of
from bss_gui.io.formats.dicom.scan import Scan, scan
from bss_gui.io.formats.dicom.series import Series, group
from bss_gui.io.formats.dicom.study import HEADER_KEY, study_of
from bss_gui.io.formats.dicom.volume import blocks_of, read_channels

T = TypeVar("T")
ChannelSorter = Callable[[Series, str, list[str]], list[Channel]]


def read(files: Sequence[Path], options: LoadOptions) -> Dataset:
    """Read the series that `options` names, or else the only plausible group of series."""
    return read_scan(scan(files), options, channels_of)


def read_scan(found: Scan, options: LoadOptions, sort: ChannelSorter) -> Dataset:
    """Choose among the scanned series, sort their frames into channels, and read the pixels."""
    if not found.frames:
        raise _nothing_to_open(found)
    series = group(found.frames)
    if len(series) == 1:
        chosen = choice.find_series(series, options.series) if options.series else series
        return _open(chosen, series, found, options, sort)
    return _open_among(series, found, options, sort)


def _open_among(
    series: list[Series], found: Scan, options: LoadOptions, sort: ChannelSorter
) -> Dataset:
    """Open one or more of several series, and attach the choice of series to the result."""
    sets = [] if options.series else choice.likely_sets(series, options)
    question = choice.series_choice(series, sets[0] if sets else ())
    if not options.series and len(sets) != 1:
        raise choice.ambiguity_error(f"There are {len(series)} series.", series, question)
    try:
        chosen = choice.find_series(series, options.series) if options.series else sets[0]
        data = _open(chosen, series, found, options, sort)
    except MissingSeries:
        raise
    except BssError as error:  # Another choice of series may work, so offer them.
        raise choice.ambiguity_error(str(error), series, question) from error
    question = replace(question, chosen=tuple(one.key for one in chosen))
    return replace(data, origin=replace(data.origin, choices=(question, *data.origin.choices)))


def _open(
    chosen: list[Series],
    series: list[Series],
    found: Scan,
    options: LoadOptions,
    sort: ChannelSorter,
) -> Dataset:
    others = [one for one in series if one not in chosen]
    _check_damaged_files(chosen, others, found, options)
    notes: list[str] = []
    per_series = [
        sort(one, choice.wanted_component(one, options), notes)
        for one in tracked(chosen, "Sorting DICOM images")
    ]
    contrasts = _exam_contrasts(chosen, per_series, options)
    channels, names = _join_series(chosen, per_series, contrasts)
    acquisition = acquisition_of(channels)
    if contrasts:
        acquisition = acquisition.with_values("contrast", _repeated(contrasts, per_series))
    if options.exam is not False:
        check_one_patient(chosen)
    # The steps of one measurement, such as its echoes, are never resampled to match each other.
    may_resample = options.exam is not False and not axis_of(acquisition.channels)
    grids = _grids(channels, per_series, may_resample)
    if options.reference:
        reference = requested_reference(options.reference, len(channels))
    else:
        known = [scan.contrast for scan in acquisition.channels]
        reference = default_reference(known, [grid.lps for grid in grids])
    grid, is_one_grid = grids[reference], len(set(grids)) == 1
    if is_one_grid:
        stored, slopes, intercepts = read_channels(channels, notes)
    else:  # These values are a placeholder until the series have been resampled.
        stored, slopes, intercepts = np.zeros((len(channels), 1, 1, 1)), None, None
    frames = (frame for channel in channels for frame in (*channel.frames, *channel.imaginary))
    # The reference comes first, because a reopened project takes the study from the first file.
    used = {frame.file.pixels.path: frame.file for frame in (grid.first, *frames)}
    aliases = choice.aliases(series)
    origin = Origin(
        files=tuple(used),
        format="DICOM",
        notes=tuple(dict.fromkeys([*_geometry_notes(chosen, grid, found), *notes])),
        skipped=(
            *found.skipped,
            *(f"{damage.path.name}: damaged" for damage in found.damaged),
            *(f"{one.title}: not chosen" for one in others),
        ),
        series={one.key: aliases[one.key] for one in chosen},
        header={HEADER_KEY: study_of(grid.first, list(used.values()))},
        layout=Layout(tuple(map(blocks_of, channels)), options),
    )
    data = Dataset(
        stored,
        slopes,
        intercepts,
        affine=LPS_TO_RAS @ grid.lps,
        oriented=grid.oriented,
        channel_names=tuple(names),
        acquisition=acquisition,
        reference_channel=reference,
        name=_name(chosen),
        origin=origin,
    )
    if not is_one_grid:
        images = list(map(_native_image, tracked(channels), grids))
        data = on_reference_grid(data, images, reference)
    return choice.other_components(chosen, options).noted_in(data)


def _exam_contrasts(
    chosen: list[Series], per_series: list[list[Channel]], options: LoadOptions
) -> list[str]:
    """The contrast of each series if they form an exam, and otherwise an empty list."""
    found = [contrast_of(one) for one in chosen]
    if options.exam is False or not is_exam_protocol(found):
        return []
    firsts = [channel.frames[0] for members in per_series for channel in members]
    axis = axis_of(order.timed_parameters(firsts))
    # Scans that differ only in TE or TR go from one weighting to another, but are a series.
    if axis and axis.kind != "time" and "ADC" not in found:
        return []
    return [
        name or one.tags.description or f"Series {one.key}"
        for name, one in zip(found, chosen, strict=True)
    ]


def _repeated(items: Sequence[T], per_series: list[list[Channel]]) -> list[T]:
    """Turn one item for each series into one for each channel."""
    return [item for item, members in zip(items, per_series, strict=True) for _ in members]


def _join_series(
    chosen: list[Series], per_series: list[list[Channel]], contrasts: list[str]
) -> tuple[list[Channel], list[str]]:
    """Return the channels of all chosen series, and their names.

    They are sorted along their axis, such as echo time, if they have one. Otherwise they follow the
    order of the series, and are named by contrast, description, file name
    or series number.
    """
    channels = [channel for members in per_series for channel in members]
    limits.check_count(len(channels), limits.MAX_CHANNELS, "channels")
    records = order.timed_parameters([channel.frames[0] for channel in channels])
    if contrasts:
        return channels, _exam_names(contrasts, per_series)
    if axis_of(records):
        along = order_of(records) if chosen[1:] else range(len(channels))
        return [channels[i] for i in along], names_of([records[i] for i in along])
    descriptions = Counter(one.tags.description for one in chosen)
    stems = [members[0].frames[0].file.pixels.path.stem for members in per_series]
    by_file = contrasts_in(names_from_files(stems))
    names = []
    for one, members, contrast in zip(chosen, per_series, by_file, strict=True):
        label = one.tags.description if descriptions[one.tags.description] == 1 else ""
        label = label or (contrast if contrast and by_file.count(contrast) == 1 else "")
        title = (label or f"Series {one.key}") if len(chosen) > 1 or len(members) == 1 else ""
        for name in names_of(order.timed_parameters([channel.frames[0] for channel in members])):
            names.append(", ".join(filter(None, [title, name])))
    return channels, names


def _exam_names(contrasts: list[str], per_series: list[list[Channel]]) -> list[str]:
    names, planes = [], []
    for contrast, members in zip(contrasts, per_series, strict=True):
        for own in names_of(order.timed_parameters([channel.frames[0] for channel in members])):
            names.append(", ".join(filter(None, [contrast, own])))
            planes.append(slice_plane(grid_of(members[0].frames).lps))
    return unique_names(names, planes)


def _grids(
    channels: list[Channel], per_series: list[list[Channel]], may_resample: bool
) -> list[Grid]:
    """The grid of each channel. It is one object if they all lie on the same grid."""
    try:
        return [_common_grid(channels)] * len(channels)
    except BssError:
        grids = [_common_grid(members) for members in per_series]
        if not (may_resample and all(grid.oriented for grid in grids)):
            raise
    return _repeated(grids, per_series)


def _native_image(channel: Channel, grid: Grid) -> NativeImage:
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


def _check_damaged_files(
    chosen: list[Series], others: list[Series], found: Scan, options: LoadOptions
) -> None:
    """Raise an error for a damaged file, unless it certainly belongs to another series."""
    uids = {one.tags.uid for one in chosen}
    for damage in found.damaged:
        if damage.series_uid is None:
            folders = {frame.file.pixels.path.parent for one in chosen for frame in one.frames}
            elsewhere = damage.path.parent not in folders and bool(options.series or others)
        else:
            is_other = any(one.tags.uid == damage.series_uid for one in others)
            elsewhere = damage.series_uid not in uids and bool(options.series or is_other)
        if not elsewhere:
            raise BssError(damage.message)


def _geometry_notes(chosen: list[Series], grid: Grid, found: Scan) -> list[str]:
    """Tell the user what had to be assumed about the geometry."""
    notes = []
    for one in chosen:
        if (layout := found.mosaics.get(one.tags.uid)) and layout.direction is None:
            notes.append(
                "The mosaic's Siemens header was removed, so its slices are taken to run along "
                "the normal. Check that the volume is not mirrored."
            )
    if not grid.oriented:
        notes.append("The files give no position in the patient, so directions are unknown.")
    if not grid.first.plane.spacing:
        notes.append("The files give no pixel size, so it is taken as 1 mm.")
    return notes


def _name(chosen: list[Series]) -> str:
    if len(chosen) == 1:
        return chosen[0].title
    keys = [one.key for one in chosen]
    return f"Series {', '.join(keys if len(keys) < 5 else [*keys[:2], '…', keys[-1]])}"


def _nothing_to_open(found: Scan) -> BssError:
    if found.damaged:
        return BssError(found.damaged[0].message)
    more = f"; and {len(found.skipped) - 3} more" if len(found.skipped) > 3 else ""
    listing = f" ({'; '.join(found.skipped[:3])}{more})" if found.skipped else ""
    return BssError(
        f"There is no image or signal here that can be opened{listing}. Choose the folder that "
        "holds the scanner's images, or a file in one of the formats that the manual lists."
    )
