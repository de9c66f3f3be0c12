"""Separating overlaid sources that never reach zero, as in a double exposure, by ICA of edges.

No sample is pure and none lies on a face, so the samples' convex hull cannot locate the simplex.
But such sources have their edges in different places, unlike tissues, where one ends as the next
begins. Edges are more reliable than intensities, in which two smooth images correlate by chance.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.arrays import subsample
from bss_gui.methods.assessment.purity import bright_columns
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

    def refits(self, count: int, rng: np.random.Generator) -> list[np.ndarray]:
        """The simplexes for `count` random halves of the edges."""
        halves = [rng.permutation(self.edges.shape[1])[::2] for _ in range(count)]
        edge_sets = np.array([self.edges.take(half, axis=1) for half in halves])
        return _independent_simplexes(edge_sets, self.blurred)


def fit_edges(scores: np.ndarray, components: Components, tiles: Tiles) -> EdgeFit:
    """Fit the scores (N, k) at the finest scale with a valid simplex, or else the coarsest."""
    for sigma in SCALES:
        blurred = tiles.blurred(scores, sigma)
        edges, blurred = tiles.detail(blurred), subsample(blurred)
        if edges.shape[1] < MIN_EDGES:
            raise np.linalg.LinAlgError("There are too few edges.")
        (simplex,) = _independent_simplexes(edges[None], blurred)
        signatures = components.channels(simplex)
        is_positive = (signatures / np.abs(signatures).max(0)).min() > MIN_SIGNATURE_VALUE
        if is_positive and edge_correlation(simplex, edges) < MAX_EDGE_CORRELATION:
            return EdgeFit(simplex, edges, blurred, is_valid=True)
    return EdgeFit(simplex, edges, blurred, is_valid=False)


def _independent_simplexes(edge_sets: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
    """For each set of edges (sets, N, j), the signatures (N, N) that make them independent.

    The faces are then moved outwards until they enclose the `scores` (N, k).
    """
    cholesky_factors = np.linalg.cholesky(edge_sets @ edge_sets.mT / edge_sets.shape[2])
    whiteners = np.linalg.inv(cholesky_factors)
    # The most extreme samples are a start near the answer, which avoids local optima.
    initial = np.linalg.inv(pure_samples(scores)) @ cholesky_factors
    unmixing = _maximum_likelihood_ica(whiteners @ edge_sets, initial) @ whiteners
    return list(np.linalg.inv(_enclose_samples(unmixing, scores)))


def _maximum_likelihood_ica(white: np.ndarray, initial: np.ndarray) -> np.ndarray:
    """Unmixing matrices (sets, N, N) for whitened edges (sets, N, j) with a Cauchy density.

    This is iteratively reweighted least squares, one row at a time. It does not force the maps'
    edges to be uncorrelated, as FastICA would, so a few shared edges do not bias it.
    """
    n_sets, n, _ = white.shape
    white = white.astype(np.float32)
    # With each edge's outer product at hand, all weighted covariances are one matrix product.
    outer_products = (white[:, :, None] * white[:, None]).reshape(n_sets, n * n, -1)
    unmixing = initial / np.linalg.norm(initial, axis=2, keepdims=True)
    identity = np.eye(n)
    for step in range(MAX_STEPS):
        report_progress(step / MAX_STEPS, "Looking for overlaid sources")
        weights = 1 / (CAUCHY_SCALE + (unmixing.astype(np.float32) @ white) ** 2)
        covariances = (weights @ outer_products.mT).reshape(n_sets, n, n, n)
        previous_unmixing = unmixing.copy()
        for i in range(n):
            row = np.linalg.solve(unmixing @ covariances[:, i], identity[i])
            unmixing[:, i] = row / np.sqrt(np.vecdot(row, row))[:, None]
        if np.vecdot(previous_unmixing, unmixing).min() > 1 - CONVERGENCE_TOLERANCE:
            break
    return unmixing


def _enclose_samples(unmixing: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Orient each face towards the samples, and move it outwards until they are inside it."""
    unmixing = unmixing * np.copysign(1, unmixing @ scores.mean(1))[..., None]
    bright = scores.take(bright_columns(scores[0]), axis=1)
    heights = np.sort((unmixing @ (bright / bright[0])).astype(np.float32))
    unmixing[..., 0] -= heights[..., int(OUTSIDE_FRACTION * bright.shape[1])].clip(max=0)
    return unmixing


def edge_correlation(simplex: np.ndarray, edges: np.ndarray) -> float:
    """The largest correlation between the edge magnitudes of two of the simplex's maps."""
    return float(np.triu(np.corrcoef(np.abs(np.linalg.solve(simplex, edges))), 1).max())
