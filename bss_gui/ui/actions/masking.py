"""Masks, regions and reference sources that come from the data or from files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import Progress
from bss_gui.io import masks
from bss_gui.io.formats.registry import READABLE, split_name
from bss_gui.ui.dialogs.threshold_dialog import ThresholdDialog
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import present


def _automatic_mask(data: Dataset, progress: Progress) -> np.ndarray:
    from bss_gui.methods.sampling.foreground import automatic_mask

    return automatic_mask(data, progress)


class Masking:
    def __init__(self, window: QWidget, document: Document) -> None:
        self._window, self._document, self._pen = window, document, document.pen

    def automatic(self) -> None:
        self._start("Finding the foreground", _automatic_mask, self._pen.fill)

    def threshold(self) -> None:
        present(ThresholdDialog(self._document, self._window))

    def invert(self) -> None:
        if (voxels := self._pen.voxels) is not None:
            self._pen.fill(~voxels)

    def load_mask(self) -> None:
        for path in paths.ask_files(self._window, "Load a mask", READABLE)[:1]:
            self._load(path, lambda voxels: self._document.draw(mask=voxels))

    def load_regions(self) -> None:
        for path in paths.ask_files(self._window, "Load regions, one from each file", READABLE):
            self._load(path, partial(self._pen.add_region, name=split_name(path)[0]))

    def save(self) -> None:
        data, voxels, target = self._document.data, self._pen.voxels, self._pen.target
        if data is None or voxels is None:
            return
        name = "mask" if target is None else self._pen.regions[target].name
        kinds = {suffix[1:].upper(): [suffix] for suffix in masks.mask_suffixes(data)}
        if path := paths.ask_new_file(self._window, f"Save {name}", name, kinds):
            job = partial(masks.save_mask, voxels, data, path)
            self._document.worker.start("Saving", job, writes=True)

    def load_reference(self) -> None:
        if files := paths.ask_files(self._window, "Load the true sources", READABLE):
            self._start(
                "Loading the reference sources",
                partial(masks.load_maps, files),
                lambda maps: self._document.update(reference=maps),
            )

    def _load(self, path: Path, use: Callable[[np.ndarray], None]) -> None:
        self._start("Loading the mask", partial(masks.load_mask, path), use)

    def _start(
        self, title: str, job: Callable[[Dataset, Progress], Any], use: Callable[[Any], None]
    ) -> None:
        if data := self._document.data:
            self._document.worker.start(title, partial(job, data), use)
