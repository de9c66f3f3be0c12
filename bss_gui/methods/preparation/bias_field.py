"""Estimation and removal of the smooth multiplicative bias field of each MRI contrast.

If two voxels belong to one tissue, their log ratio is the difference of the log field between them.
A polynomial is fitted to the ratios of many pairs by iteratively reweighted least squares, under a
Welsch loss that ignores pairs of different tissues. The channels share the weights, because a
difference that is visible in one contrast disqualifies the pair in all of them.

Two things keep anatomy out of the field. The pairs are far apart, because over a short distance the
gradual edge of a large lesion looks just like a field. And a ridge penalty draws the coefficients
towards zero. It has little effect if the tissues form sharp clusters, and more the less certain the
field is.
"""

import itertools
import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.polynomial.legendre import legvander

from bss_gui.core.corrections import BiasFields
from bss_gui.core.progress import tracked
from bss_gui.methods.preparation.misfit import residual_ratios

# A higher degree would follow the steep field of a surface coil more closely, but would also remove
# more of the contrast between large structures.
DEGREE = 2
PAIR_COUNT = 120_000
# The standard deviation of a pair's offset, as a fraction of the subject's width.
PAIR_DISTANCE = 0.3
TISSUE_SCALE = 0.08  # A pair whose log ratio is much larger than this counts as two tissues.
# The number of iterations of each stage, and its step through the pairs.
STAGES = (25, 4), (4, 1)
# Chosen on labelled exams with and without added fields. Curvature is penalised more, because
# anatomy also changes from the centre of an organ to its rim.
LINEAR_RIDGE, CURVATURE_RIDGE = 0.003, 0.02
# Anatomy alone gives estimates of this size (the standard deviation of the log field), so a smaller
# field is left in, and images that were corrected before come through unchanged.
NEGLIGIBLE_FIELD = 0.03
FOREGROUND_LEVEL = 0.1  # Of the 99th percentile of the intensities.
BINNED_WIDTH = 96  # The fit reads a copy with about this many voxels along its longest side.
# In a thinner stack, a change from slice to slice is more likely to be anatomy than a field.
MIN_SLICES_FOR_3D = 8
MIN_THICKNESS_FOR_3D = 0.3  # Of the subject's width.
MIN_FOREGROUND_VOXELS = 200  # Fewer cannot determine the polynomial.
RESIDUAL_SAMPLES = 40_000
# A correction clearly helps if it lowers the low-rank residual to this fraction.
CLEAR_RESIDUAL_RATIO = 0.4
# A rough estimate, from this many pairs and about this many columns, must reach this ratio.
TRIAL_PAIR_COUNT, TRIAL_WIDTH, TRIAL_RESIDUAL_RATIO = 12_000, 64, 0.7


def estimate_bias_fields(
    values: np.ndarray,
    spacing: Sequence[float] | None = None,
    *,
    exclude: Collection[int] = (),
    pair_count: int = PAIR_COUNT,
) -> BiasFields:
    """Estimate a bias field for each channel, with a geometric mean of 1 over the subject.

    The field varies between slices only if the stack is thick enough to tell it from anatomy.
    Images with too little foreground, or whose fields are all negligible, get a field of 1.

    Args:
        values: Aligned images, (channels, rows, columns) or (channels, slices, rows, columns).
            NaN marks a missing value.
        spacing: The voxel size along each axis of the grid. Voxels are cubes if it is unknown.
        exclude: Indices of quantitative channels, such as ADC. They get a field of 1, but still
            help to recognise tissue boundaries.
        pair_count: How many voxel pairs are drawn. Fewer give a quicker and rougher estimate.
    """
    volumes = _as_volumes(values)
    voxel_size = np.ones(3) if spacing is None else np.array([spacing[0], *spacing][-3:], float)
    binned, factors = _bin_voxels(volumes, voxel_size)
    foreground = _foreground(binned)
    coefficients = np.zeros((len(values), *[DEGREE + 1] * 3))
    if np.count_nonzero(foreground) < MIN_FOREGROUND_VOXELS:
        limits = np.zeros((len(values), 2))
        return BiasFields(coefficients=coefficients, box=np.zeros((3, 2)), limits=limits)

    positions = np.argwhere(foreground) * factors + (factors - 1) / 2
    box = np.array([positions.min(0), positions.max(0)]).T
    extent = (box[:, 1] - box[:, 0] + factors) * voxel_size
    width = extent[1:].max()
    is_3d = extent[0] >= max(MIN_SLICES_FOR_3D * voxel_size[0], MIN_THICKNESS_FOR_3D * width)
    distance = PAIR_DISTANCE * width / (voxel_size * factors) * [is_3d, 1, 1]
    first, second = _sample_pairs(foreground, distance, pair_count, np.random.default_rng(0))

    degrees = _term_degrees(is_3d)
    basis = np.ones((len(degrees), len(positions)), np.float32)
    for axis in range(3):
        basis *= _legendre_basis(positions[:, axis], box[axis], DEGREE).T[degrees[:, axis]]
    intensities = binned[:, foreground]
    log_intensities = np.log(np.where(intensities > 0, intensities, np.nan))
    term_weights = _fit_log_ratios(
        basis.take(first, 1) - basis.take(second, 1),
        log_intensities.take(first, 1) - log_intensities.take(second, 1),
        np.where(degrees.sum(1) > 1, CURVATURE_RIDGE, LINEAR_RIDGE),
        list(exclude),
    )
    if (term_weights @ basis).std(1).max() < NEGLIGIBLE_FIELD:
        term_weights[:] = 0

    log_fields = term_weights @ basis
    offsets = log_fields.mean(1)
    coefficients[:, *degrees.T] = term_weights
    coefficients[:, 0, 0, 0] = -offsets
    limits = np.array([log_fields.min(1) - offsets, log_fields.max(1) - offsets]).T
    return BiasFields(coefficients=coefficients, box=box, limits=limits)


