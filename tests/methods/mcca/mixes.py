"""Small sources and mixtures with known answers."""

import numpy as np
from scipy import ndimage, signal, stats

from bss_gui.methods.scoring import correlation_score


def resonators(rng, n=2, length=6000):
    """Gaussian sources that differ only in spectrum."""
    filters = [[1, -1.92 * np.cos(0.07 * 2.2**i), 0.96**2] for i in range(n)]
    rows = [signal.lfilter([1], a, rng.standard_normal(length + 300))[300:] for a in filters]
    return stats.zscore(rows, axis=1)


def textures(rng, grid):
    fields = [ndimage.gaussian_filter(rng.standard_normal(grid), width) for width in (0.8, 2)]
    return np.array([field / field.std() for field in fields])


def linear(sources, channels=None):
    n = len(sources)
    mixing = np.cos(np.outer(np.arange(channels or n) + 0.7, np.arange(n) * 1.1 + 0.6))
    mixing += np.eye(*mixing.shape)
    return np.tensordot(mixing / np.linalg.norm(mixing, axis=1, keepdims=True), sources, 1)


def saturated(sources, channels=None):
    rows = linear(sources, channels)
    return np.array([x + 0.3 * x**3 if i % 2 else np.tanh(x) for i, x in enumerate(rows)])


def bent(sources):
    first, second = sources / np.abs(sources).max(1, keepdims=True)
    return (second + 1) * np.array([-np.cos(np.pi * first), 1.5 * np.sin(np.pi * first)])


def twisted(sources):
    first, second = sources / np.abs(sources).max(1, keepdims=True)
    angle = 1.5 * np.pi * first
    return (second + 3 * first + 6) * np.array([np.cos(angle), np.sin(angle)])


def score(truth, result, where=...):
    return correlation_score(truth[:, where], result.sources[:, where])


def topics(result, level=None):
    return {check.topic for check in result.checks if level in (None, check.level)}
