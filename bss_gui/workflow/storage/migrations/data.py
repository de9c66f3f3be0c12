"""Working out how an earlier release read the files of a project.

Formats 1 and 2 saved a hash of the values but no layout, and format 1 did not even list the files.
Files may have been added to the folder since, and the rules for choosing and ordering them have
changed. This module yields candidate readings, and the hash decides which one is right.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.layout import sample_checksum
from bss_gui.core.load_options import AmbiguousInput, Choice, LoadOptions
from bss_gui.io.discovery import series
from bss_gui.io.discovery.file_sets import SetReader
from bss_gui.io.discovery.finding import Listing, data_files, find, header_of
from bss_gui.io.discovery.reading import with_rebased_paths
from bss_gui.io.discovery.sidecars import read_sidecars
from bss_gui.io.formats.archive import unpacked
from bss_gui.io.formats.registry import DICOM, ZIP, format_of, split_name
from bss_gui.io.load import finish_loading, load
from bss_gui.workflow.storage.project_data import SavedData

_MAX_SINGLE_FILES = 12  # How many of a folder's largest files are each tried as the whole dataset.
_MAX_SHEETS = 32
_EACH_CHANNEL_AT_EACH_TIME = 2  # The `channel_axis` with which 0.1.0 read sets of single planes.
_SIDECAR_ENDINGS = (
    "_events.tsv",
    "_aslcontext.tsv",
    "bval.txt",
    "bvec.txt",
    "bvals.txt",
    "bvecs.txt",
)

_Loader = Callable[[], Dataset]


def old_readings(saved: SavedData, paths: Sequence[Path], project: Path) -> Iterator[Dataset]:
    """Yield the datasets that an earlier release may have read from these paths."""
    yield from _other_variables(saved, paths)
    if saved.origin is not None:
        return
    for loader in _loaders(saved, paths, project.stat().st_mtime):
        with suppress(BssError):
            data = loader()
            data = replace(data, origin=replace(data.origin, paths=tuple(paths)))
            yield from _channel_selections(data, saved)


def _other_variables(saved: SavedData, paths: Sequence[Path]) -> Iterator[Dataset]:
    """Yield each variable of the file, because a later release may open another by default."""
    if saved.load_options.variable:
        return
    choices: Sequence[Choice] = ()
    try:
        origin = load(paths, saved.load_options).origin
        choices = origin.choices + origin.offers
    except AmbiguousInput as question:
        choices = question.choices
    except BssError:
        return
    for choice in choices:
        for alternative in choice.alternatives if choice.option == "variable" else ():
            with suppress(BssError):
                yield load(paths, replace(saved.load_options, variable=alternative.value))


def _loaders(saved: SavedData, paths: Sequence[Path], saved_at: float) -> Iterator[_Loader]:
    """Ways to read all the channels, the most likely first."""
    listing = find(paths)
    options = replace(saved.load_options, channel_order=None, channel_times=None)
    used = [listing.root / name for name in saved.files]
    if used and format_of(used[0]) not in (DICOM, ZIP):
        # Format 2 lists the images in channel order, followed by their sidecars.
        images = [f for f in used if format_of(f) is not DICOM and header_of(f) == f]
        images = [f for f in images if not f.name.endswith(_SIDECAR_ENDINGS)]
        yield partial(_load_in_order, images, options)
    subsets: list[set[Path] | None] = [set(used)] if used else [None]
    older = {file for file in listing.files if file.exists() and file.stat().st_mtime <= saved_at}
    if not used and 0 < len(older) < len(listing.files):
        subsets.insert(0, older)
    for keys in dict.fromkeys([options.series, *_series_guesses(listing, saved)]):
        for only in subsets:
            picked = replace(options, series=keys)
            yield partial(load, paths, picked, only)
            yield partial(_load_by_old_rules, paths, picked, only)
            for variant in _option_variants(picked, listing):
                yield partial(load, paths, variant, only)


def _load_in_order(files: Sequence[Path], options: LoadOptions) -> Dataset:
    data = SetReader(read_sidecars(files), options, {}).read_in_order(files)
    return finish_loading(replace(data, origin=replace(data.origin, options=options)), options)


def _load_by_old_rules(
    paths: Sequence[Path], options: LoadOptions, only: set[Path] | None
) -> Dataset:
    """Read DICOM as 0.1.0 sorted it, and other files as one stack, whatever their names say."""
    listing = find(
        [path.parent if path.name.upper() == "DICOMDIR" else path for path in paths], only
    )
    format, files, _ = data_files(listing, from_folder=any(map(Path.is_dir, paths)))
    if format is ZIP:
        with unpacked(files[0]) as folder:
            data = _load_by_old_rules([folder], options, None)
        layout = data.origin.layout and with_rebased_paths(data.origin.layout, folder, files[0])
        return replace(data, origin=replace(data.origin, files=(files[0],), layout=layout))
    chosen = series.select_files(listing, options.series or ())
    if chosen or format is not DICOM:
        files = chosen or files
        return _load_in_order(SetReader(read_sidecars(files), options, {}).sort(files), options)
    from bss_gui.workflow.storage.migrations.format_1_dicom import read_dicom

    data = read_dicom(files, options)
    return finish_loading(replace(data, origin=replace(data.origin, options=options)), options)


def _series_guesses(listing: Listing, saved: SavedData) -> Iterator[tuple[str, ...] | None]:
    """Guess the `series` option from the dataset's name, its channels' names or the file sizes."""
    if numbers := re.match(r"Series ([\d.]+(, [\d.…]+)*)", saved.name):
        keys = numbers[1].split(", ")
        if "…" in keys and all(key.isdigit() for key in keys if key != "…"):
            first, second, last = int(keys[0]), int(keys[1]), int(keys[-1])
            step = second - first or 1
            keys = [str(number) for number in range(first, last + step, step)]
        yield tuple(keys)
        yield tuple(key.partition(".")[0] for key in keys)  # Without part 5.2, part 5.1 is 5.
    if saved.files:
        yield None
    files = [file for file in listing.files if format_of(file) is not DICOM and file.exists()]
    if len(files) > 1:
        if named := _files_named_like(saved.channel_names, [file.name for file in files]):
            yield tuple(listing.name(files[index]) for index in named)
        largest = sorted(files, key=lambda file: -file.stat().st_size)[:_MAX_SINGLE_FILES]
        yield from ((listing.name(file),) for file in largest if not saved.files)


def _option_variants(options: LoadOptions, listing: Listing) -> Iterator[LoadOptions]:
    """Options that now have to be given to get what 0.1.0 did by default."""
    formats = set(map(format_of, listing.files))
    if formats - {DICOM} and not options.component:
        yield from (replace(options, component=name) for name in ("all", "real"))
    # It takes at least two channels at three times for the files to be read in another way.
    if len(listing.files) >= 6 and any(format.is_plain_array for format in formats):
        yield replace(options, channel_axis=_EACH_CHANNEL_AT_EACH_TIME)
    # Up to 0.2.0, the largest sheet of a workbook was opened, even if it was hidden or held text.
    if any(format.module == "table.workbook" for format in formats) and not options.variable:
        yield from (replace(options, variable=f"sheet {n}") for n in range(1, _MAX_SHEETS + 1))


def _channel_selections(data: Dataset, saved: SavedData) -> Iterator[Dataset]:
    """Select the channels that the project may have had, by their numbers or by their names."""
    names, saved_options = saved.channel_names, saved.load_options
    files = [Path(data.origin.channel_files.get(name, "")).name for name in data.channel_names]
    by_number = [number - 1 for number in saved_options.channel_order or range(1, len(names) + 1)]
    by_name = [data.channel_names.index(name) for name in names if name in data.channel_names]
    for order in filter(None, (by_number, _files_named_like(names, files), by_name)):
        if max(order) >= data.n_channels:
            continue
        is_whole = order == list(range(data.n_channels))
        picked = data if is_whole else data.with_channels(order)
        options = replace(
            data.origin.options,
            channel_order=None if is_whole else tuple(index + 1 for index in order),
            channel_times=saved_options.channel_times,
        )
        if layout := data.origin.layout:
            layout = replace(layout.with_channels(order), checksum=sample_checksum(picked.stored))
        picked = replace(picked, origin=replace(data.origin, options=options, layout=layout))
        yield picked
        if picked.origin.format == "TIFF":  # 0.1.0 did not read ImageJ's calibration.
            yield replace(picked, slopes=None, intercepts=None)
        if picked.origin.format == "NRRD" and not saved.oriented:  # 0.2.0 did not orient ITK's 4-D.
            yield replace(picked, affine=saved.affine, oriented=False)


def _files_named_like(channel_names: Sequence[str], file_names: Sequence[str]) -> list[int] | None:
    """For each channel, the index of the shortest file name that contains its name as whole words.

    Returns None unless every channel has a file of its own.
    """
    stems = [split_name(Path(name))[0] for name in file_names]
    found = []
    for name in channel_names:
        words = re.compile(rf"(?<![^\s_.-]){re.escape(name)}(?![^\s_.-])")
        matches = [index for index, stem in enumerate(stems) if name in stem and words.search(stem)]
        if not matches:
            return None
        found.append(min(matches, key=lambda index: len(stems[index])))
    return found if len(set(found)) == len(found) else None
