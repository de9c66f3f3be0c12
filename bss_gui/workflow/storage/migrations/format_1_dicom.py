"""Reading DICOM as release 0.1.0 did, faults included, because its projects have those channels.

That release knew fewer private tags, kept derived images among the originals, did not split United
Imaging's mosaics into slices, and sorted diffusion volumes by their gradients.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.channels.axis import value_of, varied_parameters
from bss_gui.io.formats.dicom.channels import Channel, channels_of, check_counts
from bss_gui.io.formats.dicom.frames import Frame
from bss_gui.io.formats.dicom.grid import by_slice
from bss_gui.io.formats.dicom.inventory import read_headers
from bss_gui.io.formats.dicom.order import timed_parameters
from bss_gui.io.formats.dicom.reader import read_inventory
from bss_gui.io.formats.dicom.series import Series
from bss_gui.io.formats.dicom.tags import Header, Tags, read_header

# Tags whose names start with one of these prefixes were ignored, apart from the exceptions.
_IGNORED_PREFIXES = (
    "Siemens", "Ge", "Philips", "Uih", "ASL", "DiffusionDirectionality", "SequenceName"
)  # fmt: skip
_EXCEPTIONS = (
    "SiemensMosaicCount", "SiemensBValue", "SiemensImageHeader", "GeComponent", "GeBValue",
    "PhilipsBValue", "PhilipsScaleSlope",
)  # fmt: skip


def read_dicom(files: Sequence[Path], options: LoadOptions) -> Dataset:
    return read_inventory(read_headers(files, _read_old_header), options, _old_channels)


def _read_old_header(path: Path, report: Callable[[], None]) -> Header | None:
    if (header := read_header(path, report)) is None:
        return None
    per_frame = [_old_tags(tags) for tags in header.per_frame]
    return header._replace(tags=_old_tags(header.tags), per_frame=per_frame)


def _old_tags(tags: Tags) -> Tags:
    kept = {
        name: value
        for name, value in tags.items()
        if not name.startswith(_IGNORED_PREFIXES) or name in _EXCEPTIONS
    }
    if "ImageType" in kept:
        kept["ImageType"] = kept["ImageType"].replace("VFRAME", "")
    return kept


def _old_channels(series: Series, component: str, notes: list[str]) -> list[Channel]:
    if component not in series.stored_components:
        return channels_of(series, component, notes)
    roles = {component, "derived"} if component == "magnitude" else {component}
    slices = by_slice([frame for frame in series.frames if frame.parameters.role in roles])
    check_counts(series, slices)
    return [Channel(frames) for frames in zip(*map(_in_old_order, slices), strict=True)]


def _in_old_order(frames: Sequence[Frame]) -> list[Frame]:
    """Sort the frames of one slice by contrast, time, gradient and then the scanner's counters."""
    plain = [
        f._replace(parameters=replace(f.parameters, direction=None, role=None)) for f in frames
    ]
    kinds = varied_parameters([frame.parameters for frame in frames])
    records = timed_parameters(plain)

    def rank(index: int) -> tuple:
        f, record = frames[index], records[index]
        settings = record.contrast or "", [value_of(record, kind) for kind in kinds]
        gradient = [round(part, 2) for part in f.parameters.direction or ()]
        rest = f.counters, f.clock or 0, f.trigger or 0, f.file.instance or 0, f.number
        return settings, record.time or 0, gradient, rest

    return [frames[index] for index in sorted(range(len(frames)), key=rank)]
