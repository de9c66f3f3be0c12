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
    refuse_as_channel(path, data)
    return mask


def refuse_as_channel(path: Path, data: Dataset) -> None:
    if any(path.samefile(file) for file in data.origin.files):
        raise BssError(
            f"The mask {path.name} was also read as a channel of the data. Move it out of the "
            "data's folder, or put the word mask in its name."
        )


def _from_range(data: Dataset, start: float, end: float) -> np.ndarray:
    """From `start` up to `end`. Listed positions may fall, so both ends count, in any order."""
    if not data.is_signal:
        raise BssError("A time range is for signals. For images, give a mask to fit on.")
    axis, inside = data.sample_axis, np.zeros(data.grid, bool)
    if axis.values is not None:
        low, high = np.sort([start, end])
        inside = (low <= axis.values) & (axis.values <= high)
    elif not (math.isnan(start) or math.isnan(end)):
        ends = np.round([axis.sample_at(start), axis.sample_at(end)])
        inside[slice(*np.clip(ends, 0, data.n_samples).astype(int))] = True
    if not inside.any():
        first, last = axis.at([0, data.n_samples - (axis.values is not None)])
        unit = "samples" if axis.is_numbering else axis.unit or axis.name
        raise BssError(
            f"There are no samples from {start:g} to {end:g} {unit}. The recording runs from "
            f"{first:g} to {last:g} {unit}."
        )
    return inside
