"""Actions that create, load and save masks, regions and reference sources."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import truncated_list
from bss_gui.io.formats.registry import READABLE
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import Invert

RESAMPLED_NOTE = "is on another grid, so it was resampled to that of the data. Check its outline."


def _automatic_mask(data: Dataset) -> np.ndarray:
    from bss_gui.methods.sampling.foreground import automatic_mask

    return automatic_mask(data)


class MaskActions:
    def __init__(self, window: QWidget, document: Document) -> None:
        self._window, self._document, self._editor = window, document, document.region_editor

    def automatic(self) -> None:
        """Set the mask to the foreground. Regions are never changed, even if one is selected."""
        self._start("Finding the foreground", _automatic_mask, self._set_mask)

    def open_region_dialog(self, *, refining: bool = False) -> None:
        from bss_gui.ui.dialogs.regions.region_dialog import RegionDialog

        RegionDialog(self._document, self._window, refining=refining).show()

    def voxel_size(self) -> None:
        from bss_gui.ui.dialogs.regions.voxel_size import VoxelSizeDialog

        VoxelSizeDialog(self._document, self._window).open_once()

    def invert(self) -> None:
        voxels, target = self._editor.voxels, self._editor.target
        if voxels is not None and target is not None:
            steps = (*self._editor.regions[target].steps, Invert())
            self._editor.edit_region(target, voxels=~voxels, steps=steps)
        elif voxels is not None:
            self._editor.fill(~voxels)

    def load_mask(self) -> None:
        from bss_gui.io import masks

        for path in paths.ask_files(self._window, "Load a mask", READABLE)[:1]:
            self._load(path, masks.load_mask, self._set_mask)

    def load_regions(self) -> None:
        from bss_gui.workflow.regions.files import load_regions

        for path in paths.ask_files(self._window, "Load masks or label images", READABLE):
            self._load(path, load_regions, self._add_loaded_regions)

    def save(self) -> None:
        from bss_gui.io import masks

        data, voxels, target = self._document.data, self._editor.voxels, self._editor.target
        if data is None or voxels is None:
            return
        name = "mask" if target is None else self._editor.regions[target].name
        kinds = {suffix[1:].upper(): [suffix] for suffix in masks.mask_suffixes(data)}
        if path := paths.ask_new_file(self._window, f"Save {name}", name, kinds):
            job = partial(masks.save_mask, voxels, data, path)
            self._document.write_file(f"Saving {name}", path, job)

    def load_reference(self) -> None:
        from bss_gui.io import masks

        if files := paths.ask_files(self._window, "Load the true sources", READABLE):
            self._start(
                "Loading the reference sources",
                partial(masks.load_maps, files),
                lambda maps: self._document.update(reference=maps),
            )

    def _load(
        self, path: Path, read: Callable[[Path, Dataset], Any], use: Callable[[Any], None]
    ) -> None:
        from bss_gui.io.masks import needs_resampling

        def finish(outcome: tuple[Any, bool]) -> None:
            content, was_resampled = outcome
            use(content)
            if was_resampled:
                self._document.status_message.emit(f"{path.name} {RESAMPLED_NOTE}")

        title = f"Loading {path.name}"
        self._start(title, lambda data: (read(path, data), needs_resampling(path, data)), finish)

    def _set_mask(self, voxels: np.ndarray) -> None:
        self._document.apply_edit(mask=voxels if voxels.any() else None)

    def _add_loaded_regions(self, regions: tuple[Region, ...]) -> None:
        from bss_gui.workflow.regions.files import UNNAMED

        if len(regions) == 1 and regions[0].name == UNNAMED:
            self._editor.add_region(regions[0].voxels)
        else:
            self._editor.add_regions(regions)
        if empty := [region.name for region in regions if not region.voxels.any()]:
            names = truncated_list(empty)
            self._editor.notify(f"These regions are empty, as they cover no voxel centre: {names}.")

    def _start(
        self, title: str, job: Callable[[Dataset], Any], on_success: Callable[[Any], None]
    ) -> None:
        if data := self._document.data:
            self._document.worker.start(title, partial(job, data), on_success)
