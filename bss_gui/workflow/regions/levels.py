"""Where a threshold starts, before the user moves it."""

import numpy as np

from bss_gui.methods.sampling.even import spread_positions

SAMPLE_VOXELS = 100_000
Limits = tuple[float | None, float | None]


def typical_values(values: np.ndarray) -> np.ndarray:
    """A sorted sample of a map. Zeros are left out, as they are air or an absent source."""
    positions = spread_positions(np.isfinite(values) & (values != 0), values.size, SAMPLE_VOXELS)
    return np.sort(values.ravel()[positions]).astype(float) if len(positions) else np.zeros(1)


def otsu_level(sample: np.ndarray) -> float:
    """The cut of a sorted sample that leaves the least variance on its two sides."""
    sample = np.clip(sample, *np.quantile(sample, [0.001, 0.999]))
    if sample[0] == sample[-1]:
        return float(sample[0])
    below = np.arange(1, len(sample))
    gaps = np.cumsum(sample - sample.mean())[:-1] ** 2 / (below * below[::-1])
    return float(sample[gaps.argmax() :][:2].mean())


def limits_around(values: np.ndarray, position: tuple[int, ...], sample: np.ndarray) -> Limits:
    """For growing from a click: to half way between the values there and those of most voxels.

    Where the click is on ordinary tissue, the limits are to either side of it instead.
    """
    clicked = float(values[position])
    patch = values[tuple(slice(max(at - 1, 0), at + 2) for at in position)]
    here = float(np.nanmedian(patch))
    low, usual, high = np.quantile(sample, [0.25, 0.5, 0.75]).tolist()
    if here > high:
        return min((here + usual) / 2, clicked), None
    if here < low:
        return None, max((here + usual) / 2, clicked)
    return min(here - (high - low) / 2, clicked), max(here + (high - low) / 2, clicked)
