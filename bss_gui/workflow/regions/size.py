"""How large a voxel is."""

import math

import numpy as np

from bss_gui.core.words import counted
from bss_gui.workflow.workspace import Workspace

VOLUME, AREA = "Volume (mL)", "Area (mm²)"


def spacing_of(workspace: Workspace) -> tuple[float, ...] | None:
    """Millimetres along each grid axis: as typed in, or else as the file gives them."""
    return None if workspace.data.is_signal else workspace.voxel_size or workspace.data.spacing


def voxel_measures(workspace: Workspace) -> dict[str, float]:
    """Columns' titles, and what one voxel adds to each. One slice has an area, which comes last."""
    data, spacing = workspace.data, spacing_of(workspace)
    if spacing is None:
        return {}
    edges = np.diag(spacing) if workspace.voxel_size or data.affine is None else data.affine[:3, :3]
    if len(data.grid) == 2:
        return {AREA: _spanned(edges)}
    measures = {VOLUME: _spanned(edges) / 1000}
    if 1 in data.grid:
        measures[AREA] = _spanned(np.delete(edges, data.grid.index(1), axis=1))
    return measures


def _spanned(edges: np.ndarray) -> float:
    return math.sqrt(abs(np.linalg.det(edges.T @ edges)))


def extent_text(workspace: Workspace, voxels: int) -> str:
    """Such as "12.4 mL", or "1,830 voxels" while their size is unknown."""
    if not (measures := voxel_measures(workspace)):
        return counted(voxels, "voxel")
    title, each = measures.popitem()
    size, unit = voxels * each, title.partition("(")[2].rstrip(")")
    return f"{size:,.0f} {unit}" if size >= 100 else f"{size:.3g} {unit}"
