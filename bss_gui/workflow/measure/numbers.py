"""Fit a measurement's model to the signatures of sources and to the mean curves of regions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.result import Result
from bss_gui.methods.quantities.catalogue import models_for
from bss_gui.methods.quantities.estimates import (
    MIN_DEGREES_OF_FREEDOM,
    TINY,
    Blank,
    Quantity,
    VoxelParameters,
    sum_of_squares,
)
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.workflow.derived_maps import shares_of
from bss_gui.workflow.measure.aif_search import strongest_positions
from bss_gui.workflow.measure.calibration import calibrate, initial_setup
from bss_gui.workflow.measure.curve_fits import (
    CurveFit,
    Number,
    count_parameters,
    fit_curve,
    fit_region,
)
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.regions.region import Region

# A source's T1 and B1 are the medians of those maps over this many of its strongest voxels.
SOURCE_VOXELS = 200
# The fractions of another source's signature that are tried as contamination of a signature.
CONTAMINATIONS = np.linspace(0, 0.5, 26)
# Removing the contamination must leave less than this fraction of the residual sum of squares,
# which is more than chance achieves, and must change the model's main quantity by this fraction.
MAX_RSS_RATIO, MIN_RELATIVE_CHANGE = 0.6, 0.1
MIN_R_SQUARED = 0.8  # The mean curve of a region or source has little noise, so it should fit well.
MAX_SLICE_DIFFERENCE = 0.02  # Slices whose parameters differ by less can share one signature.
# A source is the artery if it gives this fraction of the signal in the voxels of the arterial input
# function (AIF), and has this fraction of their enhancement. The second test is needed because an
# artery without a source of its own is assigned to a tissue's, which enhances far less.
MIN_ARTERIAL_SHARE, MIN_ARTERIAL_ENHANCEMENT = 0.5, 0.6

SLICES_WARNING = "the slices have different acquisition parameters, but share one signature"
MIXTURE_WARNING = "its signature looks like a mixture, so the tissue may have no pure voxel"


@dataclass(frozen=True, eq=False)
class Numbers:
    """The fitted values of one source or region, by the name of their quantity."""

    name: str
    colour: str
    quantities: tuple[Quantity, ...]
    numbers: Mapping[str, Number]
    warning: str = ""  # Why the values may be less accurate than their standard errors suggest.
    fit: CurveFit | None = None
    scan_warnings: str = ""  # The measurement's own notes and warnings, which concern every row.


def source_numbers(result: Result, measurement: Measurement | None = None) -> list[Numbers]:
    """Fit each source's signature. Without a measurement, the scan's default model is used.

    Partial volumes add linearly in the signal, so this works for a tissue with few pure voxels.
    """
    measurement = measurement or _default_measurement(result)
    if measurement is None:
        return []
    request, quantities = measurement.request, measurement.fitter.quantities
    signatures = _signatures(result, measurement)
    arterial_source = _arterial_source(result, measurement)
    rows = []
    for i, (name, colour) in enumerate(zip(result.names, result.colours, strict=True)):
        if signatures is None or i == arterial_source:
            reason = Blank.NO_CURVE if signatures is None else Blank.ARTERY
            blanks = {quantity.name: Number(None, blank=reason.reason) for quantity in quantities}
            row = Numbers(name, colour, quantities, blanks, scan_warnings=measurement.warnings)
            rows.append(row)
            continue
        report_progress(i / len(result.names), "Measuring the sources")
        voxels = VoxelParameters()
        if request.t10_map is not None or request.b1_map is not None:
            positions = strongest_positions(result.sources[i], SOURCE_VOXELS)
            voxels = measurement.setup.median_parameters(positions)
        fit = fit_curve(measurement, signatures[:, i], voxels)
        warning = ""
        blank_amplitudes = {
            q.name: Number(None, blank=Blank.NO_SCALE.reason) for q in quantities if q.is_amplitude
        }
        if any(number.value is not None for number in fit.numbers.values()):
            fit = replace(fit, numbers={**fit.numbers, **blank_amplitudes})
            warning = _separation_warning(result, i) or _slices_warning(measurement)
            if not warning and is_mixed_signature(measurement, signatures, i, voxels):
                warning = MIXTURE_WARNING
        rows.append(_row(measurement, name, colour, fit, warning))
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
    return [
        _row(measurement, region.name, region.colour, fit_region(measurement, region.voxels))
        for region in tracked(regions, "Measuring the regions")
    ]


def _row(
    measurement: Measurement, name: str, colour: str, fit: CurveFit, warning: str = ""
) -> Numbers:
    has_values = any(number.value is not None for number in fit.numbers.values())
    is_poor = fit.r_squared is not None and fit.r_squared < MIN_R_SQUARED
    if has_values and is_poor and measurement.setup.model.is_parametric and not warning:
        warning = f"the model explains only {fit.r_squared:.0%} of the curve's variance"
    quantities = measurement.fitter.quantities
    return Numbers(name, colour, quantities, fit.numbers, warning, fit, measurement.warnings)


def _slices_warning(measurement: Measurement) -> str:
    tables = measurement.setup.parameter_tables.values()
    differ = (np.ptp(table, axis=0) > MAX_SLICE_DIFFERENCE * table.max(0) for table in tables)
    return SLICES_WARNING if any(map(np.any, differ)) else ""


def is_mixed_signature(
    measurement: Measurement, signatures: np.ndarray, source: int, voxels: VoxelParameters
) -> bool:
    """Whether one of the signatures (channels, n) fits far better with some of another removed.

    A separation has to assume that the most extreme voxels are pure. The signal model can test
    that, because the sum of two of its curves is not itself one of its curves.
    """
    other_sources = np.delete(np.arange(signatures.shape[1]), source)
    degrees_of_freedom = len(signatures) - count_parameters(measurement)
    is_testable = measurement.setup.model.is_parametric and len(other_sources) > 0
    if not is_testable or degrees_of_freedom < MIN_DEGREES_OF_FREEDOM:
        return False
    normalised = signatures / (np.abs(signatures).sum(0) + TINY)
    trials = normalised[:, source, None, None] - CONTAMINATIONS * normalised[:, other_sources, None]
    trials = (trials / (1 - CONTAMINATIONS)).reshape(len(signatures), -1)
    estimates = measurement.estimate(trials, voxels.repeated(trials.shape[1]))
    with np.errstate(all="ignore"):
        rss = sum_of_squares(trials - estimates.curves())
    values = estimates.valid_values(measurement.fitter.quantities[0].name)
    # The first trial is the signature itself.
    best = np.where(np.isfinite(values), rss, np.inf).argmin()
    fits_better = rss[best] < MAX_RSS_RATIO * rss[0]
    return bool(fits_better and abs(values[best] - values[0]) > MIN_RELATIVE_CHANGE * values[0])


def _separation_warning(result: Result, source: int) -> str:
    """Why the separation's own diagnostics call this source's signature into question, or ""."""
    fit = result.fit
    if reasons := result.verdict.reasons[source]:
        return f"the source's verdict is unreliable ({', '.join(reasons).lower()})"
    if fit.has_pure_samples is not None and not fit.has_pure_samples[source]:
        return "it has no pure voxel, so its signature is extrapolated"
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
    is_in_signal_units = result.fit.model.gives_abundances and keeps_shape
    if result.mixing is None or not is_in_signal_units or not set(channels) <= set(kept):
        return None
    gains = 1 if corrections.gains is None else corrections.gains[:, None]
    return (result.mixing / gains)[[kept.index(channel) for channel in channels]]


def _arterial_source(result: Result, measurement: Measurement) -> int | None:
    """The index of the source that is the AIF's artery, to which a tissue model does not apply."""
    voxels = measurement.aif_voxels
    if voxels is None or result.mixing is None:
        return None
    shares = shares_of(result.sources[:, voxels].sum(1, keepdims=True), result.mixing)[:, 0]
    source = int(shares.argmax())
    source_range, blood_range = (
        (np.nanmax(curve) - np.nanmin(curve)) / (np.nanmean(np.abs(curve)) + TINY)
        for curve in (result.mixing[:, source], mean_curve(result.prepared, voxels))
    )
    enhances_like_blood = source_range > MIN_ARTERIAL_ENHANCEMENT * blood_range
    return source if shares[source] > MIN_ARTERIAL_SHARE and enhances_like_blood else None
