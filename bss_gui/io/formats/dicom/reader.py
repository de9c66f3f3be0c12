"""Reading DICOM files as a dataset."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.layout import Layout
from bss_gui.core.load_options import LoadOptions, MissingSeries
from bss_gui.core.progress import tracked
from bss_gui.io.channels.axis import axis_of
from bss_gui.io.discovery.exam_scans import default_reference, with_exam_note
from bss_gui.io.discovery.reading import with_choice
from bss_gui.io.discovery.reference_grid import (
    on_reference_grid,
    requested_reference,
)
from bss_gui.io.formats.dicom import choice
from bss_gui.io.formats.dicom.channels import Channel, acquisition_of, channels_of
from bss_gui.io.formats.dicom.exam import check_one_patient, contrasts_of
from bss_gui.io.formats.dicom.grid import LPS_TO_RAS, Grid
from bss_gui.io.formats.dicom.inventory import Inventory, read_headers
from bss_gui.io.formats.dicom.joining import (
    channel_grids,
    exam_names,
    join_series,
    native_image,
)
from bss_gui.io.formats.dicom.series import Series, group_into_series
from bss_gui.io.formats.dicom.study import study_header
from bss_gui.io.formats.dicom.volume import blocks_of, read_channels
from bss_gui.io.formats.registry import READABLE

# It has the signature of `channels_of`. Projects of format 1 are reopened with their own sorter.
ChannelSorter = Callable[[Series, str, list[str]], list[Channel]]


def read(files: Sequence[Path], options: LoadOptions) -> Dataset:
    """Read the series that `options` names, or else the only plausible group of series."""
    return read_inventory(read_headers(files), options, channels_of)


def read_inventory(
    inventory: Inventory, options: LoadOptions, sort_channels: ChannelSorter
) -> Dataset:
    """Choose among the inventory's series, sort their frames into channels, and read the pixels."""
    if not inventory.frames:
        raise _nothing_to_open_error(inventory)
    study = group_into_series(inventory.frames)
    if len(study) == 1:
        selected = choice.find_series(study, options.series) if options.series else study
        return _read_series(selected, study, inventory, options, sort_channels)
    selected, skipped_exam = ([], []) if options.series else choice.default_series(study, options)
    try:
        selected = selected or choice.find_series(study, options.series or ())
        data = _read_series(selected, study, inventory, options, sort_channels)
    except MissingSeries:
        raise
    except BssError as error:  # Another choice of series may work, so they are offered.
        raise choice.ambiguity_error(str(error), study, selected) from error
    data = with_choice(data, choice.series_choice(study, selected))
    if set(skipped_exam) <= set(selected):
        return data
    contrasts, keys = contrasts_of(study), ",".join(member.key for member in skipped_exam)
    return with_exam_note(data, [contrasts[member] for member in skipped_exam], f"series {keys}")


