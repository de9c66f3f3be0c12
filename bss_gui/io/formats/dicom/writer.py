"""Writing maps as DICOM Parametric Maps that belong to the study of their input."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import pydicom
from highdicom.sr import CodedConcept
from pydicom.sr.coding import Code
from pydicom.uid import MRImageStorage, generate_uid

from bss_gui import __version__
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.io.formats.dicom.grid import LPS_TO_RAS
from bss_gui.io.formats.dicom.study import HEADER_KEY, InputStudy

FIRST_SERIES_NUMBER = 9001  # A high number lists the maps after the scanner's own series.
# Quantitative maps, which have units, get other series numbers than the source maps of a study.
_QUANTITATIVE_SERIES_OFFSET = 100
# The tag groups of identification, patient, clinical trial, relationship, study and visit.
_COPIED_GROUPS = (0x08, 0x10, 0x12, 0x20, 0x32, 0x38)
_PROGRAM = "BSS GUI"
_REQUIRED_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID")
# These are of DICOM's type 2: they must be present, but may be empty.
_MAY_BE_EMPTY = """
    PatientID PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime
    ReferringPhysicianName
"""


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, folder: Path, units: Sequence[str] = ()
) -> None:
    """Write each of `maps` (n, slices, rows, columns) as one float32 file and series."""
    study = data.origin.header.get(HEADER_KEY)
    if study is None or data.affine is None:
        raise BssError(
            "A DICOM export joins the study of its input, and this input was not DICOM. "
            "Export as NIfTI or NRRD instead."
        )
    if not data.oriented:
        raise BssError(
            "A Parametric Map needs positions in the patient, and the input gave none. "
            "Export as NIfTI or TIFF instead."
        )
    lps, digits = LPS_TO_RAS @ data.affine, len(str(len(maps)))
    # The warnings concern invalid values that were copied from the input's header.
    with warnings.catch_warnings(action="ignore"):
        source = _reference_image(study, lps, data.grid)
        for index, values in enumerate(tracked(list(maps), "Writing DICOM")):
            unit = units[index] if units else ""
            image = _parametric_map(values, names[index], unit, index, source, lps)
            if units:
                image.SeriesNumber += _QUANTITATIVE_SERIES_OFFSET
            _set_name_and_references(image, names[index], study)
            path = folder / f"sources_{index + 1:0{digits}}.dcm"
            image.save_as(path, enforce_file_format=True)


def _reference_image(study: InputStudy, lps: np.ndarray, grid: tuple[int, ...]) -> pydicom.Dataset:
    """A single-slice MR header with the input's patient and study, for highdicom to copy from."""
    source = pydicom.Dataset()
    for tag in study.header.keys():  # noqa: SIM118 (iterating would convert private elements)
        if not tag.is_private and tag.group in _COPIED_GROUPS:
            source.add(study.header[tag])
    for keyword in _MAY_BE_EMPTY.split():
        setattr(source, keyword, source.get(keyword))
    for keyword in _REQUIRED_UIDS:
        setattr(source, keyword, source.get(keyword) or generate_uid())
    for element in source:  # Anonymisers put text such as *** in dates, which are then invalid.
        if element.VR in ("DA", "TM") and not re.fullmatch(r"[\d.]*", str(element.value or "")):
            element.value = None
    if source.PatientSex not in ("M", "F", "O"):
        source.PatientSex = None
    source.SOPClassUID = MRImageStorage
    source.LossyImageCompression = study.header.get("LossyImageCompression") or "00"
    source.Rows, source.Columns = grid[1:]
    source.PixelSpacing = _round_for_dicom(np.linalg.norm(lps[:3, 1:3], axis=0))
    source.ImagePositionPatient = _round_for_dicom(lps[:3, 3])
    directions = lps[:3, [2, 1]] / np.linalg.norm(lps[:3, [2, 1]], axis=0)
    source.ImageOrientationPatient = _round_for_dicom(directions.T.ravel())
    step = abs(lps[:3, 0] @ np.cross(*directions.T))
    source.SliceThickness, source.SpacingBetweenSlices = _round_for_dicom(
        [study.thickness or step, step]
    )
    return source


