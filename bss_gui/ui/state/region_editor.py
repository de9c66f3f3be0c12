"""The active drawing tool, the selection that it acts on, and edits of the mask and regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from bss_gui.core.planes import Plane
from bss_gui.ui.state.workspace_state import WorkspaceState
from bss_gui.workflow.regions.region import Region, free_name, region_colour
from bss_gui.workflow.regions.steps import ByHand

if TYPE_CHECKING:
    from bss_gui.workflow.workspace import Run

SHAPES = ("rectangle", "ellipse", "polygon")
BRUSHES = ("brush", "eraser")
TISSUE = "tissue"  # A brush whose strokes are examples of a tissue. See `TissueEditor`.
PICK = "pick"  # The active tool while the region dialog is receiving clicks on the images.
MASK_COLOUR = "#ffe14d"
EXAMPLE_COLOUR, COUNTER_EXAMPLE_COLOUR = "#3dff7a", "#ff3b30"


@dataclass(frozen=True, eq=False)
class Stroke:
    """A stroke in progress: a boolean (rows, columns) mask of one slice, in screen orientation."""

    plane: Plane
    pixels: np.ndarray
    erases: bool = False


@dataclass(frozen=True)
class EditTarget:
    """Something that tools can edit. Names, unlike positions, stay valid through undo and redo."""

    kind: Literal["region", "mask", "tissue"]
    name: str


MASK = EditTarget("mask", "Mask")


def numbered_name(noun: str, used_names: Sequence[str]) -> str:
    return next(name for number in count(1) if (name := f"{noun} {number}") not in used_names)


class RegionEditor(QObject):
    """Strokes edit the selected region or mask, or else start a region. Each is one undo step."""

    changed = Signal()  # The active tool, the selection or the notice has changed.
    stroke_changed = Signal()
    tool_chosen = Signal()
    tissue_stroked = Signal(object)  # A finished `Stroke` of the tissue tool.

    def __init__(self, document: WorkspaceState) -> None:
        super().__init__(document)
        self._document = document
        self._selection: EditTarget | None = None
        self._run: Run | None = None  # It is compared with the next run to detect renamed tissues.
        self.tool = "cursor"
        # An example must stay inside a small lesion, so the tissue tool has a narrower brush.
        self._brush_widths = {"brush": 7, TISSUE: 3}
        self.all_slices = False  # Whether a stroke is repeated on every slice.
        self.stroke: Stroke | None = None
        self.notice = ""  # Why the last stroke had no effect, or what else it changed.
        document.data_changed.connect(self._reset)
        document.run_changed.connect(self._follow_renamed_tissue)

    @property
    def regions(self) -> tuple[Region, ...]:
        return self._document.workspace.regions if self._document.workspace else ()

    @property
    def tissue_names(self) -> list[str]:
        """The current classes, followed by any marked tissue that has no map yet."""
        if (workspace := self._document.workspace) is None:
            return []
        marked = (signature.name for signature in workspace.signatures if signature.is_marked)
        class_names = workspace.classes.names if workspace.classes else ()
        return list(dict.fromkeys([*class_names, *marked]))

    @property
    def selection(self) -> EditTarget | None:
        """What is selected, unless it no longer exists. The mask can be selected while empty."""
        target = self._selection
        if target is None or target is MASK:
            return target
        names = self.tissue_names if target.kind == "tissue" else [r.name for r in self.regions]
        return target if target.name in names else None

    @property
    def target(self) -> int | None:
        """The index of the selected region, or None if the selection is not a region."""
        targets = [EditTarget("region", region.name) for region in self.regions]
        return targets.index(self._selection) if self._selection in targets else None

    @property
    def tissue(self) -> str | None:
        """The name of the selected tissue, or None if the selection is not a tissue."""
        target = self.selection
        return target.name if target and target.kind == "tissue" else None

    @property
    def colour(self) -> str:
        """The colour of the next stroke."""
        if self.tool == TISSUE:
            return EXAMPLE_COLOUR
        if (index := self.target) is not None:
            return self.regions[index].colour
        return MASK_COLOUR if self._selection is MASK else region_colour(len(self.regions))

    @property
    def voxels(self) -> np.ndarray | None:
        """The voxels of the selected region or mask."""
        if (index := self.target) is not None:
            return self.regions[index].voxels
        workspace = self._document.workspace
        return workspace.mask if workspace and self._selection is MASK else None

    @property
    def width(self) -> int:
        """The width of the active tool's brush, in pixels of the image."""
        return self._brush_widths[TISSUE if self.tool == TISSUE else "brush"]

    def set_width(self, width: int) -> None:
        self._brush_widths[TISSUE if self.tool == TISSUE else "brush"] = width

    def set_tool(self, tool: str) -> None:
        self.tool, self.notice = tool, ""
        if tool in (PICK, TISSUE):  # They read the corrected data, so that must be displayed.
            self._document.view.set_display(prepared=None)
        self.show_stroke(None)
        self.tool_chosen.emit()
        self.changed.emit()

    def select(self, target: EditTarget | None) -> None:
        self._selection, self.notice = target, ""
        self.changed.emit()

    def notify(self, notice: str) -> None:
        self.notice = notice
        self.changed.emit()

    def show_stroke(self, stroke: Stroke | None) -> None:
        self.stroke = stroke
        self.stroke_changed.emit()

    def finish_stroke(self) -> None:
        stroke = self.stroke
        self.show_stroke(None)
        if stroke is None or not stroke.pixels.any():
            return
        if self.tool == TISSUE:
            self.tissue_stroked.emit(stroke)
        elif stroke.erases and self.voxels is None and self._selection is not MASK:
            self.notify("Select the region to erase from first.")
        else:
            self.fill(self._voxels_after_stroke(stroke))

    def _voxels_after_stroke(self, stroke: Stroke) -> np.ndarray:
        # A missing mask includes every voxel, so the eraser starts from a full mask.
        before, plane = self.voxels, stroke.plane
        voxels = np.full(plane.grid, stroke.erases) if before is None else before.copy()
        if self.all_slices and plane.normal is not None:
            edited = plane.orient(np.moveaxis(voxels, plane.normal, 0))
        else:
            edited = plane.cut(voxels)
        np.copyto(edited, not stroke.erases, where=stroke.pixels)
        return voxels

    def fill(self, voxels: np.ndarray) -> None:
        """Give the selected region or mask these voxels, or else make a new region of them."""
        if self._selection is MASK:
            self._document.apply_edit(mask=voxels if voxels.any() else None)
        elif (index := self.target) is not None:
            self.edit_region(index, voxels=voxels, steps=(ByHand(),))
        else:
            self.add_region(voxels)

    def blank_region(self) -> Region:
        """Return an empty region with the next unused name and colour."""
        name = numbered_name("Region", [region.name for region in self.regions])
        voxels = np.zeros(self._document.loaded_workspace.data.grid, bool)
        return Region(name, region_colour(len(self.regions)), voxels)

    def add_region(self, voxels: np.ndarray | None = None) -> None:
        blank = self.blank_region()
        self.add_regions([blank if voxels is None else replace(blank, voxels=voxels)])
        if voxels is None and self.tool not in (*SHAPES, "brush"):
            self.set_tool("ellipse")

    def add_regions(self, new_regions: Sequence[Region]) -> None:
        """Add regions as one undo step.

        Tables and recipes identify regions by name, so a duplicate name is given a number.
        """
        regions = list(self.regions)
        for region in new_regions:
            regions.append(replace(region, name=free_name(region.name, [r.name for r in regions])))
        self._document.apply_edit(regions=tuple(regions))
        self.select(EditTarget("region", regions[-1].name))

    def edit_region(self, index: int, **changes: object) -> None:
        regions = list(self.regions)
        regions[index] = replace(regions[index], **changes)  # type: ignore[arg-type]
        self._document.apply_edit(regions=tuple(regions))

    def rename_region(self, name: str) -> None:
        if (index := self.target) is not None:
            name = free_name(name, [r.name for i, r in enumerate(self.regions) if i != index])
            self.edit_region(index, name=name)
            self.select(EditTarget("region", name))

    def delete_selection(self) -> None:
        """Delete the selected region or mask."""
        if (index := self.target) is not None:
            self._document.apply_edit(regions=self.regions[:index] + self.regions[index + 1 :])
        elif self.voxels is not None:
            self._document.apply_edit(mask=None)
        self.select(None)

    def _follow_renamed_tissue(self) -> None:
        old, new, target = self._run, self._document.run, self._selection
        self._run = new
        if old and new and old.result.fit is new.result.fit and target and target.kind == "tissue":
            renamed = dict(zip(old.result.names, new.result.names, strict=True))
            self.select(EditTarget("tissue", renamed.get(target.name, target.name)))

    def _reset(self) -> None:
        self._selection = None
        self.set_tool("cursor")
