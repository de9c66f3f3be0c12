"""How sharply the samples end at each face of the simplex, where one abundance is zero."""

import numpy as np

from bss_gui.methods.sampling.tiles import Tiles

# The limit on the width of an abundance's lower tail, relative to its standard deviation. Values
# that pile up at zero give about 0.1, and a Gaussian gives 0.93.
MAX_TAIL_WIDTH = 0.48


def relative_tail_widths(abundances: np.ndarray, tiles: Tiles, levels: np.ndarray) -> np.ndarray:
    """The relative width of the lower tail of each row of unconstrained abundances (n, k).

    `levels` (k,) is each sample's brightness. Unclear rows are also measured after smoothing, which
    can reveal a face that noise hides.
    """
    bright = bright_columns(levels)

    def widths(view: np.ndarray) -> np.ndarray:
        view = view.take(bright, axis=1)
        return tail_widths(view) / (spread_without_brightness(view, levels[bright]) + 1e-300)

    found = widths(abundances)
    if (unclear := found > MAX_TAIL_WIDTH / 2).any():
        found[unclear] = np.minimum(found[unclear], widths(tiles.smoothed(abundances[unclear])))
    return found


def bright_columns(levels: np.ndarray) -> np.ndarray:
    """The columns of up to 10,000 bright samples. Dim samples would lie near every face."""
    columns = np.flatnonzero(levels >= min(levels.mean() / 2, np.median(levels)))
    return columns[:: len(columns) // 10_000 + 1]


def spread_without_brightness(rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each row's standard deviation after regressing out the samples' brightness."""
    return (rows - np.outer(rows @ levels / (levels @ levels), levels)).std(1)


def tail_widths(heights: np.ndarray) -> np.ndarray:
    """The width of each row's lower tail, which is an upper bound on its noise level."""
    # For a Gaussian, these two quantiles are about one standard deviation apart.
    near, far = np.quantile(heights, [0.005, 0.05], axis=1)
    return far - near
