"""Computing the maps of projects in formats 1 and 2, which stored only models and corrections."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.core.progress import tracked
from bss_gui.core.result import Result
from bss_gui.core.settings import build
from bss_gui.workflow.measure.measurement import Measurement, MeasureSetup
from bss_gui.workflow.storage.migrations.format_2 import OLD_OUTPUTS_KEY, turn_off_newer_steps
from bss_gui.workflow.storage.records import GetArray, from_record
from bss_gui.workflow.storage.validation import check_masks, check_model
from bss_gui.workflow.workspace import Run, Workspace

MOTION_ESTIMATED_AGAIN = Check(
    "Motion",
    "warning",
    "This run was saved by BSS GUI 0.1.0, which did not store the displacements of its motion "
    "correction. They have been estimated again, so the maps differ slightly from the saved ones.",
    "For the original maps, use the files that were exported at the time. Once this project is "
    "saved again, its maps will not change.",
)


def with_old_outputs(workspace: Workspace, body: dict[str, Any], get: GetArray) -> Workspace:
    """Add the runs and measurements that `project_2` kept apart. Newer projects have none."""
    if (outputs := body.get(OLD_OUTPUTS_KEY)) is None:
        return workspace
    reader = _OutputReader(workspace.data, get)
    workspace = replace(workspace, runs=tuple(map(reader.run, tracked(outputs["runs"]))))
    result = workspace.run.result if workspace.run else None
    measurements = (reader.measurement(saved, result) for saved in tracked(outputs["measurements"]))
    return replace(workspace, measurements=tuple(measurements))


class _OutputReader:
    """Outputs with the same preparation share their prepared data."""

    def __init__(self, data: Dataset, get: GetArray) -> None:
        self._data, self._get = data, get
        self._prepared: dict[tuple[Preparation, str], Prepared] = {}

    def run(self, record: dict[str, Any]) -> Run:
        from bss_gui.methods.maps import solve_maps

        saved = dict(record["result"])
        corrections, settings = saved.pop("corrections"), saved["settings"]
        inputs = self._prepare(build(Preparation, settings), corrections, saved.pop("mask"))
        fit = from_record(saved["fit"], Fit, self._get)
        check_model(fit.model, saved["method"], saved["names"], saved["colours"])
        sources = solve_maps(
            fit.model, inputs.normalised, mask=inputs.mask, denoise=bool(settings.get("denoise"))
        )

        # The maps are passed in as if they were one more array of the archive.
        def get(layout: dict[str, Any]) -> np.ndarray:
            return sources if layout is saved["sources"] else self._get(layout)

        saved |= {"sources": {}, "inputs": None}
        result = from_record(saved, Result, get, {Prepared: lambda _: inputs, Fit: lambda _: fit})
        if corrections is None and inputs.settings.correct_motion:
            result = replace(result, checks=(MOTION_ESTIMATED_AGAIN, *result.checks))
        return from_record(record, Run, self._get, {Result: lambda _: result})

    def measurement(self, record: dict[str, Any], result: Result | None) -> Measurement:
        from bss_gui.workflow.measure.maps import recompute_measurement

        saved = dict(record)
        corrections = saved.pop("corrections")
        setup = from_record(saved, MeasureSetup, self._get)
        left_out = [i + 1 for i in range(self._data.n_channels) if i not in setup.kept_channels]
        inputs = result.inputs if result else None
        if inputs is None or not _gives_same_signal(
            inputs, setup, from_record(corrections, Corrections, self._get)
        ):
            settings = build(Preparation, turn_off_newer_steps({"leave_out": left_out}))
            inputs = self._prepare(settings, corrections, None)
        return recompute_measurement(setup, inputs, result)

    def _prepare(self, settings: Preparation, corrections: Any, mask: Any) -> Prepared:
        """`corrections` and `mask` are records. Format 1 has no corrections: they are estimated."""
        from bss_gui.methods.preparation.steps import prepare

        key = settings, json.dumps([corrections, mask])
        if key not in self._prepared:
            known = (
                None if corrections is None else from_record(corrections, Corrections, self._get)
            )
            voxels = None if mask is None else from_record(mask, np.ndarray, self._get)
            check_masks([voxels], self._data.grid)
            self._prepared[key] = prepare(self._data, settings, known, voxels)
        return self._prepared[key]


def _gives_same_signal(inputs: Prepared, setup: MeasureSetup, corrections: Corrections) -> bool:
    """Whether a measurement was made on this prepared data. A shared array is read only once."""
    applied = inputs.corrections
    displacements = [side.motion and side.motion.displacements for side in (applied, corrections)]
    return (
        inputs.kept_channels == list(setup.kept_channels)
        and displacements[0] is displacements[1]
        and applied.filter_sections is corrections.filter_sections
        and applied.dark_levels is corrections.dark_levels
        # A dark level that was typed in was subtracted from blank pixels for separations only.
        and not inputs.settings.dark_level
    )
