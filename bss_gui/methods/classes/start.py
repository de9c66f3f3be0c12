"""The clusters that the fit starts from."""

import numpy as np

from bss_gui.methods.classes import mixture

LLOYD_ROUNDS = 8
# Two clusters are one tissue cut up by noise if their voxels meet each other nearly as often as
# their own kind, and their means are within so many standard deviations.
INTERLEAVED, NEAR = 0.8, 3.5
LAG = 2  # Voxels. Next-door voxels share their noise in an interpolated image.


def first_clusters(features: np.ndarray, count: int) -> np.ndarray:
    """Memberships (clusters, voxels) by k-means, which splits the widest cluster in each turn."""
    labels = np.zeros(features.shape[1], np.intp)
    for new in range(1, count):
        splits = [_widest_direction(features[:, labels == old]) for old in range(new)]
        widest = max(range(new), key=lambda old: splits[old][0])
        labels[np.flatnonzero(labels == widest)[splits[widest][1]]] = new
        for _ in range(LLOYD_ROUNDS):
            members = (labels == np.arange(new + 1)[:, None]).astype(np.float32)
            sizes = members.sum(1)
            means = members @ features.T / np.maximum(sizes, 1)[:, None]
            offsets = np.where(sizes > 0, (means**2).sum(1) / 2, np.inf)
            labels = (features.T @ means.T - offsets).argmax(1)
    return (labels == np.unique(labels)[:, None]).astype(np.float32)


def without_noise_splits(
    memberships: np.ndarray, terms: np.ndarray, n_features: int, valid: np.ndarray, step: int
) -> np.ndarray:
    """Joins the clusters that share both their place in the image and their values.

    `valid` has every `step`th voxel of a slice.
    """
    used, labels = np.unique(memberships.argmax(0), return_inverse=True)
    memberships = memberships[used[np.bincount(labels) > 2 * n_features]]
    if len(memberships) < 2:
        return np.ones((1, terms.shape[1]), np.float32)
    lag = max(LAG // step, 1)
    while len(memberships) > 1:
        means, covariances = mixture.gaussians(terms, memberships, n_features)
        if len(means) < len(memberships):
            break
        gaps = means[:, None] - means
        pooled = (covariances[:, None] + covariances) / 2
        distances = (gaps * np.linalg.solve(pooled, gaps[..., None])[..., 0]).sum(-1)
        mixed = np.triu(_interleaving(memberships, valid, lag) * (distances < NEAR**2), 1)
        first, second = np.unravel_index(mixed.argmax(), mixed.shape)
        if mixed[first, second] < INTERLEAVED:
            break
        memberships[first] += memberships[second]
        memberships = np.delete(memberships, second, 0)
    return memberships


def _interleaving(memberships: np.ndarray, valid: np.ndarray, lag: int) -> np.ndarray:
    """How often two clusters are neighbours, where 1 is as often as each is its own."""
    count = len(memberships) + 1
    labels = np.zeros(valid.shape, np.intp)
    labels[valid] = memberships.argmax(0) + 1
    pairs = np.zeros(count * count)
    for image in (labels, labels.swapaxes(1, 2)):
        pairs += np.bincount((count * image[..., lag:] + image[..., :-lag]).ravel(), None, count**2)
    meetings = pairs.reshape(count, count)[1:, 1:]
    meetings = meetings + meetings.T + np.eye(count - 1)
    return meetings / np.sqrt(np.outer(meetings.diagonal(), meetings.diagonal()))


def _widest_direction(features: np.ndarray) -> tuple[float, np.ndarray]:
    """The sum of squares along the first principal axis, and the voxels on one side of it."""
    centred = features - features.sum(1, keepdims=True) / max(features.shape[1], 1)
    squares, axes = np.linalg.eigh(centred @ centred.T)
    return float(squares[-1]), axes[:, -1] @ centred > 0
