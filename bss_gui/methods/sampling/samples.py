"""The samples that a fit looks at, and those that it leaves out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, part
from bss_gui.methods.sampling.foreground import Survey, survey
from bss_gui.methods.sampling.spikes import is_stuck, spike_heights
from bss_gui.methods.sampling.tiles import Tiles, draw_tiles

FITTED_VALUES, MOST_VALUES = 1_200_000, 2_400_000
FITTED_SAMPLES = (12_000, 100_000)
FEWEST_SAMPLES = 10
SMALLEST_SPIKE = 0.03  # Of a bright sample.
RARE_ZEROS = 0.002  # Zeros that are commoner than this are real, and not dead samples.
MOST_FITTED_CHANNELS = 400  # More are summed in runs, as the work grows with their cube.


@dataclass(frozen=True, eq=False)
class Samples:
    data: Dataset
    survey: Survey
    tiles: Tiles
    measured: np.ndarray  # (live channels, k)
    values: np.ndarray  # The same, ready to fit: of about unit size, and with few enough channels.
    is_whole: bool  # False if these are only part of the foreground.
    hot: int
    saturated: int
    ceiling: float | None  # The value at which the detector saturates, if it does.

    @property
    def count(self) -> int:
        return self.values.shape[1]

    def on_all_channels(self, live: np.ndarray) -> np.ndarray:
        """(live channels, ...) as (channels, ...), with zeros for the others."""
        whole = np.zeros((self.data.n_channels, *live.shape[1:]))
        whole[self.survey.channels] = live
        return whole

    @cached_property
    def few(self) -> np.ndarray:
        """Some thousands of `values`, which is enough for a rough figure."""
        return np.ascontiguousarray(self.values[:, :: self.count // 6000 | 1])

    @cached_property
    def has_background(self) -> bool:
        """True of a scan, with its air or mask, and false of overlaid photographs."""
        is_masked = np.count_nonzero(self.survey.foreground) < 0.9 * self.data.n_samples
        return bool(is_masked or (np.abs(self.few).max(0) < 0.02).mean() > 0.1)


def draw_samples(
    data: Dataset,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    seed: int,
    progress: Progress,
    *,
    signed: bool = False,
) -> Samples:
    """Sound samples from `fit_mask`, or from the automatic foreground, within `mask`.

    Where sources are `signed`, a quiet stretch of a signal is as much data as a loud one.
    """
    keep_air = fit_mask is not None or (signed and data.is_signal)
    region = fit_mask if mask is None else mask if fit_mask is None else mask & fit_mask
    found = survey(data, region, keep_air=keep_air, progress=part(progress, 0, 0.8))
    return draw_from(data, found, np.random.default_rng(seed), part(progress, 0.8, 1))


def draw_from(
    data: Dataset, found: Survey, rng: np.random.Generator, progress: Progress
) -> Samples:
    total = int(np.count_nonzero(found.foreground))
    _refuse_too_little(data, found, total)
    progress(0, "Screening the samples")
    budget = int(np.clip(FITTED_VALUES // data.n_channels, *FITTED_SAMPLES))
    tiles = draw_tiles(found.foreground, min(budget, MOST_VALUES // data.n_channels + 1000), rng)
    is_whole = len(tiles.positions) == total
    measured = data.samples(tiles.positions, float)
    if len(found.channels) < data.n_channels:
        measured = measured[found.channels]
    progress(0.3, "Screening the samples")
    ceiling = _ceiling(measured)
    saturated = (measured == ceiling).any(0) if ceiling else np.zeros(measured.shape[1], bool)
    sizes = np.sqrt(np.einsum("ck,ck->k", measured, measured))
    bright = np.quantile(sizes, 0.995)
    # Scaling a sample leaves it in the cone, and stops a blazing one from outweighing the rest.
    gains = 1 / np.maximum(sizes / 3, bright)
    values = binned(measured) * gains
    progress(0.6, "Screening the samples")
    hot = _hot(data, found, tiles.positions, values, gains) & ~saturated
    keep = ~(hot | saturated)
    if not keep.all():
        _refuse_too_little(data, found, int(keep.sum()))
        tiles = tiles.keeping(keep)
        measured, values = measured.compress(keep, axis=1), values.compress(keep, axis=1)
    counts = int(hot.sum()), int(saturated.sum())
    if ceiling and measured.max() < ceiling / 2:
        # Nothing else comes near, so these did not saturate by being bright.
        counts = sum(counts), 0
    return Samples(data, found, tiles, measured, values, is_whole, *counts, ceiling)


def binned(rows: np.ndarray) -> np.ndarray:
    """The channels that are fitted, from the live ones."""
    run = -(-len(rows) // MOST_FITTED_CHANNELS)
    return rows if run == 1 else np.add.reduceat(rows, np.arange(0, len(rows), run))


def _refuse_too_little(data: Dataset, found: Survey, count: int) -> None:
    if data.n_channels < 2:
        raise BssError(
            "There is only one channel, and separation needs at least two. Open all the channels "
            "together, or check the channel axis."
        )
    if (count < FEWEST_SAMPLES and len(found.channels) >= 2) or data.n_samples < FEWEST_SAMPLES:
        raise BssError(
            f"There are too few samples to fit: {count} can be used, and a fit needs at least "
            f"{FEWEST_SAMPLES}. Use a larger mask or more data."
        )
    if len(found.channels) < 2:
        raise BssError(
            "There is nothing to separate: fewer than two channels vary here, as the others are "
            "constant or missing, or the mask holds too few samples. Check the data and the mask."
        )


def _ceiling(measured: np.ndarray) -> float | None:
    """The largest value, if samples pile up on it."""
    peaks = measured.max(0)
    top = peaks.max()
    piled = measured[:, peaks == top]
    next_level = min(0.998 * top, peaks.max(initial=0, where=peaks < top))
    just_under = np.count_nonzero(peaks >= next_level) - piled.shape[1]
    if top <= 0 or not max(just_under, 4) < piled.shape[1] < 0.8 * len(peaks):
        return None
    # Pure regions without noise also pile up, but each has only one curve.
    is_clipped = piled[(piled == top).sum(1).argmax()] == top
    return float(top) if len(np.unique(piled[:, is_clipped].sum(0))) > 4 else None


def _hot(
    data: Dataset, found: Survey, positions: np.ndarray, values: np.ndarray, gains: np.ndarray
) -> np.ndarray:
    """Which samples are far from all the rest, and owe that to a spike."""
    bulk = values[:, :: max(len(positions) // 6000, 1)]
    whitener = np.eye(len(bulk))
    for _ in range(3):
        distances = _distances(whitener, bulk)
        whitener = _whitener(bulk[:, distances <= np.quantile(distances, 0.97)])
    distances = _distances(whitener, values)
    # A dead value in a dark pixel is not far from the rest, but points far from them.
    sizes = np.sqrt(np.einsum("ck,ck->k", values, values))
    is_blazing = gains < gains.max()
    suspects = np.flatnonzero(is_blazing | _stand_out(distances) | _stand_out(distances / sizes))
    heights = binned(spike_heights(data, positions[suspects])[found.channels])
    mended = _distances(whitener, values[:, suspects] - heights * gains[suspects])
    # A spike in every channel is a spectrum's peak, and may be real in an image unless it blazes.
    is_odd = (np.count_nonzero(heights, axis=0) == 1) | is_blazing[suspects] & (not data.is_signal)
    is_odd &= np.linalg.norm(heights, axis=0) * gains[suspects] > SMALLEST_SPIKE
    hot = np.zeros(len(positions), bool)
    hot[suspects] = is_odd & (mended < distances[suspects] / 3)
    hot[suspects] |= is_stuck(values[:, suspects], heights)
    if np.count_nonzero(values == 0) < RARE_ZEROS * len(positions):
        hot[suspects] |= ((values[:, suspects] == 0) & (heights < 0)).any(0)
    return hot


def _stand_out(distances: np.ndarray) -> np.ndarray:
    return distances > 1.8 * np.quantile(distances[:: len(distances) // 10_000 + 1], 0.97)


def _whitener(rows: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(rows @ rows.T)
    return directions.T / np.sqrt(np.maximum(variances, 1e-10 * variances[-1]))[:, None]


def _distances(whitener: np.ndarray, rows: np.ndarray) -> np.ndarray:
    white = whitener @ rows
    return np.sqrt(np.einsum("ck,ck->k", white, white))
