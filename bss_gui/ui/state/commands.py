"""The analyses that views and buttons request. Each builds a plan, and runs it in the worker."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from bss_gui.core.fit import Fit
from bss_gui.core.model import Model
from bss_gui.core.prepared import Preparation
from bss_gui.core.result import Result
from bss_gui.core.settings import build
from bss_gui.ui.state.open_work import OpenWork

if TYPE_CHECKING:
    from bss_gui.workflow.measure.request import MeasureRequest
    from bss_gui.workflow.workspace import Workspace


def _import_separation() -> Any:
    """Import the solvers in the worker, so that their libraries never delay the window."""
    from bss_gui.workflow import separation

    return separation


def _run_with_current_settings(
    workspace: Workspace, request: MeasureRequest | None = None, **measure_options: Any
) -> Workspace:
    """Separate or, given a request, measure, with the settings and mask that the window shows.

    A measurement separates again too if the preparation or the mask has changed since the current
    run, so that the sources and the measured maps always come from the same data.
    """
    from bss_gui.workflow.pipeline import needs_separation, run_plan
    from bss_gui.workflow.plan import Plan, Separation
    from bss_gui.workflow.subject import Subject
    from bss_gui.workflow.workspace import same_mask

    preparation, inputs = build(Preparation, workspace.settings), workspace.inputs
    if request is None:
        should_separate = True
    elif workspace.run:
        should_separate = inputs.settings != preparation or not same_mask(
            inputs.mask, workspace.mask
        )
    else:
        should_separate = needs_separation((request,), measure_options)
    separation = Separation(
        method=workspace.method,
        settings=workspace.complete_settings,
        signatures=workspace.active_signatures,
    )
    plan = Plan(
        preparation=preparation,
        separation=separation if should_separate else None,
        measurements=(request,) if request else (),
    )
    subject = Subject(
        workspace.data, workspace.mask, workspace.fit_mask(), measure_options=measure_options
    )
    return run_plan(plan, subject, workspace)


def separate_with_current_settings(workspace: Workspace) -> Workspace:
    """Add a run with the workspace's method, settings and masks. Call it within a job."""
    return _run_with_current_settings(workspace)


def _repeat_measurement(workspace: Workspace, request: MeasureRequest) -> Workspace:
    """Measure again, on the prepared data and the sources that are now shown."""
    from bss_gui.workflow.pipeline import run_plan
    from bss_gui.workflow.plan import Plan
    from bss_gui.workflow.subject import Subject

    inputs = workspace.inputs
    plan = Plan(preparation=inputs.settings, measurements=(request,))
    return run_plan(plan, Subject(workspace.data, inputs.mask), workspace)


class Commands:
    def __init__(self, document: OpenWork) -> None:
        self._document = document
        document.measurements_outdated.connect(self._repeat_measurements)

    def separate(self, *, disposable: bool = False) -> None:
        """Add a run. A `disposable` run, such as an example's first, is not unsaved work."""
        workspace = self._document.workspace
        if workspace is None:
            return

        def job() -> Result:
            return separate_with_current_settings(workspace).runs[-1].result

        def add(result: Result) -> None:
            was_saved = not self._document.unsaved
            self._add_run(result)
            if disposable and was_saved:
                self._document.mark_saved(self._document.workspace, None)

        self._document.worker.start("Separating", job, add)

    def measure(self, request: MeasureRequest, **options: Any) -> None:
        """Add a measurement. `options` are the keywords of `quantify`."""
        self._start_measuring(
            lambda workspace: _run_with_current_settings(workspace, request, **options)
        )

    def _repeat_measurements(self, requests: tuple[MeasureRequest, ...]) -> None:
        def repeat(request: MeasureRequest, workspace: Workspace) -> Workspace | None:
            # A job that was queued before this one may have made the measurement already.
            return (
                _repeat_measurement(workspace, request) if request in workspace.requests else None
            )

        for request in requests:
            self._start_measuring(partial(repeat, request))

    def _start_measuring(self, measure_step: Callable[[Workspace], Workspace | None]) -> None:
        document = self._document

        def job() -> tuple[Workspace | None, Workspace | None]:
            before = document.workspace  # Read only now, as an earlier job may have added a run.
            return before, measure_step(before) if before else None

        def store_results(outcome: tuple[Workspace | None, Workspace | None]) -> None:
            before, after = outcome
            if not (before and after and after.data is document.data):
                return
            if len(after.runs) > len(before.runs):
                document.add_run(after.runs[-1].result)
            document.add_measurement(after.measurements[-1], before)

        document.worker.start("Measuring", job, store_results)

    def adjust(self, model: Model, fit: Fit | None = None) -> None:
        """Add a run like the current one, with a manually chosen model.

        Without `fit`, the method builds a new description of the model. The checks always run.
        """
        if result := self._document.result:
            self._document.worker.start(
                "Adjusting",
                lambda: _import_separation().adjust(result, model, fit=fit),
                self._add_run,
            )

    def choose_candidate(self, index: int) -> None:
        """Switch to the run that uses this candidate model, creating the run if necessary."""
        workspace, result = self._document.workspace, self._document.result
        if workspace is None or result is None:
            return
        candidates = result.fit.candidates
        for run in workspace.runs:
            fit = run.result.fit
            if fit.candidates is candidates and fit.candidate is candidates[index]:
                self._document.update(current=run.number)
                return
        self._document.worker.start(
            "Solving the maps",
            lambda: _import_separation().with_candidate(result, index),
            self._add_run,
        )

    def _add_run(self, result: Result) -> None:
        if result.data is self._document.data:
            self._document.add_run(result)
