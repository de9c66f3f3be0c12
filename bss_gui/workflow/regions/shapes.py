"""Binary morphology and connected components, computed within a region's bounding box."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked

Box = tuple[slice, ...]
# A distance transform needs about 50 bytes per voxel, so it is computed in slabs.
SLAB_VOXELS = 1 << 19


def largest_part(voxels: np.ndarray) -> np.ndarray:
    box, labels, sizes = _label_components(voxels)
    return _uncrop(labels == sizes[1:].argmax() + 1, box, voxels)


def large_parts(voxels: np.ndarray, min_voxels: int) -> np.ndarray:
    box, labels, sizes = _label_components(voxels)
    return _uncrop((sizes >= max(min_voxels, 1))[labels], box, voxels)


def parts_at(voxels: np.ndarray, positions: Sequence[tuple[int, ...]]) -> np.ndarray:
    box, labels, sizes = _label_components(voxels)
    kept = np.zeros(len(sizes), bool)
    for position in positions:
        box_position = [index - side.start for index, side in zip(position, box, strict=False)]
        if len(box_position) == labels.ndim and all(
            0 <= index < size for index, size in zip(box_position, labels.shape, strict=True)
        ):
            kept[labels[tuple(box_position)]] = True
    kept[0] = False
    if not kept.any():
        raise BssError("The clicked voxel is not selected. Click on the part to keep.")
    return _uncrop(kept[labels], box, voxels)


def within_distance(
    voxels: np.ndarray, seeds: Sequence[tuple[int, ...]], distance: float, spacing: Sequence[float]
) -> np.ndarray:
    """Keep the voxels within a Euclidean distance of a seed, in the units of `spacing`."""
    kept = np.zeros_like(voxels)
    for seed in seeds:
        axes = zip(seed, voxels.shape, spacing, strict=True)
        offsets = [np.abs(np.arange(size) - centre) * step for centre, size, step in axes]
        near_indices = [np.flatnonzero(axis_offsets <= distance) for axis_offsets in offsets]
        squares = np.ix_(*(lengths[lengths <= distance] ** 2 for lengths in offsets))
        kept[np.ix_(*near_indices)] |= sum(squares) <= distance**2
    return kept & voxels


def without_holes(voxels: np.ndarray, normal: int | None) -> np.ndarray:
    """Fill the holes in each slice perpendicular to the axis `normal`.

    Unlike filling in 3-D, this also fills a core that is open towards the next slice.
    """
    box = _bounding_box(voxels)
    in_plane = ndimage.generate_binary_structure(voxels.ndim, 1)
    if normal is not None:
        np.moveaxis(in_plane, normal, 0)[::2] = False
    background, count = ndimage.label(~voxels[box], in_plane)
    touches_border = np.zeros(count + 1, bool)
    for axis in set(range(voxels.ndim)) - {normal}:
        touches_border[background.take([0, -1], axis)] = True
    touches_border[0] = False
    return _uncrop(~touches_border[background], box, voxels)


def with_margin(voxels: np.ndarray, distance: float, spacing: Sequence[float]) -> np.ndarray:
    """Dilate by a Euclidean distance in the units of `spacing`, or erode if it is negative."""
    # The tolerance ensures that a margin of one voxel is not lost to a rounded voxel size.
    radius = abs(distance) * 1.001
    halos = [int(radius / size) + 1 for size in spacing]
    box = _bounding_box(voxels, halos)
    # Dilation can change the voxels outside the region, and erosion those inside. Each is changed
    # if it lies within the radius of a voxel of the other kind.
    changeable = ~voxels[box] if distance > 0 else voxels[box]
    is_beyond_radius = np.ones(changeable.shape, bool)
    slab_depth = max(SLAB_VOXELS // changeable[0].size, 2 * halos[0])
    for start in tracked(range(0, len(changeable), slab_depth), "Finding the margin"):
        leading_halo = min(halos[0], start)
        slab = changeable[start - leading_halo : start + slab_depth + halos[0]]
        if not slab.all():
            distances = ndimage.distance_transform_edt(slab, spacing)
            is_beyond_radius[start : start + slab_depth] = (
                distances[leading_halo : leading_halo + slab_depth] > radius
            )
    return _uncrop(~is_beyond_radius if distance > 0 else is_beyond_radius, box, voxels)


def _label_components(voxels: np.ndarray) -> tuple[Box, np.ndarray, np.ndarray]:
    """Return the bounding box, the face-connected component labels in it, and their sizes."""
    box = _bounding_box(voxels)
    labels = ndimage.label(voxels[box])[0]
    return box, labels, np.bincount(labels[voxels[box]], minlength=2)


def _bounding_box(voxels: np.ndarray, margins: Sequence[int] = (0, 0, 0)) -> Box:
    sides = []
    for axis, margin in zip(range(voxels.ndim), margins, strict=False):
        occupied = np.flatnonzero(voxels.any(tuple(set(range(voxels.ndim)) - {axis})))
        first, last = occupied[[0, -1]].tolist() if len(occupied) else (0, 0)
        sides.append(slice(max(first - margin, 0), last + margin + 1))
    return tuple(sides)


def _uncrop(cropped: np.ndarray, box: Box, template: np.ndarray) -> np.ndarray:
    whole = np.zeros(template.shape, bool)
    whole[box] = cropped
    return whole
