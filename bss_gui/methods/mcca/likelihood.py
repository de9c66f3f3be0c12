"""The objective of refinement: a negative log-likelihood of the sources' time-frequency power.

A cell is one band of the DCT of one block. With v the power of source i in cell c, and D the
determinant of the map's Jacobian at sample t, the value is

    ½ Σ_i Σ_c w_c log v_ic  −  Σ_t w_t asinh(D_t / 0.1)

The second term rewards invertible maps, which keeps a source's harmonics out. For linear maps it
is the plain log |D|: the D of many sources is far below 0.1, where asinh would let them merge.

The weights w_c and w_t each sum to 1, and are small where the power is low. DCT is the discrete
cosine transform. In array shapes, d counts features, n sources, and k the samples with a Jacobian.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.methods.mcca.features import FeatureSpace
from bss_gui.methods.sampling.blocks import BlockLayout

# This is added to each cell's power, so that the logarithm of a silent cell stays finite.
POWER_FLOOR = 1e-5
QUIET_POWER = 0.05  # Time-frequency cells with less power than this are down-weighted.
# The 0.1 of the formula above. For a much larger D, asinh acts as a logarithm.
SOFT_DETERMINANT = 0.1
# The second term is estimated from at most this many samples.
JACOBIAN_SAMPLES = 6144


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The objective for d features and n sources, as a function of the unmixing rows (n, d)."""

    coefficients: np.ndarray  # (d, samples): the DCT of each block of the features.
    bands: np.ndarray  # (block size, bands): 1 where a coefficient lies in a band.
    cell_weights: np.ndarray  # (blocks, bands)
    gradients: np.ndarray  # (d, n, k): the features' gradients at some of the samples.
    sample_weights: np.ndarray  # (k,)
    determinant_sign: int = 1  # The sign that D should have.
    pooling: float = 0.0  # The fraction of a band's mean power that is added to each of its cells.
    softness: float = SOFT_DETERMINANT  # Below this size, D can change sign without a barrier.

    def __call__(self, rows: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and its gradient, for unit rows (n, d)."""
        spectra = _matmul_float32(rows, self.coefficients)
        powers = self._powers(spectra)
        cofactors, determinants = self.jacobian_terms(rows)
        weights = self.determinant_sign * self.sample_weights
        value = (self.cell_weights * np.log(powers)).sum(dtype=float) / 2
        value -= (weights * np.arcsinh(determinants / self.softness)).sum(dtype=float)
        weighted_cofactors = cofactors * (weights / np.hypot(determinants, self.softness))
        gradient = _matmul_float32(spectra * self._precisions(powers), self.coefficients.T)
        flat_gradients = self.gradients.reshape(rows.shape[1], -1)
        gradient -= _matmul_float32(weighted_cofactors.reshape(len(rows), -1), flat_gradients.T)
        return float(value), gradient

    def jacobian_terms(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cofactors (n, n, k) and determinants (k,) of the Jacobians of the map `rows`."""
        flat = _matmul_float32(rows, self.gradients.reshape(rows.shape[1], -1))
        return cofactors_of(flat.reshape(len(rows), len(rows), -1))

    def curvature(
        self, row: np.ndarray, cofactors: np.ndarray, determinants: np.ndarray
    ) -> np.ndarray:
        """An approximate Hessian (d, d) for one row, given its cofactors and the determinants D."""
        precisions = self._precisions(self._powers(_matmul_float32(row[None], self.coefficients)))
        scaled = self.coefficients * np.sqrt(precisions)
        weights = np.sqrt(self.sample_weights / (determinants**2 + self.softness))
        projected = np.einsum("djk,jk->dk", self.gradients, cofactors * weights)
        return (scaled @ scaled.T + projected @ projected.T).astype(float)

    def _powers(self, spectra: np.ndarray) -> np.ndarray:
        cell_powers = _cell_powers(spectra, self.bands)
        return cell_powers + (POWER_FLOOR + self.pooling * cell_powers.mean(1, keepdims=True))

    def _precisions(self, powers: np.ndarray) -> np.ndarray:
        """Twice the objective's derivative with respect to the square of each DCT coefficient."""
        fractions = self.cell_weights / (powers * self.bands.sum(0))
        fractions += self.pooling * fractions.mean(1, keepdims=True)
        return (fractions.reshape(-1, fractions.shape[2]) @ self.bands.T).reshape(len(powers), -1)


def linear_likelihood(white: np.ndarray, layout: BlockLayout) -> Likelihood:
    """The objective for linear maps, which have one Jacobian. A tiny softness gives log |D|."""
    identity = np.eye(len(white))[:, :, None]
    return Likelihood(*_cells(white, len(white), layout), identity, np.ones(1), softness=1e-100)


def kernel_likelihood(space: FeatureSpace, rng: np.random.Generator) -> Likelihood:
    """The objective for nonlinear maps, whose Jacobian differs from sample to sample."""
    coefficients, bands, weights = _cells(space.z, space.n, space.mixtures.layout)
    # Neighbours have similar Jacobians, so a weighted subsample can represent them all.
    cumulative_weights = np.cumsum(np.repeat(weights.sum(1, dtype=float), len(bands)))
    quantiles = (np.arange(JACOBIAN_SAMPLES) + rng.random(JACOBIAN_SAMPLES)) / JACOBIAN_SAMPLES
    drawn = np.searchsorted(cumulative_weights, quantiles * cumulative_weights[-1])
    sample_indices, counts = np.unique(drawn, return_counts=True)
    sample_weights = (counts / counts.sum()).astype(np.float32)
    return Likelihood(coefficients, bands, weights, space.gradients(sample_indices), sample_weights)


def cofactors_of(jacobians: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cofactors (n, n, k) and determinants (k,) of matrices (n, n, k)."""
    if len(jacobians) == 2:
        (a, b), (c, d) = jacobians
        cofactors = np.array([[d, -c], [-b, a]])
    elif len(jacobians) == 3:
        next_rows, previous_rows = jacobians[[1, 2, 0]], jacobians[[2, 0, 1]]
        cofactors = next_rows[:, [1, 2, 0]] * previous_rows[:, [2, 0, 1]]
        cofactors -= next_rows[:, [2, 0, 1]] * previous_rows[:, [1, 2, 0]]
    else:
        # The small, arbitrary diagonal term keeps an exactly singular matrix invertible.
        stack = jacobians.transpose(2, 0, 1) + np.pi * 1e-9 * np.eye(len(jacobians))
        cofactors = (np.linalg.inv(stack).T * np.linalg.det(stack)).astype(jacobians.dtype)
    return cofactors, (jacobians[0] * cofactors[0]).sum(0)


def _matmul_float32(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    rows = rows.astype(np.float32, copy=False)
    if len(rows) > 3:
        return rows @ matrix
    # With so few rows, BLAS spends longer repacking the matrix than multiplying.
    return np.array([row @ matrix for row in rows])


def _cells(z: np.ndarray, n: int, layout: BlockLayout) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The DCT coefficients, band memberships and cell weights of `Likelihood`, for features z."""
    from scipy.fft import dctn

    _, rows, columns = layout.block
    tiles = z.astype(np.float32, copy=False).reshape(len(z), -1, rows, columns)
    coefficients = dctn(tiles, axes=(3,) if rows == 1 else (2, 3), norm="ortho").reshape(len(z), -1)
    labels = _signal_bands(columns) if rows == 1 else _tile_bands(rows, columns)
    bands = (labels[:, None] == np.unique(labels)).astype(np.float32)
    # Cells of low power contain mostly sensor noise, which does not follow the mixing model.
    squared_power = _cell_powers(coefficients[:n], bands).mean(0) ** 2
    weights = bands.sum(0) * squared_power / (squared_power + QUIET_POWER**2)
    return coefficients, bands, weights / weights.sum()


def _cell_powers(spectra: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """The mean power in each cell, as (rows, blocks, bands)."""
    sums = (spectra * spectra).reshape(-1, len(bands)) @ bands
    return (sums / bands.sum(0)).reshape(len(spectra), -1, bands.shape[1])


def _signal_bands(length: int) -> np.ndarray:
    """Band labels. Each band is a quarter as wide as its frequency, and at least 4 coefficients."""
    edges = [0]
    while edges[-1] < length:
        edges.append(edges[-1] + max(4, edges[-1] // 4))
    return np.searchsorted(edges[1:-2], np.arange(length), side="right")


def _tile_bands(rows: int, columns: int) -> np.ndarray:
    """Band labels for a 2-D DCT: its four quadrants, and a fifth for the lowest frequencies."""
    row_frequency, column_frequency = np.indices((rows, columns)).reshape(2, -1)
    quadrants = 2 * (2 * row_frequency >= rows) + (2 * column_frequency >= columns)
    return np.where((4 * row_frequency < rows) & (4 * column_frequency < columns), -1, quadrants)
