"""The physical size of voxels, and the volume or area of a region."""

import math

import numpy as np

from bss_gui.core.formatting import counted
from bss_gui.workflow.workspace import Workspace

VOLUME, AREA = "Volume (mL)", "Area (mm²)"


def spacing_of(workspace: Workspace) -> tuple[float, ...] | None:
    """The voxel size in millimetres on each grid axis, as entered by the user or from the file."""
    return None if workspace.data.is_signal else workspace.voxel_size or workspace.data.spacing


def voxel_measures(workspace: Workspace) -> dict[str, float]:
    """The volume and area of one voxel, by column title.

    A 3-D scan has only the volume, a 2-D image only the area, and a single slice has both.
    """
    data, spacing = workspace.data, spacing_of(workspace)
    if spacing is None:
        return {}
    edges = np.diag(spacing) if workspace.voxel_size or data.affine is None else data.affine[:3, :3]
    if len(data.grid) == 2:
        return {AREA: _parallelotope_volume(edges)}
    measures = {VOLUME: _parallelotope_volume(edges) / 1000}
    if 1 in data.grid:
        measures[AREA] = _parallelotope_volume(np.delete(edges, data.grid.index(1), axis=1))
    return measures


def _parallelotope_volume(edges: np.ndarray) -> float:
    return math.sqrt(abs(np.linalg.det(edges.T @ edges)))


def extent_text(workspace: Workspace, voxels: int) -> str:
    """Format a region's size, such as "12.4 mL", or "1,830 voxels" without a voxel size."""
    if not (measures := voxel_measures(workspace)):
        return counted(voxels, "voxel")
    title, size_per_voxel = measures.popitem()
    size, unit = voxels * size_per_voxel, title.partition("(")[2].rstrip(")")
    return f"{size:,.0f} {unit}" if size >= 100 else f"{size:.3g} {unit}"
