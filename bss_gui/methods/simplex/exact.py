"""The exact way, for data without noise: the largest simplex inside the polytope F.

All functions take principal components (N, k) and give signatures (N, N) in the same coordinates.
The rows of a signature matrix's inverse are the vertices.
"""

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.simplex.corners import pure_samples

ADDED_PER_FACE = 30
MOST_SWEEPS = 20
SETTLED = 1e-4  # The gain in log volume at which sweeps stop.
MOST_ROUNDS = 30
MOST_PIVOTS = 30  # For each unknown.
BOX = 100.0  # Bounds a linear program at its start. Whitened vertices are about 1 to 3 long.
TIP = 0.1  # Of the mean brightness.
SLACK = 1e-6  # Just above single-precision rounding.


def enclosing_pure_samples(scores: np.ndarray) -> np.ndarray | None:
    """The pure samples, if no sample lies outside their cone, which is assumption A2."""
    corners = pure_samples(scores)
    return corners if _encloses(corners, scores) else None


def _encloses(corners: np.ndarray, scores: np.ndarray) -> bool:
    unmixing = np.linalg.pinv(corners)
    # A glance at a few samples settles most cases.
    return all(depths(unmixing, some).min() >= -SLACK for some in (scores[:, ::50], scores))


def depths(unmixing: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The sine of the angle by which each sample lies inside each face."""
    lengths = np.sqrt(np.einsum("dk,dk->k", scores, scores))
    normals = unmixing / np.linalg.norm(unmixing, axis=1, keepdims=True)
    return normals @ scores / np.maximum(lengths, np.finfo(float).tiny)


def largest_simplex(scores: np.ndarray) -> np.ndarray:
    """The pure samples if they enclose the rest, or else the tightest cone that does."""
    if _encloses(corners := pure_samples(scores), scores):
        return corners
    return _enlarged(corners, scores, scores.mean(1), MOST_SWEEPS)


def refitted(simplex: np.ndarray, scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The simplex once each face has settled on the samples in `columns` alone."""
    return _enlarged(simplex, scores[:, columns], scores.mean(1), 1)


def _enlarged(corners: np.ndarray, scores: np.ndarray, mean: np.ndarray, sweeps: int) -> np.ndarray:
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
            # The determinant is linear in one vertex, with the inverse's column as its slope.
            vertices[i] = search.farthest(np.linalg.inv(vertices)[:, i], sweep / sweeps)
        previous, volume = volume, np.linalg.slogdet(vertices)[1]
        if sweep and volume < previous + SETTLED:
            break
    return spread * np.linalg.inv(vertices)


def has_sharp_faces(signatures: np.ndarray, scores: np.ndarray) -> bool:
    """Whether samples crowd right up to the faces. Noise would leave a thinning tail."""
    # At the tip of the cone, samples are near every face wherever that lies.
    scores = scores.compress(scores[0] > TIP * scores[0].mean(), axis=1)
    n, count = scores.shape
    near, far = n + 10, n + 100
    if count < 5 * far:
        # Few samples show it only by lying right on a face, and more of them than define it.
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

    def farthest(self, direction: np.ndarray, share_done: float) -> np.ndarray:
        across = np.linalg.svd(self._mean[None])[2][1:]
        basis = np.vstack([self._mean, across * np.where(across @ direction > 0, -1, 1)[:, None]])
        bounds = np.append(1, np.full(len(across), -BOX))
        for _ in range(MOST_ROUNDS):
            report_progress(share_done, "Finding the vertices")
            vertex = _linear_program(direction, basis, bounds, self._points[:, self._working])
            heights = vertex @ self._points
            if heights.min() > -SLACK:
                break
            self.add_nearest(heights, ADDED_PER_FACE)
        return vertex


def _linear_program(
    direction: np.ndarray, basis: np.ndarray, bounds: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """The w with `w @ mean` = 1 and `w @ points` ≥ 0 that lies farthest along `direction`.

    It is the dual simplex method. With so few unknowns, a library call costs five times as much.
    `basis` and `bounds` are the constraints that hold, the mean first. They are updated in place,
    so that a call with more points goes on from there.
    """
    for _ in range(MOST_PIVOTS * len(basis)):
        inverse = np.linalg.inv(basis)
        vertex = inverse @ bounds
        heights = vertex @ points
        if heights[entering := heights.argmin()] > -SLACK / 10:
            break
        prices, rates = -direction @ inverse[:, 1:], points[:, entering] @ inverse[:, 1:]
        (open_rows,) = np.nonzero(rates > 1e-9)
        if not len(open_rows):
            raise np.linalg.LinAlgError("The polytope is empty.")
        leaving = 1 + open_rows[np.argmin(prices[open_rows] / rates[open_rows])]
        basis[leaving], bounds[leaving] = points[:, entering], 0
    return vertex
