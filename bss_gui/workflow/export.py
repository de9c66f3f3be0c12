"""Exports a result or a whole project to a folder."""

from collections.abc import Sequence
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
from bss_gui.io.export_folder import (
    MIXING_NAME,
    RECIPE_NAME,
    REPORT_NAME,
    TISSUES_NAME,
    VERDICT_NAME,
    exported_files,
    files_in,
    results_in,
    with_file_list,
)
from bss_gui.io.formats.outputs import Output, output_for
from bss_gui.io.formats.recordings import obsolete_tables
from bss_gui.io.inputs import refuse_inputs
from bss_gui.workflow.cleaning import Sources, cleaned_name, source_indices, write_cleaned
from bss_gui.workflow.derived_maps import share_maps
from bss_gui.workflow.figure.layout import FORMATS
from bss_gui.workflow.figure.panels import drawable_layout
from bss_gui.workflow.measure.writing import write_measurement
from bss_gui.workflow.recipe.file import recipe_text, record_plan
from bss_gui.workflow.regions.files import write_regions
from bss_gui.workflow.report.page import has_outdated_report, write_report
from bss_gui.workflow.source_tables import tissue_table, verdict_table
from bss_gui.workflow.workspace import Work, Workspace, as_workspace


class ResultsExist(BssError):
    """The folder holds an earlier export, and replacing it was not asked for."""


