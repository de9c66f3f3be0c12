"""The samples that a fit looks at, and those that it leaves out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress
from bss_gui.methods.sampling.foreground import Survey, survey
from bss_gui.methods.sampling.spikes import is_stuck, spike_heights
from bss_gui.methods.sampling.tiles import Tiles, draw_tiles

FITTED_VALUES, MOST_VALUES = 1_200_000, 2_400_000
FITTED_SAMPLES = (12_000, 100_000)
FEWEST_SAMPLES = 10
SMALLEST_SPIKE = 0.03  # Of a bright sample.
RARE_ZEROS = 0.002  # Zeros that are commoner than this are real, and not dead samples.
MOST_SATURATED = 0.8  # Of the samples. Leaving out more would leave nothing to fit.
NEGATIVE_NOISE = 0.005  # Of the energy.
MOST_FITTED_CHANNELS = 400  # More are summed in runs, as the work grows with their cube.


@dataclass(frozen=True, eq=False)
class Samples:
    data: Dataset
    survey: Survey
    tiles: Tiles
    measured: np.ndarray  # (live channels, k)
    values: np.ndarray  # The same, ready to fit: of about unit size, and with few enough channels.
    is_whole: bool  # False if these are only part of the foreground.
    corrections: Corrections
    weights: np.ndarray  # (live channels,): what each is multiplied by in `values`.
    hot: int
    dead: int
    saturated: int
    clipped: float  # The share of the drawn samples that saturate, left out or not.
    ceiling: float | None  # The value at which the detector saturates, if it does.

    @property
    def count(self) -> int:
        return self.values.shape[1]

    @property
    def live(self) -> np.ndarray:
        return self.survey.channels

    @property
    def noun(self) -> str:
        """What the user calls them."""
        is_volume = len(self.data.grid) == 3 or self.data.affine is not None
        return "samples" if self.data.is_signal else "voxels" if is_volume else "pixels"

    def fitted(self, live: np.ndarray) -> np.ndarray:
        """(live channels, k) on the channels of `values`."""
        return _binned(live * self.weights[:, None])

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
    def is_non_negative(self) -> bool:
        return bool(self.measured.min() >= 0)


def is_mostly_positive(values: np.ndarray) -> bool:
    """Whether what lies below zero is no more than noise on a dark level would put there."""
    return bool((np.minimum(values, 0) ** 2).sum() < NEGATIVE_NOISE * (values**2).sum())


def draw_samples(
    data: Dataset,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    seed: int,
    *,
    signed: bool = False,
    corrections: Corrections | None = None,
) -> Samples:
    """Sound samples from `fit_mask`, or from the automatic foreground, within `mask`.

    Where sources are `signed`, a quiet stretch of a signal is as much data as a loud one.
    """
    keep_air = fit_mask is not None or (signed and data.is_signal)
    region = fit_mask if mask is None else mask if fit_mask is None else mask & fit_mask
    found = survey(data, region, keep_air=keep_air)
    return draw_from(data, found, corrections or Corrections(), seed)


def draw_from(
    data: Dataset,
    found: Survey,
    corrections: Corrections,
    seed: int,
    including: np.ndarray | None = None,
) -> Samples:
    """From the survey's foreground. The flat positions `including` are sure to be drawn."""
    total = int(np.count_nonzero(found.foreground))
    _refuse_too_little(data, found, total)
    report_progress(0, "Screening the samples")
    budget = int(np.clip(FITTED_VALUES // data.n_channels, *FITTED_SAMPLES))
    budget = min(budget, MOST_VALUES // data.n_channels + 1000)
    tiles = draw_tiles(found.foreground, budget, np.random.default_rng(seed), including)
    is_whole = len(tiles.positions) == total
    measured = data.samples(tiles.positions, float)
    if len(found.channels) < data.n_channels:
        measured = measured[found.channels]
    report_progress(0.3, "Screening the samples")
    ceiling = _ceiling(measured)
    saturated = (measured == ceiling).any(0) if ceiling else np.zeros(measured.shape[1], bool)
    clipped = float(saturated.mean())
    if clipped > MOST_SATURATED:
        ceiling, saturated = None, np.zeros_like(saturated)
    given = corrections.weights
    weights = np.ones(len(measured)) if given is None else given[found.channels]
    values = measured if given is None else measured * weights[:, None]
    sizes = np.sqrt(np.einsum("ck,ck->k", values, values))
    bright = np.quantile(sizes, 0.995)
    # Scaling a sample leaves it in the cone, and stops a blazing one from outweighing the rest.
    gains = 1 / np.maximum(sizes / 3, bright)
    values = _binned(values) * gains
    report_progress(0.6, "Screening the samples")
    hot = _hot(data, found, tiles.positions, values, gains, weights) & ~saturated
    dead = hot & (measured == 0).any(0)
    keep = ~(hot | saturated)
    if not keep.all():
        _refuse_too_little(data, found, int(keep.sum()))
        tiles = tiles.keeping(keep)
        measured, values = measured.compress(keep, axis=1), values.compress(keep, axis=1)
    counts = int((hot & ~dead).sum()), int(dead.sum()), int(saturated.sum())
    if ceiling and measured.max() < ceiling / 2:
        # Nothing else comes near, so these did not saturate by being bright.
        counts = counts[0] + counts[2], counts[1], 0
    return Samples(
        data,
        found,
        tiles,
        measured,
        values,
        is_whole,
        corrections,
        weights,
        *counts,
        clipped,
        ceiling,
    )


def _binned(rows: np.ndarray) -> np.ndarray:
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
    # If every sample has one value there, each was scaled to its own peak.
    is_scaled = np.count_nonzero(piled == top) == piled.shape[1] == len(peaks)
    if top <= 0 or is_scaled or piled.shape[1] <= max(just_under, 4):
        return None
    # Pure regions without noise also pile up, but each has only one curve.
    is_clipped = piled[(piled == top).sum(1).argmax()] == top
    return float(top) if len(np.unique(piled[:, is_clipped].sum(0))) > 4 else None


def _hot(
    data: Dataset,
    found: Survey,
    positions: np.ndarray,
    values: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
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
    heights = _binned(spike_heights(data, positions[suspects])[found.channels] * weights[:, None])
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
