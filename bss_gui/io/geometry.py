"""Helpers for affines and grids, such as testing whether two datasets cover the same voxels."""

from itertools import permutations, product

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import size_text

_TOLERANCE_VOXELS = 0.1  # This allows for the rounding of positions in file headers.


def reversed_axes(affine: np.ndarray) -> np.ndarray:
    """Convert an affine between a file's (x, y, z) order and our (slice, row, column) order."""
    return affine[:, [2, 1, 0, 3]]


def is_usable(affine: np.ndarray) -> bool:
    """Whether the affine is finite and invertible."""
    return bool(np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3)


def is_placed(data: Dataset) -> bool:
    """Whether the data has a known position and orientation in the scanner."""
    return data.affine is not None and data.oriented


def as_volumes(maps: np.ndarray, data: Dataset) -> np.ndarray:
    """The maps as (..., slices, rows, columns), with a slice axis added for 2-D images."""
    return maps if len(data.grid) == 3 else np.expand_dims(maps, -3)


def file_affine(data: Dataset) -> np.ndarray:
    """The affine from (x, y, z) indices to millimetres, or just a scaling if there is none."""
    if data.affine is not None:
        return reversed_axes(data.affine)
    sizes = (*(data.spacing or ())[::-1], 1.0, 1.0, 1.0)[:3]
    return np.diag([*sizes, 1.0])


def matching_view(values: np.ndarray, source: Dataset, target: Dataset) -> np.ndarray | None:
    """`values` (n, *source.grid) on the target's grid, or None if the voxels are not the same.

    Where both have positions, axes are swapped and flipped to agree. Nothing is resampled.
    """
    if source.affine is None or target.affine is None or not (source.oriented and target.oriented):
        has_same_shape = [n for n in source.grid if n > 1] == [n for n in target.grid if n > 1]
        return values.reshape(len(values), *target.grid) if has_same_shape else None
    # The grids match if some permutation and flip maps the target's corners onto the source's.
    corners = np.array(list(product(*[(0, n - 1) for n in target.grid], [1])), float)
    in_source = (corners @ np.linalg.solve(source.affine, target.affine).T)[:, :3]
    for order, flips in product(permutations(range(3)), product((False, True), repeat=3)):
        if tuple(source.grid[axis] for axis in order) != target.grid:
            continue
        expected = np.where(flips, np.subtract(target.grid, 1) - corners[:, :3], corners[:, :3])
        if np.abs(in_source[:, order] - expected).max() < _TOLERANCE_VOXELS:
            permuted = values.transpose(0, *(axis + 1 for axis in order))
            return np.flip(permuted, tuple(axis + 1 for axis in range(3) if flips[axis]))
    return None


def mismatch(name: str, source: Dataset, other_name: str, target: Dataset) -> str:
    """A clause for an error message, which says why `matching_view` returned None."""
    if is_placed(source) and is_placed(target) and sorted(source.grid) == sorted(target.grid):
        return f"The voxels of {name} lie at other positions than those of {other_name}"
    return f"{name} is {size_text(source.grid)}, but {other_name} is {size_text(target.grid)}"


def apply_orientation(pixels: np.ndarray, orientation: int, rows: int) -> np.ndarray:
    """Turn an image upright, given its TIFF or EXIF orientation code (1 to 8).

    `rows` is the index of the row axis, and the column axis follows it.
    """
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(rows, rows + 1)
    if orientation in (3, 4, 7, 8):
        pixels = np.flip(pixels, rows)
    return np.flip(pixels, rows + 1) if orientation in (2, 3, 6, 7) else pixels
