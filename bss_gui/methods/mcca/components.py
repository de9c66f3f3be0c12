"""Polynomial bases for the functions of kernel components, and deflation by those functions."""

from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial.legendre import legvander

from bss_gui.core.progress import report_progress

TESTED_SAMPLES = 6000
# A component is a function of others if they explain more than this fraction of its variance.
MAX_EXPLAINED = 0.3


def ranks(rows: np.ndarray) -> np.ndarray:
    """Each row's ranks, spread evenly from −1 to 1."""
    ranked = np.empty(rows.shape, np.float32)
    grades = np.linspace(-1, 1, rows.shape[1], dtype=np.float32)
    np.put_along_axis(ranked, rows.argsort(axis=1), grades[None], axis=1)
    return ranked


def legendre_products(rows: np.ndarray, degree: int) -> np.ndarray:
    """Products of Legendre polynomials of the rows, of total degree 1 to `degree`."""
    powers = legvander(rows, degree).transpose(0, 2, 1)
    return np.array(
        [
            np.prod([powers[row, power] for row, power in Counter(factors).items()], axis=0)
            for total in range(1, degree + 1)
            for factors in combinations_with_replacement(range(len(rows)), total)
        ]
    )


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis, as rows, for the span of the centred rows."""
    rows = rows - rows.mean(1, keepdims=True)
    powers, axes = np.linalg.eigh((rows @ rows.T).astype(float))
    kept = powers > 1e-6 * powers[-1]
    return (axes[:, kept] / np.sqrt(powers[kept])).T.astype(rows.dtype) @ rows


def functions_of(rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis for the smooth functions of the rows."""
    degree = {1: 10, 2: 6, 3: 4, 4: 3}.get(len(rows), 2 if len(rows) <= 12 else 1)
    return orthonormal(np.vstack([rows, legendre_products(ranks(rows), degree)]))


def subsample(rows: np.ndarray, count: int = TESTED_SAMPLES) -> np.ndarray:
    """A regular subsample of the columns, of about `count` or up to twice as many."""
    # An odd stride visits every position within a block.
    return np.ascontiguousarray(rows[:, :: rows.shape[1] // count | 1])


def pick_greedily(rotation: np.ndarray, z: np.ndarray, merits: np.ndarray, n: int) -> list[int]:
    """The indices of n components, by decreasing merit, skipping functions of those already picked.

    `rotation` (d, d) takes the features `z` (d, samples) to the components.
    """
    components = rotation.astype(z.dtype) @ subsample(z)
    powers = components.var(1) * components.shape[1] + 1e-12
    left = np.argsort(-merits).tolist()
    picked = [left.pop(0)]
    while len(picked) < n:
        report_progress(len(picked) / n, "Picking components")
        explained = ((components @ functions_of(components[picked]).T) ** 2).sum(1) / powers
        new = np.flatnonzero(explained[left] < MAX_EXPLAINED)
        picked.append(left.pop(new[0] if new.size else explained[left].argmin()))
    return picked


def slowest_pair(z: np.ndarray, lagged: np.ndarray) -> np.ndarray:
    """Unmixing rows (2, d) by slow feature analysis with deflation.

    The first gives the most autocorrelated component, and the second the most autocorrelated one
    that is not a function of the first. `lagged` is the lag-1 covariance of the features `z`.
    """
    first = np.linalg.eigh(lagged)[1][:, -1]
    z = subsample(z)
    functions = functions_of(first[None].astype(z.dtype) @ z)
    shared = (z @ functions.T).astype(float) / np.sqrt(z.shape[1])
    remainder = np.eye(len(z)) - shared @ shared.T
    powers, axes = np.linalg.eigh(remainder)
    free = axes[:, powers > min(0.3, powers[-1] / 2)]
    return np.array([first, free @ np.linalg.eigh(free.T @ lagged @ free)[1][:, -1]])
