"""The analyses that views and buttons ask for. Each runs in the worker."""

from typing import Any

import bss_gui
from bss_gui.core.fit import Fit
from bss_gui.core.model import Model
from bss_gui.core.result import Result
from bss_gui.ui.state.open_work import OpenWork


def _separation() -> Any:
    """Imported in the worker, so that the solvers' libraries never delay the window."""
    from bss_gui.workflow import separation

    return separation


class Commands:
    def __init__(self, document: OpenWork) -> None:
        self._document = document

    def separate(self, *, disposable: bool = False) -> None:
        """Add a run. A disposable one, like the first of an example, is not worth saving."""
        workspace = self._document.workspace
        if workspace is None:
            return

        def job() -> Result:
            return bss_gui.separate(
                workspace.data,
                workspace.method,
                mask=workspace.mask,
                fit_mask=workspace.fit_mask(),
                signatures=workspace.held_signatures or None,
                **workspace.keywords,
            )

        def add(result: Result) -> None:
            untouched = not self._document.unsaved
            self._add(result)
            if disposable and untouched:
                self._document.mark_saved(self._document.workspace, None)

        self._document.worker.start("Separating", job, add)

    def adjust(self, model: Model, fit: Fit | None = None) -> None:
        """Add a run like the one on show, with a model chosen by hand.

        Without `fit`, the method describes the model afresh. It checks it either way.
        """
        if result := self._document.result:
            self._document.worker.start(
                "Adjusting",
                lambda: _separation().adjust(result, model, fit=fit),
                self._add,
            )

    def choose_candidate(self, index: int) -> None:
        """Show the run with another of the models that the fit tried, making it if need be."""
        workspace, result = self._document.workspace, self._document.result
        if workspace is None or result is None:
            return
        candidates = result.fit.candidates
        for run in workspace.runs:
            fit = run.result.fit
            if fit.candidates is candidates and fit.summary == candidates[index].name:
                self._document.update(current=run.number)
                return
        self._document.worker.start(
            "Solving the maps",
            lambda: _separation().with_candidate(result, index),
            self._add,
        )

    def _add(self, result: Result) -> None:
        if result.data is self._document.data:
            self._document.add_run(result)
