"""The geometry of a simplex around noise-free samples: pure pixels, and the minimum-volume fit.

Functions take uncentred principal components `scores` (N, k), and return signatures (N, N) in the
same coordinates. There are N sources and k samples. Each row of the signatures' inverse is the
normal of one face around the samples, and also one of the `vertices` in the α-space of CAMNS (see
`camns/paper.py`). The smallest simplex around the samples corresponds to the largest one inside the
polytope F of non-negative images in α-space.
"""

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.arrays import column_norms, subsample

ADDED_PER_FACE = 30  # How many violated constraints join the working set at a time.
NEAR_SAMPLES = 1250  # A refit uses about this many of the samples nearest to the faces.
# The limits on sweeps, rounds and pivots only guard against cycling on degenerate samples.
MAX_SWEEPS = 20
CONVERGENCE_TOLERANCE = 1e-4  # The gain in log volume at which the sweeps stop.
MAX_ROUNDS = 30
MAX_PIVOTS = 30  # For each unknown of a linear program.
# The initial bound of a linear program. Whitened vertices have lengths of about 1 to 3.
INITIAL_BOUND = 100.0
SLACK = 1e-6  # The tolerance of the constraints, just above single-precision rounding error.


def successive_projection(points: np.ndarray, n: int) -> list[int]:
    """The successive projection algorithm: n columns, each the farthest from the others' span."""
    squared_residuals = np.einsum("dk,dk->k", points, points)
    basis = np.zeros((0, len(points)))
    corners = []
    for _ in range(n):
        corners.append(int(np.argmax(squared_residuals)))
        direction = points[:, corners[-1]] - basis.T @ (basis @ points[:, corners[-1]])
        direction /= np.linalg.norm(direction) or 1
        squared_residuals -= np.square(direction @ points)
        squared_residuals[corners] = -np.inf
        basis = np.vstack([basis, direction])
    return corners


def pure_samples(
    scores: np.ndarray, noise: np.ndarray | float = 0.0, fixed: np.ndarray | None = None
) -> np.ndarray:
    """The N most extreme samples, which are the endmembers if pure pixels exist.

    `noise` is each sample's standard deviation. Dim samples have noisy directions, and count less.
    The columns of `fixed` come first, in place of as many samples.
    """
    rms = _row_rms(scores)
    white = scores / rms[:, None]
    noise_floor = 3 * noise * np.linalg.norm(1 / rms) + 1e-6
    white /= np.abs(white[0]) + noise_floor
    if fixed is not None and fixed.size:
        basis = np.linalg.qr(fixed / rms[:, None])[0]
        extreme_indices = successive_projection(
            white - basis @ (basis.T @ white), len(scores) - len(basis.T)
        )
        return np.hstack([fixed, scores[:, extreme_indices]])
    return scores[:, successive_projection(white, len(scores))]


def _row_rms(scores: np.ndarray) -> np.ndarray:
    return column_norms(scores.T) / np.sqrt(scores.shape[1])


def enclosing_pure_samples(scores: np.ndarray) -> np.ndarray | None:
    """The pure samples if their cone contains all others (assumption A2), or else None."""
    corners = pure_samples(scores)
    return corners if _encloses(corners, scores) else None


def _encloses(corners: np.ndarray, scores: np.ndarray) -> bool:
    unmixing = np.linalg.pinv(corners)
    # Testing a few samples first rejects most cases quickly.
    return all(depths(unmixing, subset).min() >= -SLACK for subset in (scores[:, ::50], scores))


