"""Fit a measurement's model to a single curve, with standard errors and the fitted curve."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.methods.quantities.estimates import QUALITY, Blank, Estimates, VoxelParameters
from bss_gui.workflow.measure.measurement import Measurement

BOOTSTRAP_SAMPLES = 100


@dataclass(frozen=True)
class Number:
    """One fitted value with its standard error, or the reason why there is no value."""

    value: float | None
    error: float | None = None
    blank: str = ""  # Why `value` is None.


@dataclass(frozen=True, eq=False)
class CurveFit:
    """One curve and its fit, with a value for each of the measurement's fitted channels.

    Attributes:
        x: The channels' axis values, which may be those of one slice.
        data: The measured curve.
        fitted: The model's curve, or None if the curve could not be fitted at all.
        r_squared: The fraction of the variance that the fit explains, or None if it is unknown.
        numbers: The fitted values, by the name of their quantity.
    """

    x: np.ndarray
    data: np.ndarray
    fitted: np.ndarray | None
    r_squared: float | None
    numbers: Mapping[str, Number]


def fit_region(measurement: Measurement, voxels: np.ndarray) -> CurveFit:
    """Fit the mean curve of a boolean region.

    If the slices have different acquisition parameters, their curves cannot be averaged. Each is
    then fitted, the values are averaged by voxel count, and the curve is that of the largest part.
    """
    setup = measurement.setup

    def fit(part: Measurement, inside: np.ndarray) -> CurveFit:
        curve = setup.region_curve(measurement.frames, inside)
        return fit_curve(part, curve, setup.median_parameters(np.flatnonzero(inside)))

    if not (setup.varies_by_slice and voxels.any()):
        return fit(measurement, voxels)
    counts = voxels.reshape(len(voxels), -1).sum(1)
    fits = []
    for index in np.flatnonzero(counts).tolist():
        inside = np.zeros_like(voxels)
        inside[index] = voxels[index]
        fits.append(fit(measurement.in_slice(index), inside))
    counts = counts[counts > 0]
    largest = fits[counts.argmax()]
    numbers = {
        name: _weighted_mean([slice_fit.numbers[name] for slice_fit in fits], counts)
        for name in largest.numbers
    }
    return replace(largest, numbers=numbers)


def fit_voxel(measurement: Measurement, voxel: tuple[int, ...]) -> CurveFit:
    """The fit that gave one voxel of the maps. It has no standard errors, which would be slow."""
    positions = np.array([np.ravel_multi_index(voxel, measurement.data.grid)])
    curve = measurement.frames.samples(positions, float)[measurement.setup.rows, 0]
    estimates, mask = measurement.fit_voxels(positions), measurement.setup.mask
    fit = _curve_fit(measurement.in_slice(voxel[0]), curve, estimates, {})
    if mask is None or mask[voxel]:
        return fit
    outside = Number(None, blank="the voxel is outside the measured area")
    return CurveFit(fit.x, curve, None, None, dict.fromkeys(fit.numbers, outside))


def fit_curve(measurement: Measurement, curve: np.ndarray, voxels: VoxelParameters) -> CurveFit:
    """Fit one curve over the fitted channels, and give each quantity with its standard error."""
    estimates = measurement.estimate(curve[:, None], voxels)
    errors = _bootstrap_errors(measurement, curve, estimates, voxels)
    return _curve_fit(measurement, curve, estimates, errors)


def _curve_fit(
    measurement: Measurement, curve: np.ndarray, estimates: Estimates, errors: Mapping[str, float]
) -> CurveFit:
    numbers = {}
    for name in (quantity.name for quantity in measurement.fitter.quantities):
        if reason := estimates.reasons[name][0]:
            numbers[name] = Number(None, blank=Blank(reason).reason)
        else:
            numbers[name] = Number(float(estimates.values[name][0]), errors.get(name))
    # An exact fit to very few channels has no R², but it still has a curve.
    reason = estimates.reasons[QUALITY][0]
    with np.errstate(all="ignore"):
        fitted = estimates.curves()[:, 0] if reason in (0, Blank.TOO_FEW) else None
    r_squared = None if reason else float(estimates.values[QUALITY][0])
    return CurveFit(np.array(measurement.setup.axis_values), curve, fitted, r_squared, numbers)


def _weighted_mean(numbers: Sequence[Number], counts: np.ndarray) -> Number:
    """The mean of the values that are not blank. If all are, the largest part gives the reason."""
    values, errors = np.array([(number.value, number.error) for number in numbers], float).T
    known = np.isfinite(values)
    if not known.any():
        return numbers[int(counts.argmax())]
    weights = counts[known] / counts[known].sum()
    error = float(np.linalg.norm(weights * errors[known]))
    return Number(float(weights @ values[known]), error if math.isfinite(error) else None)


def count_parameters(measurement: Measurement) -> int:
    """The number of free parameters, with one for the amplitude even if it is not reported."""
    return 1 + sum(not (q.is_derived or q.is_amplitude) for q in measurement.fitter.quantities)


def _bootstrap_errors(
    measurement: Measurement, curve: np.ndarray, estimates: Estimates, voxels: VoxelParameters
) -> dict[str, float]:
    """A parametric bootstrap: refit the fitted curve with added noise as large as its residual."""
    if estimates.reasons[QUALITY][0]:
        return {}
    with np.errstate(all="ignore"):
        fitted = estimates.curves()
    degrees_of_freedom = max(len(curve) - count_parameters(measurement), 1)
    noise = np.linalg.norm(curve - fitted[:, 0]) / math.sqrt(degrees_of_freedom)
    if not measurement.setup.model.is_parametric and estimates.residual_noise is not None:
        noise = estimates.residual_noise[0]  # A smoothed curve still contains part of the noise.
    samples = fitted + noise * np.random.default_rng(0).normal(size=(len(curve), BOOTSTRAP_SAMPLES))
    refits = measurement.estimate(samples, voxels.repeated(BOOTSTRAP_SAMPLES))
    solved = refits.reasons[QUALITY] == 0
    if solved.sum() < 2:
        return {}
    # Half of the central 68% is one standard deviation, and is not inflated by failed refits.
    errors = {}
    for name, values in refits.values.items():
        spread = np.ptp(np.percentile(values[solved], [16, 84])) / 2
        errors[name] = float(np.max(estimates.resolutions.get(name, 0.0), initial=spread))
    return errors
