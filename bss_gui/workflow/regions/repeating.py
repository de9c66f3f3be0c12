"""The regions and classes of a recipe: writing them down, and making them on other data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.methods.classes.model import ClusterModel
from bss_gui.workflow.regions.classes import Classes, TissueClass, check_tissues, clusters_by
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.scaling import scaled, threshold_brightness
from bss_gui.workflow.regions.steps import Step, suit_any_subject
from bss_gui.workflow.workspace import Workspace


@dataclass(frozen=True, eq=False)
class PlannedRegion:
    name: str
    colour: str
    steps: tuple[Step, ...]
    voxels: np.ndarray | None = None  # Kept only if the steps do not give them again.


@dataclass(frozen=True, eq=False)
class RegionPlan:
    """Steps and a model in place of voxels, so that a recipe shows as little anatomy as it can."""

    regions: tuple[PlannedRegion, ...] = ()
    model: ClusterModel | None = None
    tissues: tuple[TissueClass, ...] = ()
    class_mask: np.ndarray | None = None  # It holds for the plan's own data only.
    class_preparation: Mapping[str, Any] = field(default_factory=dict)
    voxel_size: tuple[float, ...] | None = None
    brightness: Mapping[str, float] = field(default_factory=dict)  # See `threshold_brightness`.

    def __post_init__(self) -> None:
        if self.model is not None:
            check_tissues(self.tissues, self.model)
        if not all(level > 0 for level in self.brightness.values()):
            raise ValueError("a scan's brightness is not positive")


def region_plan(workspace: Workspace) -> RegionPlan:
    """Every region's steps are tried, since they may have been taken on an earlier run."""
    classes, steps = workspace.classes, tuple(s for r in workspace.regions for s in r.steps)
    plan = RegionPlan(
        tuple(PlannedRegion(r.name, r.colour, r.steps) for r in workspace.regions),
        classes.model if classes else None,
        classes.tissues if classes else (),
        classes.mask if classes else None,
        classes.preparation if classes else {},
        workspace.voxel_size,
        threshold_brightness(steps, workspace),
    )
    # The classes need no trial, as they hold all that they came from.
    tried, blank = replace(plan, model=None), replace(workspace, regions=())
    again = repeat_regions(tried, blank, own=True)[0].regions
    planned = tuple(
        entry
        if any(r.steps is entry.steps and np.array_equal(r.voxels, region.voxels) for r in again)
        else replace(entry, voxels=region.voxels)
        for entry, region in zip(plan.regions, workspace.regions, strict=True)
    )
    return replace(plan, regions=planned)


def repeat_regions(
    plan: RegionPlan, workspace: Workspace, *, own: bool = False
) -> tuple[Workspace, tuple[Check, ...]]:
    """The workspace with the plan's classes and regions, and a warning for each that failed.

    It should already hold its run and measured maps. `own` says that the data is the plan's own,
    on which drawings and clicks hold too. A region that the workspace has by name is left as it is.
    """
    checks = []
    fits = plan.voxel_size is not None and len(plan.voxel_size) == len(workspace.data.grid)
    if fits and (own or not workspace.data.spacing):
        workspace = replace(workspace, voxel_size=workspace.voxel_size or plan.voxel_size)
    if plan.model is not None:
        try:
            workspace = _with_classes(plan, workspace, own)
        except BssError as error:
            checks.append(Check("Regions", "warning", f"The classes were not made. {error}"))
        if workspace.classes and workspace.classes.mask is None and plan.class_mask is not None:
            finding = "The classes were found within a mask, and this data has none."
            checks.append(Check("Regions", "warning", finding, "Give it a mask of the same part."))
    present, regions = {region.name for region in workspace.regions}, list(workspace.regions)
    factors = {} if own else _gain_factors(plan, workspace)
    for entry in tracked(plan.regions):
        if entry.name in present:
            continue
        if factors:
            entry = replace(entry, steps=scaled(entry.steps, factors))
        try:
            voxels = _voxels(entry, workspace, own)
        except BssError as error:
            checks.append(Check("Regions", "warning", f"{entry.name} was not made. {error}"))
            continue
        regions.append(Region(entry.name, entry.colour, voxels, steps=entry.steps))
        if not voxels.any():
            finding = f"{entry.name} is empty: its steps select no voxel of this data."
            checks.append(Check("Regions", "warning", finding))
    if factors:
        finding = "Thresholds in the scanner's units were scaled to this scan's brightness."
        checks.append(Check("Regions", "note", finding))
    return replace(workspace, regions=tuple(regions)), tuple(checks)


def _with_classes(plan: RegionPlan, workspace: Workspace, own: bool) -> Workspace:
    assert plan.model is not None
    given = workspace.run.result if workspace.run else workspace.data
    mask = plan.class_mask if own else workspace.mask
    clusters = clusters_by(plan.model, given, mask, plan.class_preparation)
    classes = Classes(clusters, plan.tissues, plan.model, mask, plan.class_preparation)
    return replace(workspace, classes=classes)


def _gain_factors(plan: RegionPlan, workspace: Workspace) -> dict[str, float]:
    here = threshold_brightness(tuple(s for r in plan.regions for s in r.steps), workspace)
    return {key: here[key] / there for key, there in plan.brightness.items() if key in here}


def _voxels(entry: PlannedRegion, workspace: Workspace, own: bool) -> np.ndarray:
    if own and entry.voxels is not None and entry.voxels.shape == workspace.data.grid:
        return entry.voxels.astype(bool, copy=False)
    if not own and not suit_any_subject(entry.steps):
        raise BssError("It was drawn, clicked or loaded on other data. Give this data its own.")
    if entry.voxels is not None:
        raise BssError(
            "It came from an earlier run, or earlier classes, than the recipe's. Make it again."
        )
    return voxels_from(entry.steps, workspace, None)
