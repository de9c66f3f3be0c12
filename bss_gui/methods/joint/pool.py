"""One small data set drawn from several, so that any method can fit them all at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.methods.joint.channels import channels_of, resampled
from bss_gui.methods.sampling.tiles import as_planes

POOLED_VALUES = 1 << 23  # Over all data sets, so that memory does not grow with their number.
PATCH_SIDE, PATCH_LENGTH = 16, 1024  # Methods look at neighbours: in images, and in signals.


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


def strip_of(data: Dataset, foreground: np.ndarray, count: int, seed: int = 0) -> Strip:
    """This data set's share of a pool of `count`."""
    budget = POOLED_VALUES // count // data.n_channels
    positions, inside = _positions(foreground, budget, np.random.default_rng(seed))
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


def _positions(
    foreground: np.ndarray, budget: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Flat positions (patches, rows, columns) of about `budget` samples, and which are inside."""
    _, rows, columns = shape = as_planes(foreground.shape)
    height, width = (1, PATCH_LENGTH) if foreground.ndim == 1 else (PATCH_SIDE, PATCH_SIDE)
    padded = np.pad(foreground.reshape(shape), [(0, 0), (0, -rows % height), (0, -columns % width)])
    cells = padded.reshape(len(padded), -1, height, padded.shape[2] // width, width).swapaxes(2, 3)
    occupied = rng.permutation(np.argwhere(cells.any((3, 4))))
    plane, top, left = occupied[: max(budget // (height * width), 1)].T
    row = np.minimum(top[:, None, None] * height + np.arange(height)[:, None], rows - 1)
    column = np.minimum(left[:, None, None] * width + np.arange(width), columns - 1)
    return (plane[:, None, None] * rows + row) * columns + column, cells[plane, top, left]
