"""The two steps of expectation-maximisation for Gaussians, each as one matrix product.

scikit-learn's mixture has no place for a prior that differs from voxel to voxel.
"""

import numpy as np

CACHED_VOXELS = 1 << 13
LEAST_VARIANCE = 1e-4  # Of the features' whole variance, so that a flat patch has a density.


def terms_of(features: np.ndarray) -> np.ndarray:
    """1, each of (features, voxels), and their products: a log density is linear in these."""
    first, second = np.triu_indices(len(features))
    return np.vstack([np.ones_like(features[:1]), features, features[first] * features[second]])


def gaussians(
    terms: np.ndarray, memberships: np.ndarray, n_features: int
) -> tuple[np.ndarray, np.ndarray]:
    """Means and covariances. A cluster with too few voxels for a covariance is dropped."""
    sums = (memberships @ terms.T).astype(float)
    sums = sums[sums[:, 0] >= min(n_features + 1, sums[:, 0].max())]
    means, products = np.split(sums[:, 1:] / sums[:, :1], [n_features], 1)
    first, second = np.triu_indices(n_features)
    covariances = np.empty((len(sums), n_features, n_features))
    covariances[:, first, second] = covariances[:, second, first] = products
    variances, axes = np.linalg.eigh(covariances - means[:, :, None] * means[:, None])
    variances = np.maximum(variances, 0) + LEAST_VARIANCE
    return means, (axes * variances[:, None]) @ axes.mT


def log_densities(terms: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """(clusters, voxels), but for a constant."""
    precisions = np.linalg.inv(covariances)
    first, second = np.triu_indices(means.shape[1])
    linear = np.einsum("kij,kj->ki", precisions, means)
    constant = -(np.linalg.slogdet(covariances)[1] + (linear * means).sum(1)) / 2
    quadratic = -precisions[:, first, second] * np.where(first == second, 0.5, 1)
    return np.column_stack([constant, linear, quadratic]).astype(np.float32) @ terms


def memberships(scores: np.ndarray) -> np.ndarray:
    """The softmax over clusters. Its floor keeps out denormal numbers, which are slow."""
    shares = np.empty_like(scores)
    for start in range(0, scores.shape[1], CACHED_VOXELS):
        some = scores[:, start : start + CACHED_VOXELS]
        odds = some - some.max(0)
        np.exp(np.maximum(odds, -30, out=odds), out=odds)
        np.multiply(odds, 1 / odds.sum(0), out=shares[:, start : start + CACHED_VOXELS])
    return shares
