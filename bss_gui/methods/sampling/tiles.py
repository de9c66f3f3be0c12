"""Smoothing and noise statistics on the tiles that were drawn for a CAMNS, NMF or ICA fit."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.methods.arrays import subsample
from bss_gui.methods.sampling.tiling import Tiling, as_planes, bounding_box

# The side of a tile in pixels. Small tiles spread a sample widely, and large ones are used if the
# whole region is drawn, because smoothing stops at their edges.
SMALL_SIDE, LARGE_SIDE = 8, 32
# Smoothing correlates the noise of neighbours, so split-half refits keep blocks of this side whole.
BLOCK_SIDE = 4
MAX_SQUARES = 6000  # This many 2 × 2 squares measure the noise to about one per cent.
# Compression, interpolation and filtering correlate noise over fewer pixels than this.
LAG = 3
# With this many pairs of pixels, a correlation has a standard error of 0.03 and of 0.006.
MIN_PAIRS, MAX_PAIRS = 1000, 30_000
SMOOTHING_KERNEL = np.array([1, 4, 6, 4, 1]) / 16  # Close to a Gaussian of one pixel.


@dataclass(frozen=True, eq=False)
class Tiles:
    """A set of k sampled positions. Its methods take rows (r, k) of values at those positions."""

    inside: np.ndarray  # Boolean, (rows, columns, tiles).
    positions: np.ndarray  # Flat positions in the grid, in the order of `inside`'s true cells.

    def keeping(self, keep: np.ndarray) -> "Tiles":
        """The tiles with only the positions that the boolean `keep` (k,) marks."""
        inside = self.inside.copy()
        inside[self.inside] = keep
        return Tiles(inside, self.positions[keep])

    @cached_property
    def blocks(self) -> np.ndarray:
        """For each position, the number of the small spatial block that contains it."""
        height, width, count = self.inside.shape
        side = BLOCK_SIDE if len(self.positions) > 1000 else 1
        rows, columns = np.arange(height) // side, np.arange(width) // side
        blocks_in_tile = rows[:, None, None] * width + columns[:, None]
        numbers = (blocks_in_tile * count + np.arange(count))[self.inside]
        return (np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]

    def smoothed(self, rows: np.ndarray) -> np.ndarray:
        """The rows blurred by about one pixel, by normalised convolution within the sample."""
        return self._convolve(rows, SMOOTHING_KERNEL) / self._coverage

    def blurred(self, rows: np.ndarray, sigma: float) -> np.ndarray:
        """The rows blurred by a Gaussian of `sigma` pixels, within the sample."""
        radius = int(3 * sigma)
        kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
        return self._convolve(rows, kernel) / self._convolve(self._ones, kernel)

    @cached_property
    def noise_gain(self) -> np.ndarray:
        """The factor by which smoothing changes the amplitude of white noise, at each position."""
        return np.sqrt(self._convolve(self._ones, SMOOTHING_KERNEL**2)[0]) / self._coverage

    def detail(self, rows: np.ndarray) -> np.ndarray:
        """The finest diagonal Haar wavelet band (r, j), in which white noise keeps its variance."""
        return np.sum([sign * rows.take(index, axis=1) for sign, index in self._squares], axis=0)

    def lagged_products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The symmetric mean products (r, r) of two sets of rows at a distance of `LAG` pixels."""
        columns, lagged_columns = self._pairs
        products = first.take(columns, axis=1) @ second.take(lagged_columns, axis=1).T
        return (products + products.T) / (2 * len(columns))

    def autocorrelation(self, row: np.ndarray) -> float:
        """The correlation of a row (k,) with itself at a distance of `LAG` pixels."""
        centred = row[None] - row.mean()
        return self.lagged_products(centred, centred).item() / (float(row.var()) or 1)

    @cached_property
    def _pairs(self) -> np.ndarray:
        """The columns (2, j) of the positions that are `LAG` apart in a row or a column.

        If there are too few, each position is paired with itself, so that nothing counts as noise.
        """
        cells = self._cells
        first = np.concatenate([cells[LAG:], cells[:, :-LAG]], axis=None)
        second = np.concatenate([cells[:-LAG], cells[:, LAG:]], axis=None)
        complete = np.flatnonzero((first >= 0) & (second >= 0))
        if len(complete) < MIN_PAIRS:
            return np.tile(np.arange(len(self.positions)), (2, 1))
        complete = subsample(complete, MAX_PAIRS)
        return np.array([first[complete], second[complete]])

    @cached_property
    def _cells(self) -> np.ndarray:
        """For each element of `inside`, its index in `positions`, or -1 if it was not drawn."""
        cells = np.full(self.inside.shape, -1, np.int32)
        cells[self.inside] = np.arange(len(self.positions))
        return cells

    @cached_property
    def _squares(self) -> list[tuple[float, np.ndarray]]:
        """For each corner of the complete 2 × 2 squares, its wavelet weight and columns."""
        corners = [(1.0, self._cells)]
        for axis in (0, 1):
            if (side := self.inside.shape[axis]) > 1:
                corners = [
                    (sign * step / 2**0.5, index.take(np.arange(first, side - 1 + first, 2), axis))
                    for sign, index in corners
                    for first, step in enumerate((1, -1))
                ]
        complete = np.flatnonzero(np.all([index >= 0 for _, index in corners], axis=0))
        complete = complete[:: len(complete) // MAX_SQUARES + 1]
        return [(sign, index.take(complete)) for sign, index in corners]

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.ones((1, len(self.positions)))

    @cached_property
    def _coverage(self) -> np.ndarray:
        return self._convolve(self._ones, SMOOTHING_KERNEL)[0]

    def _convolve(self, rows: np.ndarray, kernel: np.ndarray) -> np.ndarray:
        """Convolve each tile with a separable kernel, taking unsampled pixels as zero."""
        height, width, _ = self.inside.shape
        shifts = range(-(len(kernel) // 2), len(kernel) // 2 + 1)
        vertical_blur, horizontal_blur = (
            np.tensordot(kernel, [np.eye(side, k=shift) for shift in shifts], 1)
            for side in (height, width)
        )
        cells = np.flatnonzero(self.inside)
        blurred = np.empty(rows.shape, rows.dtype)
        image = np.zeros(self.inside.size, rows.dtype)
        for row, out in zip(rows, blurred, strict=True):
            image[cells] = row
            blurred_columns = (vertical_blur @ image.reshape(height, -1)).reshape(self.inside.shape)
            out[:] = (horizontal_blur @ blurred_columns).take(cells)
        return blurred


def draw_tiles(
    region: np.ndarray, count: int, rng: np.random.Generator, including: np.ndarray | None = None
) -> Tiles:
    """Draw tiles with about `count` pixels of a boolean region, or all if it has fewer.

    Tiles that contain the flat positions `including` are always drawn.
    """
    box = bounding_box(region.reshape(as_planes(region.shape)))
    _, rows, columns = (span.stop - span.start for span in box)
    total = max(int(np.count_nonzero(region)), 1)
    side = LARGE_SIDE if total <= count else SMALL_SIDE
    height, width = min(side, rows), min(side if rows > 1 else 2 * side, columns)
    tiling = Tiling(region, (1, height, width))
    n_tiles = math.ceil(np.count_nonzero(tiling.counts) * count / total)
    # This bound limits the memory used for a region that is scattered thinly over a huge grid.
    n_tiles = min(n_tiles, 64 * count // (height * width))
    drawn = tiling.draw(n_tiles, rng, including=including)
    # With the tiles on the last axis, one matrix product smooths all of them.
    positions, inside = (np.moveaxis(cells[:, 0], 0, -1).copy() for cells in drawn)
    return Tiles(inside, positions[inside])
