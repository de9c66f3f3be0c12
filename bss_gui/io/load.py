"""From the paths that a user gives to one data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import Alternative, AmbiguousInput, Choice, LoadOptions
from bss_gui.core.progress import Progress, part
from bss_gui.io.discovery import series
from bss_gui.io.discovery.file_sets import read_set
from bss_gui.io.discovery.finding import Listing, data_files, find, siblings
from bss_gui.io.discovery.mask_spotting import small_binary_images
from bss_gui.io.discovery.reading import asking, noting, read_file
from bss_gui.io.discovery.stacking import GridsDiffer
from bss_gui.io.faults import accessing
from bss_gui.io.formats.registry import DICOM, SCANNER_FORMATS, format_of, split_name


def load(paths: Sequence[Path], options: LoadOptions, progress: Progress) -> Dataset:
    """`paths` are absolute."""
    if len(paths) == 1 and paths[0].name.upper() == "DICOMDIR":
        return load([paths[0].parent], options, progress)
    with accessing(paths[0]):
        found = find(paths, progress)
        alone = len(paths) == 1 and not paths[0].is_dir()
        if alone and options.series and format_of(found.files[0]) is not DICOM:
            found, alone = find(siblings(found.files[0]), progress), False
        skipped = dict(found.skipped)
        data = _read(found, any(map(Path.is_dir, paths)), options, progress, skipped)
        if data.n_channels == 1:
            data = _more_channels(data, found, alone, options)
    used = dict.fromkeys(data.origin.files)
    listed = [f"{found.name(file)}: {why}" for file, why in skipped.items() if file not in used]
    origin = replace(
        data.origin,
        paths=tuple(paths),
        options=options,
        files=tuple(used),
        skipped=(*sorted(listed), *data.origin.skipped),
    )
    progress(1, "Opened")
    return _with_options(replace(data, name=_name(data, found, alone), origin=origin), options)


def _name(data: Dataset, found: Listing, alone: bool) -> str:
    if data.origin.format in SCANNER_FORMATS:
        return data.name
    if not alone:
        return found.root.name or "Data"
    stem, suffix = split_name(found.files[0])
    return stem if suffix in format_of(found.files[0]).suffixes else found.files[0].name


def _read(
    found: Listing,
    from_folder: bool,
    options: LoadOptions,
    progress: Progress,
    skipped: dict[Path, str],
) -> Dataset:
    format, files, left_out = data_files(found, from_folder, part(progress, 0, 0))
    skipped |= left_out
    chosen = series.picked(found, options.series or ())
    if format is DICOM and not chosen:
        return DICOM.reader()(files, options, progress)
    if options.series and not chosen:
        raise series.unknown(found, options.series[0], files)
    if not chosen and (len(files) == 1 or not from_folder):
        return read_set(files, options, progress, skipped, {})
    return _read_folder(found, files, chosen, options, progress, skipped)


def _read_folder(
    found: Listing,
    files: list[Path],
    chosen: list[Path],
    options: LoadOptions,
    progress: Progress,
    skipped: dict[Path, str],
) -> Dataset:
    """The chosen files of a folder, or a guess at them, with the other possibilities on offer."""
    folders = {file.parent for file in files}
    if not chosen and 1 < len(folders) < len(files):
        choice = series.choice(found, files, [], by_file=False)
        raise AmbiguousInput(
            f"{found.root.name} has data in {len(folders)} folders. Open one of them, or pick "
            f"files with --series, such as --series '{choice.alternatives[0].value[0]}'.",
            (choice,),
        )
    try:
        if chosen:
            data = read_set(chosen, options, progress, skipped, {})
        else:
            data, chosen = _guessed_set(files, options, progress, skipped)
    except GridsDiffer as error:
        choice = series.choice(found, files, [], by_file=False)
        raise AmbiguousInput(f"{error} Name them with --series.", (choice,)) from error
    not_apart = set(skipped) | (set(data.origin.files) - set(chosen))
    offered = [file for file in files if file not in not_apart]
    skipped |= dict.fromkeys(set(offered) - set(chosen), "another series")
    # Bare 3-D arrays may be the volumes of one set, or each a set of its own.
    bare = len(data.grid) == 3 and data.affine is None and len(chosen) == data.n_channels
    by_file = bare or len(chosen) == 1
    mixed = 1 < len(series.families(found, offered)) < len(offered) or len(folders) > 1
    if by_file or mixed or options.series:
        return asking(data, series.choice(found, offered, chosen, by_file))
    return data


def _guessed_set(
    files: list[Path], options: LoadOptions, progress: Progress, skipped: dict[Path, str]
) -> tuple[Dataset, list[Path]]:
    """The files are the channels of one set, unless the largest has channels of its own."""
    sizes = {file: file.stat().st_size + 1 for file in files}
    largest = max(files, key=lambda file: sizes[file])
    share = sizes[largest] / sum(sizes.values())
    ready = {largest: read_file(largest, options, part(progress, 0, share), as_channel=True)}
    if ready[largest].n_channels > 1:
        masks = small_binary_images(files, sizes[largest] / 2, part(progress, share, share))
        skipped |= dict.fromkeys(masks, "a mask")
        files = [largest]
    return read_set(files, options, part(progress, share, 1), skipped, ready), files


def _more_channels(data: Dataset, found: Listing, alone: bool, options: LoadOptions) -> Dataset:
    """One channel cannot be separated, so offer what the user may have meant."""
    file = data.origin.files[0]
    if format_of(file) is DICOM:
        return noting(data, "This is one file. Open its folder for the series.") if alone else data
    if alone and len(alike := siblings(file)) > 1 and options.channel_axis is None:
        return asking(data, series.whole_set_choice(found, file, len(alike)))
    if data.affine is None or data.grid[0] == 1:
        return data
    count = data.grid[0]
    readings = (
        Alternative(3, f"One volume of {count} slices"),
        Alternative(2, f"{count} channels of one slice"),
    )
    chosen = 2 if options.channel_axis == 2 else 3
    data = asking(data, Choice("channel_axis", "What does the third axis hold?", readings, chosen))
    if chosen == 3:
        return data
    slopes, intercepts = (
        None if factors is None else np.broadcast_to(factors, (1, count)).T
        for factors in (data.slopes, data.intercepts)
    )
    stored = data.stored.swapaxes(0, 1)
    return replace(data, stored=stored, slopes=slopes, intercepts=intercepts, channel_names=())


def _with_options(data: Dataset, options: LoadOptions) -> Dataset:
    """Apply the options that mean the same for every format."""
    if options.channel_order:
        order = options.channel_order
        if max(order) > data.n_channels or len(set(order)) < len(order):
            raise BssError(
                f"The channel order must list channels from 1 to {data.n_channels}, each at most "
                f"once, not {', '.join(map(str, order))}."
            )
        data = data.with_channels([number - 1 for number in order])
    times = options.channel_times or (data.axis.values if data.axis else None)
    if times and len(times) != data.n_channels:
        raise BssError(
            f"There are {len(times)} channel times for {data.n_channels} channels. "
            "Give one for each channel that is opened."
        )
    if times:
        kind = options.axis_kind or (data.axis.kind if data.axis else "time")
        data = replace(data, axis=ChannelAxis(kind, times))
    if options.sample_rate and data.is_signal:
        data = replace(data, sample_rate=options.sample_rate)
    return data
