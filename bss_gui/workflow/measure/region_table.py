"""What is inside a region: its size, the sources' values and its measured curve."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bss_gui.core.dataset import CHUNK_VALUES, Dataset
from bss_gui.core.progress import Progress, silent, tracked
from bss_gui.core.result import Result
from bss_gui.workflow.measure.curve_numbers import percent_of_baseline
from bss_gui.workflow.measure.curves import Cell, Table, cells, curves_table
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.shares import shares_of
from bss_gui.workflow.workspace import Workspace

MASK_COLOUR = "#8a929c"
SCAN_PIXELS = 1 << 20


@dataclass(frozen=True, eq=False)
class RegionValues:
    """What cannot be measured, as in an empty region, is NaN. Without a run, n is 0."""

    pixels: int
    curve: np.ndarray  # (channels,) of `curve_data`.
    means: np.ndarray  # (n,)
    deviations: np.ndarray
    shares: np.ndarray


def regions_of(workspace: Workspace) -> tuple[Region, ...]:
    """The drawn regions, and then the mask."""
    if workspace.mask is None:
        return workspace.regions
    return (*workspace.regions, Region("Mask", MASK_COLOUR, workspace.mask))


def curve_data(data: Dataset, result: Result | None) -> Dataset:
    """The data as loaded, or as lined up by the run if that left it in signal units."""
    lined_up = result and result.corrections.motion and result.corrections.keeps_units
    return result.prepared if result and lined_up else data


def measure_region(
    voxels: np.ndarray, data: Dataset, result: Result | None = None, progress: Progress = silent
) -> RegionValues:
    """Every pixel of the region counts, but not where it is NaN or the run did not solve it."""
    data = curve_data(data, result)
    maps = np.empty((0, data.n_samples)) if result is None else result.sources
    maps = maps.reshape(len(maps), data.n_samples)
    channels, sources, pixels = _Moments(data.n_channels), _Moments(len(maps)), 0
    magnitudes = np.zeros(len(maps))
    for positions in _pieces(voxels, max(CHUNK_VALUES // data.n_channels, 256), progress):
        pixels += len(positions)
        values, found = data.samples(positions, float), maps.take(positions, 1).astype(float)
        solved = np.isfinite(values).all(0) | found.any(0)
        if result is not None and result.mask is not None:
            solved &= result.mask.ravel()[positions]
        channels.add(values)
        sources.add(found[:, solved])
        magnitudes += np.nansum(np.abs(found), 1)
    shares = shares_of(magnitudes[:, None], result.mixing if result else None)[:, 0]
    shares = shares if shares.any() else shares * np.nan
    return RegionValues(pixels, channels.mean, sources.mean, sources.deviation, shares)


def region_table(
    names: Sequence[str], values: Sequence[RegionValues], data: Dataset, result: Result | None
) -> Table:
    """One row a region: its size, then each source's mean, standard deviation and share."""
    title, each = _pixel_size(data)
    header = ["Region", "Samples" if data.is_signal else "Pixels", *([title] if title else [])]
    for source in result.names if result else ():
        header += [f"{source} mean", f"{source} SD", f"{source} share (%)"]
    rows: list[list[Cell]] = []
    for name, found in zip(names, values, strict=True):
        numbers = np.transpose([found.means, found.deviations, 100 * found.shares]).ravel()
        size = [found.pixels * each] if title else []
        rows.append([name, found.pixels, *size, *cells(numbers)])
    return header, rows


def region_curves(values: Sequence[RegionValues], relative: bool = False) -> np.ndarray:
    """(channels, regions), in signal units or as the change in percent of the baseline."""
    return np.transpose([percent_of_baseline(v.curve) if relative else v.curve for v in values])


def region_curves_table(
    names: Sequence[str],
    values: Sequence[RegionValues],
    data: Dataset,
    result: Result | None,
    relative: bool = False,
) -> Table:
    """One row a channel, and one column for each of at least one region."""
    titles = [f"{name} (% change from baseline)" if relative else name for name in names]
    return curves_table(curve_data(data, result), titles, region_curves(values, relative))


def _pixel_size(data: Dataset) -> tuple[str, float]:
    """A column's title and what one pixel adds to it. One slice has an area, not a volume."""
    if data.is_signal or not data.spacing:
        return "", math.nan
    edges = np.diag(data.spacing) if data.affine is None else data.affine[:3, :3]
    if len(data.grid) == 3 and 1 in data.grid:
        edges = np.delete(edges, data.grid.index(1), axis=1)
    title = "Area (mm²)" if edges.shape[1] == 2 else "Volume (mm³)"
    return title, math.sqrt(abs(np.linalg.det(edges.T @ edges)))


def _pieces(voxels: np.ndarray, size: int, progress: Progress) -> Iterator[np.ndarray]:
    flat = voxels.ravel()
    for start in tracked(range(0, flat.size, SCAN_PIXELS), progress, "Measuring regions"):
        positions = start + np.flatnonzero(flat[start : start + SCAN_PIXELS])
        for first in range(0, len(positions), size):
            progress(positions[first] / flat.size, "Measuring regions")
            yield positions[first : first + size]


class _Moments:
    """The mean and deviation of the finite values of each row, merged piece by piece."""

    def __init__(self, rows: int) -> None:
        self._count, self._mean, self._squares = np.zeros((3, rows))

    def add(self, values: np.ndarray) -> None:
        finite = np.isfinite(values)
        offsets = np.where(finite, values - self._mean[:, None], 0)
        self._count += finite.sum(1)
        shift = offsets.sum(1) / np.maximum(self._count, 1)
        self._squares += np.einsum("ij,ij->i", offsets, offsets) - self._count * shift**2
        self._mean += shift

    @property
    def mean(self) -> np.ndarray:
        return np.where(self._count > 0, self._mean, np.nan)

    @property
    def deviation(self) -> np.ndarray:
        freedom = np.where(self._count > 1, self._count - 1, np.nan)
        return np.sqrt(np.maximum(self._squares, 0) / freedom)
