"""Building a `Frame` for each 2-D image from the tags of its file.

A frame is a classic single-image file, one frame of an enhanced multi-frame file, or one tile of a
mosaic. The later steps treat all three alike.
"""

import math
import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydicom.uid import ParametricMapStorage

from bss_gui.core.acquisition import ScanParameters
from bss_gui.io.channels.timing import DAY
from bss_gui.io.formats.dicom.parameters import B_VALUE_SUFFIX, image_type_of, parameters_of
from bss_gui.io.formats.dicom.pixels import Pixels
from bss_gui.io.formats.dicom.tags import Header, Tags, number

_TIME = re.compile(r"(\d\d):?(\d\d)?:?(\d\d(?:\.\d*)?)?")
# These fill the fields of `Counters` after `time_point`, in order.
_COUNTER_TAGS = (
    "AcquisitionNumber", "PhilipsCardiacPhase", "PhilipsBValueIndex", "PhilipsDirectionIndex",
    "EchoNumbers", "GeRunNumber",
)  # fmt: skip
# In millimetres. Only a damaged header has a larger pixel size or coordinate.
_MAX_SPACING, _MAX_COORDINATE = 1e6, 1e9

Vector = tuple[float, ...]


class SeriesTags(NamedTuple):
    """The attributes that all files of a series share."""

    uid: str
    number: int
    description: str  # The patient's details have been removed from it.
    sequence: str  # The name of the pulse sequence, without any b-value.
    patient: int  # A hash that serves only to tell patients apart.
    study_date: str
    is_parametric_map: bool
    is_ge: bool  # Whether the files have GE's private b-value tag.
    time_points: int  # The planned number of time points, or 0 if unknown.
    has_contrast_agent: bool
    is_ge_field_map: bool


class ImageFile(NamedTuple):
    pixels: Pixels
    series: SeriesTags
    sop_class: str
    sop_uid: str
    instance: int | None  # The Instance Number.


class ImagePlane(NamedTuple):
    shape: tuple[int, int]
    orientation: Vector | None  # LPS directions along a row, then down a column.
    spacing: Vector | None  # Between rows, then between columns.
    thickness: float | None


class Counters(NamedTuple):
    """The scanner's counters, in the order in which they sort frames. Absent ones are 0."""

    time_point: float
    acquisition: float
    cardiac_phase: float
    b_value_index: float
    direction_index: float
    echo: float
    run: float  # GE's multi-echo EPI numbers its images only in this tag.


class Frame(NamedTuple):
    file: ImageFile
    number: int  # The index of the frame in its file, from 0.
    tile: int | None  # The index of the tile, if the frame is part of a mosaic.
    plane: ImagePlane
    position: Vector | None  # The LPS position of the first pixel, in millimetres.
    image_type: str  # The values of Image Type or Frame Type, joined by backslashes.
    fitted_map: str  # The kind of map that the scanner fitted, such as ADC, or empty.
    parameters: ScanParameters
    clock: float | None  # The acquisition time in seconds, including the date if there is one.
    trigger: float | None  # The trigger time in seconds.
    diffusion_order: float  # Philips' index of the diffusion volume, or 0.
    counters: Counters
    slope: float
    intercept: float
    philips_slope: float | None  # Philips' private scale slope, which gives floating-point values.


def frames_of(header: Header, pixels: Pixels) -> Iterator[Frame]:
    tags = header.tags
    instance = number(tags, "InstanceNumber")
    file = ImageFile(
        pixels,
        series_tags(header),
        header.sop_class,
        tags.get("SOPInstanceUID", ""),
        None if instance is None else int(instance),
    )
    if header.per_frame and len(header.per_frame) != pixels.n_frames:
        raise ValueError("the number of per-frame functional groups is not the number of frames")
    for index in range(pixels.n_frames):
        yield _frame(file, index, tags | header.per_frame[index] if header.per_frame else tags)


def normal_of(orientation: Vector | None) -> np.ndarray:
    """The unit normal of the image plane, in LPS patient coordinates."""
    if orientation is None:
        return np.array([0.0, 0.0, 1.0])
    # The cross product is written out because `np.cross` is slow for one pair of vectors.
    a, b, c, x, y, z = orientation
    normal = b * z - c * y, c * x - a * z, a * y - b * x
    return np.array(normal) / math.hypot(*normal)


def series_tags(header: Header) -> SeriesTags:
    tags = header.tags
    patient = tuple(tags.get(name, "") for name in ("PatientName", "PatientID", "PatientBirthDate"))
    return SeriesTags(
        tags.get("SeriesInstanceUID", ""),
        int(number(tags, "SeriesNumber", default=0)),
        _without_patient_details(
            patient, tags.get("SeriesDescription") or tags.get("ProtocolName", "")
        ),
        B_VALUE_SUFFIX.sub("", tags.get("SequenceName") or tags.get("PulseSequenceName", "")),
        hash(patient),
        tags.get("StudyDate", ""),
        header.sop_class == ParametricMapStorage,
        "GeBValue" in tags,
        int(number(tags, "NumberOfTemporalPositions", default=0)),
        # Enhanced images number their agents in a sequence instead of naming one.
        "ContrastBolusAgentNumber" in tags
        or tags.get("ContrastBolusAgent", "").lower() not in ("", "no", "none", "n", "0"),
        tags.get("GeSequenceName", "").lower() in ("b0map", "b0rf", "3db0map"),
    )


