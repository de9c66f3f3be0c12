"""The artery that a user gives: a name, a region, a mask or a curve."""

from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.masks import load_mask
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.workflow.loading import load, named_paths
from bss_gui.workflow.measure.given_maps import as_numbers, fits_grid
from bss_gui.workflow.measure.request import CURVE_SUFFIXES
from bss_gui.workflow.regions.region import Region

MICROMOLAR = ("uM", "µM", "μM", "umol/L", "µmol/L")


def artery_fields(given: Any, data: Dataset) -> dict[str, Any]:
    """From "sources" or "parker", a region or mask, or a plasma curve; or a file of either."""
    if isinstance(given, str) and given in ("sources", "parker"):
        return {"artery": given}
    if isinstance(given, Region):
        return artery_fields(given.voxels, data) | {"artery_name": given.name}
    if paths := named_paths(given):
        is_curve = paths[0].suffix.lower() in CURVE_SUFFIXES
        given = _curve_in(paths[0]) if is_curve else load_mask(paths[0], data)
    values = as_numbers(given, "artery")
    is_mask = values.dtype == bool or np.isin(values, (0, 1)).all()
    if not (is_mask and fits_grid(values, data)):
        return {"artery": "curve", "artery_curve": _input_function(values.astype(float), data)}
    if not values.any():
        raise BssError("The artery's region is empty. Draw it in a large artery.")
    return {"artery": "region", "artery_voxels": values.astype(bool).reshape(data.grid)}


def _input_function(values: np.ndarray, data: Dataset) -> InputFunction:
    values, frames = values.squeeze(), np.array(data.acquisition.values("time") or ())
    if values.ndim == 2 and 2 in values.shape:
        seconds, plasma = values if len(values) == 2 else values.T
    elif values.shape == (data.n_channels,):
        seconds, plasma = frames if len(frames) else np.arange(len(values)), values
        seconds, plasma = np.sort(seconds), plasma[np.argsort(seconds)]
    else:
        raise BssError(
            f"The artery is shaped {values.shape}. Give a plasma concentration for each of the "
            f"{data.n_channels} frames, two columns of seconds and mM, or a mask of {data.grid}."
        )
    if not (np.isfinite(values).all() and plasma.max() > 0 and (np.diff(seconds) > 0).all()):
        raise BssError("The artery's curve needs rising times, a bolus and no missing values.")
    return InputFunction(seconds - (frames.min() if len(frames) else 0), plasma.copy())


def _curve_in(path: Path) -> np.ndarray:
    """One column, or the times and one column."""
    table = load(path)
    columns, axis = table.values.reshape(table.n_channels, -1), table.sample_axis
    if table.channel_units and table.channel_units[-1] in MICROMOLAR:
        columns = np.r_[columns[:-1], columns[-1:] / 1000]
    if table.is_signal and len(columns) == 1 and not axis.is_numbering:
        seconds = axis.at(np.arange(table.n_samples)) * (60 if axis.unit == "min" else 1)
        return np.array([seconds, columns[0]])
    return columns
