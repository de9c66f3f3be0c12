"""Reading the DICOM tags that are needed to sort images, in one pass over a file's header.

pydicom splits the file into elements. Its general conversion of values takes longer than the
splitting, so the plain numbers and strings that are needed here are converted directly.

The private tags follow dcm2niix's documentation. A private element belongs to the creator that
reserved its block, and an archive may move a block to another number.
"""

import io
import math
import os
import struct
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pydicom import Dataset, Sequence, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.filereader import data_element_generator, read_dataset
from pydicom.tag import Tag
from pydicom.values import convert_SQ

Tags = dict[str, Any]
"""Values by DICOM keyword, as strings or tuples of floats. Empty elements are left out."""

PREAMBLE_BYTES = 132  # This includes the "DICM" that follows the 128 bytes of the preamble itself.
_STANDARD = """
    ImageType FrameType SOPClassUID SOPInstanceUID SeriesInstanceUID SeriesNumber SeriesDescription
    ProtocolName SequenceName PulseSequenceName PatientName PatientID PatientBirthDate
    AcquisitionDate AcquisitionTime AcquisitionDateTime FrameAcquisitionDateTime TriggerTime
    NominalCardiacTriggerDelayTime FrameTime TemporalPositionIdentifier TemporalPositionIndex
    NumberOfTemporalPositions AcquisitionNumber InstanceNumber EchoNumbers ComplexImageComponent
    EchoTime EffectiveEchoTime InversionTime InversionTimes RepetitionTime FlipAngle
    DiffusionBValue DiffusionGradientOrientation ImagePositionPatient ImageOrientationPatient
    SliceLocation SliceVector PixelSpacing SliceThickness SpacingBetweenSlices
    SamplesPerPixel PhotometricInterpretation NumberOfFrames Rows Columns BitsAllocated BitsStored
    PixelRepresentation RescaleSlope RescaleIntercept RealWorldValueSlope RealWorldValueIntercept
    ScanningSequence EchoPulseSequence DiffusionDirectionality ASLContext SequenceVariant
    ImageComments MagneticFieldStrength MRAcquisitionType ScanOptions SaturationRecovery
    SteadyStatePulseSequence SpectrallySelectedSuppression ContrastBolusAgent StudyDate
    ContrastBolusAgentNumber
"""
# The tags in the first item of each of these sequences are read as if they were at the top level.
_FLATTENED_SEQUENCES = """
    DetectorInformationSequence SharedFunctionalGroupsSequence PlanePositionSequence
    PlaneOrientationSequence PixelMeasuresSequence FrameContentSequence MREchoSequence
    MRImageFrameTypeSequence MRTimingAndRelatedParametersSequence MRModifierSequence
    MRDiffusionSequence DiffusionGradientDirectionSequence CardiacSynchronizationSequence
    PixelValueTransformationSequence RealWorldValueMappingSequence MRArterialSpinLabelingSequence
    ContrastBolusAgentSequence
"""
_META: dict[Any, str] = {0x00020002: "MediaStorageSOPClassUID", 0x00020010: "TransferSyntaxUID"}
_PER_FRAME = Tag("PerFrameFunctionalGroupsSequence")
# Float Pixel Data, Double Float Pixel Data and Pixel Data, with the NumPy type of the first two.
_PIXEL_DATA_TAGS = {0x7FE00008: "f4", 0x7FE00009: "f8", 0x7FE00010: ""}
_MAX_IN_MEMORY_BYTES = 1 << 20
_STRUCT_CODES = {"US": "H", "SS": "h", "UL": "L", "SL": "l", "FL": "f", "FD": "d"}

