"""Min/max decimation, which draws a long trace as its extremes in each pixel column."""

import math
from collections.abc import Sequence

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked

BLOCK = 256  # The reduction factor from one level of the min/max pyramid to the next.
CHUNK = BLOCK * 4096  # The number of samples reduced between two progress reports.
MAX_TOP_LEVEL_LENGTH = 16 * BLOCK  # The pyramid ends with the first level that is this short.
MAX_VALUES_PER_FRAME = 1 << 21  # This many values can be scanned within one screen refresh.
SUBSAMPLED_VALUES = 1 << 14  # The samples read from each channel until the pyramid is built.

PyramidLevel = tuple[np.ndarray, np.ndarray]  # The minima and maxima, each (channels, blocks).
Pyramid = Sequence[PyramidLevel]
Envelope = tuple[np.ndarray, np.ndarray]  # Sample positions (k,) and values (rows, k).


def needs_pyramid(data: Dataset) -> bool:
    return data.n_samples > MAX_TOP_LEVEL_LENGTH and data.stored.size > MAX_VALUES_PER_FRAME


def build_pyramid(stored: np.ndarray) -> Pyramid:
    """Build a min/max pyramid of (channels, samples), which takes under 1% of the data's memory."""
    levels: list[PyramidLevel] = []
    finer = (stored, stored)
    while finer[0].shape[1] > MAX_TOP_LEVEL_LENGTH:
        channels, count = finer[0].shape
        low, high = np.empty((2, channels, math.ceil(count / BLOCK)), stored.dtype)
        chunks = [(row, start) for row in range(channels) for start in range(0, count, CHUNK)]
        for row, start in tracked(chunks, "Drawing the traces"):
            chunk, blocks = slice(start, start + CHUNK), slice(start // BLOCK, None)
            minima, maxima = _extremes(finer[0][row, chunk], finer[1][row, chunk], BLOCK)
            low[row, blocks][: len(minima)], high[row, blocks][: len(minima)] = minima, maxima
        finer = (low, high)
        levels.append(finer)
    return levels


def envelope(
    data: Dataset, levels: Pyramid, rows: Sequence[int], span: range, columns: int
) -> Envelope:
    """Return the calibrated envelope of the channels `rows` in `span`, `columns` pixels wide.

    If the pyramid is needed but not yet built, the data is subsampled, which may miss narrow peaks.
    """
    samples_per_column = max(len(span) // columns, 1)
    level = min(int(math.log(samples_per_column, BLOCK)), len(levels))
    block_size = BLOCK**level
    low, high = levels[level - 1] if level else (data.stored, data.stored)
    blocks_per_column = samples_per_column // block_size
    # Columns start at multiples of their width, so the envelope does not flicker while panning.
    start = span.start // (blocks_per_column * block_size) * blocks_per_column
    stop = math.ceil(span.stop / block_size)
    awaits_pyramid = not levels and needs_pyramid(data)
    is_subsampled = awaits_pyramid and len(span) * len(rows) > MAX_VALUES_PER_FRAME
    step = max(blocks_per_column * columns // SUBSAMPLED_VALUES, 1) if is_subsampled else 1
    blocks = slice(start, stop, step)
    blocks_per_column //= step
    if blocks_per_column * block_size * step == 1:
        x, y = np.arange(start, stop), np.array([low[row, blocks] for row in rows], float)
    else:
        pairs = [_extremes(low[row, blocks], high[row, blocks], blocks_per_column) for row in rows]
        y = np.array(pairs, float).swapaxes(1, 2).reshape(len(rows), -1)
        column_centres = np.arange(y.shape[1]) // 2 + 0.5
        x = (start + column_centres * blocks_per_column * step) * block_size - 0.5
    y[np.isinf(y)] = np.nan
    if data.slopes is not None:
        y *= data.slopes[list(rows)]
    if data.intercepts is not None:
        y += data.intercepts[list(rows)]
    return x, y


def _extremes(low: np.ndarray, high: np.ndarray, width: int) -> PyramidLevel:
    edges = np.arange(0, len(low), width)
    return np.fmin.reduceat(low, edges), np.fmax.reduceat(high, edges)
