"""Correlating two sets of sources, and matching them one to one."""

import numpy as np

from bss_gui.methods.arrays import standardise_rows, subsample

SCORED_SAMPLES = 500_000


def correlations(
    first: np.ndarray, second: np.ndarray, mask: np.ndarray | None = None, *, signed: bool = False
) -> np.ndarray:
    """The correlations (n, m) of sources (n, ...) with (m, ...), absolute unless `signed`."""
    # An odd stride avoids sampling the same few columns of an image of even width.
    scored: slice | np.ndarray = slice(None, None, first[0].size // SCORED_SAMPLES | 1)
    if mask is not None:
        scored = subsample(np.flatnonzero(mask), SCORED_SAMPLES)
    a, b = (rows.reshape(len(rows), -1)[:, scored].astype(float) for rows in (first, second))
    a, b = (standardise_rows(np.nan_to_num(rows, posinf=0, neginf=0)) for rows in (a, b))
    return a @ b.T if signed else np.abs(a @ b.T)


def best_pairs(similarity: np.ndarray) -> list[tuple[int, int, float]]:
    """The one-to-one match of rows to columns with the largest total: (row, column, value)."""
    rows = np.arange(len(similarity))
    columns = similarity.argmax(1) if similarity.size else rows[:0]
    # If every row prefers a different column, that is optimal and SciPy need not be imported.
    if len(set(columns.tolist())) < len(rows):
        from scipy.optimize import linear_sum_assignment

        rows, columns = linear_sum_assignment(-similarity)
    return [(int(i), int(j), float(similarity[i, j])) for i, j in zip(rows, columns, strict=True)]


def matched_correlations(
    first: np.ndarray, second: np.ndarray, mask: np.ndarray | None = None
) -> list[float]:
    """The absolute correlation of each matched pair of sources, in the order of `first`."""
    return [value for *_, value in best_pairs(correlations(first, second, mask))]


def correlation_score(
    truth: np.ndarray, found: np.ndarray, mask: np.ndarray | None = None
) -> float:
    """The mean absolute correlation of the true sources with their matches, as in CAMNS."""
    known = np.isfinite(truth).all(0)  # Reference maps are NaN outside their field of view.
    if not known.all():
        mask = known if mask is None else known & mask
    return sum(matched_correlations(truth, found, mask)) / len(truth)
