"""Other ways to separate channels (M, L) into n sources (n, L), each with its usual settings."""

import warnings

import numpy as np
from scipy.optimize import linprog
from sklearn.decomposition import NMF, FastICA

from bss_gui.methods.camns import paper
from bss_gui.methods.models.non_negative import NonNegativeModel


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
