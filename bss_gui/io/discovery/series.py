"""Naming sets of files, so that the `series` option can pick among them.

A series is a file's name relative to the folder, in which `#` stands for any number.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bss_gui.core.load_options import Alternative, Choice, MissingSeries
from bss_gui.io.discovery.finding import Listing
from bss_gui.io.formats.registry import DICOM, format_of, unnumbered

_MOST_LISTED = 200


def family(found: Listing, path: Path) -> str:
    return found.name(path).removesuffix(path.name) + unnumbered(path)


def families(found: Listing, files: Sequence[Path]) -> dict[str, list[Path]]:
    """Files whose names differ only in their numbers. One that stands alone keeps its name."""
    groups = defaultdict(list)
    for file in files:
        groups[family(found, file)].append(file)
    return {key if group[1:] else found.name(group[0]): group for key, group in groups.items()}


def picked(found: Listing, series: Sequence[str]) -> list[Path]:
    """The files that the option names, or none if it is meant for the DICOM reader."""
    named = defaultdict(list)
    for file in found.files:
        if format_of(file) is not DICOM:
            for key in {found.name(file), family(found, file)}:
                named[key].append(file)
    missing = [key for key in series if key not in named]
    if missing and len(missing) < len(series):
        raise unknown(found, missing[0], found.files)
    return list(dict.fromkeys(file for key in series for file in named[key]))


def unknown(found: Listing, key: str, files: Sequence[Path]) -> MissingSeries:
    known = ", ".join(list(families(found, files))[:20])
    return MissingSeries(f"There is no series {key!r} in {found.root.name}. It holds {known}.")


def choice(found: Listing, files: Sequence[Path], chosen: Sequence[Path], by_file: bool) -> Choice:
    """A choice among the families of these files, or among the files themselves."""
    groups = families(found, files)
    if by_file or len(groups) == 1:
        groups = {found.name(file): [file] for file in files}
    alternatives = tuple(
        Alternative((key,), f"{key} ({len(group)} files)" if group[1:] else key)
        for key, group in groups.items()
    )
    opened = set(chosen)
    keys = tuple(key for key, group in groups.items() if opened.issuperset(group))
    question = "Which files hold the data? Several become the channels of one set."
    return Choice("series", question, alternatives[:_MOST_LISTED], keys or None)


def whole_set_choice(found: Listing, file: Path, count: int) -> Choice:
    """For one file that was opened from among `count` with names like its own."""
    alone, together = (found.name(file),), (family(found, file),)
    alternatives = (
        Alternative(together, f"All {count} files like it, as channels"),
        Alternative(alone, f"Only {file.name}"),
    )
    return Choice("series", "This file is one channel. Open the others too?", alternatives, alone)
