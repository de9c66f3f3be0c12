"""Operations on the voxel grid: voxel size, Gaussian smoothing and sampling of neighbours."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bss_gui.core.errors import BssError

Spacing = Sequence[float] | np.ndarray | None

THICK_SLICE_MM = 3.0  # This is typical of clinical 2-D sequences.
SMALLEST_ORGAN_MM = 80.0  # No field of view of a human organ is much smaller.
BAND_ROWS = 32  # Larger blocks multiply mostly zeros, and smaller ones are dominated by overhead.


def effective_spacing(spacing: Spacing, grid: tuple[int, ...]) -> np.ndarray:
    """The voxel size in mm along each axis, against which the method's distances are measured.

    An unknown size is taken as 1 mm, or as a thick slice along an axis much shorter than the rest.
    """
    stated = np.full(len(grid), np.nan) if spacing is None else np.asarray(spacing, float)
    if stated.shape != (len(grid),):
        raise BssError(f"The voxel size must have {len(grid)} values, one for each image axis.")
    assumed = np.where(4 * np.array(grid) < max(grid), THICK_SLICE_MM, 1.0)
    sizes = np.where(np.isfinite(stated) & (stated > 0), stated, assumed)
    # The distances suit human organs. Small specimens are magnified so that they are not blurred.
    magnification = min(SMALLEST_ORGAN_MM / (sizes * grid).max(), 1 / sizes.min())
    return sizes * max(magnification, 1.0)


def bounding_box(mask: np.ndarray) -> tuple[slice, ...]:
    """The smallest box that contains a non-empty mask."""
    axes = set(range(mask.ndim))
    occupied = (np.flatnonzero(mask.any(tuple(axes - {axis}))) for axis in range(mask.ndim))
    return tuple(slice(int(indices[0]), int(indices[-1]) + 1) for indices in occupied)


def smooth(image: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Apply a zero-padded Gaussian filter, with `sigmas` in voxels, and return a float32 copy.

    Products with a banded matrix are several times faster than `scipy.ndimage.gaussian_filter`.
    """
    result = np.ascontiguousarray(image, np.float32)
    for axis, (length, sigma) in enumerate(zip(image.shape, sigmas, strict=True)):
        if length == 1 or 3 * sigma < 1:
            continue
        source = result.reshape(math.prod(image.shape[:axis]), length, -1)
        target = np.empty_like(source)
        for rows, columns, block in _kernel_blocks(length, float(sigma)):
            if source.shape[2] == 1:
                np.matmul(source[:, columns, 0], block.T, out=target[:, rows, 0])
            else:
                np.matmul(block, source[:, columns], out=target[:, rows])
        result = target.reshape(image.shape)
    return result.copy() if result is image else result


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
    return mask / np.maximum(smooth(mask, sigmas), np.float32(1e-12))


def upsample(coarse: np.ndarray, steps: list[int], shape: tuple[int, ...]) -> np.ndarray:
    """Nearest-neighbour interpolation of an image that holds every `steps`-th voxel of `shape`."""
    for axis in reversed(range(coarse.ndim)):
        if steps[axis] > 1:
            nearest = (np.arange(shape[axis]) + steps[axis] // 2) // steps[axis]
            coarse = coarse.take(nearest, axis, mode="clip")
    return coarse


def sample_voxels(mask: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The flat indices of at most `count` voxels, by stratified random sampling of the mask."""
    indices = np.flatnonzero(mask)
    if len(indices) <= count:
        return indices
    edges = np.arange(count + 1) * len(indices) // count
    return indices[rng.integers(edges[:-1], edges[1:])]


def neighbour_pairs(
    mask: np.ndarray, sigmas: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of at most `count` pairs of mask voxels, with Gaussian random offsets."""
    indices = np.flatnonzero(mask)
    first = indices[np.arange(count) * len(indices) // count]
    second, inside = np.zeros_like(first), np.ones(count, bool)
    starts = np.unravel_index(first, mask.shape)
    for start, length, sigma in zip(starts, mask.shape, sigmas, strict=True):
        offsets = rng.standard_normal(count, np.float32) * np.float32(sigma * (length > 1))
        end = start + np.rint(offsets).astype(np.intp)
        inside &= (end >= 0) & (end < length)
        second = second * length + end
    inside &= mask.ravel().take(second, mode="clip")
    return first[inside], second[inside]
