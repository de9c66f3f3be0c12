"""Small patches from all over an image set, each with its level and its noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.dataset import Dataset

SIDE = 4
READ_VALUES = 400_000
FEWEST_PATCHES, MOST_PATCHES = 200, 4_000  # With fewer, no estimate can be trusted.
# The four diagonal Haar wavelets of a patch. They pass white noise whole, and little else.
_HAAR = np.kron(*[np.kron(np.eye(SIDE // 2), [1, -1])] * 2).astype(np.float32) / 2


@dataclass(frozen=True, eq=False)
class Patches:
    means: np.ndarray  # (channels, patches), as are the variances and the noise.
    variances: np.ndarray  # Of a patch's pixels, structure included.
    detail: np.ndarray  # (channels, patches, 4): the finest wavelets.

    @cached_property
    def noise(self) -> np.ndarray:
        """The variance of the finest detail."""
        return np.vecdot(self.detail, self.detail) / len(_HAAR)

    @cached_property
    def deviations(self) -> np.ndarray:
        """Of each channel's noise. Hot pixels and the sharpest edges do not count in full."""
        ceilings = np.quantile(self.noise, 0.9, axis=1, keepdims=True)
        return np.sqrt(np.minimum(self.noise, ceilings).mean(1))


def draw_patches(data: Dataset) -> Patches | None:
    """An even sample without blank or missing pixels, or None if the data has too few."""
    if data.is_signal:
        return None
    rows, columns = data.grid[-2:]
    shape = data.n_samples // (rows * columns), rows // SIDE, columns // SIDE
    total = int(np.prod(shape))
    wanted = np.clip(READ_VALUES // (SIDE**2 * data.n_channels), 4 * FEWEST_PATCHES, MOST_PATCHES)
    if total < FEWEST_PATCHES:
        return None
    chosen = np.sort(np.random.default_rng(0).choice(total, min(wanted, total), replace=False))
    plane, row, column = np.unravel_index(chosen, shape)
    corners = (plane * rows + row * SIDE) * columns + column * SIDE
    within = np.add.outer(np.arange(SIDE) * columns, np.arange(SIDE)).ravel()
    values = data.samples(np.add.outer(corners, within).ravel(), float)
    values = values.reshape(data.n_channels, -1, SIDE**2)
    with np.errstate(invalid="ignore", over="ignore"):
        means = values @ np.full(SIDE**2, SIDE**-2.0)
        sound = np.isfinite(means).all(0) & np.all(values.any(0), axis=1)
    if sound.sum() < FEWEST_PATCHES:
        return None
    values, means = values[:, sound], means[:, sound]
    values -= means[..., None]
    return Patches(means, np.vecdot(values, values) / (SIDE**2 - 1), values @ _HAAR.T)
