"""Blocks for `methods.mcca`: segments or tiles without gaps, whose samples are paired at lags."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress
from bss_gui.methods.arrays import subsample
from bss_gui.methods.sampling.foreground import ScreeningResult
from bss_gui.methods.sampling.tiling import Tiling, as_planes

SIGNAL_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
IMAGE_LAGS = (1, 2, 3, 4)
SIGNAL_BLOCK_LENGTH = 256
TILE_SIDE = 8
MAX_IMAGE_LAG = 64
# Blocks are drawn up to this many values over all channels, within these limits on the samples.
MAX_VALUES = 1 << 22
MIN_SAMPLES, MAX_SAMPLES = 1 << 13, 1 << 17
# An outlier lies beyond the central 99% of its channel by this many times the width of that range.
OUTLIER_MARGIN = 8
# More outliers in one block are an event, such as a blink, and belong to a source.
MAX_LONE_OUTLIERS = 3

Offset = tuple[int, int, int]


@dataclass(frozen=True)
class BlockLayout:
    """The shapes of a grid and its blocks, as (slices, rows, columns). A signal is a single row."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    lags: tuple[int, ...]  # In samples or pixels.

    @property
    def block_size(self) -> int:
        return math.prod(self.block)

    @property
    def is_signal(self) -> bool:
        return self.block[1] == 1

    def offsets(self, lags: tuple[int, ...] | None = None) -> list[Offset]:
        """Each lag as a shift along columns, rows, diagonals and slices, if it fits in a block."""
        steps = [(0, 0, 1), (0, 1, 0), (0, 1, 1), (0, 1, -1), (1, 0, 0)]
        shifts = [(k * s, k * r, k * c) for k in lags or self.lags for s, r, c in steps]
        return [shift for shift in shifts if (np.abs(shift) < self.block).all()]


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks in random order. Each unusable sample is replaced by the nearest usable one."""

    layout: BlockLayout
    positions: np.ndarray  # (blocks, block size), in the flat grid.
    values: np.ndarray  # (channels, blocks, block size); 0 in channels that are not used.
    n_outliers: int = 0

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def samples(self) -> np.ndarray:
        """(channels, k), block after block."""
        return self.values.reshape(len(self.values), -1)

    def picked(self, which: slice | np.ndarray) -> "Blocks":
        return replace(self, positions=self.positions[which], values=self.values[:, which])

    def halves(self) -> tuple["Blocks", "Blocks"]:
        middle = len(self) // 2
        return self.picked(slice(middle)), self.picked(slice(middle, None))

    def split_into(self, layout: BlockLayout) -> "Blocks":
        """Split the long blocks of a signal into the shorter blocks of `layout`."""
        positions = self.positions.reshape(-1, layout.block_size)
        values = self.values.reshape(-1, *positions.shape)
        return replace(self, layout=layout, positions=positions, values=values)


def sample_blocks(
    data: Dataset, layout: BlockLayout, screening: ScreeningResult, rng: np.random.Generator
) -> Blocks:
    """Draw random blocks from the screened foreground, and zero the unusable channels."""
    report_progress(0, "Sampling")
    budget = min(MAX_SAMPLES, max(MAX_VALUES // data.n_channels, MIN_SAMPLES))
    tiling = Tiling(screening.foreground.reshape(layout.grid), layout.block, overlap=True)
    # Keep the fullest blocks that contain 90% of the usable samples. The rest lie mostly on edges.
    ranked = np.sort(tiling.counts)[::-1]
    min_samples = ranked[np.searchsorted(np.cumsum(ranked), 0.9 * ranked.sum())]
    positions, is_usable = tiling.draw(
        max(budget // layout.block_size, 4),
        rng,
        min_samples=min(min_samples, 0.75 * layout.block_size),
    )
    order = rng.permutation(len(positions))
    positions, is_usable = positions[order].ravel(), is_usable[order]
    values = data.samples(positions, float)
    values[np.setdiff1d(np.arange(data.n_channels), screening.channels)] = 0
    report_progress(0.5, "Sampling")
    outliers = _lone_outliers(values, is_usable)
    is_usable &= ~outliers
    if not is_usable.all():
        nearest = _nearest_usable(is_usable)
        positions, values = positions[nearest], values.take(nearest, axis=1)
    positions = positions.reshape(-1, layout.block_size)
    return Blocks(layout, positions, values.reshape(-1, *positions.shape), int(outliers.sum()))


def block_layout(grid: tuple[int, ...], lags: tuple[int, ...] | None, n_usable: int) -> BlockLayout:
    """Choose the block shape for a grid, and the default lags if `lags` is None."""
    slices, rows, columns = as_planes(tuple(size for size in grid if size > 1))
    if rows == 1:
        max_lag = n_usable // 4
        lags = lags or SIGNAL_LAGS
        block = (1, 1, min(max(min(SIGNAL_BLOCK_LENGTH, max_lag), 4 * max(lags)), n_usable))
    else:
        max_lag = min(max(rows, columns) // 2, MAX_IMAGE_LAG)
        lags = lags or tuple(lag for lag in IMAGE_LAGS if lag <= max_lag)
        side = max(TILE_SIDE, 2 * max(lags))
        block = (min(slices, 2), min(rows, side), min(columns, side))
    if max(lags) > max_lag:
        raise BssError(
            f"A lag of {max(lags):,} is too long for this data. Use lags of at most {max_lag:,}."
        )
    return BlockLayout((slices, rows, columns), block, tuple(sorted(set(lags))))


def _lone_outliers(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Mark isolated outliers, such as hot pixels, that would dominate the whitening."""
    probe = subsample(np.flatnonzero(usable), 4096)
    low, high = np.quantile(values.take(probe, axis=1), [0.005, 0.995], axis=1)
    margin = np.where(high > low, OUTLIER_MARGIN * (high - low), np.inf)
    is_out_of_range = (values < (low - margin)[:, None]) | (values > (high + margin)[:, None])
    outliers = usable & is_out_of_range.any(0).reshape(usable.shape)
    return outliers & (outliers.sum((1, 2, 3), keepdims=True) <= MAX_LONE_OUTLIERS)


def _nearest_usable(usable: np.ndarray) -> np.ndarray:
    """For blocks (blocks, *block), the flat index of the nearest usable sample in the same block.

    A copied sample still obeys the mixing model, so filling gaps with copies adds no bias.
    """
    from scipy.ndimage import distance_transform_edt

    # Blocks are treated as so far apart that the nearest sample is always in the same one.
    block_spacing = usable[0].size
    nearest = distance_transform_edt(
        ~usable, sampling=(block_spacing, 1, 1, 1), return_distances=False, return_indices=True
    )
    return np.ravel_multi_index(tuple(nearest), usable.shape).ravel()


def lagged_pair(
    rows: np.ndarray, layout: BlockLayout, offset: Offset
) -> tuple[np.ndarray, np.ndarray]:
    """Views of rows (d, samples) at each sample and at its neighbour in the same block."""
    blocks = rows.reshape(len(rows), -1, *layout.block)
    sample_slices, neighbour_slices = (
        [slice(max(sign * k, 0), min(sign * k, 0) or None) for k in offset] for sign in (-1, 1)
    )
    return blocks[..., *sample_slices], blocks[..., *neighbour_slices]


def semivariances(rows: np.ndarray, layout: BlockLayout, offset: Offset) -> np.ndarray:
    """The semivariance (rows, blocks) at a lag: half the mean squared difference."""
    values, lagged_values = lagged_pair(rows, layout, offset)
    return ((lagged_values - values) ** 2).mean((2, 3, 4)) / 2
