"""Loading a dataset from the files and folders that the user gives."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.layout import sample_checksum
from bss_gui.core.load_options import Alternative, Choice, LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.io.channels.labelling import labelled
from bss_gui.io.discovery import series
from bss_gui.io.discovery.exams import are_exam_files
from bss_gui.io.discovery.file_sets import SetReader
from bss_gui.io.discovery.finding import Listing, data_files, find, header_of, siblings
from bss_gui.io.discovery.folders import read_folder
from bss_gui.io.discovery.reading import read_file, with_choice, with_layout, with_note
from bss_gui.io.discovery.sidecars import read_sidecars
from bss_gui.io.faults import accessing
from bss_gui.io.formats.registry import DICOM, SCANNER_FORMATS, ZIP, format_of, split_name


def load(
    paths: Sequence[Path], options: LoadOptions, only: Collection[Path] | None = None
) -> Dataset:
    """Load the data at these absolute paths. With `only`, other files in folders are ignored."""
    data = finish_loading(gathered(paths, options, only), options)
    report_progress(1, "Opened")
    return data


def finish_loading(data: Dataset, options: LoadOptions) -> Dataset:
    """Apply the options that all formats share, such as the channel order and the times."""
    data = labelled(data, options)
    if (layout := data.origin.layout) is None:
        return data
    if options.channel_order:
        layout = layout.with_channels([number - 1 for number in options.channel_order])
    return with_layout(data, replace(layout, checksum=sample_checksum(data.stored)))


def gathered(
    paths: Sequence[Path], options: LoadOptions, only: Collection[Path] | None = None
) -> Dataset:
    """Choose the files and read their channels, without the steps of `finish_loading`."""
    if len(paths) == 1 and paths[0].name.upper() == "DICOMDIR":
        return gathered([paths[0].parent], options, only)
    with accessing(paths[0]):
        listing = find(paths, only)
        alone = len(paths) == 1 and not paths[0].is_dir()
        if alone and options.series and format_of(paths[0]) not in (DICOM, ZIP):
            listing, alone = (
                find(siblings(next(iter(listing.files), paths[0])), only),
                False,
            )
        skipped = dict(listing.skipped)
        data = _read(listing, paths, options, skipped)
        if data.n_channels == 1 and format_of(data.origin.files[0]) is not ZIP:
            data = _offer_more_channels(data, listing, alone, options)
    used = dict.fromkeys(data.origin.files)
    listed = [f"{listing.name(file)}: {why}" for file, why in skipped.items() if file not in used]
    origin = replace(
        data.origin,
        paths=tuple(paths),
        options=options,
        files=tuple(used),
        skipped=(*sorted(listed), *data.origin.skipped),
    )
    return replace(data, name=_name(data, listing, alone), origin=origin)


def _name(data: Dataset, listing: Listing, alone: bool) -> str:
    if data.origin.format in SCANNER_FORMATS:
        return data.name
    if not alone:
        return listing.root.name or "Data"
    stem, suffix = split_name(listing.files[0])
    return stem if suffix in format_of(listing.files[0]).suffixes else listing.files[0].name


def _read(
    listing: Listing, paths: Sequence[Path], options: LoadOptions, skipped: dict[Path, str]
) -> Dataset:
    """Read the files with the reader for their format, and add unused files to `skipped`."""
    from_folder = any(map(Path.is_dir, paths))
    format, files, left_out = data_files(listing, from_folder)
    skipped |= left_out
    chosen = series.picked(listing, options.series or ())
    if format is DICOM and not chosen:
        return DICOM.reader()(files, options)
    if format is ZIP and not chosen and len(files) == 1:
        return read_file(files[0], options)
    if options.series and not chosen:
        raise series.unknown_series_error(listing, options.series[0], files)
    reader = SetReader(read_sidecars(chosen or files), options, skipped)
    for sidecar in reader.sidecars.values():  # Sidecars are not reported as skipped files.
        for file in sidecar.files:
            skipped.pop(file, None)
    if not chosen and (len(files) == 1 or not from_folder):
        given = [file for file in dict.fromkeys(map(header_of, paths)) if file in files] or files
        reader = replace(reader, first_file=given[0], may_resample=True)
        # The frames of a series are sorted by name, since a shell lists frame10 before frame2.
        return reader.read(given if are_exam_files(files, options) else files, named=True)
    return read_folder(listing, files, chosen, reader)


def _offer_more_channels(
    data: Dataset, listing: Listing, alone: bool, options: LoadOptions
) -> Dataset:
    """A single channel cannot be separated, so offer other readings that give several.

    `alone` says that the user opened one file rather than a folder or a list.
    """
    file = data.origin.files[0]
    if format_of(file) is DICOM:
        return (
            with_note(data, "This is one file. Open its folder for the series.") if alone else data
        )
    if alone and len(alike := siblings(file)) > 1 and options.channel_axis is None:
        return with_choice(data, series.whole_set_choice(listing, file, len(alike)))
    if len(data.grid) < 3 or data.grid[0] == 1 or format_of(file).bare:
        return data
    count = data.grid[0]
    readings = (
        Alternative(3, f"One volume of {count} slices"),
        Alternative(2, f"{count} channels of one slice"),
    )
    chosen = 2 if options.channel_axis == 2 else 3
    data = with_choice(
        data, Choice("channel_axis", "What does the third axis hold?", readings, chosen)
    )
    if chosen == 3:
        return data
    slopes, intercepts = (
        None if factors is None else np.broadcast_to(factors, (1, count)).T
        for factors in (data.slopes, data.intercepts)
    )
    stored = data.stored.swapaxes(0, 1)
    if layout := data.origin.layout:
        volume = layout.channels[0][0]
        slices = tuple((volume._replace(tile=index),) for index in range(count))
        data = with_layout(data, replace(layout, channels=slices))
    return replace(data, stored=stored, slopes=slopes, intercepts=intercepts, channel_names=())
