"""Writing a result to a folder."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, report_progress, reporting_to, tracked
from bss_gui.core.result import Result
from bss_gui.io import streams
from bss_gui.io.atomic import staging
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.formats.outputs import (
    MIXING_NAME,
    RECIPE_NAME,
    REPORT_NAME,
    Output,
    last_export_in,
    output_for,
    refuse_inputs,
    results_in,
)
from bss_gui.workflow.cleaning import write_cleaned
from bss_gui.workflow.figure.layout import FORMATS
from bss_gui.workflow.figure.panels import possible_part
from bss_gui.workflow.measure.writing import write_measurement
from bss_gui.workflow.recipe.file import procedure_of
from bss_gui.workflow.regions.files import write_regions
from bss_gui.workflow.report.identity import is_outdated
from bss_gui.workflow.shares import share_maps
from bss_gui.workflow.workspace import Work, Workspace, as_workspace


class ResultsExist(BssError):
    """The folder holds an earlier export, and replacing it was not asked for."""


def export(
    result: Work,
    folder: str | PathLike[str],
    *,
    format: str | None = None,
    sources: Sequence[int] | int | None = None,
    shares: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Write the maps, mixing.csv and recipe.json, and return the files, the maps first.

    The folder gets the whole export or stays as it was.

    Args:
        result: That of `separate` or `quantify`, or a project with all that it holds.
        folder: Where to write. It is made if need be.
        format: Such as "nifti", "tiff" or "csv". By default, the one that keeps most of the data.
        sources: Those to write, counted from 1. By default, all.
        shares: Write shares of the signal in place of amounts.
        overwrite: Replace an earlier export there, and remove a report of other results.
        progress: Called with the share done and the step under way.

    Example:
        >>> [file.name for file in export(separate(example("head")), "maps")]
        ['sources.nii.gz', 'mixing.csv', 'recipe.json']
    """
    with reporting_to(progress):
        workspace, folder = as_workspace(result), Path(folder).expanduser()
        output, run = output_for(workspace.data, format), workspace.run
        picked = _picked(sources, len(run.result.names)) if run else []
        earlier = results_in(folder)
        refuse_inputs(earlier, workspace.data)
        if earlier and not overwrite:
            raise ResultsExist(
                f"{folder} already holds results ({earlier[0].name}). Choose another folder, or "
                "replace them with --overwrite."
            )
        recipe = procedure_of(workspace)
        stale = last_export_in(folder)
        if earlier and is_outdated(folder / REPORT_NAME, workspace):
            stale.append(folder / REPORT_NAME)
        with staging(folder, stale, RECIPE_NAME) as stage:
            if run:
                maps = _maps(run.result, picked, shares)
                _write_maps(maps, run.result, picked, shares, output, stage)
                if (mixing := run.result.mixing) is not None:
                    _write_mixing(run.result, mixing, picked, stage / MIXING_NAME)
            separated = results_in(stage)
            _write_further(workspace, format, stage)
            names = [file.name for file in results_in(stage)]
            further = tuple(name for name in names if stage / name not in separated)
            (stage / RECIPE_NAME).write_text(
                replace(recipe, further_files=further).text(), encoding="utf-8"
            )
        return [folder / name for name in (*names, RECIPE_NAME)]


def _write_further(workspace: Workspace, format: str | None, stage: Path) -> None:
    result = workspace.run.result if workspace.run else None
    for measurement in tracked(workspace.measurements):
        regions = workspace.regions
        write_measurement(measurement, stage, result=result, regions=regions, format=format)
    if (run := workspace.run) and run.removed:
        write_cleaned(run.result, run.removed, stage, format)
    write_regions(workspace, stage)
    if layout := possible_part(workspace):
        from bss_gui.workflow.figure.drawing import save_figure

        path = stage / f"figure{FORMATS[layout.format]}"
        save_figure(workspace, layout, path)


def _picked(sources: Sequence[int] | int | None, count: int) -> list[int]:
    numbers = list(range(1, count + 1) if sources is None else dict.fromkeys(np.ravel(sources)))
    if not numbers or any(number not in range(1, count + 1) for number in numbers):
        raise BssError(f"Choose the sources to export by their numbers, from 1 to {count}.")
    return [int(number) - 1 for number in numbers]


def _maps(result: Result, picked: list[int], shares: bool) -> np.ndarray:
    sources = result.sources
    if not shares and picked == list(range(len(sources))):
        return sources.astype(np.float32, copy=False)
    maps = np.empty((len(picked), *sources.shape[1:]), np.float32)
    for share, index in streams.pieces(maps.shape[1:], sources.itemsize * len(sources)):
        report_progress(share, "Gathering the maps")
        maps[:, *index] = (share_maps(result, index) if shares else sources[:, *index])[picked]
    return maps


def _write_maps(
    maps: np.ndarray, result: Result, picked: list[int], shares: bool, output: Output, stage: Path
) -> None:
    names = [result.names[i] + " (share)" * shares for i in picked]
    target = stage if output.many_files else stage / f"sources{output.suffix}"
    output.writer()(maps, names, result.data, target)
    if output.key == "png":
        from bss_gui.io.formats.pictures.writer import write_composite

        colours = [result.colours[i] for i in picked]
        write_composite(maps, colours, result.data, stage)
    if shares:  # So that a share never passes for an amount.
        for file in list(stage.glob("sources*")):
            file.rename(stage / file.name.replace("sources", "shares", 1))


def _write_mixing(result: Result, mixing: np.ndarray, picked: list[int], path: Path) -> None:
    data = result.prepared
    columns: list[tuple[str, Sequence[Any]]] = [("Channel", data.channel_names)]
    if data.axis:
        columns.append((data.axis.label, data.axis.values))
    columns += [(result.names[i], mixing[:, i].tolist()) for i in picked]
    header, values = zip(*columns, strict=True)
    write_csv(path, header, zip(*values, strict=True))
