"""The smooth displacement that lines one image or volume up with another of other contrast.

This is Lucas and Kanade's optical flow, from coarse to fine, on locally standardised images. Each
place counts by how well the two correlate there, so a vessel that lights up drags nothing along.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np
from scipy import linalg, ndimage

MOST_VOXELS = 100_000  # Of the finest level. The displacement is smooth, so more adds only time.
COARSEST_SIDE = 14
SHORTEST_MOVING_AXIS = 8  # A few slices say too little about movement across them.
# Widths are standard deviations, in a level's pixels. Fine detail misleads least between unlike
# contrasts, but a small window needs broader features to hold on to.
RIGID_DETAIL, ELASTIC_DETAIL = 1.5, 2.5
WINDOW_WIDTH = 5.0
STEPS = 4
SETTLED = 0.02  # A step of fewer pixels ends a level.
STIFFNESS = 0.02

Shape = tuple[int, ...]
Tick = Callable[[], None]  # Called often, so that the work can be cancelled.


def resized(image: np.ndarray, shape: Shape, rows: slice = slice(None)) -> np.ndarray:
    """Part of an image on another grid over the same extent: averaged down, interpolated up."""
    for axis, (old, new) in enumerate(zip(image.shape, shape, strict=True)):
        centres = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
        offsets = centres[rows if axis == 0 else slice(None), None] - np.arange(old)
        weights = np.maximum(1 - np.abs(offsets) / max(old / new, 1), 0).astype(np.float32)
        weights /= weights.sum(1, keepdims=True)
        image = np.moveaxis(np.tensordot(weights, image, (1, axis)), 0, axis)
    return np.ascontiguousarray(image)


def warped(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The image at each position plus the flow, which is in shares of each axis's length."""
    positions = np.indices(image.shape, np.float32)
    for axis, size in enumerate(image.shape):
        positions[axis] += size * flow[axis]
    return ndimage.map_coordinates(image, positions, order=1, mode="nearest")


