"""Fitting an `ExampleModel` to strokes by expectation maximisation (EM).

A stroke is a connected group of marked voxels, and its owner is the example tissue that it marks.
Each gets a Gaussian of intensities, and a prior for each ring (concentric shell) around it. They
compete with a background that has one Gaussian for each automatic class. Intensities are counted in
cells, the bins of the model's histogram.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.methods.tissues import mixture
from bss_gui.methods.tissues.example_model import (
    ExampleModel,
    Strokes,
    VoxelSample,
    posterior,
    ring_coordinates,
)
from bss_gui.methods.tissues.model import TissueModel

EM_STEPS = 5  # More steps do not improve the maps.
STROKE_RIDGE = 0.15**2  # A few adjacent voxels underestimate the variance of their tissue.
MEAN_SHRINKAGE = 0.2  # Pulls a class towards its stroke, so that EM cannot drift to another tissue.
LIKELIHOOD_POWER = 0.5  # Real tissues have heavier tails than a Gaussian.
# A stroke starts with this share of the automatic classes that contain it. With none, a widespread
# tissue would stay in its old class, and with all, a small lesion would be lost in that class.
INITIAL_SHARE = 0.75
# The automatic classes have a more accurate shape than one Gaussian, so they supply up to this
# share of an example's map. With more, a further stroke would change the map far from itself.
AUTOMATIC_WEIGHT = 0.5
# The rings within 15 mm of a stroke hold few sampled voxels, so they get pseudo-counts. No other
# stroke can limit a stroke within these rings.
NEAR_RINGS, PRIOR_VOXELS = 6, 10
# The parts of one lesion differ in size by less than this, and normal tissue is larger still.
MAX_SIZE_RATIO = 4
# A rejected look-alike suggests that the tissue is focal, so the prior at its distance and beyond
# falls by up to this fraction. More would let one slip remove most of a widespread tissue.
COUNTER_DISCOUNT = 0.4
MAX_SCALE = 4  # A map is scaled up to reach 1 at its marks, but more than this would amplify noise.
MIN_PRIOR = 1e-5  # A positive floor keeps the posterior defined everywhere.


def fit_example_model(
    model: TissueModel,
    strokes: Strokes,
    marked: Sequence[VoxelSample],
    histograms: np.ndarray,
    subject: VoxelSample,
) -> ExampleModel:
    """Fit to a sample of the subject, given the voxels that each stroke marks.

    `histograms` (positive strokes, cells) are the intensities that the strokes start from.
    """
    automatic, owners = model.probabilities, strokes.owners[~strokes.is_counter]
    # A click on a small lesion also covers its surroundings, so small classes are favoured.
    enrichment = histograms @ automatic.T / (automatic @ model.cell_frequencies + 1e-12)
    affinities = enrichment / enrichment.sum(1, keepdims=True)
    containing = affinities @ automatic
    containing /= containing.max(1, keepdims=True)

    def rings_of(sample: VoxelSample) -> np.ndarray:
        return ring_coordinates(strokes.distances(sample.positions)[: len(owners)]).astype(np.intp)

    rings = rings_of(subject)
    likelihoods, priors = _expectation_maximisation(
        model, histograms * (containing + 1e-3), affinities, owners, subject.cells, rings
    )
    for owner, counter in zip(strokes.owners[len(owners) :], marked[len(owners) :], strict=True):
        counter_rings = np.minimum(rings_of(counter), priors.shape[1] - 1)
        claims = _stroke_shares(likelihoods, priors, counter.cells, counter_rings)[:-1].mean(1)
        is_beyond = np.arange(priors.shape[1]) >= counter_rings.min(1).clip(NEAR_RINGS)[:, None]
        priors *= 1 - COUNTER_DISCOUNT * is_beyond * (claims * (owners == owner))[:, None]

    is_owner = np.unique(owners)[:, None] == owners
    grown = is_owner @ _stroke_shares(likelihoods, priors, subject.cells, rings)[:-1]
    classes = is_owner @ containing / is_owner.sum(1, keepdims=True)
    classes *= classes / (classes.sum(0) + 1e-6)  # Examples share a class that they both lie in.
    agreement = _cosine_similarity(grown, classes.take(subject.cells, 1))
    fitted = ExampleModel(
        strokes=strokes,
        likelihoods=likelihoods,
        priors=priors,
        mean_priors=np.take_along_axis(priors, rings, 1).mean(1),
        blind_classes=classes.astype(np.float32),
        blind_weights=(AUTOMATIC_WEIGHT * agreement).astype(np.float32),
        scales=np.ones(len(classes), np.float32),
    )
    # The user has said what the marked voxels are, so their membership must be high even where the
    # intensities alone leave it in doubt.
    levels = np.full(len(classes), 1 / MAX_SCALE, np.float32)
    for owner, stroke in zip(owners, marked, strict=False):
        at_marks = fitted.memberships_of(stroke, model.cell_centres)[owner]
        levels[owner] = max(levels[owner], np.median(at_marks))
    return replace(fitted, scales=1 / levels)


def _expectation_maximisation(
    model: TissueModel,
    histograms: np.ndarray,
    affinities: np.ndarray,
    owners: np.ndarray,
    cells: np.ndarray,
    rings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `likelihoods` and `priors` of an `ExampleModel`.

    Args:
        model: Supplies the cells and the automatic classes.
        histograms: The intensities that each positive stroke starts from, (strokes, cells).
        affinities: How much of each stroke lies in each automatic class, (strokes, classes).
        owners: The example that each stroke belongs to.
        cells: The cell of each sampled voxel.
        rings: The ring around each stroke that each sampled voxel lies in, (strokes, voxels).
    """
    n_strokes, n_cells = histograms.shape
    statistics = mixture.sufficient_statistics(model.cell_centres)
    _, stroke_means, stroke_covariances = mixture.estimate_gaussians(
        histograms, statistics, STROKE_RIDGE
    )
    counts = np.vstack([histograms, model.probabilities * model.cell_frequencies])
    masses, means, covariances = mixture.estimate_gaussians(counts, statistics)
    covariances[:n_strokes] = stroke_covariances
    initial_prior = min(0.5, 0.9 / n_strokes)
    priors = np.full((n_strokes, rings.max() + 1), initial_prior)

    def likelihoods(power: float) -> tuple[np.ndarray, np.ndarray]:
        """Those of the strokes and the whole background, and each class's share of the latter."""
        weights = np.r_[np.ones(n_strokes), masses[n_strokes:] / masses[n_strokes:].sum()]
        logits = mixture.log_densities(weights, means, covariances, statistics)
        of_strokes, of_classes = np.split(mixture.softmax(power * logits), [n_strokes])
        return np.vstack([of_strokes, of_classes.sum(0)]), of_classes / of_classes.sum(0)

    for step in range(EM_STEPS):
        table, class_shares = likelihoods(1)
        shares, background = np.split(_stroke_shares(table, priors, cells, rings), [n_strokes])
        class_counts = class_shares * np.bincount(cells, background[0], n_cells)
        if step == 0:
            taken = INITIAL_SHARE * affinities**2 / (affinities.sum(0) + 1e-12)
            shares += (taken @ class_shares).take(cells, 1) * background
            class_counts *= 1 - taken.sum(0)[:, None]
        counts = np.vstack([[np.bincount(cells, row, n_cells) for row in shares], class_counts])
        masses, means, covariances = mixture.estimate_gaussians(counts, statistics)
        means[:n_strokes] += MEAN_SHRINKAGE * (stroke_means - means[:n_strokes])
        for prior, ring, share in zip(priors, rings, shares, strict=True):
            prior[:] = _distance_prior(ring, share, len(prior), initial_prior)
        priors[_beyond_reach(shares, rings, owners)] = MIN_PRIOR
    return likelihoods(LIKELIHOOD_POWER)[0], priors.astype(np.float32)


