"""Resampling of an image from its own voxel grid onto a reference grid.

Images are indexed (slice, row, column), and an affine maps that index to RAS millimetres. The
field of view of an image extends half a voxel beyond its outer voxel centres.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from bss_gui.core.interpolation import Sampler, linear_sampler, sample_separably
from bss_gui.core.parallel import in_threads

INDEX_TOLERANCE = 2e-3  # In voxels. File headers store their geometry with limited precision.
FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))
MIN_SIGMA = 0.3  # In voxels. A narrower Gaussian leaves the image practically unchanged.
CHUNK_VOXELS = 32_768  # Small enough for the temporary arrays to stay in the processor's cache.
OVERLAP_POINTS_PER_AXIS = 48  # This gives an overlap to about 2%.

_Box = tuple[slice, ...]


def resample(
    image: np.ndarray,
    affine: np.ndarray,
    reference_shape: Sequence[int],
    reference_affine: np.ndarray,
    *,
    transform: np.ndarray | None = None,
) -> np.ndarray:
    """Interpolate an image linearly onto a reference grid, smoothing it where that is coarser.

    Values are copied exactly if the grids differ only by axis order, flips or whole voxels.

    Args:
        image: Intensities, (slices, rows, columns). NaN marks a missing value.
        affine: The image's 4 × 4 affine.
        reference_shape: The (slices, rows, columns) of the result.
        reference_affine: The result's 4 × 4 affine.
        transform: A 4 × 4 matrix that takes a point of the reference, in millimetres, to the same
            anatomical point in the image. It is folded into the single interpolation.

    Returns:
        A new float32 array, which is NaN outside the image's field of view.
    """
    matrix = _index_matrix(affine, reference_affine, transform)
    result = np.full(reference_shape, np.nan, np.float32)
    sigmas = _antialiasing_sigmas(matrix)
    image, target, matrix = _crop_to_overlap(image, result, matrix, 3 * sigmas + 1)
    if not (image.size and target.size):
        return result
    positions = _separable_positions(matrix, target.shape)
    if positions is None:
        _sample_in_threads(linear_sampler(image, sigmas), image.shape, matrix, target)
        return result
    view, positions = _separable_view(target, matrix, positions, image.shape)
    if sigmas.any() or any(np.any(axis_positions % 1) for axis_positions in positions):
        view[...] = sample_separably(image, positions, sigmas)
    else:
        view[...] = _take_nearest(image, positions)
    return result


def resample_labels(
    labels: np.ndarray,
    affine: np.ndarray,
    reference_shape: Sequence[int],
    reference_affine: np.ndarray,
) -> np.ndarray:
    """Resample a mask or label image by nearest neighbour, with the arguments of `resample`.

    The result keeps the data type, and is 0 or False outside the field of view.
    """
    matrix = _index_matrix(affine, reference_affine)
    result = np.zeros(reference_shape, labels.dtype)
    labels, target, matrix = _crop_to_overlap(labels, result, matrix, np.ones(3))
    if not (labels.size and target.size):
        return result
    positions = _separable_positions(matrix, target.shape)
    if positions is None:
        _sample_in_threads(
            lambda points: labels[*_nearest_index(points)], labels.shape, matrix, target
        )
    else:
        view, positions = _separable_view(target, matrix, positions, labels.shape)
        view[...] = _take_nearest(labels, positions)
    return result


def overlap_fraction(
    shape: Sequence[int],
    affine: np.ndarray,
    reference_shape: Sequence[int],
    reference_affine: np.ndarray,
) -> float:
    """Estimate the fraction of the reference's voxels that lie in an image's field of view."""
    counts = np.minimum(reference_shape, OVERLAP_POINTS_PER_AXIS)
    steps = np.array(reference_shape) / counts
    lattice = (np.indices(counts.tolist()).reshape(3, -1) + 0.5) * steps[:, None] - 0.5
    matrix = _index_matrix(affine, reference_affine)
    return float(in_field_of_view(matrix[:3, :3] @ lattice + matrix[:3, 3:], shape).mean())


def in_field_of_view(positions: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Mark which voxel coordinates, shaped (3, ...), lie inside an image of this shape."""
    return np.logical_and.reduce(list(map(_inside_axis, positions, shape)))


def _index_matrix(
    affine: np.ndarray, reference_affine: np.ndarray, transform: np.ndarray | None = None
) -> np.ndarray:
    """Return the matrix that takes an index of the reference to an index of the image."""
    return np.linalg.solve(
        affine, reference_affine if transform is None else transform @ reference_affine
    )


