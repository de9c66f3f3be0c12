"""Min/max decimation, which draws a long trace as its extremes in each pixel column."""

import math
from collections.abc import Sequence

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked

BLOCK = 256  # The reduction factor from one level of the min/max pyramid to the next.
PIECE = BLOCK * 4096
QUICK_VALUES = 1 << 21  # This many values can be scanned within one frame.
GLANCE_VALUES = 1 << 14

Level = tuple[np.ndarray, np.ndarray]  # The minima and maxima, each (channels, blocks).
Outline = tuple[np.ndarray, np.ndarray]  # Sample positions (k,) and values (rows, k).


def needs_levels(data: Dataset) -> bool:
    return data.n_samples > 16 * BLOCK and data.stored.size > QUICK_VALUES


def summarise(stored: np.ndarray) -> list[Level]:
    """Build a min/max pyramid of (channels, samples), which takes under 1% of the data's memory."""
    levels: list[Level] = []
    below = (stored, stored)
    while below[0].shape[1] > 16 * BLOCK:
        channels, count = below[0].shape
        low, high = np.empty((2, channels, -(-count // BLOCK)), stored.dtype)
        pieces = [(row, start) for row in range(channels) for start in range(0, count, PIECE)]
        for row, start in tracked(pieces, "Drawing the traces"):
            piece, blocks = slice(start, start + PIECE), slice(start // BLOCK, None)
            least, greatest = _extremes(below[0][row, piece], below[1][row, piece], BLOCK)
            low[row, blocks][: len(least)], high[row, blocks][: len(least)] = least, greatest
        below = (low, high)
        levels.append(below)
    return levels


def outline(
    data: Dataset, levels: Sequence[Level], rows: Sequence[int], span: range, columns: int
) -> Outline:
    """Return a polyline that looks like the calibrated samples in `span` at this many columns.

    If the pyramid is needed but not yet built, the data is subsampled, which may miss narrow peaks.
    """
    each = max(len(span) // columns, 1)
    depth = min(int(math.log(each, BLOCK)), len(levels))
    unit = BLOCK**depth
    low, high = levels[depth - 1] if depth else (data.stored, data.stored)
    width = each // unit
    # Columns start at multiples of their width, so that the envelope does not flicker while
    # panning.
    start, stop = span.start // (width * unit) * width, -(-span.stop // unit)
    glancing = not levels and needs_levels(data) and len(span) * len(rows) > QUICK_VALUES
    step = max(width * columns // GLANCE_VALUES, 1) if glancing else 1
    part, width = slice(start, stop, step), width // step
    if width * unit * step == 1:
        x, y = np.arange(start, stop), np.array([low[row, part] for row in rows], float)
    else:
        pairs = [_extremes(low[row, part], high[row, part], width) for row in rows]
        y = np.array(pairs, float).swapaxes(1, 2).reshape(len(rows), -1)
        x = (start + (np.arange(y.shape[1]) // 2 + 0.5) * width * step) * unit - 0.5
    y[np.isinf(y)] = np.nan
    if data.slopes is not None:
        y *= data.slopes[list(rows)]
    if data.intercepts is not None:
        y += data.intercepts[list(rows)]
    return x, y


def _extremes(low: np.ndarray, high: np.ndarray, width: int) -> Level:
    edges = np.arange(0, len(low), width)
    return np.fmin.reduceat(low, edges), np.fmax.reduceat(high, edges)