# By the start of the private creator: each element's usual tag, its name, and its value
# representation (VR). The names are this program's own. Uih stands for United Imaging Healthcare.
_PRIVATE = {
    "SIEMENS MR HEADER": {
        0x0019100A: ("SiemensMosaicCount", "US"),
        0x0019100C: ("SiemensBValue", "IS"),
        0x0019100D: ("SiemensDirectionality", "CS"),
        0x0019100E: ("SiemensDirection", "FD"),
    },
    "SIEMENS CSA HEADER": {0x00291010: ("SiemensImageHeader", "OB")},
    "GEMS_ACQU": {
        0x0019109C: ("GeSequenceName", "LO"),
        0x001910A2: ("GeRunNumber", "SL"),
        0x001910BB: ("GeDirectionX", "DS"),
        0x001910BC: ("GeDirectionY", "DS"),
        0x001910BD: ("GeDirectionZ", "DS"),
    },
    "GEMS_PARM": {0x0043102F: ("GeComponent", "SS"), 0x00431039: ("GeBValue", "IS")},
    "PHILIPS IMAGING DD 001": {
        0x20011003: ("PhilipsBValue", "FL"),
        0x20011004: ("PhilipsDirectionality", "CS"),
        0x20011008: ("PhilipsCardiacPhase", "IS"),
    },
    "PHILIPS MR IMAGING DD 001": {
        0x2005100E: ("PhilipsScaleSlope", "FL"),
        0x200510B0: ("PhilipsDirectionX", "FL"),
        0x200510B1: ("PhilipsDirectionY", "FL"),
        0x200510B2: ("PhilipsDirectionZ", "FL"),
    },
    "PHILIPS MR IMAGING DD 005": {
        0x2005140F: ("PhilipsFrameSequence", "SQ"),
        0x20051412: ("PhilipsBValueIndex", "IS"),
        0x20051413: ("PhilipsDirectionIndex", "IS"),
        0x20051429: ("PhilipsLabelType", "CS"),
    },
    "PHILIPS MR IMAGING DD 006": {0x20051596: ("PhilipsDiffusionOrder", "IS")},
    "IMAGE PRIVATE HEADER": {
        0x00651009: ("UihBValue", "FD"),
        0x00651037: ("UihDirection", "FD"),
        0x00651051: ("UihTiles", "SQ"),  # One item for each slice of a tiled image.
    },
}
_BY_USUAL_TAG = {tag: known for tags in _PRIVATE.values() for tag, known in tags.items()}
_USUAL_BLOCKS = range(0x10, 0x17)  # Looking for each tag in all 240 possible blocks would be slow.

# This mask keeps the group of a private tag, and its offset within its block.
_WITHOUT_BLOCK = 0xFFFF00FF
_PRIVATE_OFFSETS = {tag & _WITHOUT_BLOCK for tag in _BY_USUAL_TAG}
_PRIVATE_GROUPS = {tag & 0xFFFF0000 for tag in _PRIVATE_OFFSETS}
# PhilipsFrameSequence is needed only in the per-frame groups of enhanced files. At the top level of
# a classic file it repeats other tags, so it is not requested there.
_PHILIPS_FRAME_SEQUENCE = 0x2005140F & _WITHOUT_BLOCK
# The creator elements of the usual blocks, and every known private element in each of those blocks.
_USUAL_TAGS = [group | block for group in _PRIVATE_GROUPS for block in _USUAL_BLOCKS] + [
    tag | block << 8
    for tag in _PRIVATE_OFFSETS - {_PHILIPS_FRAME_SEQUENCE}
    for block in _USUAL_BLOCKS
]
# The creator elements of all other blocks. A file that has one is parsed a second time, in full.
_UNUSUAL_CREATORS = {
    group | block for group in _PRIVATE_GROUPS for block in range(_USUAL_BLOCKS.stop, 256)
}

_KNOWN = {int(Tag(name)): (name, dictionary_VR(name)) for name in _STANDARD.split()}
_NESTED = {int(Tag(name)) for name in _FLATTENED_SEQUENCES.split()}
_WANTED: list[Any] = [*_KNOWN, *_NESTED, *_USUAL_TAGS, int(_PER_FRAME)]


class PixelElement(NamedTuple):
    offset: int
    length: int
    float_type: str  # The NumPy type of floating-point pixels, or empty for integers.


