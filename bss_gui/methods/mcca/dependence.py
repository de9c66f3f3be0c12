"""Blind measures for comparing candidate models: dependence, roughness and invertibility."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial.legendre import legvander

from bss_gui.methods.arrays import subsample
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.sampling.blocks import lagged_pair, semivariances

# The test compares pairs of samples that lie this many samples or pixels apart.
LAG = 4
MIN_PAIRS, MAX_PAIRS = 1000, 8000
# The noise that breaks ties before ranking, in standard deviations of the signal.
DITHER = 0.1
# The highest total degree of the polynomials that are correlated.
DEGREE = 4


@dataclass(frozen=True, eq=False)
class DependenceTest:
    """Pairs of neighbouring samples and a dither that breaks ties, shared by all models."""

    pairs: np.ndarray  # (2, k)
    dither: np.ndarray  # (n, 2, k)

    def scores(self, sources: np.ndarray) -> np.ndarray:
        """The dependence (n, n) of each pair i < j of the sources (n, samples).

        It is the sum of squared canonical correlations between polynomials of the two sources'
        values and increments.
        """
        values, neighbour_values = sources[:, self.pairs[0]], sources[:, self.pairs[1]]
        # Each source has two variables, the sum and the difference of a pair of samples.
        variables = np.stack([values + neighbour_values, values - neighbour_values], axis=1)
        variables /= variables.std(2, keepdims=True) + 1e-12
        variables = variables + self.dither
        bases = [orthonormal(legendre_products(ranks(pair), DEGREE)) for pair in variables]
        stacked = np.vstack(bases)
        starts = np.cumsum([0] + [len(basis) for basis in bases[:-1]])
        squared_correlations = (stacked @ stacked.T).astype(float) ** 2
        # Summing each block of this matrix gives the score of one pair of sources.
        row_sums = np.add.reduceat(squared_correlations, starts)
        return np.triu(np.add.reduceat(row_sums, starts, axis=1), 1)


def dependence_test(n: int, mixtures: Mixtures, rng: np.random.Generator) -> DependenceTest:
    """Draw the pairs of samples on which sets of n sources will be scored."""
    layout, positions = mixtures.layout, mixtures.blocks.positions.ravel()
    lag, indices = min(LAG, max(layout.block) // 2), np.arange(len(positions))[None]
    along_axes = [
        offset for offset in layout.offsets((lag,)) if offset in ((0, 0, lag), (0, lag, 0))
    ]
    by_offset = [np.reshape(lagged_pair(indices, layout, offset), (2, -1)) for offset in along_axes]
    steps = [rows * layout.grid[2] + columns for _, rows, columns in along_axes]
    pairs = np.hstack(by_offset)
    expected_steps = np.repeat(steps, [offset_pairs.shape[1] for offset_pairs in by_offset])
    true_neighbours = positions[pairs[1]] - positions[pairs[0]] == expected_steps
    # Gaps in a block are filled with copies of a nearby sample. Pairs that include a copy are left
    # out, because they make all the sources constant at once, which looks like dependence.
    if np.count_nonzero(true_neighbours) >= MIN_PAIRS:
        pairs = pairs[:, true_neighbours]
    pairs = pairs[:, np.sort(rng.permutation(pairs.shape[1])[:MAX_PAIRS])]
    return DependenceTest(pairs, DITHER * rng.standard_normal((n, *pairs.shape)))


def roughness_increase(sources: np.ndarray, mixtures: Mixtures) -> float:
    """How much variance the model turned from structured signal into white noise.

    The unit is the variance of one source, and `sources` (n, samples) must be standardised.
    White noise is independent, so a model can lower its dependence score by flattening the subject
    and amplifying the noise of the background.
    """
    layout = mixtures.layout
    after, before = (
        semivariances(rows, layout, layout.offsets()[0]).mean(1).sum()
        for rows in (sources, mixtures.white)
    )
    return float(after - before)


def lost_variance(sources: np.ndarray, white: np.ndarray) -> float:
    """The fraction of the mixtures' variance that cannot be recovered from the sources.

    Under an invertible model, nearest neighbours in source space are also close in mixture space.
    Harmonics and maps that fold the space can be very independent, but fail this test.
    """
    from scipy.spatial import KDTree

    # The arcsinh compresses the tails, where the wide gaps between samples would dominate.
    sources, white = (np.arcsinh(subsample(rows, 2000)) for rows in (sources, white))
    distances, neighbours = KDTree(sources.T).query(sources.T, k=[2])
    excess = ((white - white[:, neighbours[:, 0]]) ** 2).sum(0) - distances[:, 0] ** 2
    return max(float(excess.mean() / (2 * white.var(1).sum())), 0)


def ranks(rows: np.ndarray) -> np.ndarray:
    """Each row's ranks, spread evenly from −1 to 1."""
    ranked = np.empty(rows.shape, np.float32)
    levels = np.linspace(-1, 1, rows.shape[1], dtype=np.float32)
    np.put_along_axis(ranked, rows.argsort(axis=1), levels[None], axis=1)
    return ranked


def legendre_products(rows: np.ndarray, degree: int) -> np.ndarray:
    """Products of Legendre polynomials of the rows, of total degree 1 to `degree`."""
    polynomials = legvander(rows, degree).transpose(0, 2, 1)
    return np.array(
        [
            np.prod([polynomials[row, order] for row, order in Counter(factors).items()], axis=0)
            for total_degree in range(1, degree + 1)
            for factors in combinations_with_replacement(range(len(rows)), total_degree)
        ]
    )


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis, as rows, for the span of the centred rows."""
    rows = rows - rows.mean(1, keepdims=True)
    eigenvalues, eigenvectors = np.linalg.eigh((rows @ rows.T).astype(float))
    is_significant = eigenvalues > 1e-6 * eigenvalues[-1]
    whitening = eigenvectors[:, is_significant] / np.sqrt(eigenvalues[is_significant])
    return whitening.T.astype(rows.dtype) @ rows
