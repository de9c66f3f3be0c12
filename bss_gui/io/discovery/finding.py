"""Listing the files under the given paths, and choosing those that contain the data.

A folder often also contains masks, exported results, event lists and files of other formats. Each
file that is skipped gets a reason, which is shown to the user.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked
from bss_gui.io.discovery.mask_detection import named_masks, small_binary_images
from bss_gui.io.export_folder import MAP_PREFIXES, RECIPE_NAME, is_result_name, refuse_unfinished
from bss_gui.io.formats.registry import (
    ARRAY_RANK,
    DICOM,
    TABLE_RANK,
    Format,
    beside,
    format_of,
    name_pattern,
    split_name,
)

_PROGRESS_LABEL = "Looking for files"
_MAX_MASK_BYTES = 1 << 25  # Larger files are not read just to see whether they are masks.
_MAX_LIST_BYTES = 1 << 16  # A larger array is a recording, even if its name mentions events.
_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin"}
# The names of tables that describe a recording or a BIDS dataset, and contain no signals.
_ANNOTATION = re.compile(
    r"(?<![a-z])(events?|markers?|triggers?|annotations?|onsets?)[\W_\d]*\.\w+$|^participants\."
    r"|_(channels|electrodes|scans|sessions|aslcontext)\.tsv$",
    re.IGNORECASE,
)
# Some formats keep their values in a second file. This maps its suffix to those of the header. A
# .mat file beside an Analyze header contains SPM's orientation matrix.
_HEADER_OF = {
    ".img": (".hdr",),
    ".img.gz": (".hdr", ".hdr.gz"),
    ".mat": (".hdr",),
    ".fdt": (".set",),
    ".dat": (".vhdr", ".set"),
    ".eeg": (".vhdr",),
    ".vmrk": (".vhdr",),
    ".rec": (".par",),
    ".raw": (".nhdr", ".mhd"),
    ".zraw": (".mhd",),
    ".raw.bz2": (".nhdr",),
    ".raw.gz": (".nhdr",),
}


@dataclass(frozen=True)
class Listing:
    """The files under the paths that the user gave, and the reason for each that is skipped."""

    root: Path  # Files are named relative to this folder.
    files: tuple[Path, ...]  # In natural order.
    skipped: dict[Path, str]

    def name(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()


def natural_key(text: str) -> list[tuple[float, str]]:
    """A case-insensitive sort key that puts e2 before e10, and 0.25 before 0.5."""
    number = r"((?<![\d.])\d+\.\d+(?!\.?\d)|\d+)"
    parts = re.split(number, text.casefold())
    return [(float(part), "") if i % 2 else (0, part) for i, part in enumerate(parts)]


def find(paths: Sequence[Path], only: Collection[Path] | None = None) -> Listing:
    """List every file at or under the paths, skipping system files and those not in `only`."""
    files: dict[Path, None] = {}
    skipped: dict[Path, str] = {}
    for path in paths:
        if not path.exists():
            raise BssError(f"There is no file or folder {path}. Was it moved or renamed?")
        for file in _walk(path, skipped) if path.is_dir() else [path]:
            if len(paths) > 1 and _is_system_file(file.name):
                skipped[file] = "a system file"
            elif only is not None and header_of(file) not in only:
                skipped[file] = "not used by the project"
            else:
                files[header_of(file)] = None
            limits.check_count(len(files), limits.MAX_FILES, f"or more files in {path.name}")
    ordered = sorted(files, key=lambda file: natural_key(str(file)))
    return Listing(root_of(paths), tuple(ordered), skipped)


def root_of(paths: Sequence[Path]) -> Path:
    """The deepest folder that contains all the paths, or `Path()` if they are on several drives."""
    if len({Path(path.anchor) for path in paths}) > 1:
        return Path()
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))


def siblings(path: Path) -> list[Path]:
    """The file, and those beside it whose names differ only in their numbers."""
    pattern = name_pattern(path)
    return [file for file in path.parent.iterdir() if name_pattern(file) == pattern]


def data_files(listing: Listing, from_folder: bool) -> tuple[Format, list[Path], dict[Path, str]]:
    """Return the format of the data, its files, and the reason for skipping each other file.

    From a folder, only the files of one format at one depth are taken. Images that the user
    selected one by one may be in any mix of formats and folders.
    """
    skipped = _exported_results(listing.files) | _annotations(listing.files)
    if from_folder:
        skipped |= _outside_raw_data(listing)
    groups: dict[Format, list[Path]] = defaultdict(list)
    formats = {file: format_of(file) for file in listing.files if file not in skipped}
    images = [file for file, format in formats.items() if _is_image_format(format)]
    paths = tracked(list(formats), _PROGRESS_LABEL)
    # `format_of` calls any file with an unknown suffix DICOM, so one real DICOM file is sought.
    first_dicom = list(islice(filter(_is_dicom, paths), 1))
    skipped |= dict.fromkeys(named_masks([*images, *first_dicom]) & set(images), "a mask")
    for file, format in formats.items():
        if file not in skipped:
            groups[format].append(file)
    if not groups:
        raise BssError(f"There are no files to open in {listing.root}. Choose another folder.")
    candidates = {
        format: first_dicom if format is DICOM else files for format, files in groups.items()
    }
    ranking = sorted(candidates, key=lambda format: _precedence(format, candidates[format]))
    # A patient's CD also has a viewer program, whose files may have any suffix.
    if first_dicom and any(file.name.upper() == "DICOMDIR" for file in groups[DICOM]):
        ranking.sort(key=lambda format: format is not DICOM)
    best_format, *other_formats = ranking
    while any(
        candidates[other] and other.rank <= ARRAY_RANK for other in other_formats
    ) and _only_masks(groups[best_format]):
        skipped |= dict.fromkeys(groups.pop(best_format), "a mask")
        best_format, *other_formats = other_formats
    may_mix_formats = not from_folder and best_format is not DICOM
    allowed_formats = {format_of(file) for file in images if may_mix_formats}
    for format in set(groups) - allowed_formats - {best_format}:
        skipped |= dict.fromkeys(groups[format], "another kind of file")
    files = [file for file in listing.files if file not in skipped]
    if from_folder and best_format is not DICOM:
        depth = min(len(file.parts) for file in files)
        skipped |= {file: "in a subfolder" for file in files if len(file.parts) > depth}
    return best_format, [file for file in files if file not in skipped], skipped


def _precedence(format: Format, files: Sequence[Path]) -> tuple[float, ...]:
    """A sort key that puts the likeliest format first: by rank, folder depth and total size."""
    if not files:
        return (math.inf,)
    size = math.inf if format is DICOM else sum(file.stat().st_size for file in files)
    return format.rank, min(len(file.parts) for file in files), -size


def _only_masks(files: Sequence[Path]) -> bool:
    """Whether all are binary images, such as a NIfTI region that was drawn on a TIFF stack."""
    return all(
        _is_image_format(format_of(file)) and small_binary_images([file], _MAX_MASK_BYTES)
        for file in files
    )


def _is_image_format(format: Format) -> bool:
    """Whether the format can store images. DICOM is excluded, as its reader selects the files."""
    return format is not DICOM and format.rank <= ARRAY_RANK


def _is_dicom(path: Path) -> bool:
    if format_of(path) is not DICOM or path.name.upper() == "DICOMDIR":
        return False
    if path.suffix.lower() in DICOM.suffixes:
        return True
    try:
        with path.open("rb") as file:
            preamble = file.read(132)
    except PermissionError:
        return False
    # A file without the DICM prefix starts directly with a little-endian tag of group 8 or 2.
    return preamble[128:] == b"DICM" or preamble[:2] in (b"\x08\x00", b"\x02\x00")


def _exported_results(files: Sequence[Path]) -> dict[Path, str]:
    """The files to skip because an export wrote them.

    If the folder contains nothing but an export, its source maps are opened as the data.
    """
    results = {
        file: "an exported result"
        for file in files
        if is_result_name(file.name) and file.with_name(RECIPE_NAME).is_file()
    }
    other_files = (file for file in files if file not in results)
    if not results or any(format_of(file) is not DICOM or _is_dicom(file) for file in other_files):
        return results
    for folder in {file.parent for file in results}:
        refuse_unfinished(folder / RECIPE_NAME)
    maps = {f for f in results if f.name.startswith(MAP_PREFIXES) and "scale" not in f.name}
    return {file: reason for file, reason in results.items() if maps and file not in maps}


def _outside_raw_data(listing: Listing) -> dict[Path, str]:
    """The files of a BIDS dataset's `derivatives` and `sourcedata`, if it has other images."""
    if listing.root / "dataset_description.json" not in listing.files:
        return {}
    folders = {file: file.relative_to(listing.root).parts[0] for file in listing.files}
    if not any(folder.startswith("sub-") for folder in folders.values()):
        return {}
    return {
        file: "not raw data"
        for file, folder in folders.items()
        if folder in ("derivatives", "sourcedata")
    }


