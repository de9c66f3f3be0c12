"""Applies estimated displacement fields to the full-resolution frames of a series."""

import numpy as np
from scipy import ndimage

from bss_gui.core.dataset import Dataset
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import report_progress
from bss_gui.methods.preparation.flow import displaced_coordinates

# Frames are warped in slabs of this size, to limit the memory for coordinates.
SLAB_VOXELS = 200_000
# Cubic splines keep warped frames as sharp as the others, but are too slow for large volumes.
MAX_CUBIC_VOXELS = 1_100_000


def warp_frames(data: Dataset, displacements: np.ndarray) -> np.ndarray:
    """Return the warped frames in float32. `Motion` describes the layout of `displacements`."""
    stored = np.empty(data.stored.shape, np.float32)
    frames = stored.reshape(len(stored), *(size for size in data.grid if size > 1))

    def warp_frame(frame: int) -> None:
        image = data.read(frame, dtype=np.float32).reshape(frames.shape[1:])
        if displacements[frame].any():
            _resample(image, displacements[frame].astype(np.float32), frames[frame])
        else:
            frames[frame] = image
        report_progress(1)

    in_threads(warp_frame, range(len(frames)), "Correcting motion")
    return stored


def _resample(image: np.ndarray, flow: np.ndarray, out: np.ndarray) -> None:
    """Warp one image into `out`, clipped to its original range. Missing values move with it."""
    missing = ~np.isfinite(image)
    gaps = missing.astype(np.float32) if missing.any() else None
    if gaps is not None:
        image = np.where(missing, np.float32(0), image)
    low, high = image.min(), image.max()
    order = 3 if image.size <= MAX_CUBIC_VOXELS else 1
    # Spline ringing would put faint false signal into blank areas, so these are reset to zero.
    nonzero = (image != 0).astype(np.float32) if order > 1 and not image.all() else None
    # If all motion is in-plane, 2-D splines need only a quarter of the work.
    by_slice = image.ndim == 3 and not flow[0].any()
    if order > 1:
        for axis in range(by_slice, image.ndim):
            image = ndimage.spline_filter1d(image, order, axis, np.float32, "mirror")
    height = 1 if by_slice else max(SLAB_VOXELS // image[0].size, 1)
    for start in range(0, len(image), height):
        report_progress(start / len(image))
        rows = slice(start, start + height)
        positions = displaced_coordinates(flow, image.shape, rows)
        for along, size in zip(positions, image.shape, strict=True):
            along.clip(0, size - 1, out=along)
        source, coordinates = (image[start], positions[1:]) if by_slice else (image, positions)
        ndimage.map_coordinates(source, coordinates, out[rows], order, "mirror", prefilter=False)
        out[rows].clip(low, high, out=out[rows])
        if nonzero is not None:
            out[rows][ndimage.map_coordinates(nonzero, positions, order=1) == 0] = 0
        if gaps is not None:
            out[rows][ndimage.map_coordinates(gaps, positions, order=1) > 0.01] = np.nan
