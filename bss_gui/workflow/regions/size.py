"""How large a voxel is."""

import math

import numpy as np

from bss_gui.core.words import counted
from bss_gui.workflow.workspace import Workspace


def spacing_of(workspace: Workspace) -> tuple[float, ...] | None:
    """Millimetres along each grid axis: as typed in, or else as the file gives them."""
    return None if workspace.data.is_signal else workspace.voxel_size or workspace.data.spacing


def voxel_measure(workspace: Workspace) -> tuple[str, float] | None:
    """A column's title and what one voxel adds to it. One slice has an area, not a volume."""
    data, spacing = workspace.data, spacing_of(workspace)
    if spacing is None:
        return None
    edges = np.diag(spacing) if workspace.voxel_size or data.affine is None else data.affine[:3, :3]
    if len(data.grid) == 3 and 1 in data.grid:
        edges = np.delete(edges, data.grid.index(1), axis=1)
    size = math.sqrt(abs(np.linalg.det(edges.T @ edges)))
    return ("Area (mm²)", size) if edges.shape[1] == 2 else ("Volume (mL)", size / 1000)


def extent_text(workspace: Workspace, voxels: int) -> str:
    """Such as "12.4 mL", or "1,830 voxels" while their size is unknown."""
    if (measure := voxel_measure(workspace)) is None:
        return counted(voxels, "voxel")
    size, unit = voxels * measure[1], measure[0].partition("(")[2].rstrip(")")
    return f"{size:,.0f} {unit}" if size >= 100 else f"{size:.3g} {unit}"
