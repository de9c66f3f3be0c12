"""Finding the clusters: a hidden Markov random field, fitted by mean-field EM.

Clusters have no mixing weights. With them, normal tissue takes the clusters that a lesion needs.
Nothing is random, so the same images always give the same classes.
"""

import math
from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.methods.classes import mixture
from bss_gui.methods.classes.brightness import brightness_of, has_one_gain
from bss_gui.methods.classes.model import ClusterModel, features_in
from bss_gui.methods.classes.neighbours import LAGS, Neighbourhood, slices_first, slices_touch
from bss_gui.methods.classes.start import first_clusters, without_noise_splits
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.sampling.foreground import mostly_present

MOST_FEATURES = 5
FIT_VOXELS, START_VOXELS = 150_000, 20_000
LEAST_VOXELS = 20
PLAIN_ROUNDS, SPATIAL_ROUNDS = 80, 10
STEP = "Finding the classes"


def fit_clusters(data: Dataset, subject: np.ndarray, count: int) -> ClusterModel:
    """At most `count` clusters, from dark to bright."""
    shared_gain = has_one_gain(data)
    levels = brightness_of(data, shared_gain)
    projection, centre, brightness = _components(data, subject, levels, shared_gain)
    lattice = _lattice(slices_first(subject, data))
    features, valid = features_in(data, subject, lattice, projection / levels, centre)
    terms, size = mixture.terms_of(features), len(features)
    few = spread_positions(None, terms.shape[1], START_VOXELS)
    memberships, few_terms = first_clusters(features[:, few], count), terms[:, few]
    for _ in tracked(range(PLAIN_ROUNDS), STEP):
        found = mixture.gaussians(few_terms, memberships, size)
        memberships = mixture.memberships(mixture.log_densities(few_terms, *found))
    memberships = mixture.memberships(mixture.log_densities(terms, *found))
    memberships = without_noise_splits(memberships, terms, size, valid, lattice[1].step)
    thin = slices_touch(data) and lattice[0].step == 1
    neighbourhood = Neighbourhood(valid, thin, LAGS if lattice[1].step == 1 else LAGS[:1])
    for _ in tracked(range(SPATIAL_ROUNDS), STEP):
        found = mixture.gaussians(terms, memberships, size)
        fits = mixture.log_densities(terms, *found)
        memberships = memberships if len(memberships) == len(fits) else mixture.memberships(fits)
        memberships = mixture.memberships(fits + neighbourhood.votes(memberships))
    model = ClusterModel(shared_gain, projection, centre, *found)
    used = np.unique(memberships.argmax(0))
    order = used[np.argsort(model.means[used] @ brightness)]
    return replace(model, means=model.means[order], covariances=model.covariances[order])


def _components(
    data: Dataset, subject: np.ndarray, levels: np.ndarray, shared_gain: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The projection on the principal components, its centre, and the direction of brightness."""
    positions = spread_positions(subject, data.n_samples, START_VOXELS)
    values = data.samples(positions, float) / levels[:, None]
    live = mostly_present(np.isfinite(values).sum(1))
    values = values[live][:, np.isfinite(values[live]).all(0)]
    if values.shape[1] < LEAST_VOXELS:
        raise BssError("There are too few voxels to classify. Use a larger mask.")
    low, high = np.quantile(values, [0.001, 0.999], axis=1, keepdims=True, method="nearest")
    values = np.clip(values, low, high)
    if (low == high).all():
        raise BssError("The voxels are all alike, so there are no classes. Check the mask.")
    # Unlike contrasts have unlike units, so each gets an equal say.
    spreads = np.ones(len(values)) if shared_gain else values.std(1)
    weights = (low < high)[:, 0] / np.where(spreads > 0, spreads, 1)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(values * weights[:, None])))
    axes = axes[:, ::-1][:, :MOST_FEATURES].T
    projection = np.zeros((len(axes), data.n_channels))
    projection[:, live] = axes * weights / np.sqrt(variances[::-1][:MOST_FEATURES].sum())
    return projection, projection[:, live] @ values.mean(1), axes.sum(1)


def _lattice(subject: np.ndarray) -> tuple[slice, ...]:
    """Every so many voxels on each axis, so that the fit meets every part of the subject."""
    surplus = np.count_nonzero(subject) / FIT_VOXELS
    across = max(min(round(surplus ** (1 / 3)), len(subject) // 8), 1)
    within = math.ceil(math.sqrt(surplus / across))
    first = np.unravel_index(subject.argmax(), subject.shape)  # So that it cannot miss them all.
    steps = across, within, within
    return tuple(slice(at % step, None, step) for at, step in zip(first, steps, strict=True))
