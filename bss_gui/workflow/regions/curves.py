"""The mean of each channel within each region and class."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.workflow.regions.table import STEP, RegionRow, blank_rows
from bss_gui.workflow.workspace import Workspace


@dataclass(frozen=True, eq=False)
class RegionCurves:
    data: Dataset  # Whose channels they are over.
    regions: tuple[RegionRow, ...]  # In the order of the table.
    values: np.ndarray  # (channels, regions). NaN for an empty region.


def mean_curves(workspace: Workspace) -> RegionCurves:
    """The mean curves of the corrected channels, for the rows of the region table."""
    data, rows = workspace.inputs.corrected, blank_rows(workspace)
    curves = np.empty((data.n_channels, len(rows)))
    for i, row in enumerate(tracked(rows, STEP)):
        curves[:, i] = mean_curve(data, row.positions())
    return RegionCurves(data, tuple(rows), curves)
