"""Edits of a workspace that can be undone, and the undo and redo stacks that store them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from bss_gui.workflow.workspace import Run, Workspace

MAX_BYTES = 1 << 29  # The oldest undo steps are dropped when their arrays exceed this size.
SourceLabel = tuple[str, str]  # A source's name and colour.


@dataclass(frozen=True, eq=False)
class SetFields:
    """Replaces fields of the workspace, such as the mask or the regions."""

    values: Mapping[str, Any]

    def changes(self, workspace: Workspace) -> Mapping[str, Any]:
        return self.values

    def inverse(self, workspace: Workspace) -> SetFields:
        return SetFields({name: getattr(workspace, name) for name in self.values})

    def arrays(self) -> list[np.ndarray]:
        signatures = self.values.get("signatures", ())
        arrays = [
            self.values.get("mask"),
            *(item.voxels for item in (*self.values.get("regions", ()), *signatures)),
            *(item.counter_voxels for item in signatures),
        ]
        return [array for array in arrays if array is not None]


@dataclass(frozen=True, eq=False)
class RelabelSources:
    """Changes the names and colours of a run's sources.

    Sources are identified by name, because correcting a tissue may change their positions. A
    tissue's marks (the voxels that the user gave as examples of it) are renamed with it.
    """

    run: int  # The run's number.
    pairs: tuple[tuple[SourceLabel, SourceLabel], ...]  # The old and new label of each source.

    def changes(self, workspace: Workspace) -> Mapping[str, Any]:
        labels = {old[0]: new for old, new in self.pairs}

        def relabelled(run: Run) -> Run:
            names, colours = zip(*(labels.get(old[0], old) for old in labels_of(run)), strict=True)
            return replace(run, result=replace(run.result, names=names, colours=colours))

        tissue_runs = [run for run in workspace.runs if run.result.fit.model.gives_memberships]
        is_tissue = any(run.number == self.run for run in tissue_runs)
        marked = set(labels) & {s.name for s in workspace.signatures if s.is_marked and is_tissue}

        def shares_marks(run: Run) -> bool:
            """Whether the run uses a renamed mark, to which its tissue is tied by name."""
            names = run.result.names
            has_name_clash = any(new[0] != old and new[0] in names for old, new in labels.items())
            is_marked = any(names[source] in marked for source in run.result.fit.known_sources)
            return run in tissue_runs and is_marked and not has_name_clash

        changes: dict[str, Any] = {
            "runs": tuple(
                relabelled(run) if run.number == self.run or shares_marks(run) else run
                for run in workspace.runs
            )
        }
        if marked:
            changes["signatures"] = tuple(
                replace(signature, name=labels[signature.name][0])
                if signature.is_marked and signature.name in labels
                else signature
                for signature in workspace.signatures
            )
        return changes

    def inverse(self, workspace: Workspace) -> RelabelSources:
        return RelabelSources(self.run, tuple((new, old) for old, new in self.pairs))

    def arrays(self) -> list[np.ndarray]:
        return []


Edit = SetFields | RelabelSources


def labels_of(run: Run) -> list[SourceLabel]:
    return list(zip(run.result.names, run.result.colours, strict=True))


class History:
    """The undo and redo stacks. Methods return the changes that the caller must then apply."""

    def __init__(self) -> None:
        self._undo_stack: list[Edit] = []
        self._redo_stack: list[Edit] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack)

    def next_step_changes(self, field: str, *, is_redo: bool) -> bool:
        """Whether the next undo or redo would replace this field of the workspace."""
        stack = self._redo_stack if is_redo else self._undo_stack
        return any(isinstance(edit, SetFields) and field in edit.values for edit in stack[-1:])

    def do(self, edit: Edit, workspace: Workspace) -> Mapping[str, Any]:
        self._undo_stack.append(edit.inverse(workspace))
        self._redo_stack.clear()
        while len(self._undo_stack) > 1 and self._total_bytes() > MAX_BYTES:
            del self._undo_stack[0]
        return edit.changes(workspace)

    def undo(self, workspace: Workspace) -> Mapping[str, Any]:
        edit = self._undo_stack.pop()
        self._redo_stack.append(edit.inverse(workspace))
        return edit.changes(workspace)

    def redo(self, workspace: Workspace) -> Mapping[str, Any]:
        edit = self._redo_stack.pop()
        self._undo_stack.append(edit.inverse(workspace))
        return edit.changes(workspace)

    def revert(self, field: str, value: object) -> Mapping[str, Any]:
        """Set a field back to an earlier value, and discard its later edits."""
        edits = [e for e in self._undo_stack if isinstance(e, SetFields) and field in e.values]
        restoring = [i for i, edit in enumerate(edits) if edit.values[field] is value]
        discarded = edits[restoring[-1] :] if restoring else []
        self._undo_stack = [edit for edit in self._undo_stack if edit not in discarded]
        self._redo_stack.clear()
        return {field: value}

    def _total_bytes(self) -> int:
        # Edits share the arrays that did not change, so each array is counted once.
        arrays = {id(array): array.nbytes for edit in self._undo_stack for array in edit.arrays()}
        return sum(arrays.values())
