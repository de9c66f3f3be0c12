"""Which files in a folder belong to an export, and how to remove them.

An export lists its files in its recipe.json. Every other file in the folder is the user's.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bss_gui.core.errors import BssError
from bss_gui.io.atomic import delete_files, interrupted_file_names
from bss_gui.io.inputs import Inputs

RECIPE_NAME = "recipe.json"
REPORT_NAME = "report.html"
MIXING_NAME = "mixing.csv"
VERDICT_NAME = "verdict.csv"
TISSUES_NAME = "tissues.csv"
MAP_PREFIXES = ("sources", "shares")  # A map of shares gives a source's fraction of the signal.

_FILES_KEY = "files"
_SUFFIX = r"\.(nii\.gz|nrrd|tif|dcm|png|csv|edf|wav|npz|mat)"
_MAP_NAME = re.compile(rf"(sources|shares)(_\d\d?(_z\d+)?)?{_SUFFIX}|composite(_z\d+)?\.png")
_TABLE_NAMES = ("sources_scale.csv", "shares_scale.csv", MIXING_NAME, RECIPE_NAME)
_DERIVED_NAME = re.compile(
    rf"measured_\w+({_SUFFIX}|\.json)|figure\.(pdf|svg|png|tif)|(regions|verdict|tissues)\.csv"
    rf"|cleaned\w*({_SUFFIX}|\.tsv)"
    r"|(regions|classes)(\.nii\.gz|_itksnap\.txt|_slicer\.ctbl)"
)
_REPORT_FOOTER = "BSS GUI is not a medical device"  # The reports of every release contain it.


def is_result_name(name: str) -> bool:
    """Whether an export can write a file of this name. The report does not count."""
    return bool(name in _TABLE_NAMES or _MAP_NAME.fullmatch(name) or _DERIVED_NAME.fullmatch(name))


def results_in(folder: Path) -> list[Path]:
    """The files that are named like results, whoever wrote them, in display order."""
    return [file for file in files_in(folder) if is_result_name(file.name)]


def holds_results(folder: Path) -> bool:
    """Whether exporting to the folder could replace something."""
    return bool(results_in(folder)) or (folder / REPORT_NAME).exists()


def files_in(folder: Path) -> list[Path]:
    """The folder's files in display order: the source maps first, and tables after images."""
    try:
        files = [file for file in folder.iterdir() if file.is_file()]
    except OSError:  # Either the folder does not exist yet, or writing to it will report the error.
        return []

    def sort_key(file: Path) -> tuple[bool, bool, int, str]:
        name = file.name  # Shorter names come first, which puts sources_2 before sources_10.
        return not name.startswith(MAP_PREFIXES), file.suffix == ".csv", len(name), name

    return sorted(files, key=sort_key)


def with_file_list(recipe_text: str, names: Sequence[str]) -> str:
    """The recipe's JSON with the export's file names added, and its formatting unchanged."""
    body = recipe_text.rstrip().removesuffix("}").rstrip()
    return f'{body},\n  "{_FILES_KEY}": {json.dumps(list(names))}\n}}\n'


def exported_files(folder: Path) -> list[Path]:
    """The files that the last export wrote in the folder and that are still there."""
    files, recipe = files_in(folder), folder / RECIPE_NAME
    if recipe not in files:
        return []
    saved: dict[str, Any] = {}
    with suppress(OSError, ValueError, TypeError):  # A damaged recipe lists nothing.
        saved = dict(json.loads(recipe.read_bytes()))
    # Older recipes have their list under another key, so every list in the recipe is used.
    lists = [value for value in saved.values() if isinstance(value, list)]
    names = interrupted_file_names(recipe) or [name for items in lists for name in items]
    if RECIPE_NAME not in names:  # A complete list includes the recipe itself.
        names += _unlisted_names(files, recipe)
    listed = [file for file in files if file.name in names]
    return [file for file in listed if is_result_name(file.name) or file.name == REPORT_NAME]


def _unlisted_names(files: Sequence[Path], recipe: Path) -> list[str]:
    """Infer the maps and tables of an export whose recipe does not list them.

    An export has one format, which is that of the map written closest in time to the recipe.
    """
    maps = [file for file in files if _MAP_NAME.fullmatch(file.name)]
    recipe_time = recipe.stat().st_mtime
    closest = min(maps, key=lambda file: abs(file.stat().st_mtime - recipe_time), default=recipe)
    return [*(file.name for file in maps if file.suffix == closest.suffix), *_TABLE_NAMES]


def remove_export(folder: Path, inputs: Inputs = ()) -> list[Path]:
    """Delete the files of an earlier export, including its report, and return their paths.

    Inputs, the user's own files and the folder itself stay.
    """
    files = set(exported_files(folder))
    if generated_report_text(folder):
        files.add(folder / REPORT_NAME)
    # The recipe goes last, so that an interrupted removal can be repeated.
    return delete_files(sorted(files, key=lambda file: file.name == RECIPE_NAME), inputs=inputs)


def generated_report_text(folder: Path) -> str:
    """The text of the folder's report.html if this program wrote it, and otherwise nothing."""
    try:
        page = (folder / REPORT_NAME).read_text("utf-8", errors="replace")
    except OSError:
        return ""
    return page if _REPORT_FOOTER in page else ""


def refuse_unfinished(recipe: Path) -> None:
    """Raise an error if the export that this recipe belongs to was interrupted."""
    if interrupted_file_names(recipe):
        raise BssError(
            f"The export to {recipe.parent.name} was interrupted, so its files may be missing or "
            "come from different runs. Export it again."
        )
