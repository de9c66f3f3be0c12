"""Fitting the mixture."""

import numpy as np
from sklearn.mixture import GaussianMixture

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import Progress
from bss_gui.methods.classes.model import ClusterModel
from bss_gui.methods.sampling.even import spread_positions


def fit_clusters(
    data: Dataset, subject: np.ndarray, count: int, seed: int, progress: Progress
) -> ClusterModel:
    values = data.samples(spread_positions(subject, data.n_samples, 20_000), float)
    levels = np.full(data.n_channels, np.abs(values).mean())
    projection = np.linalg.eigh(np.atleast_2d(np.cov(values)))[1][:, -5:].T / levels
    progress(0.1, "Finding classes")
    fit = GaussianMixture(count, random_state=seed).fit((projection @ values).T)
    return ClusterModel(levels, projection, fit.weights_, fit.means_, fit.covariances_)
