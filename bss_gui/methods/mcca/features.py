"""The reduced kernel feature space: the whitened mixtures stacked on whitened kernel features."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bss_gui.methods.arrays import subsample
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.settings import KernelMccaSettings
from bss_gui.methods.models.kernel import Kernel, KernelModel, gaussian_kernel, polynomial_kernel

# The families of candidate models, in order of increasing flexibility. A post-nonlinear model is a
# linear mixing followed by a distortion of each channel. The last three use kernel spaces of
# increasing resolution.
FAMILIES = LINEAR, POST_NONLINEAR, KERNEL, NARROW, FINE = range(5)

# Nonlinear models are fitted to about this many samples, which bounds time and memory.
KERNEL_SAMPLES = 24_576
# The kernel's centres are chosen among this many random samples.
CENTRE_POOL = 3000
# Kernel PCA uses the Gram matrix of this many samples.
KPCA_LANDMARKS = 300
# The number of basis functions for each channel of a post-nonlinear model.
KNOTS = 12
# Directions below this fraction of the largest variance are dropped. 1e-3 would lose accuracy.
POWER_CUT_OFF = 1e-8
BLOCK_SAMPLES = 2048  # Features are computed for this many samples at a time.


class Resolution(NamedTuple):
    """How finely a kernel space resolves the mixtures."""

    width: float  # Relative to the kernel width in the settings.
    features_per_source: int
    max_features: int
    samples_per_feature: int


RESOLUTIONS = {
    KERNEL: Resolution(1, 20, 60, 25),
    NARROW: Resolution(0.3, 30, 60, 25),
    FINE: Resolution(0.17, 60, 120, 20),
}


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Whitened features `z = transform @ [u, kernel(u)] + shift` of the whitened mixtures `u`.

    The first n rows of z are linear in u. A model is a set of rows (n, d) that multiply z.
    """

    mixtures: Mixtures
    kernel: Kernel
    transform: np.ndarray
    shift: np.ndarray
    z: np.ndarray  # (d, samples), float32
    spectrum: np.ndarray  # The relative singular values of the nonlinear features, for display.

    @property
    def n(self) -> int:
        return len(self.mixtures.white)

    def rows_for(self, signals: np.ndarray) -> np.ndarray:
        """The least-squares rows whose product with z approximates the signals (..., samples)."""
        return (signals - signals.mean(-1, keepdims=True)) @ self.z.T / self.z.shape[1]

    def gradients(self, sample_indices: np.ndarray) -> np.ndarray:
        """dz/du at these samples, as (d, n, k)."""
        u = self.mixtures.white[:, sample_indices]
        return np.ascontiguousarray(self.model(np.eye(len(self.z))).jacobians(u), np.float32)

    def refitted_to(self, mixtures: Mixtures) -> "FeatureSpace":
        """The same kernel features, whitened again on other samples in the same coordinates."""
        basis = self.transform[self.n :, self.n :]
        return space_of(mixtures, self.kernel, basis if len(basis) else None)

    def model(self, rows: np.ndarray) -> KernelModel:
        """The model whose sources are `rows @ z`."""
        whitening = self.mixtures.whitening
        return KernelModel(whitening, self.kernel, rows @ self.transform, rows @ self.shift)


