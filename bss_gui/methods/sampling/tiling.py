"""The sampler that every fit uses: a random draw of small tiles from a region of the grid.

Tiles cost no more to read than single samples, and keep the neighbours that the methods need. CAMNS
smooths within them, MCCA pairs their samples at fixed lags, and a joint fit concatenates the tiles
of all its subjects. A signal is a grid of one row, and its tiles are segments.
"""

import math

import numpy as np

from bss_gui.methods.arrays import stratified


def as_planes(grid: tuple[int, ...]) -> tuple[int, ...]:
    """The shape (slices, rows, columns) of any grid."""
    return (1,) * (3 - len(grid)) + grid


def bounding_box(planes: np.ndarray) -> tuple[slice, ...]:
    """The bounding box of a boolean array (slices, rows, columns), or one corner if it is empty."""
    projection = planes.max(0)
    spans = map(np.flatnonzero, (planes.any((1, 2)), projection.any(1), projection.any(0)))
    return tuple(slice(span[0], span[-1] + 1) if len(span) else slice(0, 1) for span in spans)


class Tiling:
    """Tiles that cover a boolean region.

    They start at the corner of its bounding box, so blank borders around an image do not change
    which samples are drawn.

    Args:
        region: A boolean array on the grid.
        shape: The (slices, rows, columns) of one tile.
        overlap: Whether the tiles overlap slightly, so that the last ones end where the box does.

    Attributes:
        counts: How many samples of the region each tile contains, (tiles,).
    """

    def __init__(
        self, region: np.ndarray, shape: tuple[int, ...], *, overlap: bool = False
    ) -> None:
        self._region, self._shape = region.reshape(as_planes(region.shape)), shape
        box = bounding_box(self._region)
        count_type = np.min_scalar_type(math.prod(shape))
        counts = self._region[box].view(np.uint8).astype(count_type, copy=False)
        self._starts = []  # For each axis, the coordinates at which tiles start.
        for axis, (span, side) in enumerate(zip(box, shape, strict=True)):
            size = counts.shape[axis]
            starts = np.arange(0, size, side)
            if overlap:
                starts = np.linspace(0, max(size - side, 0), len(starts)).astype(np.intp)
            counts = _window_sums(counts, starts, side, axis) if side > 1 else counts
            self._starts.append(span.start + starts)
        self.counts = counts.ravel()

    def draw(
        self,
        count: int,
        rng: np.random.Generator,
        *,
        min_samples: float = 1,
        including: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw a stratified sample of `count` of the tiles that contain at least `min_samples`.

        The tiles that contain the flat positions `including`, which must be in the region, are
        added to the sample.

        Returns:
            The flat positions in the grid, and whether each is in the region. Both are shaped
            (tiles, *shape), with the tiles in the grid's order. A tile that crosses the edge of
            the grid repeats the positions on that edge.
        """
        grid, tiles_per_axis = self._region.shape, [len(starts) for starts in self._starts]
        eligible = np.flatnonzero(self.counts >= min_samples)
        tiles = eligible[stratified(len(eligible), count, rng)]
        if including is not None:
            required = [
                np.searchsorted(starts, index, "right") - 1
                for starts, index in zip(
                    self._starts, np.unravel_index(including, grid), strict=True
                )
            ]
            tiles = np.union1d(tiles, np.ravel_multi_index(required, tiles_per_axis))
        positions, is_on_grid = np.zeros((), np.intp), np.ones((), bool)
        offsets = np.indices(self._shape, sparse=True)
        for axis, index in enumerate(np.unravel_index(tiles, tiles_per_axis)):
            coordinates = self._starts[axis][index, None, None, None] + offsets[axis]
            is_on_grid = is_on_grid & (coordinates < grid[axis])
            positions = positions * grid[axis] + np.minimum(coordinates, grid[axis] - 1)
        return positions, is_on_grid & self._region.ravel()[positions]


def _window_sums(counts: np.ndarray, starts: np.ndarray, length: int, axis: int) -> np.ndarray:
    """Sum the windows of `length` cells that begin at `starts` along an axis."""
    counts = np.moveaxis(counts, axis, 0)
    n_whole = np.searchsorted(starts, len(counts) - length, "right")
    sums = np.empty((len(starts), *counts.shape[1:]), counts.dtype)
    if n_whole:
        windows = np.lib.stride_tricks.sliding_window_view(counts, length, 0)
        # Unless the windows overlap, a slice selects them without a copy.
        is_contiguous = starts[-1] == length * (len(starts) - 1)
        windows = windows[::length] if is_contiguous else windows[starts[:n_whole]]
        # This sums a short last axis several times faster than `sum` does.
        sums[:n_whole] = np.einsum("...k->...", windows)
    sums[n_whole:] = counts[starts[-1] :].sum(0)
    return np.moveaxis(sums, 0, axis)
