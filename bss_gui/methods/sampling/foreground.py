"""Telling the subject from the air around it."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.parallel import each_chunk
from bss_gui.core.progress import tracked
from bss_gui.methods.sampling.border import blank_border, box_within
from bss_gui.methods.sampling.tiles import as_planes

PROBED_VALUES = 1 << 17
PROBED_SAMPLES = (1024, 8192)
RAYLEIGH_MEAN = 1.91  # Of noise in a magnitude image, in its own standard deviations.
AIR_MARGIN = 4.0  # Standard deviations.
AIR_DISORDER = 15.0  # Degrees between the curves of neighbours.
FAINT_DISORDER = 10.0  # Ghosts give real air some order, but it is very faint.
AIR_STEPS = 6.0
LEAST_AIR = 0.02  # Of the samples.
BRIGHTEST_AIR, FAINT = 0.3, 0.04  # Of the brightest samples.


@dataclass(frozen=True, eq=False)
class Survey:
    """What one pass over the data finds."""

    foreground: np.ndarray  # Boolean, on the grid. Never true where a value is missing.
    channels: np.ndarray  # Those that vary and are not mostly missing.
    missing: int  # Samples that are NaN or infinite in one of those channels.
    dead: int = 0  # Samples that are 0 in every channel, between bright neighbours.


def automatic_mask(data: Dataset) -> np.ndarray:
    """Boolean, on the grid: the fit's foreground, without its specks and pinholes."""
    from scipy import ndimage

    mask = survey(data, None).foreground
    if not data.is_signal:
        for plane in tracked(list(mask.reshape(-1, *mask.shape[-2:])), "Tidying the mask"):
            tidy = ndimage.median_filter(plane, 3)
            # An image of nothing but specks, such as single molecules, keeps them.
            if 2 * tidy.sum() > plane.sum():
                plane[:] = ndimage.binary_fill_holes(tidy)
    return mask


def survey(data: Dataset, region: np.ndarray | None, *, keep_air: bool = False) -> Survey:
    """Look at a boolean region (None is the whole grid)."""
    positions = _probed_positions(data, _without_border(data) if region is None else region)
    probe = data.samples(positions, float)
    channels = _live_channels(data, region, probe)
    probe = probe[channels]
    direction = _first_component(probe)
    level = _levels(data, channels, direction)
    foreground = np.isfinite(level)
    if region is not None:
        foreground &= region.ravel()
    total = data.n_samples if region is None else np.count_nonzero(region)
    missing = int(total - np.count_nonzero(foreground))
    threshold = 0.0
    if not keep_air:
        beside = np.minimum(positions + 1, data.n_samples - 1)
        threshold = _air_level(probe, data.samples(beside, float)[channels], direction)
    foreground &= level > threshold
    dead = _dead(
        level, foreground, np.abs(direction @ np.nan_to_num(probe, posinf=0, neginf=0)), data.grid
    )
    return Survey(foreground.reshape(data.grid), channels, missing, dead)


def _without_border(data: Dataset) -> np.ndarray | None:
    """The grid inside its blank border, or None if it has none."""
    if not (border := blank_border(data)):
        return None
    inside = np.zeros(data.grid, bool)
    inside[box_within(border, data.grid)] = True
    return inside


def _dead(
    level: np.ndarray, foreground: np.ndarray, probed: np.ndarray, grid: tuple[int, ...]
) -> int:
    """Count the blank samples with bright foreground on two opposite sides."""
    if not (blank := level.reshape(as_planes(grid)) == 0).any():
        return 0
    bright = (foreground & (level > probed.mean() / 4)).reshape(blank.shape)
    between = np.zeros_like(blank)
    between[:, 1:-1] = bright[:, :-2] & bright[:, 2:]
    between[..., 1:-1] |= bright[..., :-2] & bright[..., 2:]
    return int(np.count_nonzero(blank & between))