def kernel_space(
    mixtures: Mixtures, settings: KernelMccaSettings, rng: np.random.Generator, family: int
) -> FeatureSpace:
    """The kernel space for a family of models. NARROW and FINE have more and narrower features."""
    n, n_samples = mixtures.white.shape
    resolution = RESOLUTIONS[family if settings.kernel == "gaussian" else KERNEL]
    dimension = settings.dimension or min(
        resolution.features_per_source * n,
        resolution.max_features,
        n_samples // resolution.samples_per_feature,
    )
    candidate_centres = mixtures.white[:, rng.permutation(n_samples)[:CENTRE_POOL]].T
    dimension = min(dimension, len(candidate_centres) // 2)
    if settings.basis == "kpca":
        centres = candidate_centres[:KPCA_LANDMARKS]
    else:
        centres = _farthest_points(candidate_centres, dimension)
        if settings.basis == "kmeans":
            from scipy.cluster.vq import kmeans

            centres = kmeans(candidate_centres, centres, thresh=1e-3)[0]
    # Distances between whitened samples grow as √n, so the default width does too.
    width = (settings.kernel_width or 1.2 * math.sqrt(n)) * resolution.width
    if settings.kernel == "gaussian":
        kernel = gaussian_kernel(centres, width)
    else:
        kernel = polynomial_kernel(centres, width, settings.kernel_degree)
    basis = _principal_axes(kernel, centres, dimension) if settings.basis == "kpca" else None
    return space_of(mixtures, kernel, basis)


def additive_space(mixtures: Mixtures) -> FeatureSpace:
    """The space of post-nonlinear models: smooth spline-like functions of single channels."""
    loadings = mixtures.loadings[mixtures.deviations > 0]
    channels = loadings @ subsample(mixtures.white)
    quantiles = np.quantile(channels, np.linspace(0.001, 0.999, KNOTS), axis=1)
    low, high = np.minimum(quantiles[0], -0.5), np.maximum(quantiles[-1], 0.5)
    # Quantile knots follow a saturating sensor's crowded samples, and uniform ones separate ties.
    knots = (0.8 * quantiles + 0.2 * np.linspace(low, high, KNOTS)).T
    knot_spacings = np.gradient(knots, axis=1).ravel()
    directions = np.repeat(loadings, KNOTS, axis=0) / knot_spacings[:, None]
    return space_of(mixtures, Kernel("additive", directions, -knots.ravel() / knot_spacings))


def channel_bases(space: FeatureSpace) -> np.ndarray:
    """Orthonormal rows (channels, functions, d) for each channel, the linear function first."""
    mixtures = space.mixtures
    channels = mixtures.loadings[mixtures.deviations > 0] @ mixtures.white
    curves = space.kernel.values(mixtures.white).reshape(space.n, KNOTS, -1)
    raw = np.concatenate([channels[:, None], curves], axis=1)
    return np.linalg.qr(space.rows_for(raw).mT)[0].mT


def _farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling of the rows of `points`, starting nearest to the origin."""
    chosen = [int((points**2).sum(1).argmin())]
    distances = np.full(len(points), np.inf)
    columns = np.ascontiguousarray(points.T)
    while len(chosen) < count:
        distances = np.minimum(distances, ((columns - columns[:, chosen[-1:]]) ** 2).sum(0))
        chosen.append(int(distances.argmax()))
    return points[chosen]


def _principal_axes(kernel: Kernel, landmarks: np.ndarray, count: int) -> np.ndarray:
    """Kernel PCA: the leading eigenvectors of the centred Gram matrix, as rows (equation 22)."""
    gram = kernel.values(landmarks.T)
    gram -= gram.mean(0)
    gram -= gram.mean(1, keepdims=True)
    return np.linalg.eigh(gram)[1].T[::-1][:count]


def space_of(mixtures: Mixtures, kernel: Kernel, basis: np.ndarray | None = None) -> FeatureSpace:
    """Regress the mixtures out of the kernel features (in `basis`, if given), and whiten them."""
    u = mixtures.white
    n, n_samples = u.shape
    features = np.empty((n + len(kernel.offsets), n_samples))
    features[:n] = u
    for start in range(0, n_samples, BLOCK_SAMPLES):
        block = slice(start, start + BLOCK_SAMPLES)
        features[n:, block] = kernel.values(u[:, block])
    mean = features.mean(1)
    features -= mean[:, None]
    covariance = features @ features.T / n_samples

    identity = np.eye(len(features))
    linear = _whitening_rows(identity[:n], covariance, 1e-12)[0]
    nonlinear = identity[n:] if basis is None else basis @ identity[n:]
    nonlinear = nonlinear - nonlinear @ covariance @ linear.T @ linear
    nonlinear, spectrum = _whitening_rows(nonlinear, covariance, POWER_CUT_OFF)
    transform = np.vstack([linear, nonlinear])
    z = (transform @ features).astype(np.float32)
    return FeatureSpace(mixtures, kernel, transform, -transform @ mean, z, spectrum)


def _whitening_rows(
    rows: np.ndarray, covariance: np.ndarray, cut_off: float
) -> tuple[np.ndarray, np.ndarray]:
    """Combinations of `rows` that whiten the features, and all the relative singular values."""
    eigenvalues, eigenvectors = np.linalg.eigh(rows @ covariance @ rows.T)
    eigenvalues, eigenvectors = eigenvalues[::-1], eigenvectors.T[::-1]
    # Features that are linear on this data leave only rounding error, which must not set the scale.
    largest = max(eigenvalues[0], 1e-5 * covariance.diagonal().max())
    is_significant = eigenvalues > cut_off * largest
    whitening = eigenvectors[is_significant] / np.sqrt(eigenvalues[is_significant, None])
    return whitening @ rows, np.sqrt(np.maximum(eigenvalues / largest, 0))
