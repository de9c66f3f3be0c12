"""Rigid and non-rigid registration of images or volumes by optical flow.

This is the Lucas-Kanade method on a coarse-to-fine pyramid. The images are band-pass filtered and
normalised locally, so their contrasts may differ. Each voxel is weighted by the local correlation
of the two images, so that an enhancing vessel is not mistaken for motion.

A flow is a displacement field shaped (axes, *nodes). The nodes are a coarse grid of control points,
and displacements are fractions of each axis's length.
"""

import math
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from bss_gui.methods.preparation.grids import (
    Shape,
    average_at_nodes,
    downsample,
    gaussian_blur,
    interpolate_nodes,
)

# The pyramid ends before its longest side falls below this many voxels.
COARSEST_SIDE = 14
MIN_AXIS_LENGTH = 8  # Motion along an axis with fewer voxels cannot be estimated.
# These are Gaussian standard deviations, in voxels of a pyramid level. Fine detail is the most
# reliable between different contrasts, but the small windows of non-rigid registration need coarser
# features.
RIGID_SIGMA, NON_RIGID_SIGMA = 1.5, 2.5
# The Lucas-Kanade window for 2-D and 3-D data. It is also the spacing of the control points,
# because the window resolves nothing finer.
WINDOW_SIGMA = {2: 3.0, 3: 3.5}
MIN_WINDOW_SIGMA = 2.5  # A window across fewer thick slices gives noisy through-plane shifts.
CONVERGENCE_TOLERANCE = 0.02  # A level has converged when an update is below this many voxels.
# This damps the update, so that a featureless window keeps the flow around it.
REGULARISATION = 0.02

CancelCheck = Callable[[], None]  # It is called in each iteration, and raises to cancel the work.


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Resample the image at each voxel's position plus the flow, by linear interpolation."""
    if not (axes := [axis for axis in range(image.ndim) if flow[axis].any()]):
        return image
    positions = interpolate_nodes(flow * _per_axis(image.shape), image.shape)
    grid: tuple[np.ndarray, ...] = np.indices(image.shape, np.float32, sparse=True)
    for coordinates, indices in zip(positions, grid, strict=True):
        coordinates += indices
        coordinates.clip(0, indices.size - 1, out=coordinates)
    return interpolate_at(image, positions, axes)


def interpolate_at(
    image: np.ndarray, positions: np.ndarray, axes: Container[int] | None = None
) -> np.ndarray:
    """Interpolate linearly at coordinates shaped (axes, ...), and extrapolate beyond the edges.

    If `axes` is given, the coordinates on all other axes must be whole numbers. This function is
    three times as fast as `map_coordinates`.
    """
    corners, fractions = np.zeros(positions.shape[1:], np.int32), []
    for axis, coordinates in enumerate(positions):
        stride = math.prod(image.shape[axis + 1 :])
        if axes is None or axis in axes:
            lower = np.floor(coordinates).clip(0, image.shape[axis] - 2)
            fractions.append((stride, coordinates - lower))
            coordinates = lower
        corners += coordinates.astype(np.int32) * stride
    return _interpolate_linearly(image.ravel(), corners.astype(np.intp), fractions)


def _interpolate_linearly(
    values: np.ndarray, corners: np.ndarray, axes: list[tuple[int, np.ndarray]]
) -> np.ndarray:
    """Interpolate from the flat indices `corners`, given a stride and a fraction for each axis."""
    if not axes:
        return values.take(corners)
    (stride, fraction), *rest = axes
    near = _interpolate_linearly(values, corners, rest)
    return near + fraction * (_interpolate_linearly(values[stride:], corners, rest) - near)


