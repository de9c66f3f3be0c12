"""Determine the arterial input function (AIF) of a perfusion measurement, and check it.

It is a curve that the user gave, Parker's population AIF, or the mean of some arterial voxels.
Those are either a region that the user chose or the voxels that `aif_search` finds.
"""

from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.result import Result
from bss_gui.methods.quantities.baseline import count_baseline_frames
from bss_gui.methods.quantities.concentration import Contrast
from bss_gui.methods.quantities.constants import SATURATION
from bss_gui.methods.quantities.input_function import (
    PARKER_DOSE,
    PARKER_PEAK_TIME,
    InputFunction,
    parker_aif,
    parker_blood,
)
from bss_gui.workflow.measure.aif_search import find_arterial_voxels, purest_blood_voxels
from bss_gui.workflow.measure.measurement import MeasureSetup

# A measured peak below this fraction of the population's is more than variation between subjects.
MIN_PEAK_FRACTION = 0.5
# A given AIF that peaks outside this range (mM) is in another unit, or is a raw signal.
MIN_PLASMA_PEAK, MAX_PLASMA_PEAK = 0.05, 100.0
_RIGHT_VENTRICLE_NOTE = Check(
    "AIF",
    "note",
    "The AIF is from the earliest bolus, which in a view of the heart is in the right ventricle.",
    "For the myocardium, choose the left ventricle's source or region as the AIF.",
)
_NO_CONCENTRATION = (
    "The arterial signal cannot be converted to a concentration. Inflow can cause this, as can a "
    "wrong sequence, TR, flip angle, saturation delay or blood T1, so check those values."
)


def with_aif(
    setup: MeasureSetup, contrast: Contrast, frames: Dataset, result: Result | None, arrival: int
) -> MeasureSetup:
    """Add the AIF to a setup.

    `frames` is the prepared data, `result` is a separation of it if there is one, and `arrival` is
    the index of the first fitted frame that shows the bolus.
    """
    request = setup.request
    if request.aif_origin == "curve":
        return replace(setup, aif=_checked_given_aif(setup, contrast))
    if request.aif_origin == "parker":
        return _with_parker_aif(setup, arrival)
    voxels = request.aif_voxels
    if request.aif_origin == "sources" or voxels is None:
        voxels = _voxels_from_sources(setup, contrast, frames, result, arrival)
    return _with_measured_aif(setup, contrast, frames, voxels, arrival)


def aif_error(problem: str, contrast: Contrast) -> BssError:
    """An error that states a problem with the AIF, and then lists the other ways to give one."""
    parker = ", or Parker’s population curve (“parker”)" if contrast.is_absolute else ""
    return BssError(
        f"{problem} The AIF can also be a region drawn in blood or a curve from a file{parker}."
    )


def _voxels_from_sources(
    setup: MeasureSetup, contrast: Contrast, frames: Dataset, result: Result | None, arrival: int
) -> np.ndarray:
    """The arterial voxels of the source that the user chose, or else of the best one."""
    index, voxels = setup.request.aif_source, None
    if result is None:
        problem = "The arterial input function (AIF) is found among the sources, so separate first."
    elif index is None:
        voxels = find_arterial_voxels(setup, contrast, frames, result, arrival)
        problem = "No source has the sharp first pass of an artery. Separate with more sources."
    elif 0 <= index < len(result.names):
        voxels = purest_blood_voxels(setup, contrast, frames, result.sources[index])
        problem = _NO_CONCENTRATION
    else:
        problem = f"The AIF is to come from source {index + 1}, but there are {len(result.names)}."
    if voxels is None:
        raise aif_error(problem, contrast)
    return voxels


