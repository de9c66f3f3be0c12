"""Gaussian mixtures on weighted points. Leading axes hold independent mixtures."""

import math

import numpy as np

# This keeps a component from collapsing onto a few cells. More would merge grey and white matter.
COVARIANCE_RIDGE = 0.01


def sufficient_statistics(points: np.ndarray) -> np.ndarray:
    """The rows 1, x and x xᵀ of points (features, n), in which a log density is linear."""
    products = (points[:, None] * points).reshape(-1, points.shape[1])
    return np.vstack([np.ones_like(points[:1]), points, products])


def estimate_gaussians(
    responsibilities: np.ndarray, statistics: np.ndarray, ridge: float = COVARIANCE_RIDGE
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The M step: masses, means and covariances for responsibilities (..., components, n)."""
    totals, size = (responsibilities @ statistics.T).astype(float), math.isqrt(len(statistics) - 1)
    masses = totals[..., 0] + 1e-12
    moments = totals[..., 1:] / masses[..., None]
    means, squares = moments[..., :size], moments[..., size:].reshape(*masses.shape, size, size)
    return masses, means, squares - means[..., None] * means[..., None, :] + ridge * np.eye(size)


def log_densities(
    masses: np.ndarray, means: np.ndarray, covariances: np.ndarray, statistics: np.ndarray
) -> np.ndarray:
    """The log of each component's mass times its density, up to a shared constant."""
    precisions = np.linalg.inv(covariances)
    linear = (precisions @ means[..., None])[..., 0]
    constant = np.log(masses) - ((linear * means).sum(-1) + np.linalg.slogdet(covariances)[1]) / 2
    quadratic = -precisions.reshape(*masses.shape, -1) / 2
    coefficients = np.concatenate([constant[..., None], linear, quadratic], -1, dtype=np.float32)
    return coefficients @ statistics


def softmax(logits: np.ndarray, axis: int = 0) -> np.ndarray:
    """Turn logits into probabilities, in place."""
    logits -= logits.max(axis, keepdims=True)
    # The floor avoids subnormal numbers, which are very slow in the products that follow.
    np.exp(np.maximum(logits, -20, out=logits), out=logits)
    logits *= 1 / logits.sum(axis, keepdims=True)
    return logits


def fit_mixtures(
    statistics: np.ndarray, weights: np.ndarray, draws: np.ndarray, n_steps: int
) -> np.ndarray:
    """Responsibilities (mixtures, components, n) after EM from independent k-means++ starts.

    `draws` (components, mixtures) are uniform random numbers, which choose the starts.
    """
    points = statistics[1 : math.isqrt(len(statistics) - 1) + 1]
    labels = _kmeans_plus_plus(points, weights, draws)
    responsibilities = (labels[:, None] == np.arange(len(draws))[:, None]).astype(np.float32)
    weighted = statistics * weights
    for _ in range(n_steps):
        gaussians = estimate_gaussians(responsibilities, weighted)
        responsibilities = softmax(log_densities(*gaussians, statistics), axis=1)
    return responsibilities


def _kmeans_plus_plus(points: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The index (mixtures, n) of each point's nearest seed."""
    nearest = np.full((draws.shape[1], len(weights)), 1e6, np.float32)
    labels = np.zeros(nearest.shape, np.intp)
    for seed, draw in enumerate(draws):
        cumulative = np.cumsum(nearest * weights, 1)
        chosen = (cumulative >= draw[:, None] * cumulative[:, -1:]).argmax(1)
        distances = ((points[:, None] - points[:, chosen, None]) ** 2).sum(0)
        labels[distances < nearest] = seed
        np.minimum(nearest, distances, out=nearest)
    return labels
