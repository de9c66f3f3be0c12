"""Moving the frames of a series by known displacements, at full size."""

import numpy as np
from scipy import ndimage

from bss_gui.core.dataset import Dataset
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import report_progress
from bss_gui.methods.preparation.flow import displaced

SLAB_VOXELS = 200_000
# Cubic splines keep moved frames as sharp as still ones, but are too slow for large volumes.
MOST_CUBIC_VOXELS = 1_100_000


def resampled(data: Dataset, displacements: np.ndarray) -> np.ndarray:
    """The calibrated frames in float32, each moved by its displacements, as `Motion` has them."""
    stored = np.empty(data.stored.shape, np.float32)
    frames = stored.reshape(len(stored), *(size for size in data.grid if size > 1))

    def move(frame: int) -> None:
        image = data.read(frame, dtype=np.float32).reshape(frames.shape[1:])
        if displacements[frame].any():
            _resample(image, displacements[frame].astype(np.float32), frames[frame])
        else:
            frames[frame] = image
        report_progress(1)

    in_threads(move, range(len(frames)), "Correcting motion")
    return stored


def _resample(image: np.ndarray, flow: np.ndarray, out: np.ndarray) -> None:
    """A slab at a time. No value leaves the range that the image had."""
    missing = ~np.isfinite(image)
    gaps = missing.astype(np.float32) if missing.any() else None
    if gaps is not None:
        image = np.where(missing, np.float32(0), image)
    low, high = image.min(), image.max()
    order = 3 if image.size <= MOST_CUBIC_VOXELS else 1
    # A spline rings far into blank parts, which would then pass for faint signal.
    filled = (image != 0).astype(np.float32) if order > 1 and not image.all() else None
    # A few slices move only within their planes, where a spline needs a quarter of the work.
    by_slice = image.ndim == 3 and not flow[0].any()
    if order > 1:
        for axis in range(by_slice, image.ndim):
            image = ndimage.spline_filter1d(image, order, axis, np.float32, "mirror")
    height = 1 if by_slice else max(SLAB_VOXELS // image[0].size, 1)
    for start in range(0, len(image), height):
        report_progress(start / len(image))
        rows = slice(start, start + height)
        positions = displaced(flow, image.shape, rows)
        for along, size in zip(positions, image.shape, strict=True):
            along.clip(0, size - 1, out=along)
        source, places = (image[start], positions[1:]) if by_slice else (image, positions)
        ndimage.map_coordinates(source, places, out[rows], order, "mirror", prefilter=False)
        out[rows].clip(low, high, out=out[rows])
        if filled is not None:
            out[rows][ndimage.map_coordinates(filled, positions, order=1) == 0] = 0
        if gaps is not None:
            out[rows][ndimage.map_coordinates(gaps, positions, order=1) > 0.01] = np.nan
