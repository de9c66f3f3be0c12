"""The published CAMNS algorithm, in the notation of Chan, Ma, Chi and Wang (2007).

Equation numbers refer to "A convex analysis based criterion for blind separation of non-negative
sources".

Each source is an image Cα + d, in the affine hull of the channels x. r is a search direction.
There are M channels, N sources and L pixels. F is the polytope of the α for which Cα + d ≥ 0.
"""

import numpy as np

from bss_gui.core.errors import BssError

TOLERANCE = 1e-6


def unit_row_sums(x: np.ndarray) -> np.ndarray:
    """Scale the channels (M, L) to equal sums, so that each one's mixing weights sum to 1.

    The paper assumes this of the mixing matrix (its assumption A3).
    """
    sums = x.mean(1, keepdims=True)
    if (sums <= 0).any():
        raise BssError(
            "The paper's search scales each channel to unit sum, and one channel's sum is not "
            "positive. Let the algorithm be chosen automatically."
        )
    return x / sums


def affine_set(x: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Proposition 1: C (L, N - 1) and d (L,), from the small Gram matrix."""
    d = x.mean(0)
    u = (x - d).T
    variances, directions = np.linalg.eigh(u.T @ u)
    return u @ (directions[:, :-n:-1] / np.sqrt(variances[:-n:-1])), d


def extreme_points(c: np.ndarray, d: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Section 4: the vertices (N, N - 1) of F, for N = 2 or 3."""
    if c.shape[1] == 1:
        k = [_first_face(c, d, np.array([r])) for r in (1.0, -1.0)]
        return -d[k, None] / c[k]
    r = rng.standard_normal(2)
    k1, k2 = _first_face(c, d, r), _first_face(c, d, -r)
    first = _intersection(c, d, k1, k2)
    k3 = _first_face(c, d, -first)
    return np.array([first, _intersection(c, d, k2, k3), _intersection(c, d, k1, k3)])


def is_extreme_point(c: np.ndarray, d: np.ndarray, alpha: np.ndarray) -> bool:
    """Lemma 4: α is in F, and the faces through it have N - 1 independent normals."""
    heights = (c @ alpha + d) / d.mean()
    active = c[np.abs(heights) <= TOLERANCE]
    is_inside = heights.min() >= -TOLERANCE
    return bool(is_inside and len(active) and np.linalg.matrix_rank(active) == len(alpha))


def paper_sources(x: np.ndarray, n: int, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """The sources (N, L) of channels (M, L), and whether all pass the test of Lemma 4."""
    if n not in (2, 3):
        raise BssError(
            f"The paper's search finds 2 or 3 sources, not {n}. Choose another algorithm."
        )
    c, d = affine_set(unit_row_sums(x), n)
    positive = d > 0
    vertices = extreme_points(c[positive], d[positive], rng)
    valid = all(is_extreme_point(c[positive], d[positive], alpha) for alpha in vertices)
    return vertices @ c.T + d, valid


def _first_face(c: np.ndarray, d: np.ndarray, r: np.ndarray) -> int:
    """Equation 22: the face that a ray from the origin meets first."""
    return int(np.argmin(c @ r / d))


def _intersection(c: np.ndarray, d: np.ndarray, j: int, k: int) -> np.ndarray:
    """The point where faces j and k intersect."""
    return -np.linalg.solve(c[[j, k]], d[[j, k]])
