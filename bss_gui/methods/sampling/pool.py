"""One small data set drawn from several, so that any method can fit them all at once."""

from collections.abc import Iterable

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, nth_part, silent
from bss_gui.methods.sampling.foreground import survey
from bss_gui.methods.sampling.tiles import as_planes

POOLED_VALUES = 1 << 23  # Over all data sets, so that memory does not grow with their number.
PATCH_SIDE, PATCH_LENGTH = 16, 1024  # Methods look at neighbours: in images, and in signals.


def pooled(
    sets: Iterable[tuple[Dataset, np.ndarray | None]],
    count: int,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Dataset, np.ndarray]:
    """Patches of each one's foreground laid end to end, and the mask of their sound samples.

    `sets` gives `count` data sets with the same channels, each with the mask to draw within, and
    is read one at a time. Each is scaled to a typical sample of 1, as scanners' gains differ.
    """
    rng, patches, masks = np.random.default_rng(seed), [], []
    for done, (data, mask) in enumerate(sets):
        step = nth_part(progress, done, count)
        foreground = survey(data, mask, keep_air=data.is_signal, progress=step).foreground
        if not foreground.any():
            raise BssError("There is nothing to fit on: the data is blank or missing.")
        positions, inside = _patches(foreground, POOLED_VALUES // count // data.n_channels, rng)
        values = data.samples(positions.ravel()).reshape(-1, *positions.shape)
        patches.append(values / np.median(np.linalg.norm(np.nan_to_num(values[:, inside]), axis=0)))
        masks.append(inside)
        names, axis = data.channel_names, data.axis
    if len({(len(values), values.shape[2:]) for values in patches}) != 1:
        raise BssError("Data sets that are fitted together must have the same channels.")
    inside = np.concatenate(masks)
    grid = (inside.size,) if inside.shape[1] == 1 else (inside.size // PATCH_SIDE, PATCH_SIDE)
    stored = np.concatenate(patches, axis=1).reshape(-1, *grid)
    return Dataset(stored, channel_names=names, axis=axis), inside.reshape(grid)


def _patches(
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
