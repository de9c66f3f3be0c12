"""Estimating the number of sources for MCCA."""

import numpy as np

from bss_gui.core.limits import MAX_SOURCES
from bss_gui.core.progress import tracked
from bss_gui.methods.arrays import subsample
from bss_gui.methods.mcca.dependence import legendre_products, orthonormal
from bss_gui.methods.mcca.diagonalise import joint_diagonaliser, lagged_covariances
from bss_gui.methods.mcca.mixtures import Mixtures, autocovariances, kurtoses, whitened
from bss_gui.methods.scoring import matched_correlations

COUNTED_SAMPLES = 32_768
# A noise floor is a run of weak principal components of about equal amplitude.
MIN_GAP = 4.0  # The weakest source has at least this many times the amplitude of the floor's top.
MAX_FLOOR_SPREAD = 2.5  # The floor's top has at most this many times the amplitude of its median.
MIN_FLOOR_COMPONENTS = 3  # Two weak components of equal size may well be sources.
MAX_FLOOR_AUTOCORRELATION_SPREAD = 0.15  # The noise of all sensors has about the same spectrum.
MAX_NOISE_KURTOSIS = 1.0  # A component with a higher excess kurtosis is never noise.
# A component is rounding error if it is this small relative to the strongest, and this many times
# smaller than the one before it.
ROUNDING_LEVEL, ROUNDING_GAP = 1e-3, 10.0
# The automatic count for images never exceeds this, unless more components are strong.
MAX_MAPS = 12
FEW_CHANNELS = 5  # With no more channels than this, the median component need not be noise.
MIN_MAP_VARIANCE = 0.004  # In a scan, components with less of the variance are motion and ghosts.
MIN_RATIO_TO_MEDIAN = 1.6  # With many channels, the median component is noise.
STRONG_MAP_VARIANCE = 0.03  # Omitting a component with more of the variance would mix the others.
MIN_MAP_CORRELATION = 0.95  # This is strict because the halves are interleaved, and so very alike.
# Reproducibility is averaged over this many different divisions of the blocks into halves.
N_SPLITS = 3
# Components are functions of others if a polynomial leaves less of their autocovariance than this.
MAX_UNEXPLAINED = 0.01
# The polynomial's degree for each number of variables, which keeps it below 100 terms.
POLYNOMIAL_DEGREES = {2: 8, 3: 6, 4: 4}
PROGRESS_LABEL = "Counting the sources"


def count_above_noise(mixtures: Mixtures) -> int:
    """The number of principal components that are not clearly noise or rounding error."""
    mixtures = mixtures.first(COUNTED_SAMPLES)
    rank, n_samples = mixtures.white.shape
    singular_values = mixtures.spectrum[:rank]
    autocorrelations = autocovariances(mixtures.white, mixtures.layout)
    is_spiky = kurtoses(mixtures.white) > MAX_NOISE_KURTOSIS
    # The sample autocorrelation of white noise has a standard error of 1 / √samples.
    autocorrelated = np.flatnonzero(autocorrelations > max(0.1, 5 / np.sqrt(n_samples)))
    n = int(autocorrelated[-1]) + 1 if autocorrelated.size else rank
    if n == rank - 1 and singular_values[n] > singular_values[n - 1] / MIN_GAP:
        n = rank  # One source may be white, and still be separated from the others.
    for k in range(2, n):
        size, gap = singular_values[k], singular_values[k - 1] / singular_values[k]
        autocorrelation_spread = autocorrelations[k:].max() - np.median(autocorrelations[k:])
        is_noise_floor = (
            rank - k >= MIN_FLOOR_COMPONENTS
            and gap > MIN_GAP
            and size < MAX_FLOOR_SPREAD * np.median(singular_values[k:])
            and autocorrelation_spread < MAX_FLOOR_AUTOCORRELATION_SPREAD
        )
        is_rounding = size < ROUNDING_LEVEL and gap > ROUNDING_GAP
        if (is_noise_floor or is_rounding) and not is_spiky[k:n].any():
            n = k
            break
    return min(max(n, min(rank, 2)), MAX_SOURCES)


