"""Screening a dataset: finding the foreground, the usable channels and the missing samples.

"Air" is the dark background of an image, and a sample's "level" is the magnitude of its first
principal component. The "probe" is a small random sample (channels, k) on which air is detected.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.parallel import for_each_chunk
from bss_gui.core.progress import tracked
from bss_gui.methods.arrays import column_norms, first_component
from bss_gui.methods.sampling.border import blank_border, box_within
from bss_gui.methods.sampling.even import mostly_present, random_positions, spread_positions
from bss_gui.methods.sampling.tiling import as_planes

PROBED_VALUES = 1 << 17
PROBED_SAMPLES = (1024, 8192)  # The lower and upper limits.
RAYLEIGH_MEAN = 1.91  # The mean of background noise in a magnitude image, in standard deviations.
AIR_MARGIN = 4.0  # The threshold lies this many standard deviations above the background.
# In air, the curves of neighbouring pixels differ by at least this angle in degrees. The second
# limit is for very faint backgrounds, where ghosting artefacts make neighbours more alike.
MIN_AIR_ANGLE, MIN_FAINT_AIR_ANGLE = 15.0, 10.0
MAX_AIR_STEPS = 6.0  # Air extends at most this many RMS neighbour differences above its median.
MIN_AIR_FRACTION = 0.02  # An image with less air than this is treated as having none.
MAX_AIR_LEVEL, FAINT_AIR_LEVEL = 0.3, 0.04  # Relative to the brightest samples.
MIN_AIR_CONTIGUITY = 0.6  # At least this fraction of the air's pixels have air as their neighbour.
MIN_PROBED_PAIRS = 100  # Fewer pairs of neighbours cannot show whether there is air.
BRIGHTNESS_VALUES = 1 << 18


@dataclass(frozen=True, eq=False)
class ScreeningResult:
    """Which samples and channels of a dataset can be fitted."""

    foreground: np.ndarray  # Boolean, on the grid. Never true where a value is missing.
    channels: np.ndarray  # The indices of the channels that vary and are not mostly missing.
    missing: int  # The number of samples that are NaN or infinite in one of those channels.
    dead: int = 0  # The number of samples that are 0 in every channel but have bright neighbours.


def automatic_mask(data: Dataset) -> np.ndarray:
    """The foreground as a boolean mask on the grid, with specks removed and holes filled."""
    from scipy import ndimage

    mask = screen_data(data, None).foreground
    if not data.is_signal:
        for plane in tracked(list(mask.reshape(-1, *mask.shape[-2:])), "Tidying the mask"):
            tidy = ndimage.median_filter(plane, 3)
            # An image that consists only of specks, such as single molecules, keeps them.
            if 2 * tidy.sum() > plane.sum():
                plane[:] = ndimage.binary_fill_holes(tidy)
    return mask


def screen_data(
    data: Dataset, region: np.ndarray | None, *, keep_air: bool = False
) -> ScreeningResult:
    """Screen a boolean region, or the whole grid if it is None.

    With `keep_air`, the dark background is not removed from the foreground.
    """
    sampled_region = region
    if region is None and (border := blank_border(data)):
        sampled_region = np.zeros(data.grid, bool)
        sampled_region[box_within(border, data.grid)] = True
    count = int(np.clip(PROBED_VALUES // data.n_channels, *PROBED_SAMPLES))
    if not len(positions := random_positions(sampled_region, data.n_samples, count)):
        raise BssError("The mask is empty. Draw or load a mask that covers the subject.")
    probe = data.samples(positions, float)
    channels = _usable_channels(data, region, probe)
    probe = probe[channels]
    direction = _first_component(probe)
    level = _first_component_levels(data, channels, direction)
    foreground = np.isfinite(level)
    if region is not None:
        foreground &= region.ravel()
    total = data.n_samples if region is None else np.count_nonzero(region)
    missing = int(total - np.count_nonzero(foreground))
    threshold = 0.0
    if not keep_air:
        next_positions = np.minimum(positions + 1, data.n_samples - 1)
        threshold = _air_threshold(probe, data.samples(next_positions, float)[channels], direction)
    foreground &= level > threshold
    mean_level = np.abs(direction @ np.nan_to_num(probe, posinf=0, neginf=0)).mean()
    dead = _count_dead(level.reshape(as_planes(data.grid)), foreground, mean_level)
    return ScreeningResult(foreground.reshape(data.grid), channels, missing, dead)


def _count_dead(level: np.ndarray, foreground: np.ndarray, mean_level: float) -> int:
    """Count the blank samples with bright foreground on two opposite sides."""
    if not (blank := level == 0).any():
        return 0
    bright = foreground.reshape(level.shape) & (level > mean_level / 4)
    has_bright_sides = np.zeros_like(blank)
    has_bright_sides[:, 1:-1] = bright[:, :-2] & bright[:, 2:]
    has_bright_sides[..., 1:-1] |= bright[..., :-2] & bright[..., 2:]
    return int(np.count_nonzero(blank & has_bright_sides))


def _usable_channels(data: Dataset, region: np.ndarray | None, probe: np.ndarray) -> np.ndarray:
    is_usable = mostly_present(np.isfinite(probe).sum(1))
    for channel in np.flatnonzero(is_usable & ~_varies(probe)):
        # The random sample may have missed all of a sparse channel's signal.
        values = data.read(channel).ravel() if region is None else data.read(channel)[region]
        is_usable[channel] = _varies(values[None])[0]
    return np.flatnonzero(is_usable)


def _varies(rows: np.ndarray) -> np.ndarray:
    finite = np.isfinite(rows)
    return rows.max(1, initial=-np.inf, where=finite) > rows.min(1, initial=np.inf, where=finite)


def _first_component(probe: np.ndarray) -> np.ndarray:
    """The first uncentred principal component, by power iteration with outliers scaled down."""
    probe = probe[:, np.isfinite(probe).all(0) & probe.any(0)]
    if probe.size == 0:
        return np.ones(len(probe)) / np.sqrt(max(len(probe), 1))
    sizes = np.abs(probe).max(0)
    probe = probe / np.maximum(sizes, np.quantile(sizes, 0.98))
    return first_component(probe, probe[:, np.argmax(column_norms(probe))], 8)


def _first_component_levels(
    data: Dataset, channels: np.ndarray, direction: np.ndarray
) -> np.ndarray:
    """The magnitude of the first principal component at every flat position."""
    dtype = np.result_type(data.stored.dtype, np.float32)
    rows = slice(None) if len(channels) == data.n_channels else channels
    weights = direction.astype(dtype)
    level = np.empty(data.n_samples, np.float32)

    def fill(chunk: slice) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            level[chunk] = np.abs(weights @ data.samples(chunk, dtype)[rows])

    for_each_chunk(fill, list(data.chunks()), "Finding the foreground")
    return level


def _air_threshold(
    probe: np.ndarray, neighbour_samples: np.ndarray, direction: np.ndarray
) -> float:
    """The level of the first component below which a sample is air, or 0 if there is no air.

    `probe` is a random sample (channels, k), and `neighbour_samples` has the next pixel after each.
    Air is dark and contiguous, and its curves differ at random between neighbours. Dim tissue has
    the same curve as its neighbours, and is kept.
    """
    usable = np.isfinite(probe).all(0) & np.isfinite(neighbour_samples).all(0) & probe.any(0)
    if usable.sum() < MIN_PROBED_PAIRS:
        return 0.0
    probe, neighbour_samples = probe[:, usable], neighbour_samples[:, usable]
    level, next_level = np.abs(direction @ probe), np.abs(direction @ neighbour_samples)
    # Taking the darker of two neighbours excludes hot pixels.
    bright_level = max(np.quantile(np.minimum(level, next_level), 0.999), np.quantile(level, 0.98))
    threshold = _dark_peak_end(level, bright_level, AIR_MARGIN) or max(
        _dark_peak_end(level, bright_level, 0.8 * AIR_MARGIN),
        _noise_floor(probe, neighbour_samples, direction, bright_level),
    )
    if (is_dark_pair := np.maximum(level, next_level) <= threshold).any():
        # A dark peak that is far wider than the differences between neighbours includes dim signal.
        rms_difference = np.sqrt(np.mean((level - next_level)[is_dark_pair] ** 2))
        air_end = np.median(level[is_dark_pair]) + MAX_AIR_STEPS * rms_difference
        threshold = min(threshold, float(air_end))
    air = level <= threshold
    if air.mean() < MIN_AIR_FRACTION or (next_level[air] <= threshold).mean() < MIN_AIR_CONTIGUITY:
        return 0.0
    air_samples, air_neighbours = probe[:, air], neighbour_samples[:, air]
    is_faint = threshold < FAINT_AIR_LEVEL * bright_level
    min_angle = np.radians(MIN_FAINT_AIR_ANGLE if is_faint else MIN_AIR_ANGLE)
    return threshold if _median_cosine(air_samples, air_neighbours) < np.cos(min_angle) else 0.0


def _median_cosine(first: np.ndarray, second: np.ndarray) -> float:
    """The median cosine similarity between matching columns."""
    lengths = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return float(np.median((first * second).sum(0) / np.maximum(lengths, np.finfo(float).tiny)))


def _dark_peak_end(level: np.ndarray, bright_level: float, margin: float) -> float:
    """The upper end of the histogram's darkest peak, or 0 if that peak merges with the rest.

    The peak is grown from the darkest samples, until it ends `margin` standard deviations above its
    own median. The quantiles 0.16 and 0.84 lie one standard deviation from the median.
    """
    ordered = np.sort(level)
    end = ordered[int(2 * MIN_AIR_FRACTION * len(ordered))]
    for _ in range(30):
        ranks = np.array([0.16, 0.5, 0.84]) * ordered.searchsorted(end, "right")
        low, middle, high = ordered[ranks.astype(int)]
        end = max(end, middle + margin * (high - low) / 2)
        if end > MAX_AIR_LEVEL * bright_level:
            return 0.0
    return float(end)


def _noise_floor(
    probe: np.ndarray, neighbour_samples: np.ndarray, direction: np.ndarray, bright_level: float
) -> float:
    """The highest level that noise alone would reach, or 0 if that separates no samples."""
    level = np.abs(direction @ probe)
    pair_levels = np.maximum(level, np.abs(direction @ neighbour_samples))
    dark = pair_levels <= np.quantile(pair_levels, 0.1)
    differences = (probe[:, dark] - neighbour_samples[:, dark]) / np.sqrt(2 * dark.sum())
    # Texture occupies only the leading singular values, whereas noise contributes to all.
    strongest_channels = differences[np.argsort(np.abs(direction))[-max(dark.sum() // 8, 2) :]]
    noise = np.quantile(np.linalg.svd(strongest_channels, compute_uv=False), 0.25)
    is_magnitude = (probe[:, dark] < 0).mean() < 0.05
    mean = RAYLEIGH_MEAN * np.abs(direction).sum() if is_magnitude else 0
    floor = noise * (mean + AIR_MARGIN)
    if np.quantile(level, MIN_AIR_FRACTION) > noise * (mean + 1) or bright_level < 1.5 * floor:
        return 0.0
    return float(min(floor, MAX_AIR_LEVEL * bright_level))


def has_one_gain(data: Dataset) -> bool:
    """Whether all the channels share one receiver gain, as the images of a series do.

    For separately acquired contrasts, such as T1w and FLAIR, the scanner sets a new gain each time.
    """
    return data.axis is not None or bool(data.acquisition.is_series)


def brightness_of(data: Dataset, one_gain: bool) -> np.ndarray:
    """Each channel's trimmed mean in the foreground, which follows the gain but not a lesion.

    With `one_gain`, every channel gets the trimmed mean of all of them. The user's mask is ignored,
    because it may cover a tumour in one subject and the whole head in another.
    """
    count = max(BRIGHTNESS_VALUES // data.n_channels, 1000)
    positions = spread_positions(screen_data(data, None).foreground, data.n_samples, count)
    sizes, levels = np.abs(data.samples(positions, float)), []
    for row in [sizes] if one_gain else sizes:
        known = np.sort(row[np.isfinite(row) & (row > 0)])
        tenth = len(known) // 10
        levels.append(known[tenth : len(known) - tenth].mean() if len(known) else 1.0)
    return np.broadcast_to(levels, data.n_channels)
