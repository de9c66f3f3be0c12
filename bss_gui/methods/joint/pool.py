"""Pools samples of several subjects into one small dataset that any method can fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.methods.exact_simplex import successive_projection
from bss_gui.methods.joint.channels import channels_of, interpolate_curves
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.methods.sampling.tiling import Tiling, as_planes

# This is the total for all subjects, so memory does not grow with their number.
POOLED_VALUES = 1 << 23
# Some methods use neighbouring samples, so images give square patches and signals segments.
PATCH_SIDE, PATCH_LENGTH = 16, 1024
MEAN_SAMPLES = 20_000
# Endmembers are sought among block means, so that noise is not taken for a tissue.
MAX_ENDMEMBERS, BLOCK_SIDE = 8, 4


@dataclass(frozen=True, eq=False)
class PatchSample:
    """Foreground patches concatenated into an image one patch wide, or into a signal."""

    data: Dataset
    inside: np.ndarray  # A boolean foreground mask on the grid of `data`.

    @property
    def gain(self) -> float:
        """The median norm of the foreground samples."""
        values = np.nan_to_num(self.data.stored[:, self.inside], posinf=0, neginf=0)
        return float(np.median(np.linalg.norm(values, axis=0))) or 1.0

    def centred(self) -> "PatchSample":
        mean = channel_offsets(self.data, self.inside).astype(np.float32)
        return replace(self, data=replace(self.data, stored=(self.data.stored.T - mean).T))


def channel_offsets(data: Dataset, foreground: np.ndarray | None) -> np.ndarray:
    """The means (channels,) that centre a subject. A channel that is wholly missing gets 0."""
    max_values = MEAN_SAMPLES * data.n_channels
    return np.nan_to_num(mean_curve(data, foreground, max_values=max_values, by_channel=True))


def sample_subject(data: Dataset, foreground: np.ndarray, count: int, seed: int = 0) -> PatchSample:
    """Sample this subject's part of a pool that `count` subjects share."""
    budget = POOLED_VALUES // count // data.n_channels
    shape = (1, 1, PATCH_LENGTH) if data.is_signal else (1, PATCH_SIDE, PATCH_SIDE)
    n_patches = max(budget // math.prod(shape), 1)
    tiling, endmembers = Tiling(foreground, shape), np.empty(0, int)
    if np.count_nonzero(tiling.counts) > n_patches and not data.is_signal:
        endmembers = _endmember_positions(data, foreground)[: n_patches // 3]
    rng = np.random.default_rng(seed)
    positions, inside = tiling.draw(n_patches - len(endmembers), rng, including=endmembers)
    grid = (inside.size,) if data.is_signal else (inside.size // PATCH_SIDE, PATCH_SIDE)
    sample = Dataset(
        data.samples(positions.ravel()).reshape(-1, *grid),
        sample_rate=data.sample_rate,
        channel_names=data.channel_names,
        channel_units=data.channel_units,
        axis=data.axis,
        acquisition=data.acquisition,
    )
    return PatchSample(sample, inside.reshape(grid))


def pool_samples(
    subjects: Sequence[PatchSample], template: Dataset, *, equal_gains: bool
) -> PatchSample:
    """Concatenate the samples, interpolated to the template's channels.

    With `equal_gains`, each subject is first scaled to the median gain.
    """
    gains = np.array([subject.gain if equal_gains else 1 for subject in subjects], np.float32)
    samples = [
        interpolate_curves(subject.data.stored, channels_of(subject.data), channels_of(template))
        * factor
        for subject, factor in zip(subjects, np.median(gains) / gains, strict=True)
    ]
    inside = np.concatenate([subject.inside for subject in subjects])
    return PatchSample(replace(template, stored=np.concatenate(samples, axis=1)), inside)


def _endmember_positions(data: Dataset, foreground: np.ndarray) -> np.ndarray:
    """The flat positions of candidate endmembers, by the successive projection algorithm.

    A random sample of a large volume could miss a small lesion, which would then get no source.
    """
    planes, rows, columns = shape = as_planes(foreground.shape)
    height, width = rows - rows % BLOCK_SIDE, columns - columns % BLOCK_SIDE

    def block_sums(values: np.ndarray) -> np.ndarray:
        cropped = values.reshape(shape)[:, :height, :width]
        bands = cropped.reshape(planes, height // BLOCK_SIDE, BLOCK_SIDE, width).sum(2, np.float32)
        return np.sum([bands[..., i::BLOCK_SIDE] for i in range(BLOCK_SIDE)], axis=0)

    is_full = block_sums(foreground) == BLOCK_SIDE**2
    with np.errstate(invalid="ignore", over="ignore"):
        curves = np.array([block_sums(data.read(i))[is_full] for i in range(data.n_channels)])
    curves[~np.isfinite(curves)] = 0
    curves /= np.abs(curves).max(initial=0) or 1
    blocks = successive_projection(curves, min(MAX_ENDMEMBERS, *curves.shape))
    corners = np.argwhere(is_full)[blocks] * (1, BLOCK_SIDE, BLOCK_SIDE)
    return np.ravel_multi_index(corners.T, shape)
