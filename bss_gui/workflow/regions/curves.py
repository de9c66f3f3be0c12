"""The mean of each channel within each region and class."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.dataset import CHUNK_VALUES, Dataset
from bss_gui.core.progress import tracked
from bss_gui.workflow.regions.table import STEP, RegionRow, blank_rows
from bss_gui.workflow.workspace import Workspace


@dataclass(frozen=True, eq=False)
class RegionCurves:
    data: Dataset  # Whose channels they are over.
    regions: tuple[RegionRow, ...]  # In the order of the table.
    values: np.ndarray  # (channels, regions). NaN for an empty region.


def mean_curves(workspace: Workspace) -> RegionCurves:
    """Of the data as loaded, or as lined up by the run if that left it in signal units."""
    data, rows = workspace.data, blank_rows(workspace)
    if run := workspace.run:
        corrections = run.result.corrections
        data = run.result.prepared if corrections.motion and corrections.keeps_units else data
    sums, counts = np.zeros((2, data.n_channels, len(rows)))
    size = max(CHUNK_VALUES // data.n_channels, 256)
    for i, row in enumerate(tracked(rows)):
        positions = row.positions()
        starts = range(0, len(positions), size)
        for start in tracked(starts, STEP):
            values = data.samples(positions[start : start + size], float)
            finite = np.isfinite(values)
            sums[:, i] += values.sum(1, where=finite)
            counts[:, i] += finite.sum(1)
    return RegionCurves(data, tuple(rows), sums / np.where(counts > 0, counts, np.nan))
