"""The smooth displacement that lines one image or volume up with another of other contrast.

This is Lucas and Kanade's optical flow, from coarse to fine, on locally standardised images. Each
place counts by how well the two correlate there, so a vessel that lights up drags nothing along.
A flow is (axes, *nodes): shifts in shares of each axis's length, on a coarse grid of nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from bss_gui.methods.preparation.grids import Shape, at_nodes, blurred, from_nodes, shrunk

COARSEST_SIDE = 14
SHORTEST_MOVING_AXIS = 8  # A few slices say too little about movement across them.
# Widths are standard deviations, in a level's pixels. Fine detail misleads least between unlike
# contrasts, but a small window needs broader features to hold on to.
RIGID_DETAIL, ELASTIC_DETAIL = 1.5, 2.5
WINDOW_WIDTH = {2: 3.0, 3: 4.0}  # Also the distance between nodes, as a window sees nothing finer.
SETTLED = 0.02  # A step of fewer pixels ends a level.
STIFFNESS = 0.02  # How strongly a featureless window follows the flow around it.

Tick = Callable[[], None]  # Called often, so that the work can be cancelled.


def warped(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The image at each position plus the flow."""
    if not (axes := [axis for axis in range(image.ndim) if flow[axis].any()]):
        return image
    # By hand, as this skips the axes without movement and is thrice as fast as `map_coordinates`.
    strides = np.cumprod((*image.shape[1:], 1)[::-1], dtype=np.int32)[::-1]
    corners, fractions = np.zeros(image.shape, np.int32), {}
    for axis, along in enumerate(displaced(flow, image.shape)):
        if axis in axes:
            along.clip(0, image.shape[axis] - 1, out=along)
            whole = np.minimum(np.floor(along), image.shape[axis] - 2)
            fractions[strides[axis]], along = along - whole, whole
        corners += along.astype(np.int32) * strides[axis]
    return _blended(image.ravel(), corners.astype(np.intp), list(fractions.items()))


def _blended(
    values: np.ndarray, corners: np.ndarray, steps: list[tuple[int, np.ndarray]]
) -> np.ndarray:
    """Linear interpolation from these flat indices, by a fraction of each stride."""
    if not steps:
        return values.take(corners)
    (stride, fraction), *rest = steps
    near = _blended(values, corners, rest)
    return near + fraction * (_blended(values[stride:], corners, rest) - near)


def displaced(flow: np.ndarray, shape: Shape, rows: slice = slice(None)) -> np.ndarray:
    """Where the flow takes the voxels in some rows of a grid."""
    positions = from_nodes(flow, shape, rows)
    for axis, size in enumerate(shape):
        own = np.arange(size, dtype=np.float32)[rows if axis == 0 else slice(None)]
        positions[axis] *= size
        positions[axis] += own.reshape(-1, *[1] * (len(shape) - 1 - axis))
    return positions


