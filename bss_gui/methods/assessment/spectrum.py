"""Principal components of the samples: their noise, and how many stand above it."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.sampling.samples import Samples
from bss_gui.methods.simplex.exact import enclosing_pure_samples

VANISHED = 1e-6  # A singular value under this share of the first is only rounding.
FLATNESS = 1.25  # The ratio of variances that real noise shows, beyond what chance gives.
CLEAR_GAP = 1.5  # Between the variances of the last source and the first noise.
EVENED_GAP = 2.0  # Fitting each channel's noise flattens any tail, so it needs more proof.
FAR_ABOVE = 10.0  # Times the variance of the noise: no noise, shared or not, reaches this.
SHORT_TAIL = 3  # So few components are easily alike by chance.
PATTERNED = 2.5  # A `structure` above this is more than noise, which has 1.
# Tissue has no floor of noise, as motion and a spread of time constants fill every component. One
# can be a source if it has this share of the first's amplitude, and of the variance still left.
STRONG, STANDS_OUT = 0.02, 0.23
FEW_CHANNELS = 6  # So few leave no tail to judge by. Unless a series, they are unlike contrasts.
MOST_COUNTED, MOST_TRIED = 24, 7  # Above a flat tail, and in tissue: the work grows fast.
UNMIXED = 1.1  # Weights that sum to under this times the largest are one channel alone.
STEP = "Measuring the noise"


@dataclass(frozen=True, eq=False)
class Components:
    """Uncentred principal components of the channels, after each is multiplied by its weight."""

    weights: np.ndarray  # (channels,)
    directions: np.ndarray  # (channels, channels), the strongest first.
    variances: np.ndarray

    @property
    def spectrum(self) -> np.ndarray:
        return np.sqrt(self.variances / self.variances[0])

    @property
    def rank(self) -> int:
        return int((self.spectrum > VANISHED).sum())

    def scores(self, values: np.ndarray, which: slice) -> np.ndarray:
        return (self.directions[:, which].T * self.weights) @ values

    def channels(self, scores: np.ndarray) -> np.ndarray:
        """Back from the leading components."""
        return self.directions[:, : len(scores)] @ scores / self.weights[:, None]


@dataclass(frozen=True, eq=False)
class Analysis:
    gram: np.ndarray
    plain: Components
    shown: Components  # With the channels' noise made equal, where that gives a flat tail.
    count: int  # Of the components above the noise. It is the rank if no noise can be told apart.
    has_flat_tail: bool = False
    is_noise_free: bool = False

    @property
    def is_clear(self) -> bool:
        """Whether `count` is the number of sources, and not just a bound on it."""
        return self.has_flat_tail or self.is_noise_free


@dataclass(frozen=True, eq=False)
class Smoothed:
    """The samples as tissue is best seen: lightly smoothed, if neighbours are alike."""

    values: np.ndarray
    components: Components
    strong: int  # The most sources that its spectrum allows.


def analyse(samples: Samples) -> Analysis:
    """Count the components that stand above the noise."""
    report_progress(0, STEP)
    gram = samples.values @ samples.values.T / samples.count
    plain = components(gram, np.ones(len(gram)), samples)
    rank, sizes = plain.rank, np.sqrt(np.diag(gram))
    noise_free = Analysis(gram, plain, plain, rank, is_noise_free=True)
    # Copies lower the rank without showing that there is no noise, and so does one subtraction.
    copies = np.triu(gram > (1 - 1e-12) * np.outer(sizes, sizes), 1).any(0).sum()
    if rank <= min(len(gram) - copies - 2, samples.count // 4, MOST_COUNTED // 2):
        return noise_free
    # Any two channels have two outermost samples, so those prove nothing.
    is_telling = rank <= MOST_COUNTED // 2 and (rank > 2 or rank < len(gram) - copies)
    if is_telling and has_pure_samples(plain, plain.scores(samples.values, slice(rank))):
        return noise_free
    return _by_flat_tail(gram, plain, samples) or Analysis(gram, plain, plain, rank)


def channel_weights(samples: Samples, analysis: Analysis) -> np.ndarray:
    """Unlike contrasts have arbitrary gains, so they count alike. Others count by their noise."""
    is_series = samples.data.acquisition.is_series
    if is_series is False or (is_series is None and len(analysis.gram) <= FEW_CHANNELS):
        return 1 / np.sqrt(np.diag(analysis.gram))
    return analysis.shown.weights


def smoothed(samples: Samples, analysis: Analysis) -> Smoothed:
    values, weights = samples.values, channel_weights(samples, analysis)
    if _structure_of(analysis.shown, 2, samples) ** 2 > FLATNESS:
        values = samples.tiles.smoothed(values)
    found = components(values @ values.T / samples.count, weights, samples)
    left = np.cumsum(found.variances[::-1])[::-1]
    can_be = (found.spectrum > STRONG) & (found.variances > STANDS_OUT * left)
    return Smoothed(values, found, int(np.flatnonzero(can_be[:MOST_TRIED]).max(initial=0)) + 1)


def leaves_only_noise(n: int, samples: Samples, analysis: Analysis) -> bool:
    """Whether `n` sources may be an exact mixture, as far as the spectrum can tell."""
    plain = analysis.plain
    if analysis.is_clear or n == plain.rank:
        return n == analysis.count and (analysis.is_clear or n <= MOST_TRIED)
    is_step = plain.variances[n - 1] > CLEAR_GAP * plain.variances[n]
    (first_left,) = plain.scores(samples.values, slice(n, n + 1))
    return bool(is_step and structure(first_left, samples) < PATTERNED)


def _by_flat_tail(gram: np.ndarray, plain: Components, samples: Samples) -> Analysis | None:
    """Count what stands above a tail of equal noise, evening out the channels' noise if need be."""
    shown, count = plain, _above_flat_tail(plain, samples, CLEAR_GAP)
    if plain.rank == len(gram):
        fewest = max(_fewest_factors(gram, samples.count), 1)
        for trial in range(fewest, min(count or len(gram), fewest + 4, MOST_COUNTED + 1)):
            if not _is_identified(len(gram), trial):
                break
            even = evened(gram, trial, samples)
            if (found := _above_flat_tail(even, samples, EVENED_GAP)) and found <= trial:
                shown, count = even, found
                break
    if not count and plain.rank > FEW_CHANNELS:
        return None
    # A tail of one cannot be flat, and noise that the channels share stands above the rest.
    above = count or plain.rank
    while above > 2 and _is_only_noise(shown, above, samples):
        above -= 1
    return Analysis(gram, plain, shown, above, has_flat_tail=True) if above < plain.rank else None


