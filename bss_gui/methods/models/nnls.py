"""Non-negative least squares (NNLS) for many samples that share one matrix.

For n sources and k samples, the solvers project each `unconstrained` solution (n, k) onto the
non-negative orthant in the metric of the Gram matrix. `covariance` is that Gram matrix's inverse.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import combinations

import numpy as np

# Enumerating subsets doubles in cost with each source, and pivoting is faster beyond this.
MAX_SOURCES_BY_SUBSETS = 6
# Beyond this, too few samples share an active set for caching to help.
MAX_SOURCES_BY_PIVOTING = 13
PIVOTING_ROUNDS = 7  # Samples that are still unsolved after this many go to SciPy.
# The size of the temporary arrays, which is chosen so that they stay in the processor's cache.
BLOCK_VALUES = 1 << 18
# The source index of each row of a layer, and the matrix that maps the previous layer to it.
Layer = tuple[np.ndarray, np.ndarray]


def projector(covariance: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that projects unconstrained solutions (n, k) to non-negative ones."""
    n = len(covariance)
    if n <= MAX_SOURCES_BY_SUBSETS:
        layers = _subset_layers(covariance)
        largest_layer = max((len(rows) for rows, _ in layers), default=1)
        block_size = BLOCK_VALUES // (2 * largest_layer)
        return partial(_solve_in_blocks, partial(_solve_by_subsets, layers), block_size)
    return partial(_solve_in_blocks, _Pivoting(covariance), 4 * BLOCK_VALUES // n**2)


def batch_size(n: int) -> int:
    """How many samples of n sources are solved within about a twentieth of a second."""
    return (1 << 20) // n**2 * (8 if n <= MAX_SOURCES_BY_SUBSETS else 1)


def solve_each(matrices: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Solutions (..., n, k) for a few targets (..., d, k) under many matrices (..., d, n)."""
    n = matrices.shape[-1]
    covariances = np.linalg.inv(matrices.mT @ matrices + 1e-10 * np.eye(n))
    unconstrained = covariances @ matrices.mT @ targets
    if n <= MAX_SOURCES_BY_SUBSETS:
        return _solve_by_subsets(_subset_layers(covariances), unconstrained)
    for index in np.ndindex(unconstrained.shape[:-2]):
        unconstrained[index] = _Pivoting(covariances[index])(unconstrained[index])
    return unconstrained


def _solve_in_blocks(
    solve: Callable[[np.ndarray], np.ndarray], size: int, unconstrained: np.ndarray
) -> np.ndarray:
    """Apply `solve` to blocks of `size` columns, which bounds its temporary memory."""
    solved = unconstrained.astype(np.float32)
    is_outside = solved.min(0) < 0
    # Gathering the samples that violate a constraint saves time only if they are few.
    are_few = 4 * np.count_nonzero(is_outside) < len(is_outside)
    pending = solved.compress(is_outside, axis=1) if are_few else solved
    for start in range(0, pending.shape[1], size):
        pending[:, start : start + size] = solve(pending[:, start : start + size])
    if are_few:
        solved[:, is_outside] = pending
    return solved


def _subset_layers(covariance: np.ndarray) -> list[Layer]:
    """Precompute the recursion over subsets of constraints, as one layer for each subset size.

    A layer has a row for each member of each subset. With a subset constrained to be non-negative,
    its member i is the positive part of what it would be if only the other members were
    constrained. That value is a linear regression on the other members' shifts, where a shift is
    the unconstrained value minus the constrained one.
    """
    layers = []
    for rows, others, columns in _subset_indices(covariance.shape[-1]):
        slopes = np.linalg.solve(
            covariance[..., others[:, :, None], others[:, None, :]],
            covariance[..., others, rows[:, None], None],
        )
        matrix = np.zeros((*covariance.shape[:-2], len(rows), columns.max() + 1))
        matrix[..., np.arange(len(rows))[:, None], columns] = slopes[..., 0]
        layers.append((rows, matrix))
    return layers


@cache
def _subset_indices(n: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each layer, three index arrays that have a row for each member of each subset.

    They give the member's source, the other sources of its subset, and the rows that those others
    have in the previous layer.
    """
    previous: dict[tuple[tuple[int, ...], int], int] = {((i,), i): i for i in range(n)}
    indices = []
    for size in range(2, n + 1):
        members = [(subset, i) for subset in combinations(range(n), size) for i in subset]
        others = [tuple(j for j in subset if j != i) for subset, i in members]
        columns = [[previous[subset, j] for j in subset] for subset in others]
        indices.append((np.array([i for _, i in members]), np.array(others), np.array(columns)))
        previous = {member: row for row, member in enumerate(members)}
    return indices


def _solve_by_subsets(layers: list[Layer], unconstrained: np.ndarray) -> np.ndarray:
    """Solve exactly by the recursion of `_subset_layers`, which needs no branch for any sample."""
    shift = np.minimum(unconstrained, 0)
    for rows, matrix in layers:
        shift = matrix.astype(unconstrained.dtype) @ shift
        np.minimum(shift, unconstrained.take(rows, axis=-2), out=shift)
    return unconstrained - shift


class _Pivoting:
    """Block principal pivoting on all samples at once, with SciPy's NNLS as a fallback."""

    def __init__(self, covariance: np.ndarray) -> None:
        n = len(covariance)
        self._scale = np.sqrt(np.diag(covariance))
        self._correlation = covariance / np.outer(self._scale, self._scale)
        self._rounds = PIVOTING_ROUNDS if n <= MAX_SOURCES_BY_PIVOTING else 0
        # One inverse is cached for each active set, and computed when it is first needed.
        self._is_cached = np.zeros(1 << n if self._rounds else 0, bool)
        self._inverses = np.empty((len(self._is_cached), n, n))

    def __call__(self, unconstrained: np.ndarray) -> np.ndarray:
        solved = unconstrained.T / self._scale
        pending = np.flatnonzero((solved < 0).any(1))
        initial = solved[pending]
        active = initial < 0
        for _ in range(self._rounds):
            multipliers = self._multipliers(initial, active)
            values = np.where(active, 0, initial + multipliers @ self._correlation)
            solved[pending] = values
            violates_optimality = values + multipliers < 0
            unsolved = violates_optimality.any(1)
            pending, initial = pending[unsolved], initial[unsolved]
            active = (active ^ violates_optimality)[unsolved]
        if len(pending):
            solved[pending] = _solve_with_scipy(self._correlation, initial)
        return (solved * self._scale).T

    def _multipliers(self, unconstrained: np.ndarray, active: np.ndarray) -> np.ndarray:
        """The Lagrange multipliers (k, n) that bring the sources in the active set to zero."""
        bits = 1 << np.arange(len(self._scale))
        keys = active @ bits
        if len(uncached_keys := np.unique(keys[~self._is_cached[keys]])):
            members = uncached_keys[:, None] & bits > 0
            pairs = members[:, :, None] & members[:, None, :]
            matrices = np.where(pairs, self._correlation, np.eye(len(bits)))
            self._inverses[uncached_keys] = -np.linalg.inv(matrices) * pairs
            # This is set last, because other threads share the cache.
            self._is_cached[uncached_keys] = True
        return (self._inverses.take(keys, axis=0) @ unconstrained[:, :, None])[:, :, 0]


def _solve_with_scipy(correlation: np.ndarray, unconstrained: np.ndarray) -> list[np.ndarray]:
    from scipy.optimize import nnls

    variances, directions = np.linalg.eigh(correlation)
    root = np.ascontiguousarray((directions / np.sqrt(np.maximum(variances, 1e-14))).T)
    return [nnls(root, target, maxiter=30 * len(root))[0] for target in unconstrained @ root.T]
