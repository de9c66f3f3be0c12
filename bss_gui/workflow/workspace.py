"""Everything that the user has made for one data set. A project file holds one workspace."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.display import Display
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.core.result import Result, checks_of
from bss_gui.methods.default import default_method
from bss_gui.methods.exam import is_exam
from bss_gui.methods.registry import FIRST_METHOD, METHODS
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.measure.measurement import Measurement, with_measurement
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.regions.classes import Classes, classes_of
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.settings import full_settings
from bss_gui.workflow.signatures import KnownSignature, known_curves, signatures_for


@dataclass(frozen=True, eq=False)
class Run:
    """One separation in a workspace's history. Runs are numbered from 1."""

    number: int
    result: Result
    hidden: tuple[int, ...] = ()  # Sources left out of the pictures, counted from 0.
    removed: tuple[int, ...] = ()  # Sources taken out of the cleaned data, counted from 0.

    @property
    def shown(self) -> list[int]:
        return [i for i in range(len(self.result.sources)) if i not in self.hidden]


@dataclass(frozen=True, eq=False)
class Workspace:
    data: Dataset
    method: str = FIRST_METHOD
    settings: Mapping[str, Any] = field(default_factory=dict)  # Those that the user has changed.
    mask: np.ndarray | None = None
    regions: tuple[Region, ...] = ()
    fit_range: tuple[int, int] | None = None  # Start and stop of the samples of a signal to fit.
    runs: tuple[Run, ...] = ()
    current: int | None = None  # The number of the displayed run.
    reference: np.ndarray | None = None  # Known sources (n, *grid) that runs are scored against.
    signatures: tuple[KnownSignature, ...] = ()  # Held fixed, if the method supports that.
    measurements: tuple[Measurement, ...] = ()
    saved_classes: Classes | None = None  # Tissue classes made by release 0.2.0, which have no run.
    # The voxel size that the user typed in, as millimetres on each axis of the grid.
    voxel_size: tuple[float, ...] | None = None
    figure: FigureLayout | None = None
    display: Display = field(default_factory=Display)
    # The prepared data that `inputs` returns if there is no current run.
    prepared: Prepared | None = None
    # Measurements whose inputs have changed, and which are waiting to be repeated.
    requests: tuple[MeasureRequest, ...] = ()
    checks: tuple[Check, ...] = ()  # Warnings from a plan's steps, if there is no run to hold them.

    @property
    def inputs(self) -> Prepared:
        """The prepared data of the displayed outputs. Views and region tools read this."""
        if run := self.run:
            return run.result.inputs
        return self.prepared or Prepared.as_loaded(self.data, self.mask)

    @property
    def run(self) -> Run | None:
        return next((run for run in self.runs if run.number == self.current), None)

    @property
    def classes(self) -> Classes | None:
        """The hard classes of the current run, if it made tissue maps, or else any saved ones."""
        if (run := self.run) and run.result.fit.model.gives_memberships:
            return classes_of(run.result)
        return self.saved_classes

    @property
    def measurement_warnings(self) -> str:
        return " ".join(filter(None, (measurement.warnings for measurement in self.measurements)))

    @property
    def complete_settings(self) -> dict[str, Any]:
        """All the settings of the selected method, with defaults for those not changed."""
        return full_settings(self.method, self.settings)

    @property
    def active_signatures(self) -> tuple[KnownSignature, ...]:
        """The known signatures that the selected method will use."""
        return signatures_for(self.signatures, METHODS[self.method].known_signatures_as)

    def fit_mask(self) -> np.ndarray | None:
        """The samples that the next separation is fitted on, or None if they are not limited."""
        if self.fit_range is not None:
            inside = np.zeros(self.data.grid, bool)
            inside[slice(*self.fit_range)] = True
            return inside
        fitted = [region.voxels for region in self.regions if region.fitted]
        return np.logical_or.reduce(fitted) if len(fitted) > 1 else next(iter(fitted), None)

    def prepared_with(self, settings: Preparation) -> Prepared | None:
        """The data as it was already prepared with these settings, if it ever was."""
        runs = [self.run, *reversed(self.runs)] if self.run else reversed(self.runs)
        earlier = [*(run.result.inputs for run in runs), self.prepared]
        return next((inputs for inputs in earlier if inputs and inputs.settings == settings), None)

    def with_inputs(self, inputs: Prepared) -> "Workspace":
        """Switch to this prepared data. A run that was made from other data is no longer shown."""
        is_current = self.run and self.run.result.inputs.corrected is inputs.corrected
        return replace(self, prepared=inputs, current=self.current if is_current else None)

    def with_new_run(self, run: Run) -> "Workspace":
        run = replace(run, number=max((other.number for other in self.runs), default=0) + 1)
        return replace(self, runs=(*self.runs, run), current=run.number, method=run.result.method)

    def with_measurement(self, measurement: Measurement) -> "Workspace":
        """Add a measurement, in place of any earlier one that has a map of the same name."""
        waiting = tuple(r for r in self.requests if r.model != measurement.request.model)
        measurements = with_measurement(self.measurements, measurement)
        return replace(self, measurements=measurements, requests=waiting)

    def with_checks(self, *checks: Check) -> "Workspace":
        """Add warnings. Those of a run are kept with it, so that they are shown and saved."""
        if (run := self.run) is None or not checks:
            return replace(self, checks=checks + self.checks)
        updated = replace(run, result=replace(run.result, checks=checks + run.result.checks))
        return replace(self, runs=tuple(updated if other is run else other for other in self.runs))

    def all_checks(self) -> list[Check]:
        """The checks of the preparation, the current run and the measurements."""
        main_checks = checks_of(self.run.result) if self.run else self.inputs.corrections.checks
        measured = (check for measurement in self.measurements for check in measurement.checks)
        return [*self.checks, *main_checks, *measured]

    def without_outdated_measurements(self, before: "Workspace") -> "Workspace":
        """Move the measurements whose inputs have changed since `before` to `requests`."""
        from bss_gui.workflow.measure.maps import needs_sources

        fits = [workspace.run and workspace.run.result.fit for workspace in (before, self)]
        has_new_sources = self.run is not None and fits[0] is not fits[1]
        has_new_inputs = not _same_inputs(before.inputs, self.inputs)
        outdated = [
            measurement
            for measurement in self.measurements
            if (has_new_inputs and not _same_inputs(measurement.inputs, self.inputs))
            or (has_new_sources and needs_sources(measurement.request))
        ]
        if not outdated:
            return self
        kept = (measurement for measurement in self.measurements if measurement not in outdated)
        waiting = (measurement.request for measurement in outdated)
        return replace(self, measurements=tuple(kept), requests=(*self.requests, *waiting))

    def at_sample_rate(self, hertz: float) -> "Workspace":
        origin = replace(
            self.data.origin, options=replace(self.data.origin.options, sample_rate=hertz)
        )
        return self.labelled_like(replace(self.data, sample_rate=hertz, origin=origin))

    def reads_like(self, other: Dataset) -> bool:
        """Whether the other data differs from this only in its channel axis or sampling rate."""
        origin, other_origin = self.data.origin, other.origin
        return (
            origin.paths == other_origin.paths
            and origin.options.without_labels() == other_origin.options.without_labels()
            and self.data.stored.shape == other.stored.shape
            and is_exam(self.data) == is_exam(other)
        )

    def labelled_like(self, other: Dataset) -> "Workspace":
        """Take over the other's channel axis and sample rate.

        The separations do not depend on either, so the runs are kept. The measurements do, so they
        become requests that are waiting to be repeated.
        """
        data = replace(
            self.data,
            axis=other.axis,
            acquisition=other.acquisition,
            sample_rate=other.sample_rate,
            origin=other.origin,
        )
        relabelled = cache(lambda inputs: _relabelled(inputs, data))  # Runs share their inputs.

        def relabelled_run(run: Run) -> Run:
            inputs = relabelled(run.result.inputs)
            settings = {**run.result.settings, **asdict(inputs.settings)}
            return replace(run, result=replace(run.result, inputs=inputs, settings=settings))

        return replace(
            self,
            data=data,
            runs=tuple(map(relabelled_run, self.runs)),
            prepared=self.prepared and relabelled(self.prepared),
            measurements=(),
            requests=(*self.requests, *(measurement.request for measurement in self.measurements)),
        )

    def would_repeat(self, result: Result) -> bool:
        """Whether the method, settings and masks are still those that made the result."""
        return (
            (self.method, self.complete_settings) == (result.method, dict(result.settings))
            and self._has_same_signatures(result)
            and same_mask(self.mask, result.mask)
            and same_mask(self.fit_mask(), result.fit_mask)
        )

    def _has_same_signatures(self, result: Result) -> bool:
        known, indices = self.active_signatures, list(result.fit.known_sources)
        if not known or len(known) != len(indices) or result.mixing is None:
            return not known and not indices
        if result.fit.model.gives_memberships:  # The window refits as soon as an example changes.
            return True
        try:
            curves = known_curves(known, self.data, result.prepared, result.settings["leave_out"])
        except BssError:
            return False
        return np.allclose(curves, result.mixing[:, indices], atol=1e-6)


