"""Why a source's constants may be further off than their uncertainties say."""

import numpy as np

from bss_gui.core.result import Result
from bss_gui.methods.quantities.estimates import ENOUGH_SPARE, TINY, Local, squares
from bss_gui.workflow.measure.measurement import Measurement

PATTERN_DOUBT = "the residual has a pattern, so tissue varies within a source"
MIXTURE_DOUBT = "its curve is that of a mixture, so the tissue may be pure in no voxel"
SHARES = np.linspace(0, 0.5, 26)  # Of another source's signal that a signature may hold.
MISFIT_LEFT = 0.6  # Of the signature's own sum of squares. Chance does not remove so much.
NOTABLE = 0.1  # Of the first quantity.


def separation_doubt(result: Result, source: int) -> str:
    """Signatures fail where one tissue varies, and where a source is not well defined."""
    fit = result.fit
    for check in result.checks:
        if check.level == "warning" and source in check.sources:
            return f"see the check “{check.topic}”"
    if fit.has_pure_samples is not None and not fit.has_pure_samples[source]:
        return "it is pure in no voxel, so its curve is extrapolated"
    repeats = result.repeatability.repeats if result.repeatability else None
    if repeats is not None and not repeats[source]:
        return "it changes when other voxels are fitted"
    return PATTERN_DOUBT if fit.patterned_residual else ""


def mixture_doubt(measurement: Measurement, curves: np.ndarray, source: int, local: Local) -> str:
    """Whether the model fits far better once some of another signature is taken out.

    A separation takes the most extreme voxels for pure ones, and cannot know better. The model
    can, since a sum of two of its curves is not one of them.
    """
    others = np.delete(np.arange(curves.shape[1]), source)
    spare = len(curves) - len(measurement.fitter.quantities) - 1
    if measurement.request.model == "uptake" or not len(others) or spare < ENOUGH_SPARE:
        return ""
    unit = curves / (np.abs(curves).sum(0) + TINY)
    tried = (unit[:, source, None, None] - SHARES * unit[:, others, None]) / (1 - SHARES)
    tried = tried.reshape(len(curves), -1)
    found = measurement.estimate(tried, local.repeated(tried.shape[1]))
    with np.errstate(all="ignore"):
        misfits = squares(tried - found.curves())
    values = found.numbers(measurement.fitter.quantities[0].name)
    best = np.where(np.isfinite(values), misfits, np.inf).argmin()
    is_better = misfits[best] < MISFIT_LEFT * misfits[0]
    return (
        MIXTURE_DOUBT if is_better and abs(values[best] - values[0]) > NOTABLE * values[0] else ""
    )
