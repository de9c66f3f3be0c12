"""Small array operations that several of the methods share. Samples are columns."""

import numpy as np


def column_norms(values: np.ndarray) -> np.ndarray:
    """The Euclidean norm (k,) of each column of (d, k), without a temporary copy."""
    return np.sqrt(np.einsum("dk,dk->k", values, values))


def standardise_rows(rows: np.ndarray) -> np.ndarray:
    """Centre each row and scale it to unit length, so that inner products are correlations."""
    rows = rows - rows.mean(1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny)


def subsample(rows: np.ndarray, count: int = 6000) -> np.ndarray:
    """A regular subsample of the columns, of about `count` or up to twice as many."""
    # The `| 1` makes the stride odd. An even one would keep returning to the same few positions
    # within a tile or an image row.
    return np.ascontiguousarray(rows[..., :: rows.shape[-1] // count | 1])


def stratified(total: int, count: int, rng: np.random.Generator | int = 0) -> np.ndarray:
    """One random index from each of `count` equal parts of `range(total)`, or all if too few."""
    if total <= count:
        return np.arange(total)
    jitter = np.random.default_rng(rng).random(count)
    return ((np.arange(count) + jitter) * total / count).astype(np.intp)


def first_component(values: np.ndarray, start: np.ndarray, iterations: int) -> np.ndarray:
    """The first uncentred principal direction (d,) of values (d, k), by power iteration."""
    direction = start
    for _ in range(iterations):
        direction = values @ (direction @ values)
        direction /= np.linalg.norm(direction) or 1
    return direction


def negative_energy_fraction(values: np.ndarray) -> float:
    """The fraction of the sum of squares that the negative values contribute."""
    return float((np.minimum(values, 0) ** 2).sum() / max((values**2).sum(), 1e-300))


def polynomial_basis(length: int, degree: int) -> np.ndarray:
    """Orthonormal polynomials (length, degree + 1) on an even grid, with the constant first."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, length), degree + 1, increasing=True))[0]
