"""Other ways to read a project's files, for when the usual way no longer gives its data.

Files may have been added to the folder, and version 0.1.0 chose and ordered some images otherwise.
These are only candidates: the project's hash says which one is right.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import FirstReleaseOptions, LoadOptions
from bss_gui.io.discovery.finding import Listing, find
from bss_gui.io.formats.registry import DICOM, format_of, split_name
from bss_gui.io.load import load

_MOST_LONE_FILES = 12
_EACH_CHANNEL_AT_EACH_TIME = 2


def other_readings(
    paths: Sequence[Path],
    options: LoadOptions,
    used: Sequence[Path],
    name: str,
    channel_names: Sequence[str],
    saved_at: float,
) -> Iterator[Dataset]:
    """`used` are the project's files, which format 1 does not list. `name` is the data's."""
    listing = find(paths)
    older = {file for file in listing.files if file.exists() and file.stat().st_mtime <= saved_at}
    subsets: list[set[Path] | None] = [set(used)] if used else [None]
    if not used and 0 < len(older) < len(listing.files):
        subsets.insert(0, older)
    whole = replace(options, channel_order=None, channel_times=None)
    picks = [options.series, *_series_guesses(listing, name, channel_names, bool(used))]
    for series in dict.fromkeys(picks):
        for only in subsets:
            for variant in _variants(replace(whole, series=series), listing):
                with suppress(BssError):
                    data = load(paths, variant, only)
                    yield from _selections(data, options, channel_names)


def _series_guesses(
    listing: Listing, name: str, channel_names: Sequence[str], files_are_known: bool
) -> Iterator[tuple[str, ...] | None]:
    """By the series numbers in the data's name, by the channels' names, or as one file."""
    if numbers := re.match(r"Series ([\d.]+(, [\d.…]+)*)", name):
        keys = numbers[1].split(", ")
        if "…" in keys and all(key.isdigit() for key in keys if key != "…"):
            first, second, last = int(keys[0]), int(keys[1]), int(keys[-1])
            step = second - first or 1
            keys = [str(number) for number in range(first, last + step, step)]
        yield tuple(keys)
        yield tuple(key.partition(".")[0] for key in keys)  # Part 5.1 alone is series 5.
    if files_are_known:
        yield None
    files = [file for file in listing.files if format_of(file) is not DICOM and file.exists()]
    if files[1:]:
        if named := _matches(channel_names, [file.name for file in files]):
            yield tuple(listing.name(files[index]) for index in named)
        largest = sorted(files, key=lambda file: -file.stat().st_size)[:_MOST_LONE_FILES]
        yield from ((listing.name(file),) for file in largest if not files_are_known)


def _variants(options: LoadOptions, listing: Listing) -> Iterator[LoadOptions]:
    yield options
    formats = set(map(format_of, listing.files))
    if DICOM in formats or (listing.files[3:] and any(format.bare for format in formats)):
        yield FirstReleaseOptions(**asdict(options))
    if formats - {DICOM} and not options.component:
        yield from (replace(options, component=name) for name in ("all", "real"))
    if len(listing.files) > 5 and any(format.bare for format in formats):
        yield replace(options, channel_axis=_EACH_CHANNEL_AT_EACH_TIME)


def _selections(data: Dataset, saved: LoadOptions, names: Sequence[str]) -> Iterator[Dataset]:
    """The channels that the project may have had, with the options that open just those."""
    files = [data.origin.channel_files.get(name, "") for name in data.channel_names]
    by_number = [number - 1 for number in saved.channel_order or range(1, len(names) + 1)]
    for order in filter(None, (by_number, _matches(names, [Path(file).name for file in files]))):
        if max(order) >= data.n_channels:
            continue
        is_whole = order == list(range(data.n_channels))
        numbers = None if is_whole else tuple(index + 1 for index in order)
        options = LoadOptions(**asdict(data.origin.options))
        options = replace(options, channel_order=numbers, channel_times=saved.channel_times)
        picked = data if is_whole else data.with_channels(order)
        yield (picked := replace(picked, origin=replace(data.origin, options=options)))
        if picked.origin.format == "TIFF":  # 0.1.0 did not read ImageJ's calibration.
            yield replace(picked, slopes=None, intercepts=None)


def _matches(channel_names: Sequence[str], file_names: Sequence[str]) -> list[int] | None:
    """For each channel the shortest file name with its name as whole words, if all have one."""
    stems = [split_name(Path(name))[0] for name in file_names]
    found = []
    for name in channel_names:
        words = re.compile(rf"(?<![^\s_.-]){re.escape(name)}(?![^\s_.-])")
        holders = [index for index, stem in enumerate(stems) if name in stem and words.search(stem)]
        if not holders:
            return None
        found.append(min(holders, key=lambda index: len(stems[index])))
    return found if len(set(found)) == len(found) else None
