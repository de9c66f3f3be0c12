"""The formats that results are written in. Importing this loads no writer."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.atomic import unfinished


@dataclass(frozen=True)
class Output:
    """Its module has `write(maps, names, data, target)`.

    `maps` is (n, *grid), or just the grid for a mask. The target is a file, or the folder for a
    format that needs many files.
    """

    key: str
    label: str
    module: str
    suffix: str
    needs: Literal["images", "DICOM input", "signals", "anything"]
    description: str
    many_files: bool = False

    def suits(self, data: Dataset) -> bool:
        return {
            "images": not data.is_signal,
            "DICOM input": data.origin.format.startswith("DICOM") and not data.is_signal,
            "signals": data.is_signal,
            "anything": True,
        }[self.needs]

    def writer(self) -> Callable[..., None]:
        return import_module(f"bss_gui.io.formats.{self.module}").write


_OUTPUTS = (
    Output("nifti", "NIfTI", "nifti", ".nii.gz", "images",
           "One volume for each source, on the input's grid. For FSL, SPM and ITK-SNAP."),
    Output("nrrd", "NRRD", "nrrd", ".nrrd", "images",
           "One volume for each source, on the input's grid. For 3D Slicer."),
    Output("tiff", "TIFF", "tiff.writer", ".tif", "images",
           "One channel for each source, with the pixel size. For ImageJ and Fiji."),
    Output("dicom", "DICOM", "dicom.writer", ".dcm", "DICOM input",
           "Parametric Maps in the input's study. For a PACS or a DICOM viewer.", many_files=True),
    Output("png", "PNG", "pictures.writer", ".png", "images",
           "16-bit pictures with their scale, and a colour composite.", many_files=True),
    Output("csv", "CSV", "table.writer", ".csv", "signals",
           "A time column, and one column for each source."),
    Output("edf", "EDF+", "edf_writer", ".edf", "signals",
           "One channel for each source, with the events. For EEG and ECG software."),
    Output("wav", "WAV", "audio.writer", ".wav", "signals",
           "One sound file for each source, scaled so that it does not clip.", many_files=True),
    Output("npz", "NumPy", "numpy_files", ".npz", "anything",
           "The sources with their names and geometry. For Python."),
    Output("mat", "MATLAB", "matlab.files", ".mat", "anything",
           "The sources with their names and geometry. For MATLAB and Octave."),
)  # fmt: skip
OUTPUTS = {output.key: output for output in _OUTPUTS}

RECIPE_NAME = "recipe.json"
REPORT_NAME = "report.html"
MIXING_NAME = "mixing.csv"
_SUFFIXES = "|".join(re.escape(output.suffix) for output in _OUTPUTS)
_RESULT_NAME = re.compile(
    rf"(sources|shares)(_\d\d?(_z\d+)?)?({_SUFFIXES})|(sources|shares)_scale\.csv"
    rf"|composite(_z\d+)?\.png|{re.escape(MIXING_NAME)}|{re.escape(RECIPE_NAME)}"
)
# What is made from the maps, each in a format of its own.
_FURTHER_NAME = re.compile(
    rf"measured_\w+({_SUFFIXES}|\.json)|figure\.(pdf|svg|png|tif)|regions\.csv"
    rf"|cleaned\w*({_SUFFIXES}|\.tsv)"
    r"|(regions|classes)(\.nii\.gz|_itksnap\.txt|_slicer\.ctbl)"
)


def is_result_name(name: str) -> bool:
    """Whether an export could have written it. Anything else in a folder is the user's."""
    return bool(_RESULT_NAME.fullmatch(name) or _FURTHER_NAME.fullmatch(name))


def results_in(folder: Path) -> list[Path]:
    """The files that are named as an export names them, the maps first."""
    try:
        files = [file for file in folder.iterdir() if is_result_name(file.name) and file.is_file()]
    except OSError:  # There is no such folder yet, or writing to it will say what is wrong.
        return []
    return sorted(
        files,
        key=lambda file: (file.name[0] != "s", file.suffix == ".csv", len(file.name), file.name),
    )


def holds_results(folder: Path) -> bool:
    return bool(results_in(folder)) or (folder / REPORT_NAME).exists()


def last_export_in(folder: Path) -> list[Path]:
    """Those of `results_in` that were written with the folder's recipe.

    An export has one format, so maps in another are the user's own, whatever their name. So is a
    figure or a table that the recipe does not list.
    """
    files, recipe = results_in(folder), folder / RECIPE_NAME
    if recipe not in files:
        return []
    if names := unfinished(recipe):
        return [file for file in files if file.name in names]
    tables = [f for f in files if f.name in (MIXING_NAME, RECIPE_NAME) or "scale" in f.name]
    maps = [f for f in files if f not in tables and not _FURTHER_NAME.fullmatch(f.name)]
    with suppress(OSError, ValueError, LookupError, TypeError):
        listed = json.loads(recipe.read_bytes())["further_files"]
        tables += [file for file in files if file.name in listed and file not in tables]
    written = recipe.stat().st_mtime
    nearest = min(maps, key=lambda file: abs(file.stat().st_mtime - written), default=recipe)
    return [file for file in maps if file.suffix == nearest.suffix] + tables


def refuse_unfinished(recipe: Path) -> None:
    if unfinished(recipe):
        raise BssError(
            f"The export to {recipe.parent.name} was cut short, so its files may be missing or "
            "be of different runs. Export it again."
        )


def outputs_for(data: Dataset) -> list[Output]:
    return [output for output in _OUTPUTS if output.suits(data)]


def output_for(data: Dataset, key: str | None = None) -> Output:
    """The format with this key, or by default the one that keeps most about the data."""
    if key is None:
        key = "csv" if data.is_signal else "tiff" if data.affine is None else "nifti"
    output = OUTPUTS.get(key)
    if output is None or not output.suits(data):
        cause = f"{output.label} is for {output.needs}" if output else f"There is no format {key!r}"
        keys = ", ".join(other.key for other in outputs_for(data))
        raise BssError(f"{cause}. This data can be exported as {keys}.")
    return output


def refuse_inputs(targets: Iterable[Path], data: Dataset) -> None:
    """Nothing that the data came from may be replaced, under whatever name it is reached."""
    present = {_identity(target): target for target in targets if target.exists()}
    for file in data.origin.files if present else ():
        if file.exists() and (target := present.get(_identity(file))):
            raise BssError(f"{target} is part of the input, and would be lost. Save elsewhere.")


def _identity(path: Path) -> tuple[int, int | Path]:
    status = path.stat()
    return status.st_dev, status.st_ino or path.resolve()  # Some network drives number no files.
