"""Reads map values for region statistics, with NaN where the separation has no solution."""

from collections.abc import Sequence

import numpy as np

from bss_gui.core.progress import tracked
from bss_gui.io import streams
from bss_gui.workflow.derived_maps import share_maps
from bss_gui.workflow.layers import Index, Layer, layer_named
from bss_gui.workflow.styles import layer_index
from bss_gui.workflow.workspace import Workspace


def values_at(workspace: Workspace, layers: Sequence[Layer], index: Index) -> list[np.ndarray]:
    """Read layers of one kind at a grid index.

    They are read together, because computing one source's share of the signal computes them all.
    """
    kind = layers[0].kind
    if kind not in ("source", "share") or workspace.run is None:
        return [layer.read(index) for layer in layers]
    result = workspace.run.result
    maps = 100 * share_maps(result, index) if kind == "share" else result.sources[:, *index]
    inside = np.ones(maps.shape[1:], bool) if result.mask is None else result.mask[index]
    is_missing = inside & ~maps.any(0)
    # The maps are all 0 where the data is missing. Abundances can also truly be 0, so for them the
    # data is checked too.
    if kind == "source" and not layers[0].is_membership and is_missing.any():
        is_missing[is_missing.copy()] = ~np.isfinite(
            result.prepared.stored[:, *index][:, is_missing]
        ).all(0)
    return [np.where(inside & ~is_missing, maps[layer_index(layer)], np.nan) for layer in layers]


def whole_map(workspace: Workspace, key: str) -> np.ndarray:
    """Read a whole layer as float32, with the shape of the grid."""
    layer, values = layer_named(workspace, key), np.empty(workspace.data.grid, np.float32)
    for index in tracked(grid_blocks(workspace), f"Reading {layer.name}"):
        values[index] = values_at(workspace, [layer], index)[0]
    return values


def grid_blocks(workspace: Workspace) -> list[Index]:
    """Indices that divide the grid into blocks of limited memory."""
    n_maps = len(workspace.run.result.sources) if workspace.run else 1
    bytes_per_voxel = n_maps * np.dtype(np.float32).itemsize
    return [index for _, index in streams.pieces(workspace.data.grid, bytes_per_voxel)]