Work = Workspace | Result | Measurement | Classes


def as_workspace(work: Work) -> Workspace:
    if isinstance(work, Workspace):
        return work
    if isinstance(work, Classes):
        if work.result is None:
            raise BssError("These classes belong to a project. Pass the project instead.")
        work = work.result
    if isinstance(work, Measurement):
        return Workspace(
            work.data, mask=work.inputs.mask, measurements=(work,), prepared=work.inputs
        )
    return Workspace(work.data, work.method, mask=work.mask, runs=(Run(1, work),), current=1)


def workspace_for(data: Dataset) -> Workspace:
    """A fresh workspace, with the method that is likely to suit the data."""
    return Workspace(data, default_method(data))


def _same_inputs(first: Prepared, second: Prepared) -> bool:
    return first.corrected is second.corrected and same_mask(first.mask, second.mask)


def _relabelled(inputs: Prepared, data: Dataset) -> Prepared:
    """The same prepared values, with the channel axis and sample rate of `data`."""
    kept, settings = inputs.kept_channels, inputs.settings
    labels: dict[str, Any] = {
        "axis": data.axis and replace(data.axis, values=tuple(data.axis.values[i] for i in kept)),
        "acquisition": data.acquisition.with_channels(kept),
        "sample_rate": data.sample_rate,
    }
    corrected = data if inputs.corrected is inputs.data else replace(inputs.corrected, **labels)
    is_normalised = inputs.normalised is not inputs.corrected
    normalised = replace(inputs.normalised, **labels) if is_normalised else corrected
    if (old_rate := inputs.data.sample_rate) and data.sample_rate:
        # A digital filter acts at a fixed fraction of the sample rate, so the frequencies that were
        # really filtered change with the rate.
        ratio = data.sample_rate / old_rate
        settings = replace(
            settings,
            high_pass=settings.high_pass and settings.high_pass * ratio,
            low_pass=settings.low_pass and settings.low_pass * ratio,
            notch=settings.notch and tuple(hertz * ratio for hertz in settings.notch),
        )
    return replace(inputs, data=data, corrected=corrected, normalised=normalised, settings=settings)


def same_mask(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None:
        return first is second
    return first is second or np.array_equal(first, second)
