"""The adaptive histogram that the mixtures are fitted to. Its bins are called cells."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bss_gui.core.parallel import in_threads
from bss_gui.methods.tissues import spatial
from bss_gui.methods.tissues.features import FeatureTransform
from bss_gui.methods.tissues.images import MaskedImages
from bss_gui.methods.tissues.missing import impute_features
from bss_gui.methods.tissues.mixture import sufficient_statistics
from bss_gui.methods.tissues.quantiser import Quantiser, cell_means

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# More cells do not improve the maps. The samples give each cell about 100 voxels and neighbours.
N_CELLS, FIT_VOXELS, N_PAIRS = 2500, 250_000, 300_000
# Neighbours must be further apart than the denoising reaches, or they would share their noise.
NEIGHBOUR_MM = 2.0
# This is about the width of the partial-volume zone between two tissues.
HOMOGENEITY_MM = 1.5
# A power of 0 would spend the components on large tissues, and 1 would spend them on outliers.
# The rarest 0.3% of the voxels are mostly artefacts, so their weight does not grow further.
RARITY_POWER, RARITY_CAP = 0.5, 0.997
# Scalp, subcutaneous fat and the rim that a mask leaves lie about this close to the surface.
SURFACE_MM = 10.0


@dataclass(frozen=True, eq=False)
class JointHistogram:
    """An adaptive histogram of the features. The last axis of each array counts its cells."""

    quantiser: Quantiser
    cell_image: np.ndarray  # The cell of each voxel in the subject's box, and -1 outside the mask.
    is_complete: np.ndarray  # The voxels in that box that have every channel.
    statistics: np.ndarray  # The means of `sufficient_statistics`, favouring homogeneous voxels.
    centres: np.ndarray  # (features, cells): the first moments among those statistics.
    frequencies: np.ndarray  # The share of the sampled voxels.
    weights: np.ndarray  # The weight in the fit, which favours rare and homogeneous cells.
    homogeneity: np.ndarray  # The mean inverse local variance.
    depths: np.ndarray  # From 0 at the surface of the body to 1 deep inside it.
    adjacency: "csr_array"  # The joint distribution of the cells of two neighbouring voxels.


def build_histogram(
    images: MaskedImages, region: np.ndarray, transform: FeatureTransform, rng: np.random.Generator
) -> JointHistogram:
    """Quantise the images, and give weight to the cells of the `region` that is to be fitted."""
    features, is_complete = transform.apply(images)
    impute_features(features, is_complete, images, transform)
    fitted = spatial.sample_voxels(region, FIT_VOXELS, rng)
    # The cells must also cover intensities that occur only outside the region.
    voxels = np.r_[fitted, spatial.sample_voxels(images.mask & ~region, len(fitted), rng)]
    points = features.reshape(len(features), -1).take(voxels, 1)
    quantiser = Quantiser.fit(points, N_CELLS)
    cell_image = quantiser.cell_image(features, images.mask)
    cells, n_cells = cell_image.take(voxels), quantiser.n_cells

    homogeneity = _homogeneity_weights(features, images.mask, images.spacing, voxels)
    totals = cell_means(sufficient_statistics(points) * homogeneity, cells, n_cells)
    statistics = (totals / totals[0]).astype(np.float32)
    centres = statistics[1 : len(points) + 1]
    counts = np.bincount(cells[: len(fitted)], minlength=n_cells)
    weights = counts * totals[0] * _rarity_weights(centres, counts, points[:, : len(fitted)])
    return JointHistogram(
        quantiser=quantiser,
        cell_image=cell_image,
        is_complete=is_complete,
        statistics=statistics,
        centres=centres,
        frequencies=(np.bincount(cells) / len(cells)).astype(np.float32),
        weights=(weights / weights.sum()).astype(np.float32),
        homogeneity=totals[0],
        depths=cell_means(_depths(images, voxels)[None], cells, n_cells)[0],
        adjacency=_adjacency(cell_image, region, images.spacing, n_cells, rng),
    )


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
    indices = np.rint(images.positions(voxels).T / images.spacing).astype(int)
    nearest = (indices + steps // 2) // steps
    shares = inside.take(np.ravel_multi_index(tuple(nearest.T), inside.shape, mode="clip"))
    # The floor leaves all classes equal in a mask that is too thin to have an interior.
    return np.maximum(2 * shares - 1, 0.05)


def _adjacency(
    cells: np.ndarray, mask: np.ndarray, spacing: np.ndarray, n_cells: int, rng: np.random.Generator
) -> "csr_array":
    """The joint distribution (cells, cells) of the cells of two neighbouring voxels."""
    from scipy.sparse import csr_array

    sigmas = max(NEIGHBOUR_MM, 1.5 * spacing.min()) / spacing
    neighbours = spatial.neighbour_pairs(mask, np.flatnonzero(mask), sigmas, N_PAIRS, rng)
    first, second = map(cells.take, neighbours)
    shares = np.full(len(first), 0.5 / len(first), np.float32)
    pairs = csr_array((shares, (first, second)), (n_cells, n_cells))
    return pairs + pairs.T
