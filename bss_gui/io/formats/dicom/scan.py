"""One pass over the headers, which sorts files into frames, other things and damaged images."""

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
from bss_gui.io.faults import is_program_fault
from bss_gui.io.formats.dicom import mosaic
from bss_gui.io.formats.dicom.frames import Frame, frames_of
from bss_gui.io.formats.dicom.pixels import locate
from bss_gui.io.formats.dicom.tags import Header, number, read_header

_DICOM_SUFFIXES = (".dcm", ".ima", ".dicom")
_COPY_AGAIN = "Copy it from its source again, or move it away if it is not part of the series."

HeaderReader = Callable[[Path, Callable[[], None]], Header | None]


class Damage(NamedTuple):
    path: Path
    series_uid: str | None  # None if the header does not get that far.
    message: str


@dataclass
class Scan:
    read_header: HeaderReader
    frames: list[Frame] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    damaged: list[Damage] = field(default_factory=list)
    mosaics: dict[str, mosaic.MosaicLayout] = field(default_factory=dict)  # By series UID.
    _first_copies: dict[tuple, Path] = field(default_factory=dict)

    def add(self, path: Path, report: Callable[[], None]) -> None:
        header = None
        try:
            header = None if path.name.startswith("._") else self.read_header(path, report)
            if reason := _why_no_image(path, header):
                self.skipped.append(f"{path.name}: {reason}")
            elif header:
                self._add_image(path, header)
        except BssError as error:
            self._add_damage(path, header, f"{error} {_COPY_AGAIN * ('cut short' in str(error))}")
        except OSError as error:
            cause = error.strerror or "it is damaged"
            self._add_damage(path, header, f"{path.name} cannot be read: {cause}. {_COPY_AGAIN}")
        except Exception as error:  # pydicom's texts may quote the patient.
            if is_program_fault(error):
                raise
            self._add_damage(path, header, f"The header of {path.name} is damaged. {_COPY_AGAIN}")

    def _add_damage(self, path: Path, header: Header | None, message: str) -> None:
        known = header and "Rows" in header.tags
        series_uid = header.tags.get("SeriesInstanceUID") if header and known else None
        self.damaged.append(Damage(path, series_uid, message.strip()))

    def _add_image(self, path: Path, header: Header) -> None:
        frames = list(frames_of(header, locate(path, header)))
        first, file = frames[0], frames[0].file
        # Careless anonymisers give all files one UID, so the UID alone does not mark a copy.
        identity = (file.sop_uid, file.series, file.instance, first[1:])
        if file.sop_uid and (original := self._first_copies.setdefault(identity, path)) != path:
            self.skipped.append(f"{path.name}: a copy of {original.name}")
        elif mosaic.is_mosaic(first):
            if file.series.uid not in self.mosaics:
                self.mosaics[file.series.uid] = mosaic.layout_of(first, header.tags)
            self.frames += mosaic.tiles(first, header.tags, self.mosaics[file.series.uid])
        elif mosaic.is_grid(first):
            self.frames += mosaic.grid_tiles(first, header.tags)
        else:
            self.frames += frames


def scan(files: Sequence[Path], header_reader: HeaderReader = read_header) -> Scan:
    limits.check_count(len(files), limits.MAX_FILES, "files")
    found = Scan(header_reader)
    with warnings.catch_warnings(action="ignore"):  # pydicom remarks on every bent rule.
        for done, path in enumerate(files):
            found.add(path, partial(report_progress, done / len(files), "Reading DICOM headers"))
    return found


def _why_no_image(path: Path, header: Header | None) -> str:
    if header is None:
        named_as_dicom = path.suffix.lower() in _DICOM_SUFFIXES and not path.name.startswith("._")
        if named_as_dicom and path.stat().st_size < 132:
            raise BssError(f"{path.name} is cut short: it is all but empty.")
        return "not DICOM"
    if header.sop_class == uid.SegmentationStorage:
        return "a segmentation"
    if header.pixels is None and not _should_hold_pixels(header.sop_class):
        return "DICOM, but not an image"
    in_colour = header.tags.get("PhotometricInterpretation") == "PALETTE COLOR"
    if in_colour or number(header.tags, "SamplesPerPixel") == 3:
        return "a colour picture"
    return ""


@lru_cache
def _should_hold_pixels(sop_class: str) -> bool:
    name = uid.UID(sop_class).name
    cut_off = not sop_class or (name == sop_class and uid.MRImageStorage.startswith(sop_class))
    return cut_off or "Image Storage" in name or sop_class == uid.ParametricMapStorage
