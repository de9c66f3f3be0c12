"""Detecting hot and dead samples (spikes) from their neighbours, and repairing the maps."""

from collections.abc import Callable

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import report_progress
from bss_gui.methods.arrays import subsample
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.tiling import as_planes

# A spike in several channels must be this many times the brightest neighbour.
MIN_SPIKE_RATIO = 3.0
# Only this fraction of each map, its brightest samples, is tested for spikes.
TESTED_FRACTION = 0.03
# A tested sample must also have this many times the abundance of each of its neighbours.
MIN_ABUNDANCE_RATIO = 1.5
BATCH_VALUES = 1 << 14  # Samples are tested in batches of about this many values over all channels.
PROGRESS_LABEL = "Looking for hot samples"


def neighbours(grid: tuple[int, ...], positions: np.ndarray) -> np.ndarray:
    """The flat positions (2 or 4, k) next to each position in its slice, mirrored at the edges."""
    _, rows, columns = as_planes(grid)
    adjacent_positions = []
    for length, stride in ((columns, 1), (rows, columns)):
        if length > 1:
            index = positions // stride % length
            adjacent_positions.append(positions + np.where(index > 0, -stride, stride))
            adjacent_positions.append(positions + np.where(index < length - 1, stride, -stride))
    return np.array(adjacent_positions or [positions])


def spike_heights(data: Dataset, positions: np.ndarray) -> np.ndarray:
    """Each value's difference (channels, k) from its neighbours' median if it is a spike, else 0.

    A spike lies outside the range of its neighbours by more than the width of that range. A jump
    that several channels share is probably a small real feature, unless it is extreme.
    """
    adjacent = neighbours(data.grid, positions)
    surroundings = data.samples(adjacent.ravel(), float).reshape(data.n_channels, *adjacent.shape)
    values = data.samples(positions, float)
    with np.errstate(invalid="ignore"):
        surroundings = np.sort(np.where(np.isfinite(surroundings), surroundings, np.nan), axis=1)
        # The highest of four neighbours is ignored, since it may itself be hot or missing.
        low, high = surroundings[:, 0], surroundings[:, -2 if len(adjacent) == 4 else -1]
        is_spike = np.maximum(values - high, low - values) > high - low
        median = (surroundings[:, (len(adjacent) - 1) // 2] + high) / 2
        heights = np.nan_to_num(values - median, posinf=0, neginf=0)
        is_extreme = values.max(0) > MIN_SPIKE_RATIO * np.abs(high).max(0)
    second_largest, largest = np.sort(np.abs(heights), axis=0)[-2:]
    is_largest = np.abs(heights) == largest
    is_dead = is_largest & (values == 0) & (largest > 2 * second_largest)
    # The jump counts as being in one channel if it is 3 times as large there as in any other.
    is_spike &= np.where(largest > 3 * second_largest, is_largest, is_extreme)
    return heights * (is_dead | is_spike)


def is_stuck(values: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Which samples (channels, k) are stuck pixels: spikes with the same value in every channel."""
    return (heights > 0).all(0) & (values == values[0]).all(0)


def repair_spikes(
    maps: np.ndarray,
    model: NonNegativeModel,
    solve: Callable[[np.ndarray], np.ndarray],
    data: Dataset,
) -> None:
    """Repair `maps` (n, samples) in place, solving again with spikes replaced by the local median.

    Only spikes that no mixture of the sources explains are replaced, so small real features remain.
    """
    for done, row in enumerate(maps):
        report_progress(done / len(maps), PROGRESS_LABEL)
        positions = np.flatnonzero(row > np.quantile(subsample(row), 1 - TESTED_FRACTION))
        heights = row[positions]
        for adjacent in neighbours(data.grid, positions):
            heights = np.minimum(heights, row[positions] - MIN_ABUNDANCE_RATIO * row[adjacent])
        positions = positions[heights > 0][np.argsort(-heights[heights > 0], kind="stable")]
        size = max(BATCH_VALUES // data.n_channels, 16)
        for start in range(0, len(positions), size):
            report_progress((done + start / len(positions)) / len(maps), PROGRESS_LABEL)
            corrupted, repaired = _corrupted_samples(model, data, positions[start : start + size])
            if not len(corrupted):
                break  # The highest peaks come first, so the rest are unlikely to be spikes.
            maps[:, corrupted] = solve(repaired)


def _corrupted_samples(
    model: NonNegativeModel, data: Dataset, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The positions whose residual is mostly due to a spike, and their repaired samples."""
    heights = spike_heights(data, positions)
    positions, heights = positions[heights.any(0)], heights[:, heights.any(0)]
    measured = data.samples(positions, float)
    before, after = (_residual_norms(model, values) for values in (measured, measured - heights))
    is_corrupted = before > np.maximum(3 * after, 0.1 * np.linalg.norm(heights, axis=0))
    is_corrupted |= is_stuck(measured, heights)
    return positions[is_corrupted], (measured - heights)[:, is_corrupted]


def _residual_norms(model: NonNegativeModel, values: np.ndarray) -> np.ndarray:
    residual = (model.mixing @ model.apply(values) - values)[model.mixing.any(1)]
    return np.linalg.norm(np.nan_to_num(residual, posinf=0, neginf=0), axis=0)
