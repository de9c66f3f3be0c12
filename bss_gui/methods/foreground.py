"""Telling the subject from the air around it."""

import numpy as np

from bss_gui.core.dataset import Dataset


def automatic_mask(data: Dataset) -> np.ndarray:
    """Boolean, on the grid: where there is signal."""
    level = np.concatenate([data.samples(chunk).mean(0) for chunk in data.chunks()])
    level = np.nan_to_num(level, posinf=0, neginf=0)
    return (level > 0.1 * np.percentile(level, 99)).reshape(data.grid)
