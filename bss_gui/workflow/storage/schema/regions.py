"""The regions of a project."""

from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    FLAG,
    TEXT,
    record,
)

REGION = record(Region, name=TEXT, colour=TEXT, voxels=ARRAY, fitted=FLAG)
