"""A stretch of a signal, as a mask."""

import math

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError


def time_range_mask(data: Dataset, start: float, end: float) -> np.ndarray:
    """From `start` up to `end`, in seconds, or in samples from 0 if the rate is unknown."""
    if not data.is_signal:
        raise BssError("A time range is for signals. For images, give a mask to fit on.")
    rate, unit = (data.sample_rate, "s") if data.sample_rate else (1.0, "samples")
    inside = np.zeros(data.grid, bool)
    if not (math.isnan(start) or math.isnan(end)):
        ends = (np.array([start, end]) - data.start_time) * rate
        inside[slice(*np.clip(ends.round(), 0, data.n_samples).astype(int))] = True
    if not inside.any():
        raise BssError(
            f"There are no samples from {start:g} to {end:g} {unit}. The recording runs from "
            f"{data.start_time:g} to {data.start_time + data.n_samples / rate:g} {unit}."
        )
    return inside
