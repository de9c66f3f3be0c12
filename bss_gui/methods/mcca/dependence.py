"""Blind measures for comparing candidate models: dependence, roughness and invertibility."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial.legendre import legvander

from bss_gui.methods.arrays import subsample
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.sampling.blocks import lagged_pair, semivariances

# The test uses at most `PAIRS` pairs of samples, which lie `LAG` samples apart.
PAIRS = 8000
MIN_PAIRS = 1000
LAG = 4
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
        sums_and_differences = np.stack(
            [values + neighbour_values, values - neighbour_values], axis=1
        )
        sums_and_differences /= sums_and_differences.std(2, keepdims=True) + 1e-12
        bases = [
            orthonormal(legendre_products(ranks(pair), DEGREE))
            for pair in sums_and_differences + self.dither
        ]
        stacked = np.vstack(bases)
        starts = np.cumsum([0] + [len(basis) for basis in bases[:-1]])
        squared_correlations = (stacked @ stacked.T).astype(float) ** 2
        # Summing each block of this matrix gives the score of one pair of sources.
        return np.triu(
            np.add.reduceat(np.add.reduceat(squared_correlations, starts), starts, axis=1), 1
        )


def dependence_test(n: int, mixtures: Mixtures, rng: np.random.Generator) -> DependenceTest:
    """Draw the pairs of samples on which sets of n sources will be scored."""
    layout, positions = mixtures.layout, mixtures.blocks.positions.ravel()
    pairs_by_offset, is_adjacent_by_offset = [], []
    for offset in layout.offsets((min(LAG, max(layout.block) // 2),)):
        slices, rows, columns = offset
        # Only offsets along a row or a column are used, and none across slices or diagonals.
        if not (slices or (rows and columns)):
            pairs = np.reshape(
                lagged_pair(np.arange(len(positions))[None], layout, offset), (2, -1)
            )
            pairs_by_offset.append(pairs)
            is_adjacent_by_offset.append(
                np.diff(positions[pairs], axis=0)[0] == rows * layout.grid[2] + columns
            )
    pairs, true_neighbours = np.hstack(pairs_by_offset), np.concatenate(is_adjacent_by_offset)
    # Samples that were copied into gaps make all sources constant together, which looks like
    # dependence.
    if np.count_nonzero(true_neighbours) >= MIN_PAIRS:
        pairs = pairs[:, true_neighbours]
    pairs = pairs[:, np.sort(rng.permutation(pairs.shape[1])[:PAIRS])]
    return DependenceTest(pairs, DITHER * rng.standard_normal((n, *pairs.shape)))


def roughness_increase(sources: np.ndarray, mixtures: Mixtures) -> float:
    """How much variance the model turned from structured signal into white noise, in sources.

    White noise is independent, so a model can cheat by flattening the subject and amplifying the
    noise of the background.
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

    # Without compression, the gaps between the few largest samples would dominate.
    sources, white = (np.arcsinh(subsample(rows, 2000)) for rows in (sources, white))
    distances, neighbours = KDTree(sources.T).query(sources.T, k=[2])
    mixture_distances_squared = ((white - white[:, neighbours[:, 0]]) ** 2).sum(0)
    return max(
        float((mixture_distances_squared - distances[:, 0] ** 2).mean() / (2 * white.var(1).sum())),
        0,
    )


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
    return (eigenvectors[:, is_significant] / np.sqrt(eigenvalues[is_significant])).T.astype(
        rows.dtype
    ) @ rows
