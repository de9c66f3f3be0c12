"""The blind fit: from images to a `TissueModel` and its maps."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.parallel import in_threads
from bss_gui.methods.tissues import consensus, spatial
from bss_gui.methods.tissues.features import FeatureTransform
from bss_gui.methods.tissues.images import MaskedImages
from bss_gui.methods.tissues.missing import impute_features
from bss_gui.methods.tissues.mixture import sufficient_statistics
from bss_gui.methods.tissues.model import TissueModel
from bss_gui.methods.tissues.pruning import prune_classes
from bss_gui.methods.tissues.quantiser import Quantiser, cell_means

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Eight maps can be viewed together. The ensemble's cost grows with the square of the count.
DEFAULT_MAX_COUNT, MAX_COUNT = 8, 32
# More cells do not improve the maps. The samples give each cell about 100 voxels and neighbours.
N_CELLS, FIT_VOXELS, N_PAIRS = 2500, 250_000, 300_000
# Neighbours must be further apart than the denoising reaches, or they would share their noise.
NEIGHBOUR_MM = 2.0
# This is about the width of the partial-volume zone between two tissues.
HOMOGENEITY_MM = 1.5
# A power of 0 would spend the components on large tissues, and 1 would spend them on outliers.
# The rarest 0.3% of the voxels are mostly artefacts, so their weight does not grow further.
RARITY_POWER, RARITY_CAP = 0.5, 0.997
# Scalp, subcutaneous fat and the rim that a mask leaves lie within about this distance of the
# surface. With the power, a class at half that depth gets a seventh of a deep one's votes.
SURFACE_MM, DEPTH_POWER = 10.0, 2


def fit_tissues(
    values: np.ndarray,
    mask: np.ndarray | None = None,
    spacing: spatial.Spacing = None,
    *,
    fit_mask: np.ndarray | None = None,
    count: int | None = None,
    max_count: int = DEFAULT_MAX_COUNT,
    shared_gain: bool = False,
    seed: int = 0,
) -> tuple[TissueModel, np.ndarray]:
    """Find tissue classes in aligned, bias-corrected images.

    Args:
        values: Images (channels, *grid) on a 2-D or 3-D grid. NaN marks a missing value.
        mask: The voxels to classify. By default, those that have signal.
        spacing: The voxel size in mm along each axis of the grid. None or NaN means unknown.
        fit_mask: The part of the mask from which the classes are learned. By default, all of it.
        count: The exact number of classes, from 2 to 32. By default it is chosen from the data.
        max_count: The largest number of classes to choose when `count` is not given.
        shared_gain: Whether the channels are a series from one acquisition, in the same units.
        seed: Seeds the sampling and the starts of the mixtures.

    Returns:
        The model, and its maps `model.memberships(values, mask, spacing)`, from dark to bright.
    """
    limit = max_count if count is None else count
    if not 2 <= limit <= MAX_COUNT:
        raise BssError(f"The number of tissues must be from 2 to {MAX_COUNT}, not {limit}.")
    images, rng = MaskedImages.from_arrays(values, mask, spacing), np.random.default_rng(seed)
    region = images.fit_region(fit_mask)
    transform = FeatureTransform.fit(images, region, shared_gain)
    features, is_complete = transform.apply(images)
    impute_features(features, is_complete, images, transform)

    sampled = spatial.sample_voxels(region, FIT_VOXELS, rng)
    n_fitted = len(sampled)
    if fit_mask is not None:
        # The cells must also cover intensities that occur only outside the fit mask.
        sampled = np.r_[sampled, spatial.sample_voxels(images.mask & ~region, n_fitted, rng)]
    points = features.reshape(len(features), -1).take(sampled, 1)
    quantiser = Quantiser.fit(points, N_CELLS)
    cells = quantiser.cell_image(features, images.mask)
    purity = _homogeneity_weights(features, images.mask, images.spacing, sampled)
    del features
    sampled_cells = cells.take(sampled)
    totals = cell_means(sufficient_statistics(points) * purity, sampled_cells, quantiser.n_cells)
    statistics = (totals / totals[0]).astype(np.float32)
    centres = statistics[1 : len(points) + 1]
    frequencies = (np.bincount(sampled_cells) / len(sampled)).astype(np.float32)

    counts = np.bincount(sampled_cells[:n_fitted], minlength=quantiser.n_cells)
    weights = counts * totals[0] * _rarity_weights(centres, counts, points[:, :n_fitted])
    weights = (weights / weights.sum()).astype(np.float32)
    adjacency = _adjacency(cells, region, images.spacing, quantiser.n_cells, rng)
    depths = cell_means(_depths(images, sampled)[None], sampled_cells, quantiser.n_cells)[0]
    salience = partial(_salience, depths=depths, intensities=transform.axes.T @ centres)
    ensemble = consensus.build_ensemble(statistics, weights, adjacency, salience, limit, rng)

    def solve(subset: np.ndarray | slice) -> np.ndarray:
        found = consensus.consensus_classes(ensemble, limit, subset)
        return prune_classes(found, adjacency, centres, totals[0]) if count is None else found

    subsets = [np.s_[:], *ensemble.halves()]
    classes, *halves = in_threads(solve, subsets, "Choosing the tissues")
    brightness = transform.axes.sum(1) @ centres
    classes = classes[np.argsort(classes @ (frequencies * brightness) / (classes @ frequencies))]
    correlations = [
        consensus.split_half_reproducibility(classes, pair, ensemble.frequencies)
        for pair in zip(halves[::2], halves[1::2], strict=True)
    ]

    model = TissueModel(
        transform=transform,
        quantiser=quantiser,
        cell_centres=centres,
        cell_frequencies=frequencies,
        probabilities=classes,
        order=np.arange(len(classes)),
        signatures=np.zeros((len(images.values), len(classes))),
        channel_means=np.zeros(len(images.values)),
        channel_spreads=np.zeros(len(images.values)),
        reproducibility=np.mean(correlations, 0),
    )
    maps = model.memberships_from_cells(images, cells, is_complete)
    return model.with_intensities(images, maps, fit_mask), maps


def _homogeneity_weights(
    features: np.ndarray, mask: np.ndarray, spacing: np.ndarray, voxels: np.ndarray
) -> np.ndarray:
    """Weights that fall with local variance, which is high where a voxel mixes two tissues.

    The features are overwritten, to save memory.
    """
    sigmas = HOMOGENEITY_MM / spacing
    moments = [mask, np.einsum("f...,f...->...", features, features), *features]

    def local_sums(image: np.ndarray) -> np.ndarray:
        return spatial.smooth_in_place(np.asarray(image, np.float32), sigmas).take(voxels)

    coverage, squares, *means = in_threads(local_sums, moments, "Finding edges")
    variances = np.maximum(squares / coverage - ((np.array(means) / coverage) ** 2).sum(0), 1e-6)
    return 1 / (variances.astype(float) + np.median(variances) / 2)


def _rarity_weights(centres: np.ndarray, counts: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Cell weights that flatten the intensity distribution, so that a small lesion gets a class."""
    from scipy.spatial import KDTree

    # The distance to the k-th nearest neighbour, to the power of the dimension, is 1 / density.
    reference = points[:, :: max(points.shape[1] // 12_000, 1)].T
    radii = KDTree(reference).query(centres.T, [max(len(reference) // 200, 1)])[0][:, 0]
    # The cap keeps isolated outliers from taking classes.
    cap = np.quantile(radii, RARITY_CAP, weights=counts, method="inverted_cdf")
    return (np.minimum(radii, cap) + 0.02) ** (len(centres) * RARITY_POWER)


def _depths(images: MaskedImages, voxels: np.ndarray) -> np.ndarray:
    """For flat indices into the box: 0 at the surface of the mask, rising to 1 deep inside it.

    The edge of the image is not a surface, because the body continues beyond it.
    """
    steps = spatial.coarse_steps(images.spacing, SURFACE_MM / 3)
    mask = np.zeros(images.grid, bool)
    mask[images.box] = images.mask
    coarse = spatial.subsample(mask, steps)
    sigmas = SURFACE_MM / (images.spacing * steps)
    inside = spatial.smooth(coarse, sigmas) / spatial.smooth(np.ones_like(coarse), sigmas)
    nearest = np.floor(images.positions(voxels).T / (images.spacing * steps) + 0.501).astype(int)
    shares = inside.take(np.ravel_multi_index(tuple(nearest.T), inside.shape, mode="clip"))
    # The floor leaves all classes equal in a mask that is too thin to have an interior.
    return np.maximum(2 * shares - 1, 0.05)


def _salience(classes: np.ndarray, depths: np.ndarray, intensities: np.ndarray) -> np.ndarray:
    """How much each class, given as a distribution over the cells, deserves one of the maps.

    Without this, the layers at the surface of the body take up to half of the maps. Sequences are
    designed to make their target bright, whereas a class that is dark in all of them is mostly air,
    bone or partial volume. `intensities` (channels, cells) are in standard deviations.
    """
    brightness = np.maximum((classes @ intensities.T).max(1), 0)
    return (classes @ depths) ** DEPTH_POWER * (1 + brightness / 2) + 1e-12


def _adjacency(
    cells: np.ndarray, mask: np.ndarray, spacing: np.ndarray, n_cells: int, rng: np.random.Generator
) -> "csr_array":
    """The joint distribution (cells, cells) of the cells of two neighbouring voxels."""
    from scipy.sparse import csr_array

    sigmas = max(NEIGHBOUR_MM, 1.5 * spacing.min()) / spacing
    first, second = map(cells.take, spatial.neighbour_pairs(mask, sigmas, N_PAIRS, rng))
    shares = np.full(len(first), 0.5 / len(first), np.float32)
    pairs = csr_array((shares, (first, second)), (n_cells, n_cells))
    return pairs + pairs.T
