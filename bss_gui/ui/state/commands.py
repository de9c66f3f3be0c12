"""The analyses that views and buttons request. Each builds a plan, and runs it in the worker.

The jobs import the numerical code themselves, so that loading it never delays the window.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from bss_gui.core.fit import Fit
from bss_gui.core.model import Model
from bss_gui.core.prepared import Preparation
from bss_gui.core.result import Result
from bss_gui.core.settings import build
from bss_gui.ui.state.workspace_state import WorkspaceState

if TYPE_CHECKING:
    from bss_gui.workflow.measure.request import MeasureRequest
    from bss_gui.workflow.workspace import Workspace


def with_cached_classes(workspace: Workspace) -> Workspace:
    """Cache the tissue labels. Jobs call this, because on a large exam it would block the GUI."""
    _ = workspace.classes
    return workspace


def _prepared_for_display(workspace: Workspace, result: Result) -> Result:
    """Do the slow parts of adding a run within its job, so that the window need not.

    They are copying the maps into the order of the previous run, and labelling the tissues.
    """
    from bss_gui.workflow.continuity import next_run

    run = next_run(workspace, result)
    with_cached_classes(replace(workspace, runs=(run,), current=run.number))
    return run.result


def run_with_current_settings(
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
        has_same_mask = same_mask(inputs.mask, workspace.mask)
        should_separate = inputs.settings != preparation or not has_same_mask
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


def _repeat_measurement(workspace: Workspace, request: MeasureRequest) -> Workspace | None:
    """Measure again, on the prepared data and the sources that are now shown."""
    from bss_gui.workflow.pipeline import run_plan
    from bss_gui.workflow.plan import Plan
    from bss_gui.workflow.subject import Subject

    if request not in workspace.requests:  # An earlier job has made the measurement already.
        return None
    inputs = workspace.inputs
    plan = Plan(preparation=inputs.settings, measurements=(request,))
    return run_plan(plan, Subject(workspace.data, inputs.mask), workspace)


class Commands:
    def __init__(self, document: WorkspaceState) -> None:
        self._document = document
        document.measurements_outdated.connect(self._repeat_measurements)

    def separate(self, *, disposable: bool = False) -> None:
        """Add a run. A `disposable` run, such as an example's first, is not unsaved work."""
        workspace = self._document.workspace
        if workspace is None:
            return

        def job() -> Result:
            return _prepared_for_display(
                workspace, run_with_current_settings(workspace).runs[-1].result
            )

        def add(result: Result) -> None:
            was_saved = not self._document.unsaved
            self._add_run(result)
            if disposable and was_saved:
                self._document.mark_saved(self._document.workspace, None)

        self._document.worker.start("Separating", job, add)

    def measure(self, request: MeasureRequest, **options: Any) -> None:
        """Add a measurement. `options` are the keywords of `quantify`."""
        self._start_measuring(partial(run_with_current_settings, request=request, **options))

    def _repeat_measurements(self, requests: tuple[MeasureRequest, ...]) -> None:
        for request in requests:
            self._start_measuring(partial(_repeat_measurement, request=request))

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

        def job(result: Result) -> Result:
            from bss_gui.workflow.separation import adjust

            return adjust(result, model, fit=fit)

        if result := self._document.result:
            self._document.worker.start("Adjusting", partial(job, result), self._add_run)

    def choose_candidate(self, index: int) -> None:
        """Switch to the run that uses this candidate model, creating the run if necessary."""

        def job(workspace: Workspace, result: Result) -> Result:
            from bss_gui.workflow.separation import with_candidate

            return _prepared_for_display(workspace, with_candidate(result, index))

        if result := self._document.result:
            candidate = result.fit.candidates[index]
            if not self._switch_to_run(lambda fit: fit.candidate is candidate):
                solve = partial(job, self._document.loaded_workspace, result)
                self._document.worker.start("Solving the maps", solve, self._add_run)

    def choose_components(self, selected: tuple[int, ...]) -> None:
        """Switch to the run whose sources are these kernel components, creating it if necessary."""

        def has_components(fit: Fit) -> bool:
            components = None if fit.candidate else fit.components
            return components is not None and components.selected == selected

        result = self._document.result
        if result and (fit := result.fit).components and not self._switch_to_run(has_components):
            model = fit.components.model.with_sources(list(selected))
            summary = f"Components {', '.join(str(i + 1) for i in selected)}"
            components = replace(fit.components, selected=selected)
            self.adjust(model, replace(fit, model=model, summary=summary, components=components))

    def _switch_to_run(self, matches: Callable[[Fit], bool]) -> bool:
        """Switch to a matching run with the same candidates, and return whether there is one."""
        workspace = self._document.loaded_workspace
        assert workspace.run is not None
        for run in workspace.runs:
            fit = run.result.fit
            if fit.candidates is workspace.run.result.fit.candidates and matches(fit):
                self._document.update(current=run.number)
                return True
        return False

    def _add_run(self, result: Result) -> None:
        if result.data is self._document.data:
            self._document.add_run(result)