@dataclass(frozen=True, eq=False)
class ImagePair:
    """The moving and the fixed image on one pyramid level, both locally normalised."""

    moving: np.ndarray
    fixed: np.ndarray
    unit: np.ndarray  # (axes,): scales a sigma to voxels on each axis, for anisotropic voxels.
    sigma: float  # The scale over which the contrast is assumed to be uniform.

    def linearised(self, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Linearise the matching problem at the current flow.

        Return the image gradients (axes, *shape), the intensity error and each voxel's weight.
        """
        moved = warp(self.moving, flow)
        correlation = self._correlation(moved)
        predicted = self.fixed * correlation
        return (
            np.array(np.gradient((moved + predicted) / 2)),
            predicted - moved,
            _weight(correlation),
        )

    def similarity(self, flow: np.ndarray) -> float:
        """A local correlation score, from about 0 for unrelated images to 10 for equal edges."""
        return float(_weight(self._correlation(warp(self.moving, flow))).mean())

    def _correlation(self, moved: np.ndarray) -> np.ndarray:
        sigmas = self.sigma * self.unit
        power = gaussian_blur(moved**2, sigmas) * self._power
        return gaussian_blur(moved * self.fixed, sigmas) / np.sqrt(power + 1e-6)

    @cached_property
    def _power(self) -> np.ndarray:
        return gaussian_blur(self.fixed**2, self.sigma * self.unit)


@dataclass(frozen=True, eq=False)
class Pyramid:
    """The grids of a coarse-to-fine pyramid, with voxels as isotropic as the data allows."""

    grid: Shape
    extent: np.ndarray  # (axes,): the physical length of each axis.
    max_voxels: int  # The size limit of the finest level.
    iterations: int  # The number of Gauss-Newton iterations on each level.

    @cached_property
    def shapes(self) -> list[Shape]:
        voxel = float((self.extent / self.grid).min())
        while np.prod(self._shape(voxel)) > self.max_voxels:
            voxel *= 2**0.125
        shapes = [self._shape(voxel)]
        while max(self._shape(voxel := 2 * voxel)) >= COARSEST_SIDE:
            shapes.insert(0, self._shape(voxel))
        return shapes

    def pair(self, image: np.ndarray, target: np.ndarray, shape: Shape, sigma: float) -> ImagePair:
        """Downsample both images, band-pass filter them and normalise their local variance."""
        voxel = self.extent / shape
        unit = np.minimum(np.median(voxel) / voxel, 2)
        both = np.array([downsample(image, shape), downsample(target, shape)])
        both = gaussian_blur(both, 0.7 * unit) - gaussian_blur(both, sigma * unit)
        for part, power in zip(both, gaussian_blur(both**2, sigma * unit), strict=True):
            # The floor keeps the noise of flat areas from being amplified into false features.
            part /= np.sqrt(power + 0.05 * power.mean() + 1e-12)
        return ImagePair(both[0], both[1], unit, sigma)

    def _shape(self, voxel: float) -> Shape:
        minimum = np.minimum(self.grid, MIN_AXIS_LENGTH)
        return tuple(
            np.clip(np.round(self.extent / voxel), minimum, self.grid).astype(int).tolist()
        )


def rigid_flow(
    image: np.ndarray, target: np.ndarray, pyramid: Pyramid, check_cancelled: CancelCheck
) -> np.ndarray:
    """Estimate the translation and rotation for which `warp(image, flow)` matches the target.

    A rigid flow is linear in position, so its only control points are the image's corners.
    """
    extent, identity = pyramid.extent, np.eye(image.ndim + 1)
    sides = np.outer(extent, [-0.5, 0.5])
    corners = np.array([*np.meshgrid(*sides, indexing="ij"), np.ones((2,) * image.ndim)])

    def flow_of(change: np.ndarray) -> np.ndarray:
        return np.tensordot(change[..., :-1, :] / extent[:, None], corners, 1).astype(np.float32)

    pose, initial = identity, _initial_translation(image, target, extent)
    generators = _rigid_generators(image.shape)
    for shape in pyramid.shapes:
        pair = pyramid.pair(image, target, shape, RIGID_SIGMA)
        # A coarse level can converge wrongly when the contrasts differ, so each level restarts from
        # the initial translation if that matches better.
        if np.abs(flow_of(pose - initial) * _per_axis(shape)).max() > 1:
            pose = max(pose, initial, key=lambda start: pair.similarity(flow_of(start - identity)))
        in_pixels = flow_of(generators) * _per_axis(shape)
        fields = interpolate_nodes(in_pixels, shape)
        for _ in range(2 * pyramid.iterations):
            check_cancelled()
            step = _least_squares_step(fields, *pair.linearised(flow_of(pose - identity)))
            half = np.tensordot(step, generators, 1) / 2
            # The Cayley transform keeps the updated pose exactly rigid.
            pose = pose @ np.linalg.solve(identity - half, identity + half)
            if np.abs(np.tensordot(step, in_pixels, 1)).max() < CONVERGENCE_TOLERANCE:
                break
    return flow_of(pose - identity)


def non_rigid_flow(
    image: np.ndarray, target: np.ndarray, pyramid: Pyramid, check_cancelled: CancelCheck
) -> np.ndarray:
    """Estimate the smooth deformation for which `warp(image, flow)` matches the target."""
    flow = np.zeros((image.ndim, *[2] * image.ndim), np.float32)
    for shape in pyramid.shapes:
        pair = pyramid.pair(image, target, shape, NON_RIGID_SIGMA)
        for _ in range(pyramid.iterations):
            check_cancelled()
            flow = _non_rigid_step(flow, pair)
    return flow


def _initial_translation(image: np.ndarray, target: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """The whole-voxel translation that maximises the cross-correlation of the edge maps.

    It is returned as a homogeneous matrix.
    """
    axes, spectra = _moving_axes(image.shape), []
    for part in (image, target):
        gradients = np.gradient(gaussian_blur(part, np.ones(part.ndim)), axis=axes)
        edges = np.sqrt(np.linalg.norm(np.reshape(gradients, (-1, *part.shape)), axis=0))
        spectra.append(np.fft.rfftn(edges - edges.mean(), axes=axes))
    sizes = np.take(image.shape, axes)
    matches = np.fft.irfftn(spectra[0] * spectra[1].conj(), sizes.tolist(), axes)
    matches = matches.sum(tuple(set(range(image.ndim)) - set(axes)))
    peak = np.array(np.unravel_index(matches.argmax(), matches.shape))
    pose = np.eye(image.ndim + 1)
    pose[axes, -1] = ((peak / sizes + 0.5) % 1 - 0.5) * extent[axes]
    return pose


def _least_squares_step(
    fields: np.ndarray, gradients: np.ndarray, error: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The weighted least-squares coefficients of the basis flows (fields, axes, *shape)."""
    columns = np.einsum("fa...,a...->f...", fields, gradients).reshape(len(fields), -1)
    weighted = columns * weight.ravel()
    return np.linalg.lstsq(weighted @ columns.T, weighted @ error.ravel(), rcond=1e-12)[0]


def _non_rigid_step(flow: np.ndarray, pair: ImagePair) -> np.ndarray:
    """One Gauss-Newton step, assuming a constant flow in the window around each control point."""
    shape = pair.fixed.shape
    window = np.maximum(WINDOW_SIGMA[len(shape)] * pair.unit, MIN_WINDOW_SIGMA)
    nodes = tuple(np.minimum(np.ceil(shape / window), shape).astype(int) + 1)
    axes = _moving_axes(shape)
    gradients, error, weight = pair.linearised(flow)
    gradients, shifts = gradients[axes], (interpolate_nodes(flow, shape) * _per_axis(shape))[axes]
    weighted = weight * gradients
    moments = weighted * (error + (gradients * shifts).sum(0)) + REGULARISATION * shifts
    matrix = np.moveaxis(
        average_at_nodes(weighted[:, None] * gradients, nodes, window), (0, 1), (-2, -1)
    )
    right_side = np.moveaxis(average_at_nodes(moments, nodes, window), 0, -1)
    solved = np.linalg.solve(matrix + REGULARISATION * np.eye(len(axes)), right_side[..., None])
    flow = np.zeros((len(shape), *nodes), np.float32)
    flow[axes] = np.moveaxis(solved[..., 0], -1, 0)
    return flow / _per_axis(shape)


def _moving_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size >= MIN_AXIS_LENGTH]


def _rigid_generators(shape: Shape) -> np.ndarray:
    """The infinitesimal translations and rotations, as homogeneous matrices."""
    axes, unit = _moving_axes(shape), np.eye(len(shape) + 1)
    shifts = [np.outer(unit[axis], unit[-1]) for axis in axes]
    halves = [np.outer(unit[a], unit[b]) for a, b in combinations(axes, 2)]
    return np.array(shifts + [half - half.T for half in halves])


def _per_axis(sizes: Shape) -> np.ndarray:
    """Reshape one size per axis so that it broadcasts against a flow."""
    return np.array(sizes, np.float32).reshape(-1, *[1] * len(sizes))


def _weight(correlation: np.ndarray) -> np.ndarray:
    """The signal-to-noise ratio that a local correlation implies, limited to 10."""
    return correlation**2 / (1.1 - correlation**2)
