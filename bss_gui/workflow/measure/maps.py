"""Fit a signal model to every voxel of the prepared data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.parallel import one_blas_thread
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.result import Result
from bss_gui.methods.preparation.steps import prepare
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.methods.quantities.estimates import QUALITY, Blank
from bss_gui.workflow.measure.fitters import fitter_for
from bss_gui.workflow.measure.measurement import Measurement, MeasureSetup
from bss_gui.workflow.measure.numbers import source_values
from bss_gui.workflow.measure.planning import check_request as check_request
from bss_gui.workflow.measure.planning import outline, settled
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.measure.subject import with_subject

CHUNK_VOXELS = 2048
SCANNED_VOXELS = 1 << 18


def needs_sources(request: MeasureRequest) -> bool:
    """Whether the arterial input function (AIF) is to be found among a separation's sources."""
    return SIGNAL_MODELS[request.model].contrast is not None and request.artery == "sources"


@one_blas_thread()
def measure_prepared(
    request: MeasureRequest, inputs: Prepared, result: Result | None = None
) -> Measurement:
    """Fit `inputs.corrected` within `inputs.mask`, or within the foreground if there is no mask.

    `result` is used only to find the AIF and to fit the sources' signatures.
    """
    setup, frames = outline(request, inputs), inputs.corrected
    # Air is dark in a signal, but in a concentration its noise is as large as the tissue's values.
    if setup.mask is None and not (frames.is_signal or setup.constants.is_concentration):
        setup = with_subject(setup, frames)
    report_progress(0.1, "Preparing the fit")
    return _fitted(settled(setup, frames, result), inputs, result)


@one_blas_thread()
def measured(
    setup: MeasureSetup, inputs: Prepared | Dataset, result: Result | None = None
) -> Measurement:
    """Recompute the maps from a saved setup. Nothing in the setup is estimated again."""
    if isinstance(inputs, Dataset):  # MOVED: callers should pass the prepared data.
        left_out = tuple(i + 1 for i in range(inputs.n_channels) if i not in setup.kept_channels)
        if max(setup.kept_channels) >= inputs.n_channels:
            raise BssError("The saved measurement was made for other data. Measure again.")
        inputs = prepare(inputs, Preparation(leave_out=left_out), setup.corrections)
    _check_setup(setup, inputs)
    return _fitted(setup, inputs, result)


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
        raise BssError("The saved measurement was made for other data. Measure again.")
    return Measurement(
        setup=setup,
        inputs=inputs,
        fitter=fitter_for(setup, inputs.data.acquisition),
        maps=maps,
        blanks=blanks,
        sources=sources or {},
    )


def measure(  # MOVED: callers should prepare the data and call `measure_prepared`.
    request: MeasureRequest,
    data: Dataset,
    result: Result | None = None,
    mask: np.ndarray | None = None,
) -> Measurement:
    inputs = result.inputs if result else Prepared.as_loaded(data)
    return measure_prepared(request, inputs if mask is None else replace(inputs, mask=mask), result)


def _check_setup(setup: MeasureSetup, inputs: Prepared) -> None:
    grids = setup.mask, setup.artery_voxels, setup.request.t10_map, setup.request.b1_map
    if (
        any(values is not None and values.shape != inputs.data.grid for values in grids)
        or list(setup.kept_channels) != inputs.kept_channels
        or not set(setup.channels) <= set(setup.kept_channels)
        or len(setup.channels) != len(setup.axis_values)
    ):
        raise BssError("The saved measurement was made for other data. Measure again.")


def _fitted(setup: MeasureSetup, inputs: Prepared, result: Result | None) -> Measurement:
    data = inputs.data
    bare = Measurement(setup=setup, inputs=inputs, fitter=fitter_for(setup, data.acquisition))
    maps = {name: np.full(data.grid, np.nan, np.float32) for name in bare.quantities}
    counts = {name: np.zeros(max(Blank) + 1, int) for name in maps}
    size, step = min(CHUNK_VOXELS, (1 << 19) // len(setup.channels) + 1), f"Measuring {bare.label}"
    for block in tracked(list(data.chunks(SCANNED_VOXELS)), step):
        inside = np.arange(block.start, block.stop)
        if setup.mask is not None:
            inside = inside[setup.mask.reshape(-1)[block]]
        for start in range(0, len(inside), size):
            positions = inside[start : start + size]
            report_progress(positions[0] / data.n_samples, step)
            first, last = positions[0], positions[-1]
            # A run of neighbours is read and written faster as a slice.
            at = slice(first, last + 1) if last - first < len(positions) else positions
            found = bare.estimate(bare.curves_at(at), setup.local(at))
            for name, values in maps.items():
                key = name if name in found.values else QUALITY
                values.reshape(-1)[at] = found.numbers(key)
                counts[name] += np.bincount(found.reasons[key], minlength=len(counts[name]))
    blanks = {
        name: {reason: int(count[reason]) for reason in Blank if count[reason]}
        for name, count in counts.items()
    }
    sources = source_values(result, bare) if result else {}
    return replace(bare, maps=maps, blanks=blanks, sources=sources)
