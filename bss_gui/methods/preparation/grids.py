"""Separable blurring, downsampling and interpolation, as one matrix product for each axis.

On the small grids of registration this is several times faster than convolution, and it releases
the GIL.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

Shape = tuple[int, ...]


def gaussian_blur(images: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Blur the last axes. `sigmas` has a standard deviation in voxels for each of them."""
    sizes = images.shape[-len(sigmas) :]
    return _along_axes(images, map(_gaussian, sizes, sigmas))


def downsample(images: np.ndarray, shape: Shape) -> np.ndarray:
    """Average the last axes onto a coarser grid that covers the same extent."""
    return _along_axes(images, map(_averaging, images.shape[-len(shape) :], shape))


def average_at_nodes(images: np.ndarray, nodes: Shape, sigmas: np.ndarray) -> np.ndarray:
    """Gaussian-weighted means at control points spaced evenly from edge to edge of the image."""
    sizes = images.shape[-len(nodes) :]
    return _along_axes(images, map(_gaussian, sizes, sigmas, nodes))


def interpolate_nodes(fields: np.ndarray, shape: Shape, rows: slice = slice(None)) -> np.ndarray:
    """Interpolate linearly from control points to voxels, for a range of the first axis."""
    first, *rest = map(_interpolating, fields.shape[-len(shape) :], shape)
    return _along_axes(fields, [first[rows], *rest])


def along_axis(images: np.ndarray, matrix: np.ndarray, axis: int) -> np.ndarray:
    """Multiply each line of voxels along this axis by the matrix."""
    before, size, after = images.shape[:axis], images.shape[axis], images.shape[axis + 1 :]
    if after:
        return (matrix @ images.reshape(-1, size, math.prod(after))).reshape(*before, -1, *after)
    return (images.reshape(-1, size) @ matrix.T).reshape(*before, -1)


def _along_axes(images: np.ndarray, matrices: Iterable[np.ndarray]) -> np.ndarray:
    """Apply one matrix to each of the last axes."""
    matrices = list(matrices)
    for axis, matrix in enumerate(matrices, images.ndim - len(matrices)):
        images = along_axis(images, matrix, axis)
    return images


@lru_cache(256)
def _gaussian(size: int, sigma: float, nodes: int | None = None) -> np.ndarray:
    centres = np.arange(size) if nodes is None else np.linspace(-0.5, size - 0.5, nodes)
    distances = (centres.clip(0, size - 1)[:, None] - np.arange(size)) / max(sigma, 0.3)
    return _normalised(np.exp(-0.5 * distances**2) * (np.abs(distances) < 3))


@lru_cache(64)
def _averaging(old: int, new: int) -> np.ndarray:
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    return _normalised(1 - np.abs(centres[:, None] - np.arange(old)) * new / old)


@lru_cache(64)
def _interpolating(nodes: int, size: int) -> np.ndarray:
    places = (np.arange(size) + 0.5) / size * (nodes - 1)
    return _normalised(1 - np.abs(places[:, None] - np.arange(nodes)))


def _normalised(weights: np.ndarray) -> np.ndarray:
    weights = np.maximum(weights, 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
