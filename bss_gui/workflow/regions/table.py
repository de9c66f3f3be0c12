"""Statistics of every map, and mean curves, for each region and tissue class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from operator import attrgetter, or_
from typing import Literal

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.workflow.layers import Layer, layers_of
from bss_gui.workflow.measure.curves import Cell, Table, cells
from bss_gui.workflow.regions.maps import values_at
from bss_gui.workflow.regions.size import voxel_measures
from bss_gui.workflow.workspace import Workspace

MASK_LINE_COLOUR = "#8a929c"  # The mask's yellow outline colour would be invisible on paper.
STATISTICS = ("mean", "SD", "median", "Q1", "Q3")
MAX_CHANNEL_COLUMNS = 12  # Data with more channels is shown as a curve, and not as columns.
HISTOGRAM_VALUES = 4096
BLOCK_VOXELS = 1 << 17
PROGRESS_LABEL = "Measuring regions"


@dataclass(frozen=True, eq=False)
class Summary:
    """The statistics of one layer's finite values within a region."""

    count: int
    # They are in the order of `STATISTICS`, with None where there are too few voxels.
    statistics: list[Cell]
    sample: np.ndarray  # Evenly spaced quantiles, for drawing a histogram.


@dataclass(frozen=True, eq=False)
class RegionRow:
    name: str
    colour: str
    kind: Literal["region", "mask", "class"]
    array: np.ndarray  # The region's mask or, for a class, the cluster label of every voxel.
    clusters: tuple[int, ...] = ()  # The cluster labels that belong to a class.
    voxels: int = 0  # The number of voxels.
    summaries: tuple[Summary, ...] = ()  # One for each of the table's layers.

    def inside(self) -> np.ndarray:
        """The region's voxels, as a boolean array on the grid."""
        if not self.clusters:
            return self.array
        return np.asarray(reduce(or_, (self.array == cluster for cluster in self.clusters)))

    def positions(self) -> np.ndarray:
        """The flat indices of the region's voxels."""
        return np.flatnonzero(self.inside())


@dataclass(frozen=True, eq=False)
class RegionTable:
    layers: tuple[Layer, ...]
    rows: tuple[RegionRow, ...]
    voxel_measures: dict[str, float]
    warnings: str = ""  # The measurements' warnings, which are exported beside their numbers.

    @property
    def size_titles(self) -> list[str]:
        return ["Voxels", *self.voxel_measures]

    def sizes(self, row: RegionRow) -> list[Cell]:
        measures = self.voxel_measures.values()
        return [row.voxels, *(float(f"{row.voxels * per_voxel:.6g}") for per_voxel in measures)]

    def wide(self) -> Table:
        """A row for each region and class, with one value to a cell and units in the header."""
        header, rows = self._numbers()
        if not self.warnings:
            return header, rows
        return [*header, "Scan warnings"], [[*row, self.warnings] for row in rows]

    def _numbers(self) -> Table:
        header = ["Region", "Kind", *self.size_titles]
        for layer in self.layers:
            unit = f" ({layer.unit})" if layer.unit else ""
            header += [f"{layer.name} {statistic}{unit}" for statistic in _statistics_of(layer)]
            # A fit fails in some voxels, so the number of valid ones is reported.
            if layer.kind == "measured":
                header.append(f"{layer.name} voxels")
        rows: list[list[Cell]] = []
        for row in self.rows:
            rows.append([row.name, row.kind, *self.sizes(row)])
            for layer, summary in zip(self.layers, row.summaries, strict=True):
                rows[-1] += summary.statistics[: len(_statistics_of(layer))]
                if layer.kind == "measured":
                    rows[-1].append(summary.count)
        return header, rows

    def long(self) -> Table:
        """The table in long format, with a row for each value."""
        header, rows = self._numbers()
        return ["Region", "Quantity", "Value"], [
            [name, quantity, value]
            for name, _, *values in rows
            for quantity, value in zip(header[2:], values, strict=True)
        ]


def _statistics_of(layer: Layer) -> tuple[str, ...]:
    """A membership's mean is the tissue's fraction of the region. Its spread says little."""
    return STATISTICS[:1] if layer.is_membership else STATISTICS


def measure_regions(
    workspace: Workspace, earlier: RegionTable | None = None, rows: Sequence[RegionRow] = ()
) -> RegionTable:
    """Measure `rows`, which by default are the workspace's `unmeasured_rows`.

    Rows of `earlier` are reused, so it must come from the same maps.
    """
    layers, rows = tabled_layers(workspace), list(rows or unmeasured_rows(workspace))
    earlier_rows = {(id(row.array), row.clusters): row for row in (earlier.rows if earlier else ())}
    for i, row in enumerate(tracked(rows)):
        if earlier_row := earlier_rows.get((id(row.array), row.clusters)):
            rows[i] = replace(row, voxels=earlier_row.voxels, summaries=earlier_row.summaries)
        else:
            rows[i] = _measure_row(row, workspace, layers)
    return RegionTable(
        layers, tuple(rows), voxel_measures(workspace), workspace.measurement_warnings
    )


