"""Put the keywords of `quantify` into a request, reading any files that they name.

Those are an arterial input function (AIF) as `artery`, a pre-contrast T1 map as `t10`, and a map of
the relative flip angle as `b1`.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Prepared
from bss_gui.io import regridding
from bss_gui.io.discovery.sidecars import read_sidecars
from bss_gui.io.inputs import reading_for, record_read
from bss_gui.io.masks import load_maps, load_mask
from bss_gui.io.units import conversion_factor
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS, models_for
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.workflow.loading import load, named_paths
from bss_gui.workflow.measure.maps import measure_prepared
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.request import CURVE_SUFFIXES, MeasureRequest
from bss_gui.workflow.regions.region import Region

_CHOSEN_SOURCE = re.compile(r"source[ :]?(\d+)", re.IGNORECASE)
# In ms. No tissue has a T1 outside this range, so such a map must be in another unit.
MIN_MEDIAN_T1, MAX_MEDIAN_T1 = 20, 10_000
# A B1 map is a ratio with a median in this range, or in percent if its median is far higher.
MIN_MEDIAN_B1, MAX_MEDIAN_B1, MIN_PERCENT_B1 = 0.4, 2, 10


def with_given(request: MeasureRequest, data: Dataset, given: Mapping[str, Any]) -> MeasureRequest:
    """Override a request with constants and with `artery`, `t10` and `b1`. None is ignored."""
    constants = {name: value for name, value in given.items() if value is not None}
    artery, b1, t10 = (constants.pop(name, None) for name in ("artery", "b1", "t10"))
    if isinstance(t10, Real):
        # A single T1 is a constant, and replaces any earlier map.
        constants["t10"] = t10
        request = replace(request, t10_map=None)
        t10 = None
    request = replace(request, constants={**request.constants, **constants})
    # The files that are read here count as inputs, so that no export overwrites them.
    with reading_for(data):
        if b1 is not None:
            request = replace(request, b1_map=b1_map(b1, data))
        if t10 is not None:
            request = replace(request, t10_map=t1_map(t10, data, request.b1_map))
        if artery is not None:
            request = replace(
                request, aif_region_name="", aif_source=None, aif_voxels=None, aif_curve=None
            )
            request = replace(request, **_aif_fields(artery, data, request))
    return request


def _aif_fields(given: Any, data: Dataset, request: MeasureRequest) -> dict[str, Any]:
    """The request's fields for an AIF.

    `given` is "sources", "parker", one source as in "source:2", a region, a mask, a plasma curve,
    or a mask or curve file.
    """
    if isinstance(given, str) and given in ("sources", "parker"):
        return {"aif_origin": given}
    if isinstance(given, str) and (source_match := _CHOSEN_SOURCE.fullmatch(given)):
        return {"aif_origin": "sources", "aif_source": int(source_match[1]) - 1}
    if isinstance(given, Region):
        return _aif_fields(given.voxels, data, request) | {"aif_region_name": given.name}
    if paths := named_paths(given):
        is_table = paths[0].suffix.lower() in CURVE_SUFFIXES
        given = _read_aif_table(paths[0], data, request) if is_table else load_mask(paths[0], data)
    values = _as_numbers(given, "AIF (artery)")
    is_mask = values.dtype == bool or np.isin(values, (0, 1)).all()
    if not (is_mask and _fits_grid(values, data)):
        return {"aif_origin": "curve", "aif_curve": _input_function(values.astype(float), data)}
    if not values.any():
        raise BssError("The AIF's region is empty. Draw it in a large artery.")
    return {"aif_origin": "region", "aif_voxels": values.astype(bool).reshape(data.grid)}


def _input_function(values: np.ndarray, data: Dataset) -> InputFunction:
    """Build an AIF from one concentration for each frame, or from times and concentrations."""
    values, frame_times = values.squeeze(), np.array(data.acquisition.values("time") or ())
    if values.ndim == 2 and 2 in values.shape:
        seconds, plasma = values if len(values) == 2 else values.T
    elif values.shape == (data.n_channels,):
        seconds = frame_times if len(frame_times) else np.arange(len(values))
        seconds, plasma = np.sort(seconds), values[np.argsort(seconds)]
    else:
        raise BssError(
            f"The AIF (artery) is shaped {values.shape}. Give a plasma concentration for each of "
            f"the {data.n_channels} frames, two columns of seconds and mM, or a mask of "
            f"{data.grid}."
        )
    if not (np.isfinite(values).all() and plasma.max() > 0 and (np.diff(seconds) > 0).all()):
        raise BssError("The AIF needs increasing times, a positive peak and no missing values.")
    start = frame_times.min() if len(frame_times) else 0
    return InputFunction(seconds - start, plasma.copy())


def _read_aif_table(path: Path, data: Dataset, request: MeasureRequest) -> np.ndarray:
    """Read a table's columns as rows: the plasma in mM, after the seconds if it has any."""
    table = load(path)
    is_one_column = table.is_signal and table.n_channels == 1
    if is_one_column and table.sample_axis.is_numbering and table.n_samples != data.n_channels:
        # Whole seconds look like row numbers, which the reader leaves out. They are frame numbers
        # only if there is a row for each frame.
        table = load(path, first_column="channel", component="all")
    columns, axis = table.values.reshape(table.n_channels, -1).astype(float), table.sample_axis
    contrast = SIGNAL_MODELS[request.model].contrast
    if contrast and contrast.is_absolute:
        columns[-1] *= _factor_to_plasma_millimolar(table, request.options.constants.haematocrit)
    if table.is_signal and len(columns) == 1 and not axis.is_numbering:
        factor = conversion_factor(axis.unit, "time") or 1
        return np.array([factor * axis.at(np.arange(table.n_samples)), columns[0]])
    return columns


