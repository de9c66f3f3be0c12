"""Finding the files that hold the data among whatever else a folder holds."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress
from bss_gui.io.formats import DICOM, Format, beside, format_of, split_name
from bss_gui.io.outputs import RECIPE_NAME, is_result_name

_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin"}
_MASK_WORDS = {"mask", "masks", "roi", "rois", "label", "labels", "seg", "segmentation", "dseg"}
_HEADER_OF = {
    ".img": (".hdr",),
    ".img.gz": (".hdr", ".hdr.gz"),
    ".rec": (".par",),
    ".raw": (".nhdr",),
    ".raw.gz": (".nhdr",),
}


@dataclass(frozen=True)
class Found:
    root: Path  # The folder that names are relative to.
    files: tuple[Path, ...]  # In natural order.
    skipped: dict[Path, str]

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def natural_key(text: str) -> list[tuple[float, str]]:
    """e2 before e10, and 0.25 before 0.5, whatever the case."""
    number = r"((?<![\d.])\d+\.\d+(?!\.?\d)|\d+)"
    parts = re.split(number, text.casefold())
    return [(float(part), "") if i % 2 else (0, part) for i, part in enumerate(parts)]


def find(paths: Sequence[Path], progress: Progress) -> Found:
    """Every file at or under the paths, with system files set aside."""
    files: dict[Path, None] = {}
    skipped: dict[Path, str] = {}
    for path in paths:
        if not path.exists():
            raise BssError(f"There is no file or folder {path}. Was it moved or renamed?")
        for file in _walk(path, skipped, progress) if path.is_dir() else [path]:
            if len(paths) > 1 and _is_system_file(file.name):
                skipped[file] = "a system file"
            else:
                files[_header_of(file)] = None
            limits.check_count(len(files), limits.MAX_FILES, f"or more files in {path.name}")
    folders = [path if path.is_dir() else path.parent for path in paths]
    ordered = sorted(files, key=lambda file: natural_key(str(file)))
    return Found(Path(os.path.commonpath(folders)), tuple(ordered), skipped)


def data_files(found: Found) -> tuple[Format, list[Path], dict[Path, str]]:
    """The format of the data, its files, and why each of the other files is not one of them."""
    skipped = {file: "an exported result" for file in found.files if _is_exported(file)}
    files = [file for file in found.files if file not in skipped]
    if not any(format_of(file) is not DICOM or _looks_like_dicom(file) for file in files):
        skipped = {file: why for file, why in skipped.items() if file.name.startswith("composite")}
        files = [file for file in found.files if file not in skipped]
    groups: dict[Format, list[Path]] = defaultdict(list)
    for file in files:
        groups[format_of(file)].append(file)
    if not groups:
        raise BssError(f"There are no files in {found.root}.")
    best = min(groups, key=lambda format: _precedence(format, groups[format]))
    chosen = groups.pop(best)
    skipped |= {file: "another kind of file" for others in groups.values() for file in others}
    if best is not DICOM:
        images = [file for file in chosen if not is_named_as_mask(file)] or chosen
        depth = min(len(file.parts) for file in images)
        skipped |= dict.fromkeys(set(chosen) - set(images), "a mask, by its name")
        skipped |= {file: "in a subfolder" for file in images if len(file.parts) > depth}
    return best, [file for file in chosen if file not in skipped], skipped


def is_named_as_mask(path: Path) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", path.name)]
    return any(word in _MASK_WORDS or word.endswith("mask") for word in words)


def _precedence(format: Format, files: Sequence[Path]) -> tuple[float, ...]:
    """Scans before pictures before tables; then the nearest to the top; then the most bytes."""
    if format is DICOM:
        image = next(filter(_looks_like_dicom, files), None)
        return (0, 0, len(image.parts), -float("inf")) if image else (2,)
    only_masks = all(map(is_named_as_mask, files))
    depth = min(len(file.parts) for file in files)
    size = sum(file.stat().st_size for file in files)
    return only_masks and format.rank < 2, format.rank, depth, -size


def _looks_like_dicom(path: Path) -> bool:
    if path.name.upper() == "DICOMDIR":
        return False
    with path.open("rb") as file:
        start = file.read(132)
    return start[128:] == b"DICM" or start[:2] in (b"\x08\x00", b"\x02\x00")


def _is_exported(path: Path) -> bool:
    return is_result_name(path.name) and path.with_name(RECIPE_NAME).is_file()


def _is_system_file(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def _header_of(path: Path) -> Path:
    """Either file of a pair opens it."""
    suffixes = _HEADER_OF.get(split_name(path)[1])
    return (suffixes and beside(path, *suffixes)) or path


def _walk(top: Path, skipped: dict[Path, str], progress: Progress) -> Iterator[Path]:
    waiting, seen = [top], set()
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) in seen:  # Links can form a loop.
            continue
        seen.add(real)
        try:
            entries = list(os.scandir(folder))
        except PermissionError:
            if folder == top:
                raise
            skipped[folder] = "no permission to read it"
            continue
        for entry in entries:
            progress(0, "Looking for files")
            path = folder / entry.name
            if _is_system_file(entry.name):
                skipped[path] = "a system file"
            elif entry.is_dir():
                waiting.append(path)
            elif entry.is_file() or (entry.is_symlink() and format_of(path) is not DICOM):
                yield path  # A broken link to a channel must fail, not leave a silent gap.
            else:
                skipped[path] = "not a file"
