"""The active drawing tool, and the edits that it makes to the mask and the regions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from PySide6.QtCore import QObject, Signal

from bss_gui.core.planes import Plane
from bss_gui.ui.state.open_work import OpenWork
from bss_gui.workflow.regions.region import Region, free_name, region_colour
from bss_gui.workflow.regions.steps import ByHand

SHAPES = ("rectangle", "ellipse", "polygon")
BRUSHES = ("brush", "eraser")
PICK = "pick"  # The active tool while a tool dialog is receiving clicks on the images.
MASK_COLOUR = "#ffe14d"


@dataclass(frozen=True, eq=False)
class Stroke:
    """A stroke in progress: a boolean (rows, columns) mask of one slice, in screen orientation."""

    plane: Plane
    pixels: np.ndarray
    erases: bool = False


class RegionEditor(QObject):
    """Edits the target, which is the mask or one region. Every edit is one undo step."""

    changed = Signal()  # The active tool or the target has changed.
    stroke_changed = Signal()

    def __init__(self, document: OpenWork) -> None:
        super().__init__(document)
        self._document = document
        self._target: int | None = None
        self.tool = "cursor"
        self.width = 7
        self.all_slices = False
        self.stroke: Stroke | None = None
        document.data_changed.connect(self._reset)

    @property
    def regions(self) -> tuple[Region, ...]:
        return self._document.workspace.regions if self._document.workspace else ()

    @property
    def target(self) -> int | None:
        """The index of the region that is being edited, or None if the mask is."""
        if self._target is None or not self.regions:
            return None
        return min(self._target, len(self.regions) - 1)

    @property
    def colour(self) -> str:
        return MASK_COLOUR if self.target is None else self.regions[self.target].colour

    @property
    def voxels(self) -> np.ndarray | None:
        if self.target is not None:
            return self.regions[self.target].voxels
        return self._document.workspace.mask if self._document.workspace else None

    def set_tool(self, tool: str) -> None:
        self.tool = tool
        if tool == PICK:  # Thresholds read the corrected data, so it must be the displayed version.
            self._document.view.set_display(prepared=None)
        self.show_stroke(None)
        self.changed.emit()

    def set_target(self, target: int | None) -> None:
        self._target = target
        self.changed.emit()

    def show_stroke(self, stroke: Stroke | None) -> None:
        self.stroke = stroke
        self.stroke_changed.emit()

    def finish_stroke(self) -> None:
        stroke = self.stroke
        self.show_stroke(None)
        if stroke is None or not stroke.pixels.any():
            return
        # A missing mask includes every voxel, so the eraser starts from a full mask.
        before = self.voxels
        voxels = np.full(stroke.plane.grid, stroke.erases) if before is None else before.copy()
        plane = stroke.plane
        if self.all_slices and plane.normal is not None:
            edited = plane.orient(np.moveaxis(voxels, plane.normal, 0))
        else:
            edited = plane.cut(voxels)
        np.copyto(edited, not stroke.erases, where=stroke.pixels)
        self.fill(voxels)

    def fill(self, voxels: np.ndarray) -> None:
        """Replace the target's voxels with this boolean array, which has the shape of the grid."""
        if self.target is None:
            self._document.draw(mask=voxels if voxels.any() else None)
        else:
            self.edit_region(self.target, voxels=voxels, steps=(ByHand(),))

    def blank_region(self) -> Region:
        """Return an empty region with the next unused name and colour."""
        assert self._document.data is not None
        taken = {region.name for region in self.regions}
        name = next(f"Region {n}" for n in count(1) if f"Region {n}" not in taken)
        voxels = np.zeros(self._document.data.grid, bool)
        return Region(name, region_colour(len(self.regions)), voxels)

    def add_region(self, voxels: np.ndarray | None = None) -> None:
        blank = self.blank_region()
        self.add_regions([blank if voxels is None else replace(blank, voxels=voxels)])
        if voxels is None and self.tool not in (*SHAPES, "brush"):
            self.set_tool("ellipse")

    def add_regions(self, new: Sequence[Region]) -> None:
        """Add regions as one undo step.

        Tables and recipes identify regions by name, so a duplicate name is given a number.
        """
        regions = list(self.regions)
        for region in new:
            regions.append(replace(region, name=free_name(region.name, [r.name for r in regions])))
        self._document.draw(regions=tuple(regions))
        self.set_target(len(regions) - 1)

    def edit_region(self, index: int, **changes: object) -> None:
        regions = list(self.regions)
        regions[index] = replace(regions[index], **changes)  # type: ignore[arg-type]
        self._document.draw(regions=tuple(regions))

    def delete_target(self) -> None:
        if self.target is not None:
            self._document.draw(
                regions=self.regions[: self.target] + self.regions[self.target + 1 :]
            )
        elif self.voxels is not None:
            self._document.draw(mask=None)

    def _reset(self) -> None:
        self._target = None
        self.set_tool("cursor")
