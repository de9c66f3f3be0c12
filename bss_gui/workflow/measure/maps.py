"""Fitting every voxel, in chunks, with memory for the maps only."""

from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.parallel import one_blas_thread
from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.result import Result
from bss_gui.methods.quantities.estimates import QUALITY, Blank
from bss_gui.workflow.measure.fitters import fitter_for
from bss_gui.workflow.measure.frames import frames_for
from bss_gui.workflow.measure.measurement import Measurement, MeasureSetup
from bss_gui.workflow.measure.numbers import source_values
from bss_gui.workflow.measure.planning import outline, settled
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.measure.subject import with_subject

CHUNK_VOXELS = 2048
SCANNED_VOXELS = 1 << 18


@one_blas_thread()
def measure(
    request: MeasureRequest,
    data: Dataset,
    result: Result | None = None,
    mask: np.ndarray | None = None,
) -> Measurement:
    """Within the mask, or else the run's, or else the subject. A run lends its corrections."""
    setup = outline(request, data, result, result.mask if result and mask is None else mask)
    frames = frames_for(setup, data, result)
    # Air is dark in a signal, but in a concentration it is as loud as tissue.
    if setup.mask is None and not (data.is_signal or setup.constants.is_concentration):
        setup = with_subject(setup, frames)
    report_progress(0.1, "Preparing the fit")
    return _fitted(settled(setup, frames, result), data, frames, result)


@one_blas_thread()
def measured(setup: MeasureSetup, data: Dataset, result: Result | None = None) -> Measurement:
    """The maps of a saved setup, exactly as they were."""
    request, known = setup.request, set(range(data.n_channels))
    grids = setup.mask, setup.artery_voxels, request.t10_map, request.b1_map
    if (
        any(values is not None and values.shape != data.grid for values in grids)
        or not set(setup.channels) <= set(setup.kept_channels) <= known
        or len(setup.channels) != len(setup.axis_values)
    ):
        raise BssError("The saved measurement was made for other data. Measure again.")
    frames = frames_for(setup, data, result)
    return _fitted(setup, data, frames, result)


def _fitted(
    setup: MeasureSetup, data: Dataset, frames: Dataset, result: Result | None
) -> Measurement:
    fitter = fitter_for(setup, data.acquisition)
    bare = Measurement(setup=setup, data=data, frames=frames, fitter=fitter)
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
