"""The maps, scans and arteries that a user gives, as a request holds them."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, part, silent
from bss_gui.io import geometry
from bss_gui.io.masks import load_maps, load_mask
from bss_gui.methods.quantities.catalogue import models_for
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.workflow.loading import load, named_paths
from bss_gui.workflow.measure.maps import measure
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.request import CURVE_SUFFIXES, MeasureRequest
from bss_gui.workflow.regions.region import Region

_NO_ARTERY: dict[str, Any] = {"artery_name": "", "artery_voxels": None, "artery_curve": None}


def with_given(
    request: MeasureRequest, data: Dataset, given: Mapping[str, Any], progress: Progress = silent
) -> MeasureRequest:
    """The request with the keywords of `quantify` in place of its own."""
    constants = {name: value for name, value in given.items() if value is not None}
    artery, b1, t10 = (constants.pop(name, None) for name in ("artery", "b1", "t10"))
    if isinstance(t10, Real):
        constants["t10"], t10, request = t10, None, replace(request, t10_map=None)
    request = replace(request, constants={**request.constants, **constants})
    if b1 is not None:
        request = replace(request, b1_map=b1_map(b1, data))
    if t10 is not None:
        request = replace(request, t10_map=t1_map(t10, data, request.b1_map, progress))
    if artery is not None:
        request = replace(request, **_NO_ARTERY | artery_fields(artery, data))
    return request


def t1_map(
    given: Any, data: Dataset, b1: np.ndarray | None = None, progress: Progress = silent
) -> np.ndarray:
    """From an array or file in ms, a T1 measurement, or a scan that T1 can be measured from."""
    if paths := named_paths(given):
        try:
            given = _one_map(paths, data, "T1")
        except BssError:
            given = _t1_scan(paths, part(progress, 0, 0.4))
            if given is None:
                raise
    if isinstance(given, Dataset):
        by_angles = given.acquisition.axis_kind == "flip_angle" and b1 is not None
        own_b1 = _moved(b1, data, given) if b1 is not None and by_angles else None
        request = MeasureRequest(model="t1", b1_map=own_b1)
        given = measure(request, given, progress=part(progress, 0.4, 1))
    if isinstance(given, Measurement):
        if "t1" not in given.maps:
            raise BssError(f"The {given.label} measurement has no T1 map. Measure T1 first.")
        given = _moved(given.maps["t1"], given.data, data)
    values = _positive(given, data, "T1")
    if np.nanmedian(values) < 20:
        raise BssError("The T1 map seems to be in seconds. Give it in milliseconds.")
    return values


def b1_map(given: Any, data: Dataset) -> np.ndarray:
    """From an array or file, as a ratio or in percent."""
    paths = named_paths(given)
    values = _positive(_one_map(paths, data, "B1") if paths else given, data, "B1")
    values /= 100 if np.nanmedian(values) > 10 else 1
    if not 0.4 < np.nanmedian(values) < 2:
        raise BssError(
            "The B1 map must be the true flip angle over the nominal one: about 1, or 100 in "
            "percent. Rescale it."
        )
    return values


def artery_fields(given: Any, data: Dataset) -> dict[str, Any]:
    """From "sources" or "parker", a region or mask, or a plasma curve; or a file of either."""
    if isinstance(given, str) and given in ("sources", "parker"):
        return {"artery": given}
    if isinstance(given, Region):
        return artery_fields(given.voxels, data) | {"artery_name": given.name}
    if paths := named_paths(given):
        is_curve = paths[0].suffix.lower() in CURVE_SUFFIXES
        given = _curve_in(paths[0]) if is_curve else load_mask(paths[0], data)
    values = _numbers(given, "artery")
    is_mask = values.dtype == bool or np.isin(values, (0, 1)).all()
    if not (is_mask and _fits(values, data)):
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
    if table.is_signal and len(columns) == 1 and not axis.is_numbering:
        seconds = axis.at(np.arange(table.n_samples)) * (60 if axis.unit == "min" else 1)
        return np.array([seconds, columns[0]])
    return columns


def _t1_scan(paths: list[Path], progress: Progress) -> Dataset | None:
    """The files as they open by default, or else another of their variables or series."""
    first = load(paths, progress=progress)
    others = (
        load(paths, progress=progress, **{choice.option: alternative.value})
        for choice in (*first.origin.choices, *first.origin.offers)
        if choice.option in ("variable", "series")
        for alternative in choice.alternatives
        if alternative.value != choice.chosen
    )
    scans = chain([first], others)
    return next((scan for scan in scans if "t1" in models_for(scan.acquisition)), None)


def _one_map(paths: list[Path], data: Dataset, role: str) -> np.ndarray:
    maps = load_maps(paths, data)
    if len(maps) > 1:
        scan = ", or a scan with its flip angles or inversion times" * (role == "T1")
        raise BssError(f"This holds {len(maps)} images. Choose one {role} map{scan}.")
    return maps[0]


def _moved(values: np.ndarray, source: Dataset, target: Dataset) -> np.ndarray:
    moved = geometry.matching_view(values[None], source, target)
    if moved is None:
        problem = geometry.mismatch("The T1 scan", source, "the data", target)
        raise BssError(f"{problem}. Resample one to the other first, or give T1 as a number.")
    return moved[0]


def _numbers(given: Any, role: str) -> np.ndarray:
    try:
        values = np.asarray(given)
        return values if values.dtype == bool else values.astype(float)
    except (TypeError, ValueError):
        raise BssError(f"The {role} must be an array of numbers, or a file.") from None


def _fits(values: np.ndarray, data: Dataset) -> bool:
    return values.squeeze().shape == tuple(size for size in data.grid if size != 1)


def _positive(given: Any, data: Dataset, role: str) -> np.ndarray:
    """On the grid, with NaN for anything else."""
    values = _numbers(given, f"{role} map")
    if values.ndim and not _fits(values, data):
        raise BssError(f"The {role} map is shaped {values.shape}, but one channel is {data.grid}.")
    values = values.reshape(data.grid) if values.ndim else np.full(data.grid, values)
    known = np.isfinite(values) & (values > 0)
    if not known.any():
        raise BssError(f"The {role} map has no value above 0. Choose another.")
    return np.where(known, values, np.nan).astype(np.float32)
