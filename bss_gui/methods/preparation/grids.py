"""Blurring, shrinking and interpolating as products with one small matrix for each axis.

On grids of this size that is several times quicker than filtering, and it releases the GIL.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

Shape = tuple[int, ...]


def blurred(images: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """A Gaussian blur of the last axes. `widths` are standard deviations, in voxels."""
    sizes = images.shape[-len(widths) :]
    return _along_axes(images, map(_gaussian, sizes, widths))


def shrunk(images: np.ndarray, shape: Shape) -> np.ndarray:
    """The last axes, averaged onto fewer voxels over the same extent."""
    return _along_axes(images, map(_averaging, images.shape[-len(shape) :], shape))


def at_nodes(images: np.ndarray, nodes: Shape, widths: np.ndarray) -> np.ndarray:
    """Gaussian means around nodes that lie evenly from one rim of the image to the other."""
    sizes = images.shape[-len(nodes) :]
    return _along_axes(images, map(_gaussian, sizes, widths, nodes))


def from_nodes(fields: np.ndarray, shape: Shape, rows: slice = slice(None)) -> np.ndarray:
    """Values at such nodes, interpolated to some rows of a grid of voxels."""
    first, *rest = map(_interpolating, fields.shape[-len(shape) :], shape)
    return _along_axes(fields, [first[rows], *rest])


def _along_axes(images: np.ndarray, matrices: Iterable[np.ndarray]) -> np.ndarray:
    *leading, last = matrices
    for axis, matrix in enumerate(leading, images.ndim - len(leading) - 1):
        before, size, after = images.shape[:axis], images.shape[axis], images.shape[axis + 1 :]
        images = (matrix @ images.reshape(-1, size, math.prod(after))).reshape(*before, -1, *after)
    return (images.reshape(-1, images.shape[-1]) @ last.T).reshape(*images.shape[:-1], -1)


@lru_cache(256)
def _gaussian(size: int, width: float, nodes: int | None = None) -> np.ndarray:
    centres = np.arange(size) if nodes is None else np.linspace(-0.5, size - 0.5, nodes)
    distances = (centres.clip(0, size - 1)[:, None] - np.arange(size)) / max(width, 0.3)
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
