"""The tissue tool, which turns strokes into marks and keeps the tissue maps up to date.

A tissue's marks are the voxels that the user gave as its examples and counter-examples. Its class
is the set of voxels where its membership is the largest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject

from bss_gui.core.errors import BssError
from bss_gui.core.planes import Plane
from bss_gui.ui.state.commands import run_with_current_settings, with_cached_classes
from bss_gui.ui.state.region_editor import (
    COUNTER_EXAMPLE_COLOUR,
    EXAMPLE_COLOUR,
    TISSUE,
    EditTarget,
    RegionEditor,
    Stroke,
    numbered_name,
)
from bss_gui.ui.state.view_state import Highlight
from bss_gui.ui.state.workspace_state import WorkspaceState
from bss_gui.workflow.regions.steps import Dominated, InClusters

if TYPE_CHECKING:
    from bss_gui.workflow.regions.classes import TissueClass
    from bss_gui.workflow.signatures import KnownSignature
    from bss_gui.workflow.workspace import Run, Workspace

METHOD = "tissues"


class TissueEditor(QObject):
    """Edits the marks in `workspace.signatures`, and refits the maps whenever they change.

    Only the marks are in the undo history. The maps follow from them, and are too large to keep.
    """

    def __init__(self, document: WorkspaceState, editor: RegionEditor) -> None:
        super().__init__(document)
        self._document, self._editor = document, editor
        # The signatures that the current maps were fitted with.
        self._applied_signatures: tuple[KnownSignature, ...] = ()
        self._unmarked_runs: tuple[Run, ...] = ()  # The run as it was before its first mark.
        self.is_fitting = False
        self._enlarged_layer: str | None = None  # The layer that this tool enlarged.
        self._highlight_state: tuple[object, ...] = ()  # What the highlights were last drawn from.
        editor.tissue_stroked.connect(self._add_stroke)
        editor.tool_chosen.connect(self._show_tissue_maps)
        editor.changed.connect(self._show_selection)
        document.opening.connect(self._reset)
        document.settings_changed.connect(self._refit_if_marks_changed)
        document.changed.connect(self._show_selection)
        document.worker.busy_changed.connect(self._revert_if_not_applied)

    @property
    def selected_class(self) -> TissueClass | None:
        workspace, name = self._document.workspace, self._editor.tissue
        classes = workspace.classes if workspace and name else None
        return next((t for t in classes.tissues if t.name == name), None) if classes else None

    @property
    def selected_marks(self) -> KnownSignature | None:
        return next(
            (s for s in self._signatures if s.is_marked and s.name == self._editor.tissue), None
        )

    @property
    def is_selection_editable(self) -> bool:
        """Whether the selected tissue is a source of the run, and not a class saved by 0.2.0."""
        result = self._document.result
        return bool(self.selected_class and result and result.fit.model.gives_memberships)

    def add_tissue(self) -> None:
        """Choose the tissue tool, so that the next click starts a new tissue."""
        self._editor.select(None)
        self._editor.set_tool(TISSUE)

    def remove_marks(self) -> None:
        if marks := self.selected_marks:
            others = tuple(signature for signature in self._signatures if signature is not marks)
            self._document.apply_edit(signatures=others)

    def relabel(self, *, name: str = "", colour: str = "") -> None:
        """Change the selected tissue's name or colour."""
        run, tissue = self._document.run, self.selected_class
        if run and tissue and self.is_selection_editable:
            source = run.result.names.index(tissue.name)
            self._document.relabel_source(run, source, name=name, colour=colour)

    def make_region(self, names: Sequence[str] = ()) -> None:
        """Add one region of the named tissues' classes, or else of the selected tissue's."""
        workspace, editor = self._document.loaded_workspace, self._editor
        classes, result, blank = workspace.classes, self._document.result, editor.blank_region()
        parts = []
        for label, tissue in enumerate(classes.tissues if classes else (), 1):
            if classes and tissue.name in (names or [editor.tissue or ""]):
                is_source = result and result.fit.model.gives_memberships
                step = Dominated(label - 1) if is_source else InClusters(tissue.clusters)
                voxels = classes.labels == label
                parts.append(replace(blank, name=tissue.name, voxels=voxels, steps=(step,)))
        if not parts:
            return
        from bss_gui.workflow.regions.making import combined

        region = reduce(lambda union, part: combined(union, "join", part), parts)
        editor.set_tool("cursor")
        for existing in editor.regions:
            if existing.steps == region.steps and np.array_equal(existing.voxels, region.voxels):
                editor.select(EditTarget("region", existing.name))
                return
        editor.add_regions([replace(region, name=" + ".join(part.name for part in parts))])

    @property
    def _signatures(self) -> tuple[KnownSignature, ...]:
        return self._document.workspace.signatures if self._document.workspace else ()

    def _reset(self) -> None:
        self._applied_signatures = self._signatures
        self._unmarked_runs = ()
        self.is_fitting = False
        self._enlarged_layer = None
        self._highlight_state = ()

    def _show_tissue_maps(self) -> None:
        """Marks refer to the registered images, so the maps are made before the first click."""
        if (workspace := self._document.workspace) is None or self._editor.tool != TISSUE:
            return
        from bss_gui.workflow.marking import editable_run

        if run := editable_run(workspace):
            self._document.update(current=run.number, method=METHOD)
        elif not self.is_fitting:
            self._start_fit()

    def _add_stroke(self, stroke: Stroke) -> None:
        from bss_gui.workflow.marking import with_stroke

        workspace = self._document.loaded_workspace
        name = self._editor.tissue or numbered_name("Tissue", self._editor.tissue_names)
        try:
            signatures = with_stroke(
                workspace, name, stroke.plane, stroke.pixels, is_counter=stroke.erases
            )
        except BssError as error:
            self._editor.notify(str(error))
            return
        self._document.apply_edit(signatures=signatures)
        self._editor.select(EditTarget("tissue", name))

    def _refit_if_marks_changed(self) -> None:
        if self.is_fitting:  # The marks are compared again when the running fit ends.
            return
        if _mark_identities(self._signatures) == _mark_identities(self._applied_signatures):
            self._applied_signatures = self._signatures
        else:
            self._start_fit()

    def _start_fit(self) -> None:
        from bss_gui.workflow.marking import apply_marks, editable_run

        def job() -> tuple[Workspace, Run | None, Workspace]:
            before = self._document.loaded_workspace  # Read only now, to include the latest clicks.
            if run := editable_run(before):
                after = apply_marks(before, run, self._unmarked_runs)
            else:
                after = run_with_current_settings(replace(before, method=METHOD))
            return before, run, with_cached_classes(after)

        self.is_fitting = True
        self._document.worker.start("Updating the tissue maps", job, self._finish_fit)

    def _finish_fit(self, outcome: tuple[Workspace, Run | None, Workspace]) -> None:
        from bss_gui.workflow.regions.updating import describe_changes

        before, old_run, after = outcome
        document = self._document
        current = document.workspace
        if current is None or current.data is not before.data:
            return
        assert after.run is not None
        if old_run is None:
            document.update(method=METHOD)
            document.add_run(after.run.result)
        elif old_run in current.runs and current.regions is before.regions:
            if not _mark_identities(self._applied_signatures):
                self._unmarked_runs = (old_run,)
            document.show_refitted_run(after.run, after.regions)
            self._editor.notify(describe_changes(before, after))
        else:  # The outcome would overwrite an edit that was made while it was being computed.
            self._start_fit()
            return
        self._applied_signatures = before.signatures
        self.is_fitting = False
        self._refit_if_marks_changed()

    def _revert_if_not_applied(self, busy: bool) -> None:
        """After a fit failed or was cancelled, revert the marks that the maps do not show."""
        if self.is_fitting and not busy:
            self.is_fitting = False
            changes = self._document.history.revert("signatures", self._applied_signatures)
            self._document.update(**changes)

    def _show_selection(self) -> None:
        """Outline the selected tissue on every image. The tool also shows its marks and its map."""
        workspace, view, tissue = self._document.workspace, self._document.view, self.selected_class
        is_active = self._editor.tool == TISSUE
        marks = self.selected_marks if is_active else None
        state = tissue, marks, is_active, self._document.run if tissue else None
        if state == self._highlight_state:
            return
        self._highlight_state = state
        area = key = None
        if workspace and tissue and (classes := workspace.classes):
            label, labels = classes.tissues.index(tissue) + 1, classes.labels
            colours = (tissue.colour,)
            area = Highlight(lambda plane: plane.cut(labels) == label, colours, opacity=0.12)
            key = f"source/{label - 1}" if is_active else None
        view.set_highlight("tissue", area)
        view.set_highlight("tissue marks", _marks_highlight(marks) if marks else None)
        if key != self._enlarged_layer:
            self._enlarged_layer = key
            view.set_display(enlarged=key)


def _mark_identities(signatures: tuple[KnownSignature, ...]) -> list[tuple[int, int]]:
    """Marks are replaced and never modified, so equal identities mean equal marks."""
    return [
        (id(signature.voxels), id(signature.counter_voxels))
        for signature in signatures
        if signature.is_marked
    ]


def _marks_highlight(marks: KnownSignature) -> Highlight:
    def read(plane: Plane) -> np.ndarray:
        labels = np.zeros(plane.shape, np.uint8)
        for label, voxels in enumerate((marks.voxels, marks.counter_voxels), 1):
            if voxels is not None:
                labels[plane.cut(voxels)] = label
        return labels

    return Highlight(read, (EXAMPLE_COLOUR, COUNTER_EXAMPLE_COLOUR), opacity=0.8, outline=False)
