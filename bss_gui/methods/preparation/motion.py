"""Lining the frames of a series up with one of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import ndimage

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import Progress, part, tracked
from bss_gui.methods.preparation import motion_check
from bss_gui.methods.preparation.flow import (
    Levels,
    Shape,
    Tick,
    elastic_flow,
    gain_in_likeness,
    resized,
    rigid_flow,
    warped,
)

STEP = "Correcting motion"
SUSPECTED = 3.0  # Evidence of motion. Lower than for a warning, as the user suspects it too.
SMALLEST_SHIFT = 0.3  # Pixels. Resampling for less would only blur.
SLIGHT_GAIN, CLEAR_GAIN = 1.03, 1.3  # In likeness: with that evidence, and without it.
MEMORY = 0.6  # The share of the target that is kept when a frame is added to it.
SLAB_VOXELS = 200_000
MOST_CUBIC_VOXELS = 1_100_000


@dataclass(frozen=True, eq=False)
class Alignment:
    data: Dataset
    displacements: np.ndarray  # As `Corrections` holds them.
    reference: int  # The frame that the others were lined up with.
    largest_shift: float  # In millimetres if the data has a spacing, else in pixels.
    elastic: bool


def align(data: Dataset, progress: Progress) -> Alignment | None:
    """The series with its motion taken out, or None if there is none to take out.

    Frames are only bent if shifting and turning them is not enough, because bending can also
    follow a change of contrast.
    """
    reference, stored = _typical_frame(data), np.empty(data.stored.shape, np.float32)
    aligned = replace(data, stored=stored, slopes=None, intercepts=None)
    gain = SLIGHT_GAIN if _suspected(data, part(progress, 0, 0.02)) else CLEAR_GAIN
    flows, shift = _line_up(data, reference, rigid_flow, gain, stored, part(progress, 0.02, 0.38))
    if elastic := _suspected(aligned, part(progress, 0.38, 0.4)):
        flows, shift = _line_up(
            data, reference, elastic_flow, SLIGHT_GAIN, stored, part(progress, 0.4, 1)
        )
    return Alignment(aligned, flows, reference, shift, elastic) if shift else None


def displaced(data: Dataset, displacements: np.ndarray, progress: Progress) -> Dataset:
    """The series as `align` gave it, from the displacements that it found."""
    stored = np.empty(data.stored.shape, np.float32)
    frames = stored.reshape(len(stored), *(size for size in data.grid if size > 1))
    for frame, (out, flow) in enumerate(zip(frames, displacements, strict=True)):
        tick = partial(progress, frame / len(frames), STEP)
        image = data.read(frame, dtype=np.float32).reshape(out.shape)
        if flow.any():
            _resample(image, flow.astype(np.float32), out, tick)
        else:
            out[:] = image
    return replace(data, stored=stored, slopes=None, intercepts=None)


def _line_up(
    data: Dataset,
    reference: int,
    find_flow: Callable[[np.ndarray, np.ndarray, Levels, Tick], np.ndarray],
    least_gain: float,
    out: np.ndarray,
    progress: Progress,
) -> tuple[np.ndarray, float]:
    """Fill `out` with the aligned frames, and return their displacements and the largest."""
    axes = [axis for axis, size in enumerate(data.grid) if size > 1]
    grid = tuple(data.grid[axis] for axis in axes)
    levels = Levels(grid, np.multiply(data.grid, data.spacing or 1.0)[axes])
    out, largest = out.reshape(-1, *grid), 0.0
    out[reference] = data.read(reference).reshape(grid)
    target = start = _small(out[reference], levels.shapes[-1])
    flows = np.zeros((data.n_channels, len(grid), *start.shape), np.float16)
    # Outwards from the reference, so that the target follows the contrast as it changes.
    order = [*range(reference + 1, data.n_channels), *range(reference - 1, -1, -1)]
    for done, frame in enumerate(order):
        tick = partial(progress, done / len(order), STEP)
        image = data.read(frame, dtype=np.float32).reshape(grid)
        small, target = _small(image, start.shape), start if frame == reference - 1 else target
        flow = find_flow(small, target, levels, tick)
        if (
            _typical_peak(flow, grid, small) > SMALLEST_SHIFT
            and gain_in_likeness(small, target, flow, levels) > least_gain
        ):
            flows[frame] = flow
            _resample(image, flows[frame].astype(np.float32), out[frame], tick)
            largest = max(largest, _typical_peak(flow, levels.extent, small))
            small = warped(small, flow)
        else:
            out[frame] = image
        target = MEMORY * target + (1 - MEMORY) * small
    return flows, largest


def _suspected(data: Dataset, progress: Progress) -> bool:
    """Unlike the check, this looks at every frame."""
    size, frames = motion_check.MOST_FRAMES, np.arange(data.n_channels)
    runs = [frames[start : start + size] for start in range(0, len(frames) - 1, size - 1)]
    looks = tracked([None, *runs], progress, STEP)
    return any(motion_check.evidence(data, run) > SUSPECTED for run in looks)


def _typical_frame(data: Dataset) -> int:
    """The frame whose edges are most like those of the others."""
    frames = motion_check.spanning_frames(data)
    images, _ = next(motion_check.thumbnails(data, frames))[0]
    edges = np.hypot(*np.gradient(images, axis=(1, 2))).reshape(len(frames), -1)
    edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-12
    return int(frames[(edges @ edges.sum(0)).argmax()])


def _small(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Finite, free of hot pixels, and of a standard brightness."""
    flat = image.reshape(-1)[:: image.size // 100_000 | 1]
    sample = np.abs(flat[np.isfinite(flat) & (flat != 0)])
    top = float(np.quantile(sample, 0.998)) if sample.size else 1.0
    clipped = np.clip(image, -top, top)
    clipped /= top
    return resized(np.nan_to_num(clipped, copy=False), shape)


def _typical_peak(flow: np.ndarray, lengths: Shape | np.ndarray, image: np.ndarray) -> float:
    """How far the brighter parts of an image move at most, given the length of each axis."""
    bright = np.abs(image) >= 0.5 * np.abs(image).mean()
    return float(np.quantile(np.linalg.norm(flow[:, bright].T * lengths, axis=1), 0.99))


def _resample(image: np.ndarray, flow: np.ndarray, out: np.ndarray, tick: Tick) -> None:
    """Warp at full size, a slab at a time. No value leaves the range that the image had."""
    missing = ~np.isfinite(image)
    gaps = missing.astype(np.float32) if missing.any() else None
    if gaps is not None:
        image = np.where(missing, np.float32(0), image)
    low, high = image.min(), image.max()
    # Cubic splines keep moved frames as sharp as still ones, but are too slow for large volumes.
    order = 3 if image.size <= MOST_CUBIC_VOXELS else 1
    if order > 1:
        image = ndimage.spline_filter(image, order, np.float32, "mirror")
    height = max(SLAB_VOXELS // image[0].size, 1)
    for start in range(0, len(image), height):
        tick()
        rows = slice(start, start + height)
        positions = np.indices(out[rows].shape, np.float32)
        positions[0] += start
        for axis, size in enumerate(image.shape):
            positions[axis] += size * resized(flow[axis], image.shape, rows)
            positions[axis].clip(0, size - 1, out=positions[axis])
        ndimage.map_coordinates(image, positions, out[rows], order, "mirror", prefilter=False)
        out[rows].clip(low, high, out=out[rows])
        if gaps is not None:
            out[rows][ndimage.map_coordinates(gaps, positions, order=1) > 0.01] = np.nan
