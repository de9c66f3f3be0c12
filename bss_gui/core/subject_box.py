"""Finds the subject's bounding box, so that images can be cropped to leave out the background."""

import math

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import Plane

Box = tuple[slice, ...]
# For speed, the box is estimated from a subsample of about this size. Short axes are kept whole.
PROBED_CHANNELS = 6
PROBED_VOXELS = 40_000
MAX_SHORT_AXIS = 32
# If the darkest voxels reach this fraction of the brightest, they are dim tissue, not background.
MAX_BACKGROUND_LEVEL = 1 / 8
# The foreground threshold, as a fraction of the intensity range. Background noise is below it.
BACKGROUND_FRACTION = 0.1
# A slice with fewer foreground voxels than this fraction of the fullest slice is background.
STRAY_FRACTION = 0.04
MARGIN = 0.04  # The margin at each end, as a fraction of the subject's length.


def subject_box(data: Dataset) -> Box:
    """Return a slice for each grid axis. Without a dark background, this is the whole grid."""
    n_long_axes = max(sum(size > MAX_SHORT_AXIS for size in data.grid), 1)
    step = math.ceil((data.n_samples / PROBED_VOXELS) ** (1 / n_long_axes))
    steps = [step if size > MAX_SHORT_AXIS else 1 for size in data.grid]
    subsampled = tuple(slice(None, None, axis_step) for axis_step in steps)
    channels = slice(None, None, math.ceil(data.n_channels / PROBED_CHANNELS))
    probe = np.abs(np.nan_to_num(data.read(channels, *subsampled), posinf=0, neginf=0))
    brightness = np.sum([image / (np.quantile(image, 0.99) or 1) for image in probe], axis=0)
    dark, bright = np.quantile(brightness, [0.05, 0.99])
    if dark >= MAX_BACKGROUND_LEVEL * bright:
        return tuple(slice(0, size) for size in data.grid)
    inside = brightness > dark + BACKGROUND_FRACTION * (bright - dark)
    return tuple(_span(inside, axis, steps[axis], size) for axis, size in enumerate(data.grid))


def _span(inside: np.ndarray, axis: int, step: int, size: int) -> slice:
    """The subject's range on an axis of length `size`, from a mask of every `step`th voxel."""
    counts = np.moveaxis(inside, axis, 0).reshape(inside.shape[axis], -1).sum(1)
    occupied = np.flatnonzero(counts >= STRAY_FRACTION * counts.max())
    first, last = int(occupied[0]) * step, int(occupied[-1]) * step
    margin = step + math.ceil(MARGIN * (last - first))
    return slice(max(first - margin, 0), min(last + 1 + margin, size))


def box_on_plane(box: Box, plane: Plane) -> tuple[slice, slice]:
    """Return the box's row and column ranges in a slice that is oriented for the screen."""
    rows, columns = (
        slice(plane.grid[axis] - box[axis].stop, plane.grid[axis] - box[axis].start)
        if flip
        else box[axis]
        for axis, flip in zip(plane.axes, plane.flips, strict=True)
    )
    return rows, columns
