"""Generated sources with structure in time or space, mixed linearly or not."""

from collections.abc import Callable

import numpy as np
from scipy import signal, stats

from benchmarks.camns_cases import Case, Rng, field, generated_pictures

Mixer = Callable[[Rng, np.ndarray], np.ndarray]


def tones(rng: Rng) -> np.ndarray:
    phases = np.outer(rng.uniform(0.03, 0.25, 2), np.arange(2000))
    return np.sin(phases + rng.uniform(0, 6.28, (2, 1)))


def resonators(rng: Rng, n: int, length: int = 10_000) -> np.ndarray:
    """Gaussian sources that differ only in spectrum, so that ICA cannot separate them."""
    poles = 0.06 * 1.7 ** np.arange(n) * rng.uniform(0.9, 1.1, n)
    filters = [[1, -1.92 * np.cos(pole), 0.96**2] for pole in poles]
    return np.array([signal.lfilter([1], a, rng.normal(size=length + 500))[500:] for a in filters])


def voices(rng: Rng, n: int) -> np.ndarray:
    """Like speech: resonances that swell and fade, each in its own rhythm."""
    loudness = np.exp([0.7 * field(rng, 300, (24_000,)) for _ in range(n)])
    return loudness * resonators(rng, n, 24_000)


def pictures(rng: Rng) -> np.ndarray:
    return generated_pictures(5)[rng.permutation(5)[:2]]


def linear(rng: Rng, sources: np.ndarray) -> np.ndarray:
    """A random mixture with condition number 3 and unit-variance channels."""
    n = len(sources)
    left, right = stats.ortho_group.rvs(n, 2, random_state=rng)
    return stats.zscore(left * np.linspace(1, 3, n) @ right @ stats.zscore(sources, 1), 1)


def saturating(rng: Rng, sources: np.ndarray) -> np.ndarray:
    rows = linear(rng, sources)
    return np.array([x + 0.3 * x**3 if i % 2 else np.tanh(x) for i, x in enumerate(rows)])


def bilinear(rng: Rng, sources: np.ndarray) -> np.ndarray:
    z = stats.zscore(sources, 1)
    return linear(rng, sources) + 0.2 * rng.choice([-1, 1], (len(z), 1)) * z * np.roll(z, 1, 0)


def exponential(_: Rng, s: np.ndarray) -> np.ndarray:
    return np.array([np.exp(s[0]) - np.exp(s[1]), np.exp(-s[0]) + np.exp(-s[1])])


def bend(_: Rng, s: np.ndarray) -> np.ndarray:
    return (s[1] + 1) * np.array([-np.cos(np.pi * s[0]), 1.5 * np.sin(np.pi * s[0])])


def spiral(_: Rng, s: np.ndarray) -> np.ndarray:
    angle = 1.5 * np.pi * s[0]
    return (s[1] + 3 * s[0] + 6) * np.array([np.cos(angle), np.sin(angle)])


def mixed(rng: Rng, sources: np.ndarray, mixer: Mixer, snr_db: float | None = None) -> Case:
    """The mixer gets the sources centred and within ±1."""
    rows = stats.zscore(sources.reshape(len(sources), -1), 1)
    rows = mixer(rng, rows / np.abs(rows).max(1, keepdims=True))
    if snr_db is not None:
        rows = rng.normal(rows, rows.std(1, keepdims=True) / 10 ** (snr_db / 20))
    return sources, rows.reshape(sources.shape)


CASES: dict[str, Callable[[Rng], Case]] = {
    "Linear, 3 voices": lambda rng: mixed(rng, voices(rng, 3), linear),
    "Linear, 3 resonators, 30 dB": lambda rng: mixed(rng, resonators(rng, 3), linear, 30),
    "Linear, 2 pictures": lambda rng: mixed(rng, pictures(rng), linear),
    "Saturating, 2 voices": lambda rng: mixed(rng, voices(rng, 2), saturating),
    "Saturating, 3 resonators, 30 dB": lambda rng: mixed(rng, resonators(rng, 3), saturating, 30),
    "Saturating, 2 pictures": lambda rng: mixed(rng, pictures(rng), saturating),
    "Bilinear, 2 voices, 30 dB": lambda rng: mixed(rng, voices(rng, 2), bilinear, 30),
    "Bilinear, 2 pictures": lambda rng: mixed(rng, pictures(rng), bilinear),
    "Exponential, 2 tones, 30 dB": lambda rng: mixed(rng, tones(rng), exponential, 30),
    "Bend, 2 voices": lambda rng: mixed(rng, voices(rng, 2), bend),
    "Spiral, 2 tones": lambda rng: mixed(rng, tones(rng), spiral),
    "Spiral, 2 voices": lambda rng: mixed(rng, voices(rng, 2), spiral),
    "Spiral, 2 pictures": lambda rng: mixed(rng, pictures(rng), spiral),
}
