"""Applies estimated displacement fields to the full-resolution frames of a series.

A frame is resampled along one axis at a time, as in scanline warping. Cubic interpolation of a
volume then reads 12 values for each voxel instead of 64.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import ndimage

from bss_gui.core.dataset import Dataset
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import report_progress
from bss_gui.methods.preparation.flow import interpolate_at
from bss_gui.methods.preparation.grids import Shape, along_axis, interpolate_nodes

# Frames are warped in slabs of this size, so that the temporary arrays stay in the CPU's cache.
SLAB_VOXELS = 60_000
# Cubic splines keep warped frames as sharp as the others, but take twice as long as linear ones.
MAX_CUBIC_VOXELS = 1_100_000
# Along an axis up to this long, a matrix product is faster than the recursive spline filter.
MAX_MATRIX_SIDE = 320
INVERSION_TOLERANCE, MAX_INVERSION_STEPS = 0.005, 30  # The tolerance is in voxels.


def warp_frames(data: Dataset, displacements: np.ndarray) -> np.ndarray:
    """Return the warped frames in float32. `Motion` describes the layout of `displacements`."""
    stored = np.empty(data.stored.shape, np.float32)
    frames = stored.reshape(len(stored), *(size for size in data.grid if size > 1))

    def warp_frame(frame: int) -> None:
        image = data.read(frame, dtype=np.float32).reshape(frames.shape[1:])
        frames[frame] = _resample(image, displacements[frame].astype(np.float32))
        report_progress(1)

    in_threads(warp_frame, range(len(frames)), "Correcting motion")
    return stored


def _resample(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Warp one image, clipped to its original range. Missing values move with it."""
    if not (axes := [axis for axis in range(image.ndim) if flow[axis].any()]):
        return image
    if has_gaps := not np.isfinite(image).all():
        image = np.where(np.isfinite(image), image, np.nan)
    low, high = np.fmin.reduce(image, None), np.fmax.reduce(image, None)
    for axis in axes:
        curvature = None
        if image.size <= MAX_CUBIC_VOXELS:
            curvature = _curvature(np.nan_to_num(image) if has_gaps else image, axis)
        image = _shift_along(axis, image, curvature, _pass_shifts(flow, axis, image.shape))
    return image.clip(low, high, out=image)


def _pass_shifts(flow: np.ndarray, axis: int, shape: Shape) -> np.ndarray:
    """The shifts in voxels that the pass along this axis must apply, at a grid of control points.

    The later passes will move this one's output again, so each shift is taken from the place where
    its voxel will end up. That place is found by fixed-point iteration.
    """
    later = [other for other in range(axis + 1, len(shape)) if flow[other].any()]
    # Twice as many control points are used, so that moving them does not smooth the flow.
    intervals = np.subtract(flow.shape[1:], 1)
    nodes = np.indices(tuple(2 * intervals + 1), np.float32) / 2
    places = nodes.copy()
    for _ in range(MAX_INVERSION_STEPS):
        change = 0.0
        for other in later:
            estimate = nodes[other] - int(intervals[other]) * interpolate_at(flow[other], places)
            voxels_per_interval = shape[other] / intervals[other]
            change = max(change, np.abs(estimate - places[other]).max() * voxels_per_interval)
            places[other] = estimate
        if change < INVERSION_TOLERANCE:
            break
    return shape[axis] * interpolate_at(flow[axis], places)


def _shift_along(
    axis: int, image: np.ndarray, curvature: np.ndarray | None, shifts: np.ndarray
) -> np.ndarray:
    """Interpolate along one axis: with a cubic spline given its `curvature`, or else linearly."""
    strides = [math.prod(image.shape[each + 1 :]) for each in range(image.ndim)]
    size, stride, has_blanks = image.shape[axis], strides[axis], not image.all()
    values, out = image.ravel(), np.empty(image.shape, np.float32)
    height = max(SLAB_VOXELS // image[0].size, 1)
    grid: tuple[np.ndarray, ...] = np.indices(image.shape, sparse=True)
    others = [other for other in range(image.ndim) if other != axis]
    for start in range(0, len(image), height):
        report_progress(start / len(image))
        rows = slice(start, start + height)
        indices = [grid[0][rows], *grid[1:]]
        # `t` is first the position along the axis, and then its fractional part.
        t = interpolate_nodes(shifts, image.shape, rows)
        t += indices[axis].astype(np.float32)
        t.clip(0, size - 1, out=t)
        whole = np.floor(t).clip(0, size - 2)
        t -= whole
        index = whole.astype(np.intp)
        index *= stride
        index += sum(indices[other] * strides[other] for other in others)
        near, far = (values[offset:].take(index) for offset in (0, stride))
        slope = far - near
        if curvature is not None:
            first, second = (curvature[offset:].take(index) for offset in (0, stride))
            bend = (2 - t) * first + (1 + t) * second
            if has_blanks:
                # Ringing would put faint false signal into blank areas, so they are left straight.
                bend *= (near != 0) | (far != 0)
            bend *= 1 - t
            slope -= bend
        slope *= t
        np.add(near, slope, out=out[rows])
    return out


def _curvature(image: np.ndarray, axis: int) -> np.ndarray:
    """A sixth of the interpolating cubic spline's second derivative at each voxel, flattened."""
    if image.shape[axis] <= MAX_MATRIX_SIDE:
        return along_axis(image, _curvature_matrix(image.shape[axis]), axis).ravel()
    return _filtered_curvature(image, axis).ravel()


def _filtered_curvature(image: np.ndarray, axis: int) -> np.ndarray:
    return image - ndimage.spline_filter1d(image, 3, axis, np.float32, "mirror")


@lru_cache(8)
def _curvature_matrix(size: int) -> np.ndarray:
    # Rounding removes the subnormal numbers far from the diagonal, which slow down arithmetic.
    return _filtered_curvature(np.eye(size, dtype=np.float32), 0).round(8)
