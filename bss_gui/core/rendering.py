"""Maps as colours, the same in the window, in exports and in the report."""

from collections.abc import Sequence

import numpy as np

Levels = tuple[float, float]
LEVEL_SAMPLES = 100_000


def levels_of(values: np.ndarray) -> Levels:
    """Finite black and white points that ignore a few hot pixels but not a sparse map."""
    flat = values.reshape(-1)
    sample = flat[:: flat.size // LEVEL_SAMPLES | 1]
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if not sample.size:
        sample = flat[np.isfinite(flat) & (flat != 0)]
    if not sample.size:
        return 0.0, 1.0
    low, high = (float(value) for value in np.quantile(sample.astype(float), [0.002, 0.998]))
    low = min(low, 0.0)
    return low, high if high > low else 0.0


def rgb(colour: str) -> np.ndarray:
    """Red, green and blue of "#rrggbb", from 0 to 255."""
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(np.float32)


def scaled(values: np.ndarray, levels: Levels) -> np.ndarray:
    """Values as 0 to 1 between the levels. NaN is 0."""
    low, high = levels
    shares = np.subtract(values, low, dtype=np.float32)
    shares *= 1 / (high - low)
    return np.fmin(np.fmax(shares, 0, out=shares), 1, out=shares)


def ramp(colour: str) -> np.ndarray:
    """A lookup table of (256, 3) from black through the colour to a pale tint of it."""
    full = rgb(colour)
    stops = np.array([0 * full, full, 0.35 * full + 0.65 * 255])
    steps = np.linspace(0, 1, 256)
    return np.array([np.interp(steps, [0, 0.7, 1], part) for part in stops.T]).T.astype(np.uint8)


def tinted(values: np.ndarray, colour: str, levels: Levels) -> np.ndarray:
    """One map as (..., 3) bytes in its colour's ramp."""
    return ramp(colour)[(scaled(values, levels) * 255).astype(np.uint8)]


def composite(
    maps: Sequence[np.ndarray] | np.ndarray, colours: Sequence[str], levels: Sequence[Levels]
) -> np.ndarray:
    """Maps added as coloured light, as (..., 3) bytes."""
    weights = np.stack([scaled(*pair) for pair in zip(maps, levels, strict=True)], axis=-1)
    light = weights @ np.array([rgb(colour) for colour in colours])
    return np.minimum(light, 255, out=light).astype(np.uint8)


def overlay(
    anatomy: np.ndarray,
    maps: Sequence[np.ndarray] | np.ndarray,
    colours: Sequence[str],
    levels: Sequence[Levels],
    *,
    opacity: float,
    threshold: float,
) -> np.ndarray:
    """Maps over an image of 0 to 1, where they pass `threshold` (a share of their levels)."""
    weights = np.stack([scaled(*pair) for pair in zip(maps, levels, strict=True)])
    weights *= weights > threshold
    strongest, total = weights.max(0), weights.sum(0)
    weights /= np.maximum(total, 1e-9)
    paint = np.tensordot(weights, np.array([rgb(colour) for colour in colours]), (0, 0))
    cover = (opacity * np.sqrt(strongest))[..., None]
    return ((1 - cover) * 255 * anatomy[..., None] + cover * paint).astype(np.uint8)
