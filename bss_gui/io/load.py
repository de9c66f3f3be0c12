"""From the paths that a user gives to one data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import AmbiguousInput, Choice, LoadOptions
from bss_gui.core.progress import Progress, part
from bss_gui.io import series
from bss_gui.io.file_sets import read_set
from bss_gui.io.finding import Found, data_files, find
from bss_gui.io.formats import DICOM, format_of, split_name
from bss_gui.io.reading import explained, read_file
from bss_gui.io.stacking import GridsDiffer


def load(paths: Sequence[Path], options: LoadOptions, progress: Progress) -> Dataset:
    """`paths` are absolute."""
    alone = len(paths) == 1 and not paths[0].is_dir()
    if alone and paths[0].name.upper() == "DICOMDIR":
        return load([paths[0].parent], options, progress)
    with explained(paths[0]):
        found = find(paths, progress)
        skipped = dict(found.skipped)
        data = _read(found, paths, options, progress, skipped)
    used = set(data.origin.files)
    listed = [f"{found.name(file)}: {why}" for file, why in skipped.items() if file not in used]
    origin = replace(
        data.origin,
        paths=tuple(paths),
        options=options,
        files=tuple(dict.fromkeys(data.origin.files)),
        skipped=(*sorted(listed), *data.origin.skipped),
    )
    data = replace(data, name=_name(found, alone), origin=origin)
    progress(1, "Opened")
    return _with_options(data, options)


def _name(found: Found, alone: bool) -> str:
    if not alone:
        return found.root.name or "Data"
    stem, suffix = split_name(found.files[0])
    return stem if suffix in format_of(found.files[0]).suffixes else found.files[0].name


def _read(
    found: Found,
    paths: Sequence[Path],
    options: LoadOptions,
    progress: Progress,
    skipped: dict[Path, str],
) -> Dataset:
    format, files, left_out = data_files(found)
    chosen = series.picked(found, options.series or ())
    if format is DICOM and not chosen:
        skipped |= left_out
        return DICOM.reader()(files, options, progress)
    if options.series and not chosen:
        raise series.unknown(found, options.series[0], files)
    if not any(path.is_dir() for path in paths):  # The user picked these very files.
        left_out = {
            file: why
            for file, why in left_out.items()
            if format_of(file).rank > 1 or format_of(file) is DICOM or why.startswith("a mask")
        }
        files = [file for file in found.files if file not in left_out]
        skipped |= left_out
        return read_set(chosen or files, options, progress, skipped, {})
    skipped |= left_out
    return _read_folder(found, files, chosen, options, progress, skipped)


def _read_folder(
    found: Found,
    files: list[Path],
    chosen: list[Path],
    options: LoadOptions,
    progress: Progress,
    skipped: dict[Path, str],
) -> Dataset:
    """The files are the channels of one set, unless they have channels of their own."""
    if len(files) == 1 and not chosen:
        return read_set(files, options, progress, skipped, {})
    groups = series.families(found, files)
    folders = {file.parent for file in files}
    if not chosen and 1 < len(folders) < len(files):
        raise AmbiguousInput(
            f"{found.root.name} has data in {len(folders)} folders. Open one of them, or name "
            f"the files with --series: {', '.join(list(groups)[:10])}.",
            (series.choice(found, files, [], by_file=False),),
        )
    ready, by_file = {}, len(chosen) == 1
    if not chosen:
        largest = max(files, key=lambda file: file.stat().st_size)
        ready[largest] = read_file(largest, options, part(progress, 0, 0.5), as_channel=True)
        by_file = ready[largest].n_channels > 1
        chosen = [largest] if by_file else files
        progress = part(progress, 0.5, 1)
    try:
        data = read_set(chosen, options, progress, skipped, ready)
    except GridsDiffer as error:
        choice = series.choice(found, files, [], by_file=len(groups) == 1)
        raise AmbiguousInput(f"{error} --series picks them.", (choice,)) from error
    for file in set(files) - set(chosen):
        skipped.setdefault(file, "another series")
    # Bare 3-D arrays may be the volumes of one set, or each a set of its own.
    by_file = by_file or (len(data.grid) == 3 and data.affine is None and len(groups) == 1)
    offered = [file for file in files if skipped.get(file, "another series") == "another series"]
    groups = series.families(found, offered)
    if by_file or options.series or 1 < len(groups) < len(offered):
        return _asking(data, series.choice(found, offered, chosen, by_file or len(groups) == 1))
    return data


def _asking(data: Dataset, choice: Choice) -> Dataset:
    if len(choice.alternatives) < 2:
        return data
    return replace(data, origin=replace(data.origin, choices=(choice, *data.origin.choices)))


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