def _probed_positions(data: Dataset, region: np.ndarray | None) -> np.ndarray:
    count = int(np.clip(PROBED_VALUES // data.n_channels, *PROBED_SAMPLES))
    total = data.n_samples if region is None else int(np.count_nonzero(region))
    if total == 0:
        raise BssError("The mask is empty. Draw or load a mask that covers the subject.")
    ranks = np.sort(np.random.default_rng(0).choice(total, min(count, total), replace=False))
    if region is None:
        return ranks
    found, passed = [], 0
    for start in range(0, data.n_samples, PROBED_VALUES):
        cells = np.flatnonzero(region.ravel()[start : start + PROBED_VALUES])
        first, last = np.searchsorted(ranks, [passed, passed + len(cells)])
        found.append(start + cells[ranks[first:last] - passed])
        passed += len(cells)
    return np.concatenate(found)


def mostly_present(counts: np.ndarray) -> np.ndarray:
    """Which channels are worth the samples that their gaps cost, given their finite samples."""
    return 2 * counts >= counts.max()


def _live_channels(data: Dataset, region: np.ndarray | None, probe: np.ndarray) -> np.ndarray:
    live = mostly_present(np.isfinite(probe).sum(1))
    for channel in np.flatnonzero(live & ~_varies(probe)):
        # The probe can miss all of a sparse channel's signal.
        values = data.read(channel).ravel() if region is None else data.read(channel)[region]
        live[channel] = _varies(values[None])[0]
    return np.flatnonzero(live)


def _varies(rows: np.ndarray) -> np.ndarray:
    finite = np.isfinite(rows)
    return rows.max(1, initial=-np.inf, where=finite) > rows.min(1, initial=np.inf, where=finite)


def _first_component(probe: np.ndarray) -> np.ndarray:
    """The unit direction that most of the signal lies along. A few hot samples cannot turn it."""
    probe = probe[:, np.isfinite(probe).all(0) & probe.any(0)]
    if probe.size == 0:
        return np.ones(len(probe)) / np.sqrt(max(len(probe), 1))
    sizes = np.abs(probe).max(0)
    probe = probe / np.maximum(sizes, np.quantile(sizes, 0.98))
    direction = probe[:, np.argmax(np.linalg.norm(probe, axis=0))]
    for _ in range(8):
        direction = probe @ (direction @ probe)
        direction /= np.linalg.norm(direction)
    return direction


def _levels(data: Dataset, channels: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The size of the first component at every position."""
    dtype = np.result_type(data.stored.dtype, np.float32)
    rows = slice(None) if len(channels) == data.n_channels else channels
    weights = direction.astype(dtype)
    level = np.empty(data.n_samples, np.float32)

    def fill(chunk: slice) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            level[chunk] = np.abs(weights @ data.samples(chunk, dtype)[rows])

    each_chunk(fill, list(data.chunks()), "Finding the foreground")
    return level


def _air_level(probe: np.ndarray, beside: np.ndarray, direction: np.ndarray) -> float:
    """The first component under which a sample is air, or 0 if there is none.

    Air is dark, comes in patches, and has curves that differ at random from one pixel to the next.
    Dim tissue has the curve of its neighbours, and is kept.
    """
    usable = np.isfinite(probe).all(0) & np.isfinite(beside).all(0) & probe.any(0)
    if usable.sum() < 100:
        return 0.0
    probe, beside = probe[:, usable], beside[:, usable]
    level, next_level = np.abs(direction @ probe), np.abs(direction @ beside)
    # A hot pixel has no bright neighbour.
    bright = max(np.quantile(np.minimum(level, next_level), 0.999), np.quantile(level, 0.98))
    threshold = _dark_peak_end(level, bright, AIR_MARGIN) or max(
        _dark_peak_end(level, bright, 0.8 * AIR_MARGIN),
        _noise_floor(probe, beside, direction, bright),
    )
    if (is_pair := np.maximum(level, next_level) <= threshold).any():
        # A peak that is far wider than the steps between neighbours holds dim signal too.
        step = np.sqrt(np.mean((level - next_level)[is_pair] ** 2))
        threshold = min(threshold, float(np.median(level[is_pair]) + AIR_STEPS * step))
    air = level <= threshold
    if air.mean() < LEAST_AIR or (next_level[air] <= threshold).mean() < 0.6:
        return 0.0
    here, there = probe[:, air], beside[:, air]
    is_faint = threshold < FAINT * bright
    disorder = np.radians(FAINT_DISORDER if is_faint else AIR_DISORDER)
    return threshold if _agreement(here, there) < np.cos(disorder) else 0.0


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The typical cosine between matching columns."""
    lengths = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return float(np.median((first * second).sum(0) / np.maximum(lengths, np.finfo(float).tiny)))


def _dark_peak_end(level: np.ndarray, bright: float, margin: float) -> float:
    """Where the histogram's darkest peak ends, or 0 if it merges with the rest."""
    ordered = np.sort(level)
    end = ordered[int(2 * LEAST_AIR * len(ordered))]
    for _ in range(30):
        low, middle, high = ordered[
            (np.array([0.16, 0.5, 0.84]) * ordered.searchsorted(end, "right")).astype(int)
        ]
        end = max(end, middle + margin * (high - low) / 2)
        if end > BRIGHTEST_AIR * bright:
            return 0.0
    return float(end)


def _noise_floor(
    probe: np.ndarray, beside: np.ndarray, direction: np.ndarray, bright: float
) -> float:
    """The most that noise alone gives, or 0 if all samples have more, or none has."""
    level = np.abs(direction @ probe)
    darker = np.maximum(level, np.abs(direction @ beside))
    dark = darker <= np.quantile(darker, 0.1)
    steps = (probe[:, dark] - beside[:, dark]) / np.sqrt(2 * dark.sum())
    # Texture fills only the leading directions, and noise fills them all.
    few = steps[np.argsort(np.abs(direction))[-max(dark.sum() // 8, 2) :]]
    noise = np.quantile(np.linalg.svd(few, compute_uv=False), 0.25)
    is_magnitude = (probe[:, dark] < 0).mean() < 0.05
    mean = is_magnitude * RAYLEIGH_MEAN * np.abs(direction).sum()
    floor = noise * (mean + AIR_MARGIN)
    if np.quantile(level, LEAST_AIR) > noise * (mean + 1) or bright < 1.5 * floor:
        return 0.0
    return float(min(floor, BRIGHTEST_AIR * bright))