class Header(NamedTuple):
    tags: Tags
    per_frame: list[Tags]  # The functional groups of each frame. It is empty for a classic file.
    sop_class: str
    syntax: str  # The transfer syntax UID.
    pixels: PixelElement | None


class _ProgressFile(io.FileIO):
    """A file that reports progress on each read, since an enhanced header can take seconds."""

    def __init__(self, path: Path, report: Callable[[], None]) -> None:
        super().__init__(path)
        self._report = report

    def readinto(self, buffer: Any) -> Any:
        self._report()
        return super().readinto(buffer)


def read_header(path: Path, report: Callable[[], None]) -> Header | None:
    """Read a file's header, or return None if it is not DICOM. `report` is a progress callback.

    A damaged header raises an exception. So does text in a standard numeric tag, because a default
    in its place could silently misplace or misscale the image.
    """
    with _open(path, report) as file:
        preamble = file.read(PREAMBLE_BYTES)
        has_preamble = preamble[128:] == b"DICM"
        # Old files have no preamble, and start with an early element of group 2 or 8.
        is_old_dicom = preamble[:2] in (b"\x02\0", b"\x08\0") and preamble[3:4] == b"\0"
        if not (has_preamble or is_old_dicom):
            return None
        file.seek(PREAMBLE_BYTES if has_preamble else 0)
        meta = _file_meta(file)
        syntax = meta.get("TransferSyntaxUID", "")
        dataset, pixels = _parse(file, syntax)
    tags = _flatten(dataset)
    per_frame = []
    for item in dataset[_PER_FRAME].value if _PER_FRAME in dataset else ():
        report()
        per_frame.append(_flatten(item))
    sop_class = tags.get("SOPClassUID") or meta.get("MediaStorageSOPClassUID", "")
    return Header(tags, per_frame, sop_class, syntax, pixels)


def _open(path: Path, report: Callable[[], None]) -> BinaryIO:
    """Small files are read into memory, because pydicom calls `tell` for every element."""
    file = _ProgressFile(path, report)
    if os.fstat(file.fileno()).st_size > _MAX_IN_MEMORY_BYTES:
        return io.BufferedReader(file, 1 << 15)
    with file:
        report()
        return io.BytesIO(file.readall())


def _file_meta(file: BinaryIO) -> dict[str, str]:
    """The SOP class and transfer syntax from the file meta group, without building a Dataset."""
    start = file.tell()
    # Some files use implicit VR here, although the standard forbids it.
    # With explicit VR, two capital letters follow the four bytes of the first tag.
    is_implicit = not file.read(6)[4:].isupper()
    file.seek(start)
    elements = data_element_generator(file, is_implicit, True, _past_meta, specific_tags=[*_META])
    return {_META[e.tag]: bytes(e.value or b"").decode("latin-1").strip(" \0") for e in elements}


def _past_meta(tag: int, vr: str | None, length: int) -> bool:
    return tag >> 16 != 2  # The file meta information is group 2.


def _parse(file: BinaryIO, syntax: str) -> tuple[Dataset, PixelElement | None]:
    """Parse up to the pixel data, and return the elements and where the pixel data starts.

    Only the wanted tags are kept. If a private block is at an unusual number, all tags are read.
    """
    pixel_elements, unusual_blocks = [], []

    def at_pixels(tag: int, vr: str | None, length: int) -> bool:
        """pydicom calls this before each element, and stops reading when it returns true."""
        if tag in _PIXEL_DATA_TAGS:
            pixel_elements.append(PixelElement(file.tell(), length, _PIXEL_DATA_TAGS[tag]))
            return True
        if tag in _UNUSUAL_CREATORS:
            unusual_blocks.append(tag)
        return False

    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file = io.BytesIO(zlib.decompress(file.read(), -zlib.MAX_WBITS))
    implicit = syntax in ("", uid.ImplicitVRLittleEndian)  # pydicom corrects it if it is wrong.
    little_endian, start = syntax != uid.ExplicitVRBigEndian, file.tell()
    dataset = read_dataset(file, implicit, little_endian, None, at_pixels, specific_tags=_WANTED)
    if unusual_blocks:
        file.seek(start)
        dataset = read_dataset(file, implicit, little_endian, None, at_pixels)
    return dataset, pixel_elements[-1] if pixel_elements else None


