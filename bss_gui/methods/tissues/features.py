"""From images to features: foreground, scanner gains, standardisation, PCA and denoising."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.parallel import in_threads
from bss_gui.methods.tissues import spatial

# The cost of a mixture grows with the square of this, and further components are mostly noise.
MAX_FEATURES = 6
# This halves the noise of 1 mm voxels. More would merge the cortex with its neighbours.
DENOISING_MM = 0.7
# A voxel that smoothing would change by this many times the median change lies at an edge, and is
# smoothed less. Mixed intensities would otherwise form a halo around a sharp lesion.
EDGE_LIMIT = 7
# The noise in air stays below this share of the bright tissues in a usable scan.
FOREGROUND_FRACTION = 0.1
# Noise is rarely exactly zero, so an image with this share of zeros has been masked.
MASKED_FRACTION = 0.25
STATISTICS_VOXELS = 30_000  # This gives means and spreads to better than 1%.
FEATURE_LIMIT = 12.0  # In standard deviations. It keeps a hot voxel from dominating its neighbours.


@dataclass(frozen=True, eq=False)
class MaskedImages:
    """Validated images, cropped to the bounding box of the voxels that are to be classified."""

    values: np.ndarray  # (channels, *box shape)
    mask: np.ndarray  # (*box shape)
    spacing: np.ndarray
    box: tuple[slice, ...]
    grid: tuple[int, ...]  # The shape before cropping.

    @classmethod
    def from_arrays(
        cls, values: np.ndarray, mask: np.ndarray | None, spacing: spatial.Spacing
    ) -> Self:
        values = np.asarray(values)
        if values.ndim not in (3, 4) or not values.size:
            raise BssError("Tissue maps need 2-D or 3-D images, shaped (channels, *grid).")
        grid = values.shape[1:]
        mask = _foreground(values) if mask is None else as_mask(mask, grid, "mask")
        measured = np.zeros(grid, bool)
        for channel in values:
            measured |= np.isfinite(channel)
        mask = mask & measured
        if not mask.any():
            raise BssError("There are no voxels with signal to classify. Check images and mask.")
        box = spatial.bounding_box(mask)
        sizes = spatial.effective_spacing(spacing, grid)
        index: tuple[slice, ...] = (slice(None), *box)
        return cls(values[index], np.ascontiguousarray(mask[box]), sizes, box, grid)

    def crop(self, mask: np.ndarray, name: str) -> np.ndarray:
        """The part of another mask on the full grid that lies in the subject."""
        return as_mask(mask, self.grid, name)[self.box] & self.mask

    def fit_region(self, fit_mask: np.ndarray | None) -> np.ndarray:
        """The cropped voxels to learn from, which are all of them if there is no fit mask."""
        region = self.mask if fit_mask is None else self.crop(fit_mask, "fit mask")
        if not region.any():
            raise BssError(
                "The fit mask contains no voxels of the subject. Choose a larger region."
            )
        return region

    def sample(self, mask: np.ndarray) -> np.ndarray:
        """Values (channels, voxels) from all over a cropped mask; the same ones on every call."""
        indices = spatial.sample_voxels(mask, STATISTICS_VOXELS, np.random.default_rng(0))
        return self.values_at(indices).astype(float)

    def values_at(self, indices: np.ndarray) -> np.ndarray:
        """Values (channels, voxels) at flat indices into the box."""
        voxels = np.unravel_index(indices, self.mask.shape)
        return np.array([channel[voxels] for channel in self.values])

    def positions(self, indices: np.ndarray) -> np.ndarray:
        """Coordinates (axes, voxels) in mm on the full grid, for flat indices into the box."""
        corner = np.array([[extent.start] for extent in self.box])
        voxels = np.array(np.unravel_index(indices, self.mask.shape)) + corner
        return np.multiply(voxels, self.spacing[:, None], dtype=np.float32)


def as_mask(mask: np.ndarray, grid: tuple[int, ...], name: str) -> np.ndarray:
    if np.shape(mask) != grid:
        raise BssError(f"The {name} has shape {np.shape(mask)}, but the images have shape {grid}.")
    return np.asarray(mask, bool)


def _foreground(values: np.ndarray) -> np.ndarray:
    """The voxels with signal, including dark tissue that they enclose within a slice."""
    from scipy import ndimage

    grid = values.shape[1:]
    stride = (int(np.prod(grid)) // 100_000) | 1
    probes = np.abs(values.reshape(len(values), -1)[:, ::stride], dtype=np.float32)
    levels = [_high_level(row) for row in probes]
    is_stripped = ((probes == 0).mean(1) > MASKED_FRACTION).all()

    def brightness(images: np.ndarray) -> np.ndarray:
        """The mean over the measured channels of the magnitude, relative to the channel's level."""
        total, counts = np.zeros((2, *images.shape[1:]), np.float32)
        for image, level in zip(images, levels, strict=True):
            finite = np.isfinite(image)
            total += np.abs(np.where(finite, image, 0), dtype=np.float32) / level
            counts += finite
        return total / np.maximum(counts, 1)

    threshold = FOREGROUND_FRACTION * _high_level(brightness(probes))
    volumes = values.reshape(len(values), -1, *grid[-2:])
    foreground = np.empty(volumes.shape[1:], bool)

    def fill(slab: slice) -> None:
        signal = brightness(volumes[:, slab])
        dark = signal <= threshold
        if is_stripped:
            # Contrasts that were skull-stripped separately disagree at the rim, which is no tissue.
            dark |= (volumes[:, slab] == 0).any(0)
        for plane in dark:
            regions = ndimage.label(np.pad(plane, 1, constant_values=True))[0]
            plane[...] = regions[1:-1, 1:-1] == regions[0, 0]
        foreground[slab] = ~dark & (signal > 0)

    spatial.for_each_slab(fill, foreground.shape, "Finding the subject")
    return foreground.reshape(grid)


def _high_level(magnitudes: np.ndarray) -> float:
    """A maximum that ignores outliers and zero padding."""
    positive = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
    return float(np.percentile(positive, 99)) if positive.size else 1.0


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
        # Unlike contrasts have unrelated units, whereas a series has the same noise throughout.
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
