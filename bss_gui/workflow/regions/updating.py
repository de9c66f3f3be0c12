"""Keeps the regions that were made from a run's maps up to date when the user's edits refit it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.size import extent_text
from bss_gui.workflow.regions.steps import Combine, Dominated, Step, Threshold, flattened
from bss_gui.workflow.workspace import Workspace


def updated_regions(before: Workspace, after: Workspace) -> tuple[Region, ...]:
    """The regions of `before`, with those that depend on its sources made again from `after`.

    Sources are matched by name. A region is left as it is if it was edited by hand, came from
    another run, or depends on a source that no longer exists.
    """
    assert before.run is not None and after.run is not None
    names = after.run.result.names
    new_indices = {
        old: names.index(name) for old, name in enumerate(before.run.result.names) if name in names
    }

    def updated(region: Region) -> Region:
        used = {_source_of(step) for step in flattened(region.steps)} - {None}
        if not used or not used <= new_indices.keys():
            return region
        try:
            if not np.array_equal(voxels_from(region.steps, before), region.voxels):
                return region
            steps = tuple(_renumber_source(step, new_indices) for step in region.steps)
            return replace(region, voxels=voxels_from(steps, after), steps=steps)
        except BssError:
            return region

    return tuple(map(updated, before.regions))


def relinked_regions(workspace: Workspace) -> tuple[Region, ...]:
    """The regions, with each that was made from a user-marked tissue remade from that tissue.

    The undo history restores a region with the source number that its tissue had at the time, which
    later corrections may have changed. The region is recognised by having the tissue's name.
    """
    run = workspace.run
    if run is None or not run.result.fit.model.gives_memberships:
        return workspace.regions
    marked = {run.result.names[source]: source for source in run.result.fit.known_sources}

    def is_made_from(region: Region, number: int) -> bool:
        try:
            voxels = voxels_from(region.steps, replace(workspace, current=number))
        except BssError:
            return False
        return np.array_equal(voxels, region.voxels)

    def relinked(region: Region) -> Region:
        if region.name not in marked or list(map(type, region.steps)) != [Dominated]:
            return region
        steps = (Dominated(marked[region.name]),)
        numbers = [other.number for other in workspace.runs if other is not run]
        if region.steps == steps:
            numbers.append(run.number)
        if any(is_made_from(region, number) for number in numbers):
            return region
        return replace(region, steps=steps, voxels=voxels_from(steps, workspace))

    return tuple(map(relinked, workspace.regions))


def describe_changes(before: Workspace, after: Workspace) -> str:
    """A sentence on the regions whose size `updated_regions` changed, or "" if there are none."""
    changes = []
    for old, new in zip(before.regions, after.regions, strict=True):
        old_size, new_size = (
            extent_text(after, int(np.count_nonzero(r.voxels))) for r in (old, new)
        )
        if old_size != new_size:
            changes.append(f"{old.name} from {old_size} to {new_size}")
    return f"Region updated: {'; '.join(changes)}." if changes else ""


def _source_of(step: Step) -> int | None:
    if isinstance(step, Threshold) and step.layer.startswith("source/"):
        return int(step.layer.removeprefix("source/"))
    return step.source if isinstance(step, Dominated) else None


def _renumber_source(step: Step, new_indices: Mapping[int, int]) -> Step:
    if isinstance(step, Combine):
        return replace(
            step, steps=tuple(_renumber_source(inner, new_indices) for inner in step.steps)
        )
    if (source := _source_of(step)) is None:
        return step
    if isinstance(step, Threshold):
        return replace(step, layer=f"source/{new_indices[source]}")
    return Dominated(new_indices[source])