def _antialiasing_sigmas(matrix: np.ndarray) -> np.ndarray:
    """Find the Gaussian that widens the image's voxels to the reference's along each axis."""
    footprint = np.linalg.norm(matrix[:3, :3], axis=1)
    sigmas = np.sqrt(np.maximum(footprint**2 - 1, 0)) / FWHM_PER_SIGMA
    return np.where(sigmas < MIN_SIGMA, 0, sigmas)


def _inside_axis(positions: np.ndarray, size: int) -> np.ndarray:
    return (positions >= -0.5 - INDEX_TOLERANCE) & (positions <= size - 0.5 + INDEX_TOLERANCE)


def _crop_to_overlap(
    image: np.ndarray, result: np.ndarray, matrix: np.ndarray, margin: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return views of the parts of both arrays that matter, and the index matrix between them."""
    source = _bounding_box(matrix, result.shape, margin)
    target = _bounding_box(np.linalg.inv(matrix), image.shape, np.ones(3))
    cropped = matrix.copy()
    cropped[:3, 3] += matrix[:3, :3] @ [axis_slice.start for axis_slice in target]
    cropped[:3, 3] -= [axis_slice.start for axis_slice in source]
    return image[source], result[target], cropped


def _bounding_box(matrix: np.ndarray, shape: Sequence[int], margin: np.ndarray) -> _Box:
    corners = np.array(list(itertools.product(*[(-0.5, size - 0.5) for size in shape])))
    mapped = corners @ matrix[:3, :3].T + matrix[:3, 3]
    bounds = np.array([np.floor(mapped.min(0) - margin), np.ceil(mapped.max(0) + margin) + 1])
    return tuple(slice(int(start), int(stop)) for start, stop in np.maximum(bounds, 0).T)


def _separable_positions(matrix: np.ndarray, shape: Sequence[int]) -> list[np.ndarray] | None:
    """List the coordinates to sample along each axis of the image, unless the grids are oblique."""
    axes = np.abs(matrix[:3, :3]).argmax(1)
    drift = np.abs(matrix[:3, :3]) * (np.array(shape) - 1)
    drift[range(3), axes] = 0
    if len(set(axes)) < 3 or drift.max() > INDEX_TOLERANCE:
        return None
    exact = [
        row[axis] * np.arange(shape[axis]) + row[3]
        for row, axis in zip(matrix[:3], axes, strict=True)
    ]
    return [np.where(np.abs(x - np.rint(x)) < INDEX_TOLERANCE, np.rint(x), x) for x in exact]


def _separable_view(
    target: np.ndarray, matrix: np.ndarray, positions: list[np.ndarray], shape: Sequence[int]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """View the target in the image's axis order, and keep only the part in the field of view."""
    box, inside_positions = [], []
    for axis_positions, size in zip(positions, shape, strict=True):
        inside = _inside_axis(axis_positions, size)
        box.append(slice(inside.argmax(), inside.argmax() + inside.sum()))
        inside_positions.append(axis_positions[inside].clip(0, size - 1))
    return target.transpose(np.abs(matrix[:3, :3]).argmax(1))[*box], inside_positions


def _nearest_index(positions: np.ndarray) -> np.ndarray:
    # Rounding halves to even would sample a grid that is offset by half a voxel unevenly.
    return (positions + 0.5 + INDEX_TOLERANCE).astype(np.intp)


def _take_nearest(image: np.ndarray, positions: Sequence[np.ndarray]) -> np.ndarray:
    return image[np.ix_(*map(_nearest_index, positions))]


def _sample_in_threads(
    sampler: Sampler, shape: Sequence[int], matrix: np.ndarray, target: np.ndarray
) -> None:
    """Fill the voxels of the target that lie in the field of view of an image of this shape."""
    in_plane = np.tensordot(matrix[:3, 1:3], np.indices(target.shape[1:]), 1).astype(np.float32)
    last_index = np.array(shape, np.float32).reshape(3, 1, 1) - 1
    rows_per_chunk = math.ceil(target.shape[1] / math.ceil(target[0].size / CHUNK_VOXELS))

    def fill_slice(index: int) -> None:
        origin = (matrix[:3, 0] * index + matrix[:3, 3]).astype(np.float32).reshape(3, 1, 1)
        for start in range(0, target.shape[1], rows_per_chunk):
            rows = slice(start, start + rows_per_chunk)
            positions = in_plane[:, rows] + origin
            inside = in_field_of_view(positions, shape)
            if inside.any():
                values = sampler(positions.clip(0, last_index, out=positions))
                np.copyto(target[index, rows], values, where=inside)

    in_threads(fill_slice, range(len(target)), "Resampling")
