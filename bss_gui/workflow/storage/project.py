"""Saving a workspace as one file, and opening it again.

A project holds models, not maps: they are solved again on opening, which keeps saving quick.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation
from bss_gui.core.progress import Progress, reporting_to, tracked
from bss_gui.core.result import Result
from bss_gui.core.settings import build
from bss_gui.io.atomic import Stamp, file_stamp, replacing
from bss_gui.io.formats.outputs import refuse_inputs
from bss_gui.methods.registry import method_named
from bss_gui.workflow.measure.measurement import MeasureSetup
from bss_gui.workflow.settings import complete, every_setting
from bss_gui.workflow.storage import saved_files
from bss_gui.workflow.storage.archive import read_archive, write_archive
from bss_gui.workflow.storage.project_data import (
    DataChanged,
    DataMissing,
    embedded_data,
    find_data,
    saved_data,
)
from bss_gui.workflow.storage.schema.project import PROJECT, SavedResult, SavedRun, SavedWorkspace
from bss_gui.workflow.workspace import Run, Workspace

__all__ = ["DataChanged", "DataMissing", "open_project", "save_project"]


def save_project(
    workspace: Workspace, path: str | PathLike[str], *, read_as: Stamp | None = None
) -> Stamp | None:
    """Write the project, and return the stamp to give as `read_as` the next time.

    If that fails or is cancelled, or the file has changed since `read_as`, the old one stays whole.
    """
    path = Path(path)
    refuse_inputs([path], workspace.data)
    runs = tuple(
        SavedRun(
            run.number, run.hidden, SavedResult(**_fields(SavedResult, run.result)), run.removed
        )
        for run in workspace.runs
    )
    data = saved_data(workspace.data, path.parent)
    setups = tuple(measurement.setup for measurement in workspace.measurements)
    saved = SavedWorkspace(
        **_fields(SavedWorkspace, workspace, data=data, runs=runs, measurements=setups)
    )
    with replacing(path, read_as) as temporary, temporary.open("wb") as file:
        write_archive(file, PROJECT, saved)
    return file_stamp(path)


def open_project(
    path: str | PathLike[str],
    *,
    data_paths: Sequence[Path] | None = None,
    accept_changed: bool = False,
    progress: Progress | None = None,
) -> Workspace:
    """Open a saved project. Raises `DataMissing` or `DataChanged` if its data is either.

    Args:
        path: The .bssproj file.
        data_paths: Where the data is now, if it has moved.
        accept_changed: Open changed data with the project's settings, and its masks and regions if
            the grid is the same, but with no runs.
        progress: Called with the share done and the step under way.

    Example:
        >>> project = open_project("study.bssproj")
        >>> maps = [run.result.sources for run in project.runs]
    """
    with reporting_to(progress):
        path = Path(path)
        with saved_files.reading(path, "project"), path.open("rb") as file:
            saved = _checked(read_archive(file, PROJECT))
            data, unchanged = embedded_data(saved.data), True
        if data is None:
            data, unchanged = find_data(saved.data, path, data_paths)
        without_runs = Workspace(
            **_fields(SavedWorkspace, saved, data=data, runs=(), current=None, measurements=())
        )
        if unchanged:
            with saved_files.reading(path, "project"):
                runs = _solved(saved.runs, data)
                workspace = replace(without_runs, runs=runs, current=saved.current)
                return _measured_again(workspace, saved.measurements)
        if not accept_changed:
            raise DataChanged(
                f"The data, {data.name}, is not the same as when {path.name} was saved, "
                "so the project's runs do not belong to it."
            )
        if saved.data.shares_grid_with(data):
            return without_runs
        return Workspace(data, saved.method, saved.settings)


def _fields(kind: type, source: object, **changes: Any) -> dict[str, Any]:
    return {item.name: getattr(source, item.name) for item in fields(kind)} | changes


def _solved(runs: Sequence[SavedRun], data: Dataset) -> tuple[Run, ...]:
    from bss_gui.methods.maps import solve_maps
    from bss_gui.methods.preparation.steps import prepare

    solved = []
    for run in tracked(runs):
        saved = run.result
        preparation = build(Preparation, saved.settings)
        inputs = prepare(data, preparation, saved.corrections, saved.mask)
        settings = complete(saved.method, saved.settings)
        sources = solve_maps(
            saved.fit.model, inputs.normalised, mask=saved.mask, denoise=settings["denoise"]
        )
        kept = _fields(SavedResult, saved, settings=settings)
        del kept["corrections"], kept["mask"]
        result = Result(sources=sources, inputs=inputs, **kept)
        solved.append(Run(run.number, result, run.hidden, run.removed))
    return tuple(solved)


def _measured_again(workspace: Workspace, setups: Sequence[MeasureSetup]) -> Workspace:
    from bss_gui.workflow.measure.maps import measured

    result = workspace.run.result if workspace.run else None
    measurements = tuple(measured(setup, workspace.data, result) for setup in tracked(setups))
    return replace(workspace, measurements=measurements)


def _checked(saved: SavedWorkspace) -> SavedWorkspace:
    """Refuse parts that do not agree with each other, and give the settings their types."""
    data, grid = saved.data, saved.data.shape[1:]
    method_named(saved.method)
    data.check()
    if saved.fit_range is not None and len(saved.fit_range) != 2:
        raise ValueError("the range to fit on has no start and stop")
    saved_files.check_masks([saved.mask, *(region.voxels for region in saved.regions)], grid)
    saved_files.check_colours([region.colour for region in saved.regions])
    if saved.reference is not None and saved.reference.shape[1:] != grid:
        raise ValueError("the reference sources are not on the grid")
    if (classes := saved.classes) and (classes.clusters.shape, classes.clusters.dtype) != (
        grid,
        np.uint8,
    ):
        raise ValueError("the classes are not on the grid")
    for run in saved.runs:
        result = run.result
        saved_files.check_model(result.fit.model, result.method, result.names, result.colours)
        saved_files.check_masks([result.mask, result.fit_mask, result.fit.foreground], grid)
    known = every_setting()
    if unknown := saved.settings.keys() - known.keys():
        raise BssError(f"It has a setting, {min(unknown)!r}, that this version does not know.")
    return replace(
        saved,
        settings={name: known[name].checked(value) for name, value in saved.settings.items()},
    )
