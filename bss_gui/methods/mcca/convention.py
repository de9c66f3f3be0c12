"""The convention that fixes the sources' scale, sign and order, which blind separation leaves open.

Sources have mean 0 and variance 1 on the fitted samples. Each correlates positively with the
channel that it follows most closely. They are sorted by the variance that they explain, except that
in a recording spiky sources such as heartbeats and blinks come first, and noise-like ones last.
"""

from dataclasses import replace

import numpy as np

from bss_gui.methods.arrays import subsample
from bss_gui.methods.mcca.features import FeatureSpace
from bss_gui.methods.mcca.likelihood import cofactors_of
from bss_gui.methods.mcca.mixtures import Mixtures, autocovariances, kurtoses
from bss_gui.methods.models.affine import AffineMap, AffineModel
from bss_gui.methods.models.kernel import KernelModel

SLOPE_BINS = 16  # A rescaling curve's slope is estimated in this many ranges of a source's values.
MIN_END_BIN_SAMPLES = 8
MAX_SLOPE_RATIO = 2.5  # A rescaling curve's slope stays within this factor of its median.
CURVE_KNOTS = 129
RANKED_SAMPLES = 32_768  # The sources' order is decided on this many samples.
# Oscillations and noise stay below this excess kurtosis, and heartbeats exceed it.
MIN_SPIKY_KURTOSIS = 2.0
MAX_NOISE_AUTOCORRELATION = 0.3  # A source with a lower autocorrelation is sorted as noise.


def linear_model(mixtures: Mixtures, rows: np.ndarray) -> AffineModel:
    """The model with sources `rows @ mixtures.white`, for unit rows, following the convention."""
    correlations = mixtures.loadings @ rows.T
    signs = _signs(correlations)
    order = _order(correlations, rows @ mixtures.first(RANKED_SAMPLES).white, mixtures)
    rows = (signs[:, None] * rows)[order]
    unmixing = AffineMap(mixtures.whitening.mean, rows @ mixtures.whitening.matrix)
    signatures = mixtures.deviations[:, None] * mixtures.loadings @ np.linalg.inv(rows)
    return AffineModel(unmixing, signatures)


def standardise(model: KernelModel, mixtures: Mixtures) -> tuple[KernelModel, np.ndarray]:
    """The model with the convention applied, and its sources at the sampled mixtures."""
    sources = model.apply_whitened(mixtures.white)
    means, deviations = sources.mean(1), sources.std(1) + 1e-300
    sources = (sources - means[:, None]) / deviations[:, None]
    correlations = mixtures.loadings @ (mixtures.white @ sources.T)
    signs, order = _signs(correlations), _order(correlations, sources, mixtures)
    gains = signs / deviations
    if model.lookup_tables is None:
        weights, offsets = gains[:, None] * model.weights, gains * (model.offsets - means)
        model = replace(model, weights=weights, offsets=offsets)
    else:
        tables = model.lookup_tables.copy()
        tables[:, 1] = gains[:, None] * (tables[:, 1] - means[:, None])
        model = replace(model, lookup_tables=tables)
    return model.with_sources(order.tolist()), (signs[:, None] * sources)[order]


def with_conventional_signs(space: FeatureSpace, rows: np.ndarray) -> KernelModel:
    """The model for orthonormal rows of a space, whose sources need only their signs fixed."""
    covariances = space.rows_for(space.mixtures.white.astype(space.z.dtype)) @ rows.T
    return space.model(_signs(space.mixtures.loadings @ covariances)[:, None] * rows)


def _signs(correlations: np.ndarray) -> np.ndarray:
    """Each source's sign, from the correlations (channels, n) of the channels with the sources."""
    closest = correlations[np.abs(correlations).argmax(0), np.arange(correlations.shape[1])]
    return np.where(closest < 0, -1, 1)


def _order(correlations: np.ndarray, sources: np.ndarray, mixtures: Mixtures) -> np.ndarray:
    """The order of the sources, as described at the top of this module."""
    keys = [-(correlations**2).sum(0)]
    if mixtures.layout.is_signal:
        is_noise_like = autocovariances(sources, mixtures.layout) < MAX_NOISE_AUTOCORRELATION
        # `lexsort` sorts by its last key first: spiky is -1, ordinary 0 and noise-like 1.
        keys.append(np.where(kurtoses(sources) > MIN_SPIKY_KURTOSIS, -1, is_noise_like))
    return np.lexsort(keys)


def rescale_by_arc_length(model: KernelModel, u: np.ndarray) -> KernelModel:
    """Rescale each source so that equal steps in it move the whitened mixtures `u` equally far.

    Independence determines a source only up to a monotonic transformation. This arc-length choice
    is exact for linear mixing, and close for mild distortion.
    """
    u = subsample(u)
    cofactors, determinants = cofactors_of(model.jacobians(u))
    # A speed is |du/ds| for a source s: the length of one column of the inverse Jacobian.
    speeds = np.linalg.norm(cofactors, axis=1) / (np.abs(determinants) + 1e-12)
    tables = [
        _arc_length_table(*pair) for pair in zip(model.apply_whitened(u), speeds, strict=True)
    ]
    return replace(model, lookup_tables=np.array(tables))


def _arc_length_table(source: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """A lookup table (2, knots) that integrates the median of `speeds` along a source."""
    order = np.argsort(source)
    # The bins are narrower towards the ends, where spiky sources have most of their variance.
    fractions = (1 + np.sin(np.linspace(-np.pi / 2, np.pi / 2, SLOPE_BINS + 1)[1:-1])) / 2
    edges = np.clip(fractions * len(order), MIN_END_BIN_SAMPLES, len(order) - MIN_END_BIN_SAMPLES)
    bins = np.split(order, np.unique(edges.astype(int)))
    centres, medians = (
        np.array([np.median(row[indices]) for indices in bins]) for row in (source, speeds)
    )
    median_speed = np.median(speeds)
    medians = np.clip(medians, median_speed / MAX_SLOPE_RATIO, median_speed * MAX_SLOPE_RATIO)
    knots = np.linspace(source.min(), source.max(), CURVE_KNOTS)
    # A distant knot at each end extends the curve linearly to values outside the fitted range.
    extension = 100 * (knots[-1] - knots[0])
    knots = np.concatenate([[knots[0] - extension], knots, [knots[-1] + extension]])
    increments = np.interp((knots[1:] + knots[:-1]) / 2, centres, medians) * np.diff(knots)
    return np.array([knots, np.concatenate([[0], np.cumsum(increments)])])
