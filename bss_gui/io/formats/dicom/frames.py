"""One record for each picture, whether it is a classic file, an enhanced frame or a mosaic tile."""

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
from bss_gui.io.formats.dicom.parameters import B_IN_NAME, image_type_of, parameters_of
from bss_gui.io.formats.dicom.pixels import Pixels
from bss_gui.io.formats.dicom.tags import Header, Tags, number

_TIME = re.compile(r"(\d\d):?(\d\d)?:?(\d\d(?:\.\d*)?)?")
_COUNTER_TAGS = (
    "AcquisitionNumber", "PhilipsPhaseNumber", "PhilipsBNumber", "PhilipsDirectionNumber",
    "EchoNumbers", "GeRunNumber",
)  # fmt: skip

Vector = tuple[float, ...]


class SeriesTags(NamedTuple):
    uid: str
    number: int
    description: str  # With the patient's details taken out.
    sequence: str
    patient: int  # A hash: it tells patients apart and no more.
    is_map: bool
    is_ge: bool
    time_points: int  # How many were planned, or 0.


class ImageFile(NamedTuple):
    pixels: Pixels
    series: SeriesTags
    sop_class: str
    sop_uid: str
    instance: int | None


class ImagePlane(NamedTuple):
    shape: tuple[int, int]
    orientation: Vector | None  # LPS directions along a row, then down a column.
    spacing: Vector | None  # Between rows, then between columns.
    thickness: float | None


class Counters(NamedTuple):
    """In the order in which they give that of acquisition. What a file does not give is 0."""

    time_point: float
    acquisition: float
    cardiac_phase: float
    b_value: float
    direction: float
    echo: float
    run: float  # GE's multi-echo EPI counts its pictures here, and nowhere else.


class Frame(NamedTuple):
    file: ImageFile
    place: int  # Among the frames of its file.
    tile: int | None  # Among the pictures of a mosaic.
    plane: ImagePlane
    position: Vector | None
    image_type: str
    fitted_map: str
    parameters: ScanParameters
    clock: float | None  # Seconds, with the date if there is one.
    trigger: float | None  # Seconds.
    diffusion_order: float  # Philips' count of the volumes, or 0.
    counters: Counters
    slope: float
    intercept: float
    philips_slope: float | None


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
        raise ValueError("its frames and their descriptions differ in number")
    for place in range(pixels.n_frames):
        yield _frame(file, place, tags | header.per_frame[place] if header.per_frame else tags)


def normal_of(orientation: Vector | None) -> np.ndarray:
    if orientation is None:
        return np.array([0.0, 0.0, 1.0])
    a, b, c, x, y, z = orientation
    normal = b * z - c * y, c * x - a * z, a * y - b * x
    return np.array(normal) / math.hypot(*normal)


def series_tags(header: Header) -> SeriesTags:
    tags = header.tags
    patient = tuple(tags.get(name, "") for name in ("PatientName", "PatientID", "PatientBirthDate"))
    return SeriesTags(
        tags.get("SeriesInstanceUID", ""),
        int(number(tags, "SeriesNumber", default=0)),
        _without(patient, tags.get("SeriesDescription") or tags.get("ProtocolName", "")),
        B_IN_NAME.sub("", tags.get("SequenceName") or tags.get("PulseSequenceName", "")),
        hash(patient),
        header.sop_class == ParametricMapStorage,
        "GeBValue" in tags,
        int(number(tags, "NumberOfTemporalPositions", default=0)),
    )


@lru_cache(maxsize=256)
def _without(patient: tuple[str, ...], description: str) -> str:
    """Operators sometimes type the patient's name or number into a description."""
    name, *numbers = patient
    for word in sorted([*re.split(r"[\^=\s,]+", name), *numbers], key=len, reverse=True):
        # A short word counts only by itself, or Li would be cut from "Liver".
        whole = rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"
        pattern = re.escape(word) if len(word) > 4 else whole
        description = re.sub(pattern, "", description, flags=re.I) if word[1:] else description
    return " ".join("".join(filter(str.isprintable, description)).split()).strip(" _^,-")


def _frame(file: ImageFile, place: int, tags: Tags) -> Frame:
    plane = _plane(tags, file.pixels.shape)
    kind = image_type_of(tags)
    trigger = number(tags, "TriggerTime", "NominalCardiacTriggerDelayTime")
    if trigger is None and "FrameTime" in tags:
        trigger = place * number(tags, "FrameTime")
    return Frame(
        file,
        place,
        None,
        plane,
        _position(tags, plane, place),
        tags.get("FrameType") or tags.get("ImageType", ""),
        kind.fitted_map,
        parameters_of(tags, kind),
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
    if spacing and not all(0 < size < 1e6 for size in spacing):
        spacing = None
    thickness = abs(number(tags, "SliceThickness", "SpacingBetweenSlices", default=0))
    return ImagePlane(shape, orientation, spacing and (spacing[0], spacing[-1]), thickness or None)


@lru_cache(maxsize=256)
def _is_orthonormal(orientation: Vector) -> bool:
    axes = np.reshape(orientation, (2, 3))
    return bool(np.allclose(axes @ axes.T, np.eye(2), atol=0.02))


def _position(tags: Tags, plane: ImagePlane, place: int) -> Vector | None:
    position = tags.get("ImagePositionPatient")
    if position and (len(position) != 3 or max(map(abs, position)) > 1e9):
        raise ValueError("its position is impossible")
    if "SliceVector" in tags:  # Nuclear medicine gives one position for a whole stack.
        step = number(tags, "SpacingBetweenSlices", "SliceThickness", default=1)
        height = (tags["SliceVector"][place] - 1) * step
    elif not position and "SliceLocation" in tags:
        height = number(tags, "SliceLocation")
    else:
        return position
    return tuple((position or 0) + height * normal_of(plane.orientation))


def clock_of(tags: Tags) -> float | None:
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
    rescale = number(tags, "RescaleSlope") or 1.0, number(tags, "RescaleIntercept", default=0.0)
    if rescale == (1, 0) and "RealWorldValueSlope" in tags and "PhilipsScaleSlope" not in tags:
        intercept = number(tags, "RealWorldValueIntercept", default=0.0)
        return number(tags, "RealWorldValueSlope") or 1.0, intercept
    return rescale
