"""Refitting tissue maps to the user's marks: voxels painted as examples of a named tissue."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from bss_gui.core.errors import BssError
from bss_gui.core.planes import Plane
from bss_gui.methods.registry import method_named
from bss_gui.workflow.continuity import next_run
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan, Separation
from bss_gui.workflow.regions.updating import relinked_regions, updated_regions
from bss_gui.workflow.separation import separate_prepared
from bss_gui.workflow.signatures import KnownSignature, signatures_for
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import Run, Workspace

CORE_RADIUS = 2  # In voxels, so that the core of a class is about as large as a clicked mark.


def with_stroke(
    workspace: Workspace, name: str, plane: Plane, pixels: np.ndarray, *, is_counter: bool
) -> tuple[KnownSignature, ...]:
    """The workspace's signatures, after pixels of a slice are marked for the named tissue.

    The pixels are examples of the tissue, or counter-examples if `is_counter` is set. A tissue that
    was found automatically has no marks yet, so its core on this slice becomes its first example.
    """
    stroke = np.zeros(plane.grid, bool)
    plane.cut(stroke)[...] = pixels
    if (run := workspace.run) and run.result.fit.model.gives_memberships:
        stroke &= True if run.result.subject is None else run.result.subject
    if not stroke.any():
        raise BssError("That is outside the tissue maps. Click inside the subject and the mask.")
    marked = signatures_for(workspace.signatures, "examples")
    old = next((signature for signature in marked if signature.name == name), None)
    examples = _class_core(workspace, name, plane) if old is None else old.voxels
    assert examples is not None
    counters = old.counter_voxels if old else None
    if is_counter:
        examples, counters = examples & ~stroke, stroke if counters is None else counters | stroke
    else:
        examples, counters = examples | stroke, None if counters is None else counters & ~stroke
    if not examples.any():
        raise BssError("A tissue needs an example. Click on it first, without Shift.")
    new = KnownSignature(name, voxels=examples, counter_voxels=counters, is_marked=True)
    if old is None:
        return *workspace.signatures, new
    return tuple(new if signature is old else signature for signature in workspace.signatures)


def _class_core(workspace: Workspace, name: str, plane: Plane) -> np.ndarray:
    """The voxels of a class around its point furthest from its edge in a slice, if any."""
    core, classes = np.zeros(plane.grid, bool), workspace.classes
    if classes and name in classes.names:
        inside = plane.cut(classes.labels) == classes.names.index(name) + 1
        depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
        centre = np.unravel_index(depth.argmax(), depth.shape)
        patch = tuple(slice(max(at - CORE_RADIUS, 0), at + CORE_RADIUS + 1) for at in centre)
        plane.cut(core)[patch] = inside[patch]
    return core


def editable_run(workspace: Workspace) -> Run | None:
    """The run that marks apply to: the current one if it has tissue maps, or else the latest."""
    runs = sorted(workspace.runs, key=lambda run: (run is not workspace.run, -run.number))
    return next((run for run in runs if run.result.fit.model.gives_memberships), None)


def apply_marks(workspace: Workspace, run: Run, earlier: Sequence[Run] = ()) -> Workspace:
    """Fit the run again with the workspace's marks, and put the outcome in its place.

    The run keeps its own settings and masks. Regions that were made from its maps are updated.
    `earlier` versions of the run give their names and colours to any tissue that reappears.
    """
    old, before = run.result, replace(workspace, current=run.number)
    marks = signatures_for(workspace.signatures, "examples")
    earliest = next((other for other in earlier if other.number == run.number), run)
    if old.adjusted:
        # A model from a recipe or a batch cannot be fitted again, so the marks are added to it.
        model = method_named(old.method).without_marks(earliest.result.fit.model)
        result = separate_prepared(
            old.inputs, old.method, old.settings, fit_mask=old.fit_mask, known=marks, model=model
        )
    else:
        step = Separation(method=old.method, settings=old.settings, signatures=marks)
        plan = Plan(preparation=old.inputs.settings, separation=step)
        subject = Subject(workspace.data, old.mask, old.fit_mask)
        result = run_plan(plan, subject, before).runs[-1].result
    new = replace(
        next_run(replace(before, runs=(*before.runs, *earlier)), result), number=run.number
    )
    if old.adjusted and not marks and earliest is not run:
        new = earliest  # Only that version records which tissues were marked in another subject.
    after = replace(before, runs=tuple(new if other is run else other for other in before.runs))
    after = replace(after, regions=updated_regions(before, after))
    return replace(after, regions=relinked_regions(after))
