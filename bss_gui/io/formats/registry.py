"""The table of input formats, and helpers for file names. Readers are imported on first use."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PureWindowsPath
from typing import Any, NoReturn

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.inputs import record_read


@dataclass(frozen=True)
class Format:
    """An input format, whose module has `read(path, options) -> Dataset`.

    If `is_plain_array` is true, the files need not say which axis contains the channels. `read`
    then also takes `as_channel`, to read the file as one channel of a dataset of several files.
    """

    label: str
    module: str
    suffixes: tuple[str, ...]
    rank: float  # In a folder with several formats, the one of lowest rank is taken as the data.
    is_plain_array: bool = False

    def reader(self, as_channel: bool = False) -> Callable[..., Dataset]:
        """The module's `read`, wrapped to record its files so that no export overwrites them."""
        if self is UNREADABLE:
            return _refuse_unreadable
        module = import_module(f"bss_gui.io.formats.{self.module}")
        format_keywords = {"as_channel": as_channel} if self.is_plain_array else {}

        def read(source: Path | list[Path], options: LoadOptions, **keywords: Any) -> Dataset:
            data = module.read(source, options, **format_keywords, **keywords)
            record_read([source] if isinstance(source, Path) else ())
            record_read(data.origin.files)
            return data

        return read


VOLUME_RANK = 0  # Medical image formats, which store a geometry.
ARRAY_RANK = 1  # Other images, arrays and recordings.
TABLE_RANK = 2
ARCHIVE_RANK = 4

DICOM = Format("DICOM", "dicom.reader", (".dcm", ".ima", ".dicom"), VOLUME_RANK)
ZIP = Format("ZIP archives", "archive", (".zip",), ARCHIVE_RANK)
FORMATS = (
    DICOM,
    Format("NIfTI and Analyze", "nifti", (".nii", ".nii.gz", ".hdr", ".hdr.gz"), VOLUME_RANK),
    Format("NRRD", "nrrd", (".nrrd", ".nhdr"), VOLUME_RANK),
    Format("PAR/REC", "parrec", (".par",), VOLUME_RANK),
    Format("MGH and MINC", "mgh_minc", (".mgz", ".mgh", ".mnc", ".mnc.gz"), VOLUME_RANK),
    Format(
        "TIFF",
        "tiff",
        (".tif", ".tiff", ".btf", ".qptiff", ".lsm"),
        ARRAY_RANK,
        is_plain_array=True,
    ),
    Format("NumPy", "numpy_files", (".npy", ".npz"), ARRAY_RANK, is_plain_array=True),
    Format("MATLAB", "matlab.files", (".mat",), ARRAY_RANK, is_plain_array=True),
    Format("EDF and BDF", "edf", (".edf", ".bdf"), ARRAY_RANK),
    Format("EEGLAB", "matlab.eeglab", (".set",), ARRAY_RANK),
    Format("BrainVision", "brainvision", (".vhdr",), ARRAY_RANK),
    Format("Audio", "audio", (".wav", ".flac", ".ogg"), ARRAY_RANK),
    Format(
        "Pictures", "bitmaps", (".png", ".jpg", ".jpeg", ".bmp"), ARRAY_RANK, is_plain_array=True
    ),
    Format("Tables", "table.reader", (".csv", ".tsv", ".txt", ".dat"), TABLE_RANK),
    Format(
        "Spreadsheets", "table.workbook", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), TABLE_RANK
    ),
    ZIP,
)
# The suffixes of each input format by its label, for file dialogs and messages.
READABLE = {format.label: format.suffixes for format in FORMATS}

