"""Fit a signal model to every voxel of the prepared data."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.parallel import for_each_chunk, one_blas_thread
from bss_gui.core.prepared import Prepared
from bss_gui.core.progress import progress_stage, report_progress
from bss_gui.core.result import Result
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS, channels_for, check_axis
from bss_gui.methods.quantities.estimates import QUALITY, Blank
from bss_gui.workflow.measure.aif import aif_error
from bss_gui.workflow.measure.calibration import calibrate, initial_setup, with_foreground_mask
from bss_gui.workflow.measure.measurement import Measurement, MeasureSetup
from bss_gui.workflow.measure.numbers import source_values
from bss_gui.workflow.measure.request import MeasureRequest, constants_for, options_for

# Voxels are fitted in chunks that stay in the processor's cache.
MAX_CHUNK_VOXELS, MAX_CHUNK_VALUES = 4096, 1 << 19
# The mask is read in blocks of this many voxels, because all its positions could fill the memory.
MASK_BLOCK_VOXELS = 1 << 18
_OTHER_DATA = "The saved measurement was made for other data. Measure again."


def needs_sources(request: MeasureRequest) -> bool:
    """Whether the arterial input function (AIF) is to be found among a separation's sources."""
    return SIGNAL_MODELS[request.model].contrast is not None and request.aif_origin == "sources"


def check_request(request: MeasureRequest, data: Dataset) -> None:
    """Raise a BssError if the model or its constants cannot suit the data. No value is read."""
    model, channels = channels_for(request.model, data.acquisition)
    in_use = model.keywords_in_use(options_for(request, data.acquisition))
    for role, values in {"T1": request.t10_map, "B1": request.b1_map}.items():
        if values is not None and values.shape != data.grid:
            raise BssError(
                f"The {role} map is shaped {values.shape}, but one channel is {data.grid}."
            )
    if request.b1_map is not None and "b1" not in in_use:
        raise BssError("A B1 map corrects flip angles, and this model uses none. Leave it out.")
    if model.contrast and not model.contrast.is_absolute and request.aif_origin == "parker":
        raise aif_error(f"Parker’s curve does not describe a {model.label} bolus.", model.contrast)
    constants_for(request, data.acquisition)
    axis = [getattr(data.acquisition.channels[i], model.axis_kind) for i in channels]
    check_axis(model.axis_kind, axis, follows_bolus=model.contrast is not None)


@one_blas_thread()
def measure_prepared(
    request: MeasureRequest, inputs: Prepared, result: Result | None = None
) -> Measurement:
    """Fit `inputs.corrected` within `inputs.mask`, or within the foreground if there is no mask.

    `result` is used only to find the AIF and to fit the sources' signatures.
    """
    frames = inputs.corrected
    check_request(request, frames)
    with progress_stage(0.15):
        report_progress(0, "Preparing the fit")
        setup = initial_setup(request, inputs)
        # The background cannot be recognised in concentrations, where it is as large as tissue.
        if setup.mask is None and not (frames.is_signal or setup.constants.is_concentration):
            setup = with_foreground_mask(setup, frames)
        setup = calibrate(setup, frames, result)
    return _fit_maps(setup, inputs, result)


@one_blas_thread()
def recompute_measurement(
    setup: MeasureSetup, inputs: Prepared, result: Result | None = None
) -> Measurement:
    """Recompute the maps from a saved setup. Nothing in the setup is estimated again."""
    _check_setup(setup, inputs)
    return _fit_maps(setup, inputs, result)


def restore_measurement(
    setup: MeasureSetup,
    inputs: Prepared,
    maps: Mapping[str, np.ndarray],
    blanks: Mapping[str, Mapping[Blank, int]],
    sources: Mapping[str, np.ndarray] | None = None,
) -> Measurement:
    """Rebuild a measurement from its saved maps, without fitting anything."""
    _check_setup(setup, inputs)
    if any(values.shape != inputs.data.grid for values in maps.values()):
        raise BssError(_OTHER_DATA)
    measurement = Measurement.without_maps(setup, inputs)
    return replace(measurement, maps=maps, blanks=blanks, sources=sources or {})


def _check_setup(setup: MeasureSetup, inputs: Prepared) -> None:
    grid_arrays = setup.mask, setup.aif_voxels, setup.request.t10_map, setup.request.b1_map
    table_shapes = [(rows, len(setup.channels)) for rows in (1, inputs.data.grid[0])]
    if (
        any(values is not None and values.shape != inputs.data.grid for values in grid_arrays)
        or list(setup.kept_channels) != inputs.kept_channels
        or not set(setup.channels) <= set(setup.kept_channels)
        or len(setup.channels) != len(setup.axis_values)
        or any(table.shape not in table_shapes for table in setup.parameter_tables.values())
    ):
        raise BssError(_OTHER_DATA)


def _fit_maps(setup: MeasureSetup, inputs: Prepared, result: Result | None) -> Measurement:
    measurement = Measurement.without_maps(setup, inputs)
    maps = {name: np.full(inputs.data.grid, np.nan, np.float32) for name in measurement.quantities}
    counts = {name: np.zeros(max(Blank) + 1, int) for name in maps}
    counts_lock = threading.Lock()

    def fit_chunk(positions: np.ndarray | slice) -> None:
        estimates = measurement.fit_voxels(positions)
        for name, values in maps.items():
            # The map of R² is named after the main quantity, as in "t2_quality".
            key = name if name in estimates.values else QUALITY
            values.reshape(-1)[positions] = estimates.valid_values(key)
            with counts_lock:
                counts[name] += np.bincount(estimates.reasons[key], minlength=len(counts[name]))

    for_each_chunk(fit_chunk, list(_chunks(setup, inputs.data)), f"Measuring {measurement.label}")
    blanks = {
        name: {reason: int(count[reason]) for reason in Blank if count[reason]}
        for name, count in counts.items()
    }
    sources = source_values(result, measurement) if result else {}
    return replace(measurement, maps=maps, blanks=blanks, sources=sources)


def _chunks(setup: MeasureSetup, data: Dataset) -> Iterator[np.ndarray | slice]:
    """Yield the flat positions inside the mask, a chunk at a time."""
    size = min(MAX_CHUNK_VOXELS, MAX_CHUNK_VALUES // len(setup.channels) + 1)
    # A chunk must not span two slices if they have different acquisition parameters.
    block_size = data.n_samples // data.grid[0] if setup.varies_by_slice else MASK_BLOCK_VOXELS
    for block in data.chunks(block_size):
        masked_positions = np.arange(block.start, block.stop)
        if setup.mask is not None:
            masked_positions = masked_positions[setup.mask.reshape(-1)[block]]
        for start in range(0, len(masked_positions), size):
            positions = masked_positions[start : start + size]
            first, last = positions[0], positions[-1]
            # Consecutive positions are read and written faster as a slice.
            yield slice(first, last + 1) if last - first < len(positions) else positions
