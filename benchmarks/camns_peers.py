"""Other ways to separate channels (M, L) into n sources (n, L), each with its usual settings."""

import warnings

import numpy as np
from scipy.linalg import expm
from scipy.optimize import linprog
from scipy.spatial import ConvexHull
from sklearn.decomposition import NMF, FastICA

from bss_gui.methods.camns import paper
from bss_gui.methods.models.non_negative import NonNegativeModel

MAX_SWEEPS = 50
MAX_GRADIENT_STEPS = 2000


def papers_search(rows: np.ndarray, n: int) -> np.ndarray | None:
    if n > 3:
        return None
    return paper.paper_sources(np.maximum(rows, 0), n, np.random.default_rng(0))[0]


def camns_lp(rows: np.ndarray, n: int) -> np.ndarray:
    """Linear programs over F, in random directions at right angles to the sources found."""
    rng = np.random.default_rng(0)
    c, d = paper.affine_set(paper.unit_row_sums(np.maximum(rows, 0)), n)
    c *= np.sqrt(len(d))
    found = np.zeros((0, len(d)))
    for _ in range(n):
        direction = rng.standard_normal(len(d))
        direction -= found.T @ np.linalg.lstsq(found.T, direction)[0]
        ends = [linprog(sign * direction @ c, -c, d, bounds=(None, None)).x for sign in (1, -1)]
        sources = [d if alpha is None else c @ alpha + d for alpha in ends]
        # The nearer end is often a copy of a source that is known already.
        found = np.vstack([found, max(sources, key=lambda source: abs(direction @ source))])
    return found


def vca(rows: np.ndarray, n: int) -> np.ndarray:
    """Vertex component analysis: pure pixels, then non-negative least squares.

    Pixels of under a third of the mean brightness are left out, or it would pick the air.
    """
    rng = np.random.default_rng(0)
    basis = np.linalg.eigh(rows @ rows.T)[1][:, -n:]
    scores = basis.T @ rows
    brightness = scores.mean(1) @ scores
    keep = brightness > brightness.mean() / 3
    points, corners = scores[:, keep] / brightness[keep], np.zeros((n, 0))
    for _ in range(n):
        direction = rng.standard_normal(n)
        direction -= corners @ np.linalg.lstsq(corners, direction)[0]
        corners = np.column_stack([corners, points[:, np.argmax(np.abs(direction @ points))]])
    return NonNegativeModel(basis @ (corners / np.linalg.norm(corners, axis=0))).apply(rows)


def nlca(rows: np.ndarray, n: int) -> np.ndarray:
    """Non-negative least-correlated component analysis, by iterative volume maximisation.

    It maximises |det W| over unmixing matrices with unit row sums and non-negative outputs. The
    determinant is linear in each row, so a row is updated by two linear programs. The channels
    are first reduced to their affine set, in which a row of W is (α, 1).
    """
    c, d = paper.affine_set(paper.unit_row_sums(np.maximum(rows, 0)), n)
    c *= np.sqrt(len(d))
    # Each pixel requires 1 + pᵀα ≥ 0, and only the p on their convex hull can be active.
    points = c[d > 0] / d[d > 0, None]
    if n > 2:
        points = points[ConvexHull(points).vertices]
    unmixing = np.column_stack([np.eye(n, n - 1), np.ones(n)])
    volume = 0.0
    for _ in range(MAX_SWEEPS):
        for i in range(n):
            cofactors = np.linalg.inv(unmixing)[:, i]  # Up to a factor, which does not matter.
            ends = [
                linprog(sign * cofactors[:-1], -points, np.ones(len(points)), bounds=(None, None)).x
                for sign in (1, -1)
            ]
            unmixing[i, :-1] = max(ends, key=lambda alpha: abs(cofactors @ [*alpha, 1]))
        previous, volume = volume, abs(np.linalg.det(unmixing))
        if volume - previous < 1e-9 * volume:
            break
    return unmixing[:, :-1] @ c.T + d


def non_negative_ica(rows: np.ndarray, n: int) -> np.ndarray:
    """Oja and Plumbley's method: whiten, keep the mean, and rotate to minimise negative energy.

    Each step follows their gradient along the rotation group. Its length adapts, so that the result
    does not depend on a learning rate.
    """
    variances, axes = np.linalg.eigh(np.cov(rows))
    sources = (axes[:, -n:] / np.sqrt(variances[-n:])).T @ rows
    sources *= np.where(sources.mean(1, keepdims=True) < 0, -1, 1)
    energy, step = np.sum(np.minimum(sources, 0) ** 2), 0.1
    for _ in range(MAX_GRADIENT_STEPS):
        products = np.minimum(sources, 0) @ sources.T / sources.shape[1]
        gradient = products - products.T
        if step * np.abs(gradient).max() < 1e-7:
            break
        rotated = expm(-step * gradient) @ sources
        if (lower := np.sum(np.minimum(rotated, 0) ** 2)) < energy:
            sources, energy, step = rotated, lower, 1.5 * step
        else:
            step /= 2
    return sources


def multiplicative_nmf(rows: np.ndarray, n: int) -> np.ndarray:
    """Lee and Seung's multiplicative updates for the squared error, from a random start."""
    model = NMF(n, init="random", solver="mu", max_iter=500, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return model.fit_transform(np.maximum(rows.T, 0)).T


def nmf(rows: np.ndarray, n: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return NMF(n, random_state=0).fit_transform(np.maximum(rows.T, 0)).T


def fast_ica(rows: np.ndarray, n: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return FastICA(n, whiten_solver="eigh", random_state=0).fit_transform(rows.T).T


PEERS = {
    "Paper's search": papers_search,
    "CAMNS-LP": camns_lp,
    "VCA": vca,
    "NMF": nmf,
    "FastICA": fast_ica,
}
