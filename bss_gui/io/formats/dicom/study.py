"""The patient and study attributes of DICOM input, which a DICOM export copies."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import pydicom
from pydicom.filereader import read_partial

from bss_gui.core.errors import BssError
from bss_gui.io.faults import is_bug
from bss_gui.io.formats.dicom.frames import Frame, ImageFile

HEADER_KEY = "dicom_study"  # The key of the `InputStudy` in a dataset's `Origin.header`.
_AFTER_STUDY_GROUPS = 0x5000_0000  # Curves, overlays, functional groups and pixels start here.


@dataclass(frozen=True, eq=False)
class InputStudy:
    """The header and slice thickness of the first input file, and all the input files."""

    # It identifies the patient, so it is never printed.
    header: pydicom.Dataset = field(repr=False)
    thickness: float | None
    files: Sequence[ImageFile] = field(repr=False)


def study_header(first: Frame, files: Sequence[ImageFile]) -> dict[str, InputStudy]:
    """The value for `Origin.header`. It is read now, since the files may be gone at export."""
    path = first.file.pixels.path
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            header = read_partial(file, lambda tag, *_: tag > _AFTER_STUDY_GROUPS, force=True)
    except Exception as error:  # pydicom raises many types of exception for damaged files.
        if is_bug(error):
            raise
        raise BssError(f"The header of {path.name} is damaged. Copy it again.") from error
    return {HEADER_KEY: InputStudy(header, first.plane.thickness, files)}