@dataclass(frozen=True, eq=False)
class Pair:
    """Two standardised images on one level."""

    moving: np.ndarray
    fixed: np.ndarray
    unit: np.ndarray  # On each axis, the voxels in one unit of width.
    detail: float  # The width within which contrast is taken to be even.

    def linearised(self, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Slopes on each axis, the error that a further shift should make up, and its weight."""
        moved = warped(self.moving, flow)
        correlation = self._correlation(moved)
        like = self.fixed * correlation
        return np.array(np.gradient((moved + like) / 2)), like - moved, _weight(correlation)

    def likeness(self, flow: np.ndarray) -> float:
        """From near 0 for unrelated images to 10 for images with the same edges."""
        return float(_weight(self._correlation(warped(self.moving, flow))).mean())

    def _correlation(self, moved: np.ndarray) -> np.ndarray:
        near = self.detail * self.unit
        power = blurred(moved**2, near) * self._power
        return blurred(moved * self.fixed, near) / np.sqrt(power + 1e-6)

    @cached_property
    def _power(self) -> np.ndarray:
        return blurred(self.fixed**2, self.detail * self.unit)


@dataclass(frozen=True, eq=False)
class Pyramid:
    """Grids from coarse to fine, with voxels as near to cubes as the data allows."""

    grid: Shape
    extent: np.ndarray  # The length of each axis.
    most_voxels: int  # Of the finest grid.
    steps: int  # Of refinement, on each grid.

    @cached_property
    def shapes(self) -> list[Shape]:
        voxel = float((self.extent / self.grid).min())
        while np.prod(self._shape(voxel)) > self.most_voxels:
            voxel *= 2**0.125
        shapes = [self._shape(voxel)]
        while max(self._shape(voxel := 2 * voxel)) >= COARSEST_SIDE:
            shapes.insert(0, self._shape(voxel))
        return shapes

    def pair(self, image: np.ndarray, target: np.ndarray, shape: Shape, detail: float) -> Pair:
        voxel = self.extent / shape
        unit = np.minimum(np.median(voxel) / voxel, 2)
        both = np.array([shrunk(image, shape), shrunk(target, shape)])
        both = blurred(both, 0.7 * unit) - blurred(both, detail * unit)
        for part, power in zip(both, blurred(both**2, detail * unit), strict=True):
            part /= np.sqrt(power + 0.05 * power.mean() + 1e-12)
        return Pair(both[0], both[1], unit, detail)

    def _shape(self, voxel: float) -> Shape:
        fewest = np.minimum(self.grid, SHORTEST_MOVING_AXIS)
        return tuple(np.clip(np.round(self.extent / voxel), fewest, self.grid).astype(int).tolist())


def rigid_flow(image: np.ndarray, target: np.ndarray, pyramid: Pyramid, tick: Tick) -> np.ndarray:
    """The shift and turn with which `warped(image, flow)` lies on the target.

    Such a flow is linear, so the corners of the image are all the nodes that it needs.
    """
    extent, identity = pyramid.extent, np.eye(image.ndim + 1)
    sides = np.outer(extent, [-0.5, 0.5])
    corners = np.array([*np.meshgrid(*sides, indexing="ij"), np.ones((2,) * image.ndim)])

    def flow_of(change: np.ndarray) -> np.ndarray:
        return np.tensordot(change[..., :-1, :] / extent[:, None], corners, 1).astype(np.float32)

    pose, searched = identity, _searched_pose(image, target, extent)
    motions = _rigid_motions(image.shape)
    for shape in pyramid.shapes:
        pair = pyramid.pair(image, target, shape, RIGID_DETAIL)
        # A coarse level of unlike contrasts can mislead, so each level may start afresh.
        if np.abs(flow_of(pose - searched) * _per_axis(shape)).max() > 1:
            pose = max(pose, searched, key=lambda start: pair.likeness(flow_of(start - identity)))
        in_pixels = flow_of(motions) * _per_axis(shape)
        fields = from_nodes(in_pixels, shape)
        for _ in range(2 * pyramid.steps):
            tick()
            step = _best_step(fields, *pair.linearised(flow_of(pose - identity)))
            half = np.tensordot(step, motions, 1) / 2
            pose = pose @ np.linalg.solve(
                identity - half, identity + half
            )  # Cayley's: still rigid.
            if np.abs(np.tensordot(step, in_pixels, 1)).max() < SETTLED:
                break
    return flow_of(pose - identity)


def elastic_flow(image: np.ndarray, target: np.ndarray, pyramid: Pyramid, tick: Tick) -> np.ndarray:
    """Like `rigid_flow`, but each part of the image moves in its own way."""
    flow = np.zeros((image.ndim, *[2] * image.ndim), np.float32)
    for shape in pyramid.shapes:
        pair = pyramid.pair(image, target, shape, ELASTIC_DETAIL)
        for _ in range(pyramid.steps):
            tick()
            flow = _elastic_step(flow, pair)
    return flow


def _searched_pose(image: np.ndarray, target: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """The shift by whole pixels, of any size, at which the edges match best."""
    axes, spectra = _moving_axes(image.shape), []
    for part in (image, target):
        slopes = np.gradient(blurred(part, np.ones(part.ndim)), axis=axes)
        edges = np.sqrt(np.linalg.norm(np.reshape(slopes, (-1, *part.shape)), axis=0))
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


def _elastic_step(flow: np.ndarray, pair: Pair) -> np.ndarray:
    """One Gauss-Newton step, for a flow that is even within the window around each node."""
    shape, window = pair.fixed.shape, WINDOW_WIDTH[len(pair.unit)] * pair.unit
    nodes = tuple(np.minimum(np.ceil(shape / window), shape).astype(int) + 1)
    axes = _moving_axes(shape)
    slopes, error, weight = pair.linearised(flow)
    slopes, shifts = slopes[axes], (from_nodes(flow, shape) * _per_axis(shape))[axes]
    weighted = weight * slopes
    wanted = weighted * (error + (slopes * shifts).sum(0)) + STIFFNESS * shifts
    matrix = np.moveaxis(at_nodes(weighted[:, None] * slopes, nodes, window), (0, 1), (-2, -1))
    side = np.moveaxis(at_nodes(wanted, nodes, window), 0, -1)
    solved = np.linalg.solve(matrix + STIFFNESS * np.eye(len(axes)), side[..., None])
    flow = np.zeros((len(shape), *nodes), np.float32)
    flow[axes] = np.moveaxis(solved[..., 0], -1, 0)
    return flow / _per_axis(shape)


def _moving_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size >= SHORTEST_MOVING_AXIS]


def _rigid_motions(shape: Shape) -> np.ndarray:
    """A matrix on homogeneous coordinates for each small shift and each small turn."""
    axes, unit = _moving_axes(shape), np.eye(len(shape) + 1)
    shifts = [np.outer(unit[axis], unit[-1]) for axis in axes]
    halves = [np.outer(unit[a], unit[b]) for a, b in combinations(axes, 2)]
    return np.array(shifts + [half - half.T for half in halves])


def _per_axis(sizes: Shape) -> np.ndarray:
    """The sizes, shaped to multiply a flow."""
    return np.array(sizes, np.float32).reshape(-1, *[1] * len(sizes))


def _weight(correlation: np.ndarray) -> np.ndarray:
    return correlation**2 / (1.1 - correlation**2)
