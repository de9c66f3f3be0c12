"""Sampling in small tiles, which are as cheap as single pixels but can still be smoothed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

SMALL_SIDE, LARGE_SIDE = 8, 32
# Smoothing correlates the noise of neighbours, so splits keep blocks of this side together.
BLOCK_SIDE = 4
MAX_SQUARES = 6000  # Enough to measure noise to about one per cent.
# Compression, interpolation and filtering correlate noise over fewer pixels than this.
LAG = 3
MIN_PAIRS, MAX_PAIRS = 1000, 30_000  # They measure an autocorrelation to 0.03 and 0.006.
KERNEL = np.array([1, 4, 6, 4, 1]) / 16  # Close to a Gaussian of one pixel.


def as_planes(grid: tuple[int, ...]) -> tuple[int, ...]:
    """The shape (slices, rows, columns) of any grid. Neighbours are always within one slice."""
    return (1,) * (3 - len(grid)) + grid


@dataclass(frozen=True, eq=False)
class Tiles:
    """A set of k sampled positions. Its methods take rows (r, k) of values at those positions."""

    inside: np.ndarray  # Boolean, (rows, columns, tiles).
    positions: np.ndarray  # Flat positions in the grid, in the order of `inside`'s true cells.

    def keeping(self, keep: np.ndarray) -> "Tiles":
        inside = self.inside.copy()
        inside[self.inside] = keep
        return Tiles(inside, self.positions[keep])

    @cached_property
    def blocks(self) -> np.ndarray:
        """For each position, the number of the small spatial block that contains it."""
        height, width, count = self.inside.shape
        side = BLOCK_SIDE if len(self.positions) > 1000 else 1
        rows, columns = np.arange(height) // side, np.arange(width) // side
        numbers = ((rows[:, None, None] * width + columns[:, None]) * count + np.arange(count))[
            self.inside
        ]
        return (np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]

    def smoothed(self, rows: np.ndarray) -> np.ndarray:
        """The rows blurred by about one pixel, by normalised convolution within the sample."""
        return self._convolve(rows, KERNEL) / self._coverage

    def blurred(self, rows: np.ndarray, sigma: float) -> np.ndarray:
        """The rows blurred by a Gaussian of `sigma` pixels, within the sample."""
        radius = int(3 * sigma)
        kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
        return self._convolve(rows, kernel) / self._convolve(self._ones, kernel)

    @cached_property
    def noise_gain(self) -> np.ndarray:
        """The factor by which smoothing changes the amplitude of white noise, at each position."""
        return np.sqrt(self._convolve(self._ones, KERNEL**2)[0]) / self._coverage

    def detail(self, rows: np.ndarray) -> np.ndarray:
        """The finest diagonal Haar wavelet band (r, j), in which white noise keeps its variance."""
        return np.sum([sign * rows.take(index, axis=1) for sign, index in self._squares], axis=0)

    def lagged_products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The symmetric mean products (r, r) of two sets of rows at a distance of `LAG` pixels."""
        columns, lagged_columns = self._pairs
        products = (
            first.take(columns, axis=1) @ second.take(lagged_columns, axis=1).T / len(columns)
        )
        return (products + products.T) / 2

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
        pairs = np.hstack(
            [
                [cells[LAG:].ravel(), cells[:-LAG].ravel()],
                [cells[:, :-LAG].ravel(), cells[:, LAG:].ravel()],
            ]
        )
        complete = np.flatnonzero(pairs.min(0) >= 0)
        if len(complete) < MIN_PAIRS:
            return np.tile(np.arange(len(self.positions)), (2, 1))
        return pairs[:, complete[:: len(complete) // MAX_PAIRS | 1]]

    @cached_property
    def _cells(self) -> np.ndarray:
        """The column of each cell of `inside`, or -1 where none was drawn."""
        cells = np.full(self.inside.shape, -1)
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
        return self._convolve(self._ones, KERNEL)[0]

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
            out[:] = (
                horizontal_blur
                @ (vertical_blur @ image.reshape(height, -1)).reshape(self.inside.shape)
            ).take(cells)
        return blurred


def draw_tiles(
    region: np.ndarray, count: int, rng: np.random.Generator, including: np.ndarray | None = None
) -> Tiles:
    """Draw random tiles with about `count` pixels of a boolean region, or all if it has fewer.

    Tiles that contain the flat positions `including` are always drawn. The tiling starts at the
    region's bounding box, so padding the image does not change the sample.
    """
    shape = as_planes(region.shape)
    box = bounding_box(region.reshape(shape))
    cropped, origin = region.reshape(shape)[box], [span.start for span in box]
    _, rows, columns = cropped.shape
    total = int(np.count_nonzero(region))
    side = LARGE_SIDE if total <= count else SMALL_SIDE
    height, width = min(side, rows), min(side if rows > 1 else 2 * side, columns)
    occupied = _any_in_runs(_any_in_runs(cropped, height, 1), width, 2)
    tile_indices = np.flatnonzero(occupied)
    # The second bound limits the memory used for a region scattered thinly over a huge grid.
    n_tiles = min(-(-len(tile_indices) * count // max(total, 1)), 64 * count // (height * width))
    if n_tiles < len(tile_indices):
        # Stratified sampling covers the grid more evenly than a simple random draw.
        tile_indices = tile_indices[
            ((np.arange(n_tiles) + rng.random(n_tiles)) * len(tile_indices) / n_tiles).astype(int)
        ]
    if including is not None:
        coordinates = np.array(np.unravel_index(including, shape)).T - origin
        tile_indices = np.union1d(
            tile_indices,
            np.ravel_multi_index((coordinates // (1, height, width)).T, occupied.shape),
        )
    plane, top, left = np.unravel_index(tile_indices, occupied.shape)
    row = top * height + np.arange(height)[:, None, None]
    column = left * width + np.arange(width)[:, None]
    flat = ((plane + origin[0]) * shape[1] + row + origin[1]) * shape[2] + column + origin[2]
    inside = (row < rows) & (column < columns) & region.ravel().take(flat, mode="clip")
    return Tiles(inside, flat[inside])


def bounding_box(planes: np.ndarray) -> tuple[slice, ...]:
    """The bounding box of a boolean array (slices, rows, columns), or one corner if it is empty."""
    flat = planes.max(0)
    spans = (
        np.flatnonzero(is_occupied)
        for is_occupied in (planes.any((1, 2)), flat.any(1), flat.any(0))
    )
    return tuple(slice(span[0], span[-1] + 1) if len(span) else slice(0, 1) for span in spans)


def _any_in_runs(cells: np.ndarray, length: int, axis: int) -> np.ndarray:
    """Downsample a boolean array along an axis, with a logical or over each `length` cells."""
    cells = np.moveaxis(cells, axis, 0)
    downsampled = cells[::length].copy(order="K")
    for offset in range(1, length):
        shifted = cells[offset::length]
        downsampled[: len(shifted)] |= shifted
    return np.moveaxis(downsampled, 0, axis)
