"""Summarises a subject as a few cluster-mean curves, so that subjects can be compared cheaply."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.methods.joint.channels import Channels, channels_of, interpolate_curves
from bss_gui.methods.sampling.even import spread_positions

PROFILE_SAMPLES, PROFILE_CURVES = 3000, 16
MAX_DELAY = 0.15  # The limit on a bolus delay, as a fraction of the duration of the series.
DELAY_STEPS = 21
NEGLIGIBLE_RESIDUAL = 0.01  # No delay is sought if the relative residual is already this small.
# A delay is accepted only if it lowers the residual by this ratio and to this level, because a
# tissue that the reference lacks also fits slightly better at some delay.
MAX_DELAY_RESIDUAL_RATIO, MAX_DELAY_RESIDUAL = 0.7, 0.025


@dataclass(frozen=True, eq=False)
class Profile:
    """The k-means centroids of a subject's foreground curves, independent of its overall gain."""

    channels: Channels
    is_signal: bool
    # (channels, clusters). Each squared norm is that cluster's fraction of the signal energy.
    curves: np.ndarray
    unexplained_fraction: float  # The energy, mostly noise, that the curves leave unexplained.


def profile_of(data: Dataset, foreground: np.ndarray | None) -> Profile:
    """Cluster a sample of the voxels in the mask `foreground` by the direction of their curves."""
    from scipy.cluster.vq import kmeans2

    values = data.samples(spread_positions(foreground, data.n_samples, PROFILE_SAMPLES), float)
    # A wholly missing channel must not exclude every voxel.
    values[~np.isfinite(values).any(1)] = 0
    values = values[:, np.isfinite(values).all(0) & values.any(0)]
    if not values.size:
        raise BssError("There is nothing to fit on: the data is blank or missing.")
    norms = np.linalg.norm(values, axis=0)
    directions, norms = values / norms, np.minimum(norms, np.quantile(norms, 0.99))
    count = min(PROFILE_CURVES, len(np.unique(directions.round(6), axis=1).T))
    with warnings.catch_warnings(action="ignore"):  # A cluster that ends up empty does no harm.
        centres, labels = kmeans2(directions.T, count, minit="++", rng=0)
    centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-300)
    projections = norms * np.einsum("kc,ck->k", centres[labels], directions)
    energy_fractions = np.bincount(labels, projections**2, count) / (norms @ norms)
    unexplained = max(1 - float(energy_fractions.sum()), 0)
    curves = centres.T * np.sqrt(energy_fractions)
    return Profile(channels_of(data), data.is_signal, curves, unexplained)


def nnls_residuals(curves: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The residuals of fitting `curves` (channels, k) with non-negative mixtures of `basis`."""
    from scipy.optimize import nnls

    abundances = [nnls(basis, curve, maxiter=1000)[0] for curve in curves.T]
    return curves - basis @ np.transpose(abundances)


def align_bolus_arrival(profile: Profile, curves: np.ndarray, channels: Channels) -> Profile:
    """Shift the profile's frame times to match reference curves of shape (channels, k).

    The contrast bolus arrives at a different time in each subject. The delay is found by a
    two-level grid search, and the profile is returned unchanged if no delay clearly helps.
    """
    axis, reference_axis = profile.channels.axis, channels.axis
    if not (axis and reference_axis and axis.kind == reference_axis.kind == "time"):
        return profile
    times = np.array(axis.values)

    def shifted(delay: float) -> Channels:
        return replace(profile.channels, axis=replace(axis, values=tuple((times - delay).tolist())))

    def residual(delay: float) -> float:
        covered = channels.cover(shifted(delay))
        if 2 * covered.sum() < min(len(times), channels.count):
            return np.inf
        subject_curves = profile.curves[covered]
        reference_curves = interpolate_curves(curves, channels, shifted(delay))[covered]
        error = np.linalg.norm(nnls_residuals(subject_curves, reference_curves))
        return float(error / (np.linalg.norm(subject_curves) or 1))

    unshifted_residual = residual(0)
    if not NEGLIGIBLE_RESIDUAL < unshifted_residual < np.inf:
        return profile
    best_delay, radius = 0.0, MAX_DELAY * np.ptp(reference_axis.values)
    for _ in range(2):
        best_delay = min(best_delay + np.linspace(-radius, radius, DELAY_STEPS), key=residual)
        radius /= DELAY_STEPS // 2
    limit = min(MAX_DELAY_RESIDUAL_RATIO * unshifted_residual, MAX_DELAY_RESIDUAL)
    return (
        replace(profile, channels=shifted(best_delay)) if residual(best_delay) < limit else profile
    )