def evaluate_field(fields: BiasFields, channel: int, grid: Sequence[int]) -> np.ndarray:
    """Return one channel's multiplicative field on the 2-D or 3-D grid it was estimated on."""
    log_field = fields.coefficients[channel].astype(np.float32)
    for size, bounds in zip((1, *grid)[-3:], fields.box, strict=True):
        basis = _legendre_basis(np.arange(size), bounds, len(log_field) - 1)
        log_field = np.tensordot(log_field, basis, (0, 1))
    log_field.clip(*fields.limits[channel].tolist(), out=log_field)
    return np.exp(log_field, out=log_field).reshape(grid)


def remove_bias_fields(values: np.ndarray, fields: BiasFields) -> np.ndarray:
    """Return a float32 copy of the images, each divided by its field."""
    corrected = values.astype(np.float32)
    for channel, image in enumerate(corrected):
        if fields.coefficients[channel].any():
            image /= evaluate_field(fields, channel, image.shape)
    return corrected


def _residual_ratio(values: np.ndarray, fields: BiasFields) -> float:
    """Measure how much the correction improves the fit of a linear mixture; below 1 is better.

    Channels that mix a few sources have a low rank, and a different field in each channel raises
    it. The result is the residual of a low-rank approximation after the correction divided by that
    before it, at the rank where this ratio is smallest.
    """
    volumes = _as_volumes(values)
    step = math.ceil(math.sqrt(volumes[0].size / RESIDUAL_SAMPLES))
    before = volumes[:, :, ::step, ::step].astype(np.float32)
    after = remove_bias_fields(volumes, fields)[:, :, ::step, ::step]
    usable = _foreground(before) & np.isfinite(before).all(0)
    if not usable.any():
        return 1.0
    # The channels may have different units, so each is scaled to unit length.
    rows = (images[:, usable].astype(float) for images in (before, after))
    scaled = (each / np.linalg.norm(each, axis=1, keepdims=True).clip(1e-300) for each in rows)
    return float(residual_ratios(*scaled).min())


