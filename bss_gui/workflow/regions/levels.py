"""Automatic initial thresholds, which the user can then adjust."""

import numpy as np

from bss_gui.methods.sampling.even import spread_positions

SAMPLE_VOXELS = 100_000
Limits = tuple[float | None, float | None]


def nonzero_sample(values: np.ndarray) -> np.ndarray:
    """A sorted sample of a map's values, without the zeros of the background or absent sources."""
    positions = spread_positions(np.isfinite(values) & (values != 0), values.size, SAMPLE_VOXELS)
    return np.sort(values.ravel()[positions]).astype(float) if len(positions) else np.zeros(1)


def otsu_level(sample: np.ndarray) -> float:
    """Otsu's threshold for a sorted sample, which minimises the variance within the two classes."""
    sample = np.clip(sample, *np.quantile(sample, [0.001, 0.999]))
    if sample[0] == sample[-1]:
        return float(sample[0])
    counts_below = np.arange(1, len(sample))
    between_class_variance = np.cumsum(sample - sample.mean())[:-1] ** 2 / (
        counts_below * counts_below[::-1]
    )
    return float(sample[between_class_variance.argmax() :][:2].mean())


def limits_around(values: np.ndarray, position: tuple[int, ...], sample: np.ndarray) -> Limits:
    """Choose the limits for region growing from a seed voxel.

    For a bright or dark seed, the limit is halfway between its neighbourhood and the median of
    `sample`. For a seed within the interquartile range, there is a limit on each side.
    """
    seed_value = float(values[position])
    patch = values[tuple(slice(max(index - 1, 0), index + 2) for index in position)]
    local_median = float(np.nanmedian(patch))
    low, median, high = np.quantile(sample, [0.25, 0.5, 0.75]).tolist()
    if local_median > high:
        return min((local_median + median) / 2, seed_value), None
    if local_median < low:
        return None, max((local_median + median) / 2, seed_value)
    margin = (high - low) / 2
    return min(local_median - margin, seed_value), max(local_median + margin, seed_value)
