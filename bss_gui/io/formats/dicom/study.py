"""What an export needs in order to join the study that the input came from."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import pydicom
from pydicom.filereader import read_partial

from bss_gui.core.errors import BssError
from bss_gui.io.faults import is_program_fault
from bss_gui.io.formats.dicom.frames import Frame, ImageFile

HEADER_KEY = "dicom_study"
_AFTER_STUDY_GROUPS = 0x5000_0000


@dataclass(frozen=True, eq=False)
class InputStudy:
    header: pydicom.Dataset = field(repr=False)  # It names the patient.
    thickness: float | None
    files: Sequence[ImageFile] = field(repr=False)


def study_of(first: Frame, files: Sequence[ImageFile]) -> InputStudy:
    """Kept from the time of loading, since the disc or share may be gone by the export."""
    path = first.file.pixels.path
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            header = read_partial(file, lambda tag, *_: tag > _AFTER_STUDY_GROUPS, force=True)
    except Exception as error:  # pydicom raises many kinds.
        if is_program_fault(error):
            raise
        raise BssError(f"The header of {path.name} is damaged. Copy it again.") from error
    return InputStudy(header, first.plane.thickness, files)
