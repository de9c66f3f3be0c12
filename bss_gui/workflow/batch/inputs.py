"""The inputs of a batch: its datasets, their names, and the files that go with each of them."""

import glob
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation
from bss_gui.io.discovery.finding import find, header_of
from bss_gui.io.discovery.sidecars import SIDECAR_SUFFIXES
from bss_gui.io.export_folder import RECIPE_NAME, REPORT_NAME, is_result_name
from bss_gui.io.formats.outputs import OUTPUTS, output_for
from bss_gui.io.formats.registry import DICOM, format_of, split_name
from bss_gui.io.label_tables import tables_beside
from bss_gui.workflow.plan import Plan, Separation
from bss_gui.workflow.recipe.loading import open_data
from bss_gui.workflow.subject import Subject

SUMMARY_NAME = "summary.csv"
MANIFEST_NAME = "batch.json"
LONG_TABLE_NAME = "values.csv"
STUDY_REPORT_NAME = "study.html"
STUDY_RECIPE_NAME = "study_recipe.json"
REVIEW_NAME = "review.json"
LOCK_NAME = ".batch.lock"
STUDY_FILES = (SUMMARY_NAME, LONG_TABLE_NAME, STUDY_REPORT_NAME, STUDY_RECIPE_NAME, MANIFEST_NAME)
OVERVIEW_NAME = "overview.json"  # This file is in each subject's folder.
_MEASURE_INPUTS = ("t10", "b1", "artery")
_LOOKUP_TABLE_SUFFIXES = (".txt", ".ctbl", ".label")  # Label images keep their names in these.


class BatchExists(BssError):
    """The folder holds results that this batch did not make, and would replace."""

    def __init__(self, out: Path, what: str) -> None:
        self.finding = f"{out} already holds {what}."
        super().__init__(f"{self.finding} Choose another folder, or add --overwrite.")


@dataclass(frozen=True)
class BatchOptions:
    """The options that are not part of the plan. `run_batch` describes them."""

    joint: bool = False
    mask: str = ""  # This and the next five are file name patterns, such as "{name}_mask.*".
    fit_mask: str = ""
    regions: tuple[str, ...] = ()
    t10: str = ""
    b1: str = ""
    artery: str = ""
    fit_range: tuple[float, float] | None = None
    signatures: tuple[str, ...] = ()  # Tables of known signatures, which all datasets share.
    reuse_masks: bool = False
    series_given: bool = False  # The user chose the series, in place of the recipe's.
    format: str | None = None
    shares: bool = False
    report: bool = False

    @property
    def patterns(self) -> tuple[str, ...]:
        return self.mask, self.fit_mask, *self.regions, self.t10, self.b1, self.artery

    @property
    def export_options(self) -> dict[str, Any]:
        return {"format": self.format, "shares": self.shares, "report": self.report}


@dataclass(frozen=True)
class Item:
    """One dataset of a batch."""

    name: str  # The name of the dataset's results folder.
    path: Path


