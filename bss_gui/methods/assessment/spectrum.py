"""The singular value spectrum of the samples: the noise floor and the components above it.

White noise gives the weakest principal components equal variances, which is called a flat tail.
If the channels differ in their noise, the tail is flat only once they are weighted to equalise it.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.exact_simplex import enclosing_pure_samples
from bss_gui.methods.sampling.samples import Samples

RANK_TOLERANCE = 1e-6  # A singular value below this fraction of the first is rounding error.
# The variances of real noise differ by up to this ratio, beyond sampling error.
MAX_NOISE_SPREAD = 1.25
MIN_GAP = 1.5  # The last source has at least this many times the variance of the next component.
MIN_EQUALISED_GAP = 2.0  # Equalising the channels' noise flattens any tail, so it needs more.
FAR_ABOVE_NOISE = 10.0  # No noise component, even if correlated, has this many times the floor.
SHORT_TAIL = 3  # A tail of this few components can easily be flat by chance.
MAX_NOISE_STRUCTURE = 2.5  # A higher `spatial_structure` is signal. White noise has 1.
# Gaussian blurring by one pixel gives noise an autocorrelation of 0.11, and JPEG less.
MAX_NOISE_AUTOCORRELATION = 0.15
MIN_RELATIVE_AMPLITUDE = 0.02  # A weaker component may be only a departure from linear mixing.
# A flat tail hides a source if its spatially coherent part has this fraction of the first
# component's amplitude, and this fraction of the floor's variance. Chance gives 0.01 of the floor.
MIN_HIDDEN_AMPLITUDE, MIN_HIDDEN_FRACTION = 0.03, 0.05
# This few channels leave no tail to test. Unless they are a series, they are different contrasts.
FEW_CHANNELS = 6
# The largest automatic numbers of sources, with a noise floor and without one, as in real tissue.
# The cost of a fit grows quickly with them.
MAX_COUNT_ABOVE_FLOOR, MAX_COUNT_IN_TISSUE = 24, 7
# A signature is confined to one channel if its sum is less than this times its largest value.
SINGLE_CHANNEL_RATIO = 1.1
PROGRESS_LABEL = "Measuring the noise"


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
        return int((self.spectrum > RANK_TOLERANCE).sum())

    def scores(self, values: np.ndarray, indices: slice) -> np.ndarray:
        """Project values (channels, k) onto the components in the slice `indices`."""
        return (self.directions[:, indices].T * self.weights) @ values

    def channels(self, scores: np.ndarray) -> np.ndarray:
        """Map scores on the leading components back to the channels."""
        return self.directions[:, : len(scores)] @ scores / self.weights[:, None]


@dataclass(frozen=True, eq=False)
class SpectrumAnalysis:
    """The principal components of the samples, and what they say about the number of sources."""

    gram: np.ndarray  # (channels, channels): the uncentred second moments.
    unweighted: Components
    equalised: Components  # With the channels' noise equalised, if that gives a flat tail.
    count: int  # The number of components above the noise, or the rank if no floor was found.
    has_flat_tail: bool = False  # The weakest components form a floor of equal variances.
    is_noise_free: bool = False

    @property
    def count_is_known(self) -> bool:
        """Whether `count` is the number of sources, and not just an upper bound on it."""
        return self.has_flat_tail or self.is_noise_free


def analyse_spectrum(samples: Samples) -> SpectrumAnalysis:
    """Compute the principal components, and count those above the noise."""
    report_progress(0, PROGRESS_LABEL)
    gram = samples.values @ samples.values.T / samples.count
    unweighted = principal_components(gram, np.ones(len(gram)), samples)
    rank, sizes = unweighted.rank, np.sqrt(np.diag(gram))
    noise_free = SpectrumAnalysis(gram, unweighted, unweighted, rank, is_noise_free=True)
    # Duplicate channels lower the rank of noisy data too, and so does subtracting a baseline.
    copies = np.triu(gram > (1 - 1e-12) * np.outer(sizes, sizes), 1).any(0).sum()
    if rank <= min(len(gram) - copies - 2, samples.count // 4, MAX_COUNT_ABOVE_FLOOR // 2):
        return noise_free
    # Any two channels have two outermost samples, so pure samples prove nothing there.
    is_informative = rank <= MAX_COUNT_ABOVE_FLOOR // 2 and (rank > 2 or rank < len(gram) - copies)
    if is_informative:
        scores = unweighted.scores(samples.values, slice(rank))
        if has_pure_samples(unweighted, scores):
            return noise_free
    above_floor = _analyse_noise_floor(gram, unweighted, samples)
    return above_floor or SpectrumAnalysis(gram, unweighted, unweighted, rank)


def channel_weights(samples: Samples, analysis: SpectrumAnalysis) -> np.ndarray:
    """Weights for the fitted channels.

    Different contrasts have arbitrary gains, so they are scaled to equal energy. The channels of a
    series are weighted by their noise.
    """
    is_series = samples.data.acquisition.is_series
    if is_series is False or (is_series is None and len(analysis.gram) <= FEW_CHANNELS):
        return 1 / np.sqrt(np.diag(analysis.gram))
    return analysis.equalised.weights


def leaves_only_noise(n: int, samples: Samples, analysis: SpectrumAnalysis) -> bool:
    """Whether `n` sources may leave a residual of pure noise, as far as the spectrum can tell."""
    unweighted = analysis.unweighted
    if analysis.count_is_known or n == unweighted.rank:
        return n == analysis.count and (analysis.count_is_known or n <= MAX_COUNT_IN_TISSUE)
    is_step = unweighted.variances[n - 1] > MIN_GAP * unweighted.variances[n]
    return bool(is_step and not _is_structured(unweighted, n, samples))


def _analyse_noise_floor(
    gram: np.ndarray, unweighted: Components, samples: Samples
) -> SpectrumAnalysis | None:
    """Count the components above a flat noise floor, equalising the channel noise if needed."""
    equalised, count = unweighted, _count_above_flat_tail(unweighted, samples, MIN_GAP)
    if unweighted.rank == len(gram):
        min_count = max(_min_factors(gram, samples.count), 1)
        stop = min(count or len(gram), min_count + 4, MAX_COUNT_ABOVE_FLOOR + 1)
        for n_factors in range(min_count, stop):
            if not _is_identified(len(gram), n_factors):
                break
            candidate = equalised_components(gram, n_factors, samples)
            n_above = _count_above_flat_tail(candidate, samples, MIN_EQUALISED_GAP)
            if n_above and n_above <= n_factors:
                equalised, count = candidate, n_above
                break
    count = _count_above_short_range_noise(equalised, count or unweighted.rank, samples)
    if count == unweighted.rank or _hides_a_source(equalised, count, samples):
        return None
    return SpectrumAnalysis(gram, unweighted, equalised, count, has_flat_tail=True)


def principal_components(gram: np.ndarray, weights: np.ndarray, samples: Samples) -> Components:
    variances, directions = np.linalg.eigh(gram * np.outer(weights, weights))
    directions = directions[:, ::-1].copy()
    # An eigenvector's sign is arbitrary, so the first is made to point towards the samples.
    if directions[:, 0] * weights @ samples.subsample.sum(1) < 0:
        directions[:, 0] *= -1
    return Components(weights, directions, np.maximum(variances[::-1], 0))


def equalised_components(gram: np.ndarray, n: int, samples: Samples) -> Components:
    """The components after weighting each channel by its noise, estimated by n-factor analysis."""
    weights = np.ones(len(gram))
    if _is_identified(len(gram), n):
        # The residual of regressing a channel on the others is an upper bound on its noise.
        ceiling = noise = 1 / np.diag(np.linalg.inv(gram))
        for _ in range(6):
            report_progress(0, PROGRESS_LABEL)
            variances, directions = np.linalg.eigh(gram / np.sqrt(np.outer(noise, noise)))
            tail = directions[:, :-n] ** 2
            noise = np.clip(noise * (tail @ variances[:-n]) / tail.sum(1), ceiling / 20, ceiling)
        low, high = np.sqrt([noise.min(), noise.max()])
        if high / low > MAX_NOISE_SPREAD * (1 + 5 / np.sqrt(samples.count)):
            weights = np.sqrt(np.median(noise) / noise)
    return principal_components(gram, weights, samples)


def spatial_structure(row: np.ndarray, samples: Samples) -> float:
    """A row's amplitude after smoothing, relative to that of white noise with its fine detail."""
    detail = samples.tiles.detail(row[None])
    if detail.size < 8:
        return 1.0
    smooth = samples.tiles.smoothed(row[None] - row.mean()) / samples.tiles.noise_gain
    return float(np.sqrt(np.mean(smooth**2) / max(np.mean(detail**2), 1e-30)))


