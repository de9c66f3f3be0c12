"""Drawing the samples for a CAMNS, NMF or ICA fit, without hot, dead or saturated ones.

A hot sample has a spike that its neighbours lack. A dead one has dropped to zero in some channel.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress
from bss_gui.methods.arrays import column_norms, negative_energy_fraction, subsample
from bss_gui.methods.method import Problem
from bss_gui.methods.sampling.foreground import ScreeningResult, screen_data
from bss_gui.methods.sampling.spikes import is_stuck, spike_heights
from bss_gui.methods.sampling.tiles import Tiles, draw_tiles

# A fit draws about `FITTED_VALUES` values over all channels, within the two limits on the samples.
# With very many channels, `MAX_VALUES` overrides the lower limit.
FITTED_VALUES, MAX_VALUES = 1_200_000, 2_400_000
FITTED_SAMPLES = (12_000, 100_000)
MIN_SAMPLES = 10
COVARIANCE_SAMPLES = 6000  # Outliers are judged by the covariance of about this many samples.
# An outlier's distance is at least this many times the 97th percentile of all the distances.
MIN_OUTLIER_RATIO = 1.8
MIN_SPIKE_HEIGHT = 0.03  # Relative to a bright sample. Smaller spikes do not disturb the fit.
# Zeros in a larger fraction of the samples are real values, and not dead samples.
MAX_DEAD_FRACTION = 0.002
# If a larger fraction of the samples saturates, they are kept so that something is left to fit.
MAX_SATURATED = 0.8
# Noise around a zero background puts at most this fraction of the energy below zero.
MAX_NEGATIVE_ENERGY = 0.005
# More channels are binned, because the cost of a fit grows with their cube.
MAX_FITTED_CHANNELS = 400


@dataclass(frozen=True, eq=False)
class Samples:
    """The k samples drawn for a fit. Active channels are those that passed the screening."""

    data: Dataset
    screening: ScreeningResult
    tiles: Tiles
    measured: np.ndarray  # (active channels, k), in the data's units.
    values: np.ndarray  # (fitted channels, k): weighted, binned and scaled to about unit size.
    is_whole: bool  # Whether the whole foreground was drawn.
    corrections: Corrections
    weights: np.ndarray  # (active channels,): the noise weights that `values` includes.
    hot: int  # This and the next two count the drawn samples that were rejected.
    dead: int
    saturated: int
    saturated_fraction: float  # Of the drawn samples, whether they were rejected or not.
    saturation_level: float | None  # The value at which the detector saturates, if it does.

    @property
    def count(self) -> int:
        return self.values.shape[1]

    @property
    def channels(self) -> np.ndarray:
        return self.screening.channels

    @property
    def noun(self) -> str:
        """The word for the samples in messages."""
        is_volume = len(self.data.grid) == 3 or self.data.affine is not None
        return "samples" if self.data.is_signal else "voxels" if is_volume else "pixels"

    def to_fit_units(self, curves: np.ndarray) -> np.ndarray:
        """Weight and bin curves (active channels, k) as `values` was."""
        return _bin_channels(curves * self.weights[:, None])

    def on_all_channels(self, curves: np.ndarray) -> np.ndarray:
        """Expand (active channels, ...) to (channels, ...), with zeros for the inactive ones."""
        expanded = np.zeros((self.data.n_channels, *curves.shape[1:]))
        expanded[self.screening.channels] = curves
        return expanded

    @cached_property
    def subsample(self) -> np.ndarray:
        """A few thousand columns of `values`, which is enough for rough statistics."""
        return subsample(self.values)

    @cached_property
    def is_non_negative(self) -> bool:
        return bool(self.measured.min() >= 0)


def is_mostly_positive(values: np.ndarray) -> bool:
    """Whether the negative values are no more than noise around a zero background would give."""
    return negative_energy_fraction(values) < MAX_NEGATIVE_ENERGY


def screen_problem(problem: Problem, *, signed: bool) -> ScreeningResult:
    """Screen the fit mask, or else the automatic foreground, within the mask.

    If the sources are `signed`, the quiet parts of a signal are data and not background.
    """
    keep_air = problem.fit_mask is not None or (signed and problem.data.is_signal)
    return screen_data(problem.data, problem.fit_region, keep_air=keep_air)


def draw_samples(problem: Problem, *, signed: bool = False) -> Samples:
    return draw_from(
        problem.data, screen_problem(problem, signed=signed), problem.corrections, problem.seed
    )


def draw_from(
    data: Dataset,
    screening: ScreeningResult,
    corrections: Corrections,
    seed: int,
    including: np.ndarray | None = None,
) -> Samples:
    """Draw from a screened foreground. The flat positions `including` are always drawn."""
    total = int(np.count_nonzero(screening.foreground))
    _check_enough_data(data, screening, total)
    report_progress(0, "Screening the samples")
    budget = int(np.clip(FITTED_VALUES // data.n_channels, *FITTED_SAMPLES))
    budget = min(budget, MAX_VALUES // data.n_channels + 1000)
    tiles = draw_tiles(screening.foreground, budget, np.random.default_rng(seed), including)
    is_whole = len(tiles.positions) == total
    measured = data.samples(tiles.positions, float)
    if len(screening.channels) < data.n_channels:
        measured = measured[screening.channels]
    report_progress(0.3, "Screening the samples")
    saturation_level = _find_saturation_level(measured)
    saturated = (
        (measured == saturation_level).any(0)
        if saturation_level
        else np.zeros(measured.shape[1], bool)
    )
    saturated_fraction = float(saturated.mean())
    if saturated_fraction > MAX_SATURATED:
        saturation_level, saturated = None, np.zeros_like(saturated)
    noise_weights = corrections.weights
    weights = np.ones(len(measured)) if noise_weights is None else noise_weights[screening.channels]
    values = measured if noise_weights is None else measured * weights[:, None]
    norms = column_norms(values)
    bright_norm = np.quantile(norms, 0.995)
    # No sample is left with more than 3 times the bright norm, so that none dominates the fit.
    # Scaling a sample does not change the proportions of the sources in it.
    gains = 1 / np.maximum(norms / 3, bright_norm)
    values = _bin_channels(values) * gains
    report_progress(0.6, "Screening the samples")
    hot = _find_hot_samples(data, screening, tiles.positions, values, gains, weights) & ~saturated
    dead = hot & (measured == 0).any(0)
    keep = ~(hot | saturated)
    if not keep.all():
        _check_enough_data(data, screening, int(keep.sum()))
        tiles = tiles.keeping(keep)
        measured, values = measured.compress(keep, axis=1), values.compress(keep, axis=1)
    n_hot, n_saturated = int((hot & ~dead).sum()), int(saturated.sum())
    if saturation_level and measured.max() < saturation_level / 2:
        # No other sample comes near that level, so these are hot pixels and not saturated tissue.
        n_hot, n_saturated = n_hot + n_saturated, 0
    return Samples(
        data,
        screening,
        tiles,
        measured,
        values,
        is_whole,
        corrections,
        weights,
        hot=n_hot,
        dead=int(dead.sum()),
        saturated=n_saturated,
        saturated_fraction=saturated_fraction,
        saturation_level=saturation_level,
    )


def _bin_channels(rows: np.ndarray) -> np.ndarray:
    """Sum adjacent channels, if there are too many to fit."""
    bin_width = math.ceil(len(rows) / MAX_FITTED_CHANNELS)
    return rows if bin_width == 1 else np.add.reduceat(rows, np.arange(0, len(rows), bin_width))


def _check_enough_data(data: Dataset, screening: ScreeningResult, count: int) -> None:
    if data.n_channels < 2:
        raise BssError(
            "There is only one channel, and separation needs at least two. Open all the channels "
            "together, or check the channel axis."
        )
    if (count < MIN_SAMPLES and len(screening.channels) >= 2) or data.n_samples < MIN_SAMPLES:
        raise BssError(
            f"There are too few samples to fit: {count} can be used, and a fit needs at least "
            f"{MIN_SAMPLES}. Use a larger mask or more data."
        )
    if len(screening.channels) < 2:
        raise BssError(
            "There is nothing to separate: fewer than two channels vary here, as the others are "
            "constant or missing, or the mask holds too few samples. Check the data and the mask."
        )


def _find_saturation_level(measured: np.ndarray) -> float | None:
    """The saturation level: the largest value if samples pile up on it, and otherwise None."""
    peaks = measured.max(0)
    maximum = peaks.max()
    at_maximum = measured[:, peaks == maximum]
    # A pile-up is more samples at the maximum than within 0.2% below it, or at the next value.
    next_level = min(0.998 * maximum, peaks.max(initial=0, where=peaks < maximum))
    n_just_below = np.count_nonzero(peaks >= next_level) - at_maximum.shape[1]
    # If every sample reaches this value exactly once, each was normalised to its own peak.
    is_scaled = np.count_nonzero(at_maximum == maximum) == at_maximum.shape[1] == len(peaks)
    if maximum <= 0 or is_scaled or at_maximum.shape[1] <= max(n_just_below, 4):
        return None
    # Noise-free pure regions also pile up, but each of them has only a single curve.
    is_clipped = at_maximum[(at_maximum == maximum).sum(1).argmax()] == maximum
    return float(maximum) if len(np.unique(at_maximum[:, is_clipped].sum(0))) > 4 else None


def _find_hot_samples(
    data: Dataset,
    screening: ScreeningResult,
    positions: np.ndarray,
    values: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Boolean (k,): the samples that are Mahalanobis outliers because of a spike."""
    bulk = values[:, :: max(len(positions) // COVARIANCE_SAMPLES, 1)]
    whitener = np.eye(len(bulk))
    # The covariance is estimated robustly, by repeatedly leaving out the most distant 3%.
    for _ in range(3):
        distances = column_norms(whitener @ bulk)
        whitener = _whitener(bulk[:, distances <= np.quantile(distances, 0.97)])
    distances = column_norms(whitener @ values)
    # A dead value in a dark pixel is an outlier only in its direction, so that is tested too.
    norms = column_norms(values)
    is_extreme = gains < gains.max()  # These samples were so bright that they were scaled down.
    suspects = np.flatnonzero(is_extreme | _is_outlier(distances) | _is_outlier(distances / norms))
    heights = spike_heights(data, positions[suspects])[screening.channels]
    heights = _bin_channels(heights * weights[:, None])
    repaired_distances = column_norms(whitener @ (values[:, suspects] - heights * gains[suspects]))
    # A spike in every channel may be a spectral peak or, unless extremely bright, a real feature.
    is_spike = np.count_nonzero(heights, axis=0) == 1
    if not data.is_signal:
        is_spike |= is_extreme[suspects]
    is_spike &= np.linalg.norm(heights, axis=0) * gains[suspects] > MIN_SPIKE_HEIGHT
    hot = np.zeros(len(positions), bool)
    hot[suspects] = is_spike & (repaired_distances < distances[suspects] / 3)
    hot[suspects] |= is_stuck(values[:, suspects], heights)
    if np.count_nonzero(values == 0) < MAX_DEAD_FRACTION * len(positions):
        hot[suspects] |= ((values[:, suspects] == 0) & (heights < 0)).any(0)
    return hot


def _is_outlier(distances: np.ndarray) -> np.ndarray:
    sampled = distances[:: len(distances) // 10_000 + 1]
    return distances > MIN_OUTLIER_RATIO * np.quantile(sampled, 0.97)


def _whitener(rows: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(rows @ rows.T)
    return directions.T / np.sqrt(np.maximum(variances, 1e-10 * variances[-1]))[:, None]
