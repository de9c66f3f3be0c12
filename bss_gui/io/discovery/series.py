"""The `series` option for files other than DICOM, which selects files by their names.

A key is a file name relative to the folder, in which `#` stands for any number. The files that
share such a key, for example `echo#.nii`, are called a family.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from bss_gui.core.formatting import strip_common_words
from bss_gui.core.load_options import Choice, MissingSeries
from bss_gui.io.discovery.finding import Listing
from bss_gui.io.formats.registry import DICOM, format_of, name_pattern, split_name

_MAX_ALTERNATIVES = 200  # The import dialog lists at most this many files or families.
_HASH_PREFIX = "sha256:"


def hashed_key(key: str) -> str:
    """A key that selects the same files in a saved recipe, without revealing a patient's name."""
    is_hashed = key.startswith(_HASH_PREFIX)
    return key if is_hashed else _HASH_PREFIX + hashlib.sha256(os.fsencode(key)).hexdigest()[:16]


def family(listing: Listing, path: Path) -> str:
    """The key of the file's family: its relative name with `#` in place of each number."""
    return listing.name(path).removesuffix(path.name) + name_pattern(path)


def families(listing: Listing, files: Sequence[Path]) -> dict[str, list[Path]]:
    """Group the files by family. A family with one member has that file's name as its key."""
    groups = defaultdict(list)
    for file in files:
        groups[family(listing, file)].append(file)
    return {
        key if len(group) > 1 else listing.name(group[0]): group for key, group in groups.items()
    }


def select_files(listing: Listing, series: Sequence[str]) -> list[Path]:
    """The files that the keys select. It is empty if none match, as for DICOM series numbers."""
    files_by_key = defaultdict(list)
    for file in listing.files if series else ():
        if format_of(file) is not DICOM:
            keys = {listing.name(file), family(listing, file)}
            for key in keys | set(map(hashed_key, keys)):
                files_by_key[key].append(file)
    missing = [key for key in series if key not in files_by_key]
    if missing and len(missing) < len(series):
        raise unknown_series_error(listing, missing[0], listing.files)
    return list(dict.fromkeys(file for key in series for file in files_by_key[key]))


def unknown_series_error(listing: Listing, key: str, files: Sequence[Path]) -> MissingSeries:
    known = ", ".join(list(families(listing, files))[:20])
    return MissingSeries(f"There is no series {key!r} in {listing.root.name}. It contains {known}.")


def choice(
    listing: Listing, files: Sequence[Path], selected_files: Sequence[Path], by_file: bool
) -> Choice:
    """Build the question that offers each family, or each file if `by_file`, to the user."""
    groups = families(listing, files)
    opened = set(selected_files)
    is_split = any(0 < len(opened.intersection(group)) < len(group) for group in groups.values())
    if by_file or is_split or len(groups) == 1:
        groups = {listing.name(file): [file] for file in files}
    stems = [listing.name(file.with_name(split_name(file)[0])) for file in files]
    short_stems = strip_common_words(stems) if len(files) > 1 else stems
    short_names = dict(zip(files, short_stems, strict=True))
    offered = islice(groups.items(), _MAX_ALTERNATIVES)
    labels = {(key,): _label([short_names[file] for file in group]) for key, group in offered}
    keys = tuple(key for key, group in groups.items() if opened.issuperset(group))
    question = "Which files contain the data? Several become the channels of one set."
    return Choice.among("series", question, labels, keys or None)


def _label(names: Sequence[str]) -> str:
    if len(names) < 4:
        return ", ".join(names)
    return f"{names[0]} to {names[-1]} ({len(names)} files)"


def whole_set_choice(listing: Listing, file: Path, count: int) -> Choice:
    """Offer to open the whole family of `count` files, when only one of them was opened."""
    alone, together = (listing.name(file),), (family(listing, file),)
    labels = {together: f"All {count} files like it, as channels", alone: f"Only {file.name}"}
    return Choice.among("series", "This file is one channel. Open the others too?", labels, alone)
