"""Polynomial bases for the functions of kernel components, and deflation by those functions."""

from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial.legendre import legvander

from bss_gui.core.progress import report_progress
from bss_gui.methods.arrays import subsample

# A component is a function of others if they explain more than this fraction of its variance.
MAX_EXPLAINED = 0.3


def ranks(rows: np.ndarray) -> np.ndarray:
    """Each row's ranks, spread evenly from −1 to 1."""
    ranked = np.empty(rows.shape, np.float32)
    levels = np.linspace(-1, 1, rows.shape[1], dtype=np.float32)
    np.put_along_axis(ranked, rows.argsort(axis=1), levels[None], axis=1)
    return ranked


def legendre_products(rows: np.ndarray, degree: int) -> np.ndarray:
    """Products of Legendre polynomials of the rows, of total degree 1 to `degree`."""
    polynomials = legvander(rows, degree).transpose(0, 2, 1)
    return np.array(
        [
            np.prod([polynomials[row, order] for row, order in Counter(factors).items()], axis=0)
            for total_degree in range(1, degree + 1)
            for factors in combinations_with_replacement(range(len(rows)), total_degree)
        ]
    )


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis, as rows, for the span of the centred rows."""
    rows = rows - rows.mean(1, keepdims=True)
    eigenvalues, eigenvectors = np.linalg.eigh((rows @ rows.T).astype(float))
    is_significant = eigenvalues > 1e-6 * eigenvalues[-1]
    return (eigenvectors[:, is_significant] / np.sqrt(eigenvalues[is_significant])).T.astype(
        rows.dtype
    ) @ rows


def functions_of(rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis for the smooth functions of the rows."""
    # More rows get a lower degree, which keeps the number of products below about 100.
    degree = {1: 10, 2: 6, 3: 4, 4: 3}.get(len(rows), 2 if len(rows) <= 12 else 1)
    return orthonormal(np.vstack([rows, legendre_products(ranks(rows), degree)]))


def pick_greedily(rotation: np.ndarray, z: np.ndarray, priorities: np.ndarray, n: int) -> list[int]:
    """The indices of n components, by priority, skipping functions of those already picked.

    `rotation` (d, d) takes the features `z` (d, samples) to the components.
    """
    components = rotation.astype(z.dtype) @ subsample(z)
    sums_of_squares = components.var(1) * components.shape[1] + 1e-12
    remaining = np.argsort(-priorities).tolist()
    picked = [remaining.pop(0)]
    while len(picked) < n:
        report_progress(len(picked) / n, "Picking components")
        explained = ((components @ functions_of(components[picked]).T) ** 2).sum(
            1
        ) / sums_of_squares
        unexplained = np.flatnonzero(explained[remaining] < MAX_EXPLAINED)
        picked.append(
            remaining.pop(unexplained[0] if unexplained.size else explained[remaining].argmin())
        )
    return picked


def slowest_pair(z: np.ndarray, lagged: np.ndarray) -> np.ndarray:
    """Unmixing rows (2, d) by slow feature analysis with deflation.

    The first gives the most autocorrelated component, and the second the most autocorrelated one
    that is not a function of the first. `lagged` is the lag-1 covariance of the features `z`.
    """
    slowest = np.linalg.eigh(lagged)[1][:, -1]
    z = subsample(z)
    functions = functions_of(slowest[None].astype(z.dtype) @ z)
    cross_covariance = (z @ functions.T).astype(float) / np.sqrt(z.shape[1])
    residual_covariance = np.eye(len(z)) - cross_covariance @ cross_covariance.T
    eigenvalues, eigenvectors = np.linalg.eigh(residual_covariance)
    # The second source is sought in the directions that functions of the first do not explain.
    unexplained_basis = eigenvectors[:, eigenvalues > min(0.3, eigenvalues[-1] / 2)]
    return np.array(
        [
            slowest,
            unexplained_basis
            @ np.linalg.eigh(unexplained_basis.T @ lagged @ unexplained_basis)[1][:, -1],
        ]
    )
