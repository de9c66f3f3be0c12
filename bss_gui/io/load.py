"""Loading a dataset from the files and folders that the user gives."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.layout import sample_checksum
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.io.channels.labelling import label_channels
from bss_gui.io.discovery import series
from bss_gui.io.discovery.file_sets import SetReader
from bss_gui.io.discovery.finding import Listing, data_files, find, header_of, siblings
from bss_gui.io.discovery.folders import read_folder
from bss_gui.io.discovery.mask_detection import is_label_image
from bss_gui.io.discovery.reading import read_file, with_choice
from bss_gui.io.discovery.sidecars import read_sidecars
from bss_gui.io.faults import accessing
from bss_gui.io.formats.registry import DICOM, SCANNER_FORMATS, ZIP, format_of, split_name


def load(
    paths: Sequence[Path], options: LoadOptions, only: Collection[Path] | None = None
) -> Dataset:
    """Load the data at these absolute paths. With `only`, other files in folders are ignored."""
    data = finish_loading(read_dataset(paths, options, only), options)
    report_progress(1, "Opened")
    return data


def finish_loading(data: Dataset, options: LoadOptions) -> Dataset:
    """Apply the options that all formats share, such as the channel order and the times."""
    data = label_channels(data, options)
    if (layout := data.origin.layout) is None:
        return data
    if options.channel_order:
        layout = layout.with_channels([number - 1 for number in options.channel_order])
    return data.with_origin(layout=replace(layout, checksum=sample_checksum(data.stored)))


def read_dataset(
    paths: Sequence[Path], options: LoadOptions, only: Collection[Path] | None = None
) -> Dataset:
    """Choose the files and read their channels, without the steps of `finish_loading`."""
    if len(paths) == 1 and paths[0].name.upper() == "DICOMDIR":
        return read_dataset([paths[0].parent], options, only)
    with accessing(paths[0]):
        listing = find(paths, only)
        is_single_file = len(paths) == 1 and not paths[0].is_dir()
        if is_single_file and options.series and format_of(paths[0]) not in (DICOM, ZIP):
            # The series option selects among the files that are named like the given one.
            given_file = listing.files[0] if listing.files else paths[0]
            listing = find(siblings(given_file), only)
            is_single_file = False
        skipped = dict(listing.skipped)
        data = _read_listed_files(listing, paths, options, skipped)
        if data.n_channels == 1 and format_of(data.origin.files[0]) is not ZIP:
            data = _offer_more_channels(data, listing, is_single_file, options)
    used_files = dict.fromkeys(data.origin.files)
    skip_messages = [
        f"{listing.name(file)}: {skipped[file]}" for file in skipped.keys() - used_files
    ]
    data = data.with_origin(
        paths=tuple(paths),
        options=options,
        files=tuple(used_files),
        skipped=(*sorted(skip_messages), *data.origin.skipped),
    )
    return replace(data, name=_dataset_name(data, listing, is_single_file))


def _dataset_name(data: Dataset, listing: Listing, is_single_file: bool) -> str:
    if data.origin.format in SCANNER_FORMATS:  # Scanners often name files after the patient.
        return data.name
    if not is_single_file:
        return listing.root.name or "Data"
    stem, suffix = split_name(listing.files[0])
    return stem if suffix in format_of(listing.files[0]).suffixes else listing.files[0].name


def _read_listed_files(
    listing: Listing, paths: Sequence[Path], options: LoadOptions, skipped: dict[Path, str]
) -> Dataset:
    """Read the files with the reader for their format, and add unused files to `skipped`."""
    from_folder = any(map(Path.is_dir, paths))
    file_format, files, unused_files = data_files(listing, from_folder)
    skipped |= unused_files
    selected_files = series.select_files(listing, options.series or ())
    if file_format is DICOM and not selected_files:
        return DICOM.reader()(files, options)
    if file_format is ZIP and not selected_files and len(files) == 1:
        return read_file(files[0], options)
    if options.series and not selected_files:
        raise series.unknown_series_error(listing, options.series[0], files)
    reader = SetReader(read_sidecars(selected_files or files), options, skipped)
    for sidecar in reader.sidecars.values():  # Sidecars are not reported as skipped files.
        for file in sidecar.files:
            skipped.pop(file, None)
    if not selected_files and (len(files) == 1 or not from_folder):
        given_files = [f for f in dict.fromkeys(map(header_of, paths)) if f in files] or files
        reader = replace(reader, first_file=given_files[0], may_resample=True)
        # The frames of a series are sorted by name, since a shell lists frame10 before frame2.
        return reader.read(given_files if reader.are_exam(files) else files, named_by_user=True)
    return read_folder(listing, files, selected_files, reader)


def _offer_more_channels(
    data: Dataset, listing: Listing, is_single_file: bool, options: LoadOptions
) -> Dataset:
    """A single channel cannot be separated, so offer the ways of loading that give several.

    `is_single_file` says that the user opened one file rather than a folder or a list.
    """
    file = data.origin.files[0]
    if not data.is_signal and is_label_image(data):
        data = data.with_note(
            "This looks like a mask or a label image. Open the scan first, and then load this file "
            "as its mask or regions."
        )
    if format_of(file) is DICOM:
        note = "This is one file. Open its folder for the series."
        return data.with_note(note) if is_single_file else data
    if is_single_file and len(sibling_files := siblings(file)) > 1 and options.channel_axis is None:
        return with_choice(data, series.whole_set_choice(listing, file, len(sibling_files)))
    # The readers of plain arrays ask about the channel axis themselves.
    if len(data.grid) < 3 or data.grid[0] == 1 or format_of(file).is_plain_array:
        return data
    count = data.grid[0]
    # Axes are numbered in the file's (x, y, z, t) order, so axis 2 turns the slices into channels.
    labels = {3: f"One volume of {count} slices", 2: f"{count} channels of one slice"}
    channel_axis = 2 if options.channel_axis == 2 else 3
    question = "What does the third axis contain?"
    data = with_choice(data, Choice.among("channel_axis", question, labels, channel_axis))
    if channel_axis == 3:
        return data
    slopes, intercepts = (
        None if factors is None else np.broadcast_to(factors, (1, count)).T
        for factors in (data.slopes, data.intercepts)
    )
    stored = data.stored.swapaxes(0, 1)
    if layout := data.origin.layout:
        volume = layout.channels[0][0]
        slices = tuple((volume._replace(tile=index),) for index in range(count))
        data = data.with_origin(layout=replace(layout, channels=slices))
    return replace(data, stored=stored, slopes=slopes, intercepts=intercepts, channel_names=())
