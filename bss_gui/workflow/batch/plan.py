"""What a batch is to do: its options, and a name and masks for each data set."""

import glob
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from bss_gui.core.errors import BssError
from bss_gui.core.load_options import load_options
from bss_gui.core.settings import refuse_unknown
from bss_gui.io.discovery.finding import find, header_of
from bss_gui.io.discovery.sidecars import SIDECAR_SUFFIXES
from bss_gui.io.formats.outputs import OUTPUTS, RECIPE_NAME, REPORT_NAME, is_result_name
from bss_gui.io.formats.registry import DICOM, format_of, split_name
from bss_gui.workflow.settings import every_setting, groups_of

SUMMARY_NAME = "summary.csv"
LEDGER_NAME = "batch.json"
LONG_TABLE_NAME = "values.csv"
STUDY_REPORT_NAME = "study.html"
STUDY_RECIPE_NAME = "study_recipe.json"
LOCK_NAME = ".batch.lock"
STUDY_FILES = (SUMMARY_NAME, LONG_TABLE_NAME, STUDY_REPORT_NAME, STUDY_RECIPE_NAME, LEDGER_NAME)
OVERVIEW_NAME = "overview.json"  # In each subject's folder.
_NAME_TABLES = (".txt", ".ctbl", ".label")  # They lie beside label images.


class BatchExists(BssError):
    """The folder holds results that this batch did not make, and would replace."""

    def __init__(self, out: Path, what: str) -> None:
        self.finding = f"{out} already holds {what}."
        super().__init__(f"{self.finding} Choose another folder, or add --overwrite.")


@dataclass(frozen=True)
class BatchOptions:
    """`run_batch` describes them."""

    joint: bool = False
    fixed: bool = False
    method: str | None = None
    mask: str = ""  # A pattern, as `matching_file` reads it.
    fit_mask: str = ""
    regions: tuple[str, ...] = ()
    fit_range: tuple[float, float] | None = None
    reuse_masks: bool = False
    format: str | None = None
    shares: bool = False
    report: bool = False
    load_options: Mapping[str, Any] = field(default_factory=dict)  # These replace the recipe's.
    settings: Mapping[str, Any] = field(default_factory=dict)  # As do these.

    @property
    def patterns(self) -> tuple[str, ...]:
        return self.mask, self.fit_mask, *self.regions


@dataclass(frozen=True)
class Item:
    name: str  # Of its folder of results.
    path: Path


def checked_options(
    keywords: Mapping[str, Any], *, has_recipe: bool, separates: bool
) -> BatchOptions:
    """As plain values, which the ledger can record. A mistake is refused before any work.

    `separates` says that there is a recipe, and that it holds a separation.
    """
    given, known = dict(keywords), every_setting()
    own = {item.name: given.pop(item.name) for item in fields(BatchOptions) if item.name in given}
    given = {**own.pop("load_options", {}), **own.pop("settings", {}), **given}
    settings = {name: known[name].checked(given.pop(name)) for name in known if name in given}
    built = load_options(given)
    own |= {role: os.fspath(own.get(role) or "") for role in ("mask", "fit_mask")}
    regions = own.get("regions") or ()
    own["regions"] = tuple(
        map(os.fspath, [regions] if isinstance(regions, str | Path) else regions)
    )
    choices = {name: getattr(built, name) for name in given}
    options = BatchOptions(**own, load_options=choices, settings=settings)
    if options.format not in (None, *OUTPUTS):
        raise BssError(f"There is no format {options.format!r}. Choose from {', '.join(OUTPUTS)}.")
    if options.fixed and options.joint:
        raise BssError("Signatures are either kept fixed or fitted jointly. Choose one of the two.")
    if (options.fixed and not separates) or (options.reuse_masks and not has_recipe):
        raise BssError("Fixed signatures and reused masks come from a recipe. Give --recipe.")
    if has_recipe and not (separates or options.joint) and (options.method or settings):
        raise BssError("The recipe holds no separation. Add --joint, or drop the settings.")
    if options.method is not None:
        if separates:
            raise BssError(
                "The recipe names the method. Leave out either the method or the recipe."
            )
        refuse_unknown(settings, groups_of(options.method))
    return options


def is_study(path: Path) -> bool:
    """Whether it is a batch's folder of results, or the ledger in one."""
    return path.name == LEDGER_NAME or os.path.lexists(path / LEDGER_NAME)


def plan(paths: Iterable[Path | str], options: BatchOptions, out: Path | None = None) -> list[Item]:
    """One item for each data set. Masks, sidecars and results, as `*` brings in, are none."""
    whole = (header_of(Path(os.path.abspath(path))) for path in paths)  # noqa: PTH100
    inputs = list(dict.fromkeys(whole))
    inputs = [path for path in inputs if not _is_by_product(path)] or inputs
    masks = {
        file
        for path in inputs
        for pattern in options.patterns
        for file in _matching_files(pattern, path)
        if file != path
    }
    stems = tuple(str(mask.with_name(stem_of(mask))) for mask in masks)
    masks |= {one for one in inputs if one.suffix in _NAME_TABLES and str(one).startswith(stems)}
    results = out and out.resolve()
    inputs = [path for path in inputs if path not in masks and path.resolve() != results]
    return [Item(name, path) for name, path in zip(names_of(inputs), inputs, strict=True)]


