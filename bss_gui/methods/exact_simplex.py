"""The geometry of a simplex around noise-free samples: pure pixels, and the minimum-volume fit.

Functions take uncentred principal components `scores` (N, k), and return signatures (N, N) in the
same coordinates. The rows of the signatures' inverse are `vertices` in the paper's α-space. The
smallest simplex around the samples is the largest one inside the polytope F of non-negative images.
"""

import numpy as np

from bss_gui.core.progress import report_progress

ADDED_PER_FACE = 30  # How many violated constraints join the working set at a time.
MAX_SWEEPS = 20
CONVERGENCE_TOLERANCE = 1e-4  # The gain in log volume at which the sweeps stop.
MAX_ROUNDS = 30
MAX_PIVOTS = 30  # For each unknown of a linear program.
# The initial bound of a linear program. Whitened vertices have lengths of about 1 to 3.
INITIAL_BOUND = 100.0
SLACK = 1e-6  # The tolerance of the constraints, just above single-precision rounding error.


def successive_projection(points: np.ndarray, n: int) -> list[int]:
    """The successive projection algorithm: n columns, each the farthest from the others' span."""
    lengths = np.einsum("dk,dk->k", points, points)
    basis = np.zeros((0, len(points)))
    corners = []
    for _ in range(n):
        corners.append(int(np.argmax(lengths)))
        along = points[:, corners[-1]] - basis.T @ (basis @ points[:, corners[-1]])
        along /= np.linalg.norm(along) or 1
        lengths -= np.square(along @ points)
        lengths[corners] = -np.inf
        basis = np.vstack([basis, along])
    return corners


def pure_samples(
    scores: np.ndarray, noise: np.ndarray | float = 0.0, fixed: np.ndarray | None = None
) -> np.ndarray:
    """The N most extreme samples, which are the endmembers if pure pixels exist.

    `noise` is each sample's standard deviation. Dim samples have noisy directions, and count less.
    The columns of `fixed` come first, in place of as many samples.
    """
    spread = np.sqrt(np.einsum("dk,dk->d", scores, scores) / scores.shape[1])
    white = scores / spread[:, None]
    floor = 3 * noise * np.linalg.norm(1 / spread) + 1e-6
    white /= np.abs(white[0]) + floor
    if fixed is not None and fixed.size:
        basis = np.linalg.qr(fixed / spread[:, None])[0]
        rest = successive_projection(white - basis @ (basis.T @ white), len(scores) - len(basis.T))
        return np.hstack([fixed, scores[:, rest]])
    return scores[:, successive_projection(white, len(scores))]


def enclosing_pure_samples(scores: np.ndarray) -> np.ndarray | None:
    """The pure samples if their cone contains all others (assumption A2), or else None."""
    corners = pure_samples(scores)
    return corners if _encloses(corners, scores) else None


def _encloses(corners: np.ndarray, scores: np.ndarray) -> bool:
    unmixing = np.linalg.pinv(corners)
    # Testing a few samples first rejects most cases quickly.
    return all(depths(unmixing, some).min() >= -SLACK for some in (scores[:, ::50], scores))


