"""One small data set drawn from several, so that any method can fit them all at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.methods.joint.channels import channels_of, resampled
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.sampling.tiles import as_planes

POOLED_VALUES = 1 << 23  # Over all data sets, so that memory does not grow with their number.
PATCH_SIDE, PATCH_LENGTH = 16, 1024  # Methods look at neighbours: in images, and in signals.
MEAN_SAMPLES = 20_000
MOST_EXTREMES, BLOCK_SIDE = 8, 4  # The mean of a block is too quiet for noise to pass as a tissue.


@dataclass(frozen=True, eq=False)
class Strip:
    """Pieces of foreground laid end to end: a strip one patch wide, or a signal."""

    data: Dataset
    inside: np.ndarray  # Boolean, on the strip: the samples that are foreground.

    @property
    def gain(self) -> float:
        """The size of a typical sample."""
        values = np.nan_to_num(self.data.stored[:, self.inside], posinf=0, neginf=0)
        return float(np.median(np.linalg.norm(values, axis=0))) or 1.0

    def centred(self) -> "Strip":
        mean = own_mean(self.data, self.inside).astype(np.float32)
        return replace(self, data=replace(self.data, stored=(self.data.stored.T - mean).T))


def own_mean(data: Dataset, where: np.ndarray | None) -> np.ndarray:
    """Of each channel, without its missing values."""
    values = data.samples(spread_positions(where, data.n_samples, MEAN_SAMPLES), float)
    return np.ma.masked_invalid(values).mean(1).filled(0)


def strip_of(data: Dataset, foreground: np.ndarray, count: int, seed: int = 0) -> Strip:
    """This data set's share of a pool of `count`."""
    budget = POOLED_VALUES // count // data.n_channels
    is_thinned = np.count_nonzero(foreground) > budget / 2 and not data.is_signal
    extremes = _extremes(data, foreground) if is_thinned else np.empty((0, 3), int)
    positions, inside = _positions(foreground, budget, extremes, np.random.default_rng(seed))
    grid = (inside.size,) if data.is_signal else (inside.size // PATCH_SIDE, PATCH_SIDE)
    strip = Dataset(
        data.samples(positions.ravel()).reshape(-1, *grid),
        sample_rate=data.sample_rate,
        channel_names=data.channel_names,
        channel_units=data.channel_units,
        axis=data.axis,
        acquisition=data.acquisition,
    )
    return Strip(strip, inside.reshape(grid))


def pooled(subjects: Sequence[Strip], template: Dataset, *, equal_gains: bool) -> Strip:
    """All as one strip on the template's channels, and with `equal_gains` at their median gain."""
    gains = np.array([one.gain if equal_gains else 1 for one in subjects], np.float32)
    strips = [
        resampled(one.data.stored, channels_of(one.data), channels_of(template)) * factor
        for one, factor in zip(subjects, np.median(gains) / gains, strict=True)
    ]
    inside = np.concatenate([one.inside for one in subjects])
    return Strip(replace(template, stored=np.concatenate(strips, axis=1)), inside)


def _extremes(data: Dataset, foreground: np.ndarray) -> np.ndarray:
    """The (plane, row, column) of the most unlike curves, found by successive projection.

    A draw from a large volume would miss a small lesion, and then the study would have no source
    for it.
    """
    planes, rows, columns = shape = as_planes(foreground.shape)
    down, across = rows // BLOCK_SIDE, columns // BLOCK_SIDE

    def block_sums(values: np.ndarray) -> np.ndarray:
        whole = values.reshape(shape)[:, : down * BLOCK_SIDE, : across * BLOCK_SIDE]
        bands = whole.reshape(planes, down, BLOCK_SIDE, across * BLOCK_SIDE).sum(2, np.float32)
        return np.sum([bands[..., i::BLOCK_SIDE] for i in range(BLOCK_SIDE)], axis=0)

    full = block_sums(foreground) == BLOCK_SIDE**2
    with np.errstate(invalid="ignore", over="ignore"):
        rest = np.array([block_sums(data.read(i))[full] for i in range(data.n_channels)])
    rest[~np.isfinite(rest)] = 0
    rest /= np.abs(rest).max(initial=0) or 1
    found: list[np.intp] = []
    while len(found) < min(MOST_EXTREMES, data.n_channels) and rest.any():
        found.append(np.einsum("ck,ck->k", rest, rest).argmax())
        direction = rest[:, found[-1]] / (np.linalg.norm(rest[:, found[-1]]) or 1)
        rest -= np.outer(direction, direction @ rest)
    return np.argwhere(full)[found] * (1, BLOCK_SIDE, BLOCK_SIDE)


def _positions(
    foreground: np.ndarray, budget: int, extremes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Flat positions (patches, rows, columns) of about `budget` samples, and which are inside.

    Up to a third of the patches are those that hold `extremes`. The others are drawn at random.
    """
    _, rows, columns = shape = as_planes(foreground.shape)
    height, width = (1, PATCH_LENGTH) if foreground.ndim == 1 else (PATCH_SIDE, PATCH_SIDE)
    padded = np.pad(foreground.reshape(shape), [(0, 0), (0, -rows % height), (0, -columns % width)])
    cells = padded.reshape(len(padded), -1, height, padded.shape[2] // width, width).swapaxes(2, 3)
    occupied, count = np.asarray(cells.any((3, 4))), max(budget // (height * width), 1)
    chosen = np.unique(extremes[: count // 3] // (1, height, width), axis=0)
    occupied[*chosen.T] = False
    drawn = rng.permutation(np.argwhere(occupied))[: count - len(chosen)]
    plane, top, left = np.concatenate([chosen, drawn]).T
    row = np.minimum(top[:, None, None] * height + np.arange(height)[:, None], rows - 1)
    column = np.minimum(left[:, None, None] * width + np.arange(width), columns - 1)
    return (plane[:, None, None] * rows + row) * columns + column, cells[plane, top, left]
