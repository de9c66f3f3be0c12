"""Noticing, from a few thumbnails, that the subject moved between frames.

Where the subject moved, the difference of two frames looks like their gradient. A change of
contrast can mimic that at one edge, but not with one direction, or one turn, in many places.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import acquired_normal
from bss_gui.methods.preparation.grids import blurred

FEW_FRAMES, MOST_FRAMES = 8, 24
SMALLEST_SIDE = 24
READ_SIDE = 144  # Larger slices are read in steps.
BLOCK = 6
BLOCKS_ACROSS = (16, 8)  # The coarser thumbnail sees the larger movements.
EXPLAINED = 0.5  # The share of a block's difference that a shift must explain.
SMALLEST_SHIFT = 0.7  # In the data's pixels.
JUMP_MATCH, JUMP_GAIN = 0.4, 0.25  # Correlations of edges: at the best shift, and above none.
EDGE_WIDTH = 2.0  # Pixels. Anything broader would match at a wrong shift nearly as well.
BRIGHTEST = 100  # Times the mean.
UNLIKE_PENALTY = 7  # Frames that no shift makes alike mimic motion more easily.
REPEATED = 0.99  # The correlation at which a block only repeats the one beside it.
SUSPECTED, MOVED = 3.0, 3.6  # Evidence, in standard errors. Still series seldom pass 3.


def can_tell(data: Dataset) -> bool:
    return data.n_channels > 1 and bool(_views(data))


def evidence(data: Dataset, frames: np.ndarray | None = None, pixel: float = 1) -> float:
    """How surely these frames, or some that span the series, are out of line: see `MOVED`.

    `pixel` is the size of the data's pixels, if it is a shrunken copy.
    """
    scores = []
    for levels in thumbnails(data, spanning_frames(data) if frames is None else frames):
        scores += [_agreement(images, SMALLEST_SHIFT / (step * pixel)) for images, step in levels]
        # Gradients find the small shifts in a long series, but not between a few unlike contrasts.
        searched = levels if data.n_channels <= FEW_FRAMES else levels[-1:]
        scores += [_jump(images) for images, _ in searched]
    return max(scores, default=0)


def spanning_frames(data: Dataset) -> np.ndarray:
    return np.linspace(0, data.n_channels - 1, min(data.n_channels, MOST_FRAMES)).astype(int)


def thumbnails(data: Dataset, frames: np.ndarray) -> Iterator[list[tuple[np.ndarray, float]]]:
    """For each middle slice, ever smaller stacks of frames, each with the size of its pixels."""
    for index, step in _views(data):
        images = np.stack([data.read(frame, *index) for frame in frames])
        if not np.isfinite(images).all():
            images = np.nan_to_num(images, posinf=0, neginf=0)
        # A mean, since one hot pixel would make a maximum useless.
        means = np.abs(images[:, ::3, ::3]).mean((1, 2), keepdims=True)
        images /= np.where(means > 0, means, 1)
        images = images.clip(-BRIGHTEST, BRIGHTEST, out=images).astype(np.float32, copy=False)
        levels = []
        for across in BLOCKS_ACROSS:
            spacing = max((images[0].size ** 0.5) / (across * BLOCK), 1)
            down, right = (_shrinking(size, spacing) for size in images.shape[1:])
            images, step = down @ images @ right.T, step * spacing
            levels.append((images, step))
        yield levels


def _views(data: Dataset) -> list[tuple[tuple[int | slice, ...], float]]:
    """Indices of up to two middle slices, each with the step at which it reads."""
    grid, acquired, views = data.grid, acquired_normal(data), []
    for normal in [None] if acquired is None else dict.fromkeys([acquired, 0, 1, 2]):
        sides = [size for axis, size in enumerate(grid) if axis != normal]
        if len(sides) == 2 and min(sides) >= SMALLEST_SIDE:
            index = tuple(
                size // 2 if axis == normal else slice(0, size, -(-size // READ_SIDE))
                for axis, size in enumerate(grid)
            )
            views.append((index, float(-(-max(sides) // READ_SIDE))))
    return views[:2]


@lru_cache(32)
def _shrinking(size: int, spacing: float) -> np.ndarray:
    """A matrix that blurs a line of pixels and samples it, for whole blocks and a rim of one."""
    count = max(int(size / spacing) // BLOCK, 1) * BLOCK + 2
    offsets = np.linspace(0, size - 1, count)[:, None] - np.arange(size)
    weights = np.exp(-0.5 * (offsets / (0.9 * spacing)) ** 2)
    weights[weights < 1e-6] = 0  # Subnormal numbers would slow the products.
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def _pairs(count: int) -> tuple[np.ndarray, ...]:
    """All pairs of a few frames. Of many, each with the next, and some far apart for drift."""
    if count <= FEW_FRAMES:
        return np.triu_indices(count, 1)
    far = np.arange(0, count // 2, 4)
    return np.r_[: count - 1, far, 0], np.r_[1:count, far + count // 2, count - 1]


def _jump(images: np.ndarray) -> float:
    """Evidence of a shift too large for gradients: all edges match far better somewhere else."""
    edges = np.sqrt(np.hypot(np.diff(images, axis=1)[:, :, 1:], np.diff(images, axis=2)[:, 1:]))
    edges -= blurred(edges, np.full(2, EDGE_WIDTH))
    edges /= np.linalg.norm(edges, axis=(1, 2), keepdims=True) + 1e-9
    spectra, (first, second) = np.fft.rfft2(edges[:, 1:, 1:]), _pairs(len(images))
    matches = np.fft.irfft2(spectra[first] * spectra[second].conj())
    best = matches.max((1, 2))
    chance = 14 / edges[0].size ** 0.5  # The best match that a search finds in noise.
    gains = (best - matches[:, 0, 0]) * (best > max(JUMP_MATCH, chance))
    return float(gains.max()) * MOVED / JUMP_GAIN


def _agreement(images: np.ndarray, smallest: float) -> float:
    """How far the shifts of blocks agree, in standard errors, for the worst pair of frames."""
    count, rows, columns = len(images), images.shape[1] // BLOCK, images.shape[2] // BLOCK
    blocks, contrast = _blocks(images)
    first, second = _pairs(count)
    shifts, misfit = _shifts(blocks[first], blocks[second], smallest)
    y, x = np.indices((rows, columns)).reshape(2, -1)
    outwards = y - y.mean() + 1j * (x - x.mean())
    turns = (shifts * outwards.conj() / np.maximum(np.abs(outwards), 1)).imag
    votes = np.maximum(np.abs(shifts.sum(1)), np.abs(turns.sum(1)))
    votes *= np.sqrt(1 - _repeated_share(blocks[0, :, 0].reshape(rows, columns, -1)))
    unlike = np.average(misfit, axis=1, weights=np.sqrt(contrast[first] * contrast[second]))
    return float((votes / np.sqrt(np.abs(shifts).sum(1) + 1) - UNLIKE_PENALTY * unlike).max())


def _repeated_share(blocks: np.ndarray) -> float:
    """Across copied or interpolated slices, one chance vote is cast many times over."""
    lines = [turned for turned in (blocks, blocks.swapaxes(0, 1)) if len(turned) > 1]
    shares = [np.mean(np.vecdot(line[1:], line[:-1]) > REPEATED) for line in lines]
    return float(max(shares, default=0))


def _blocks(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values and both gradients as (frames, blocks, 3, pixels), over each block's contrast."""
    count, rows, columns = len(images), images.shape[1] // BLOCK, images.shape[2] // BLOCK
    values = images[:, 1:-1, 1:-1]
    down = images[:, 2:, 1:-1] - images[:, :-2, 1:-1]
    right = images[:, 1:-1, 2:] - images[:, 1:-1, :-2]
    blocks = np.empty((count, rows, columns, 3, BLOCK, BLOCK), np.float32)
    for i, part in enumerate((values, down, right)):
        blocks[:, :, :, i] = part.reshape(count, rows, BLOCK, columns, BLOCK).swapaxes(2, 3)
    blocks = blocks.reshape(count, -1, 3, BLOCK**2)
    blocks -= blocks @ np.full((BLOCK**2, 1), BLOCK**-2, np.float32)
    contrast = np.sqrt(np.vecdot(blocks[:, :, 0], blocks[:, :, 0])) + 1e-3
    blocks /= contrast[..., None, None]
    return blocks, contrast


def _shifts(
    first: np.ndarray, second: np.ndarray, smallest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's direction as a unit complex number (0 if still), and its remaining misfit."""
    change = second[:, :, 0] - first[:, :, 0]
    down, right = (first[:, :, axis] + second[:, :, axis] for axis in (1, 2))  # 4 × the gradient.
    yy, xx, yx = np.vecdot(down, down), np.vecdot(right, right), np.vecdot(down, right)
    y, x = np.vecdot(down, change), np.vecdot(right, change)
    ridge = 0.05 * (yy + xx) + 1e-6  # Along a straight edge the shift is unknown.
    yy, xx = yy + ridge, xx + ridge
    shift = (xx * y - yx * x + 1j * (yy * x - yx * y)) / (yy * xx - yx**2)
    energy, explained = np.vecdot(change, change), shift.real * y + shift.imag * x
    length = np.abs(shift)
    moving = (explained > EXPLAINED * energy) & (4 * length > smallest) & (energy < 1.5)
    return np.where(moving, shift / (length + 1e-9), 0), np.minimum(energy - explained, 1)
