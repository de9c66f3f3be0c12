"""The input function: from a source's strongest voxels, a region, a curve or the population."""

from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.result import Result
from bss_gui.methods.quantities.baseline import baseline_length, baseline_levels
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.methods.quantities.estimates import TINY, Local
from bss_gui.methods.quantities.input_function import (
    PARKER_DOSE,
    PARKER_PEAK,
    InputFunction,
    parker,
    parker_blood,
)
from bss_gui.workflow.measure.fitters import contrast_for
from bss_gui.workflow.measure.means import mean_curve, strongest, typical_local
from bss_gui.workflow.measure.measurement import MeasureSetup

TOPIC = "Artery"
# Only the core of a vessel is free of partial volume, which bends the curve. A wide pool such
# as the heart has a larger core, and needs it, since flow makes single voxels erratic.
FEWEST_VOXELS, CANDIDATES = 4, 240
POOL_EDGE = 0.7  # Of the strongest voxels' amount.
CORE = 1 / 6  # Of the voxels within that edge.
FIRST_PASS = 15.0  # Seconds.
CLEAR_FIRST_PASS = 1.3  # An artery peaks at least this many times higher than it ends.
LOW_PEAK = 0.5  # Of Parker's, as frames this far apart would show it at the least.
_ELSE = "The artery can also be a region drawn in blood or a curve from a file"


def with_artery(
    setup: MeasureSetup, frames: Dataset, result: Result | None, onset: int
) -> MeasureSetup:
    """The setup with its input function. `onset` is the first frame that shows the bolus."""
    request, constants, t = setup.request, setup.constants, np.array(setup.axis_values)
    leaks = SIGNAL_MODELS[request.model].contrast == "t1"
    remedy = f"{_ELSE}{', or Parker’s population curve (“parker”)' * leaks}."
    if request.artery == "curve":
        return replace(setup, input_function=_covering(request.artery_curve, t))
    if request.artery == "parker":
        if not leaks:
            raise BssError(f"Parker’s curve does not describe a DSC bolus. {remedy}")
        return _with_parker(setup, onset)
    voxels = request.artery_voxels
    if request.artery == "sources" or voxels is None:
        voxels = _among_sources(setup, frames, result, onset, remedy)
    curve = mean_curve(frames, voxels)[setup.rows]
    if request.constants.get("baseline_frames") is None and np.isfinite(curve).all():
        count = min(constants.baseline_frames or 1, baseline_length(curve))
        setup = replace(setup, constants=replace(constants, baseline_frames=count))
    b1 = typical_local(setup, np.flatnonzero(voxels)).b1
    blood = _blood(setup, curve[:, None], b1)[:, 0]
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


def _among_sources(
    setup: MeasureSetup, frames: Dataset, result: Result | None, onset: int, remedy: str
) -> np.ndarray:
    """The strongest voxels of the source that has most of its enhancement in the first pass."""
    if result is None:
        raise BssError(f"The artery is found among the sources, so separate first. {remedy}")
    t = np.array(setup.axis_values)
    early = t <= max(t[onset] + FIRST_PASS, t[min(onset + 1, len(t) - 1)])
    best, best_score = None, 0.0
    for source in result.sources:
        positions = strongest(source, CANDIDATES)
        curves = frames.samples(positions, float)[setup.rows]
        each = _blood(setup, curves, setup.local(positions).b1)
        # Inflow can make the very strongest brighter than any concentration could.
        usable = np.flatnonzero(np.isfinite(each).all(0) & (source.flat[positions] > 0))
        amounts = source.reshape(-1)[positions[usable]]
        if not len(usable):
            continue
        pool = np.count_nonzero(amounts >= POOL_EDGE * amounts[:FEWEST_VOXELS][-1])
        usable = usable[: max(int(CORE * pool), FEWEST_VOXELS)]
        blood = each[:, usable].mean(1)
        passing = max(blood[early].sum(), 0)
        score = passing**2 / (np.abs(blood).sum() + TINY)
        has_first_pass = blood.max() > CLEAR_FIRST_PASS * np.median(blood[-3:])
        if has_first_pass and blood.max() > -2 * blood.min() and score > best_score:
            best, best_score = positions[usable], score
    if best is None:
        raise BssError(
            "No source has the sharp first pass of an artery. Separate with more sources. " + remedy
        )
    voxels = np.zeros(frames.grid, bool)
    voxels.flat[best] = True
    return voxels


def _blood(setup: MeasureSetup, curves: np.ndarray, b1: np.ndarray | None) -> np.ndarray:
    """The concentration in voxels of blood, and NaN where there is none."""
    contrast = contrast_for(setup.request.model, setup.constants, setup.constants.blood_t1)
    if contrast is None:
        return curves
    level, missing = baseline_levels(curves, setup.constants.baseline_frames or 1)
    with np.errstate(all="ignore"):
        return np.where(missing, np.nan, contrast.concentration(curves / level, Local(b1=b1)))


def _covering(curve: InputFunction | None, t: np.ndarray) -> InputFunction:
    if curve is None:
        raise BssError("The artery's curve is missing. Choose its file again.")
    if curve.seconds[-1] < t[-1] - 1.5 * np.diff(t).max():
        raise BssError(
            f"The artery's curve ends at {curve.seconds[-1]:.4g} s, and the scan at "
            f"{t[-1]:.4g} s. Give a curve that covers the scan, with its times in seconds."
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
