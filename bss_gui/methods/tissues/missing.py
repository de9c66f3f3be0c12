"""Voxels that lie outside the field of view of some of the contrasts.

For fitting, their missing channels are imputed, so that a tissue which lies only there can get a
class. For the maps, the class probabilities are averaged over the missing channels instead.
A cell is a bin of the intensity histogram, and a marginal cell is a bin of the measured channels.
"""

from collections.abc import Iterator

import numpy as np

from bss_gui.methods.tissues import spatial
from bss_gui.methods.tissues.features import FEATURE_LIMIT, FeatureTransform
from bss_gui.methods.tissues.images import MaskedImages
from bss_gui.methods.tissues.mixture import softmax
from bss_gui.methods.tissues.quantiser import Quantiser, cell_means

# Fewer channels need fewer cells. The bandwidth, in standard deviations, is about a cell's width.
MARGINAL_CELLS, MARGINAL_BANDWIDTH = 500, 0.2
SAMPLE_VOXELS = 20_000  # This gives each of those cells about 40 voxels.


def impute_features(
    features: np.ndarray, is_complete: np.ndarray, images: MaskedImages, transform: FeatureTransform
) -> None:
    """Fill in the features of incomplete voxels in place, by hot-deck imputation.

    Each takes its missing channels from a random complete voxel that is similar in the others.
    """
    rng, flat = np.random.default_rng(0), features.reshape(len(features), -1)
    for voxels, points, loadings in _incomplete_groups(images, is_complete, transform):
        donors = flat.take(spatial.sample_voxels(is_complete, SAMPLE_VOXELS, rng), 1)
        if not donors.size:
            donors = np.zeros((len(features), 1), np.float32)
        quantiser = Quantiser.fit(loadings @ donors, MARGINAL_CELLS)
        donor_cells, cells = quantiser.cells(loadings @ donors), quantiser.cells(points)
        counts = np.bincount(donor_cells)
        ranks = np.cumsum(counts)[cells] - 1 - rng.integers(counts[cells])
        chosen = donors[:, np.argsort(donor_cells, kind="stable")[ranks]]
        flat[:, voxels] = chosen + np.linalg.pinv(loadings) @ (points - loadings @ chosen)


def marginalise(
    images: MaskedImages,
    is_complete: np.ndarray,
    transform: FeatureTransform,
    cell_centres: np.ndarray,
    cell_frequencies: np.ndarray,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Quantise each group of voxels that lack the same channels into marginal cells.

    Yields the voxels' flat indices, their marginal cells, and the probability (cells, marginal
    cells) of each of the model's cells given a marginal cell.
    """
    for voxels, points, loadings in _incomplete_groups(images, is_complete, transform):
        sample = points[:, :: points.shape[1] // SAMPLE_VOXELS + 1]
        quantiser = Quantiser.fit(sample, MARGINAL_CELLS)
        labels = quantiser.cells(points)
        queries, known = cell_means(points, labels, quantiser.n_cells), loadings @ cell_centres
        logits = (known.T @ queries - (known**2).sum(0)[:, None] / 2) / MARGINAL_BANDWIDTH**2
        yield voxels, labels, softmax(logits + np.log(cell_frequencies)[:, None])


def _incomplete_groups(
    images: MaskedImages, is_complete: np.ndarray, transform: FeatureTransform
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each pattern of missing channels, yield the voxels, their points and the loadings.

    The points (dimensions, voxels) are the measured channels in an orthonormal basis, and the
    loadings (dimensions, features) take complete features into the same basis.
    """
    incomplete = np.flatnonzero(images.mask & ~is_complete)
    if not incomplete.size:
        return
    used, gains = np.flatnonzero(transform.weights), transform.gains(images)
    values = images.values_at(incomplete)
    standardised = np.array([transform.standardise(values[c], gains[c], c) for c in used.tolist()])
    patterns = np.packbits(np.isfinite(standardised), axis=0)
    order = np.lexsort(patterns)
    for members in np.split(order, np.flatnonzero(np.diff(patterns[:, order]).any(0)) + 1):
        is_measured = np.isfinite(standardised[:, members[0]])
        # One blank dimension stands for a voxel that has none of the informative channels.
        points, loadings = np.zeros((1, len(members))), np.zeros((1, len(transform.axes)))
        if is_measured.any():
            basis, loadings = np.linalg.qr(transform.axes[:, used[is_measured]].T)
            points = basis.T @ standardised[is_measured][:, members]
        points = points.clip(-FEATURE_LIMIT, FEATURE_LIMIT).astype(np.float32)
        yield incomplete[members], points, loadings.astype(np.float32)
