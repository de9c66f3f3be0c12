"""The regions and tissue classes of a project, and the plan for them in a recipe."""

from bss_gui.methods.classes.model import ClusterModel
from bss_gui.workflow.regions import steps
from bss_gui.workflow.regions.classes import Classes, TissueClass
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.repeating import PlannedRegion, RegionPlan
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    FLAG,
    KEYWORDS,
    NUMBER,
    TEXT,
    WHOLE,
    Codec,
    listed,
    named,
    one_of,
    optional,
    record,
    tagged,
)

_KINDS: dict[str, Codec] = {
    "threshold": record(steps.Threshold, layer=TEXT, low=optional(NUMBER), high=optional(NUMBER)),
    "dominated": record(steps.Dominated, source=WHOLE),
    "clusters": record(steps.InClusters, clusters=listed(WHOLE)),
    "largest_part": record(steps.LargestPart),
    "large_parts": record(steps.LargeParts, least_voxels=WHOLE),
    "parts_at": record(steps.PartsAt, positions=listed(listed(WHOLE))),
    "fill_holes": record(steps.FillHoles),
    "margin": record(steps.Margin, distance=NUMBER, unit=one_of("mm", "voxels")),
    "invert": record(steps.Invert),
    "by_hand": record(steps.ByHand),
}
_STEPS = listed(tagged(_KINDS))
_KINDS["combine"] = record(
    steps.Combine, operation=one_of("join", "intersect", "subtract"), steps=_STEPS
)
_TISSUES = listed(record(TissueClass, name=TEXT, colour=TEXT, clusters=listed(WHOLE)))
_CLUSTER_MODEL = record(
    ClusterModel, shared_gain=FLAG, projection=ARRAY, centre=ARRAY, means=ARRAY, covariances=ARRAY
)

REGION = record(Region, name=TEXT, colour=TEXT, voxels=ARRAY, fitted=FLAG, steps=_STEPS)
CLASSES = record(
    Classes,
    clusters=ARRAY,
    tissues=_TISSUES,
    model=_CLUSTER_MODEL,
    mask=optional(ARRAY),
    preparation=KEYWORDS,
)
VOXEL_SIZE = optional(listed(NUMBER))
REGION_PLAN = record(
    RegionPlan,
    regions=listed(
        record(PlannedRegion, name=TEXT, colour=TEXT, steps=_STEPS, voxels=optional(ARRAY))
    ),
    model=optional(_CLUSTER_MODEL),
    tissues=_TISSUES,
    class_mask=optional(ARRAY),
    class_preparation=KEYWORDS,
    voxel_size=VOXEL_SIZE,
    brightness=named(NUMBER),
)
