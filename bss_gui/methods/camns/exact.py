"""The exact way, for data without noise: the largest simplex inside the polytope F.

All functions take principal components (N, k) and give signatures (N, N) in the same coordinates.
The rows of a signature matrix's inverse are the vertices.
"""

import numpy as np

from bss_gui.core.progress import Progress
from bss_gui.methods.camns.corners import pure_samples

ADDED_PER_FACE = 30
MOST_SWEEPS = 20
MOST_ROUNDS = 30
BOX = 100.0  # Keeps a linear program bounded while its working set is still too small.
SLACK = 1e-6  # Above single-precision rounding and the tolerance of the linear programs.


def enclosing_pure_samples(scores: np.ndarray) -> np.ndarray | None:
    """The pure samples, if no sample lies outside their cone, which is assumption A2."""
    corners = pure_samples(scores)
    unmixing = np.linalg.pinv(corners)
    return None if (depths(unmixing, scores) < -SLACK).any() else corners


def depths(unmixing: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The sine of the angle by which each sample lies inside each face."""
    lengths = np.sqrt(np.einsum("dk,dk->k", scores, scores))
    normals = unmixing / np.linalg.norm(unmixing, axis=1, keepdims=True)
    return normals @ scores / np.maximum(lengths, np.finfo(float).tiny)


def largest_simplex(scores: np.ndarray, progress: Progress) -> np.ndarray:
    """The pure samples if they enclose the rest, or else the tightest cone that does."""
    if (corners := enclosing_pure_samples(scores)) is not None:
        return corners
    spread = np.sqrt(np.mean(scores**2, axis=1, keepdims=True))
    white = scores / spread
    points = white / np.maximum(np.linalg.norm(white, axis=0), np.finfo(float).tiny)
    mean = white.mean(1)
    vertices = np.linalg.inv(pure_samples(white))
    vertices /= np.abs(vertices @ mean)[:, None]
    search = _VertexSearch(points, mean, progress)
    for vertex in vertices:
        search.add_nearest(vertex @ points, 4 * ADDED_PER_FACE)
    volume = -np.inf
    for sweep in range(MOST_SWEEPS):
        for i in range(len(vertices)):
            # The determinant is linear in one vertex, with the inverse's column as its slope.
            vertices[i] = search.farthest(np.linalg.inv(vertices)[:, i], sweep / MOST_SWEEPS)
        previous, volume = volume, np.linalg.slogdet(vertices)[1]
        if sweep and volume < previous + 1e-4:
            break
    return spread * np.linalg.inv(vertices)


def has_sharp_faces(signatures: np.ndarray, scores: np.ndarray) -> bool:
    """Whether samples crowd right up to the faces. Noise would leave a thinning tail."""
    n, count = scores.shape
    near, far = n + 10, n + 100
    if count < 5 * far:
        return False
    heights = np.partition(np.linalg.solve(signatures, scores), [near, far], axis=1)
    typical = heights.mean(1)
    return bool(np.mean(heights[:, near] / (heights[:, far] + SLACK * typical)) < 0.2)


class _VertexSearch:
    """Linear programs over F, on a working set of half-spaces that grows as they are violated."""

    def __init__(self, points: np.ndarray, mean: np.ndarray, progress: Progress) -> None:
        self._points, self._mean, self._progress = points, mean, progress
        self._working = np.zeros(0, int)

    def add_nearest(self, heights: np.ndarray, count: int) -> None:
        nearest = np.argpartition(heights, min(count, len(heights) - 1))[:count]
        self._working = np.union1d(self._working, nearest)

    def farthest(self, direction: np.ndarray, share_done: float) -> np.ndarray:
        for _ in range(MOST_ROUNDS):
            self._progress(share_done, "Finding the vertices")
            vertex = self._solved(direction / np.linalg.norm(direction))
            heights = vertex @ self._points
            if heights.min() > -SLACK:
                break
            self.add_nearest(heights, ADDED_PER_FACE)
        return vertex

    def _solved(self, direction: np.ndarray) -> np.ndarray:
        from scipy.optimize import milp

        # With no integer variables this is linprog's solver, at half its cost for each call.
        rows = np.vstack([self._mean, self._points[:, self._working].T])
        low, high = np.zeros(len(rows)), np.full(len(rows), np.inf)
        low[0] = high[0] = 1
        found = milp(
            -direction,
            constraints=(rows, low, high),
            bounds=(-BOX, BOX),
            options={"presolve": False},
        )
        if found.x is None:
            raise np.linalg.LinAlgError("The polytope is empty.")
        return found.x
