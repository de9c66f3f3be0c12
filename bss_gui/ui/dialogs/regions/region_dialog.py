"""The dialog that creates a region from a map or from other regions, with a live preview."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import Qt
from PySide6.QtWidgets import QLayout, QWidget

from bss_gui.core.errors import BssError
from bss_gui.ui.dialogs.base import Dialog
from bss_gui.ui.dialogs.regions.form import MASK, RegionForm
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import MASK_COLOUR, PICK
from bss_gui.ui.state.view_state import Highlight, Position
from bss_gui.ui.widgets.layout import column
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption
from bss_gui.ui.widgets.theme import Role
from bss_gui.workflow.layers import layer_named
from bss_gui.workflow.regions import levels
from bss_gui.workflow.regions.making import combined, passing, with_steps
from bss_gui.workflow.regions.maps import whole_map
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.size import extent_text
from bss_gui.workflow.regions.steps import Dominated, Threshold
from bss_gui.workflow.regions.table import maps_identity
from bss_gui.workflow.styles import MEMBERSHIP_THRESHOLD
from bss_gui.workflow.workspace import Workspace

WIDTH, HEIGHT = 264, 470  # The largest size of the dialog, including its frame.
Job = Callable[[], Region]


@dataclass(frozen=True, eq=False)
class _LoadedMap:
    """A layer read in full, with the sample of its values that the histogram shows."""

    key: str
    identity: tuple[object, ...]
    values: np.ndarray
    within: np.ndarray | None  # The voxels from which `sample` was drawn. None means all.
    sample: np.ndarray


def _maps_version(workspace: Workspace) -> tuple[object, ...]:
    """Return a value that changes whenever a map that was read from the workspace is stale."""
    return workspace.inputs.corrected, *maps_identity(workspace)


class RegionDialog(Dialog):
    """A floating tool that receives the clicks on the images. Only one is open at a time.

    It recomputes the region in the background whenever a field or the workspace changes.
    """

    def __init__(self, document: Document, window: QWidget, *, refining: bool = False) -> None:
        for other in window.findChildren(RegionDialog):
            other.reject()
        super().__init__("Refine region" if refining else "Region from a map", window, "OK")
        self.setWindowFlag(Qt.WindowType.Tool)
        self.document, self.is_open = document, True
        self._map: _LoadedMap | None = None
        self._clicked: list[Position] = []
        self._preview: Region | None = None
        self._stale = True  # Whether `_preview` must be computed again.
        self._accept_pending = False  # OK was pressed, and is applied once the preview is current.
        self._needs_new_limits = False  # Whether to derive the limits from the clicked voxel.
        self.form, self.status = RegionForm(), caption()
        self.form.setFixedWidth(WIDTH - 16)
        self.status.setForegroundRole(Role.WindowText)
        self.status.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.setLayout(layout := column(self.form, self.status, self.buttons, margin=8))
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self._refresher = Refresher(self, self._advance, self.worker.busy_changed)
        self._set_defaults(refining)
        self.form.changed.connect(self._invalidate)
        self.form.method.activated.connect(self._activate_pick_tool)
        self.form.parts.activated.connect(self._activate_pick_tool)
        self.form.map.activated.connect(self._show_map)
        self.worker.failed.connect(document.worker.failed)
        document.view.picked.connect(self._pick)
        document.changed.connect(self._on_workspace_changed)
        document.data_changed.connect(self.reject)
        document.worker.replacing_changed.connect(self.setDisabled)
        self._activate_pick_tool()
        # Placed over the settings column, the dialog leaves the images visible.
        self.move(window.mapToGlobal(QPoint(0, max(window.height() - HEIGHT, 0))))

    @property
    def workspace(self) -> Workspace:
        return self.document.loaded_workspace

    def done(self, result: int) -> None:
        if self.is_open:
            self.is_open = False
            self._set_highlight(None)
            if self.document.region_editor.tool == PICK:
                self.document.region_editor.set_tool("cursor")
            super().done(result)
            self.delete_when_idle()

    def _set_highlight(self, highlight: Highlight | None) -> None:
        self.document.view.set_highlight("region tool", highlight)

    def _on_workspace_changed(self) -> None:
        if self.is_open:
            self.form.list_choices(self.workspace)
            self._invalidate()

    def _pick(self, position: Position, is_additional: bool, layer: str) -> None:
        self._clicked = [*(self._clicked if is_additional else ()), tuple(map(int, position))]
        if len(self._clicked) == 1 and self.form.method.currentData() == "click":
            self._needs_new_limits = True
            self.form.map.select(layer)
        self._invalidate()

    def _set_defaults(self, refining: bool) -> None:
        form, view, editor = self.form, self.document.view, self.document.region_editor
        form.list_choices(self.workspace)
        form.name.setPlaceholderText(self.document.region_editor.blank_region().name)
        form.map.select("source/0" if self.workspace.run else f"channel/{view.channel}")
        form.map.select(view.display_options.enlarged)
        if tissue := self.document.tissue_editor.selected_class:
            form.map.select(f"source/{tissue.clusters[0] - 1}")
            form.source.select(tissue.clusters[0] - 1)
        is_mask = editor.selection and editor.selection.kind == "mask"
        for box in (form.region, form.target):
            box.select(MASK if is_mask else editor.target)
        if refining:
            form.method.select("region")
            form.operation.select("replace")

    def _activate_pick_tool(self) -> None:
        self.document.region_editor.set_tool(PICK)

    def _show_map(self) -> None:
        self.document.view.show_layer(self.form.map.currentData())

    def _invalidate(self) -> None:
        self._stale = True
        self._refresher.request()

    def submit(self) -> None:
        self._accept_pending = True
        self._refresher.request()

    def _advance(self) -> None:
        """Start the next job that the preview needs or, once it is current, apply a pending OK."""
        if not self.is_open or self.worker.busy:
            return
        if self.form.uses_map and not self._has_map():
            self._read_map()
        elif self._stale:
            self._stale = False
            try:
                job = self._region_job()
                self.worker.start("Making the region", job, self._show, self._show_error)
            except BssError as error:
                self._show_error(error)
        elif self._accept_pending and self._preview:
            self._apply(self._preview)

    def _has_map(self) -> bool:
        required = self.form.map.currentData(), _maps_version(self.workspace)
        if self._map is None or (self._map.key, self._map.identity) != required:
            return False
        return self._map.within is self._region_to_split()

    def _region_to_split(self) -> np.ndarray | None:
        """Return the region that the threshold will split, to which the histogram is limited."""
        form, index = self.form, self.form.target.currentData()
        splits_target = form.operation.currentData() in ("intersect", "subtract")
        if not splits_target or form.method.currentData() != "threshold":
            return None
        return self.workspace.mask if index == MASK else self.workspace.regions[index].voxels

    def _read_map(self) -> None:
        workspace, key = self.workspace, self.form.map.currentData()
        within = self._region_to_split()

        def read() -> _LoadedMap:
            values = whole_map(workspace, key)
            sample = levels.nonzero_sample(values if within is None else values[within])
            return _LoadedMap(key, _maps_version(workspace), values, within, sample)

        def store(loaded_map: _LoadedMap) -> None:
            limits = self.form.limits
            limits.show_values(loaded_map.sample)
            is_other_map = self._map is None or self._map.key != key
            if is_other_map or (self._map and self._map.within is not within and not limits.edited):
                if layer_named(workspace, key).is_membership:
                    limits.set_limits((MEMBERSHIP_THRESHOLD, None))
                else:
                    limits.set_limits((levels.otsu_level(loaded_map.sample), None))
                self._needs_new_limits = True
            self._map = loaded_map

        def on_failure(error: Exception) -> None:
            self.document.worker.failed.emit("Reading the map", error)
            self.reject()

        self.worker.start("Reading the map", read, store, on_failure)

    def _region_job(self) -> Job:
        workspace, operation = self.workspace, self.form.operation.currentData()
        make_initial_region = self._initial_job()
        steps = self.form.refinements(workspace, self._clicked)
        if operation == "new":
            target = self.document.region_editor.blank_region()
        else:
            target = self._region(self.form.target.currentData())

        def job() -> Region:
            region = make_initial_region()
            if not region.voxels.any():
                raise BssError("This selects no voxel. Widen the limits, or start from elsewhere.")
            region = with_steps(region, steps, workspace)
            if operation in ("new", "replace"):
                region = replace(target, voxels=region.voxels, steps=region.steps)
            else:
                region = combined(target, operation, region)
            if not region.voxels.any():
                raise BssError("No voxel would be left in the region.")
            return region

        return job

    def _initial_job(self) -> Job:
        form, method = self.form, self.form.method.currentData()
        blank = replace(self.document.region_editor.blank_region(), steps=())
        if method == "region":
            if form.region.currentData() is None:
                raise BssError("There is no region yet. Start from a threshold or a click.")
            region = self._region(form.region.currentData())
            return lambda: region
        if method == "dominated":
            if form.source.currentData() is None:
                raise BssError("There are no sources yet. Press Separate first.")
            steps = (Dominated(form.source.currentData()),)
            return partial(with_steps, blank, steps, self.workspace)
        assert self._map is not None
        values = self._map.values
        if method == "click" and self._clicked and self._needs_new_limits:
            if not np.isfinite(values[self._clicked[0]]):
                raise BssError("This map has no value there. Click elsewhere.")
            self._needs_new_limits = False
            form.limits.set_limits(levels.limits_around(values, self._clicked[0], self._map.sample))
        step = Threshold(self._map.key, *form.limits.limits)
        return lambda: replace(blank, voxels=passing(values, step), steps=(step,))

    def _region(self, index: int) -> Region:
        if index != MASK:
            return self.workspace.regions[index]
        mask = self.workspace.mask
        # A missing mask includes every voxel, except that adding to it starts from an empty one.
        if mask is None:
            mask = np.full(self.workspace.data.grid, self.form.operation.currentData() != "join")
        return Region("Mask", MASK_COLOUR, mask)

    def _show(self, region: Region) -> None:
        self._preview = region
        self._set_highlight(
            Highlight(lambda plane: plane.cut(region.voxels), (region.colour,), opacity=0.4)
        )
        self.status.setText(extent_text(self.workspace, int(np.count_nonzero(region.voxels))))
        self.accept_button.setEnabled(True)

    def _show_error(self, error: Exception) -> None:
        self._preview, self._accept_pending = None, False
        self._set_highlight(None)
        self.status.setText(str(error))
        self.accept_button.setEnabled(False)
        if not isinstance(error, BssError):
            self.document.worker.failed.emit("Making the region", error)

    def _apply(self, region: Region) -> None:
        editor, target = self.document.region_editor, self.form.target.currentData()
        self.accept()
        if self.form.operation.currentData() == "new":
            editor.add_regions([replace(region, name=self.form.name.text().strip() or region.name)])
        elif target == MASK:
            self.document.apply_edit(mask=region.voxels)
        else:
            editor.edit_region(target, voxels=region.voxels, steps=region.steps)