def _parametric_map(
    values: np.ndarray, name: str, unit: str, index: int, source: pydicom.Dataset, lps: np.ndarray
) -> pydicom.Dataset:
    values = np.asarray(values, np.float32)
    finite = np.isfinite(values)
    low, high = (float(reduce(values, where=finite, initial=0)) for reduce in (np.min, np.max))
    positions = lps[:3, 3] + np.outer(range(len(values)), lps[:3, 0])
    mapping = highdicom.pm.RealWorldValueMapping(
        f"Source {index + 1}",
        _long_string(name),
        _unit_code(unit),
        (low, high),
        slope=1,
        intercept=0,
    )
    return highdicom.pm.ParametricMap(
        [source],
        values,
        series_instance_uid=generate_uid(),
        series_number=FIRST_SERIES_NUMBER + index,
        sop_instance_uid=generate_uid(),
        instance_number=1,
        manufacturer=_PROGRAM,
        manufacturer_model_name=_PROGRAM,
        software_versions=__version__,
        device_serial_number="none",
        contains_recognizable_visual_features=True,  # A map of a head can show the face.
        real_world_value_mappings=[mapping],
        voi_lut_transformations=[
            highdicom.VOILUTTransformation(
                (low + high) / 2, (high - low) or 1.0, voi_lut_function="LINEAR_EXACT"
            )
        ],
        plane_positions=[highdicom.PlanePositionSequence("PATIENT", list(p)) for p in positions],
        specific_character_set="ISO_IR 192",  # This is UTF-8.
    )


def _unit_code(unit: str) -> Code:
    """The unit in the Unified Code for Units of Measure (UCUM), which DICOM requires."""
    ucum = unit.replace("²", "2").replace("mM", "mmol/l").replace("100 ml", "(100.ml)")
    return Code(ucum.replace(" ", ".").removeprefix("1") or "1", "UCUM", unit or "no units")


def _set_name_and_references(image: pydicom.Dataset, name: str, study: InputStudy) -> None:
    """Name the map, and make it refer to the real input files instead of the reference image."""
    image.SeriesDescription = image.ContentDescription = _long_string(name)
    for groups in (*image.SharedFunctionalGroupsSequence, *image.PerFrameFunctionalGroupsSequence):
        groups.pop("DerivationImageSequence", None)
    by_series = defaultdict(list)
    for file in study.files:
        if file.sop_uid and file.series.uid:
            reference = {
                "ReferencedSOPClassUID": file.sop_class,
                "ReferencedSOPInstanceUID": file.sop_uid,
            }
            by_series[file.series.uid].append(reference)
    image.pop("SourceImageSequence", None)
    image.pop("ReferencedSeriesSequence", None)
    # An empty value means that the side is unknown. Leaving the attribute out would be invalid.
    image.Laterality = side if (side := study.header.get("Laterality")) in ("L", "R") else None
    if not by_series:
        return
    purpose = [CodedConcept("121322", "DCM", "Source image for image processing operation")]
    derivation = _item(
        DerivationCodeSequence=[CodedConcept("110001", "DCM", "Image Processing")],
        SourceImageSequence=[
            _item(PurposeOfReferenceCodeSequence=purpose, **reference)
            for references in by_series.values()
            for reference in references
        ],
    )
    image.SharedFunctionalGroupsSequence[0].DerivationImageSequence = [derivation]
    image.ReferencedSeriesSequence = [
        _item(
            SeriesInstanceUID=uid,
            ReferencedInstanceSequence=[_item(**instance) for instance in references],
        )
        for uid, references in by_series.items()
    ]


def _item(**values: Any) -> pydicom.Dataset:
    item = pydicom.Dataset()
    item.update(values)  # type: ignore[arg-type]
    return item


def _round_for_dicom(numbers: Iterable[float]) -> list[float]:
    """Round numbers so that they fit the 16 characters of a DICOM decimal string."""
    return [float(f"{number:.9g}") for number in numbers]


def _long_string(name: str) -> str:
    """Make a valid DICOM long string: at most 64 bytes, and without backslashes."""
    plain = "".join(filter(str.isprintable, name)).replace("\\", "/")
    return plain.encode()[:64].decode(errors="ignore")
