"""Pools samples of several subjects into one small dataset that any method can fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.methods.joint.channels import channels_of, interpolate_curves
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.sampling.tiles import as_planes

# This is the total for all subjects, so memory does not grow with their number.
POOLED_VALUES = 1 << 23
# Some methods use neighbouring samples, so images are sampled in square patches and signals in
# segments.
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
        mean = channel_means(self.data, self.inside).astype(np.float32)
        return replace(self, data=replace(self.data, stored=(self.data.stored.T - mean).T))


def channel_means(data: Dataset, foreground: np.ndarray | None) -> np.ndarray:
    """The mean of each channel, as (channels,), with missing values skipped channel by channel.

    Unlike `mean_curve`, this keeps voxels that lack some channels, and never returns NaN.
    """
    values = data.samples(spread_positions(foreground, data.n_samples, MEAN_SAMPLES), float)
    return np.ma.masked_invalid(values).mean(1).filled(0)


def sample_subject(data: Dataset, foreground: np.ndarray, count: int, seed: int = 0) -> PatchSample:
    """Sample this subject's part of a pool that `count` subjects share."""
    budget = POOLED_VALUES // count // data.n_channels
    is_subsampled = np.count_nonzero(foreground) > budget / 2 and not data.is_signal
    endmembers = _endmember_positions(data, foreground) if is_subsampled else np.empty((0, 3), int)
    positions, inside = _positions(foreground, budget, endmembers, np.random.default_rng(seed))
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
    """The (plane, row, column) of candidate endmembers, by the successive projection algorithm.

    A random sample of a large volume could miss a small lesion, which would then get no source.
    """
    planes, rows, columns = shape = as_planes(foreground.shape)
    n_block_rows, n_block_columns = rows // BLOCK_SIDE, columns // BLOCK_SIDE

    def block_sums(values: np.ndarray) -> np.ndarray:
        cropped = values.reshape(shape)[
            :, : n_block_rows * BLOCK_SIDE, : n_block_columns * BLOCK_SIDE
        ]
        bands = cropped.reshape(planes, n_block_rows, BLOCK_SIDE, n_block_columns * BLOCK_SIDE).sum(
            2, np.float32
        )
        return np.sum([bands[..., i::BLOCK_SIDE] for i in range(BLOCK_SIDE)], axis=0)

    is_full_block = block_sums(foreground) == BLOCK_SIDE**2
    with np.errstate(invalid="ignore", over="ignore"):
        residual = np.array(
            [block_sums(data.read(i))[is_full_block] for i in range(data.n_channels)]
        )
    residual[~np.isfinite(residual)] = 0
    residual /= np.abs(residual).max(initial=0) or 1
    endmember_blocks: list[np.intp] = []
    while len(endmember_blocks) < min(MAX_ENDMEMBERS, data.n_channels) and residual.any():
        endmember_blocks.append(np.einsum("ck,ck->k", residual, residual).argmax())
        direction = residual[:, endmember_blocks[-1]] / (
            np.linalg.norm(residual[:, endmember_blocks[-1]]) or 1
        )
        residual -= np.outer(direction, direction @ residual)
    return np.argwhere(is_full_block)[endmember_blocks] * (1, BLOCK_SIDE, BLOCK_SIDE)


def _positions(
    foreground: np.ndarray, budget: int, endmembers: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Choose patches with about `budget` samples in all.

    Return their flat positions and foreground mask, both (patches, rows, columns). Up to a third of
    the patches contain the `endmembers`, and the others are random.
    """
    _, rows, columns = shape = as_planes(foreground.shape)
    height, width = (1, PATCH_LENGTH) if foreground.ndim == 1 else (PATCH_SIDE, PATCH_SIDE)
    padded = np.pad(foreground.reshape(shape), [(0, 0), (0, -rows % height), (0, -columns % width)])
    cells = padded.reshape(len(padded), -1, height, padded.shape[2] // width, width).swapaxes(2, 3)
    occupied, count = np.asarray(cells.any((3, 4))), max(budget // (height * width), 1)
    endmember_patches = np.unique(endmembers[: count // 3] // (1, height, width), axis=0)
    occupied[*endmember_patches.T] = False
    random_patches = rng.permutation(np.argwhere(occupied))[: count - len(endmember_patches)]
    plane, top, left = np.concatenate([endmember_patches, random_patches]).T
    row = np.minimum(top[:, None, None] * height + np.arange(height)[:, None], rows - 1)
    column = np.minimum(left[:, None, None] * width + np.arange(width), columns - 1)
    return (plane[:, None, None] * rows + row) * columns + column, cells[plane, top, left]
