"""Put the keywords of `quantify` into a request, reading any files that they name."""

import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.inputs import reading_for
from bss_gui.io.masks import load_mask
from bss_gui.io.units import conversion_factor
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.workflow.loading import load, named_paths
from bss_gui.workflow.measure.given_maps import as_numbers, b1_map, fits_grid, t1_map
from bss_gui.workflow.measure.request import CURVE_SUFFIXES, MeasureRequest
from bss_gui.workflow.regions.region import Region

_CHOSEN_SOURCE = re.compile(r"source[ :]?(\d+)", re.IGNORECASE)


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
                request, artery_name="", artery_source=None, artery_voxels=None, artery_curve=None
            )
            request = replace(request, **_aif_fields(artery, data, request))
    return request


def _aif_fields(given: Any, data: Dataset, request: MeasureRequest) -> dict[str, Any]:
    """The request's fields for an arterial input function (AIF).

    `given` is "sources", "parker", one source as in "source:2", a region, a mask, a plasma curve,
    or a mask or curve file.
    """
    if isinstance(given, str) and given in ("sources", "parker"):
        return {"artery": given}
    if isinstance(given, str) and (source_match := _CHOSEN_SOURCE.fullmatch(given)):
        return {"artery": "sources", "artery_source": int(source_match[1]) - 1}
    if isinstance(given, Region):
        return _aif_fields(given.voxels, data, request) | {"artery_name": given.name}
    if paths := named_paths(given):
        is_table = paths[0].suffix.lower() in CURVE_SUFFIXES
        given = _read_aif_table(paths[0], data, request) if is_table else load_mask(paths[0], data)
    values = as_numbers(given, "AIF (artery)")
    is_mask = values.dtype == bool or np.isin(values, (0, 1)).all()
    if not (is_mask and fits_grid(values, data)):
        return {"artery": "curve", "artery_curve": _input_function(values.astype(float), data)}
    if not values.any():
        raise BssError("The AIF's region is empty. Draw it in a large artery.")
    return {"artery": "region", "artery_voxels": values.astype(bool).reshape(data.grid)}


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
    has_no_time_column = (
        table.is_signal and table.n_channels == 1 and table.sample_axis.is_numbering
    )
    if has_no_time_column and table.n_samples != data.n_channels:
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
