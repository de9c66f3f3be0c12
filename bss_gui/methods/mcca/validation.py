"""Fitting a model again on each half of the samples, to see whether it holds on the other."""

from dataclasses import replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.fit import Candidate, Repeatability
from bss_gui.core.model import Model
from bss_gui.core.progress import tracked
from bss_gui.methods.mcca import convention
from bss_gui.methods.mcca.components import ranks, thinned
from bss_gui.methods.mcca.dependence import dependence_test
from bss_gui.methods.mcca.families import KERNEL, SENSOR
from bss_gui.methods.mcca.features import KERNEL_SAMPLES, FeatureSpace, space_of
from bss_gui.methods.mcca.likelihood import kernel_likelihood
from bss_gui.methods.mcca.linear import linear_rotation, refined_rows
from bss_gui.methods.mcca.mixtures import Mixtures, whitened
from bss_gui.methods.mcca.nonlinear import diagonalised, sensor_rows
from bss_gui.methods.mcca.refinement import FreeForm, refine
from bss_gui.methods.mcca.trial import REFINED, Trial
from bss_gui.methods.models.kernel import KernelModel
from bss_gui.methods.repeatability import measured, summarised
from bss_gui.methods.scoring import best_pairs, correlations


def linear_refits(mixtures: Mixtures, *, refined: bool) -> list[Model]:
    """From scratch. A half in which nothing varies gives none."""
    refits: list[Model] = []
    for blocks in tracked(mixtures.blocks.halves()):
        try:
            half = whitened(blocks).reduced(len(mixtures.white))
        except BssError:
            continue
        rows = linear_rotation(half)
        if refined and len(rows) > 1:
            rows = refined_rows(half, rows, share=0.5)
        refits.append(convention.linear_model(half, rows))
    return refits


def kernel_refits(trial: Trial, rng: np.random.Generator) -> list[Model]:
    """One for each half of the trial's samples, in its own kernel space, or else none."""
    assert trial.space is not None
    spaces = [trial.space.on(half) for half in trial.space.mixtures.halves()]
    if min(space.mixtures.white.std(1).min() for space in spaces) < 1e-3:
        return []
    return [_refit(trial, space, rng) for space in tracked(spaces)]


def candidate_refits(
    candidate: Candidate, mixtures: Mixtures, rng: np.random.Generator
) -> list[Model]:
    """For one that is picked by hand, as the search refits only its own choice."""
    model = candidate.model
    if not isinstance(model, KernelModel):
        refined = candidate.name.endswith(REFINED)
        return linear_refits(mixtures.reduced(model.n_sources), refined=refined)
    white = model.whitening(mixtures.blocks.samples)
    loadings = mixtures.loadings @ (mixtures.white @ white.T) / white.shape[1]
    mixtures = replace(mixtures, white=white, whitening=model.whitening, loadings=loadings)
    family = SENSOR if model.kernel.kind == "additive" else KERNEL
    space = space_of(mixtures.first(KERNEL_SAMPLES), model.kernel)
    return kernel_refits(Trial(candidate.name, model, family, 0, space=space), rng)


def wins_held_out(
    refits: list[Model], linear: Model, mixtures: Mixtures, rng: np.random.Generator
) -> bool:
    """Whether the refits leave less dependence than `linear`, each on the half it has not seen."""
    margin = 0.0
    for refit, unseen in zip(refits, mixtures.halves()[::-1], strict=False):
        test, samples = dependence_test(linear.n_sources, unseen, rng), unseen.blocks.samples
        theirs, ours = (test.scores(model.apply(samples)).sum() for model in (linear, refit))
        margin += theirs - ours
    return margin > 0


def repeatability_of(model: Model, refits: list[Model], mixtures: Mixtures) -> Repeatability:
    samples = thinned(mixtures.blocks.samples)
    if model.mixing is not None:
        return measured(model, refits, samples)
    # By rank, as a nonlinear source is known only up to a rising curve.
    sources, *others = (ranks(each.apply(samples)) for each in (model, *refits))
    matches = [[match for *_, match in best_pairs(correlations(sources, o))] for o in others]
    return summarised(None, [], np.array(matches))


def _refit(trial: Trial, space: FeatureSpace, rng: np.random.Generator) -> KernelModel:
    """The trial's sources only say which solution is meant, as spirals have many."""
    assert isinstance(trial.model, KernelModel)
    white = space.mixtures.white
    sources = trial.model.sums(white)
    if trial.freedom == SENSOR:
        rotated, refined = sensor_rows(space, sources, rng)
        return space.model(refined if trial.refined else rotated)
    if trial.refined:
        start = FreeForm(space.rows_for(sources))
        rows = refine(kernel_likelihood(space, rng), start, briefly=True)
        return convention.straightened(space.model(rows), white)
    rotation, _ = diagonalised(space)
    pairs = best_pairs(correlations(thinned(sources), rotation @ thinned(space.z)))
    return space.model(rotation[[component for _, component, _ in pairs]])
