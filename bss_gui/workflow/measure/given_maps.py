"""The T1 and B1 maps that a user gives, brought onto the data's grid."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.prepared import Prepared
from bss_gui.io import geometry
from bss_gui.io.discovery.reading import read_file
from bss_gui.io.masks import load_maps
from bss_gui.methods.quantities.catalogue import models_for
from bss_gui.workflow.loading import load, named_paths
from bss_gui.workflow.measure.maps import measure_prepared
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.measure.resampling import resampled


def t1_map(given: Any, data: Dataset, b1: np.ndarray | None = None) -> np.ndarray:
    """From an array or file in ms, a T1 measurement, or a scan that T1 can be measured from."""
    if paths := named_paths(given):
        try:
            given = _one_map(paths, data, "T1")
        except BssError:
            given = _t1_scan(paths)
            if given is None:
                raise
    if isinstance(given, Dataset):
        by_angles = given.acquisition.axis_kind == "flip_angle" and b1 is not None
        own_b1 = _moved(b1, data, given, "B1") if b1 is not None and by_angles else None
        request = MeasureRequest(model="t1", b1_map=own_b1)
        given = measure_prepared(request, Prepared.as_loaded(given))
    if isinstance(given, Measurement):
        if "t1" not in given.maps:
            raise BssError(f"The {given.label} measurement has no T1 map. Measure T1 first.")
        given = _moved(given.maps["t1"], given.data, data, "T1")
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


def _t1_scan(paths: list[Path]) -> Dataset | None:
    """The files as they open by default, or else another of their variables or series."""
    first = load(paths)
    others = (
        load(paths, **{choice.option: alternative.value})
        for choice in (*first.origin.choices, *first.origin.offers)
        if choice.option in ("variable", "series")
        for alternative in choice.alternatives
        if alternative.value != choice.chosen
    )
    scans = chain([first], others)
    return next((scan for scan in scans if "t1" in models_for(scan.acquisition)), None)


def _one_map(paths: list[Path], data: Dataset, role: str) -> np.ndarray:
    try:
        maps = load_maps(paths, data)
    except BssError:
        is_file = len(paths) == 1 and paths[0].is_file()
        other = read_file(paths[0], LoadOptions(), True) if is_file else load(paths)
        if other.n_channels > 1:
            raise
        return _moved(other.read(0), other, data, role)
    if len(maps) > 1:
        scan = ", or a scan with its flip angles or inversion times" * (role == "T1")
        raise BssError(f"This holds {len(maps)} images. Choose one {role} map{scan}.")
    return maps[0]


def _moved(values: np.ndarray, source: Dataset, target: Dataset, role: str) -> np.ndarray:
    if (same := geometry.matching_view(values[None], source, target)) is not None:
        return same[0]
    if not (geometry.is_placed(source) and geometry.is_placed(target)):
        problem = geometry.mismatch(f"The {role} map", source, "the data", target)
        raise BssError(f"{problem}, and the files give no positions. Put both on one grid first.")
    moved = resampled(values, source, target)
    if np.isnan(moved).all():
        raise BssError(f"The {role} map has no value where the data lies. Choose this visit's.")
    return moved


def _positive(given: Any, data: Dataset, role: str) -> np.ndarray:
    """On the grid, with NaN for anything else."""
    values = as_numbers(given, f"{role} map")
    if values.ndim and not fits_grid(values, data):
        raise BssError(f"The {role} map is shaped {values.shape}, but one channel is {data.grid}.")
    values = values.reshape(data.grid) if values.ndim else np.full(data.grid, values)
    known = np.isfinite(values) & (values > 0)
    if not known.any():
        raise BssError(f"The {role} map has no value above 0. Choose another.")
    return np.where(known, values, np.nan).astype(np.float32)


def as_numbers(given: Any, role: str) -> np.ndarray:
    try:
        values = np.asarray(given)
        return values if values.dtype == bool else values.astype(float)
    except (TypeError, ValueError):
        raise BssError(f"The {role} must be an array of numbers, or a file.") from None


def fits_grid(values: np.ndarray, data: Dataset) -> bool:
    return values.squeeze().shape == tuple(size for size in data.grid if size != 1)
