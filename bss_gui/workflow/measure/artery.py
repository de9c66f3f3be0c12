"""The input function: from a source's strongest voxels, a region, a curve or the population."""

from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.result import Result
from bss_gui.methods.quantities.baseline import baseline_length
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.methods.quantities.input_function import (
    PARKER_DOSE,
    PARKER_PEAK,
    InputFunction,
    parker,
    parker_blood,
)
from bss_gui.workflow.measure.artery_search import blood_concentration, find_artery
from bss_gui.workflow.measure.means import mean_curve, typical_local
from bss_gui.workflow.measure.measurement import MeasureSetup

TOPIC = "Artery"
LOW_PEAK = 0.5  # Of Parker's, as frames this far apart would show it at the least.
PLASMA_PEAKS = (0.05, 100.0)  # mM. A curve outside them is in another unit, or is a signal.
_ELSE = "The artery can also be a region drawn in blood or a curve from a file"


def with_artery(
    setup: MeasureSetup, frames: Dataset, result: Result | None, onset: int
) -> MeasureSetup:
    """The setup with its input function. `onset` is the first frame that shows the bolus."""
    request, constants, t = setup.request, setup.constants, np.array(setup.axis_values)
    leaks = SIGNAL_MODELS[request.model].contrast == "t1"
    remedy = f"{_ELSE}{', or Parker’s population curve (“parker”)' * leaks}."
    if request.artery == "curve":
        in_mm = leaks and not constants.is_concentration
        return replace(setup, input_function=_plausible(request.artery_curve, t, in_mm))
    if request.artery == "parker":
        if not leaks:
            raise BssError(f"Parker’s curve does not describe a DSC bolus. {remedy}")
        return _with_parker(setup, onset)
    voxels = request.artery_voxels
    if request.artery == "sources" or voxels is None:
        if result is None:
            raise BssError(f"The artery is found among the sources, so separate first. {remedy}")
        voxels = find_artery(setup, frames, result, onset)
    if voxels is None:
        raise BssError(
            "No source has the sharp first pass of an artery. Separate with more sources. " + remedy
        )
    curve = mean_curve(frames, voxels, setup.rows)
    if request.constants.get("baseline_frames") is None and np.isfinite(curve).all():
        count = min(constants.baseline_frames or 1, baseline_length(curve))
        setup = replace(setup, constants=replace(constants, baseline_frames=count))
    b1 = typical_local(setup, np.flatnonzero(voxels)).b1
    blood = blood_concentration(setup, curve[:, None], b1)[:, 0]
    if not np.isfinite(blood).all():
        raise BssError(
            "No concentration gives the artery's signal, as happens with inflow or with a wrong "
            f"TR, flip angle or blood T1. Check those. {remedy}"
        )
    if not blood.max() > max(-2 * blood.min(), 0):
        raise BssError(f"No bolus passes through the artery's region. {remedy}")
    if leaks and (check := _height_check(setup, blood)):
        setup = replace(setup, checks=(check, *setup.checks))
        if request.artery == "sources":
            return _with_parker(setup, onset)
    plasma = blood / (1 - constants.haematocrit * leaks)
    return replace(setup, input_function=InputFunction(t, plasma), artery_voxels=voxels)


def _with_parker(setup: MeasureSetup, onset: int) -> MeasureSetup:
    t, constants = setup.axis_values, setup.constants
    arrival = t[onset - 1]
    function = parker(arrival, t[-1], constants.dose, constants.haematocrit)
    return replace(setup, input_function=function)


def _plausible(curve: InputFunction | None, t: np.ndarray, in_mm: bool) -> InputFunction:
    if curve is None:
        raise BssError("The artery's curve is missing. Choose its file again.")
    is_coarse = np.count_nonzero(curve.seconds <= t[-1]) < 3
    if is_coarse or curve.seconds[-1] < t[-1] - 1.5 * np.diff(t).max():
        raise BssError(
            f"The artery's curve ends at {curve.seconds[-1]:.4g} s, and the scan at "
            f"{t[-1]:.4g} s. Give a curve that covers the scan, with its times in seconds."
        )
    if in_mm and not PLASMA_PEAKS[0] < curve.plasma.max() < PLASMA_PEAKS[1]:
        raise BssError(
            f"The artery's curve peaks at {curve.plasma.max():.3g}, which is no concentration in "
            "plasma. Give it in mM."
        )
    return curve


def _height_check(setup: MeasureSetup, blood: np.ndarray) -> Check | None:
    """Partial volume bends the curve as well as shrinking it, so rescaling would not mend it."""
    step, dose = np.median(np.diff(setup.axis_values)), setup.constants.dose
    timings = step * (np.arange(60) + np.linspace(0, 1, 10)[:, None])
    usual = (
        parker_blood(timings + max(PARKER_PEAK - 30 * step, 0)).max(1).min() * dose / PARKER_DOSE
    )
    if blood.max() >= LOW_PEAK * usual:
        return None
    finding = (
        f"The artery peaks at {blood.max():.2g} mM in blood, where {usual:.2g} mM or more is usual "
        f"for {dose:g} mmol/kg. Partial volume or inflow does this"
    )
    if setup.request.artery == "sources":
        advice = "If the dose was lower, give it. Or choose a region in a wide artery."
        return Check(TOPIC, "warning", f"{finding}, so Parker’s curve was used instead.", advice)
    advice = "Parker’s curve is safer, or a region in a wider artery."
    return Check(TOPIC, "warning", f"{finding}, and makes Ktrans, ve and vp too high.", advice)
