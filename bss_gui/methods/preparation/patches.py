"""A random sample of small image patches, from which signal levels and noise are estimated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.dataset import Dataset

PATCH_SIDE = 4
MAX_SAMPLED_VALUES = 400_000
# Fewer patches give unreliable estimates, and more only take longer.
MIN_PATCHES, MAX_PATCHES = 200, 4_000
# These are the four finest diagonal Haar wavelets of a patch. They preserve the variance of white
# noise and suppress most image structure.
_HAAR = np.kron(*[np.kron(np.eye(PATCH_SIDE // 2), [1, -1])] * 2).astype(np.float32) / 2


@dataclass(frozen=True, eq=False)
class Patches:
    means: np.ndarray  # (channels, patches)
    variances: np.ndarray  # (channels, patches). They include image structure as well as noise.
    detail: np.ndarray  # (channels, patches, 4): the diagonal Haar wavelet coefficients.

    @cached_property
    def noise(self) -> np.ndarray:
        """The noise variance of each patch, as (channels, patches)."""
        return np.vecdot(self.detail, self.detail) / len(_HAAR)

    @cached_property
    def deviations(self) -> np.ndarray:
        """The noise standard deviation of each channel, as (channels,).

        The variances are winsorised to limit the influence of hot pixels and sharp edges.
        """
        ceilings = np.quantile(self.noise, 0.9, axis=1, keepdims=True)
        return np.sqrt(np.minimum(self.noise, ceilings).mean(1))


def sample_patches(data: Dataset) -> Patches | None:
    """Sample patches that have no blank or missing pixels. Return None if there are too few."""
    if data.is_signal:
        return None
    rows, columns = data.grid[-2:]
    shape = data.n_samples // (rows * columns), rows // PATCH_SIDE, columns // PATCH_SIDE
    n_available = int(np.prod(shape))
    n_patches = np.clip(
        MAX_SAMPLED_VALUES // (PATCH_SIDE**2 * data.n_channels), 4 * MIN_PATCHES, MAX_PATCHES
    )
    if n_available < MIN_PATCHES:
        return None
    patch_indices = np.sort(
        np.random.default_rng(0).choice(n_available, min(n_patches, n_available), replace=False)
    )
    plane, row, column = np.unravel_index(patch_indices, shape)
    corners = (plane * rows + row * PATCH_SIDE) * columns + column * PATCH_SIDE
    pixel_offsets = np.add.outer(np.arange(PATCH_SIDE) * columns, np.arange(PATCH_SIDE)).ravel()
    values = data.samples(np.add.outer(corners, pixel_offsets).ravel(), float)
    values = values.reshape(data.n_channels, -1, PATCH_SIDE**2)
    with np.errstate(invalid="ignore", over="ignore"):
        means = values @ np.full(PATCH_SIDE**2, PATCH_SIDE**-2.0)
        usable = np.isfinite(means).all(0) & np.all(values.any(0), axis=1)
    if usable.sum() < MIN_PATCHES:
        return None
    values, means = values[:, usable], means[:, usable]
    values -= means[..., None]
    return Patches(means, np.vecdot(values, values) / (PATCH_SIDE**2 - 1), values @ _HAAR.T)
