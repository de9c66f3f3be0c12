"""Computes a region's voxels by applying its steps, such as thresholds and morphology."""

from dataclasses import replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.planes import acquired_normal
from bss_gui.core.progress import report_progress, tracked
from bss_gui.workflow.derived_maps import share_maps
from bss_gui.workflow.layers import layer_named
from bss_gui.workflow.regions import steps as kinds
from bss_gui.workflow.regions.classes import classes_of
from bss_gui.workflow.regions.maps import grid_blocks, whole_map
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.size import spacing_of
from bss_gui.workflow.regions.steps import Operation, Step
from bss_gui.workflow.workspace import Workspace

PROGRESS_LABEL = "Making the region"


def voxels_from(
    steps: tuple[Step, ...], workspace: Workspace, start: np.ndarray | None = None
) -> np.ndarray:
    """Apply the steps to the mask `start`, or to an empty one. The result may be empty."""
    voxels = np.zeros(workspace.data.grid, bool) if start is None else start
    for done, step in enumerate(tracked(steps)):
        report_progress(done / len(steps), PROGRESS_LABEL)
        voxels = _apply_step(step, voxels, workspace)
    return voxels


def with_steps(region: Region, steps: tuple[Step, ...], workspace: Workspace) -> Region:
    voxels = voxels_from(steps, workspace, region.voxels)
    return replace(region, voxels=voxels, steps=region.steps + steps)


def combined(region: Region, operation: Operation, other: Region) -> Region:
    voxels = _combine(operation, region.voxels, other.voxels)
    step = kinds.Combine(operation, other.steps)
    return replace(region, voxels=voxels, steps=(*region.steps, step))


def passing(values: np.ndarray, step: kinds.Threshold) -> np.ndarray:
    """The mask of the values that lie within the threshold's limits."""
    low = -np.inf if step.low is None else step.low
    return (values >= low) & (values <= (np.inf if step.high is None else step.high))


def _apply_step(step: Step, voxels: np.ndarray, workspace: Workspace) -> np.ndarray:
    from bss_gui.workflow.regions import shapes

    match step:
        case kinds.Threshold(key):
            return passing(whole_map(workspace, key), step)
        case kinds.Dominated(source):
            return _dominated_voxels(source, workspace)
        case kinds.InClusters(clusters):
            if workspace.classes is None:
                raise BssError("There are no tissue classes here. Make tissue maps first.")
            return workspace.classes.voxels_in(clusters)
        case kinds.LargestPart():
            return shapes.largest_part(voxels)
        case kinds.LargeParts(min_voxels):
            return shapes.large_parts(voxels, min_voxels)
        case kinds.PartsAt(positions):
            return shapes.parts_at(voxels, positions)
        case kinds.FillHoles():
            return shapes.without_holes(voxels, acquired_normal(workspace.data))
        case kinds.Margin(distance, unit):
            return shapes.with_margin(voxels, distance, _spacing_in(unit, workspace))
        case kinds.WithinDistance(positions, distance, unit):
            return shapes.within_distance(voxels, positions, distance, _spacing_in(unit, workspace))
        case kinds.Invert():
            return ~voxels
        case kinds.Combine(operation, steps):
            return _combine(operation, voxels, voxels_from(steps, workspace))
        case kinds.ByHand():
            raise BssError("The region was drawn or loaded, so it has no steps to repeat.")


def _spacing_in(unit: str, workspace: Workspace) -> tuple[float, ...]:
    spacing = spacing_of(workspace) if unit == "mm" else (1.0,) * len(workspace.data.grid)
    if spacing is None:
        raise BssError("A distance in millimetres needs the voxel size. Enter it first.")
    return spacing


def _combine(operation: Operation, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if operation == "join":
        return first | second
    return first & (second if operation == "intersect" else ~second)


def _dominated_voxels(source: int, workspace: Workspace) -> np.ndarray:
    layer = layer_named(workspace, f"source/{source}")  # It raises if there is no such source.
    assert workspace.run is not None
    if layer.is_membership:
        return np.asarray(classes_of(workspace.run.result).labels == source + 1)
    voxels = np.empty(workspace.data.grid, bool)
    for index in tracked(grid_blocks(workspace), PROGRESS_LABEL):
        shares = share_maps(workspace.run.result, index)
        voxels[index] = (shares.argmax(0) == source) & (shares[source] > 0)
    return voxels