@dataclass(frozen=True, eq=False)
class _Pair:
    """Two standardised images on one level."""

    moving: np.ndarray
    fixed: np.ndarray
    unit: np.ndarray  # On each axis, the voxels in one unit of width.
    detail: float  # The width within which contrast is taken to be even.

    def linearised(self, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Slopes on each axis, the error that a further shift should make up, and its weight."""
        moved, near = warped(self.moving, flow), self.detail * self.unit
        power = _blurred(moved**2, near) * self._power
        correlation = _blurred(moved * self.fixed, near) / np.sqrt(power + 1e-6)
        like = self.fixed * correlation
        weight = correlation**2 / (1.1 - correlation**2)
        return np.array(np.gradient((moved + like) / 2)), like - moved, weight

    def likeness(self, flow: np.ndarray) -> float:
        return float(self.linearised(flow)[2].mean())

    @cached_property
    def _power(self) -> np.ndarray:
        return _blurred(self.fixed**2, self.detail * self.unit)


@dataclass(frozen=True, eq=False)
class Levels:
    """Grids from coarse to fine, with voxels as near to cubes as the data allows."""

    grid: Shape
    extent: np.ndarray  # The length of each axis.

    @cached_property
    def shapes(self) -> list[Shape]:
        voxel = float((self.extent / self.grid).min())
        while np.prod(self._shape(voxel)) > MOST_VOXELS:
            voxel *= 1.1
        shapes = [self._shape(voxel)]
        while max(self._shape(voxel := 2 * voxel)) >= COARSEST_SIDE:
            shapes.insert(0, self._shape(voxel))
        return shapes

    def pairs(self, image: np.ndarray, target: np.ndarray, detail: float) -> Iterator[_Pair]:
        return (self.pair(image, target, shape, detail) for shape in self.shapes)

    def pair(self, image: np.ndarray, target: np.ndarray, shape: Shape, detail: float) -> _Pair:
        voxel = self.extent / shape
        unit = np.minimum(np.median(voxel) / voxel, 2)
        moving, fixed = (
            _standardised(resized(part, shape), unit, detail) for part in (image, target)
        )
        return _Pair(moving, fixed, unit, detail)

    def places(self, shape: Shape) -> np.ndarray:
        """The homogeneous coordinates of a level's voxels, from the middle."""
        lines = [
            ((np.arange(size) + 0.5) / size - 0.5) * length
            for size, length in zip(shape, self.extent, strict=True)
        ]
        return np.array([*np.meshgrid(*lines, indexing="ij"), np.ones(shape)], np.float32)

    def _shape(self, voxel: float) -> Shape:
        fewest = np.minimum(self.grid, SHORTEST_MOVING_AXIS)
        return tuple(np.clip(np.round(self.extent / voxel), fewest, self.grid).astype(int).tolist())


def rigid_flow(image: np.ndarray, target: np.ndarray, levels: Levels, tick: Tick) -> np.ndarray:
    """The shift and turn, as a flow, with which `warped(image, flow)` lies on the target."""
    pose, searched = np.eye(image.ndim + 1), _searched_pose(image, target, levels.extent)
    motions = _rigid_motions(image.shape)
    for pair in levels.pairs(image, target, RIGID_DETAIL):
        places = levels.places(pair.fixed.shape)
        flow_of = partial(_flow_of, places, levels.extent)
        # A coarse level of unlike contrasts can mislead, so each level may start afresh.
        if pair.likeness(flow_of(searched)) > pair.likeness(flow_of(pose)):
            pose = searched
        in_pixels = motions[:, :-1] * (pair.fixed.shape / levels.extent)[:, None]
        fields = np.tensordot(in_pixels.astype(np.float32), places, 1)
        for _ in range(2 * STEPS):
            tick()
            step = _best_step(fields, *pair.linearised(flow_of(pose)))
            pose = pose @ linalg.expm(np.tensordot(step, motions, 1))
            if np.abs(np.tensordot(step, fields, 1)).max() < SETTLED:
                break
    return flow_of(pose)


def _searched_pose(image: np.ndarray, target: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """The shift by whole pixels, of any size, at which the edges match best."""
    axes, spectra = _moving_axes(image.shape), []
    for part in (image, target):
        edges = np.sqrt(np.linalg.norm(np.gradient(_blurred(part, 1.0), axis=axes), axis=0))
        spectra.append(np.fft.rfftn(edges - edges.mean(), axes=axes))
    sizes = np.take(image.shape, axes)
    matches = np.fft.irfftn(spectra[0] * spectra[1].conj(), sizes.tolist(), axes)
    matches = matches.sum(tuple(set(range(image.ndim)) - set(axes)))
    peak = np.array(np.unravel_index(matches.argmax(), matches.shape))
    pose = np.eye(image.ndim + 1)
    pose[axes, -1] = ((peak / sizes + 0.5) % 1 - 0.5) * extent[axes]
    return pose


def _best_step(
    fields: np.ndarray, slopes: np.ndarray, error: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """How much of each field (fields, axes, *shape) makes up the error best."""
    columns = np.einsum("fa...,a...->f...", fields, slopes).reshape(len(fields), -1)
    weighted = columns * weight.ravel()
    return np.linalg.lstsq(weighted @ columns.T, weighted @ error.ravel(), rcond=1e-12)[0]


def elastic_flow(image: np.ndarray, target: np.ndarray, levels: Levels, tick: Tick) -> np.ndarray:
    """Like `rigid_flow`, but each part of the image moves in its own way."""
    flow = np.zeros((image.ndim, *levels.shapes[0]), np.float32)
    for pair in levels.pairs(image, target, ELASTIC_DETAIL):
        flow = np.array([resized(part, pair.fixed.shape) for part in flow])
        for _ in range(STEPS if pair.fixed.shape == image.shape else 2 * STEPS):
            tick()
            flow = _bent(flow, pair)
    return flow


def gain_in_likeness(
    image: np.ndarray, target: np.ndarray, flow: np.ndarray, levels: Levels
) -> float:
    """How many times better the images match with the flow than without."""
    pair = levels.pair(image, target, image.shape, RIGID_DETAIL)
    chance = 5 / image.size**0.5  # What a search finds in noise.
    return (pair.likeness(flow) - chance) / (pair.likeness(0 * flow) + 1e-9)


def _moving_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size >= SHORTEST_MOVING_AXIS]


def _rigid_motions(shape: Shape) -> np.ndarray:
    """A matrix on homogeneous coordinates for each small shift and each small turn."""
    axes, unit = _moving_axes(shape), np.eye(len(shape) + 1)
    shifts = [np.outer(unit[axis], unit[-1]) for axis in axes]
    halves = [np.outer(unit[a], unit[b]) for a, b in combinations(axes, 2)]
    return np.array(shifts + [half - half.T for half in halves])


def _flow_of(places: np.ndarray, extent: np.ndarray, pose: np.ndarray) -> np.ndarray:
    change = (pose - np.eye(len(pose)))[:-1] / extent[:, None]
    return np.tensordot(change.astype(np.float32), places, 1)


def _blurred(image: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    return ndimage.gaussian_filter(image, width, mode="nearest", truncate=2.5)


def _standardised(image: np.ndarray, unit: np.ndarray, width: float) -> np.ndarray:
    detail = _blurred(image, 0.7 * unit) - _blurred(image, width * unit)
    power = _blurred(detail**2, width * unit)
    return detail / np.sqrt(power + 0.05 * power.mean() + 1e-12)


def _bent(flow: np.ndarray, pair: _Pair) -> np.ndarray:
    """One Gauss-Newton step, for a flow that is even within a window."""
    shape, window = pair.fixed.shape, WINDOW_WIDTH * pair.unit
    axes = _moving_axes(shape)
    slopes, error, weight = pair.linearised(flow)
    slopes, shifts = slopes[axes], np.array([flow[axis] * shape[axis] for axis in axes])
    wanted = error + (slopes * shifts).sum(0)
    matrix = np.empty((*shape, len(axes), len(axes)), np.float32)
    side = np.empty((*shape, len(axes), 1), np.float32)
    for i, slope in enumerate(slopes):
        for j in range(i + 1):
            matrix[..., i, j] = matrix[..., j, i] = _blurred(weight * slope * slopes[j], window)
        # Where the images say little, the flow follows that of the surroundings.
        matrix[..., i, i] += STIFFNESS
        side[..., i, 0] = _blurred(weight * slope * wanted + STIFFNESS * shifts[i], window)
    solved, bent = np.linalg.solve(matrix, side), np.zeros_like(flow)
    for i, axis in enumerate(axes):
        bent[axis] = solved[..., i, 0] / shape[axis]
    return bent
