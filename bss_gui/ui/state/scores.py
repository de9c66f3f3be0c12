"""Scores each run against the reference sources, in a background thread."""

from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QObject, Signal

from bss_gui.core.fit import Fit
from bss_gui.core.result import Result
from bss_gui.methods.scoring import correlation_score
from bss_gui.ui.state.open_work import OpenWork
from bss_gui.ui.state.worker import Worker


class Scores(QObject):
    changed = Signal()

    def __init__(self, document: OpenWork) -> None:
        super().__init__(document)
        self._document = document
        self._reference: np.ndarray | None = None
        self._known: WeakKeyDictionary[Fit, float | None] = WeakKeyDictionary()
        self.worker = Worker(self)
        self.worker.failed.connect(document.worker.failed)

    def of(self, result: Result) -> float | None:
        """Return the mean correlation of the result's sources with the reference sources.

        Returns None if there is no reference, or while the score is being computed, in which case
        `changed` is emitted once it is ready.
        """
        reference = self._document.workspace.reference if self._document.workspace else None
        if reference is not self._reference:
            self._reference, self._known = reference, WeakKeyDictionary()
        known = self._known
        if reference is not None and result.fit not in known:
            known[result.fit] = None

            def keep(score: float) -> None:
                known[result.fit] = score
                self.changed.emit()

            self.worker.start(
                "Scoring", lambda: correlation_score(reference, result.sources, result.mask), keep
            )
        return known.get(result.fit)