def _stroke_shares(
    likelihoods: np.ndarray, priors: np.ndarray, cells: np.ndarray, rings: np.ndarray
) -> np.ndarray:
    """The E step: the posterior of each stroke, and then of the background, at some voxels."""
    return posterior(likelihoods.take(cells, 1), np.take_along_axis(priors, rings, 1))


def _distance_prior(
    rings: np.ndarray, shares: np.ndarray, n_rings: int, near_prior: float
) -> np.ndarray:
    """The mean share in each ring, constrained not to rise with distance."""
    from scipy.optimize import isotonic_regression

    totals = np.bincount(rings, minlength=n_rings) + PRIOR_VOXELS
    claimed = np.bincount(rings, shares, n_rings).astype(float)
    claimed[:NEAR_RINGS] += PRIOR_VOXELS * near_prior
    fit = isotonic_regression(claimed / totals, weights=totals, increasing=False)
    return np.maximum(fit.x, MIN_PRIOR)


def _beyond_reach(shares: np.ndarray, rings: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The rings (strokes, rings) in which a stroke would outgrow the other strokes of its example.

    A stroke that adds the faint edge of a lesion looks like normal tissue. It must act only
    nearby, or the lesion would flood the organ.
    """
    numbers = np.arange(rings.max() + 1)
    pairs = zip(rings, shares, strict=True)
    volumes = np.cumsum([np.bincount(ring, share, len(numbers)) for ring, share in pairs], 1)
    smallest = np.array([volumes[owners == owner, -1].min() for owner in owners])
    return (volumes > MAX_SIZE_RATIO * smallest[:, None]) & (numbers >= NEAR_RINGS)


def _cosine_similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(1) / np.sqrt((first**2).sum(1) * (second**2).sum(1) + 1e-12)
