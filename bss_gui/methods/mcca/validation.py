"""Split-half validation of MCCA models: refit on each half, and test on the other."""

from dataclasses import replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.fit import Candidate, Repeatability
from bss_gui.core.model import Model
from bss_gui.core.progress import tracked
from bss_gui.methods.arrays import subsample
from bss_gui.methods.assessment.reproducibility import compare_refits, summarise_matches
from bss_gui.methods.mcca import convention
from bss_gui.methods.mcca.dependence import dependence_test, ranks
from bss_gui.methods.mcca.diagonalise import diagonalise_space, linear_rotation
from bss_gui.methods.mcca.features import KERNEL_SAMPLES, FeatureSpace, space_of
from bss_gui.methods.mcca.likelihood import kernel_likelihood
from bss_gui.methods.mcca.mixtures import Mixtures, whitened
from bss_gui.methods.mcca.refinement import FreeForm, post_nonlinear_rows, refine, refined_rows
from bss_gui.methods.models.kernel import KernelModel
from bss_gui.methods.scoring import best_pairs, correlations, matched_correlations


def linear_refits(mixtures: Mixtures, *, refined: bool) -> list[Model]:
    """Fit linear MCCA from scratch to each half. A half in which nothing varies is skipped."""
    refits: list[Model] = []
    for blocks in tracked(mixtures.blocks.halves()):
        try:
            half = whitened(blocks).reduced(len(mixtures.white))
        except BssError:
            continue
        rows = linear_rotation(half)
        if refined and len(rows) > 1:
            rows = refined_rows(half, rows, fraction=0.5)
        refits.append(convention.linear_model(half, rows))
    return refits


def kernel_refits(
    model: KernelModel, space: FeatureSpace, rng: np.random.Generator, *, refined: bool
) -> list[Model]:
    """Refit a nonlinear model to each half of its samples, or to none if a half is degenerate."""
    spaces = [space.refitted_to(half) for half in space.mixtures.halves()]
    if min(half.mixtures.white.std(1).min() for half in spaces) < 1e-3:
        return []
    return [_refit(model, half, rng, refined) for half in tracked(spaces)]


def candidate_refits(
    candidate: Candidate, mixtures: Mixtures, rng: np.random.Generator
) -> list[Model]:
    """Refit a candidate that the user picked, since the search refits only the one it selects."""
    model = candidate.model
    if not isinstance(model, KernelModel):
        return linear_refits(mixtures.reduced(model.n_sources), refined=candidate.refined)
    white = model.whitening(mixtures.blocks.samples)
    loadings = mixtures.loadings @ (mixtures.white @ white.T) / white.shape[1]
    mixtures = replace(mixtures, white=white, whitening=model.whitening, loadings=loadings)
    space = space_of(mixtures.first(KERNEL_SAMPLES), model.kernel)
    return kernel_refits(model, space, rng, refined=candidate.refined)


def wins_held_out(
    refits: list[Model], linear: Model, mixtures: Mixtures, rng: np.random.Generator
) -> bool:
    """Whether the refits leave less dependence than `linear`, each on the half it has not seen."""
    margin = 0.0
    for refit, held_out in zip(refits, mixtures.halves()[::-1], strict=False):
        test, samples = dependence_test(linear.n_sources, held_out, rng), held_out.blocks.samples
        linear_score = test.scores(linear.apply(samples)).sum()
        refit_score = test.scores(refit.apply(samples)).sum()
        margin += linear_score - refit_score
    return margin > 0


def measure_reproducibility(model: Model, refits: list[Model], mixtures: Mixtures) -> Repeatability:
    samples = subsample(mixtures.blocks.samples)
    if model.mixing is not None:
        return compare_refits(model, refits, samples)
    # Ranks are compared, because a nonlinear source is known only up to a monotonic transformation.
    sources = ranks(model.apply(samples))
    matches = [matched_correlations(sources, ranks(refit.apply(samples))) for refit in refits]
    return summarise_matches(None, [], np.array(matches))


def _refit(
    model: KernelModel, space: FeatureSpace, rng: np.random.Generator, refined: bool
) -> KernelModel:
    """Refit in another space. The model's sources pick the solution, since there may be several."""
    white = space.mixtures.white
    sources = model.weighted_sums(white)
    if model.kernel.kind == "additive":  # Only post-nonlinear models use this kernel.
        rotated, rows = post_nonlinear_rows(space, sources, rng)
        return space.model(rows if refined else rotated)
    if refined:
        start = FreeForm(space.rows_for(sources))
        rows = refine(kernel_likelihood(space, rng), start, skip_pooling=True)
        return convention.rescale_by_arc_length(space.model(rows), white)
    rotation, _ = diagonalise_space(space)
    pairs = best_pairs(correlations(subsample(sources), rotation @ subsample(space.z)))
    return space.model(rotation[[component for _, component, _ in pairs]])
