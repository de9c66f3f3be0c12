"""Normalised mutual information between two images, as a function of a spatial transform.

The metric is (H(A) + H(B)) / H(A, B) - 1 (Studholme et al., 1999), which is 0 for independent
images. It is estimated from a sample of points, with Parzen windows that make it differentiable.
"""

import numpy as np

from bss_gui.core.interpolation import interpolate_with_gradient, sample_separably
from bss_gui.core.resampling import MIN_SIGMA, in_field_of_view

BINS = 32
CANDIDATES_PER_SAMPLE = 3  # Points are chosen among this many times as many uniform ones.
EDGE_POWER = 0.5  # Below 1, so that the bright edges of the scalp do not outweigh the rest.
UNIFORM_SAMPLING_WEIGHT = 0.1  # Relative to the mean weight that the gradient gives a point.
SMOOTHING = 0.5  # The Gaussian's standard deviation, as a fraction of a level's voxel size.


class PyramidLevel:
    """An image at one resolution, whose intensities are read on a scale from 0 to 1."""

    def __init__(self, values: np.ndarray, affine: np.ndarray) -> None:
        self.affine, self.shape = affine, values.shape
        self._world_to_index = np.linalg.inv(affine)[:3].astype(np.float32)
        self._known = np.isfinite(values)
        filled = values if self._known.all() else np.where(self._known, values, 0)
        self._values = np.ascontiguousarray(filled)
        # Percentiles keep a few extreme voxels from taking up most of the histogram.
        probe = self._values.ravel()[:: values.size // 50_000 | 1]
        self._low, high = np.percentile(probe, [0.5, 99.9]).tolist()
        self.is_uniform = high - self._low <= 1e-5 * abs(high)
        self._scale = 0.0 if self.is_uniform else 1 / (high - self._low)

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Mark the homogeneous points (4, n), in millimetres, at which the image has a value."""
        positions = self._world_to_index @ points
        nearest = np.ravel_multi_index(tuple(np.rint(positions).astype(int)), self.shape, "clip")
        return in_field_of_view(positions, self.shape) & self._known.take(nearest)

    def sample(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and their gradients per millimetre, extending the edge outwards."""
        positions = self._world_to_index @ points
        clipped = positions.clip(0, np.array(self.shape, np.float32)[:, None] - 1)
        values, gradients = interpolate_with_gradient(self._values, clipped)
        scaled = (values - self._low) * self._scale
        gradients *= (clipped == positions) & (scaled >= 0) & (scaled <= 1)
        return scaled.clip(0, 1), self._scale * self._world_to_index[:, :3].T @ gradients


def build_pyramid(
    image: np.ndarray, affine: np.ndarray, voxel_sizes: list[float]
) -> list[PyramidLevel]:
    """Smooth and subsample an image to each voxel size in millimetres, listed coarsest first."""
    levels, smoothed_to = [], 0.0
    for voxel_size in reversed(voxel_sizes):
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        steps = np.clip(np.rint(voxel_size / spacing), 1, np.maximum(np.array(image.shape) // 4, 1))
        sigmas = SMOOTHING * np.sqrt(voxel_size**2 - smoothed_to**2) / spacing
        starts = (np.array(image.shape) - 1) % steps // 2
        positions = list(map(np.arange, starts, image.shape, steps))
        image = sample_separably(image, positions, np.where(sigmas > MIN_SIGMA, sigmas, 0))
        subsampling = np.diag([*steps, 1])
        subsampling[:3, 3] = starts
        affine, smoothed_to = affine @ subsampling, voxel_size
        levels.append(PyramidLevel(image, affine))
    return levels[::-1]


def sample_points(image: PyramidLevel, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw homogeneous points (4, n) in an image, mostly at the edges that determine alignment.

    The points lie between voxel centres, because sampling on the grid gives the metric spurious
    optima wherever the two grids coincide.
    """
    candidates = np.ones((4, count * CANDIDATES_PER_SAMPLE), np.float32)
    candidates[:3] = rng.random(candidates[:3].shape, np.float32)
    candidates[:3] *= np.array(image.shape, np.float32)[:, None] - 1
    candidates = image.affine.astype(np.float32) @ candidates
    edge_strength = np.linalg.norm(image.sample(candidates)[1], axis=0) ** EDGE_POWER
    weights = edge_strength + UNIFORM_SAMPLING_WEIGHT * edge_strength.mean()
    points = candidates[:, rng.random(len(weights)) * weights.sum() < weights * count]
    return points[:, image.contains(points)]


class MutualInformation:
    """The metric on a fixed set of points, as a function of the reference-to-moving transform."""

    def __init__(self, reference: PyramidLevel, moving: PyramidLevel, points: np.ndarray) -> None:
        self._reference, self._moving = reference, moving
        self._points = np.ascontiguousarray(points)
        # Fewer samples cannot fill as many bins, and a sparse histogram makes the metric noisy.
        self._bins = int(np.clip(np.sqrt(points.shape[1]) / 2.5, 8, BINS))
        values = reference.sample(self._points)[0]
        self._rows = np.rint(values * (self._bins - 1)).astype(np.intp) * (self._bins + 2)

    def value(self, transform: np.ndarray) -> float:
        return self.value_and_gradient(transform)[0]

    def value_and_gradient(self, transform: np.ndarray) -> tuple[float, np.ndarray]:
        """Also return the derivative with respect to the first three rows of the transform."""
        values, slopes = self._moving.sample(transform.astype(np.float32) @ self._points)
        scaled = values * (self._bins - 1)
        nearest = np.rint(scaled)
        offset = scaled - nearest
        cells = self._rows + nearest.astype(np.intp)

        # A quadratic B-spline spreads each moving value over three adjacent bins.
        windows = (0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2
        size = self._bins * (self._bins + 2)
        counts = sum(np.bincount(cells + i, window, size) for i, window in enumerate(windows))
        joint = np.reshape(counts, (self._bins, -1)) / len(cells) + 1e-12
        log_joint, log_moving = np.log(joint), np.log(joint.sum(0))
        joint_entropy = max(-(joint * log_joint).sum(), 1e-6)
        marginal_entropies = -joint.sum(0) @ log_moving - joint.sum(1) @ np.log(joint.sum(1))
        ratio = marginal_entropies / joint_entropy

        per_cell = ((ratio * log_joint - log_moving) / joint_entropy).astype(np.float32).ravel()
        below, above = np.diff(per_cell).take(cells), np.diff(per_cell).take(cells + 1)
        per_value = (0.5 - offset) * below + (0.5 + offset) * above
        gradient = (slopes * per_value) @ self._points.T * (self._bins - 1) / len(cells)
        return float(ratio - 1), gradient

    def detail_sizes(self, transform: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return the correlation length in millimetres of the smoother image along each direction.

        This is the distance over which the intensity typically changes by its standard deviation.
        """
        lengths = []
        for image, matrix in (self._reference, np.eye(4)), (self._moving, transform):
            values, gradients = image.sample(matrix.astype(np.float32) @ self._points)
            slopes = directions @ matrix[:3, :3].T @ gradients
            lengths.append(values.std() / (slopes.std(1) + 1e-9))
        return np.max(lengths, axis=0)
