"""Finding the displacements that line all the frames of a series up with one of them."""

import numpy as np

from bss_gui.core.corrections import Motion
from bss_gui.core.dataset import Dataset
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import report_progress
from bss_gui.methods.preparation.alignment import STEP, SmallSeries, small_frame
from bss_gui.methods.preparation.flow import Pyramid
from bss_gui.methods.preparation.motion_trial import better, motion_seen, typical_channel

# Of the finest level, for an image and a volume. The flow is smooth, so more adds only time.
MOST_VOXELS = {2: 17_000, 3: 100_000}
STEPS = 4


def register(data: Dataset) -> Motion | None:
    """The motion in a series, or None if the frames match no better for being moved.

    Frames are only warped if shifting and turning them is not enough, because a warp can also
    follow a change of contrast.
    """
    series, seen = _small_series(data), motion_seen(data)
    found = None
    if seen is None or seen.rigid:
        found, frames = series.lined_up(rigid=True, threaded=True)
        seen = seen and motion_seen(Dataset(frames, axis=data.axis))
    if seen:
        warp, _ = series.lined_up(rigid=False, threaded=True)
        found = better(found, warp)
    return found if found and found.misfit_left < 1 else None


def _small_series(data: Dataset) -> SmallSeries:
    axes = [axis for axis, size in enumerate(data.grid) if size > 1]
    grid = tuple(data.grid[axis] for axis in axes)
    extent = np.multiply(data.grid, data.spacing or 1.0)[axes]
    pyramid = Pyramid(grid, extent, MOST_VOXELS[len(grid)], STEPS)
    shape = pyramid.shapes[-1]

    def small(frame: int) -> np.ndarray:
        report_progress(1)
        return small_frame(data.read(frame, dtype=np.float32).reshape(grid), shape)

    frames = in_threads(small, range(data.n_channels), STEP)
    return SmallSeries(np.array(frames), pyramid, typical_channel(data))