def count_reproducible(mixtures: Mixtures, max_count: int) -> int:
    """The largest count up to `max_count` at which split-half fits give the same maps.

    Tissue has no noise floor: every further component has some structure, but few are reproducible.
    If the spectrum does end in a clear gap, `max_count` is returned.
    """
    singular_values = mixtures.spectrum
    has_tail = max_count < len(singular_values)
    if has_tail and singular_values[max_count] < singular_values[max_count - 1] / MIN_GAP:
        return max_count
    fractions = singular_values**2 / (singular_values @ singular_values)
    min_count = min(max(int((fractions > STRONG_MAP_VARIANCE).sum()), 2), max_count)
    if len(singular_values) > FEW_CHANNELS:
        is_above_noise = singular_values > MIN_RATIO_TO_MEDIAN * np.median(singular_values)
        is_above_noise &= fractions > MIN_MAP_VARIANCE
        max_count = max(min(max_count, MAX_MAPS, int(is_above_noise.sum())), min_count)
    if min_count == max_count or len(mixtures.blocks) < 2:
        return max_count
    blocks = mixtures.blocks
    # The blocks are shuffled. Ranking them by position makes the halves independent of the seed.
    block_ranks = blocks.positions[:, 0].argsort().argsort()
    # Each of the lowest bits of a block's rank defines one division into interleaved halves.
    bits = block_ranks >> np.arange(N_SPLITS)[:, None] & 1
    halves = [bit == side for bit in bits[: len(blocks).bit_length() - 1] for side in (0, 1)]
    samples = subsample(blocks.samples)
    fits = []  # The first fit is to all blocks, and the others are to the halves.
    for half in tracked([None, *halves], PROGRESS_LABEL):
        subset = (mixtures if half is None else whitened(blocks.picked(half))).reduced(max_count)
        fits.append((lagged_covariances(subset.white, subset.layout), subset.whitening(samples)))
    max_count = min(len(white) for _, white in fits)
    for n in tracked(range(max_count, min_count, -1), PROGRESS_LABEL):
        maps, *half_maps = (
            joint_diagonaliser(covariances[:, :n, :n]) @ components[:n]
            for covariances, components in fits
        )
        matches = [matched_correlations(maps, other) for other in half_maps]
        if np.mean(matches, axis=0).min() >= MIN_MAP_CORRELATION:
            return n
    return min_count


def count_without_nonlinear_terms(mixtures: Mixtures, n: int) -> int:
    """Reduce n if the later components are only nonlinear functions of the leading ones."""
    mixtures = mixtures.first(COUNTED_SAMPLES)
    counts = (k for k in POLYNOMIAL_DEGREES if k < n)
    return next((k for k in counts if _are_polynomials_of_leading(mixtures, k, n)), n)


def _are_polynomials_of_leading(mixtures: Mixtures, k: int, n: int) -> bool:
    """Whether components k to n are polynomial functions of the first k."""
    degree = POLYNOMIAL_DEGREES[k]
    leading, trailing = np.arcsinh(mixtures.white[:k]), mixtures.white[k:n]
    functions = legendre_products(leading / np.abs(leading).max(1, keepdims=True), degree)
    # With fewer than 20 samples for each term, the polynomials could explain anything.
    if not len(trailing) or subsample(trailing).shape[1] < 20 * len(functions):
        return False
    functions = orthonormal(functions)
    residual = trailing - trailing @ functions.T @ functions
    weights = mixtures.spectrum[k : k + len(trailing)] ** 2
    after, before = (weights @ autocovariances(x, mixtures.layout) for x in (residual, trailing))
    return bool(after < MAX_UNEXPLAINED * before)