def plan_and_options(recipe: Plan | None, keywords: Mapping[str, Any]) -> tuple[Plan, BatchOptions]:
    """Sort the keywords of `run_batch` into the plan and the batch's own options.

    Mistakes are refused here, before any work is done.
    """
    given = dict(keywords)
    batch = {item.name: given.pop(item.name) for item in fields(BatchOptions) if item.name in given}
    batch |= {
        role: os.fspath(batch.get(role) or "") for role in ("mask", "fit_mask", *_MEASURE_INPUTS)
    }
    for name in ("regions", "signatures"):
        listed = batch.get(name) or ()
        batch[name] = tuple(map(os.fspath, [listed] if isinstance(listed, str | Path) else listed))
    batch["signatures"] = tuple(
        str(Path(file).expanduser().absolute()) for file in batch["signatures"]
    )
    batch["series_given"] = given.get("series") is not None
    options = BatchOptions(**batch)
    if options.format not in (None, *OUTPUTS):
        raise BssError(f"There is no format {options.format!r}. Choose from {', '.join(OUTPUTS)}.")
    if given.get("fixed") and options.joint:
        raise BssError("Signatures are either kept fixed or fitted jointly. Choose one of the two.")
    has_measure_inputs = any(getattr(options, name) for name in _MEASURE_INPUTS)
    if has_measure_inputs and not (recipe and recipe.measurements):
        raise BssError("T1 maps, B1 maps and arteries are for a recipe that holds a measurement.")
    if options.reuse_masks and recipe is None:
        raise BssError("Reused masks come from a recipe. Give --recipe.")
    plan = recipe or Plan()
    if plan.separation is None and (recipe is None or options.joint):
        plan = replace(plan, preparation=plan.preparation or Preparation(), separation=Separation())
    removed = tuple(sorted(set(given.pop("remove", None) or ())))
    return plan.with_options(removed=removed, **given), options


def open_item(item: Item, plan: Plan, options: BatchOptions) -> Subject:
    """Load one dataset, and find the masks that the patterns name for it."""
    mask, fit_mask = (
        matching_file(pattern, item.path) if pattern else None
        for pattern in (options.mask, options.fit_mask)
    )
    data = open_data(plan, [item.path], series_given=options.series_given)
    output_for(data, options.format)  # A format that cannot hold this data is refused now.
    signatures = options.signatures or None
    measure_options = {
        name: matching_file(pattern, item.path)
        for name in _MEASURE_INPUTS
        if (pattern := getattr(options, name))
    }
    return Subject(
        data,
        mask,
        fit_mask,
        options.fit_range,
        signatures,
        measure_options=measure_options,
        aligned=options.reuse_masks,
    )


def is_study(path: Path) -> bool:
    """Whether the path is a batch's results folder or the manifest in one."""
    return path.name == MANIFEST_NAME or os.path.lexists(path / MANIFEST_NAME)


def list_items(
    paths: Iterable[Path | str], options: BatchOptions, out: Path | None = None
) -> list[Item]:
    """List the datasets, without the masks, sidecars and results that a wildcard may include."""
    absolute = (header_of(Path(os.path.abspath(path))) for path in paths)  # noqa: PTH100
    inputs = list(dict.fromkeys(absolute))
    inputs = [path for path in inputs if not _is_sidecar_or_results(path)] or inputs
    masks = {
        file
        for path in inputs
        for pattern in options.patterns
        for file in _matching_files(pattern, path)
        if file != path
    }
    stems = tuple(str(mask.with_name(stem_of(mask))) for mask in masks)
    masks |= {
        file
        for file in inputs
        if file.suffix in _LOOKUP_TABLE_SUFFIXES and str(file).startswith(stems)
    }
    results = out and out.resolve()
    inputs = [path for path in inputs if path not in masks and path.resolve() != results]
    return [Item(name, path) for name, path in zip(names_of(inputs), inputs, strict=True)]