def _is_by_product(path: Path) -> bool:
    """A sidecar, or a folder that holds nothing but the results of a run or a batch."""
    if not path.is_dir():
        return path.suffix.lower() in SIDECAR_SUFFIXES
    is_ours = any(os.path.lexists(path / name) for name in (RECIPE_NAME, LEDGER_NAME))
    return is_ours and not any(map(_may_be_data, path.iterdir()))


def _may_be_data(path: Path) -> bool:
    if path.name.startswith(".") or path.name in (*STUDY_FILES, OVERVIEW_NAME, REPORT_NAME):
        return False
    return not (_is_by_product(path) if path.is_dir() else is_result_name(path.name))


def names_of(paths: Sequence[Path]) -> list[str]:
    """The stems, with as many parent folders in front as it takes to tell them apart."""
    stems = [stem_of(path) for path in paths]
    places = Counter(
        (path.parent, stem.casefold()) for path, stem in zip(paths, stems, strict=True)
    )
    parts = [
        (*path.parent.parts[1:], stem if places[path.parent, stem.casefold()] == 1 else path.name)
        for path, stem in zip(paths, stems, strict=True)
    ]
    depths = [1] * len(paths)
    while True:
        names = ["_".join(own[-depth:]) or "data" for own, depth in zip(parts, depths, strict=True)]
        uses = Counter(name.casefold() for name in names)
        clashing = [
            i
            for i, name in enumerate(names)
            if uses[name.casefold()] > 1 and depths[i] < len(parts[i])
        ]
        if not clashing:
            return _numbered(names)
        for i in clashing:
            depths[i] += 1


def _numbered(names: Sequence[str]) -> list[str]:
    """Most disks ignore case, so names that differ only in that must be set apart too."""
    taken, unique = {*STUDY_FILES, LOCK_NAME, ".", ".."}, []
    for name in names:
        free, number = name, 1
        while free.casefold() in taken:
            number += 1
            free = f"{name}_{number}"
        taken.add(free.casefold())
        unique.append(free)
    return unique


def stem_of(path: Path) -> str:
    return path.name if path.is_dir() or format_of(path) is DICOM else split_name(path)[0]


def check_writable(folder: Path) -> None:
    """Say before the work, and without making the folder, that results could not go there."""
    nearest = next(one for one in (folder, *folder.absolute().parents) if os.path.lexists(one))
    if not nearest.is_dir():
        raise BssError(f"{nearest} is a file. The results need a folder.")
    if not os.access(nearest, os.W_OK):
        raise BssError(f"{nearest} cannot be written to. Choose another folder for the results.")


def matching_file(pattern: str, path: Path) -> Path:
    """The one file that a pattern names for a data set.

    The pattern starts from the data set's folder. `{name}` stands for its stem, `*` for any text.
    """
    found = _matching_files(pattern, path)
    if len(found) != 1:
        problem = f"{len(found)} files match" if found else "No file matches"
        wanted = pattern.replace("{name}", stem_of(path))
        raise BssError(f"{problem} the pattern {wanted}. There must be exactly one.")
    return found[0]


def region_name(pattern: str) -> str:
    """The pattern's own words, which unlike a file's name are the same for every subject."""
    words = re.split(r"\{name}|[\W_]", Path(pattern).name.partition(".")[0])
    return " ".join(filter(None, words)) or "Region"


def _matching_files(pattern: str, path: Path) -> list[Path]:
    if not pattern:
        return []
    folder = path if path.is_dir() else path.parent
    wanted = glob.escape(pattern.replace("{name}", stem_of(path))).replace("[*]", "*")
    found = glob.glob(wanted, root_dir=folder)  # noqa: PTH207 (Path.glob refuses absolute ones.)
    return [Path(os.path.normpath(folder / name)) for name in sorted(found)]


def files_of(item: Item, options: BatchOptions) -> list[Path]:
    """Whatever a data set's results depend on, found without opening any of it."""
    path = item.path
    if path.is_dir():
        files = list(find([path]).files)
    else:  # With the other half of a pair, and any sidecar.
        files = sorted(
            path.parent.glob(f"{glob.escape(stem_of(path))}.*") if path.suffix else [path]
        )
    masks = [file for pattern in options.patterns for file in _matching_files(pattern, path)]
    return [file for file in dict.fromkeys([path, *files, *masks]) if file.is_file()]


def stamp_of(files: Sequence[Path]) -> str:
    """Changes when any of the files does."""
    facts = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
