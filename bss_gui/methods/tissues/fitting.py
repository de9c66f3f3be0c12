"""The unsupervised fit: from images to a `TissueModel` and its maps."""

from functools import partial

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import progress_stage
from bss_gui.methods.tissues import consensus, spatial
from bss_gui.methods.tissues.features import FeatureTransform
from bss_gui.methods.tissues.histogram import JointHistogram, build_histogram
from bss_gui.methods.tissues.images import MaskedImages
from bss_gui.methods.tissues.model import DEFAULT_MAX_COUNT, MAX_COUNT, TissueModel
from bss_gui.methods.tissues.pruning import prune_classes

DEPTH_POWER = 2  # A class at half of the full depth then gets a quarter of a deep one's votes.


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
    rng = np.random.default_rng(seed)
    with progress_stage(0.3):
        images = MaskedImages.from_arrays(values, mask, spacing)
        region = images.fit_region(fit_mask)
        transform = FeatureTransform.fit(images, region, shared_gain)
        histogram = build_histogram(images, region, transform, rng)
    with progress_stage(0.6):
        classes, reproducibility = _find_classes(histogram, transform, limit, count is None, rng)
    model = TissueModel(
        transform=transform,
        quantiser=histogram.quantiser,
        cell_centres=histogram.centres,
        cell_frequencies=histogram.frequencies,
        probabilities=classes,
        order=np.arange(len(classes)),
        signatures=np.zeros((len(images.values), len(classes))),
        channel_means=np.zeros(len(images.values)),
        channel_spreads=np.zeros(len(images.values)),
        reproducibility=reproducibility,
    )
    maps = model.memberships_from_cells(images, histogram.cell_image, histogram.is_complete)
    return model.with_intensities(images, maps, fit_mask), maps


def _find_classes(
    histogram: JointHistogram,
    transform: FeatureTransform,
    limit: int,
    may_prune: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The classes (classes, cells) from dark to bright, and the reproducibility of each."""
    intensities = transform.axes.T @ histogram.centres
    salience = partial(_salience, depths=histogram.depths, intensities=intensities)
    ensemble = consensus.build_ensemble(
        histogram.statistics, histogram.weights, histogram.adjacency, salience, limit, rng
    )

    def solve(subset: np.ndarray) -> np.ndarray:
        found = consensus.consensus_classes(ensemble, limit, subset)
        if not may_prune:
            return found
        return prune_classes(found, histogram.adjacency, histogram.centres, histogram.homogeneity)

    subsets = [np.ones(len(ensemble.votes), bool), *ensemble.halves()]
    classes, *halves = in_threads(solve, subsets, "Choosing the tissues")
    masses = classes * histogram.frequencies
    classes = classes[np.argsort(masses @ intensities.sum(0) / masses.sum(1))]
    correlations = [
        consensus.split_half_reproducibility(classes, pair, ensemble.frequencies)
        for pair in zip(halves[::2], halves[1::2], strict=True)
    ]
    return classes, np.mean(correlations, 0)


def _salience(classes: np.ndarray, depths: np.ndarray, intensities: np.ndarray) -> np.ndarray:
    """How much each class, given as a distribution over the cells, deserves one of the maps.

    Without this, the layers at the surface of the body take up to half of the maps. Sequences are
    designed to make their target bright, whereas a class that is dark in all of them is mostly air,
    bone or partial volume. `intensities` (channels, cells) are in standard deviations.
    """
    brightness = np.maximum((classes @ intensities.T).max(1), 0)
    return (classes @ depths) ** DEPTH_POWER * (1 + brightness / 2) + 1e-12
