"""Separating overlaid sources that never reach zero, as in a double exposure, by ICA of edges.

No sample is pure and none lies on a face, so the samples' convex hull cannot locate the simplex.
But such sources have their edges in different places, unlike tissues, where one ends as the next
begins. Edges are more reliable than intensities, in which two smooth images correlate by chance.
"""

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.assessment.faces import bright_columns
from bss_gui.methods.exact_simplex import pure_samples

MAX_STEPS, CONVERGENCE_TOLERANCE = 40, 1e-5
SMOOTHING_PASSES = 3  # This puts the edges at a scale of a few pixels, where noise is weak.
CAUCHY_SCALE = 0.1  # The squared scale of the edges' density, relative to their variance.
OUTSIDE_FRACTION = 0.02  # This fraction of the samples may stay outside each face, as noise would.
# The largest correlation between two maps' edge magnitudes. Unrelated images have about 0.05, and
# portraits whose eyes and mouths coincide have up to 0.36.
MAX_EDGE_CORRELATION = 0.45
MIN_EDGES = 900  # With this many, a correlation is measured to about 0.03.


def independent_simplex(edges: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Signatures (N, N) that make the edges (N, j) independent and enclose the `scores` (N, k).

    This is maximum-likelihood ICA by iteratively reweighted least squares, one row at a time. It
    does not force the maps' edges to be uncorrelated, as FastICA would, so a few shared edges do
    not bias it.
    """
    n, count = edges.shape
    root = np.linalg.cholesky(edges @ edges.T / count)
    # The most extreme samples are a start near the answer, which avoids local optima.
    white, unmixing = np.linalg.solve(root, edges), np.linalg.solve(pure_samples(scores), root)
    unmixing /= np.linalg.norm(unmixing, axis=1, keepdims=True)
    for step in range(MAX_STEPS):
        report_progress(step / MAX_STEPS, "Looking for overlaid sources")
        before = unmixing.copy()
        for i in range(n):
            covariance = white / (CAUCHY_SCALE + (unmixing[i] @ white) ** 2) @ white.T
            row = np.linalg.solve(unmixing @ covariance, np.eye(n)[i])
            unmixing[i] = row / np.linalg.norm(row)
        if np.vecdot(before, unmixing).min() > 1 - CONVERGENCE_TOLERANCE:
            break
    return np.linalg.inv(_enclosing(unmixing @ np.linalg.inv(root), scores))


def _enclosing(unmixing: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Orient each face towards the samples, and move it outwards until they are inside it."""
    unmixing = unmixing * np.copysign(1, unmixing @ scores.mean(1))[:, None]
    bright = scores[:, bright_columns(scores[0])]
    unmixing[:, 0] -= np.quantile(unmixing @ bright / bright[0], OUTSIDE_FRACTION, axis=1).clip(
        max=0
    )
    return unmixing


def edge_correlation(simplex: np.ndarray, edges: np.ndarray) -> float:
    """The largest correlation between the edge magnitudes of two of the simplex's maps."""
    return float(np.triu(np.corrcoef(np.abs(np.linalg.solve(simplex, edges))), 1).max())