def components(gram: np.ndarray, weights: np.ndarray, samples: Samples) -> Components:
    variances, directions = np.linalg.eigh(gram * np.outer(weights, weights))
    directions = directions[:, ::-1].copy()
    if directions[:, 0] * weights @ samples.few.sum(1) < 0:
        directions[:, 0] *= -1
    return Components(weights, directions, np.maximum(variances[::-1], 0))


def evened(gram: np.ndarray, n: int, samples: Samples) -> Components:
    """Components with each channel weighted by its noise, which factor analysis finds."""
    weights = np.ones(len(gram))
    if _is_identified(len(gram), n):
        # Regressing a channel on the others leaves its noise, and a little of theirs.
        ceiling = noise = 1 / np.diag(np.linalg.inv(gram))
        for _ in range(6):
            report_progress(0, STEP)
            variances, directions = np.linalg.eigh(gram / np.sqrt(np.outer(noise, noise)))
            tail = directions[:, :-n] ** 2
            noise = np.clip(noise * (tail @ variances[:-n]) / tail.sum(1), ceiling / 20, ceiling)
        low, high = np.sqrt([noise.min(), noise.max()])
        if high / low > FLATNESS * (1 + 5 / np.sqrt(samples.count)):
            weights = np.sqrt(np.median(noise) / noise)
    return components(gram, weights, samples)


def structure(row: np.ndarray, samples: Samples) -> float:
    """The amplitude of a row after smoothing, over what its finest detail predicts for noise."""
    detail = samples.tiles.detail(row[None])
    if detail.size < 8:
        return 1.0
    smooth = samples.tiles.smoothed(row[None] - row.mean()) / samples.tiles.noise_gain
    return float(np.sqrt(np.mean(smooth**2) / max(np.mean(detail**2), 1e-30)))


def chance_spread(n_channels: int, n_samples: float) -> float:
    """The largest variance among the components of white noise (Marchenko and Pastur)."""
    return float((1 + np.sqrt(n_channels / n_samples)) ** 2)


def has_pure_samples(plain: Components, scores: np.ndarray) -> bool:
    """Whether assumption A2 holds exactly, and not just for specks of noise.

    Samples that are zero in all channels but one enclose any data that is never negative.
    """
    corners = enclosing_pure_samples(scores)
    return corners is not None and not is_identity(plain.channels(corners))


def is_identity(signatures: np.ndarray) -> bool:
    """Whether the sources would just be the channels."""
    sizes = np.abs(signatures)
    return len(sizes) == sizes.shape[1] and bool((sizes.sum(0) < UNMIXED * sizes.max(0)).all())


def _is_identified(n_channels: int, n: int) -> bool:
    """Whether there are more than enough covariances to find each channel's noise (Ledermann)."""
    return n < n_channels and (n_channels - n) ** 2 > n_channels + n


def _fewest_factors(gram: np.ndarray, n_samples: int) -> int:
    """Guttman's lower bound, which holds whatever the noise of each channel."""
    weights = np.sqrt(np.diag(np.linalg.inv(gram)))
    variances = np.linalg.eigvalsh(gram * np.outer(weights, weights))
    return int((variances > CLEAR_GAP * chance_spread(len(gram), n_samples)).sum())


def _above_flat_tail(found: Components, samples: Samples, gap: float) -> int | None:
    variances = found.variances[: found.rank]
    for count in range(1, min(len(variances) - 1, MOST_COUNTED + 1)):
        tail = variances[count:]
        is_short = len(tail) <= SHORT_TAIL
        allowed = np.sqrt(FLATNESS) if is_short else FLATNESS
        if tail[0] < allowed * chance_spread(len(tail), samples.count) * np.median(tail):
            if is_short and _structure_of(found, count + 1, samples) > PATTERNED:
                return None
            return count if variances[count - 1] > gap * tail[0] else None
    return None


def _is_only_noise(found: Components, count: int, samples: Samples) -> bool:
    """Whether the last of `count` components is weak and white, where the one before is neither."""
    variance, floor = found.variances[count - 1], found.variances[count : found.rank]
    # A source with fine texture is white too, but far above the floor of noise.
    is_weak = variance < (
        FAR_ABOVE * floor[0] if len(floor) else found.variances[count - 2] / EVENED_GAP
    )
    last = found.scores(samples.values, slice(count - 1, count))
    # White noise is as strong in the finest detail as it is overall.
    detail = samples.tiles.detail(last)
    is_white = is_weak and detail.size and last.var() < FLATNESS * np.mean(detail**2)
    return bool(is_white and _structure_of(found, count - 1, samples) > PATTERNED)


def _structure_of(found: Components, number: int, samples: Samples) -> float:
    return structure(found.scores(samples.values, slice(number - 1, number))[0], samples)
