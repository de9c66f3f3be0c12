"""Morphology on a region's voxels. Each function works within the region's bounding box."""

from collections.abc import Sequence
from operator import contains

import numpy as np
from scipy import ndimage

from bss_gui.core.errors import BssError

Box = tuple[slice, ...]


def largest_part(voxels: np.ndarray) -> np.ndarray:
    """Voxels are of one part if they share a face."""
    box = _box(voxels)
    parts = ndimage.label(voxels[box])[0]
    sizes = np.bincount(parts[voxels[box]], minlength=2)
    return _placed(parts == sizes[1:].argmax() + 1, box, voxels)


def part_at(voxels: np.ndarray, position: tuple[int, ...]) -> np.ndarray:
    on_grid = len(position) == voxels.ndim and all(
        map(contains, map(range, voxels.shape), position)
    )
    if not on_grid or not voxels[position]:
        raise BssError("The clicked voxel is not selected. Click on the part to keep.")
    box = _box(voxels)
    parts = ndimage.label(voxels[box])[0]
    within = tuple(at - side.start for at, side in zip(position, box, strict=True))
    return _placed(parts == parts[within], box, voxels)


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
    box = _box(voxels, [int(reach / size) + 1 for size in spacing])
    others = ~voxels[box] if distance > 0 else voxels[box]
    if others.all():
        return voxels
    beyond = ndimage.distance_transform_edt(others, spacing) > reach
    return _placed(~beyond if distance > 0 else beyond, box, voxels)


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
