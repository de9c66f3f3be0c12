"""Everything that the user has made for one data set. A project file holds one workspace."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.display import Display
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Prepared
from bss_gui.core.result import Result
from bss_gui.methods.default import default_method
from bss_gui.methods.registry import FIRST_METHOD, METHODS
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.regions.classes import Classes
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.settings import complete
from bss_gui.workflow.signatures import KnownSignature, held_curves


@dataclass(frozen=True, eq=False)
class Run:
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
    settings: Mapping[str, Any] = field(default_factory=dict)  # Changed ones, of any method.
    mask: np.ndarray | None = None
    regions: tuple[Region, ...] = ()
    fit_range: tuple[int, int] | None = None  # Start and stop of the samples of a signal to fit.
    runs: tuple[Run, ...] = ()
    current: int | None = None  # The number of the run on show.
    reference: np.ndarray | None = None  # Known sources (n, *grid) that runs are scored against.
    signatures: tuple[KnownSignature, ...] = ()  # Held fixed by the methods that can.
    measurements: tuple[Measurement, ...] = ()
    classes: Classes | None = None
    voxel_size: tuple[float, ...] | None = (
        None  # Typed in, as millimetres on each axis of the grid.
    )
    figure: FigureLayout | None = None
    display: Display = field(default_factory=Display)
    # What the outputs were computed from, if there is no run to say so. See `inputs`.
    prepared: Prepared | None = None

    @property
    def inputs(self) -> Prepared:
        """The prepared data behind everything on show. Views and region tools read this."""
        if run := self.run:
            return run.result.inputs
        return self.prepared or Prepared.as_loaded(self.data, self.mask)

    @property
    def run(self) -> Run | None:
        return next((run for run in self.runs if run.number == self.current), None)

    @property
    def keywords(self) -> dict[str, Any]:
        return complete(self.method, self.settings)

    @property
    def held_signatures(self) -> tuple[KnownSignature, ...]:
        return self.signatures if METHODS[self.method].gives_amounts else ()

    def fit_mask(self) -> np.ndarray | None:
        if self.fit_range is not None:
            inside = np.zeros(self.data.grid, bool)
            inside[slice(*self.fit_range)] = True
            return inside
        fitted = [region.voxels for region in self.regions if region.fitted]
        return np.logical_or.reduce(fitted) if len(fitted) > 1 else next(iter(fitted), None)

    def at_sample_rate(self, hertz: float) -> "Workspace":
        origin = replace(
            self.data.origin, options=replace(self.data.origin.options, sample_rate=hertz)
        )
        return self.labelled_like(replace(self.data, sample_rate=hertz, origin=origin))

    def reads_like(self, other: Dataset) -> bool:
        """Whether the other data is the same reading of the same files, but for times and rate."""
        mine, theirs = self.data.origin, other.origin
        return (
            mine.paths == theirs.paths
            and mine.options.without_labels() == theirs.options.without_labels()
            and self.data.stored.shape == other.stored.shape
        )

    def labelled_like(self, other: Dataset) -> "Workspace":
        """With the other's times and rate. The methods count samples, so the runs still hold."""
        rate = other.sample_rate
        data = replace(
            self.data,
            axis=other.axis,
            acquisition=other.acquisition,
            sample_rate=rate,
            origin=other.origin,
        )

        def moved(result: Result) -> Result:
            kept = result.kept_channels
            axis = data.axis and replace(data.axis, values=tuple(data.axis.values[i] for i in kept))
            labels: dict[str, Any] = {
                "axis": axis,
                "acquisition": data.acquisition.with_channels(kept),
                "sample_rate": rate,
            }
            inputs = replace(
                result.inputs,
                data=data,
                corrected=replace(result.inputs.corrected, **labels),
                normalised=replace(result.prepared, **labels),
            )
            return replace(result, inputs=inputs)

        runs = tuple(replace(run, result=moved(run.result)) for run in self.runs)
        # Fitted times and rates rest on the old labels.
        return replace(self, data=data, runs=runs, measurements=())

    def would_repeat(self, result: Result) -> bool:
        """Whether the method, settings and masks are still those that made the result."""
        return (
            (self.method, self.keywords) == (result.method, dict(result.settings))
            and self._holds_same_signatures(result)
            and _same(self.mask, result.mask)
            and _same(self.fit_mask(), result.fit_mask)
        )

    def _holds_same_signatures(self, result: Result) -> bool:
        known, held = self.held_signatures, list(result.fit.held)
        if not known or len(known) != len(held) or result.mixing is None:
            return not known and not held
        try:
            curves = held_curves(known, self.data, result.prepared, result.settings["leave_out"])
        except BssError:
            return False
        return curves is not None and np.allclose(curves, result.mixing[:, held], atol=1e-6)


Work = Workspace | Result | Measurement


def as_workspace(work: Work) -> Workspace:
    if isinstance(work, Workspace):
        return work
    if isinstance(work, Measurement):
        return Workspace(work.data, measurements=(work,))
    return Workspace(work.data, work.method, mask=work.mask, runs=(Run(1, work),), current=1)


def workspace_for(data: Dataset) -> Workspace:
    """A fresh workspace, with the method that is likely to suit the data."""
    return Workspace(data, default_method(data))


def _same(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None:
        return first is second
    return first is second or np.array_equal(first, second)