def marchenko_pastur_edge(n_channels: int, n_samples: float) -> float:
    """The Marchenko–Pastur upper edge: the largest sample eigenvalue of unit white noise."""
    return float((1 + np.sqrt(n_channels / n_samples)) ** 2)


def has_pure_samples(unweighted: Components, scores: np.ndarray) -> bool:
    """Whether each source has an exactly pure sample, so that those enclose all the others.

    Samples that are zero in all channels but one enclose any non-negative data, so they do not
    count.
    """
    corners = enclosing_pure_samples(scores)
    return corners is not None and not is_identity(unweighted.channels(corners))


def is_identity(signatures: np.ndarray) -> bool:
    """Whether the mixing matrix is nearly a scaled permutation, which unmixes nothing."""
    sizes = np.abs(signatures)
    is_single_channel = sizes.sum(0) < SINGLE_CHANNEL_RATIO * sizes.max(0)
    return len(sizes) == sizes.shape[1] and bool(is_single_channel.all())


def _is_identified(n_channels: int, n: int) -> bool:
    """Whether an n-factor model can identify each channel's noise (the Ledermann bound)."""
    return n < n_channels and (n_channels - n) ** 2 > n_channels + n


def _min_factors(gram: np.ndarray, n_samples: int) -> int:
    """Guttman's lower bound on the number of factors, which holds for any channel noise."""
    weights = np.sqrt(np.diag(np.linalg.inv(gram)))
    variances = np.linalg.eigvalsh(gram * np.outer(weights, weights))
    return int((variances > MIN_GAP * marchenko_pastur_edge(len(gram), n_samples)).sum())


