"""The formats that can be opened. Importing this loads no reader."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Format:
    """Its module has `read(path, options, progress) -> Dataset`.

    If it is `bare`, a file need not say which axis holds the channels. Then `read` also takes
    `as_channel`, to read the file as one channel of a set.
    """

    label: str
    module: str
    suffixes: tuple[str, ...]
    rank: int  # In a folder that holds several kinds of file, the lowest rank is the data.
    bare: bool = False

    def reader(self, as_channel: bool = False) -> Callable[..., Any]:
        read = import_module(f"bss_gui.io.formats.{self.module}").read
        return partial(read, as_channel=as_channel) if self.bare else read


DICOM = Format("DICOM", "dicom.reader", (".dcm", ".ima", ".dicom"), 0)
FORMATS = (
    DICOM,
    Format("NIfTI and Analyze", "nifti", (".nii", ".nii.gz", ".hdr", ".hdr.gz"), 0),
    Format("NRRD", "nrrd", (".nrrd", ".nhdr"), 0),
    Format("PAR/REC", "parrec", (".par",), 0),
    Format("TIFF", "tiff.reader", (".tif", ".tiff", ".btf", ".lsm"), 1, bare=True),
    Format("NumPy", "numpy_files", (".npy", ".npz"), 1, bare=True),
    Format("MATLAB", "matlab.files", (".mat",), 1, bare=True),
    Format("EDF and BDF", "edf", (".edf", ".bdf"), 1),
    Format("Audio", "audio.reader", (".wav", ".flac", ".ogg"), 1),
    Format("Pictures", "pictures.reader", (".png", ".jpg", ".jpeg", ".bmp"), 1, bare=True),
    Format("Tables", "table.reader", (".csv", ".tsv", ".txt", ".dat"), 2),
)
READABLE = {format.label: format.suffixes for format in FORMATS}

_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
# Scanners name these files and their folders, often after the patient or the date of the visit.
SCANNER_FORMATS = ("DICOM", "PAR/REC")


def split_name(path: Path) -> tuple[str, str]:
    """The stem, and the suffix in lower case, where `.nii.gz` is one suffix."""
    name = path.name
    cut = name.rfind(".", 1, -4 if name.lower().endswith((".gz", ".bz2")) else None)
    return (name, "") if cut < 0 else (name[:cut], name[cut:].lower())


def unnumbered(path: Path) -> str:
    """The name with # for each number, and the suffix in lower case."""
    stem, suffix = split_name(path)
    return re.sub(r"\d+", "#", stem) + suffix


def format_of(path: Path) -> Format:
    """Scanners give DICOM files any name, so it gets whatever no other format claims."""
    return _BY_SUFFIX.get(split_name(path)[1], DICOM)


def beside(path: Path, *suffixes: str) -> Path | None:
    """The file with the same stem and one of these suffixes, in either case."""
    stem = split_name(path)[0]
    names = [stem + case for suffix in suffixes for case in (suffix, suffix.upper())]
    return next((file for name in names if (file := path.with_name(name)).is_file()), None)