def _flatten(dataset: Dataset) -> Tags:
    """The known tags of a data set, and of the first items of its functional groups."""
    elements = {int(element.tag): element for element in dataset.values()}
    tags: Tags = {}
    for tag, element in elements.items():
        if tag in _KNOWN:
            name, vr = _KNOWN[tag]
            tags[name] = _value(dataset, element, vr)
        elif tag in _NESTED:
            items = dataset[tag].value
            tags.update(_flatten(items[0]) if isinstance(items, Sequence) and items else {})
        elif tag & _WITHOUT_BLOCK in _PRIVATE_OFFSETS and tag & 0xFF00:
            # The creator of element (gggg,bbxx) is stored at (gggg,00bb).
            creator = elements.get(tag & 0xFFFF0000 | tag >> 8 & 0xFF)
            tags.update(_private_tags(dataset, element, creator))
    return {name: value for name, value in tags.items() if value}


@lru_cache(maxsize=1024)
def _private_name_and_vr(tag: int, creator: str | None) -> tuple[str, str] | None:
    """The name and VR of a private tag. Without a creator, its usual block is assumed."""
    if not creator:
        return _BY_USUAL_TAG.get(tag)
    known = next((tags for name, tags in _PRIVATE.items() if creator.upper().startswith(name)), {})
    return next((known[usual] for usual in known if not (usual ^ tag) & _WITHOUT_BLOCK), None)


def _private_tags(dataset: Dataset, element: Any, creator: Any) -> Tags:
    """The named values of one private element, or none if it is unknown or malformed."""
    name_and_vr = _private_name_and_vr(int(element.tag), creator and _value(dataset, creator, "LO"))
    if name_and_vr is None:
        return {}
    name, vr = name_and_vr
    try:
        if vr != "SQ":
            return {name: _value(dataset, element, vr)}
        items = element.value or ()
        if isinstance(items, bytes):  # Archives that do not know the tag pass it on as bytes.
            items = convert_SQ(items, element.VR != "SQ", element.is_little_endian)
        item_tags = [_flatten(item) for item in items]
    # Anonymisers may overwrite private tags with arbitrary values.
    except (ValueError, struct.error):
        return {}
    if name == "PhilipsFrameSequence":  # Its copies of standard tags follow other conventions.
        return {key: v for item in item_tags[:1] for key, v in item.items() if "Philips" in key}
    return {name: item_tags}


def _value(dataset: Dataset, element: Any, vr: str) -> Any:
    if vr == "OB" or not element.value:
        return element.value or ""
    if vr in _STRUCT_CODES or vr in ("DS", "IS"):
        stated_vr = vr if element.VR in (None, "UN") else element.VR
        return _numbers(element.value, stated_vr, element.is_little_endian)
    if isinstance(element, RawDataElement) and element.value.isascii():
        return element.value.decode().strip(" \0")
    return str(dataset[element.tag].value)


@lru_cache(maxsize=4096)
def _numbers(raw: bytes, vr: str, little_endian: bool) -> tuple[float, ...]:
    if vr in _STRUCT_CODES:
        layout = ("<" if little_endian else ">") + _STRUCT_CODES[vr]
        numbers = tuple(float(number) for (number,) in struct.iter_unpack(layout, raw))
    else:
        words = raw.replace(b",", b".").strip(b" \0\\")  # Some programs write decimal commas.
        numbers = tuple(map(float, words.split(b"\\"))) if words else ()
    return numbers if all(map(math.isfinite, numbers)) else ()


def number(tags: Tags, *names: str, default: Any = None) -> Any:
    """The first value of the first of these tags that is present, or else the default."""
    for name in names:
        if name in tags:
            return tags[name][0]
    return default
