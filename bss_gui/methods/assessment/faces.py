"""How sharply the samples stop where a source is zero, which is a face of the simplex."""

import numpy as np

from bss_gui.methods.sampling.tiles import Tiles

# How gradually a map's lowest values thin out, over its spread. A pile at zero has about 0.1, and
# a bell curve 0.93.
FADING = 0.48


def fading(amounts: np.ndarray, tiles: Tiles, levels: np.ndarray) -> np.ndarray:
    """For each row of unconstrained amounts. Smoothing can uncover a face that noise hides."""
    bright = brighter(levels)

    def widths(view: np.ndarray) -> np.ndarray:
        view = view.take(bright, axis=1)
        return tail_widths(view) / (spread_at_one_level(view, levels[bright]) + 1e-300)

    found = widths(amounts)
    if (unclear := found > FADING / 2).any():
        found[unclear] = np.minimum(found[unclear], widths(tiles.smoothed(amounts[unclear])))
    return found


def brighter(levels: np.ndarray) -> np.ndarray:
    """Up to 10,000 of the samples above half the mean level. Dim ones lie near every face."""
    columns = np.flatnonzero(levels >= min(levels.mean() / 2, np.median(levels)))
    return columns[:: len(columns) // 10_000 + 1]


def spread_at_one_level(rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each row's standard deviation, but for what follows the samples' brightness."""
    return (rows - np.outer(rows @ levels / (levels @ levels), levels)).std(1)


def tail_widths(heights: np.ndarray) -> np.ndarray:
    """How gradually the samples thin out towards each face. Each is an upper bound on the noise."""
    # A normal distribution has about one deviation between such quantiles of its tail.
    near, far = np.quantile(heights, [0.005, 0.05], axis=1)
    return far - near
