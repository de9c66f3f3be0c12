"""Min/max decimation, which draws a long trace as its extremes in each pixel column."""

import math
from collections.abc import Sequence

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked

BLOCK = 256  # The reduction factor from one level of the min/max pyramid to the next.
CHUNK = BLOCK * 4096
MAX_VALUES_PER_FRAME = 1 << 21  # This many values can be scanned within one frame.
SUBSAMPLED_VALUES = 1 << 14

PyramidLevel = tuple[np.ndarray, np.ndarray]  # The minima and maxima, each (channels, blocks).
Envelope = tuple[np.ndarray, np.ndarray]  # Sample positions (k,) and values (rows, k).


def needs_pyramid(data: Dataset) -> bool:
    return data.n_samples > 16 * BLOCK and data.stored.size > MAX_VALUES_PER_FRAME


def build_pyramid(stored: np.ndarray) -> list[PyramidLevel]:
    """Build a min/max pyramid of (channels, samples), which takes under 1% of the data's memory."""
    levels: list[PyramidLevel] = []
    below = (stored, stored)
    while below[0].shape[1] > 16 * BLOCK:
        channels, count = below[0].shape
        low, high = np.empty((2, channels, -(-count // BLOCK)), stored.dtype)
        pieces = [(row, start) for row in range(channels) for start in range(0, count, CHUNK)]
        for row, start in tracked(pieces, "Drawing the traces"):
            piece, blocks = slice(start, start + CHUNK), slice(start // BLOCK, None)
            least, greatest = _extremes(below[0][row, piece], below[1][row, piece], BLOCK)
            low[row, blocks][: len(least)], high[row, blocks][: len(least)] = least, greatest
        below = (low, high)
        levels.append(below)
    return levels


def envelope(
    data: Dataset, levels: Sequence[PyramidLevel], rows: Sequence[int], span: range, columns: int
) -> Envelope:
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
    is_subsampled = (
        not levels and needs_pyramid(data) and len(span) * len(rows) > MAX_VALUES_PER_FRAME
    )
    step = max(width * columns // SUBSAMPLED_VALUES, 1) if is_subsampled else 1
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


def _extremes(low: np.ndarray, high: np.ndarray, width: int) -> PyramidLevel:
    edges = np.arange(0, len(low), width)
    return np.fmin.reduceat(low, edges), np.fmax.reduceat(high, edges)
