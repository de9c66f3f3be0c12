"""The images that are to be classified, and the rule that finds the subject in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.tissues import spatial

# The noise in air stays below this share of the bright tissues in a usable scan. If the image's
# border is brighter, the field of view lies within the body, and its dark voxels are tissue too.
FOREGROUND_FRACTION = 0.1
NOISE_FLOOR_FACTOR = 2  # Magnitude noise rarely exceeds its median by more than this factor.
# Noise is rarely exactly zero, so an image with this share of zeros has been masked.
MASKED_FRACTION = 0.25
MAX_SPECK_VOXELS = 4  # Noise in the air passes the threshold in specks up to this size.
PROBE_VOXELS = 100_000  # Enough for the 99th percentile of an image that is mostly air.
STATISTICS_VOXELS = 30_000  # This gives means and spreads to better than 1%.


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
    volumes = values.reshape(len(values), -1, *values.shape[-2:])
    probes = values.reshape(len(values), -1)[:, :: (values[0].size // PROBE_VOXELS) | 1]
    edges = volumes[:, :, [0, -1]], volumes[..., [0, -1]]
    border = np.hstack([edge.reshape(len(values), -1) for edge in edges])
    # Air is negative in standardised images and in CT, and is the zero of the intensity scale.
    zeros = [min(float(np.median(np.nan_to_num(row))), 0.0) for row in border]
    levels = [_high_level(np.abs(row - zero)) for row, zero in zip(probes, zeros, strict=True)]

    def brightness(images: np.ndarray) -> np.ndarray:
        """The mean over the measured channels of the magnitude, relative to the channel's level."""
        total, counts = np.zeros((2, *images.shape[1:]), np.float32)
        for image, zero, level in zip(images, zeros, levels, strict=True):
            finite = np.isfinite(image)
            total += np.abs(np.where(finite, image - zero, 0), dtype=np.float32) / level
            counts += finite
        return total / np.maximum(counts, 1)

    noise_floor = np.median(brightness(border))
    threshold = FOREGROUND_FRACTION * _high_level(brightness(probes))
    is_stripped = ((probes == 0).mean(1) > MASKED_FRACTION).all()
    has_air = is_stripped or noise_floor <= threshold
    if noise_floor <= threshold:
        threshold = max(threshold, NOISE_FLOOR_FACTOR * noise_floor)
    foreground = np.empty(volumes.shape[1:], bool)

    def fill(slab: slice) -> None:
        signal = brightness(volumes[:, slab])
        dark = signal <= threshold
        if is_stripped:
            # Contrasts that were skull-stripped separately disagree at the rim, which is no tissue.
            dark |= (volumes[:, slab] == 0).any(0)
        foreground[slab] = signal > 0
        if has_air:
            foreground[slab] &= [_body_in_slice(plane) for plane in dark]

    spatial.for_each_slab(fill, foreground.shape, "Finding the subject")
    return foreground.reshape(values.shape[1:])


def _body_in_slice(dark: np.ndarray) -> np.ndarray:
    """Everything except the dark region that touches the border, and the specks within it."""
    from scipy import ndimage

    dark_regions = ndimage.label(np.pad(dark, 1, constant_values=True))[0]
    body = dark_regions[1:-1, 1:-1] != dark_regions[0, 0]
    parts = ndimage.label(body)[0]
    return body & (np.bincount(parts.ravel()) > MAX_SPECK_VOXELS).take(parts)


def _high_level(magnitudes: np.ndarray) -> float:
    """A maximum that ignores outliers and zero padding."""
    positive = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
    return float(np.percentile(positive, 99)) if positive.size else 1.0
