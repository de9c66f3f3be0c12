"""Separating overlaid sources that never reach zero, as in a double exposure, by ICA of edges.

No sample is pure and none lies on a face, so the samples' convex hull cannot locate the simplex.
But such sources have their edges in different places, unlike tissues, where one ends as the next
begins. Edges are more reliable than intensities, in which two smooth images correlate by chance.
"""

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.sampling.tiles import Tiles

MAX_STEPS, CONVERGENCE_TOLERANCE = 60, 1e-6
# The largest correlation between two maps' edge magnitudes. Unrelated images have about 0.05.
MAX_EDGE_CORRELATION = 0.1
MIN_EDGES = (
    3 / MAX_EDGE_CORRELATION
) ** 2  # With this many, the limit above is three standard errors.


def edges_of(scores: np.ndarray, tiles: Tiles) -> np.ndarray:
    """Wavelet detail (N, j) at a scale of a few pixels, where noise is weak."""
    return tiles.detail(tiles.smoothed(tiles.smoothed(scores)))


def independent_simplex(edges: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Signatures (N, N) that make the edges independent, with the `mean` sample inside their cone.

    This is FastICA's iteration. Importing scikit-learn for it would take longer than a whole fit.
    """
    root = np.linalg.cholesky(edges @ edges.T)
    white, rotation = np.linalg.solve(root, edges) * np.sqrt(edges.shape[1]), np.eye(len(edges))
    for step in range(MAX_STEPS):
        report_progress(step / MAX_STEPS, "Looking for overlaid sources")
        slopes = np.tanh(rotation @ white)
        moved = slopes @ white.T / white.shape[1] - (1 - slopes**2).mean(1)[:, None] * rotation
        left, _, right = np.linalg.svd(moved)
        before, rotation = rotation, left @ right
        if np.abs((before * rotation).sum(1)).min() > 1 - CONVERGENCE_TOLERANCE:
            break
    simplex = root @ rotation.T
    return simplex * np.copysign(1, np.linalg.solve(simplex, mean))


def are_unrelated(edges: np.ndarray) -> bool:
    """Whether the maps with these edges have them in different places."""
    return bool(np.triu(np.corrcoef(np.abs(edges)), 1).max() < MAX_EDGE_CORRELATION)
