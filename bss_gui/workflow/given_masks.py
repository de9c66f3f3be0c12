"""The masks that a command or a batch names: files, or a stretch of a signal."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.masks import load_mask


def given_masks(
    data: Dataset, mask: Path | None, fit_mask: Path | None, fit_range: tuple[float, float] | None
) -> dict[str, Any]:
    """Those that were given, as keywords of `separate`."""
    files = {"mask": mask, "fit_mask": fit_mask}
    masks = {role: _from_file(file, data) for role, file in files.items() if file}
    if fit_range:
        masks["fit_mask"] = _from_range(data, *fit_range) & masks.get("fit_mask", True)
    return masks


def _from_file(path: Path, data: Dataset) -> np.ndarray:
    mask = load_mask(path, data)
    if any(path.samefile(file) for file in data.origin.files):
        raise BssError(
            f"The mask {path.name} was also read as a channel of the data. Move it out of the "
            "data's folder, or put the word mask in its name."
        )
    return mask


def _from_range(data: Dataset, start: float, end: float) -> np.ndarray:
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
