"""Applying a model to a whole data set, piece by piece."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Model
from bss_gui.core.progress import Progress, silent, tracked


def solve_maps(
    model: Model,
    data: Dataset,
    *,
    mask: np.ndarray | None = None,
    denoise: bool = False,
    progress: Progress = silent,
) -> np.ndarray:
    """The sources (n, *grid) in float32, with 0 outside the mask."""
    maps = np.zeros((model.n_sources, data.n_samples), np.float32)
    dtype = np.result_type(data.stored.dtype, np.float32)
    for chunk in tracked(list(data.chunks()), progress, "Solving the maps"):
        maps[:, chunk] = model.apply(data.samples(chunk, dtype))
    if mask is not None:
        maps[:, ~mask.ravel()] = 0
    return maps.reshape(-1, *data.grid)
