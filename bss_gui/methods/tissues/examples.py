"""Semi-supervised fitting: marked voxels add classes to a blind model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.tissues import mixture, spatial
from bss_gui.methods.tissues.consensus import standardise_rows
from bss_gui.methods.tissues.example_model import (
    ExampleModel,
    Strokes,
    posterior,
    ring_coordinates,
)
from bss_gui.methods.tissues.features import MaskedImages
from bss_gui.methods.tissues.fitting import DEFAULT_MAX_COUNT
from bss_gui.methods.tissues.model import TissueModel, mean_intensities
from bss_gui.methods.tissues.strokes import split_strokes, summarise_strokes

# These keep a click interactive. More voxels or steps do not improve the maps.
SAMPLE_VOXELS, EM_STEPS = 12_000, 5
STROKE_RIDGE = 0.15**2  # A few adjacent voxels underestimate the variance of their tissue.
MEAN_SHRINKAGE = 0.2  # Pulls a class towards its stroke, so that EM cannot drift to another tissue.
LIKELIHOOD_POWER = 0.5  # Real tissues have heavier tails than a Gaussian.
# The rings within 15 mm of a stroke hold few sampled voxels, so they get pseudo-counts.
NEAR_RINGS, PRIOR_VOXELS = 6, 10
# A blind class that overlaps an example less than this is another tissue, and would blur its map.
MIN_OVERLAP = 0.4
# A stroke among this outer share of a class may be a lesion that the class has absorbed. The
# first value is for a large class, and the second for a trusted one.
TAIL_PROBABILITIES = 0.3, 0.05
# Marked voxels should clearly belong to their tissue, but a larger factor would amplify noise.
MARKED_MEMBERSHIP, MAX_SCALE = 0.9, 4
# The parts of one lesion differ in size by less than this, and normal tissue is larger still.
MAX_SIZE_RATIO = 4
# A small class seldom hides a lesion. Trust in a class falls from 1 to 0 between these shares of
# the subject, and a fully trusted class supplies at least `TRUSTED_WEIGHT` of an example's map.
TRUSTED_SIZES, TRUSTED_WEIGHT = (0.075, 0.15), 0.5
MIN_PRIOR = 1e-5  # A positive floor keeps the posterior defined everywhere.


def add_examples(
    model: TissueModel,
    values: np.ndarray,
    mask: np.ndarray | None = None,
    spacing: spatial.Spacing = None,
    *,
    examples: Sequence[np.ndarray],
    counter_examples: Sequence[np.ndarray | None] | None = None,
    max_count: int = DEFAULT_MAX_COUNT,
) -> tuple[TissueModel, np.ndarray]:
    """Add a tissue for each example to a blind model, without refitting that model.

    Args:
        model: The result of `fit_tissues`. To change the examples, start from it again.
        values, mask, spacing: As for `fit_tissues`.
        examples: For each tissue, a boolean array on the grid that marks some of its voxels.
        counter_examples: For each example, None or the voxels that are not that tissue.
        max_count: Blind classes are merged to keep to this many maps. Every example gets a map.

    Returns:
        The new model and its maps. The maps of the examples come first, in order.
    """
    if model.examples is not None:
        raise ValueError("Examples must be added to the blind model, all in one call.")
    counters = [None] * len(examples) if counter_examples is None else counter_examples
    if len(counters) != len(examples):
        raise BssError("Give one array of counter-examples, or None, for each example.")
    if not len(examples):
        return model, model.memberships(values, mask, spacing)
    images = MaskedImages.from_arrays(values, mask, spacing)
    cells = model.cell_image(images)
    marks, owners, is_counter = split_strokes(images, cells >= 0, examples, counters)
    sample = spatial.sample_voxels(cells >= 0, SAMPLE_VOXELS, np.random.default_rng(0))
    sample_cells, sample_positions = cells.take(sample), images.positions(sample)

    def fit(voxels: list[np.ndarray]) -> tuple[ExampleModel, np.ndarray]:
        strokes = summarise_strokes(images, cells, model.cell_centres, voxels, owners, is_counter)
        positive = voxels[: np.count_nonzero(~is_counter)]
        marked = [cells.take(each) for each in positive]
        fitted = _fit_examples(model, strokes, marked, sample_cells, sample_positions)
        table = fitted.cell_table(model.cell_centres)
        # The user has said what the marked voxels are, so their membership must be high even
        # where the intensities alone leave it in doubt.
        levels = np.zeros(len(examples), np.float32)
        for owner, stroke in zip(owners, positive, strict=False):
            rows = table.take(cells.take(stroke), 1)
            at_marks = fitted.memberships(rows, images.positions(stroke))[owner]
            levels[owner] = max(levels[owner], np.median(at_marks))
        fitted = replace(fitted, scales=np.clip(MARKED_MEMBERSHIP / (levels + 1e-6), 1, MAX_SCALE))
        return fitted, fitted.memberships(table.take(sample_cells, 1), sample_positions)

    fitted, memberships = fit(marks)
    halves = zip(*(_halves(voxels, cells) for voxels in marks), strict=True)
    uniform = np.full(len(sample), 1 / len(sample))
    first, second = (standardise_rows(fit(list(half))[1], uniform) for half in halves)

    blind = model.probabilities.take(sample_cells, 1)
    absorbed = blind @ memberships.sum(0) / blind.sum(1)
    model = _merge_blind_classes(model, absorbed, max(max_count - len(examples), 0))
    model = replace(
        model,
        examples=fitted,
        order=np.r_[np.arange(len(examples)), len(examples) + model.order],
        reproducibility=np.r_[np.clip((first * second).sum(1), 0, 1), model.reproducibility],
    )
    maps = model.memberships_from_cells(images, cells)
    return replace(model, signatures=mean_intensities(images, maps, images.mask)), maps


def _halves(voxels: np.ndarray, cells: np.ndarray) -> list[np.ndarray]:
    """Two adjacent parts of a stroke. A single voxel is paired with the next one in the subject."""
    if len(voxels) > 1:
        return np.array_split(voxels, 2)
    others = np.setdiff1d(np.flatnonzero(cells >= 0), voxels, assume_unique=True)
    return [voxels, others[[np.abs(others - voxels).argmin()]]]


def _fit_examples(
    model: TissueModel,
    strokes: Strokes,
    marked: list[np.ndarray],
    cells: np.ndarray,
    positions: np.ndarray,
) -> ExampleModel:
    """Fit to the cells and positions of a sample, given the cells under each positive stroke."""
    blind, owners = model.probabilities, strokes.owners[: len(marked)]
    histograms = np.array([np.bincount(each, minlength=blind.shape[1]) for each in marked])
    # A click on a small lesion also covers its surroundings, so small classes are favoured.
    sizes = blind @ model.cell_frequencies
    enrichment = histograms @ blind.T / sizes
    affinities = enrichment / enrichment.max(1, keepdims=True)
    containing = affinities @ blind
    weighted = histograms * (containing + 1e-3)
    trust = np.interp(sizes, TRUSTED_SIZES, (1, 0))
    typicality = _typicality(model, weighted, np.interp(trust, (0, 1), TAIL_PROBABILITIES))
    hosts = affinities / affinities.sum(1, keepdims=True) * typicality
    rings = ring_coordinates(strokes.distances(positions)[: len(marked)]).astype(np.intp)
    likelihoods, priors = _expectation_maximisation(model, weighted, hosts, owners, cells, rings)
    sample_priors = np.take_along_axis(priors, rings, 1)

    def by_example(rows: np.ndarray) -> np.ndarray:
        return np.array([rows[owners == each].max(0) for each in np.unique(owners)], np.float32)

    containing /= containing.max(1, keepdims=True)
    claims = by_example(containing)
    whole = containing @ model.cell_frequencies
    containing *= (claims / (claims.sum(0) + 1e-6))[owners]  # Examples share a class they split.
    unshared = containing @ model.cell_frequencies / whole
    # The blind classes have a more accurate shape than one Gaussian, so they are averaged in to
    # the extent that they describe the same voxels. Each stroke's classes are weighted separately,
    # so that an atypical stroke does not weaken the classes that the other strokes have found.
    grown = (owners[:, None] == owners) @ posterior(likelihoods.take(cells, 1), sample_priors)[:-1]
    classes = containing.take(cells, 1)
    overlaps = (grown * classes).sum(1) / np.sqrt((grown**2).sum(1) * (classes**2).sum(1) + 1e-12)
    weights = np.maximum(overlaps - MIN_OVERLAP, 0) * hosts.sum(1)
    # A stroke that lies clearly in a small class, which no other example claims, gets that whole
    # class, even if its own Gaussian fits only a part of it.
    weights = np.maximum(weights, TRUSTED_WEIGHT * (hosts @ trust * unshared) ** 2)
    blind_weights = by_example(weights)
    return ExampleModel(
        strokes=strokes,
        likelihoods=likelihoods,
        priors=priors,
        mean_priors=sample_priors.mean(1),
        blind_classes=by_example(containing * weights[:, None]) / (blind_weights[:, None] + 1e-9),
        blind_weights=blind_weights,
        scales=np.ones_like(blind_weights),
    )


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


def _expectation_maximisation(
    model: TissueModel,
    histograms: np.ndarray,
    hosts: np.ndarray,
    owners: np.ndarray,
    cells: np.ndarray,
    rings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a Gaussian and a distance prior to each stroke, against a Gaussian for each blind class.

    `hosts` (strokes, classes) is the share of each blind class that a stroke starts with, and
    `owners` (strokes,) is the example that it belongs to.
    Returns the `likelihoods` and `priors` of an `ExampleModel`.
    """
    n, n_cells = histograms.shape
    statistics = mixture.sufficient_statistics(model.cell_centres)
    _, stroke_means, stroke_covariances = mixture.estimate_gaussians(
        histograms, statistics, STROKE_RIDGE
    )
    counts = np.vstack([histograms, model.probabilities * model.cell_frequencies])
    masses, means, covariances = mixture.estimate_gaussians(counts, statistics)
    covariances[:n] = stroke_covariances
    initial_prior = min(0.5, 0.9 / n)
    priors = np.full((n, rings.max() + 1), initial_prior)

    def likelihoods(power: float) -> tuple[np.ndarray, np.ndarray]:
        """Those of the strokes and the whole background, and each class's share of the latter."""
        weights = np.r_[np.ones(n), masses[n:] / masses[n:].sum()]
        logits = mixture.log_densities(weights, means, covariances, statistics)
        own, others = np.split(mixture.softmax(power * logits), [n])
        return np.vstack([own, others.sum(0)]), others / others.sum(0)

    for step in range(EM_STEPS):
        table, background = likelihoods(1)
        shares = posterior(table.take(cells, 1), np.take_along_axis(priors, rings, 1))
        background *= np.bincount(cells, shares[-1], n_cells)
        if step == 0:
            # Otherwise a widespread tissue would stay in its old class except near the stroke.
            taken = hosts**2 / (hosts.sum(0) + 1e-12) @ (background / (background.sum(0) + 1e-30))
            shares[:n] += taken.take(cells, 1) * shares[-1]
            background *= 1.001 - hosts.max(0)[:, None]
        counts = np.vstack([[np.bincount(cells, row, n_cells) for row in shares[:n]], background])
        masses, means, covariances = mixture.estimate_gaussians(counts, statistics)
        means[:n] += MEAN_SHRINKAGE * (stroke_means - means[:n])
        for prior, ring, share in zip(priors, rings, shares[:n], strict=True):
            prior[:] = _distance_prior(ring, share, len(prior), initial_prior)
        priors[_beyond_reach(shares[:n], rings, owners)] = MIN_PRIOR
    return likelihoods(LIKELIHOOD_POWER)[0], priors.astype(np.float32)


