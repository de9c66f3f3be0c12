"""Non-negative least squares (NNLS) for many samples that share one matrix.

The solvers start from the unconstrained solutions `free` (n, k), and project each onto the
non-negative orthant in the metric of the Gram matrix. `covariance` is that Gram matrix's inverse.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

# Enumerating subsets doubles in cost with each source, and pivoting is faster beyond this.
MAX_SOURCES_BY_SUBSETS = 6
# Beyond this, too few samples share an active set for caching to help.
MAX_SOURCES_BY_PIVOTING = 13
PIVOTING_ROUNDS = 7
BLOCK_VALUES = 1 << 18
Layer = tuple[np.ndarray, np.ndarray]


def projector(covariance: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that projects unconstrained solutions (n, k) to non-negative ones."""
    n = len(covariance)
    if n <= MAX_SOURCES_BY_SUBSETS:
        layers = _subset_layers(covariance)
        width = max((len(rows) for rows, _ in layers), default=1)
        return partial(_in_blocks, partial(_by_subsets, layers), BLOCK_VALUES // (2 * width))
    return partial(_in_blocks, _Pivoting(covariance), 4 * BLOCK_VALUES // n**2)


def batch_size(n: int) -> int:
    """How many samples of n sources are solved within about a twentieth of a second."""
    return (1 << 20) // n**2 * (8 if n <= MAX_SOURCES_BY_SUBSETS else 1)


def solve_each(matrices: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Solutions (..., n, k) for a few targets (..., d, k) under many matrices (..., d, n)."""
    n = matrices.shape[-1]
    covariances = np.linalg.inv(matrices.mT @ matrices + 1e-10 * np.eye(n))
    free = covariances @ matrices.mT @ targets
    if n <= MAX_SOURCES_BY_SUBSETS:
        return _by_subsets(_subset_layers(covariances), free)
    pairs = zip(covariances.reshape(-1, n, n), free.reshape(-1, *free.shape[-2:]), strict=True)
    return np.reshape([_Pivoting(each)(start) for each, start in pairs], free.shape)


def _in_blocks(
    solve: Callable[[np.ndarray], np.ndarray], size: int, free: np.ndarray
) -> np.ndarray:
    """Apply `solve` to blocks of `size` columns, which bounds its temporary memory."""
    solved = free.astype(np.float32)
    is_outside = solved.min(0) < 0
    # Gathering the samples that violate a constraint saves time only if they are few.
    which = (
        np.flatnonzero(is_outside) if 4 * np.count_nonzero(is_outside) < len(is_outside) else None
    )
    todo = solved if which is None else solved[:, which]
    for start in range(0, todo.shape[1], size):
        todo[:, start : start + size] = solve(todo[:, start : start + size])
    if which is not None:
        solved[:, which] = todo
    return solved


def _subset_layers(covariance: np.ndarray) -> list[Layer]:
    """Precompute the recursion over subsets of constraints, as one layer for each subset size.

    A layer has a row for each member of each subset. With a subset constrained to be non-negative,
    its member i is the positive part of what it would be if only the other members were
    constrained. That value is a linear regression on the other members' shifts.
    """
    n = covariance.shape[-1]
    previous: dict[tuple[tuple[int, ...], int], int] = {((i,), i): i for i in range(n)}
    layers = []
    for size in range(2, n + 1):
        members = [(subset, i) for subset in combinations(range(n), size) for i in subset]
        rows = np.array([i for _, i in members])
        others = [tuple(j for j in subset if j != i) for subset, i in members]
        index = np.array(others)
        slopes = np.linalg.solve(
            covariance[..., index[:, :, None], index[:, None, :]],
            covariance[..., index, rows[:, None], None],
        )
        matrix = np.zeros((*covariance.shape[:-2], len(members), len(previous)))
        columns = [[previous[rest, j] for j in rest] for rest in others]
        matrix[..., np.arange(len(members))[:, None], columns] = slopes[..., 0]
        layers.append((rows, matrix))
        previous = {member: row for row, member in enumerate(members)}
    return layers


def _by_subsets(layers: list[Layer], free: np.ndarray) -> np.ndarray:
    """Solve exactly by the recursion of `_subset_layers`, which needs no branch for any sample."""
    shift = np.minimum(free, 0)
    for rows, matrix in layers:
        shift = matrix.astype(free.dtype) @ shift
        np.minimum(shift, free.take(rows, axis=-2), out=shift)
    return free - shift


class _Pivoting:
    """Block principal pivoting on all samples at once, with SciPy's NNLS as a fallback."""

    def __init__(self, covariance: np.ndarray) -> None:
        n = len(covariance)
        self._scale = np.sqrt(np.diag(covariance))
        self._correlation = covariance / np.outer(self._scale, self._scale)
        self._rounds = PIVOTING_ROUNDS if n <= MAX_SOURCES_BY_PIVOTING else 0
        # One inverse is cached for each active set, and computed when it is first needed.
        self._is_known = np.zeros(1 << n if self._rounds else 0, bool)
        self._inverses = np.empty((len(self._is_known), n, n))

    def __call__(self, free: np.ndarray) -> np.ndarray:
        solved = free.T / self._scale
        todo = np.flatnonzero((solved < 0).any(1))
        start = solved[todo]
        active = start < 0
        for _ in range(self._rounds):
            multipliers = self._multipliers(start, active)
            solved[todo] = values = np.where(active, 0, start + multipliers @ self._correlation)
            wrong = values + multipliers < 0
            unsolved = wrong.any(1)
            todo, start, active = todo[unsolved], start[unsolved], (active ^ wrong)[unsolved]
        if len(todo):
            solved[todo] = _one_by_one(self._correlation, start)
        return (solved * self._scale).T

    def _multipliers(self, start: np.ndarray, active: np.ndarray) -> np.ndarray:
        """The Lagrange multipliers (k, n) that bring the sources in the active set to zero."""
        bits = 1 << np.arange(len(self._scale))
        keys = active @ bits
        if len(new := np.unique(keys[~self._is_known[keys]])):
            members = new[:, None] & bits > 0
            pairs = members[:, :, None] & members[:, None, :]
            matrices = np.where(pairs, self._correlation, np.eye(len(bits)))
            self._inverses[new] = -np.linalg.inv(matrices) * pairs
            self._is_known[new] = True  # This is set last, because other threads share the cache.
        return (self._inverses.take(keys, axis=0) @ start[:, :, None])[:, :, 0]


def _one_by_one(correlation: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
    from scipy.optimize import nnls

    variances, directions = np.linalg.eigh(correlation)
    root = np.ascontiguousarray((directions / np.sqrt(np.maximum(variances, 1e-14))).T)
    return [nnls(root, target, maxiter=30 * len(root))[0] for target in starts @ root.T]