def depths(unmixing: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The sine of the angle by which each sample lies inside each face."""
    lengths = np.sqrt(np.einsum("dk,dk->k", scores, scores))
    normals = unmixing / np.linalg.norm(unmixing, axis=1, keepdims=True)
    return normals @ scores / np.maximum(lengths, np.finfo(float).tiny)


def min_volume_simplex(scores: np.ndarray) -> np.ndarray:
    """The pure samples if they enclose the rest, or else the minimum-volume cone that does."""
    if _encloses(corners := pure_samples(scores), scores):
        return corners
    return _maximise_volume(corners, scores, scores.mean(1), MAX_SWEEPS)


def refitted(simplex: np.ndarray, scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The simplex after one sweep that refits each face to the samples in `columns` alone."""
    return _maximise_volume(simplex, scores[:, columns], scores.mean(1), 1)


def _maximise_volume(
    corners: np.ndarray, scores: np.ndarray, mean: np.ndarray, sweeps: int
) -> np.ndarray:
    """Maximise the volume in α-space by moving one vertex at a time, each by a linear program."""
    spread = np.sqrt(np.einsum("dk,dk->d", scores, scores) / scores.shape[1])[:, None]
    points = scores / spread
    mean = mean / spread[:, 0]
    points /= np.maximum(np.sqrt(np.einsum("dk,dk->k", points, points)), np.finfo(float).tiny)
    vertices = np.linalg.inv(corners / spread)
    vertices /= np.abs(vertices @ mean)[:, None]
    search = _VertexSearch(points, mean)
    for vertex in vertices:
        search.add_nearest(vertex @ points, 4 * ADDED_PER_FACE)
    volume = -np.inf
    for sweep in range(sweeps):
        for i in range(len(vertices)):
            # The determinant is linear in one vertex, and its gradient is a column of the inverse.
            vertices[i] = search.farthest(np.linalg.inv(vertices)[:, i], sweep / sweeps)
        previous, volume = volume, np.linalg.slogdet(vertices)[1]
        if sweep and volume < previous + CONVERGENCE_TOLERANCE:
            break
    return spread * np.linalg.inv(vertices)


def has_sharp_faces(signatures: np.ndarray, scores: np.ndarray) -> bool:
    """Whether the samples stay dense right up to the faces. Noise would leave a thinning tail."""
    n, count = scores.shape
    near, far = n + 10, n + 100
    if count < 5 * far:
        # With few samples, the evidence is that more lie exactly on a face than are needed to
        # define it.
        on_faces = depths(np.linalg.inv(signatures), np.unique(scores, axis=1)) < 10 * SLACK
        return bool(np.median(on_faces.sum(1)) > n)
    heights = np.linalg.inv(signatures) @ scores
    typical, heights = heights.mean(1), np.sort(np.partition(heights, far)[:, : far + 1])
    return bool(np.mean(heights[:, near] / (heights[:, far] + SLACK * typical)) < 0.2)


class _VertexSearch:
    """Linear programs over F, on a working set of half-spaces that grows as they are violated."""

    def __init__(self, points: np.ndarray, mean: np.ndarray) -> None:
        self._points, self._mean = points, mean
        self._working = np.zeros(0, int)

    def add_nearest(self, heights: np.ndarray, count: int) -> None:
        nearest = np.flatnonzero(heights <= max(heights[::50].min(), 0))
        if len(nearest) > count:
            nearest = nearest[np.argpartition(heights[nearest], count)[:count]]
        self._working = np.union1d(self._working, nearest)

    def farthest(self, direction: np.ndarray, fraction_done: float) -> np.ndarray:
        """The vertex of F that lies farthest along `direction`."""
        across = np.linalg.svd(self._mean[None])[2][1:]
        basis = np.vstack([self._mean, across * np.where(across @ direction > 0, -1, 1)[:, None]])
        bounds = np.append(1, np.full(len(across), -INITIAL_BOUND))
        for _ in range(MAX_ROUNDS):
            report_progress(fraction_done, "Finding the vertices")
            vertex = _linear_program(direction, basis, bounds, self._points[:, self._working])
            heights = vertex @ self._points
            if heights.min() > -SLACK:
                break
            self.add_nearest(heights, ADDED_PER_FACE)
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
        heights = vertex @ points
        if heights[entering := heights.argmin()] > -SLACK / 10:
            break
        reduced_costs, rates = -direction @ inverse[:, 1:], points[:, entering] @ inverse[:, 1:]
        (open_rows,) = np.nonzero(rates > 1e-9)
        if not len(open_rows):
            raise np.linalg.LinAlgError("The polytope is empty.")
        leaving = 1 + open_rows[np.argmin(reduced_costs[open_rows] / rates[open_rows])]
        basis[leaving], bounds[leaving] = points[:, entering], 0
    return vertex