def depths(unmixing: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The sine of the angle by which each sample lies inside each face."""
    normals = unmixing / np.linalg.norm(unmixing, axis=1, keepdims=True)
    heights = normals @ scores
    heights /= np.maximum(column_norms(scores), np.finfo(float).tiny)
    return heights


def min_volume_simplex(scores: np.ndarray) -> np.ndarray:
    """The pure samples if they enclose the rest, or else the minimum-volume cone that does."""
    if _encloses(corners := pure_samples(scores), scores):
        return corners
    return _maximise_volume(corners, scores, scores.mean(1), MAX_SWEEPS)


def refits(simplex: np.ndarray, scores: np.ndarray, halves: list[np.ndarray]) -> list[np.ndarray]:
    """For each set of columns, the simplex after one sweep that refits its faces to them alone."""
    # Only samples near a face can move it, so few of the others are needed.
    face_depths = depths(np.linalg.inv(simplex), scores)
    count, mean = scores.shape[1], scores.mean(1)
    sorted_depths = np.sort(subsample(face_depths))
    near_fraction = min(NEAR_SAMPLES / (len(simplex) * count), 1)
    cut_offs = sorted_depths[:, [int(near_fraction * (sorted_depths.shape[1] - 1))]]
    is_kept = (face_depths - cut_offs).min(0) <= 0
    is_kept[:: count // 2000 | 1] = True
    return [_maximise_volume(simplex, scores[:, half[is_kept[half]]], mean, 1) for half in halves]


def _maximise_volume(
    corners: np.ndarray, scores: np.ndarray, mean: np.ndarray, sweeps: int
) -> np.ndarray:
    """Maximise the volume in α-space by moving one vertex at a time, each by a linear program."""
    rms = _row_rms(scores)[:, None]
    points = scores / rms
    mean = mean / rms[:, 0]
    points /= np.maximum(column_norms(points), np.finfo(float).tiny)
    vertices = np.linalg.inv(corners / rms)
    vertices /= np.abs(vertices @ mean)[:, None]
    search = _VertexSearch(points, mean)
    for vertex in vertices:
        search.add_nearest(vertex @ points, 4 * ADDED_PER_FACE)
    log_volume = -np.inf
    for sweep in range(sweeps):
        for i in range(len(vertices)):
            # The determinant is linear in one vertex, and its gradient is a column of the inverse.
            report_progress(sweep / sweeps, "Finding the vertices")
            vertices[i] = search.farthest(i, np.linalg.inv(vertices)[:, i])
        previous_log_volume, log_volume = log_volume, np.linalg.slogdet(vertices)[1]
        if sweep and log_volume < previous_log_volume + CONVERGENCE_TOLERANCE:
            break
    return rms * np.linalg.inv(vertices)


def has_sharp_faces(signatures: np.ndarray, scores: np.ndarray) -> bool:
    """Whether the samples stay dense right up to the faces. Noise would leave a sparse tail."""
    n, count = scores.shape
    near_rank, far_rank = n + 10, n + 100
    if count < 5 * far_rank:
        # With few samples, the evidence is that more lie exactly on a face than are needed to
        # define it.
        on_faces = depths(np.linalg.inv(signatures), np.unique(scores, axis=1)) < 10 * SLACK
        return bool(np.median(on_faces.sum(1)) > n)
    abundances = np.linalg.inv(signatures) @ scores
    mean_abundances = abundances.mean(1)
    abundances.partition(far_rank)
    abundances = np.sort(abundances[:, : far_rank + 1])
    # At a uniform density, the 10th sample from a face is about a tenth as far from it as the
    # 100th. In a noise tail, the ratio is much larger.
    ratios = abundances[:, near_rank] / (abundances[:, far_rank] + SLACK * mean_abundances)
    return bool(ratios.mean() < 0.2)


class _VertexSearch:
    """Linear programs over F, on a working set of half-spaces that grows as they are violated."""

    def __init__(self, points: np.ndarray, mean: np.ndarray) -> None:
        self._points, self._mean = points, mean
        self._box_normals = np.linalg.svd(mean[None])[2][1:]  # They are orthogonal to the mean.
        self._is_working = np.zeros(points.shape[1], bool)
        self._solutions: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def add_nearest(self, abundances: np.ndarray, count: int) -> None:
        """Add to the working set the `count` samples with the lowest abundances of one source."""
        nearest = np.flatnonzero(abundances <= max(abundances[::50].min(), 0))
        if len(nearest) > count:
            nearest = nearest[np.argpartition(abundances[nearest], count)[:count]]
        self._is_working[nearest] = True

    def farthest(self, number: int, direction: np.ndarray) -> np.ndarray:
        """Move the vertex with this number to the point of F farthest along `direction`."""
        if number in self._solutions:
            vertex, basis = self._solutions[number]
            # The last solution is still optimal if none of its reduced costs has become negative.
            if (np.linalg.solve(basis.T, -direction)[1:] >= 0).all():
                return vertex
        signs = np.where(self._box_normals @ direction > 0, -1, 1)
        basis = np.vstack([self._mean, self._box_normals * signs[:, None]])
        bounds = np.append(1, np.full(len(signs), -INITIAL_BOUND))
        for _ in range(MAX_ROUNDS):
            working_set = self._points.compress(self._is_working, axis=1)
            vertex = _linear_program(direction, basis, bounds, working_set)
            abundances = vertex @ self._points
            if abundances.min() > -SLACK:
                self._solutions[number] = vertex, basis
                break
            self.add_nearest(abundances, ADDED_PER_FACE)
        return vertex


def _linear_program(
    direction: np.ndarray, basis: np.ndarray, bounds: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Maximise `w @ direction` subject to `w @ mean` = 1 and `w @ points` ≥ 0.

    This is the dual simplex method. With so few unknowns, a library call costs five times as much.
    `basis` and `bounds` are the active constraints, the mean first. They are updated in place, so
    that a later call with more points starts warm.
    """
    for _ in range(MAX_PIVOTS * len(basis)):
        inverse = np.linalg.inv(basis)
        vertex = inverse @ bounds
        abundances = vertex @ points
        if abundances[entering := abundances.argmin()] > -SLACK / 10:
            break
        # The ratio test runs on lists, which are faster than arrays of so few numbers.
        costs, pivots = (direction @ inverse).tolist(), (points[:, entering] @ inverse).tolist()
        ratios = [(-costs[i] / pivots[i], i) for i in range(1, len(basis)) if pivots[i] > 1e-9]
        if not ratios:
            raise np.linalg.LinAlgError("The polytope is empty.")
        _, leaving = min(ratios)
        basis[leaving], bounds[leaving] = points[:, entering], 0
    return vertex
