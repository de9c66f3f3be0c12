"""Morphology on a region's voxels. Each function works within the region's bounding box."""

from collections.abc import Sequence
from operator import contains

import numpy as np
from scipy import ndimage

from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked

Box = tuple[slice, ...]
SLAB_VOXELS = 1 << 19  # A distance transform takes some 50 bytes for each.


def largest_part(voxels: np.ndarray) -> np.ndarray:
    box, parts, sizes = _parts(voxels)
    return _placed(parts == sizes[1:].argmax() + 1, box, voxels)


def large_parts(voxels: np.ndarray, least: int) -> np.ndarray:
    box, parts, sizes = _parts(voxels)
    return _placed((sizes >= max(least, 1))[parts], box, voxels)


def parts_at(voxels: np.ndarray, positions: Sequence[tuple[int, ...]]) -> np.ndarray:
    box, parts, sizes = _parts(voxels)
    kept = np.zeros(len(sizes), bool)
    for position in positions:
        within = [at - side.start for at, side in zip(position, box, strict=False)]
        if len(within) == parts.ndim and all(map(contains, map(range, parts.shape), within)):
            kept[parts[tuple(within)]] = True
    kept[0] = False
    if not kept.any():
        raise BssError("The clicked voxel is not selected. Click on the part to keep.")
    return _placed(kept[parts], box, voxels)


def without_holes(voxels: np.ndarray, normal: int | None) -> np.ndarray:
    """Fills what the region encloses in each slice across `normal`.

    That takes in every cavity, and also a core that is open only towards the next slice.
    """
    box = _box(voxels)
    in_plane = ndimage.generate_binary_structure(voxels.ndim, 1)
    if normal is not None:
        np.moveaxis(in_plane, normal, 0)[::2] = False
    gaps, count = ndimage.label(~voxels[box], in_plane)
    is_open = np.zeros(count + 1, bool)
    for axis in set(range(voxels.ndim)) - {normal}:
        is_open[gaps.take([0, -1], axis)] = True
    is_open[0] = False
    return _placed(~is_open[gaps], box, voxels)


def with_margin(voxels: np.ndarray, distance: float, spacing: Sequence[float]) -> np.ndarray:
    """Adds the voxels within `distance` of the region, or takes those that near its outside."""
    # Sizes in files are rounded, and a margin of one voxel must reach the next.
    reach = abs(distance) * 1.001
    halos = [int(reach / size) + 1 for size in spacing]
    box = _box(voxels, halos)
    others = ~voxels[box] if distance > 0 else voxels[box]
    beyond = np.ones(others.shape, bool)
    depth = max(SLAB_VOXELS // others[0].size, 2 * halos[0])
    for start in tracked(range(0, len(others), depth), "Finding the margin"):
        before = min(halos[0], start)
        slab = others[start - before : start + depth + halos[0]]
        if not slab.all():
            distances = ndimage.distance_transform_edt(slab, spacing)
            beyond[start : start + depth] = distances[before : before + depth] > reach
    return _placed(~beyond if distance > 0 else beyond, box, voxels)


def _parts(voxels: np.ndarray) -> tuple[Box, np.ndarray, np.ndarray]:
    """The box, its voxels' parts from 1, and their sizes. Voxels connect by their faces."""
    box = _box(voxels)
    parts = ndimage.label(voxels[box])[0]
    return box, parts, np.bincount(parts[voxels[box]], minlength=2)


def _box(voxels: np.ndarray, margins: Sequence[int] = (0, 0, 0)) -> Box:
    sides = []
    for axis, margin in zip(range(voxels.ndim), margins, strict=False):
        held = np.flatnonzero(voxels.any(tuple(set(range(voxels.ndim)) - {axis})))
        first, last = held[[0, -1]].tolist() if len(held) else (0, 0)
        sides.append(slice(max(first - margin, 0), last + margin + 1))
    return tuple(sides)


def _placed(inside: np.ndarray, box: Box, like: np.ndarray) -> np.ndarray:
    whole = np.zeros(like.shape, bool)
    whole[box] = inside
    return whole