def export(
    result: Work,
    folder: str | PathLike[str],
    *,
    format: str | None = None,
    sources: Sources | None = None,
    shares: bool = False,
    report: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Write the maps, mixing.csv, verdict.csv and recipe.json, and return the files in order.

    The folder either receives the whole export or stays as it was. No file that was read as an
    input is ever replaced or deleted.

    Args:
        result: The result of `separate`, `quantify` or `classify`, or a project.
        folder: Where to write. It is created if necessary.
        format: Such as "nifti", "tiff" or "csv". The default suits the kind of data.
        sources: The sources to write, by name or by number counted from 1. By default, all.
        shares: Write each source's fraction of the signal instead of its abundance.
        report: Write report.html too.
        overwrite: Replace an earlier export there, and remove a report of other results.
        progress: Called with the fraction done and the name of the current step.

    Example:
        >>> [file.name for file in export(separate(example("head")), "maps")]
        ['sources.nii.gz', 'mixing.csv', 'verdict.csv', 'recipe.json']
    """
    with reporting_to(progress):
        workspace, folder = as_workspace(result), Path(folder).expanduser()
        output, run = output_for(workspace.data, format), workspace.run
        selected = _selected_sources(sources, run.result.names) if run else []
        _check_destination(folder, workspace, report, overwrite)
        stale = _stale_files(folder, workspace, format)
        with staging(folder, inputs=workspace.data, stale=stale, manifest=RECIPE_NAME) as stage:
            if run:
                _write_maps(run.result, selected, shares, output, stage)
                _write_mixing(run.result, selected, stage / MIXING_NAME)
                write_csv(stage / VERDICT_NAME, *verdict_table(run.result, selected))
            if tissues := tissue_table(workspace, selected):
                write_csv(stage / TISSUES_NAME, *tissues)
            _write_derived_outputs(workspace, format, stage)
            names = [file.name for file in files_in(stage)] + [RECIPE_NAME]
            if report:
                write_report(workspace, stage / REPORT_NAME)
                names.append(REPORT_NAME)
            recipe = with_file_list(recipe_text(record_plan(workspace)), names)
            (stage / RECIPE_NAME).write_text(recipe, encoding="utf-8")
        return [folder / name for name in names]


def _check_destination(folder: Path, workspace: Workspace, report: bool, overwrite: bool) -> None:
    existing = results_in(folder)
    # An input file that is named like a result would later be mistaken for part of the export.
    refuse_inputs(existing, workspace.data.origin.files)
    if report and (folder / REPORT_NAME).is_file():
        existing.append(folder / REPORT_NAME)
    if existing and not overwrite:
        raise ResultsExist(
            f"{folder} already holds results ({existing[0].name}). Choose another folder, or "
            "replace them with --overwrite."
        )


def _stale_files(folder: Path, workspace: Workspace, format: str | None) -> list[Path]:
    """The earlier export, and any other files that would misdescribe the new one."""
    stale, data = exported_files(folder), workspace.data
    if stale and has_outdated_report(folder, workspace):
        stale.append(folder / REPORT_NAME)
    if workspace.run and workspace.run.removed:
        stale += obsolete_tables(data, folder / cleaned_name(data, format))
    return stale


def _write_derived_outputs(workspace: Workspace, format: str | None, stage: Path) -> None:
    """Write whichever of the measurements, cleaned data, regions and figure the workspace has."""
    result = workspace.run.result if workspace.run else None
    for measurement in tracked(workspace.measurements):
        regions = workspace.regions
        write_measurement(measurement, stage, result=result, regions=regions, format=format)
    if (run := workspace.run) and run.removed:
        write_cleaned(run.result, run.removed, stage, format)
    write_regions(workspace, stage)
    if layout := drawable_layout(workspace):
        from bss_gui.workflow.figure.drawing import save_figure

        save_figure(workspace, layout, stage / f"figure{FORMATS[layout.format]}")


def _selected_sources(sources: Sources | None, names: Sequence[str]) -> list[int]:
    if sources is None:
        return list(range(len(names)))
    if not (indices := source_indices(sources, names, first=1)):
        raise BssError(f"Choose at least one source, by name or by number from 1 to {len(names)}.")
    return indices


def _maps(result: Result, selected: list[int], shares: bool) -> np.ndarray:
    """The values to write, as float32 of shape (selected sources, *grid)."""
    sources = result.sources
    if not shares and selected == list(range(len(sources))):
        return sources.astype(np.float32, copy=False)
    maps = np.empty((len(selected), *sources.shape[1:]), np.float32)
    for done, index in streams.pieces(maps.shape[1:], sources.itemsize * len(sources)):
        report_progress(done, "Gathering the maps")
        maps[:, *index] = (share_maps(result, index) if shares else sources[:, *index])[selected]
    return maps


def _write_maps(
    result: Result, selected: list[int], shares: bool, output: Output, stage: Path
) -> None:
    maps = _maps(result, selected, shares)
    names = [f"{result.names[i]} (share)" if shares else result.names[i] for i in selected]
    target = stage if output.many_files else stage / f"sources{output.suffix}"
    output.writer()(maps, names, result.data, target)
    if output.key == "nrrd" and len(maps) > 1:
        # ITK and 3D Slicer open the 4-D file as a vector image, so each map is also saved alone.
        for number, (values, name) in enumerate(zip(maps, names, strict=True), 1):
            output.writer()(values[None], [name], result.data, stage / f"sources_{number}.nrrd")
    if output.key == "png":
        from bss_gui.io.formats.bitmaps import write_composite

        write_composite(maps, [result.colours[i] for i in selected], result.data, stage)
    if shares:  # The file name keeps fractions from being mistaken for abundances.
        for file in list(stage.glob("sources*")):
            file.rename(stage / file.name.replace("sources", "shares", 1))


def _write_mixing(result: Result, selected: list[int], path: Path) -> None:
    """Write the mixing matrix with a row for each channel. A nonlinear model has none."""
    data, mixing = result.prepared, result.mixing
    if mixing is None:
        return
    columns: list[tuple[str, Sequence[Any]]] = [("Channel", data.channel_names)]
    if data.axis:
        columns.append((data.axis.label, data.axis.values))
    columns += [(result.names[i], mixing[:, i].tolist()) for i in selected]
    header, values = zip(*columns, strict=True)
    write_csv(path, header, zip(*values, strict=True))
