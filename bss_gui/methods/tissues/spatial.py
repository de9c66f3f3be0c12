"""Operations on the voxel grid: voxel size, Gaussian smoothing and sampling of neighbours."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.parallel import in_threads

Spacing = Sequence[float] | np.ndarray | None

THICK_SLICE_MM = 3.0  # This is typical of clinical 2-D sequences.
SMALLEST_ORGAN_MM = 80.0  # No field of view of a human organ is much smaller.
BAND_ROWS = 32  # Larger blocks multiply mostly zeros, and smaller ones are dominated by overhead.
# Whole-volume temporaries cost more in page faults and cache misses than in arithmetic, so volumes
# are processed in slabs of about this many voxels.
SLAB_VOXELS = 65_536


def effective_spacing(spacing: Spacing, grid: tuple[int, ...]) -> np.ndarray:
    """The voxel size in mm along each axis, against which the method's distances are measured.

    An unknown size is taken as 1 mm, or as a thick slice along a much shorter axis of a volume.
    """
    stated = np.full(len(grid), np.nan) if spacing is None else np.asarray(spacing, float)
    if stated.shape != (len(grid),):
        raise BssError(f"The voxel size must have {len(grid)} values, one for each image axis.")
    is_slice_axis = (4 * np.array(grid) < max(grid)) & (len(grid) == 3)
    assumed = np.where(is_slice_axis, THICK_SLICE_MM, 1.0)
    sizes = np.where(np.isfinite(stated) & (stated > 0), stated, assumed)
    # The distances suit human organs. Small specimens are magnified so that they are not blurred.
    magnification = min(SMALLEST_ORGAN_MM / (sizes * grid).max(), 1 / sizes.min())
    return sizes * max(magnification, 1.0)


def bounding_box(mask: np.ndarray) -> tuple[slice, ...]:
    """The smallest box that contains a non-empty mask."""
    axes = set(range(mask.ndim))
    occupied = (np.flatnonzero(mask.any(tuple(axes - {axis}))) for axis in range(mask.ndim))
    return tuple(slice(int(indices[0]), int(indices[-1]) + 1) for indices in occupied)


def slabs(shape: tuple[int, ...], axis: int = 0) -> list[slice]:
    """Divide an axis into runs of planes that are small enough for the processor's cache."""
    thickness = max(SLAB_VOXELS * shape[axis] // math.prod(shape), 1)
    return [slice(start, start + thickness) for start in range(0, shape[axis], thickness)]


def for_each_slab(job: Callable[[slice], None], shape: tuple[int, ...], step: str) -> None:
    """Call `job` on all cores with each slab of the first axis, reporting progress as `step`."""
    in_threads(job, slabs(shape), step)


def smooth(image: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Apply a zero-padded Gaussian filter, with `sigmas` in voxels, and return a float32 copy."""
    return smooth_in_place(image.astype(np.float32), sigmas)


def smooth_in_place(image: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """As `smooth`, but overwrite and return a float32 image, which may be a view."""
    is_first_axis = np.arange(image.ndim) == 0
    for slab in slabs(image.shape):
        image[slab] = _gaussian_filter(image[slab], sigmas * ~is_first_axis)
    for slab in slabs(image.shape, axis=1):
        image[:, slab] = _gaussian_filter(image[:, slab], sigmas * is_first_axis)
    return image


def _gaussian_filter(image: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Products with a banded matrix are several times faster than SciPy's `gaussian_filter`."""
    result = image
    for axis, (length, sigma) in enumerate(zip(image.shape, sigmas, strict=True)):
        if length == 1 or 3 * sigma < 1:
            continue
        source = result.reshape(math.prod(image.shape[:axis]), length, -1)
        target = np.empty(source.shape, np.float32)
        for rows, columns, block in _kernel_blocks(length, float(sigma)):
            if source.shape[2] == 1:
                np.matmul(source[:, columns, 0], block.T, out=target[:, rows, 0])
            else:
                np.matmul(block, source[:, columns], out=target[:, rows])
        result = target.reshape(image.shape)
    return result


@lru_cache(maxsize=32)
def _kernel_blocks(length: int, sigma: float) -> list[tuple[slice, slice, np.ndarray]]:
    """The non-zero blocks of the convolution matrix, each with its rows and columns."""
    radius, positions, blocks = int(3 * sigma), np.arange(length), []
    total = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2).sum()
    for start in range(0, length, BAND_ROWS):
        rows = slice(start, start + BAND_ROWS)
        columns = slice(max(start - radius, 0), start + BAND_ROWS + radius)
        offsets = np.abs(positions[rows, None] - positions[columns])
        block = np.exp(-0.5 * (offsets / sigma) ** 2) * (offsets <= radius) / total
        blocks.append((rows, columns, block.astype(np.float32)))
    return blocks


def masked_normaliser(mask: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """The factor that turns `smooth` of an image that is zero outside `mask` into a local mean."""
    coverage = smooth(mask, sigmas)
    return np.divide(mask, np.maximum(coverage, 1e-12, out=coverage), out=coverage)


def coarse_steps(spacing: np.ndarray, size_mm: float) -> np.ndarray:
    """The subsampling step along each axis that gives voxels of at most this size."""
    return np.maximum(size_mm // spacing, 1).astype(int)


def subsample(image: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return image[tuple(slice(None, None, step) for step in steps)]


def upsample(
    coarse: np.ndarray, steps: np.ndarray, shape: tuple[int, ...], slab: slice = np.s_[:]
) -> np.ndarray:
    """Invert `subsample` by nearest-neighbour interpolation, for one slab of the first axis.

    `coarse` may be a stack of images, whose last axes are the grid.
    """
    for axis, (length, step) in enumerate(zip(shape, steps, strict=True)):
        nearest = (np.arange(length) + step // 2) // step
        coarse = coarse.take(nearest if axis else nearest[slab], axis - len(shape), mode="clip")
    return coarse


def sample_voxels(mask: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The flat indices of at most `count` voxels, by stratified random sampling of the mask."""
    indices = np.flatnonzero(mask)
    if len(indices) <= count:
        return indices
    edges = np.arange(count + 1) * len(indices) // count
    return indices[rng.integers(edges[:-1], edges[1:])]


def neighbour_pairs(
    mask: np.ndarray, voxels: np.ndarray, sigmas: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` pairs of flat indices: `voxels`, and mask voxels at Gaussian offsets."""
    first = voxels[np.arange(count) * len(voxels) // count]
    second, inside = np.zeros_like(first), np.ones(count, bool)
    starts = np.unravel_index(first, mask.shape)
    for start, length, sigma in zip(starts, mask.shape, sigmas, strict=True):
        offsets = rng.standard_normal(count, np.float32) * np.float32(sigma * (length > 1))
        end = start + np.rint(offsets).astype(np.intp)
        inside &= (end >= 0) & (end < length)
        second = second * length + end
    inside &= mask.ravel().take(second, mode="clip")
    return first[inside], second[inside]
