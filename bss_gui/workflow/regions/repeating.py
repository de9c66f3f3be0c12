"""The regions and classes of a recipe: writing them down, and making them on other data."""

from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, nth_part, part, silent
from bss_gui.methods.classes.model import ClusterModel
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.regions.classes import Classes, TissueClass, check_tissues, clusters_by
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import InClusters, Step, Threshold, flattened, suit_any_subject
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
    voxel_size: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.model is not None:
            check_tissues(self.tissues, self.model)


def region_plan(workspace: Workspace, progress: Progress = silent) -> RegionPlan:
    """Every region's steps are tried, since they may have been taken on an earlier run."""
    classes = workspace.classes
    plan = RegionPlan(
        tuple(PlannedRegion(r.name, r.colour, r.steps) for r in workspace.regions),
        classes.model if classes else None,
        classes.tissues if classes else (),
        workspace.voxel_size,
    )
    steps = [step for region in workspace.regions for step in flattened(region.steps)]
    tried = plan if any(isinstance(s, InClusters) for s in steps) else replace(plan, model=None)
    blank = replace(workspace, regions=(), classes=None)
    again = repeat_regions(tried, blank, own=True, progress=progress)[0].regions
    planned = tuple(
        entry
        if any(r.steps is entry.steps and np.array_equal(r.voxels, region.voxels) for r in again)
        else replace(entry, voxels=region.voxels)
        for entry, region in zip(plan.regions, workspace.regions, strict=True)
    )
    return replace(plan, regions=planned)


def repeat_regions(
    plan: RegionPlan, workspace: Workspace, *, own: bool = False, progress: Progress = silent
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
            given = workspace.run.result if workspace.run else workspace.data
            clusters = clusters_by(plan.model, given, workspace.mask, part(progress, 0, 0.5))
            workspace = replace(workspace, classes=Classes(clusters, plan.tissues, plan.model))
        except BssError as error:
            checks.append(Check("Regions", "warning", f"The classes were not made. {error}"))
    present, regions = {region.name for region in workspace.regions}, list(workspace.regions)
    for done, entry in enumerate(plan.regions):
        if entry.name in present:
            continue
        step = nth_part(part(progress, 0.5, 1), done, len(plan.regions))
        try:
            voxels = _voxels(entry, workspace, own, step)
        except BssError as error:
            checks.append(Check("Regions", "warning", f"{entry.name} was not made. {error}"))
            continue
        regions.append(Region(entry.name, entry.colour, voxels, steps=entry.steps))
        if not voxels.any():
            finding = f"{entry.name} is empty: its steps select no voxel of this data."
            checks.append(Check("Regions", "warning", finding))
        elif not own and _in_scanner_units(entry.steps, workspace):
            finding = f"{entry.name} has a threshold in the scanner's units, which vary by scan."
            advice = "A share, a measured map or a class carries over to other scans."
            checks.append(Check("Regions", "note", finding, advice))
    return replace(workspace, regions=tuple(regions)), tuple(checks)


def _in_scanner_units(steps: tuple[Step, ...], workspace: Workspace) -> bool:
    keys = {step.layer for step in flattened(steps) if isinstance(step, Threshold)}
    layers = [layer for layer in layers_of(workspace) if layer.key in keys]
    return any(layer.kind in ("source", "channel") and not layer.unit for layer in layers)


def _voxels(
    entry: PlannedRegion, workspace: Workspace, own: bool, progress: Progress
) -> np.ndarray:
    if own and entry.voxels is not None and entry.voxels.shape == workspace.data.grid:
        return entry.voxels.astype(bool, copy=False)
    if not own and not suit_any_subject(entry.steps):
        raise BssError("It was drawn, clicked or loaded on other data. Give this data its own.")
    if entry.voxels is not None:
        raise BssError(
            "It came from an earlier run, or earlier classes, than the recipe's. Make it again."
        )
    return voxels_from(entry.steps, workspace, None, progress)