def _factor_to_plasma_millimolar(table: Dataset, haematocrit: float) -> float:
    """Interpret the header of the last column. Without a unit, it is taken to be in mM."""
    name, unit = table.channel_names[-1], "".join(table.channel_units[-1:])
    if not unit and (bracketed := re.search(r"[(\[]([^()\[\]]*mol[^()\[\]]*)[)\]]$", name)):
        unit = bracketed[1]  # The table reader leaves a unit with spaces in the name.
    # A header such as "plasma_uM" has the unit as its last word.
    words = re.split(r"[\s_]+", name)
    unit_factor = conversion_factor(unit or (words[-1] if words[1:] else ""), "concentration")
    if unit and unit_factor is None:
        raise BssError(
            f"The AIF is in “{unit}”, which is not a molar concentration. Give it in mM or µM."
        )
    is_whole_blood = "blood" in name.lower() and "plasma" not in name.lower()
    plasma_fraction = 1 - haematocrit if is_whole_blood else 1
    return (unit_factor or 1) / plasma_fraction


def t1_map(given: Any, data: Dataset, b1: np.ndarray | None = None) -> np.ndarray:
    """A T1 map in ms on the data's grid, with NaN where it is unknown.

    Args:
        given: A map in ms, a T1 measurement, or a scan to measure T1 from. A map or a scan can
            also be given as files.
        data: The dataset whose grid the map must have.
        b1: A B1 map on that grid, which is applied to a variable flip angle scan.
    """
    if paths := named_paths(given):
        # Files that cannot be read as a single map may be a scan to measure T1 from.
        try:
            given = _read_map(paths, data, "T1")
        except BssError:
            given = _read_t1_scan(paths)
            if given is None:
                raise
        else:
            given = _t1_in_milliseconds(_positive_map(given, data, "T1"), paths[0])
    if isinstance(given, Dataset):
        request = MeasureRequest(model="t1")
        if b1 is not None and given.acquisition.axis_kind == "flip_angle":
            request = MeasureRequest(model="t1", b1_map=_resample_map(b1, data, given, "B1"))
        given = measure_prepared(request, Prepared.as_loaded(given))
    if isinstance(given, Measurement):
        if "t1" not in given.maps:
            raise BssError(f"The {given.label} measurement has no T1 map. Measure T1 first.")
        given = _resample_map(given.maps["t1"], given.data, data, "T1")
    values = _positive_map(given, data, "T1")
    if np.nanmedian(values) < MIN_MEDIAN_T1:
        raise BssError(
            "The T1 map seems to be in seconds. Give it in milliseconds, or state its Units in a "
            "JSON sidecar."
        )
    if np.nanmedian(values) > MAX_MEDIAN_T1:
        raise BssError(
            f"The T1 map has a median of {np.nanmedian(values):.4g} ms, which no tissue has. It "
            "seems to be in µs, or to have the wrong unit in its sidecar. Give it in milliseconds."
        )
    return values


