"""How many sources the mixtures hold."""

import numpy as np

from bss_gui.core.limits import MAX_SOURCES
from bss_gui.core.progress import tracked
from bss_gui.methods.mcca.components import legendre_products, orthonormal, thinned
from bss_gui.methods.mcca.diagonalise import joint_diagonaliser, lagged_covariances
from bss_gui.methods.mcca.linear import SWEEPS
from bss_gui.methods.mcca.mixtures import Mixtures, autocovariances, kurtoses, whitened
from bss_gui.methods.scoring import best_pairs, correlations

COUNTED_SAMPLES = 32_768
GAP = 4.0  # In amplitude, from the weakest source down to the noise.
FLOOR_SPREAD = 2.5  # In amplitude, from the top of a floor of noise to its middle.
FEWEST_IN_FLOOR = 3  # Two weak components of one size may well be sources.
FLOOR_AUTOCORRELATIONS = 0.15  # The sensors' noises have one spectrum, to within this.
SPIKY = 1.0  # An excess kurtosis that noise does not reach.
ROUNDING, ROUNDING_GAP = 1e-3, 10.0  # Of the strongest component; and up to the next one.
MOST_MAPS = 12
FEW_CHANNELS = 5
FAINT_MAP = 0.004  # Of the variance. In a scan, fainter components are motion and ghosts.
ABOVE_TAIL = 1.6  # Times the median component, which in many channels is noise.
STRONG_MAP = 0.03  # Of the variance. Leaving out a stronger one would mix the others.
SAME_MAP = 0.95  # A correlation. It is strict, as the halves are interleaved and so much alike.
HALVINGS = 3
UNEXPLAINED = 0.01
STEP = "Counting the sources"


def count_above_noise(mixtures: Mixtures) -> int:
    """All components but the weakest ones that are clearly sensor noise or rounding."""
    mixtures = mixtures.first(COUNTED_SAMPLES)
    rank, n_samples = mixtures.white.shape
    sizes, structure = mixtures.spectrum[:rank], autocovariances(mixtures.white, mixtures.layout)
    is_spiky = kurtoses(mixtures.white) > SPIKY
    structured = np.flatnonzero(structure > max(0.1, 5 / np.sqrt(n_samples)))
    n = int(structured[-1]) + 1 if structured.size else rank
    if n == rank - 1 and sizes[n] > sizes[n - 1] / GAP:
        n = rank  # One source may be white.
    for k in range(2, n):
        is_floor = (
            rank - k >= FEWEST_IN_FLOOR
            and sizes[k] < min(sizes[k - 1] / GAP, FLOOR_SPREAD * np.median(sizes[k:]))
            and structure[k:].max() - np.median(structure[k:]) < FLOOR_AUTOCORRELATIONS
        )
        is_rounding = sizes[k] < min(ROUNDING, sizes[k - 1] / ROUNDING_GAP)
        if (is_floor or is_rounding) and not is_spiky[k:n].any():
            n = k
            break
    return min(max(n, min(rank, 2)), MAX_SOURCES)


def count_repeating(mixtures: Mixtures, most: int) -> int:
    """The largest count up to `most` at which fits to halves of the blocks give the same maps.

    Tissue has no floor of noise: every further component has some structure, but few repeat.
    Where the components do end in a clear gap, `most` stands.
    """
    sizes = mixtures.spectrum
    if most < len(sizes) and sizes[most] < sizes[most - 1] / GAP:
        return most
    shares = sizes**2 / (sizes @ sizes)
    fewest = min(max(int((shares > STRONG_MAP).sum()), 2), most)
    if len(sizes) > FEW_CHANNELS:
        stands_out = (shares > FAINT_MAP) & (sizes > ABOVE_TAIL * np.median(sizes))
        most = max(min(most, MOST_MAPS, int(stands_out.sum())), fewest)
    if fewest == most or len(mixtures.blocks) < 2:
        return most
    blocks = mixtures.blocks
    places = blocks.positions[:, 0].argsort().argsort()  # In the grid, so that no seed matters.
    bits = places >> np.arange(HALVINGS)[:, None] & 1
    halves = [bit == side for bit in bits[: len(blocks).bit_length() - 1] for side in (0, 1)]
    samples, fits = thinned(blocks.samples), []
    for half in tracked([None, *halves], STEP):
        each = (mixtures if half is None else whitened(blocks.picked(half))).reduced(most)
        lagged = lagged_covariances(each.white, each.layout, each.layout.offsets())
        fits.append((lagged, each.whitening(samples)))
    most = min(len(white) for _, white in fits)
    for n in tracked(range(most, fewest, -1), STEP):
        maps, *others = (joint_diagonaliser(r[:, :n, :n], SWEEPS) @ u[:n] for r, u in fits)
        matches = [[match for *_, match in best_pairs(correlations(maps, o))] for o in others]
        if np.mean(matches, axis=0).min() >= SAME_MAP:
            return n
    return fewest


def count_without_bends(mixtures: Mixtures, n: int) -> int:
    """Fewer than n, if the later components are only the bends of a curved mixing."""
    mixtures = mixtures.first(COUNTED_SAMPLES)
    return next((k for k in range(2, min(n, 5)) if _explains_the_rest(mixtures, k, n)), n)


def _explains_the_rest(mixtures: Mixtures, k: int, n: int) -> bool:
    """Whether components k to n are functions of the first k."""
    degree = {2: 8, 3: 6, 4: 4}[k]
    leading, rest = np.arcsinh(mixtures.white[:k]), mixtures.white[k:n]
    functions = legendre_products(leading / np.abs(leading).max(1, keepdims=True), degree)
    if not len(rest) or thinned(rest).shape[1] < 20 * len(functions):
        return False
    functions = orthonormal(functions)
    left = autocovariances(rest - rest @ functions.T @ functions, mixtures.layout)
    weights = mixtures.spectrum[k : k + len(rest)] ** 2
    return bool(weights @ left < UNEXPLAINED * (weights @ autocovariances(rest, mixtures.layout)))
