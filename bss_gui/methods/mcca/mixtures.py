"""Whitening the sampled mixtures by principal component analysis, and simple statistics of them."""

from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.core.progress import report_progress, tracked
from bss_gui.methods.models.affine import AffineMap
from bss_gui.methods.sampling.blocks import BlockLayout, Blocks, semivariances

MAX_COMPONENTS = 2 * MAX_SOURCES  # Those beyond the sources are needed to find the noise floor.
# The correlation matrix is summed in parts of this many multiplications, to report progress.
PRODUCTS_AT_ONCE = 1 << 31
# A singular value below this fraction of the largest may be float32 rounding error.
RANK_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Blocks of samples with their whitened principal components."""

    blocks: Blocks
    white: np.ndarray  # (components, samples): the leading components, block after block.
    whitening: AffineMap  # From the channels to `white`.
    loadings: np.ndarray  # (channels, components): each channel's correlation with `white`.
    deviations: np.ndarray  # The standard deviation of each channel, which is 0 for a constant one.
    spectrum: np.ndarray  # The singular values, relative to the largest.

    @property
    def layout(self) -> BlockLayout:
        return self.blocks.layout

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.spectrum > RANK_TOLERANCE))

    def reduced(self, n: int) -> "Mixtures":
        """Keep only the n leading components."""
        whitening = AffineMap(self.whitening.mean, self.whitening.matrix[:n])
        loadings = self.loadings[:, :n]
        return replace(self, white=self.white[:n], whitening=whitening, loadings=loadings)

    def first(self, n_samples: int) -> "Mixtures":
        """Keep about `n_samples`. The blocks are shuffled, so the first ones are a fair sample."""
        size = self.layout.block_size
        count = max(n_samples // size, 4)
        blocks = self.blocks.picked(slice(count))
        return replace(self, blocks=blocks, white=self.white[:, : count * size])

    def halves(self) -> list["Mixtures"]:
        """Split the blocks in two without whitening again, so each half is only nearly white."""
        halves = self.blocks.halves()
        whites = np.split(self.white, [halves[0].positions.size], axis=1)
        return [replace(self, blocks=b, white=w) for b, w in zip(halves, whites, strict=True)]


def whitened(blocks: Blocks) -> Mixtures:
    """The principal components of the standardised channels, each scaled to a variance of 1."""
    report_progress(0, "Whitening")
    x = blocks.samples
    varies = np.ptp(x, axis=1) > 0
    if not varies.any():
        raise BssError(
            "Every channel is constant in the fitted region, so there is nothing to separate. "
            "Check the data, the mask and the time range."
        )
    mean = x.mean(1)
    x = x - mean[:, None]
    deviations = np.sqrt(np.einsum("ij,ij->i", x, x) / x.shape[1]) * varies
    gains = np.divide(1, deviations, out=np.zeros_like(mean), where=varies)
    x *= gains[:, None]
    correlations = np.zeros((len(x), len(x)))
    pieces = np.array_split(x, len(x) * x.size // PRODUCTS_AT_ONCE + 1, axis=1)
    for piece in tracked(pieces, "Whitening"):
        correlations += piece @ piece.T / x.shape[1]
    report_progress(0.3, "Whitening")
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    report_progress(0.6, "Whitening")
    singular_values, eigenvectors = np.sqrt(np.maximum(eigenvalues[::-1], 0)), eigenvectors[:, ::-1]
    spectrum = singular_values / singular_values[0]
    n_components = min(np.count_nonzero(spectrum > RANK_TOLERANCE), MAX_COMPONENTS)
    eigenvectors, scales = eigenvectors[:, :n_components], singular_values[:n_components]
    # An eigenvector's sign is arbitrary. Fixing it by skewness makes the fit independent of the
    # channel order.
    white = (eigenvectors / scales).T @ x
    signs = np.where(np.einsum("ij,ij,ij->i", white, white, white) < 0, -1, 1)
    white *= signs[:, None]
    eigenvectors = eigenvectors * signs
    whitening = AffineMap(mean, (eigenvectors / scales).T * gains)
    return Mixtures(blocks, white, whitening, eigenvectors * scales, deviations, spectrum)


def autocovariances(rows: np.ndarray, layout: BlockLayout) -> np.ndarray:
    """Each row's largest absolute autocovariance over the shortest lags (0 for white noise)."""
    by_lag = [semivariances(rows, layout, offset).mean(1) for offset in layout.offsets()[:4]]
    return np.abs(rows.var(1) - by_lag).max(0)


def kurtoses(rows: np.ndarray) -> np.ndarray:
    """The excess kurtosis of rows of mean 0: 0 for noise, and high for beats, blinks or speech."""
    squares = rows * rows
    return np.vecdot(squares, squares) / rows.shape[1] / (squares.mean(1) ** 2 + 1e-300) - 3