def unmeasured_rows(workspace: Workspace, *, next_mask: bool = False) -> list[RegionRow]:
    """List the rows for the regions, the mask and the classes, without their statistics.

    The mask is the one that the maps were made with or, with `next_mask`, the one for the next run.
    """
    rows = [RegionRow(r.name, r.colour, "region", r.voxels) for r in workspace.regions]
    if (mask := workspace.mask if next_mask else workspace.inputs.mask) is not None:
        rows.append(RegionRow("Mask", MASK_LINE_COLOUR, "mask", mask))
    if classes := workspace.classes:
        taken = {row.name for row in rows}  # A region that is made from a class takes its name.
        for tissue in classes.tissues:
            name = f"{tissue.name} (class)" if tissue.name in taken else tissue.name
            rows.append(RegionRow(name, tissue.colour, "class", classes.clusters, tissue.clusters))
    return rows


def maps_identity(workspace: Workspace) -> tuple[object, ...]:
    """A cache key that is equal for two workspaces whose layers have the same values."""
    fit = workspace.run and workspace.run.result.fit
    return workspace.inputs.corrected, fit, workspace.measurements


def tabled_layers(workspace: Workspace) -> tuple[Layer, ...]:
    data = workspace.data
    is_multi_contrast = data.axis is None and data.n_channels <= MAX_CHANNEL_COLUMNS
    listed_channels = {f"channel/{i}" for i in workspace.inputs.kept_channels if is_multi_contrast}
    layers = layers_of(workspace)
    layers = [layer for layer in layers if layer.kind != "channel" or layer.key in listed_channels]
    # A tissue is described by its intensities and measurements, so those precede the memberships.
    return tuple(sorted(layers, key=attrgetter("is_membership")))


def _measure_row(row: RegionRow, workspace: Workspace, layers: tuple[Layer, ...]) -> RegionRow:
    positions, grid = row.positions(), workspace.data.grid
    starts = range(0, len(positions), BLOCK_VOXELS)
    pieces = [np.unravel_index(positions[i : i + BLOCK_VOXELS], grid) for i in starts]
    layer_groups = [list(layer_group) for _, layer_group in groupby(layers, attrgetter("kind"))]
    summaries = []
    for layer_group in tracked(layer_groups):
        values_by_piece = [
            values_at(workspace, layer_group, piece) for piece in tracked(pieces, PROGRESS_LABEL)
        ]
        for i in tracked(range(len(layer_group)), PROGRESS_LABEL):
            parts = [piece_values[i] for piece_values in values_by_piece]
            summaries.append(_summary(np.concatenate(parts) if parts else np.empty(0)))
    return replace(row, voxels=len(positions), summaries=tuple(summaries))


def _summary(values: np.ndarray) -> Summary:
    values = np.sort(values[np.isfinite(values)]).astype(float)
    count = len(values)
    if count == 0:
        return Summary(0, [None] * len(STATISTICS), values)
    deviation = values.std(ddof=1) if count > 1 else np.nan
    # The values are already sorted, so interpolating here is faster than calling `np.quantile`.
    fractions, lower_indices = np.modf(np.array([0.5, 0.25, 0.75]) * (count - 1))
    lower, upper = (values.take(lower_indices.astype(int) + step, mode="clip") for step in (0, 1))
    quartiles = lower + fractions * (upper - lower)
    ranks = np.linspace(0, count - 1, min(count, HISTOGRAM_VALUES)).round().astype(int)
    return Summary(count, cells(np.array([values.mean(), deviation, *quartiles])), values[ranks])


@dataclass(frozen=True, eq=False)
class RegionCurves:
    data: Dataset  # The dataset that the curves were read from.
    regions: tuple[RegionRow, ...]  # In the order of the table.
    values: np.ndarray  # (channels, regions). NaN for an empty region.


def mean_curves(workspace: Workspace, rows: Sequence[RegionRow] = ()) -> RegionCurves:
    """The mean curves of the corrected channels, for the rows of the region table."""
    data, rows = workspace.inputs.corrected, rows or unmeasured_rows(workspace)
    curves = np.empty((data.n_channels, len(rows)))
    for i, row in enumerate(tracked(rows, PROGRESS_LABEL)):
        curves[:, i] = mean_curve(data, row.positions())
    return RegionCurves(data, tuple(rows), curves)
