"""The document that every widget is given: the open workspace and the objects that act on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QObject, Signal

from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit
from bss_gui.core.prepared import Prepared
from bss_gui.core.result import Result
from bss_gui.methods.scoring import correlation_score
from bss_gui.ui.state.commands import Commands
from bss_gui.ui.state.region_editor import RegionEditor
from bss_gui.ui.state.tissue_editor import TissueEditor
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.state.workspace_state import WorkspaceState

if TYPE_CHECKING:
    from bss_gui.ui.state.colour_scales import ColourScales

COMPARED_VALUES = 200_000  # Few enough to read on the GUI thread without a visible pause.


class Scores(QObject):
    """Caches each run's correlation with the reference: the true sources, if they are known."""

    changed = Signal()

    def __init__(self, document: WorkspaceState) -> None:
        super().__init__(document)
        self._document = document
        self._reference: np.ndarray | None = None
        self._cache: WeakKeyDictionary[Fit, float | None] = WeakKeyDictionary()
        self.worker = Worker(self)
        self.worker.failed.connect(document.worker.failed)

    def of(self, result: Result) -> float | None:
        """Return the mean correlation of the result's sources with the reference sources.

        Returns None if there is no reference, or while the score is being computed, in which case
        `changed` is emitted once it is ready.
        """
        reference = self._document.workspace.reference if self._document.workspace else None
        if reference is not self._reference:
            self._reference, self._cache = reference, WeakKeyDictionary()
        cache = self._cache
        if reference is not None and result.fit not in cache:
            cache[result.fit] = None

            def store(score: float) -> None:
                cache[result.fit] = score
                self.changed.emit()

            self.worker.start(
                "Scoring", lambda: correlation_score(reference, result.sources, result.mask), store
            )
        return cache.get(result.fit)


class Document(WorkspaceState):
    """A workspace's `inputs` is its prepared data: the kept channels after any corrections."""

    inputs_changed = Signal()  # The data after corrections such as for motion has changed.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.commands = Commands(self)
        self.region_editor = RegionEditor(self)
        self.tissue_editor = TissueEditor(self, self.region_editor)
        self.scores = Scores(self)
        self.is_corrected = False  # Whether `inputs.corrected` differs from the loaded data.
        self._corrected: Dataset | None = None
        # These connections precede those of the views, which therefore read an up-to-date flag.
        for signal in (self.opening, self.run_changed, self.measurements_changed, self.changed):
            signal.connect(self._check_inputs)

    @property
    def shows_corrected(self) -> bool:
        """Whether views show `inputs.corrected`, as they do unless the user switches it off."""
        return self.is_corrected and self.view.display_options.prepared is not False

    def displayed_channel(self, channel: int) -> tuple[Dataset, int]:
        """Return the dataset from which a loaded channel is displayed, and its index in it.

        A channel that was left out has no corrected version, so it is displayed as loaded.
        """
        inputs = self.loaded_workspace.inputs
        if self.shows_corrected and channel in (kept := inputs.kept_channels):
            return inputs.corrected, kept.index(channel)
        return self.loaded_workspace.data, channel

    def undo(self) -> None:
        if self._must_wait_for_tissue_maps(is_redo=False):
            self.worker.when_idle(self.undo)
        elif self.workspace and self.history.can_undo:
            self._restore(self.history.undo(self.workspace))

    def redo(self) -> None:
        if self._must_wait_for_tissue_maps(is_redo=True):
            self.worker.when_idle(self.redo)
        elif self.workspace and self.history.can_redo:
            self._restore(self.history.redo(self.workspace))

    def _restore(self, changes: Mapping[str, Any]) -> None:
        from bss_gui.workflow.regions.updating import relinked_regions

        if "regions" in changes:
            regions = relinked_regions(replace(self.loaded_workspace, **changes))
            changes = {**changes, "regions": regions}
        self.update(**changes)

    def _must_wait_for_tissue_maps(self, *, is_redo: bool) -> bool:
        """Regions refer to sources by index, so restoring them must wait for a running refit."""
        is_fitting = self.tissue_editor.is_fitting and self.worker.busy
        return is_fitting and self.history.next_step_changes("regions", is_redo=is_redo)

    def _check_inputs(self) -> None:
        inputs = self.workspace.inputs if self.workspace else None
        corrected = inputs.corrected if inputs else None
        if corrected is not self._corrected:
            self._corrected = corrected
            self.is_corrected = inputs is not None and _differs_from_loaded(inputs)
            self.inputs_changed.emit()

    @cached_property
    def colour_scales(self) -> ColourScales:
        """Created on first use, so that start-up does not have to import the layer modules."""
        from bss_gui.ui.state.colour_scales import ColourScales

        return ColourScales(self)


def _differs_from_loaded(inputs: Prepared) -> bool:
    """Compare a random sample of the kept channels before and after correction.

    Every correction changes most samples of a channel, so a sample is enough to detect one.
    """
    loaded, corrected = inputs.data, inputs.corrected
    if corrected is loaded:
        return False
    count = COMPARED_VALUES // loaded.n_channels
    positions = np.random.default_rng(0).integers(loaded.n_samples, size=count)
    before = loaded.samples(positions)[inputs.kept_channels]
    return not np.array_equal(before, corrected.samples(positions), equal_nan=True)
