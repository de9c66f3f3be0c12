"""The per-subject statistics and source curves that a study compares."""

from dataclasses import replace

import numpy as np

from bss_gui.core.result import Result
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.workflow.derived_maps import shares_of
from bss_gui.workflow.measure.curves import Cell, cells
from bss_gui.workflow.measure.numbers import source_numbers
from bss_gui.workflow.regions.table import RegionTable
from bss_gui.workflow.workspace import Workspace

MAX_CURVE_VALUES = 1_000_000  # Curves are averaged over a sample of at most this many values.
MIN_DOMINATED_VOXELS = 5  # Noise can make an absent source dominate a few voxels.


def subject_curves(result: Result) -> np.ndarray | None:
    """The curve of each source in this subject, as (channels, sources) with a peak of 1.

    These are the fitted signatures or, if the signatures were given, the mean curves of the voxels
    that each source dominates. A source that dominates too few voxels gets NaN.
    """
    curves, data = result.mixing, result.prepared
    if curves is not None and result.adjusted and result.fit.model.gives_abundances:
        positions = spread_positions(
            result.subject, data.n_samples, MAX_CURVE_VALUES // data.n_channels
        )
        sources = result.sources.reshape(len(result.sources), -1)[:, positions]
        values = data.samples(positions, float)
        values[~np.isfinite(values).any(1)] = 0
        dominated = (shares_of(sources, curves) > 0.5) & np.isfinite(values).all(0)
        sums = np.where(np.isfinite(values), values, 0) @ dominated.T
        curves = np.where(dominated.sum(1) >= MIN_DOMINATED_VOXELS, sums, np.nan)
    return None if curves is None else curves / np.maximum(np.abs(curves).max(0), 1e-300)


def region_sizes(table: RegionTable, *, classes: bool) -> dict[str, Cell]:
    """The volume or area of each region and class, or its voxels if their size is unknown."""
    title = table.size_titles[-1]
    title = title[0].lower() + title[1:]
    rows = (row for row in table.rows if row.kind == "region" or (classes and row.kind == "class"))
    return {f"{row.name} {title}": table.sizes(row)[-1] for row in rows}


def map_medians(workspace: Workspace) -> dict[str, Cell]:
    medians: dict[str, Cell] = {}
    for measurement in workspace.measurements:
        for quantity in measurement.fitter.quantities:
            values = measurement.maps[quantity.name]
            finite = values[np.isfinite(values)]
            median = np.median(finite) if len(finite) else None
            medians[f"Median {quantity.title}"] = _rounded(median)
    return medians


def source_columns(
    workspace: Workspace, curves: np.ndarray | None, similarities: list[float]
) -> dict[str, Cell]:
    """The summary's columns for each source. `curves` comes from `subject_curves`."""
    assert workspace.run is not None
    result = workspace.run.result
    columns: dict[str, list[Cell]] = {}
    if result.fit.model.gives_abundances and curves is not None:
        foreground = True if result.subject is None else result.subject
        means = np.array([source.mean(dtype=float, where=foreground) for source in result.sources])
        columns["share (%)"] = cells(100 * shares_of(means[:, None], result.mixing)[:, 0])
        columns |= _curve_numbers(workspace, result, curves) | {"mean": cells(means)}
    if similarities:
        columns["similarity"] = [*similarities]
    return {
        f"{name} {title}": _rounded(value)
        for title, values in columns.items()
        for name, value in zip(_unique_names(result.names), values, strict=True)
    }


def _curve_numbers(
    workspace: Workspace, result: Result, curves: np.ndarray
) -> dict[str, list[Cell]]:
    """Measure the subject's own curves, since shared signatures are equal for all subjects."""
    assert result.mixing is not None
    present = np.isfinite(curves).all(0)
    model = result.fit.model.with_mixing(np.where(present, curves, result.mixing))
    subject_result = replace(result, fit=replace(result.fit, model=model))
    columns: dict[str, list[Cell]] = {}
    for measurement in workspace.measurements or [None]:
        rows = source_numbers(subject_result, measurement)
        for quantity in rows[0].quantities if rows else ():
            columns[quantity.title] = [
                row.numbers[quantity.name].value if is_present else None
                for row, is_present in zip(rows, present, strict=True)
            ]
    return columns


def _rounded(value: Cell) -> Cell:
    return None if value is None else float(f"{value:.6g}")


def _unique_names(names: tuple[str, ...]) -> list[str]:
    return [f"{name} ({i + 1})" if names.count(name) > 1 else name for i, name in enumerate(names)]