def _typicality(model: TissueModel, histograms: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """For each stroke and blind class: 1, or less if the stroke lies in the tail of the class."""
    from scipy.special import chdtrc

    _, means, covariances = mixture.estimate_gaussians(
        model.probabilities * model.cell_frequencies,
        mixture.sufficient_statistics(model.cell_centres),
    )
    points = histograms @ model.cell_centres.T / histograms.sum(1, keepdims=True)
    offsets = points[:, None] - means
    squares = np.einsum("pki,kij,pkj->pk", offsets, np.linalg.inv(covariances), offsets)
    return np.minimum(chdtrc(points.shape[1], squares) / tails, 1)


def _distance_prior(rings: np.ndarray, shares: np.ndarray, size: int, near: float) -> np.ndarray:
    """The mean share in each ring, constrained not to rise with distance."""
    from scipy.optimize import isotonic_regression

    totals = np.bincount(rings, minlength=size) + PRIOR_VOXELS
    inside = np.bincount(rings, shares, size) + PRIOR_VOXELS * near * (np.arange(size) < NEAR_RINGS)
    fit = isotonic_regression(inside / totals, weights=totals, increasing=False)
    return np.maximum(fit.x, MIN_PRIOR)


def _merge_blind_classes(model: TissueModel, absorbed: np.ndarray, count: int) -> TissueModel:
    """Reduce the blind maps to `count`, given the share of each class that the examples took."""
    if count == 0:
        return model.with_sources([])
    table = model.probabilities.copy()
    while model.n_sources > count:
        classes = table[model.order] * np.sqrt(model.cell_frequencies)
        sizes = np.linalg.norm(classes, axis=1)
        overlaps = classes @ classes.T / sizes / sizes[:, None]
        np.fill_diagonal(overlaps, -1)
        if absorbed[model.order].max() > 0.5:
            removed = int(absorbed[model.order].argmax())
            kept = int(overlaps[removed].argmax())
        else:
            pair = divmod(int(overlaps.argmax()), len(overlaps))
            removed, kept = sorted(pair, key=lambda index: sizes[index])
        table[model.order[kept]] += table[model.order[removed]]
        table[model.order[removed]] = 0
        model = model.with_sources([index for index in range(len(sizes)) if index != removed])
    return replace(model, probabilities=table)
