"""The document that every widget is given: the open workspace and the objects that act on it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Prepared
from bss_gui.ui.state.commands import Commands
from bss_gui.ui.state.open_work import OpenWork
from bss_gui.ui.state.pen import Pen
from bss_gui.ui.state.scores import Scores

if TYPE_CHECKING:
    from bss_gui.ui.state.contrast import Contrast

COMPARED_VALUES = 200_000  # Few enough to read on the GUI thread without a visible pause.


class Document(OpenWork):
    inputs_changed = Signal()  # `workspace.inputs` holds another corrected dataset.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.commands = Commands(self)
        self.pen = Pen(self)
        self.scores = Scores(self)
        self.is_corrected = False  # Whether `inputs.corrected` differs from the loaded data.
        self._corrected: Dataset | None = None
        # These connections precede those of the views, which therefore read an up-to-date flag.
        for signal in (self.opening, self.run_changed, self.measured, self.changed):
            signal.connect(self._check_inputs)

    @property
    def shows_corrected(self) -> bool:
        """Whether views show `inputs.corrected`, as they do unless the user switches it off."""
        return self.is_corrected and self.view.showing.prepared is not False

    def displayed_channel(self, channel: int) -> tuple[Dataset, int]:
        """Return the dataset from which a loaded channel is displayed, and its index in it.

        A channel that was left out has no corrected version, so it is displayed as loaded.
        """
        assert self.workspace is not None
        inputs = self.workspace.inputs
        if self.shows_corrected and channel in (kept := inputs.kept_channels):
            return inputs.corrected, kept.index(channel)
        return self.workspace.data, channel

    def _check_inputs(self) -> None:
        inputs = self.workspace.inputs if self.workspace else None
        corrected = inputs.corrected if inputs else None
        if corrected is not self._corrected:
            self._corrected = corrected
            self.is_corrected = inputs is not None and _differs_from_loaded(inputs)
            self.inputs_changed.emit()

    @cached_property
    def contrast(self) -> Contrast:
        """Created on first use, so that start-up does not have to import the layer modules."""
        from bss_gui.ui.state.contrast import Contrast

        return Contrast(self)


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
