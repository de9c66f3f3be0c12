"""Where to measure when the user gives no mask."""

from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked
from bss_gui.methods.quantities.estimates import SIGNIFICANT
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.sampling.foreground import automatic_mask
from bss_gui.workflow.measure.measurement import MeasureSetup

AIR_SAMPLES = 2000
RAYLEIGH_MEDIAN = 1.177  # Of air in a magnitude image, in standard deviations of the noise.


def with_subject(setup: MeasureSetup, frames: Dataset) -> MeasureSetup:
    """The setup with a mask that leaves out the air, and with the noise that the air shows.

    A separation's foreground goes by the mean signal. That would lose tissue which is bright in
    a few channels only, as one with a short T2 is.
    """
    subject = automatic_mask(frames)
    if not subject.any():
        return setup
    if setup.axis_kind == "time" or subject.all():
        return replace(setup, mask=subject)
    air = frames.samples(spread_positions(~subject, frames.n_samples, AIR_SAMPLES), float)
    air = air[setup.rows]
    air = np.abs(air[:, np.isfinite(air).all(0)])
    noise = float(np.median(air, axis=1).min()) / RAYLEIGH_MEDIAN if air.size else 0.0
    if noise:
        subject |= _above(frames, setup.rows, SIGNIFICANT * noise)
    return replace(setup, mask=subject, noise=noise)


def _above(frames: Dataset, rows: np.ndarray, level: float) -> np.ndarray:
    """Where most of a voxel's 3 x 3 neighbourhood passes the level in some channel."""
    from scipy import ndimage

    bright = np.empty(frames.grid, np.uint8)
    for chunk in tracked(list(frames.chunks()), "Finding the subject"):
        bright.reshape(-1)[chunk] = 9 * (frames.samples(chunk)[rows].max(0) > level)
    return ndimage.uniform_filter(bright, 3, axes=(-2, -1)) > 4
