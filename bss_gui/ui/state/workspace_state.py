"""The open workspace, with the signals that notify the window's views of changes to it.

A workspace is the data with the user's settings and all results. A run is one separation of the
data, and a request is the model and constants from which a measurement can be made again.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from bss_gui.core.dataset import Dataset
from bss_gui.core.result import Result
from bss_gui.ui.state.history import History, RelabelSources, SetFields, labels_of
from bss_gui.ui.state.view_state import ViewState
from bss_gui.ui.state.worker import Worker
from bss_gui.workflow.regions.region import Region, free_name

if TYPE_CHECKING:
    from bss_gui.workflow.measure.measurement import Measurement
    from bss_gui.workflow.workspace import Run, Workspace

REGION_FIELDS = ("mask", "regions", "fit_range", "voxel_size")
# A change to any of these workspace fields counts as unsaved work.
SAVED_FIELDS = (*REGION_FIELDS, "data", "runs", "signatures", "measurements", "figure")


class WorkspaceState(QObject):
    # It precedes `data_changed`, so that views can be built. Its value is whether there is data.
    opening = Signal(bool)
    data_changed = Signal()  # A workspace was opened or closed. The signals below follow it.
    settings_changed = Signal()
    regions_changed = Signal()  # The mask, the regions or the range to fit on.
    runs_changed = Signal()  # The list of runs, or the true sources that score them.
    run_changed = Signal()  # The current run, or its names, colours or checks.
    measurements_changed = Signal()
    measurements_outdated = Signal(object)  # The requests whose inputs have changed.
    changed = Signal()  # Any of the above, or whether the work is saved.
    status_message = Signal(str)  # A message for the status bar.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.workspace: Workspace | None = None
        self.path: Path | None = None
        self._saved: Workspace | None = None  # The workspace as it was last opened or saved.
        self.history = History()
        self.view = ViewState(self)
        self.worker = Worker(self)

    @property
    def loaded_workspace(self) -> Workspace:
        """The workspace, for code that runs only while data is open."""
        assert self.workspace is not None
        return self.workspace

    @property
    def data(self) -> Dataset | None:
        return self.workspace.data if self.workspace else None

    @property
    def run(self) -> Run | None:
        return self.workspace.run if self.workspace else None

    @property
    def result(self) -> Result | None:
        return self.run.result if self.run else None

    def workspace_with_display(self) -> Workspace:
        """Return the workspace with the current view state, which is stored separately."""
        return replace(self.loaded_workspace, display=self.view.display)

    def write_file(self, title: str, path: Path, job: Callable[[], object]) -> None:
        """Run a job that writes `path` in the background, and confirm it in the status bar."""
        message = f"Saved {path}"
        self.worker.start(title, job, lambda _: self.status_message.emit(message), writes=True)

    @property
    def unsaved(self) -> bool:
        """Whether closing would lose results, regions or corrected times."""
        current, saved = self.workspace, self._saved
        if current is None:
            return False
        if saved is None:
            return True
        return any(getattr(current, name) is not getattr(saved, name) for name in SAVED_FIELDS)

    def open(self, workspace: Workspace | None, path: Path | None = None) -> None:
        self.view.end_previews()
        self.workspace, self._saved, self.path = workspace, workspace, path
        self.history = History()
        self.view.reset(self.data, workspace.display if workspace else None)
        self.opening.emit(workspace is not None)
        for signal in (
            self.data_changed,
            self.settings_changed,
            self.regions_changed,
            self.runs_changed,
            self.run_changed,
            self.measurements_changed,
            self.changed,
        ):
            signal.emit()

    def mark_saved(self, workspace: Workspace | None, path: Path | None) -> None:
        """Record the workspace that is on disk. None means that the open work is unsaved."""
        self._saved, self.path = workspace, path
        self.changed.emit()

    def update(self, **changes: Any) -> None:
        """Replace fields of the workspace, and signal the parts that changed."""
        run, before = self.run, self.loaded_workspace
        self.workspace = changed = replace(before, **changes)
        if before.measurements and changes.keys() & {"runs", "current", "prepared"}:
            self.workspace = changed.without_outdated_measurements(before)
        is_outdated = self.workspace is not changed
        if is_outdated:
            changes["measurements"] = self.workspace.measurements
        if (run.number if run else None) != self.workspace.current:
            self.view.end_previews()
        for names, signal in (
            (("method", "settings", "signatures"), self.settings_changed),
            (REGION_FIELDS, self.regions_changed),
            (("runs", "reference"), self.runs_changed),
            (("measurements",), self.measurements_changed),
        ):
            if changes.keys() & names:
                signal.emit()
        if run is not self.run:
            self.run_changed.emit()
        self.changed.emit()
        if is_outdated:
            self.measurements_outdated.emit(self.workspace.requests)

    def set_setting(self, name: str, value: Any) -> None:
        if self.workspace:
            self.update(settings={**self.workspace.settings, name: value})

    def update_times(self, workspace: Workspace) -> None:
        """Switch to a copy with other channel times or sample rate, keeping the undo history."""
        saved, history = self._saved, self.history
        self.open(replace(workspace, display=self.view.display), self.path)
        self._saved, self.history = saved, history
        self.changed.emit()
        self.measurements_outdated.emit(workspace.requests)

    def apply_edit(self, **changes: Any) -> None:
        """Like `update`, as one step that can be undone."""
        self.update(**self.history.do(SetFields(changes), self.loaded_workspace))

    def add_run(self, result: Result) -> None:
        from bss_gui.workflow.continuity import next_run

        run = next_run(self.loaded_workspace, result)
        self._switch_to(run, runs=(*self.loaded_workspace.runs, run))

    def _switch_to(self, run: Run, **changes: Any) -> None:
        """Make a new or refitted run current. Its sources inherit the previous colour scales."""
        from bss_gui.workflow.continuity import carried_styles

        styles = carried_styles(self.loaded_workspace, run, self.view.display_options.styles)
        self.update(current=run.number, **changes)
        self.view.set_display(styles=styles)

    def add_measurement(self, measurement: Measurement, measured_in: Workspace) -> None:
        """Add a measurement that was started from the workspace `measured_in`."""
        if self.run is None:  # A run would hold the prepared data (`inputs`) itself.
            self.update(prepared=measurement.inputs)
        added = self.loaded_workspace.with_measurement(measurement)
        if self.run and self.run.result.inputs is not measurement.inputs:
            # The user switched to another run while this was being measured.
            added = added.without_outdated_measurements(measured_in)
        self.update(measurements=added.measurements, requests=added.requests)
        if measurement.request in added.requests:
            self.measurements_outdated.emit((measurement.request,))

    def show_refitted_run(self, run: Run, regions: tuple[Region, ...]) -> None:
        """Show a refitted run in place of its earlier version, with the regions made from it."""
        self._switch_to(run, runs=self._runs_with(run), regions=regions)

    def find_run(self, number: int) -> Run | None:
        runs = self.workspace.runs if self.workspace else ()
        return next((run for run in runs if run.number == number), None)

    def replace_run(self, run: Run) -> None:
        """Replace the run that has this number. A change of names or colours can be undone."""
        old = self.find_run(run.number) or run
        changes: Mapping[str, Any] = {}
        if old.result.fit is run.result.fit:
            run = _with_unique_names(run, old)
            pairs = zip(labels_of(old), labels_of(run), strict=True)
            if changed := tuple((before, after) for before, after in pairs if before != after):
                edit = RelabelSources(run.number, changed)
                changes = self.history.do(edit, self.loaded_workspace)
        self.update(**{**changes, "runs": self._runs_with(run)})

    def relabel_source(self, run: Run, source: int, *, name: str = "", colour: str = "") -> None:
        """Replace the run by one in which a source has a new name or colour, if given."""
        names, colours = list(run.result.names), list(run.result.colours)
        names[source], colours[source] = name or names[source], colour or colours[source]
        result = replace(run.result, names=tuple(names), colours=tuple(colours))
        self.replace_run(replace(run, result=result))

    def toggle_removal(self, source: int) -> None:
        """Add a source to those that cleaning removes, or restore it if it is one of them."""
        if (run := self.run) and run.result.mixing is not None:
            self.replace_run(replace(run, removed=tuple(sorted(set(run.removed) ^ {source}))))

    def _runs_with(self, run: Run) -> tuple[Run, ...]:
        return tuple(run if old.number == run.number else old for old in self.loaded_workspace.runs)

    def delete_run(self, number: int) -> None:
        workspace = self.loaded_workspace
        runs = tuple(run for run in workspace.runs if run.number != number)
        # Without a run, the measurements still need the prepared data that they were made from.
        prepared = workspace.inputs if workspace.measurements else None
        last = runs[-1].number if runs else None
        current = last if workspace.current == number else workspace.current
        self.update(runs=runs, current=current, prepared=prepared)


def _with_unique_names(run: Run, old: Run) -> Run:
    """Add a number to each changed name that another source already has."""
    names = list(run.result.names)
    for i, name in enumerate(names):
        if name != old.result.names[i]:
            names[i] = free_name(name, names[:i] + names[i + 1 :])
    return replace(run, result=replace(run.result, names=tuple(names)))
