"""Picking the sources among the kernel components, which include their harmonics and products.

No property of a single component identifies a source. In a spiral mixture the most linear
components are harmonics, and in a mild one the slowest often are. So whole sets are compared.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.arrays import subsample
from bss_gui.methods.mcca.dependence import (
    dependence_test,
    legendre_products,
    lost_variance,
    orthonormal,
    ranks,
)
from bss_gui.methods.mcca.features import FeatureSpace
from bss_gui.methods.mcca.likelihood import cofactors_of

# Nonlinear models are tested by `lost_variance`, whose nearest neighbours are too far apart in more
# dimensions than this.
MAX_NONLINEAR_SOURCES = 6
# This many of the most autocorrelated components are always among the candidates.
SLOWEST_COMPARED = 12
JACOBIAN_SAMPLES = 1500
# The weights are in units of the dependence score. They were chosen on simulated mixtures.
LOST_VARIANCE_WEIGHT = 10.0
FOLDED_FRACTION_WEIGHT = 4.0
MIN_INNOVATION = 1e-5  # An autocorrelation that is closer to 1 differs from it only by rounding.

Indices = frozenset[int]
# A component is a function of others if they explain more than this fraction of its variance.
MAX_EXPLAINED = 0.3


def pick_sources(
    space: FeatureSpace, rotation: np.ndarray, lag_one: np.ndarray, rng: np.random.Generator
) -> list[int]:
    """The indices of the n components that are most like a complete set of sources.

    The cost of a set adds four terms. The dependence between its components rejects functions of
    another member. Their entropy rates, as first-order autoregressive processes, prefer a source
    to its faster harmonics. The other two require an invertible map: they are the variance of the
    mixtures that the set loses, and the fraction of samples at which its Jacobian changes sign.

    Args:
        space: The kernel space, with d features.
        rotation: (d, d), from the features to the components.
        lag_one: (d, d), the covariance of the features between adjacent samples.
        rng: Draws the samples on which the sets are scored.
    """
    n = space.n
    # The first n features are linear, so this is the linear fraction of each component's variance.
    linearity = (rotation[:, :n] ** 2).sum(1)
    most_linear = pick_greedily(rotation, space.z, linearity, n)
    if n > MAX_NONLINEAR_SOURCES:
        return most_linear
    autocorrelations = np.diag(rotation @ lag_one @ rotation.T)
    slowest = pick_greedily(rotation, space.z, autocorrelations, n)
    pool = sorted({*most_linear, *slowest, *np.argsort(-autocorrelations)[:SLOWEST_COMPARED]})

    components = rotation[pool].astype(np.float32) @ space.z
    entropy_rates = np.log(np.maximum(1 - autocorrelations[pool], MIN_INNOVATION)) / 2
    cost_terms = dependence_test(len(pool), space.mixtures, rng).scores(components)
    cost_terms += np.diag(entropy_rates)
    gradients = space.gradients(rng.permutation(space.z.shape[1])[:JACOBIAN_SAMPLES])
    jacobians = np.tensordot(rotation[pool], gradients, 1)

    def lower_bound(members: Indices) -> float:
        return float(cost_terms[np.ix_(list(members), list(members))].sum())

    @cache
    def cost(members: Indices) -> float:
        lost = lost_variance(components[sorted(members)], space.mixtures.white)
        positive_fraction = float(np.mean(cofactors_of(jacobians[sorted(members)])[1] > 0))
        folded_fraction = min(positive_fraction, 1 - positive_fraction)
        penalty = LOST_VARIANCE_WEIGHT * lost + FOLDED_FRACTION_WEIGHT * folded_fraction
        return lower_bound(members) + penalty

    starts = (frozenset(map(pool.index, start)) for start in (most_linear, slowest))
    optima = (_exchange_search(start, len(pool), cost, lower_bound) for start in starts)
    best = min(optima, key=cost)
    return [int(pool[member]) for member in sorted(best)]


def _exchange_search(
    start: Indices,
    pool_size: int,
    cost: Callable[[Indices], float],
    lower_bound: Callable[[Indices], float],
) -> Indices:
    """Exchange one member at a time for as long as that lowers the cost.

    The cost is slow to compute, so it is skipped for sets that the lower bound already excludes.
    """
    best, previous = start, None
    while best != previous:
        report_progress(1, "Picking components")
        previous, non_members = best, set(range(pool_size)) - best
        exchanges = [previous - {old} | {new} for old in previous for new in non_members]
        for members in sorted(exchanges, key=lower_bound):
            if lower_bound(members) < cost(best) and cost(members) < cost(best):
                best = members
    return best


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
        projections = components @ _functions_of(components[picked]).T
        explained = ((projections**2).sum(1) / sums_of_squares)[remaining]
        unexplained = np.flatnonzero(explained < MAX_EXPLAINED)
        picked.append(remaining.pop(unexplained[0] if unexplained.size else explained.argmin()))
    return picked


def slowest_pair(z: np.ndarray, lagged: np.ndarray) -> np.ndarray:
    """Unmixing rows (2, d) by slow feature analysis with deflation.

    The first gives the most autocorrelated component, and the second the most autocorrelated one
    that is not a function of the first. `lagged` is the lag-1 covariance of the features `z`.
    """
    slowest = np.linalg.eigh(lagged)[1][:, -1]
    z = subsample(z)
    functions = _functions_of(slowest[None].astype(z.dtype) @ z)
    cross_covariance = (z @ functions.T).astype(float) / np.sqrt(z.shape[1])
    residual_covariance = np.eye(len(z)) - cross_covariance @ cross_covariance.T
    eigenvalues, eigenvectors = np.linalg.eigh(residual_covariance)
    # The second source is sought in the directions that functions of the first do not explain.
    basis = eigenvectors[:, eigenvalues > min(0.3, eigenvalues[-1] / 2)]
    return np.array([slowest, basis @ np.linalg.eigh(basis.T @ lagged @ basis)[1][:, -1]])


def _functions_of(rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis for the smooth functions of the rows."""
    # More rows get a lower degree, which keeps the number of products below about 100.
    degree = {1: 10, 2: 6, 3: 4, 4: 3}.get(len(rows), 2 if len(rows) <= 12 else 1)
    return orthonormal(np.vstack([rows, legendre_products(ranks(rows), degree)]))