def _count_above_flat_tail(components: Components, samples: Samples, gap: float) -> int | None:
    """The number of components before a flat tail, if the variance drops by `gap` there."""
    variances = components.variances[: components.rank]
    for count in range(1, min(len(variances) - 1, MAX_COUNT_ABOVE_FLOOR + 1)):
        tail = variances[count:]
        is_short = len(tail) <= SHORT_TAIL
        allowed = np.sqrt(MAX_NOISE_SPREAD) if is_short else MAX_NOISE_SPREAD
        if tail[0] < allowed * marchenko_pastur_edge(len(tail), samples.count) * np.median(tail):
            if is_short and _is_structured(components, count, samples):
                return None
            return count if variances[count - 1] > gap * tail[0] else None
    return None


def _count_above_short_range_noise(components: Components, count: int, samples: Samples) -> int:
    """Reduce a count by the trailing components that are noise, although they are not flat.

    Quantisation, compression and filtering give noise of unequal variances, and one spare channel
    gives no tail at all. Such noise differs from a source in being uncorrelated a few pixels away.
    """
    variances, rank = components.variances, components.rank
    # A weak source can hide among many uneven components, so those need a far steeper drop.
    gap = FAR_ABOVE_NOISE if count > FEW_CHANNELS else MIN_EQUALISED_GAP
    floor = variances[count] if count < rank else 0
    for n in range(min(count, MAX_COUNT_ABOVE_FLOOR), 1, -1):
        (scores,) = components.scores(samples.values, slice(n - 1, n))
        is_step = n < rank and variances[n - 1] > gap * variances[n]
        # The noise floor dilutes the autocorrelation of a source that stands little above it.
        limit = MAX_NOISE_AUTOCORRELATION * (1 - floor / variances[n - 1])
        if samples.tiles.autocorrelation(scores) > limit:
            return n if is_step else count
        # A finely textured source is uncorrelated too, but it lies far above the noise.
        if n < rank and variances[n - 1] > FAR_ABOVE_NOISE * variances[n]:
            break
    return count


def _hides_a_source(components: Components, count: int, samples: Samples) -> bool:
    """Whether the components after `count` are flat only because strong noise covers a source."""
    limit = MIN_HIDDEN_AMPLITUDE**2 * components.variances[0]
    if components.variances[count] < limit:
        return False
    tail = components.scores(samples.values, slice(count, count + MAX_COUNT_IN_TISSUE))
    tail -= tail.mean(1, keepdims=True)
    shared = np.linalg.eigvalsh(samples.tiles.lagged_products(tail, samples.tiles.smoothed(tail)))
    return bool(shared[-1] > max(limit, MIN_HIDDEN_FRACTION * components.variances[count]))


def _is_structured(components: Components, index: int, samples: Samples) -> bool:
    """Whether the component at this index has more spatial structure than noise."""
    (scores,) = components.scores(samples.values, slice(index, index + 1))
    return spatial_structure(scores, samples) > MAX_NOISE_STRUCTURE
