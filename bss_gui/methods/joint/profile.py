"""A few curves that stand for a subject, so that many can be compared at little cost."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.methods.joint.channels import Channels, channels_of, resampled
from bss_gui.methods.sampling.even import spread_positions

PROFILE_SAMPLES, PROFILE_CURVES = 3000, 16
LONGEST_DELAY = 0.15  # Of the length of the series.
DELAY_STEPS = 21
NEGLIGIBLE_MISFIT = 0.01
# A delay is believed if it leaves at most this share of the misfit, and this much in all. A tissue
# that the other curves lack also fits a little better at some delay.
DELAY_GAIN, DELAY_MISFIT = 0.7, 0.025


@dataclass(frozen=True, eq=False)
class Profile:
    """A subject's foreground as a few k-means clusters of curves, free of its overall gain."""

    channels: Channels
    is_signal: bool
    curves: np.ndarray  # (channels, k), each scaled to the root of its share of the energy.
    scatter: float  # The share of the energy, mostly noise, that the curves leave out.


def profile_of(data: Dataset, where: np.ndarray | None) -> Profile:
    from scipy.cluster.vq import kmeans2

    values = data.samples(spread_positions(where, data.n_samples, PROFILE_SAMPLES), float)
    values[~np.isfinite(values).any(1)] = 0  # A channel that is missing altogether.
    values = values[:, np.isfinite(values).all(0) & values.any(0)]
    if not values.size:
        raise BssError("There is nothing to fit on: the data is blank or missing.")
    sizes = np.linalg.norm(values, axis=0)
    directions, sizes = values / sizes, np.minimum(sizes, np.quantile(sizes, 0.99))
    count = min(PROFILE_CURVES, len(np.unique(directions.round(6), axis=1).T))
    with warnings.catch_warnings(action="ignore"):  # A cluster that ends up empty does no harm.
        centres, labels = kmeans2(directions.T, count, minit="++", rng=0)
    centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-300)
    along = sizes * np.einsum("kc,ck->k", centres[labels], directions)
    shares = np.bincount(labels, along**2, count) / (sizes @ sizes)
    scatter = max(1 - float(shares.sum()), 0)
    return Profile(channels_of(data), data.is_signal, centres.T * np.sqrt(shares), scatter)


def unexplained(curves: np.ndarray, others: np.ndarray) -> np.ndarray:
    """What is left of each curve by the closest non-negative mixture of the others."""
    from scipy.optimize import nnls

    amounts = [nnls(others, curve, maxiter=1000)[0] for curve in curves.T]
    return curves - others @ np.transpose(amounts)


def aligned(profile: Profile, curves: np.ndarray, channels: Channels) -> Profile:
    """With its frame times on the clock of other curves, as contrast may have arrived later."""
    axis, theirs = profile.channels.axis, channels.axis
    if not (axis and theirs and axis.kind == theirs.kind == "time"):
        return profile
    times = np.array(axis.values)

    def earlier(delay: float) -> Channels:
        return replace(profile.channels, axis=replace(axis, values=tuple((times - delay).tolist())))

    def misfit(delay: float) -> float:
        covered = channels.cover(earlier(delay))
        if 2 * covered.sum() < min(len(times), channels.count):
            return np.inf
        own, others = profile.curves[covered], resampled(curves, channels, earlier(delay))[covered]
        return float(np.linalg.norm(unexplained(own, others)) / (np.linalg.norm(own) or 1))

    if not NEGLIGIBLE_MISFIT < (before := misfit(0)) < np.inf:
        return profile
    best, reach = 0.0, LONGEST_DELAY * np.ptp(theirs.values)
    for _ in range(2):
        best = min(best + np.linspace(-reach, reach, DELAY_STEPS), key=misfit)
        reach /= DELAY_STEPS // 2
    is_believed = misfit(best) < min(DELAY_GAIN * before, DELAY_MISFIT)
    return replace(profile, channels=earlier(best)) if is_believed else profile