def _t1_in_milliseconds(values: np.ndarray, path: Path) -> np.ndarray:
    """Convert a map of T1 or R1 by the unit in its sidecar, or else by its BIDS suffix."""
    sidecar = read_sidecars([path])[path]
    record_read(sidecar.files)
    unit = str(sidecar.fields.get("Units", ""))
    # BIDS prescribes seconds, but many programs write milliseconds under the same name.
    if not unit and np.nanmedian(values) < MIN_MEDIAN_T1:
        unit = {"T1map": "s", "R1map": "1/s"}.get(sidecar.stem.rpartition("_")[2], "")
    if factor := conversion_factor(unit, "r1"):
        return 1 / (factor * values)
    return values * (conversion_factor(unit, "t1") or 1)


def b1_map(given: Any, data: Dataset) -> np.ndarray:
    """A relative B1 map on the data's grid, from an array or file of ratios or percentages."""
    paths = named_paths(given)
    values = _positive_map(_read_map(paths, data, "B1") if paths else given, data, "B1")
    if np.nanmedian(values) > MIN_PERCENT_B1:
        values /= 100
    if not MIN_MEDIAN_B1 < np.nanmedian(values) < MAX_MEDIAN_B1:
        raise BssError(
            "The B1 map must be the actual flip angle divided by the nominal one: about 1, or 100 "
            "in percent. Rescale it."
        )
    return values


def _as_numbers(given: Any, role: str) -> np.ndarray:
    """Convert to a float or boolean array. `role` names the input in the error message."""
    try:
        values = np.asarray(given)
        return values if values.dtype == bool else values.astype(float)
    except (TypeError, ValueError):
        raise BssError(f"The {role} must be an array of numbers, or a file.") from None


def _fits_grid(values: np.ndarray, data: Dataset) -> bool:
    """Whether an array has the shape of one channel, ignoring axes of length 1."""
    return values.squeeze().shape == tuple(size for size in data.grid if size != 1)


def _read_t1_scan(paths: list[Path]) -> Dataset | None:
    """The first variable or series in these files from which T1 can be measured."""
    default_scan = load(paths)
    alternative_scans = (
        load(paths, **{choice.option: alternative.value})
        for choice in (*default_scan.origin.choices, *default_scan.origin.offers)
        if choice.option in ("variable", "series")
        for alternative in choice.alternatives
        if alternative.value != choice.chosen
    )
    scans = chain([default_scan], alternative_scans)
    return next((scan for scan in scans if "t1" in models_for(scan.acquisition)), None)


def _read_map(paths: list[Path], data: Dataset, role: str) -> np.ndarray:
    maps = load_maps(paths, data, positive=True)
    if len(maps) > 1:
        scan = ", or a scan with its flip angles or inversion times" if role == "T1" else ""
        raise BssError(f"The file contains {len(maps)} images. Choose one {role} map{scan}.")
    return maps[0]


def _positive_map(given: Any, data: Dataset, role: str) -> np.ndarray:
    """Convert to float32 on the grid, with NaN in place of values that are not positive."""
    values = _as_numbers(given, f"{role} map")
    if values.ndim and not _fits_grid(values, data):
        raise BssError(f"The {role} map is shaped {values.shape}, but one channel is {data.grid}.")
    values = values.reshape(data.grid) if values.ndim else np.full(data.grid, values)
    known = np.isfinite(values) & (values > 0)
    if not known.any():
        raise BssError(f"The {role} map has no value above 0. Choose another.")
    return np.where(known, values, np.nan).astype(np.float32)


def _resample_map(values: np.ndarray, source: Dataset, target: Dataset, role: str) -> np.ndarray:
    """Move a map from one dataset's grid to another's, by position in the scanner."""
    known = np.where(values > 0, values, np.nan)[None]
    return regridding.maps_on_grid(known, source, target, f"The {role} map")[0]