def _is_sidecar_or_results(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in SIDECAR_SUFFIXES
    has_results = any(os.path.lexists(path / name) for name in (RECIPE_NAME, MANIFEST_NAME))
    return has_results and not any(map(_may_be_data, path.iterdir()))


def _may_be_data(path: Path) -> bool:
    written_by_batch = (*STUDY_FILES, REVIEW_NAME, OVERVIEW_NAME, REPORT_NAME)
    if path.name.startswith(".") or path.name in written_by_batch:
        return False
    return not (_is_sidecar_or_results(path) if path.is_dir() else is_result_name(path.name))


def names_of(paths: Sequence[Path]) -> list[str]:
    """Name each dataset by its stem, prefixed with enough parent folders to make it unique."""
    stems = [stem_of(path) for path in paths]
    stem_counts = Counter(
        (path.parent, stem.casefold()) for path, stem in zip(paths, stems, strict=True)
    )
    parts = []
    for path, stem in zip(paths, stems, strict=True):
        is_unique = stem_counts[path.parent, stem.casefold()] == 1
        parts.append((*path.parent.parts[1:], stem if is_unique else path.name))
    depths = [1] * len(paths)
    while True:
        names = [
            "_".join(part[-depth:]) or "data" for part, depth in zip(parts, depths, strict=True)
        ]
        uses = Counter(name.casefold() for name in names)
        repeated = [i for i, name in enumerate(names) if uses[name.casefold()] > 1]
        clashing = [i for i in repeated if depths[i] < len(parts[i])]
        if not clashing:
            return _make_unique(names)
        for i in clashing:
            depths[i] += 1


def _make_unique(names: Sequence[str]) -> list[str]:
    """Number the duplicate names, ignoring case because many file systems do."""
    taken, unique = {*STUDY_FILES, REVIEW_NAME, LOCK_NAME, ".", ".."}, []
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
    """Raise an error if results cannot be written to the folder, without creating it."""
    nearest = next(filter(os.path.lexists, (folder, *folder.absolute().parents)), None)
    if nearest is None:
        raise BssError(
            f"The drive {folder.drive} is not available. Connect it, or choose another folder for "
            "the results."
        )
    if not nearest.is_dir():
        raise BssError(f"{nearest} is a file. The results need a folder.")
    if not os.access(nearest, os.W_OK):
        raise BssError(f"{nearest} cannot be written to. Choose another folder for the results.")


def matching_file(pattern: str, path: Path) -> Path:
    """The one file that a pattern names for a data set.

    The pattern starts from the data set's folder. `{name}` stands for its stem, `*` for any text.
    """
    candidates = _matching_files(pattern, path)
    if len(candidates) != 1:
        problem = f"{len(candidates)} files match" if candidates else "No file matches"
        wanted = pattern.replace("{name}", stem_of(path))
        raise BssError(f"{problem} the pattern {wanted}. There must be exactly one.")
    return candidates[0]


def region_name(pattern: str) -> str:
    """Name a region after its pattern, which unlike the file name is the same for all subjects."""
    words = re.split(r"\{name}|[\W_]", Path(pattern).name.partition(".")[0])
    return " ".join(filter(None, words)) or "Region"


def _matching_files(pattern: str, path: Path) -> list[Path]:
    if not pattern:
        return []
    folder = path if path.is_dir() else path.parent
    wanted = glob.escape(pattern.replace("{name}", stem_of(path))).replace("[*]", "*")
    candidates = glob.glob(wanted, root_dir=folder)  # noqa: PTH207 (Path.glob refuses absolute ones.)
    return [Path(os.path.normpath(folder / name)) for name in sorted(candidates)]


def files_of(item: Item, options: BatchOptions) -> list[Path]:
    """List the files that a dataset's results depend on, without opening them."""
    path = item.path
    if path.is_dir():
        files = list(find([path]).files)
    else:  # The glob includes sidecars, and both files of a header and image pair.
        files = sorted(
            path.parent.glob(f"{glob.escape(stem_of(path))}.*") if path.suffix else [path]
        )
    masks = [file for pattern in options.patterns for file in _matching_files(pattern, path)]
    masks += map(Path, options.signatures)
    return [file for file in dict.fromkeys([path, *files, *masks]) if file.is_file()]


def region_files_of(item: Item, options: BatchOptions) -> list[Path]:
    """List the dataset's region files, and the tables that name their labels."""
    images = [file for pattern in options.regions for file in _matching_files(pattern, item.path)]
    return [file for image in images for file in (image, *tables_beside(image)) if file.is_file()]


def hash_of_files(files: Sequence[Path]) -> str:
    """A hash of the files' names, sizes and modification times, to detect changed inputs."""
    metadata = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return hashlib.sha256(ascii(metadata).encode()).hexdigest()
