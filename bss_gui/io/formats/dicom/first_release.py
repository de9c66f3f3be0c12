"""The channels that version 0.1.0 made of a series, since its projects hold runs on just those."""

from collections.abc import Sequence
from dataclasses import replace

from bss_gui.io.channels.axis import value_of, varied
from bss_gui.io.formats.dicom.frames import Frame
from bss_gui.io.formats.dicom.order import timed
from bss_gui.io.formats.dicom.tags import Header, Tags

_VENDORS = ("Siemens", "Ge", "Philips", "Uih", "ASL", "DiffusionDirectionality", "SequenceName")
_READ_THEN = """
    SiemensMosaicCount SiemensBValue SiemensImageHeader GeComponent GeBValue PhilipsBValue
    PhilipsScaleSlope
"""


def without_newer_tags(header: Header) -> Header:
    def older(tags: Tags) -> Tags:
        kept = {
            k: v for k, v in tags.items() if not k.startswith(_VENDORS) or k in _READ_THEN.split()
        }
        return (
            kept | {"ImageType": tags["ImageType"].replace("VFRAME", "")}
            if "ImageType" in tags
            else kept
        )

    return header._replace(tags=older(header.tags), per_frame=[*map(older, header.per_frame)])


def in_first_order(frames: Sequence[Frame]) -> list[Frame]:
    """The frames at one position: by contrast, time, gradient and then the scanner's counts."""
    plain = [
        f._replace(parameters=replace(f.parameters, direction=None, role=None)) for f in frames
    ]
    kinds, records = varied([frame.parameters for frame in frames]), timed(plain)

    def rank(index: int) -> tuple:
        f, record = frames[index], records[index]
        settings = record.contrast or "", [value_of(record, kind) for kind in kinds]
        gradient = [round(part, 2) for part in f.parameters.direction or ()]
        rest = f.counters, f.clock or 0, f.trigger or 0, f.file.instance or 0, f.place
        return settings, record.time or 0, gradient, rest

    return [frames[index] for index in sorted(range(len(frames)), key=rank)]
