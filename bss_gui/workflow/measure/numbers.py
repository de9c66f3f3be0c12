"""Fit a measurement's model to the signatures of sources and to the mean curves of regions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.result import Result
from bss_gui.methods.quantities.catalogue import models_for
from bss_gui.methods.quantities.estimates import (
    MIN_DEGREES_OF_FREEDOM,
    QUALITY,
    TINY,
    Blank,
    Estimates,
    Quantity,
    VoxelParameters,
    sum_of_squares,
)
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.workflow.derived_maps import shares_of
from bss_gui.workflow.measure.aif_search import strongest_positions
from bss_gui.workflow.measure.calibration import calibrate, initial_setup
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.regions.region import Region

BOOTSTRAP_SAMPLES = 100
# A source's T1 and B1 are the medians of those maps over this many of its strongest voxels.
SOURCE_VOXELS = 200
# The fractions of another source's signature that are tried as contamination of a signature.
CONTAMINATIONS = np.linspace(0, 0.5, 26)
# Removing the contamination must leave less than this fraction of the residual sum of squares,
# which is more than chance achieves, and must change the model's main quantity by this fraction.
MAX_RSS_RATIO, MIN_RELATIVE_CHANGE = 0.6, 0.1
MIXTURE_WARNING = "its signature looks like a mixture, so the tissue may have no pure voxel"


@dataclass(frozen=True)
class Number:
    """One fitted value with its standard error, or the reason why there is no value."""

    value: float | None
    error: float | None = None
    blank: str = ""


@dataclass(frozen=True, eq=False)
class Numbers:
    """The fitted values of one source or region, by the name of their quantity."""

    name: str
    colour: str
    quantities: tuple[Quantity, ...]
    numbers: Mapping[str, Number]
    warning: str = ""  # Why the values may be less accurate than their standard errors suggest.


def source_numbers(result: Result, measurement: Measurement | None = None) -> list[Numbers]:
    """Fit each source's signature. Without a measurement, the scan's default model is used.

    Partial volumes add linearly in the signal, so this works for a tissue with few pure voxels.
    """
    measurement = measurement or _default_measurement(result)
    if measurement is None:
        return []
    request, quantities = measurement.request, measurement.fitter.quantities
    signatures, artery = _signatures(result, measurement), _arterial_source(result, measurement)
    rows = []
    for i, (name, colour) in enumerate(zip(result.names, result.colours, strict=True)):
        if signatures is None or i == artery:
            reason = Blank.NO_CURVE if signatures is None else Blank.ARTERY
            blanks = {quantity.name: Number(None, blank=reason.reason) for quantity in quantities}
            rows.append(Numbers(name, colour, quantities, blanks))
            continue
        report_progress(i / len(result.names), "Measuring the sources")
        voxels = VoxelParameters()
        if request.t10_map is not None or request.b1_map is not None:
            positions = strongest_positions(result.sources[i], SOURCE_VOXELS)
            voxels = measurement.setup.median_parameters(positions)
        numbers, warning = fit_curve(measurement, signatures[:, i], voxels), ""
        if any(number.value is not None for number in numbers.values()):
            warning = _separation_warning(result, i)
            if not warning and is_mixed_signature(measurement, signatures, i, voxels):
                warning = MIXTURE_WARNING
        rows.append(Numbers(name, colour, quantities, numbers, warning))
    return rows


def source_values(result: Result, measurement: Measurement) -> dict[str, np.ndarray]:
    """For each quantity, its value in each source, with NaN where there is none."""
    rows = source_numbers(result, measurement)
    return {
        quantity.name: np.array([row.numbers[quantity.name].value for row in rows], float)
        for quantity in measurement.fitter.quantities
    }


def region_numbers(measurement: Measurement, regions: Sequence[Region]) -> list[Numbers]:
    """Fit each region's mean curve, so that voxels too noisy to fit on their own still count."""
    setup, rows = measurement.setup, []
    for region in tracked(regions, "Measuring the regions"):
        curve = setup.region_curve(measurement.frames, region.voxels)
        voxels = setup.median_parameters(np.flatnonzero(region.voxels))
        numbers = fit_curve(measurement, curve, voxels)
        rows.append(Numbers(region.name, region.colour, measurement.fitter.quantities, numbers))
    return rows


def fit_curve(
    measurement: Measurement, curve: np.ndarray, voxels: VoxelParameters
) -> dict[str, Number]:
    """Fit one curve over the fitted channels, and give each quantity with its standard error."""
    estimates = measurement.estimate(curve[:, None], voxels)
    errors, numbers = _bootstrap_errors(measurement, curve, estimates, voxels), {}
    for name in (quantity.name for quantity in measurement.fitter.quantities):
        if reason := estimates.reasons[name][0]:
            numbers[name] = Number(None, blank=Blank(reason).reason)
        else:
            numbers[name] = Number(float(estimates.values[name][0]), errors.get(name))
    return numbers


