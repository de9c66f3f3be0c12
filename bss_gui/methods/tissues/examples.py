"""Semi-supervised fitting: voxels that the user has marked add classes to an unsupervised model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.tissues import spatial
from bss_gui.methods.tissues.consensus import standardise_rows
from bss_gui.methods.tissues.example_fitting import fit_example_model
from bss_gui.methods.tissues.example_model import ExampleModel, VoxelSample
from bss_gui.methods.tissues.images import MaskedImages
from bss_gui.methods.tissues.model import DEFAULT_MAX_COUNT, TissueModel, mean_intensities
from bss_gui.methods.tissues.strokes import split_strokes, stroke_histogram, summarise_strokes

SAMPLE_VOXELS = 12_000  # This keeps a click interactive, and more voxels do not improve the maps.
# A class that the examples leave with less than this share of its voxels is no longer a tissue.
MIN_REMAINING_SHARE = 0.25


def add_examples(
    model: TissueModel,
    values: np.ndarray,
    mask: np.ndarray | None = None,
    spacing: spatial.Spacing = None,
    *,
    examples: Sequence[np.ndarray],
    counter_examples: Sequence[np.ndarray | None] | None = None,
    max_count: int | None = DEFAULT_MAX_COUNT,
) -> tuple[TissueModel, np.ndarray]:
    """Add a tissue for each example to a model, without fitting that model again.

    Args:
        model: The result of `fit_tissues`. To change the examples, start from it again. Any
            examples that it already has become ordinary classes.
        values, mask, spacing: As for `fit_tissues`.
        examples: For each tissue, a boolean array on the grid that marks some of its voxels.
        counter_examples: For each example, None or the voxels that are not that tissue.
        max_count: Automatic classes are merged to keep to this many maps. Every example gets a map.
            With None, only the classes that the examples have replaced are merged.

    Returns:
        The new model and its maps. The maps of the examples come first, in order.
    """
    counters = [None] * len(examples) if counter_examples is None else counter_examples
    if len(counters) != len(examples):
        raise BssError("Give one array of counter-examples, or None, for each example.")
    if not len(examples):
        return model, model.memberships(values, mask, spacing)
    model = model.with_examples_as_classes()
    centres = model.cell_centres
    images = MaskedImages.from_arrays(values, mask, spacing)
    cells, is_complete = model.cell_image(images)
    marks, owners, is_counter = split_strokes(images, examples, counters)

    def sample_at(voxels: np.ndarray) -> VoxelSample:
        return VoxelSample(cells.take(voxels), images.positions(voxels))

    subject = sample_at(spatial.sample_voxels(images.mask, SAMPLE_VOXELS, np.random.default_rng(0)))

    def fit(stroke_voxels: Sequence[np.ndarray]) -> tuple[ExampleModel, np.ndarray]:
        marked = list(map(sample_at, stroke_voxels))
        strokes = summarise_strokes(marked, centres, owners, is_counter)
        positive = stroke_voxels[: int((~is_counter).sum())]
        histograms = [stroke_histogram(images, cells, centres, voxels) for voxels in positive]
        fitted = fit_example_model(model, strokes, marked, np.array(histograms), subject)
        return fitted, fitted.memberships_of(subject, centres)

    example_model, memberships = fit(marks)
    halves = zip(*(_halves(voxels, images.mask) for voxels in marks), strict=True)
    uniform = np.full(len(subject.cells), 1 / len(subject.cells))
    first, second = (standardise_rows(fit(half)[1], uniform) for half in halves)

    limit = model.n_sources if max_count is None else max(max_count - len(examples), 0)
    remaining = _remaining_shares(model.probabilities.take(subject.cells, 1), memberships)
    extended = _merge_automatic_classes(model, remaining, limit)
    extended = replace(
        extended,
        examples=example_model,
        order=np.r_[np.arange(len(examples)), len(examples) + extended.order],
        reproducibility=np.r_[np.clip((first * second).sum(1), 0, 1), extended.reproducibility],
    )
    maps = extended.memberships_from_cells(images, cells, is_complete)
    return replace(extended, signatures=mean_intensities(images, maps, images.mask)), maps


def _halves(voxels: np.ndarray, mask: np.ndarray) -> list[np.ndarray]:
    """Two adjacent parts of a stroke. A single voxel is paired with the next one in the subject."""
    if len(voxels) > 1:
        return np.array_split(voxels, 2)
    others = np.setdiff1d(np.flatnonzero(mask), voxels, assume_unique=True)
    return [voxels, others[[np.abs(others - voxels).argmin()]]]


def _remaining_shares(automatic: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """The share of its hard class that each automatic class keeps, given both sets of maps."""
    labels = automatic.argmax(0)
    is_kept = automatic.max(0) * (1 - examples.sum(0)) > examples.max(0)
    # The pseudo-count spares a class that is too small to be in the sample.
    sizes = np.bincount(labels, minlength=len(automatic)) + 1
    return (np.bincount(labels, is_kept, len(automatic)) + 1) / sizes


def _merge_automatic_classes(model: TissueModel, remaining: np.ndarray, limit: int) -> TissueModel:
    """Merge the classes that the examples have replaced, and others until `limit` are left.

    The class to go is the one with least left of it and the closest neighbour, so that a click
    disturbs the other tissues as little as possible.
    """
    if limit == 0:
        return model.with_sources([])
    table = model.probabilities.copy()
    while model.n_sources > 1:
        shares = remaining[model.order]
        if model.n_sources <= limit and shares.min() >= MIN_REMAINING_SHARE:
            break
        classes = table[model.order] * np.sqrt(model.cell_frequencies)
        sizes = np.linalg.norm(classes, axis=1)
        overlaps = classes @ classes.T / sizes / sizes[:, None]
        np.fill_diagonal(overlaps, -1)
        costs = shares if shares.min() < MIN_REMAINING_SHARE else shares * (1 - overlaps.max(1))
        removed = int(np.lexsort((sizes, costs))[0])
        kept = int(overlaps[removed].argmax())
        table[model.order[kept]] += table[model.order[removed]]
        table[model.order[removed]] = 0
        model = model.with_sources([index for index in range(len(sizes)) if index != removed])
    return replace(model, probabilities=table)
