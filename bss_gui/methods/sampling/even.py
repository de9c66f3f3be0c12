"""Reproducible choices of sample positions, and the mean curve of a set of samples.

Positions are indices into the flattened grid. The same input always gives the same positions, so
plots do not flicker and summaries do not depend on a seed.
"""

import numpy as np

from bss_gui.core.dataset import CHUNK_VALUES, Dataset
from bss_gui.core.progress import tracked
from bss_gui.methods.arrays import stratified


def spread_positions(region: np.ndarray | None, total: int, count: int) -> np.ndarray:
    """A stratified sample of at most `count` positions in a grid of `total` samples.

    `region` is a boolean array on the grid, or None for the whole grid.
    """
    if region is None:
        return stratified(total, count)
    # Sampling the grid first avoids listing every position of a large region.
    candidates = stratified(total, 4 * count)
    positions = candidates[region.reshape(-1)[candidates]]
    if len(positions) < count // 2:
        positions = np.flatnonzero(region)
    return positions[stratified(len(positions), count)]


def random_positions(region: np.ndarray | None, total: int, count: int) -> np.ndarray:
    """Like `spread_positions`, but a sorted simple random sample, which cannot alias a sinusoid."""
    size = total if region is None else int(np.count_nonzero(region))
    ranks = np.sort(np.random.default_rng(0).choice(size, min(count, size), replace=False))
    if region is None:
        return ranks
    # The region is scanned in chunks, since listing all its positions can take gigabytes.
    positions, n_scanned = [], 0
    for start in range(0, total, CHUNK_VALUES):
        cells = np.flatnonzero(region.ravel()[start : start + CHUNK_VALUES])
        first, last = np.searchsorted(ranks, [n_scanned, n_scanned + len(cells)])
        positions.append(start + cells[ranks[first:last] - n_scanned])
        n_scanned += len(cells)
    return np.concatenate(positions)


def mostly_present(counts: np.ndarray) -> np.ndarray:
    """Which channels have at least half as many finite samples (`counts`) as the fullest one.

    Keeping an emptier channel would force most samples out of an analysis.
    """
    return 2 * counts >= counts.max()


def mean_curve(
    data: Dataset,
    voxels: np.ndarray | None,
    *,
    max_values: int | None = None,
    by_channel: bool = False,
) -> np.ndarray:
    """The mean of each channel over a set of voxels, as (channels,).

    NaN and infinity are missing values, and follow the same rule as in a fit. A channel that is
    mostly missing (see `mostly_present`) is NaN in the result. A voxel that lacks any other channel
    is left out altogether, so that every point of the curve averages the same voxels. If no voxel
    is left, the whole curve is NaN.

    Args:
        data: The dataset to read.
        voxels: A boolean array on the grid, an array of flat positions, or None for all voxels.
        max_values: Read only about this many values, from voxels spread evenly over the set. By
            default every voxel is read.
        by_channel: Skip missing values in each channel separately, and so keep every voxel.
    """
    count = max(max_values // data.n_channels, 100) if max_values else data.n_samples
    if voxels is None or voxels.dtype == bool:
        positions = spread_positions(voxels, data.n_samples, count)
    else:
        positions = voxels[stratified(len(voxels), count)]
    chunks = np.array_split(positions, len(positions) * data.n_channels // CHUNK_VALUES + 1)

    def average(required: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean over voxels that have the `required` channels, and each one's finite count."""
        sums, counts, finite_counts = np.zeros((3, data.n_channels))
        for chunk in tracked(chunks):
            values = data.samples(chunk, float)
            is_finite = np.isfinite(values)
            is_used = is_finite & is_finite[required].all(0)
            sums += values.sum(1, where=is_used)
            counts += np.count_nonzero(is_used, axis=1)
            finite_counts += np.count_nonzero(is_finite, axis=1)
        return sums / np.where(counts, counts, np.nan), finite_counts

    curve, finite_counts = average(np.full(data.n_channels, not by_channel))
    is_present = mostly_present(finite_counts)
    if by_channel or is_present.all():
        return curve
    return np.where(is_present, average(is_present)[0], np.nan)