def is_mixed_signature(
    measurement: Measurement, signatures: np.ndarray, source: int, voxels: VoxelParameters
) -> bool:
    """Whether one of the signatures (channels, n) fits far better with some of another removed.

    A separation has to assume that the most extreme voxels are pure. The signal model can test
    that, because the sum of two of its curves is not itself one of its curves.
    """
    others = np.delete(np.arange(signatures.shape[1]), source)
    degrees_of_freedom = len(signatures) - len(measurement.fitter.quantities) - 1
    is_testable = measurement.setup.model.is_parametric and len(others) > 0
    if not is_testable or degrees_of_freedom < MIN_DEGREES_OF_FREEDOM:
        return False
    unit = signatures / (np.abs(signatures).sum(0) + TINY)
    trials = unit[:, source, None, None] - CONTAMINATIONS * unit[:, others, None]
    trials = (trials / (1 - CONTAMINATIONS)).reshape(len(signatures), -1)
    estimates = measurement.estimate(trials, voxels.repeated(trials.shape[1]))
    with np.errstate(all="ignore"):
        rss = sum_of_squares(trials - estimates.curves())
    values = estimates.valid_values(measurement.fitter.quantities[0].name)
    # The first trial is the signature itself.
    best = np.where(np.isfinite(values), rss, np.inf).argmin()
    fits_better = rss[best] < MAX_RSS_RATIO * rss[0]
    return bool(fits_better and abs(values[best] - values[0]) > MIN_RELATIVE_CHANGE * values[0])


def _bootstrap_errors(
    measurement: Measurement, curve: np.ndarray, estimates: Estimates, voxels: VoxelParameters
) -> dict[str, float]:
    """A parametric bootstrap: refit the fitted curve with added noise as large as its residual."""
    if estimates.reasons[QUALITY][0]:
        return {}
    with np.errstate(all="ignore"):
        fitted = estimates.curves()
    degrees_of_freedom = max(len(curve) - min(len(measurement.fitter.quantities), 4) - 1, 1)
    noise = np.linalg.norm(curve - fitted[:, 0]) / math.sqrt(degrees_of_freedom)
    samples = fitted + noise * np.random.default_rng(0).normal(size=(len(curve), BOOTSTRAP_SAMPLES))
    refits = measurement.estimate(samples, voxels.repeated(BOOTSTRAP_SAMPLES))
    solved = refits.reasons[QUALITY] == 0
    if solved.sum() < 2:
        return {}
    # Half of the central 68% is one standard deviation, and is not inflated by failed refits.
    return {
        name: float(np.ptp(np.percentile(values[solved], [16, 84])) / 2)
        for name, values in refits.values.items()
    }


def _separation_warning(result: Result, source: int) -> str:
    """Why the separation's own diagnostics call this source's signature into question, or ""."""
    fit = result.fit
    for check in result.checks:
        if check.level == "warning" and source in check.sources:
            return f"see the check “{check.topic}”"
    if fit.has_pure_samples is not None and not fit.has_pure_samples[source]:
        return "it has no pure voxel, so its signature is extrapolated"
    repeats = result.repeatability.is_reproducible if result.repeatability else None
    if repeats is not None and not repeats[source]:
        return "it is not reproduced when other voxels are fitted"
    if fit.patterned_residual:
        return "the residual is spatially structured, so the tissue varies within a source"
    return ""


def _default_measurement(result: Result) -> Measurement | None:
    """A measurement without maps by the scan's default model, or None if that cannot be fitted."""
    inputs = replace(result.inputs, mask=result.subject)
    models = models_for(inputs.corrected.acquisition)
    if not models or not result.fit.model.gives_abundances:
        return None
    try:
        setup = initial_setup(MeasureRequest(model=models[0]), inputs)
        return Measurement.without_maps(calibrate(setup, inputs.corrected, result), inputs)
    except BssError:
        return None


def _signatures(result: Result, measurement: Measurement) -> np.ndarray | None:
    """The signatures in signal units, (fitted channels, n), or None if that is not possible."""
    kept, channels = result.kept_channels, measurement.setup.channels
    corrections = result.corrections
    # A dynamic curve keeps its timing when its baseline is subtracted, but a decay loses its shape.
    keeps_shape = measurement.setup.axis_kind == "time" or not corrections.baseline_frames
    is_signal = result.fit.model.gives_abundances and keeps_shape
    if result.mixing is None or not is_signal or not set(channels) <= set(kept):
        return None
    gains = 1 if corrections.gains is None else corrections.gains[:, None]
    return (result.mixing / gains)[[kept.index(channel) for channel in channels]]


def _arterial_source(result: Result, measurement: Measurement) -> int | None:
    """The index of the source that is the AIF's artery, to which a tissue model does not apply."""
    voxels = measurement.artery_voxels
    if voxels is None or result.mixing is None:
        return None
    shares = shares_of(result.sources[:, voxels].sum(1, keepdims=True), result.mixing)[:, 0]
    source = int(shares.argmax())
    # An artery without a source of its own is assigned to a tissue's, which enhances far less.
    source_range, blood_range = (
        (np.nanmax(curve) - np.nanmin(curve)) / (np.nanmean(np.abs(curve)) + TINY)
        for curve in (result.mixing[:, source], mean_curve(result.prepared, voxels))
    )
    return source if shares[source] > 0.5 and source_range > 0.6 * blood_range else None
