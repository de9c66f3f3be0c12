"""One pass over the headers of all files, which finds the frames and the files to skip."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from pydicom import uid

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress
from bss_gui.io.faults import is_bug
from bss_gui.io.formats.dicom import mosaic
from bss_gui.io.formats.dicom.frames import Frame, frames_of
from bss_gui.io.formats.dicom.pixels import COPY_ADVICE, locate
from bss_gui.io.formats.dicom.tags import PREAMBLE_BYTES, Header, number, read_header
from bss_gui.io.formats.registry import DICOM

_APPLE_DOUBLE_PREFIX = "._"  # macOS writes such a file of metadata beside each file that it copies.

# It takes a path and a progress callback. Projects of format 1 are reopened with their own reader.
HeaderReader = Callable[[Path, Callable[[], None]], Header | None]


class DamagedFile(NamedTuple):
    path: Path
    series_uid: str | None  # None if the header is damaged before this attribute.
    message: str


@dataclass
class Inventory:
    """The frames found so far, the files that are not images, and the damaged files."""

    read_header: HeaderReader
    frames: list[Frame] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # Each is a file name and the reason.
    damaged: list[DamagedFile] = field(default_factory=list)
    mosaics: dict[str, mosaic.MosaicLayout] = field(default_factory=dict)  # By series UID.
    _first_path_by_image: dict[tuple, Path] = field(default_factory=dict)  # It detects duplicates.

    def add(self, path: Path, report: Callable[[], None]) -> None:
        """Read one header. Damage is recorded, not raised, since the file may not be needed."""
        header = None
        try:
            if not path.name.startswith(_APPLE_DOUBLE_PREFIX):
                header = self.read_header(path, report)
            if reason := _reason_to_skip(path, header):
                self.skipped.append(f"{path.name}: {reason}")
            elif header:
                self._add_image(path, header)
        except BssError as error:
            self._add_damage(path, header, str(error))
        except OSError as error:
            cause = error.strerror or "it is damaged"
            self._add_damage(path, header, f"{path.name} cannot be read: {cause}. {COPY_ADVICE}")
        # pydicom's message is not shown, since it may quote patient details.
        except Exception as error:
            if is_bug(error):
                raise
            self._add_damage(path, header, f"The header of {path.name} is damaged. {COPY_ADVICE}")

    def _add_damage(self, path: Path, header: Header | None, message: str) -> None:
        # A truncated file may end inside the UID. It is complete if the later Rows tag was read.
        series_uid = (
            header.tags.get("SeriesInstanceUID") if header and "Rows" in header.tags else None
        )
        self.damaged.append(DamagedFile(path, series_uid, message))

    def _add_image(self, path: Path, header: Header) -> None:
        frames = list(frames_of(header, locate(path, header)))
        first, file = frames[0], frames[0].file
        # Some anonymisers give all files the same UID, so the UID alone does not identify a copy.
        # `first[1:]` is every field of the frame except its file.
        identity = (file.sop_uid, file.series, file.instance, first[1:])
        original = self._first_path_by_image.setdefault(identity, path) if file.sop_uid else path
        if original != path:
            self.skipped.append(f"{path.name}: a copy of {original.name}")
        elif "MOSAIC" in first.image_type:
            if file.series.uid not in self.mosaics:
                self.mosaics[file.series.uid] = mosaic.layout_of(first, header.tags)
            self.frames += mosaic.siemens_tiles(first, header.tags, self.mosaics[file.series.uid])
        elif "VFRAME" in first.image_type:  # United Imaging marks its grids like this.
            self.frames += mosaic.united_imaging_tiles(first, header.tags)
        else:
            self.frames += frames


def read_headers(files: Sequence[Path], header_reader: HeaderReader = read_header) -> Inventory:
    limits.check_count(len(files), limits.MAX_FILES, "files")
    result = Inventory(header_reader)
    # pydicom warns of harmless deviations from the standard.
    with warnings.catch_warnings(action="ignore"):
        for done, path in enumerate(files):
            result.add(path, partial(report_progress, done / len(files), "Reading DICOM headers"))
    return result


def _reason_to_skip(path: Path, header: Header | None) -> str:
    """Why the file is not a greyscale DICOM image, or "" if it is one."""
    if header is None:
        is_metadata = path.name.startswith(_APPLE_DOUBLE_PREFIX)
        named_as_dicom = path.suffix.lower() in DICOM.suffixes and not is_metadata
        if named_as_dicom and path.stat().st_size < PREAMBLE_BYTES:
            raise BssError(f"{path.name} is truncated: it is almost empty. {COPY_ADVICE}")
        return "not in a known format"
    if header.sop_class == uid.SegmentationStorage:
        return "a segmentation"
    if header.pixels is None and not _is_image_class(header.sop_class):
        return "DICOM, but not an image"
    in_colour = header.tags.get("PhotometricInterpretation") == "PALETTE COLOR"
    if in_colour or number(header.tags, "SamplesPerPixel") == 3:
        return "a colour picture"
    if number(header.tags, "BitsAllocated") == 1:
        return "a black-and-white picture, such as a scanned document"
    return ""


@lru_cache
def _is_image_class(sop_class: str) -> bool:
    """Whether the SOP class is that of an image. A missing or truncated UID counts as one."""
    name = uid.UID(sop_class).name  # For an unknown UID, this is the UID itself.
    is_truncated = not sop_class or (name == sop_class and uid.MRImageStorage.startswith(sop_class))
    return is_truncated or "Image Storage" in name or sop_class == uid.ParametricMapStorage