# This ranks before tables, or the event list beside an unsupported recording would be opened as the
# data.
UNREADABLE = Format("Formats that need converting", "", (), TABLE_RANK - 0.5)
_BIO_FORMATS = "OME-TIFF with Fiji or Bio-Formats' bfconvert"
_MNE = "EDF with MNE-Python's export"
# By suffix or whole file name: a description of the format, and what to convert it to.
_CONVERSION_ADVICE = {
    **dict.fromkeys(
        ("2dseq", "acqp", "fid", "visu_pars", "rawdata.job0", ".pvdatasets"),
        ("part of a Bruker ParaVision scan", "NIfTI with BrkRaw or Bru2Nii"),
    ),
    **dict.fromkeys((".mha", ".mhd"), ("a MetaImage file", "NIfTI with 3D Slicer or ITK-SNAP")),
    **dict.fromkeys((".head", ".brik", ".brik.gz"), ("an AFNI file", "NIfTI with 3dAFNItoNIFTI")),
    **dict.fromkeys((".mif", ".mif.gz"), ("an MRtrix file", "NIfTI with mrconvert")),
    **dict.fromkeys(
        (".tar", ".tar.gz", ".tgz", ".7z", ".rar"),
        ("an archive other than ZIP", "a folder by unpacking it"),
    ),
    ".ims": ("an Imaris file", _BIO_FORMATS),
    **dict.fromkeys((".svs", ".ndpi"), ("a whole-slide image", _BIO_FORMATS)),
    ".czi": ("a Zeiss CZI file", _BIO_FORMATS),
    ".lif": ("a Leica LIF file", _BIO_FORMATS),
    ".nd2": ("a Nikon ND2 file", _BIO_FORMATS),
    **dict.fromkeys((".oib", ".oif", ".oir", ".vsi"), ("an Olympus file", _BIO_FORMATS)),
    **dict.fromkeys((".fif", ".fif.gz"), ("a FIF recording", _MNE)),
    ".gdf": ("a GDF recording", _MNE),
    ".cnt": ("a CNT recording", _MNE),
}

_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
# Scanners often name these files and their folders after the patient or the date of the visit, so
# the names are treated as private.
SCANNER_FORMATS = ("DICOM", "PAR/REC")


def split_name(path: Path) -> tuple[str, str]:
    """The stem, and the suffix in lower case, where `.nii.gz` is one suffix."""
    name = path.name
    cut = name.rfind(".", 1, -4 if name.lower().endswith((".gz", ".bz2")) else None)
    return (name, "") if cut < 0 else (name[:cut], name[cut:].lower())


def name_pattern(path: Path) -> str:
    """The name with # for each number, and the suffix in lower case."""
    stem, suffix = split_name(path)
    return re.sub(r"\d+", "#", stem) + suffix


def format_of(path: Path) -> Format:
    """The format that the name implies. DICOM files can have any name, so that is the default."""
    return _BY_SUFFIX.get(split_name(path)[1]) or (UNREADABLE if unreadable_kind(path) else DICOM)


def unreadable_kind(path: Path) -> tuple[str, str] | None:
    """For a known but unsupported format, its description and how to convert it."""
    return _CONVERSION_ADVICE.get(path.name) or _CONVERSION_ADVICE.get(split_name(path)[1])


def _refuse_unreadable(path: Path, options: LoadOptions) -> NoReturn:
    label, conversion = unreadable_kind(path) or ("unknown", "another format")
    raise BssError(f"{path.name} is {label}, which cannot be opened. Convert it to {conversion}.")


def beside(path: Path, *suffixes: str) -> Path | None:
    """The file with the same stem and one of these suffixes, in either case."""
    stem = split_name(path)[0]
    names = [stem + case for suffix in suffixes for case in (suffix, suffix.upper())]
    return next((file for name in names if (file := path.with_name(name)).is_file()), None)


def named_in_header(header: Path, name: str, *suffixes: str) -> Path | None:
    """Find the file that a header names, preferring one with the header's own stem.

    Users often rename a set of files without updating the names inside the header.
    """
    named = header.parent / PureWindowsPath(name).name
    renamed = beside(header, named.suffix, *suffixes) if name else None
    return renamed or (named if named.is_file() else None)
