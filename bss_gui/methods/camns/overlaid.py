"""Sources that lie over one another and never reach zero, as in a double exposure.

No sample is pure and none lies on a face, so the outline of the samples cannot place the simplex.
But such sources have their edges in different places, whereas one tissue ends where the next
begins. Edges are also a surer guide than values, which two smooth pictures share by chance.
"""

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.sampling.tiles import Tiles

MOST_STEPS, SETTLED = 60, 1e-6
# The correlation between two maps' edge strengths. Unrelated pictures have about 0.05.
SHARED_EDGES = 0.1
FEWEST_EDGES = (3 / SHARED_EDGES) ** 2  # Chance then seldom decides.


def edges_of(scores: np.ndarray, tiles: Tiles) -> np.ndarray:
    """Detail (N, j) at a scale of a few pixels, where noise is weak."""
    return tiles.detail(tiles.smoothed(tiles.smoothed(scores)))


def independent_simplex(edges: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Signatures (N, N) that make the edges independent, and hold the `mean` sample.

    This is FastICA's iteration. Importing scikit-learn for it would take longer than a whole fit.
    """
    root = np.linalg.cholesky(edges @ edges.T)
    white, rotation = np.linalg.solve(root, edges) * np.sqrt(edges.shape[1]), np.eye(len(edges))
    for step in range(MOST_STEPS):
        report_progress(step / MOST_STEPS, "Looking for overlaid sources")
        slopes = np.tanh(rotation @ white)
        moved = slopes @ white.T / white.shape[1] - (1 - slopes**2).mean(1)[:, None] * rotation
        left, _, right = np.linalg.svd(moved)
        before, rotation = rotation, left @ right
        if np.abs((before * rotation).sum(1)).min() > 1 - SETTLED:
            break
    simplex = root @ rotation.T
    return simplex * np.copysign(1, np.linalg.solve(simplex, mean))


def are_unrelated(edges: np.ndarray) -> bool:
    """Whether the maps with these edges have them in different places."""
    return bool(np.triu(np.corrcoef(np.abs(edges)), 1).max() < SHARED_EDGES)