def _annotations(files: Sequence[Path]) -> dict[Path, str]:
    """The lists of events or channels to skip. They are opened only if there is nothing else."""
    lists = [file for file in files if _ANNOTATION.search(file.name) and _may_be_list(file)]
    other_files = (file for file in files if file not in lists and format_of(file) is not DICOM)
    return (
        dict.fromkeys(lists, "a list of events or channels") if lists and any(other_files) else {}
    )


def _may_be_list(path: Path) -> bool:
    is_array = split_name(path)[1] in (".npy", ".npz", ".mat")
    return format_of(path).rank == TABLE_RANK or (
        is_array and path.stat().st_size < _MAX_LIST_BYTES
    )


def _is_system_file(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def header_of(path: Path) -> Path:
    """The header file that belongs to a raw data file, or else the file itself."""
    suffixes = _HEADER_OF.get(split_name(path)[1])
    if not suffixes:
        return path
    return beside(path, *suffixes) or path


def _walk(top: Path, skipped: dict[Path, str]) -> Iterator[Path]:
    pending, seen = [top], set()
    while pending:
        folder = pending.pop()
        if (resolved := folder.resolve()) in seen:  # Symbolic links can form a cycle.
            continue
        seen.add(resolved)
        try:
            entries = list(os.scandir(folder))
        except PermissionError:
            if folder == top:
                raise
            skipped[folder] = "no permission to read it"
            continue
        for entry in entries:
            report_progress(0, _PROGRESS_LABEL)
            path = folder / entry.name
            if _is_system_file(entry.name):
                skipped[path] = "a system file"
            elif entry.is_dir():
                pending.append(path)
            elif entry.is_file() or (entry.is_symlink() and format_of(path) is not DICOM):
                yield path  # A broken link is listed, so that a missing channel causes an error.
            else:
                skipped[path] = "not a file"