@lru_cache(maxsize=256)
def _without_patient_details(patient: tuple[str, ...], description: str) -> str:
    """Remove the patient's name, ID and birth date, which operators sometimes type in."""
    name, *identifiers = patient
    for word in sorted([*re.split(r"[\^=\s,]+", name), *identifiers], key=len, reverse=True):
        # A short name is removed only as a whole word, or Li would be cut from "Liver".
        whole_word = rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"
        pattern = re.escape(word) if len(word) > 4 else whole_word
        description = re.sub(pattern, "", description, flags=re.I) if len(word) > 1 else description
    return " ".join("".join(filter(str.isprintable, description)).split()).strip(" _^,-")


def _frame(file: ImageFile, index: int, tags: Tags) -> Frame:
    plane = _plane(tags, file.pixels.shape)
    image_type = image_type_of(tags)
    trigger = number(tags, "TriggerTime", "NominalCardiacTriggerDelayTime")
    if trigger is None and "FrameTime" in tags:
        trigger = index * number(tags, "FrameTime")
    return Frame(
        file,
        index,
        None,
        plane,
        _position(tags, plane, index),
        tags.get("FrameType") or tags.get("ImageType", ""),
        image_type.fitted_map,
        parameters_of(tags, image_type),
        clock_of(tags),
        None if trigger is None else trigger / 1000,
        number(tags, "PhilipsDiffusionOrder", default=0),
        Counters(
            number(tags, "TemporalPositionIndex", "TemporalPositionIdentifier", default=0),
            *[tags[name][0] if name in tags else 0 for name in _COUNTER_TAGS],
        ),
        *_rescale(tags),
        number(tags, "PhilipsScaleSlope") or None,
    )


def _plane(tags: Tags, shape: tuple[int, int]) -> ImagePlane:
    orientation, spacing = tags.get("ImageOrientationPatient"), tags.get("PixelSpacing")
    if orientation and not any(orientation):
        orientation = None
    if orientation and not _is_orthonormal(orientation):
        raise ValueError("its orientation is impossible")
    if spacing and not all(0 < size < _MAX_SPACING for size in spacing):
        spacing = None
    thickness = abs(number(tags, "SliceThickness", "SpacingBetweenSlices", default=0))
    return ImagePlane(shape, orientation, spacing and (spacing[0], spacing[-1]), thickness or None)


@lru_cache(maxsize=256)
def _is_orthonormal(orientation: Vector) -> bool:
    axes = np.reshape(orientation, (2, 3))
    return bool(np.allclose(axes @ axes.T, np.eye(2), atol=0.02))


def _position(tags: Tags, plane: ImagePlane, index: int) -> Vector | None:
    """The LPS position of the first pixel in millimetres, or None if it is unknown."""
    position = tags.get("ImagePositionPatient")
    if position and (len(position) != 3 or max(map(abs, position)) > _MAX_COORDINATE):
        raise ValueError("its position is impossible")
    if "SliceVector" in tags:  # Nuclear medicine gives one position for a whole stack.
        step = number(tags, "SpacingBetweenSlices", "SliceThickness", default=1)
        distance = (tags["SliceVector"][index] - 1) * step
    elif not position and "SliceLocation" in tags:
        distance = number(tags, "SliceLocation")
    else:
        return position
    return tuple((position or 0) + distance * normal_of(plane.orientation))


def clock_of(tags: Tags) -> float | None:
    """The acquisition time in seconds, including the date if the tags give one."""
    stamp = tags.get("FrameAcquisitionDateTime", "")
    if not stamp and "AcquisitionTime" in tags:
        day, time = tags.get("AcquisitionDate", ""), tags["AcquisitionTime"]
    else:
        stamp = stamp or tags.get("AcquisitionDateTime", "")
        day, time = stamp[:8], stamp[8:]
    if not (parts := _TIME.match(time)):
        return None
    hours, minutes, seconds = map(float, parts.groups("0"))
    return _day_number(day) * DAY + hours * 3600 + minutes * 60 + seconds


@lru_cache(maxsize=256)
def _day_number(day: str) -> int:
    try:
        return date.fromisoformat(day).toordinal()
    except ValueError:
        return 0


def _rescale(tags: Tags) -> tuple[float, float]:
    """The slope and intercept that convert stored values to real-world values."""
    rescale = number(tags, "RescaleSlope") or 1.0, number(tags, "RescaleIntercept", default=0.0)
    # Parametric Maps give the scale as a Real World Value Mapping. That of a Philips file is
    # ignored, since its private scale slope is applied to the rescaled values.
    if rescale == (1, 0) and "RealWorldValueSlope" in tags and "PhilipsScaleSlope" not in tags:
        intercept = number(tags, "RealWorldValueIntercept", default=0.0)
        return number(tags, "RealWorldValueSlope") or 1.0, intercept
    return rescale
