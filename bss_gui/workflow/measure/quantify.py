"""Physical numbers, for scripts."""

from typing import Any

from numpy.typing import ArrayLike

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.core.result import Result
from bss_gui.methods.quantities.catalogue import channels_for
from bss_gui.workflow.api import checked_mask
from bss_gui.workflow.given_data import as_dataset
from bss_gui.workflow.loading import PathName, named_paths
from bss_gui.workflow.measure.given_inputs import with_given
from bss_gui.workflow.measure.maps import measure
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.opening import load_curves
from bss_gui.workflow.measure.request import MeasureRequest


def quantify(
    data: Result | Dataset | PathName,
    model: str,
    mask: ArrayLike | PathName | None = None,
    *,
    progress: Progress | None = None,
    **given: Any,
) -> Measurement:
    """Fit a model to every voxel, and to every source if a result is given.

    Args:
        data: A result of `separate`, whose motion correction is kept; a data set; or anything
            that `load` takes.
        model: "t2" (also for T2*), "t1", "adc", "ivim", "uptake", "patlak", "tofts",
            "extended-tofts" or "dsc".
        mask: Maps are NaN outside it. A file, or boolean and shaped like one channel. By default
            it is the result's mask, or else the subject.
        progress: Called with the share done and the step under way.
        **given: Constants, which override the files: `repetition_time`, `echo_time` and
            `blood_t1` (ms), `flip_angle` (degrees), `relaxivity` (1/mM/s), `haematocrit`, `dose`
            (mmol/kg), `baseline_frames`, `delay` (s), `fit_delay`, `transit_shape`,
            `is_concentration` and `look_locker`. Also these three:
            `t10`, T1 before contrast in ms: a number, a map, a T1 measurement, or a scan to
            measure it from.
            `b1`, a map of the true flip angle over the nominal one.
            `artery`: the plasma concentration in each frame, a mask, a file of either, or
            "parker". By default it is found among the result's sources.

    Returns:
        Its `maps` hold an array on the grid for each quantity, with NaN where the data supports
        no number. Its `sources` hold one number for each source, and its `quantities` the units.

    Example:
        >>> numbers = quantify(example("perfusion"), "uptake")
        >>> numbers.maps["time_to_peak"].shape, numbers.quantities["time_to_peak"].unit
        ((160, 160), 's')
    """
    with reporting_to(progress):
        request, result = MeasureRequest(model=model), data if isinstance(data, Result) else None
        if paths := named_paths(data):
            data = load_curves(paths)
        data = result.data if result else as_dataset(data)
        channels_for(model, data.acquisition)  # Before other files are read.
        request = with_given(request, data, given)
        return measure(request, data, result, checked_mask(mask, data, "mask"))