def _read_series(
    selected: list[Series],
    study: list[Series],
    inventory: Inventory,
    options: LoadOptions,
    sort_channels: ChannelSorter,
) -> Dataset:
    """Read the selected series as one dataset, resampling them if they lie on different grids."""
    unselected = [member for member in study if member not in selected]
    _check_damaged_files(selected, unselected, inventory, options)
    notes: list[str] = []
    per_series = [
        sort_channels(member, choice.wanted_component(member, options), notes)
        for member in tracked(selected, "Sorting DICOM images")
    ]
    channels = [channel for members in per_series for channel in members]
    limits.check_count(len(channels), limits.MAX_CHANNELS, "channels")
    contrasts, names = exam_names(selected, study, per_series, options)
    if not contrasts:
        channels, names = join_series(selected, per_series)
    acquisition = acquisition_of(channels)
    if contrasts:
        acquisition = acquisition.with_values("contrast", contrasts)
    if options.exam is not False:
        check_one_patient(selected)
    # The volumes of one acquisition, such as its echoes, must share a grid, and are not resampled.
    may_resample = options.exam is not False and not axis_of(acquisition.channels)
    grids = channel_grids(channels, per_series, may_resample)
    if options.reference:
        reference = requested_reference(options.reference, len(channels))
    else:
        channel_contrasts = [scan.contrast for scan in acquisition.channels]
        reference = default_reference(channel_contrasts, [grid.lps for grid in grids])
    grid, is_one_grid = grids[reference], len(set(grids)) == 1
    if is_one_grid:
        stored, slopes, intercepts = read_channels(channels, notes)
    else:  # These values are a placeholder until the series have been resampled.
        stored, slopes, intercepts = np.zeros((len(channels), 1, 1, 1)), None, None
    frames = (frame for channel in channels for frame in (*channel.frames, *channel.imaginary))
    # The reference channel's file comes first, because a reopened project reads the patient and
    # study attributes from the first file.
    used_files = {frame.file.pixels.path: frame.file for frame in (grid.first, *frames)}
    aliases = choice.aliases(study)
    origin = Origin(
        files=tuple(used_files),
        format="DICOM",
        notes=tuple(dict.fromkeys([*_geometry_notes(selected, grid, inventory), *notes])),
        skipped=(
            *inventory.skipped,
            *(f"{damage.path.name}: damaged" for damage in inventory.damaged),
            *(f"{member.title}: not chosen" for member in unselected),
        ),
        series={member.key: aliases[member.key] for member in selected},
        header=study_header(grid.first, list(used_files.values())),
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
        name=_dataset_name(selected),
        origin=origin,
    )
    if not is_one_grid:
        images = list(map(native_image, tracked(channels), grids))
        data = on_reference_grid(data, images, reference)
    return choice.other_components(selected, options).recorded_in(data)


def _check_damaged_files(
    selected: list[Series], unselected: list[Series], inventory: Inventory, options: LoadOptions
) -> None:
    """Raise an error for a damaged file, unless it certainly belongs to another series."""
    uids = {member.tags.uid for member in selected}
    for damage in inventory.damaged:
        if damage.series_uid is None:
            folders = {
                frame.file.pixels.path.parent for member in selected for frame in member.frames
            }
            is_unrelated = damage.path.parent not in folders and bool(options.series or unselected)
        else:
            is_other = any(member.tags.uid == damage.series_uid for member in unselected)
            is_unrelated = damage.series_uid not in uids and bool(options.series or is_other)
        if not is_unrelated:
            raise BssError(damage.message)


def _geometry_notes(selected: list[Series], grid: Grid, inventory: Inventory) -> list[str]:
    """Tell the user what had to be assumed about the geometry."""
    notes = []
    for member in selected:
        if (layout := inventory.mosaics.get(member.tags.uid)) and layout.direction is None:
            notes.append(
                "The mosaic's Siemens header was removed, so its slices are taken to run along "
                "the normal. Check that the volume is not mirrored."
            )
    if not grid.oriented:
        notes.append("The files give no position in the patient, so directions are unknown.")
    if not grid.first.plane.spacing:
        notes.append("The files give no pixel size, so it is taken as 1 mm.")
    return notes


def _dataset_name(selected: list[Series]) -> str:
    if len(selected) == 1:
        return selected[0].title
    keys = [member.key for member in selected]
    return f"Series {', '.join(keys if len(keys) < 5 else [*keys[:2], '…', keys[-1]])}"


def _nothing_to_open_error(inventory: Inventory) -> BssError:
    if inventory.damaged:
        return BssError(inventory.damaged[0].message)
    more = f"; and {len(inventory.skipped) - 3} more" if len(inventory.skipped) > 3 else ""
    listing = f" ({'; '.join(inventory.skipped[:3])}{more})" if inventory.skipped else ""
    return BssError(
        f"There is no image or signal here that can be opened{listing}. Choose the folder that "
        f"contains the scanner's images, or a file in one of these formats: {', '.join(READABLE)}."
    )
