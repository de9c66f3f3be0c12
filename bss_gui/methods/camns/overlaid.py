"""Separating overlaid sources that never reach zero, as in a double exposure, by ICA of edges.

No sample is pure and none lies on a face, so the samples' convex hull cannot locate the simplex.
But such sources have their edges in different places, unlike tissues, where one ends as the next
begins. Edges are more reliable than intensities, in which two smooth images correlate by chance.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.assessment.faces import bright_columns
from bss_gui.methods.assessment.spectrum import Components
from bss_gui.methods.exact_simplex import pure_samples
from bss_gui.methods.sampling.tiles import Tiles

MAX_STEPS, CONVERGENCE_TOLERANCE = 40, 1e-5
# The blurs, in pixels, at which edges are tried in turn. Fine edges are the most independent, but
# those of a smooth picture are lost in noise.
SCALES = 1.7, 2.8, 4.0
CAUCHY_SCALE = 0.1  # The squared scale of the edges' density, relative to their variance.
OUTSIDE_FRACTION = 0.02  # This fraction of the samples may stay outside each face, as noise would.
# The largest correlation between two maps' edge magnitudes. Unrelated images have about 0.05, and
# portraits whose eyes and mouths coincide have up to 0.36.
MAX_EDGE_CORRELATION = 0.45
# Independent edges are weak evidence alone. What rules them out in tissue is a negative signature.
MIN_SIGNATURE_VALUE = -0.05
MIN_EDGES = 900  # With this many, a correlation is measured to about 0.03.


@dataclass(frozen=True, eq=False)
class EdgeFit:
    """The simplex whose maps have independent edges at one scale."""

    simplex: np.ndarray  # (N, N)
    edges: np.ndarray  # (N, j): the wavelet detail of the blurred scores.
    blurred: np.ndarray  # (N, k): some of the blurred scores.
    is_valid: bool  # Whether its signatures are non-negative and its maps share few edges.

    def refitted(self, rng: np.random.Generator) -> np.ndarray:
        """The simplex for a random half of the edges."""
        half = rng.permutation(self.edges.shape[1])[::2]
        return independent_simplex(self.edges[:, half], self.blurred)


def fit_edges(scores: np.ndarray, components: Components, tiles: Tiles) -> EdgeFit:
    """Fit the scores (N, k) at the finest scale with a valid simplex, or else the coarsest."""
    for sigma in SCALES:
        blurred = tiles.blurred(scores, sigma)
        edges, blurred = tiles.detail(blurred), blurred[:, :: blurred.shape[1] // 6000 | 1]
        if edges.shape[1] < MIN_EDGES:
            raise np.linalg.LinAlgError("There are too few edges.")
        simplex = independent_simplex(edges, blurred)
        signatures = components.channels(simplex)
        is_positive = (signatures / np.abs(signatures).max(0)).min() > MIN_SIGNATURE_VALUE
        if is_positive and edge_correlation(simplex, edges) < MAX_EDGE_CORRELATION:
            return EdgeFit(simplex, edges, blurred, is_valid=True)
    return EdgeFit(simplex, edges, blurred, is_valid=False)


def independent_simplex(edges: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Signatures (N, N) that make the edges (N, j) independent and enclose the `scores` (N, k).

    This is maximum-likelihood ICA by iteratively reweighted least squares, one row at a time. It
    does not force the maps' edges to be uncorrelated, as FastICA would, so a few shared edges do
    not bias it.
    """
    n, count = edges.shape
    cholesky_factor = np.linalg.cholesky(edges @ edges.T / count)
    # The most extreme samples are a start near the answer, which avoids local optima.
    unmixing = np.linalg.solve(pure_samples(scores), cholesky_factor)
    white = np.linalg.solve(cholesky_factor, edges)
    unmixing /= np.linalg.norm(unmixing, axis=1, keepdims=True)
    for step in range(MAX_STEPS):
        report_progress(step / MAX_STEPS, "Looking for overlaid sources")
        previous_unmixing = unmixing.copy()
        for i in range(n):
            covariance = white / (CAUCHY_SCALE + (unmixing[i] @ white) ** 2) @ white.T
            row = np.linalg.solve(unmixing @ covariance, np.eye(n)[i])
            unmixing[i] = row / np.linalg.norm(row)
        if np.vecdot(previous_unmixing, unmixing).min() > 1 - CONVERGENCE_TOLERANCE:
            break
    return np.linalg.inv(_enclose_samples(unmixing @ np.linalg.inv(cholesky_factor), scores))


def _enclose_samples(unmixing: np.ndarray, scores: np.ndarray) -> np.ndarray:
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
