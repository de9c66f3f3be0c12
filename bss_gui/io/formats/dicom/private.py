"""The vendors' private tags that sorting needs, as dcm2niix's notes describe them.

A private element belongs to the creator that reserved its block, and an archive may move blocks.
"""

from functools import lru_cache

# By how the creator begins: each element's usual tag, with its name and value representation.
_VENDORS = {
    "SIEMENS MR HEADER": {
        0x0019100A: ("SiemensMosaicCount", "US"),
        0x0019100C: ("SiemensBValue", "IS"),
        0x0019100D: ("SiemensDirectionality", "CS"),
        0x0019100E: ("SiemensDirection", "FD"),
    },
    "SIEMENS CSA HEADER": {0x00291010: ("SiemensImageHeader", "OB")},
    "GEMS_ACQU": {
        0x001910A2: ("GeRunNumber", "SL"),
        0x001910BB: ("GeDirectionX", "DS"),
        0x001910BC: ("GeDirectionY", "DS"),
        0x001910BD: ("GeDirectionZ", "DS"),
    },
    "GEMS_PARM": {0x0043102F: ("GeComponent", "SS"), 0x00431039: ("GeBValue", "IS")},
    "PHILIPS IMAGING DD 001": {
        0x20011003: ("PhilipsBValue", "FL"),
        0x20011004: ("PhilipsDirectionality", "CS"),
        0x20011008: ("PhilipsPhaseNumber", "IS"),
    },
    "PHILIPS MR IMAGING DD 001": {
        0x2005100E: ("PhilipsScaleSlope", "FL"),
        0x200510B0: ("PhilipsDirectionX", "FL"),
        0x200510B1: ("PhilipsDirectionY", "FL"),
        0x200510B2: ("PhilipsDirectionZ", "FL"),
    },
    "PHILIPS MR IMAGING DD 005": {
        0x2005140F: ("PhilipsFrame", "SQ"),
        0x20051412: ("PhilipsBNumber", "IS"),
        0x20051413: ("PhilipsDirectionNumber", "IS"),
        0x20051429: ("PhilipsLabelType", "CS"),
    },
    "PHILIPS MR IMAGING DD 006": {0x20051596: ("PhilipsDiffusionOrder", "IS")},
    "IMAGE PRIVATE HEADER": {
        0x00651009: ("UihBValue", "FD"),
        0x00651037: ("UihDirection", "FD"),
        0x00651051: ("UihTiles", "SQ"),
    },
}
_BY_USUAL_TAG = {tag: known for tags in _VENDORS.values() for tag, known in tags.items()}
_USUAL_BLOCKS = range(0x10, 0x17)  # Looking for every tag in all 240 would slow every file.

PLACES = {tag & 0xFFFF00FF for tag in _BY_USUAL_TAG}  # Group and offset, without the block.
_GROUPS = {tag & 0xFFFF0000 for tag in PLACES}
_PER_FRAME_ONLY = 0x2005000F  # Classic files carry it too, but with nothing new.
USUAL_TAGS = [
    *(group | block for group in _GROUPS for block in _USUAL_BLOCKS),
    *(place | block << 8 for place in PLACES - {_PER_FRAME_ONLY} for block in _USUAL_BLOCKS),
]
UNUSUAL_CREATORS = {group | block for group in _GROUPS for block in range(_USUAL_BLOCKS.stop, 256)}


@lru_cache(maxsize=1024)
def meaning(tag: int, creator: str | None) -> tuple[str, str] | None:
    """The name and value representation. If the creator was removed, the usual block counts."""
    if not creator:
        return _BY_USUAL_TAG.get(tag)
    own = next((tags for name, tags in _VENDORS.items() if creator.upper().startswith(name)), {})
    return next((known for usual, known in own.items() if not (usual ^ tag) & 0xFFFF00FF), None)