def _with_measured_aif(
    setup: MeasureSetup, contrast: Contrast, frames: Dataset, voxels: np.ndarray, arrival: int
) -> MeasureSetup:
    curve, constants = setup.region_curve(frames, voxels), setup.constants
    # The bolus reaches the artery before the tissue, which can shorten an estimated baseline.
    if setup.request.constants.get("baseline_frames") is None and np.isfinite(curve).all():
        count = min(constants.baseline_frames or 1, count_baseline_frames(curve))
        constants = replace(constants, baseline_frames=count)
        setup = replace(setup, constants=constants)
    b1 = setup.median_parameters(np.flatnonzero(voxels)).b1
    # The saturation delay can differ between slices, so the one with most of the voxels is used.
    in_slice = setup.in_slice(int(np.bincount(np.nonzero(voxels)[0]).argmax()))
    blood = contrast.blood_concentration(curve[:, None], in_slice.constants, b1)[:, 0]
    if not np.isfinite(blood).all():
        raise aif_error(_NO_CONCENTRATION, contrast)
    # A bolus must rise at least twice as far above the baseline as the curve falls below it.
    if not blood.max() > max(-2 * blood.min(), 0):
        raise aif_error("No bolus passes through the voxels chosen for the AIF.", contrast)
    if contrast.is_absolute and (warning := _low_peak_warning(setup, blood)):
        setup = replace(setup, checks=(warning, *setup.checks))
        # Partial volume distorts the curve as well as lowering it, so rescaling would not help.
        # An AIF that the user chose is never replaced.
        if setup.request.searches_for_aif:
            return _with_parker_aif(setup, arrival)
    if setup.request.searches_for_aif and constants.sequence == SATURATION:
        setup = replace(setup, checks=(*setup.checks, _RIGHT_VENTRICLE_NOTE))
    plasma = blood / (1 - constants.haematocrit) if contrast.is_absolute else blood
    aif = InputFunction(np.array(setup.axis_values), plasma)
    return replace(setup, aif=aif, aif_voxels=voxels)


def _with_parker_aif(setup: MeasureSetup, arrival: int) -> MeasureSetup:
    times, constants = setup.axis_values, setup.constants
    aif = parker_aif(times[arrival - 1], times[-1], constants.dose, constants.haematocrit)
    return replace(setup, aif=aif)


def _checked_given_aif(setup: MeasureSetup, contrast: Contrast) -> InputFunction:
    aif, times = setup.request.aif_curve, np.array(setup.axis_values)
    if aif is None:
        raise BssError("The arterial input function (AIF) is missing. Choose its file again.")
    is_too_coarse = np.count_nonzero(aif.seconds <= times[-1]) < 3
    if is_too_coarse or aif.seconds[-1] < times[-1] - 1.5 * np.diff(times).max():
        raise BssError(
            f"The AIF ends at {aif.seconds[-1]:.4g} s, and the scan at {times[-1]:.4g} s. Give a "
            "curve that covers the scan, with its times in seconds."
        )
    must_be_millimolar = contrast.is_absolute and not setup.constants.is_concentration
    if must_be_millimolar and not MIN_PLASMA_PEAK < aif.plasma.max() < MAX_PLASMA_PEAK:
        raise BssError(
            f"The AIF peaks at {aif.plasma.max():.3g}, which is not a plausible plasma "
            f"concentration. It seems to be in {'µM' if aif.plasma.max() > 1 else 'mol/L'}, or a "
            "raw signal. Give it in mM, or name its unit in the table's header."
        )
    return aif


def _low_peak_warning(setup: MeasureSetup, blood: np.ndarray) -> Check | None:
    """Compare a whole-blood curve's peak with that of Parker's AIF at the same frame interval."""
    interval, dose = np.median(np.diff(setup.axis_values)), setup.constants.dose
    # Slow frames can miss the peak, so the least favourable of ten frame timings is expected.
    timings = interval * (np.arange(60) + np.linspace(0, 1, 10)[:, None])
    sampled = parker_blood(timings + max(PARKER_PEAK_TIME - 30 * interval, 0))
    expected = sampled.max(1).min() * dose / PARKER_DOSE
    if blood.max() >= MIN_PEAK_FRACTION * expected:
        return None
    cause = "partial volume or inflow"
    if setup.constants.sequence == SATURATION:
        cause = "partial volume or saturation of the blood signal"
    finding = (
        f"The arterial input function (AIF) measured in the images peaks at {blood.max():.2g} mM "
        f"in blood, where {expected:.2g} mM or more is usual for {dose:g} mmol/kg. The likely "
        f"cause is {cause}"
    )
    if setup.request.searches_for_aif:
        advice = "If the dose was lower, give it. Otherwise choose a region in a wide artery."
        return Check("AIF", "warning", f"{finding}, so Parker’s curve was used instead.", advice)
    advice = "Use Parker’s population curve, or a region in a wider artery."
    return Check("AIF", "warning", f"{finding}, and Ktrans, ve and vp will be too high.", advice)