def may_improve(values: np.ndarray, spacing: Sequence[float] | None) -> bool:
    """Rule out most data that would fail `clearly_improves`, at a fraction of the cost."""
    step = max(max(values.shape[-2:]) // TRIAL_WIDTH, 1)
    values = values[..., ::step, ::step]
    sizes = np.ones(3) if spacing is None else np.array([spacing[0], *spacing][-3:])
    sizes = sizes * [1, step, step]
    fields = estimate_bias_fields(values, sizes.tolist(), pair_count=TRIAL_PAIR_COUNT)
    if not fields.coefficients.any():
        return False
    return _residual_ratio(values, fields) < TRIAL_RESIDUAL_RATIO


def clearly_improves(values: np.ndarray, fields: BiasFields) -> bool:
    """Decide whether to correct channels of unknown kind, which may not be MRI contrasts at all.

    The test is conservative: it cannot succeed unless there are more channels than sources, so
    channels that are known to be different MRI contrasts should be corrected without it.
    """
    return _residual_ratio(values, fields) < CLEAR_RESIDUAL_RATIO


def _as_volumes(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1, *values.shape[-2:])


def _bin_voxels(volumes: np.ndarray, voxel_size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average blocks of voxels to reduce noise and work. Also return the block's shape."""
    grid = np.array(volumes.shape[1:])
    target_size = (grid * voxel_size)[1:].max() / BINNED_WIDTH
    factors = np.clip(np.rint(target_size / voxel_size), 1, np.maximum(grid // 8, 1)).astype(int)
    for axis, factor in enumerate(factors, 1):
        axis_first = np.moveaxis(volumes, axis, 0)
        end = len(axis_first) // factor * factor
        total = axis_first[:end:factor].astype(np.float32)
        for offset in range(1, factor):
            total += axis_first[offset:end:factor]
        volumes = np.moveaxis(total, 0, axis)
    return np.where(np.isfinite(volumes), volumes / int(factors.prod()), np.nan), factors


def _foreground(volumes: np.ndarray) -> np.ndarray:
    """Mark the voxels that are brighter than air, whatever the units of each channel."""
    brightness = np.zeros(volumes.shape[1:], np.float32)
    for volume in volumes:
        signal = np.where(np.isfinite(volume) & (volume > 0), volume, 0)
        brightness += signal / (np.percentile(signal, 99) or 1)
    return brightness > FOREGROUND_LEVEL * np.percentile(brightness, 99)


def _sample_pairs(
    foreground: np.ndarray, distance: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw pairs of foreground voxels with Gaussian offsets, as indices into the foreground."""
    voxels = np.argwhere(foreground)
    index = np.full(foreground.shape, -1)
    index[foreground] = np.arange(len(voxels))
    first = np.arange(count) * len(voxels) // count
    targets = voxels[first] + np.rint(rng.normal(size=(count, 3)) * distance).astype(int)
    # The border of -1 rejects every target that is clipped to it from outside the grid.
    padded = np.pad(index, 1, constant_values=-1)
    second = padded.take(np.ravel_multi_index(tuple(targets.T + 1), padded.shape, "clip"))
    return first[second >= 0], second[second >= 0]


def _term_degrees(is_3d: bool) -> np.ndarray:
    """List the degree along each axis of every polynomial term except the constant."""
    terms = itertools.product(range(DEGREE + 1 if is_3d else 1), *[range(DEGREE + 1)] * 2)
    return np.array([term for term in terms if 0 < sum(term) <= DEGREE])


def _legendre_basis(positions: np.ndarray, bounds: np.ndarray, degree: int) -> np.ndarray:
    scaled = 2 * (positions - bounds[0]) / max(bounds[1] - bounds[0], 1) - 1
    return legvander(scaled.clip(-1, 1), degree).astype(np.float32)


def _fit_log_ratios(
    design: np.ndarray, ratios: np.ndarray, ridge: np.ndarray, exclude: list[int]
) -> np.ndarray:
    """Fit `design` (terms, pairs) to `ratios` (channels, pairs) under a Welsch loss."""
    coefficients = np.zeros((len(ratios), len(design)), np.float32)
    for iterations, step in tracked(STAGES, "Estimating the bias fields"):
        terms, is_measured = design[:, ::step].copy(), np.isfinite(ratios[:, ::step])
        targets = np.where(is_measured, ratios[:, ::step], 0)
        variance = (np.maximum(is_measured.sum(0), 1) * TISSUE_SCALE**2).astype(np.float32)
        for _ in range(iterations):
            residuals = (targets - coefficients @ terms) * is_measured
            # The cap avoids subnormal weights, on which arithmetic is very slow.
            weights = np.exp(-np.minimum((residuals**2).sum(0) / variance, 30))
            weighted = terms * weights
            penalty = np.diag(ridge * (weights.sum() + 1))
            normal = _normal_matrices(weighted, terms, is_measured) + penalty
            coefficients[:] = np.linalg.solve(normal, (targets @ weighted.T)[..., None])[..., 0]
            coefficients[exclude] = 0
    return coefficients


def _normal_matrices(
    weighted: np.ndarray, terms: np.ndarray, is_measured: np.ndarray
) -> np.ndarray:
    """Return each channel's normal matrix, over the pairs that the channel has measured."""
    complete = weighted @ terms.T
    return np.array([complete if row.all() else (weighted * row) @ terms.T for row in is_measured])
