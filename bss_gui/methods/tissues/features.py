"""From images to features: scanner gains, standardisation, PCA and denoising."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.parallel import in_threads
from bss_gui.methods.tissues import spatial
from bss_gui.methods.tissues.images import STATISTICS_VOXELS, MaskedImages

# The cost of a mixture grows with the square of this, and further components are mostly noise.
MAX_FEATURES = 6
# This halves the noise of 1 mm voxels. More would merge the cortex with its neighbours.
DENOISING_MM = 0.7
# A voxel that smoothing would change by this many times the median change lies at an edge, and is
# smoothed less. Mixed intensities would otherwise form a halo around a sharp lesion.
EDGE_LIMIT = 7
FEATURE_LIMIT = 12.0  # In standard deviations. It keeps a hot voxel from dominating its neighbours.


@dataclass(frozen=True, eq=False)
class FeatureTransform:
    """Features are `axes @ ((values / gains - centre) * weights)`, with each subject's gains."""

    shared_gain: bool  # A series from one acquisition has one gain for all its channels.
    centre: np.ndarray  # (channels,)
    weights: np.ndarray  # (channels,); zero for a channel that carries no information.
    axes: np.ndarray  # (features, channels), with orthonormal rows.

    @classmethod
    def fit(cls, images: MaskedImages, fit_mask: np.ndarray, shared_gain: bool) -> Self:
        sample = images.sample(fit_mask) / _gains(images, shared_gain)[:, None]
        finite = np.isfinite(sample)
        present = finite.any(1)
        sample = np.where(finite, sample, 0)[:, finite[present].all(0)]
        if not sample.size:
            raise BssError("The contrasts have no voxels in common. Leave out the smallest one.")
        sample = winsorise(sample)
        centre, spread = sample.mean(1), sample.std(1)
        used = spread > 1e-5 * np.abs(centre)
        if not used.any():
            raise BssError("All voxels have the same intensity, so there are no tissues to find.")
        # Different contrasts have unrelated units, whereas a series has the same noise throughout.
        weights = used / (spread.max() if shared_gain else np.where(used, spread, 1))
        axes = np.eye(len(used))[used]
        if len(axes) > MAX_FEATURES or shared_gain:
            variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(axes * weights @ sample)))
            axes = vectors.T[::-1][:MAX_FEATURES] @ axes
            weights *= np.sqrt(len(axes) / variances[::-1][:MAX_FEATURES].sum())
        return cls(shared_gain, centre, weights, axes)

    def standardise(self, values: np.ndarray, gain: float, channel: int) -> np.ndarray:
        scaled = np.multiply(values, self.weights[channel] / gain, dtype=np.float32)
        scaled -= np.float32(self.centre[channel] * self.weights[channel])
        return scaled

    def apply(self, images: MaskedImages) -> tuple[np.ndarray, np.ndarray]:
        """Denoised features (features, *box shape), and the voxels that have every channel.

        Features are zero at all other voxels.
        """
        used, gains = np.flatnonzero(self.weights).tolist(), self.gains(images)
        complete = images.mask.copy()
        features = np.zeros((len(self.axes), *complete.shape), np.float32)

        def project(slab: slice) -> None:
            for channel in used:
                complete[slab] &= np.isfinite(images.values[channel, slab])
            for channel in used:
                image = np.where(complete[slab], images.values[channel, slab], 0)
                image = self.standardise(image, gains[channel], channel) * complete[slab]
                for index in np.flatnonzero(self.axes[:, channel]):
                    features[index, slab] += np.float32(self.axes[index, channel]) * image
            np.clip(features[:, slab], -FEATURE_LIMIT, FEATURE_LIMIT, out=features[:, slab])

        spatial.for_each_slab(project, complete.shape, "Standardising the contrasts")
        _denoise(features, complete, images.spacing)
        return features, complete

    def gains(self, images: MaskedImages) -> np.ndarray:
        """The scanner gain of each channel in these images, which may be of any subject."""
        return _gains(images, self.shared_gain)


def _denoise(features: np.ndarray, mask: np.ndarray, spacing: np.ndarray) -> None:
    """Smooth each feature in place within the mask, except at sharp edges."""
    sigmas = DENOISING_MM / spacing
    normaliser = spatial.masked_normaliser(mask, sigmas)
    probes = spatial.sample_voxels(mask, STATISTICS_VOXELS, np.random.default_rng(0))

    def denoise(feature: np.ndarray) -> None:
        change = spatial.smooth(feature, sigmas)
        change *= normaliser
        change -= feature
        typical = float(np.median(np.abs(change.take(probes)))) if probes.size else 0
        for slab in spatial.slabs(mask.shape):
            edges = np.square(change[slab] / (EDGE_LIMIT * typical + 1e-6))
            feature[slab] += change[slab] / (1 + edges * edges)

    in_threads(denoise, list(features), "Denoising the contrasts")


def winsorise(sample: np.ndarray) -> np.ndarray:
    """Clip the extremes of each row, so that a few hot voxels cannot inflate its variance."""
    low, high = np.quantile(sample, [0.001, 0.999], axis=1, keepdims=True, method="nearest")
    return np.clip(sample, low, high)


def _gains(images: MaskedImages, shared: bool) -> np.ndarray:
    """Each channel's mean magnitude, winsorised so that a bright lesion barely changes it."""
    gains = np.zeros(len(images.values))
    for channel, row in enumerate(np.abs(images.sample(images.mask))):
        if (positive := row[np.isfinite(row) & (row > 0)]).size:
            gains[channel] = np.minimum(positive, np.percentile(positive, 80)).mean()
    if shared:
        gains[:] = gains.mean()
    return np.where(gains > 0, gains, 1.0)
