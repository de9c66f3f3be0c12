"""The steps that CAMNS, NMF and ICA share: draw samples, select a model, and check it.

A method supplies a `propose(problem, selector)` function, which fits models and passes each to
`selector.evaluate`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core import limits
from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Candidate, Fit
from bss_gui.core.formatting import counted
from bss_gui.core.model import Model
from bss_gui.core.parallel import one_blas_thread
from bss_gui.core.progress import tracked
from bss_gui.methods.assessment.checks import check_model
from bss_gui.methods.assessment.spectrum import analyse_spectrum
from bss_gui.methods.method import Method, Problem
from bss_gui.methods.sampling.samples import Samples, draw_samples
from bss_gui.methods.selection import small_regions
from bss_gui.methods.selection.problem import SampledProblem
from bss_gui.methods.selection.selector import SPLITS_A_SOURCE, Evaluation, ModelSelector, Proposal

# Data is too far from non-negative if more of its first principal component's energy than this is
# negative. A symmetric signal has one half.
MAX_NEGATIVE_FRACTION = 0.25
SAMPLES_PER_SOURCE = 3  # With fewer, a half could not hold more samples than there are sources.
COUNT_TOPIC = "Number of sources"


class SelectingMethod(Method):
    """The base class of methods whose `fit` calls `select_model`."""

    @one_blas_thread()
    def assess(self, problem: Problem, model: Model, candidate: Candidate | None = None) -> Fit:
        samples = _draw_samples(problem, signed=not model.gives_abundances)
        if candidate is None:
            return check_model(model, samples, analyse_spectrum(samples), is_given=True)
        return check_model(
            model,
            samples,
            analyse_spectrum(samples),
            is_measured=candidate.is_measured,
            is_from_edges=candidate.key.startswith("overlaid/"),
        )


@one_blas_thread()
def select_model(
    problem: Problem,
    propose: Callable[[SampledProblem, ModelSelector], None],
    *,
    signed: bool = False,
    find_small_regions: bool = True,
    determined: bool = False,
) -> Fit:
    """Sample the problem's data, and return the best of the models that `propose` fits.

    `signed` says that the method allows negative sources. With `find_small_regions`, a small region
    that the selected model fits badly can be added as one more source. If `determined`, the
    automatic number of sources is the number of independent channels.
    """
    samples, known = _draw_samples(problem, signed), problem.known_curves
    if known is None:
        known = np.zeros((problem.data.n_channels, 0))
    analysis = analyse_spectrum(samples)
    sampled = SampledProblem(samples, analysis, problem.n_sources, known, problem.seed)
    _check_suitable(sampled, signed)
    determined = determined and problem.n_sources is None
    if determined:
        sampled = replace(sampled, n_sources=analysis.unweighted.rank)

    def select(sampled: SampledProblem) -> tuple[list[Evaluation], int]:
        selector = ModelSelector(sampled)
        propose(sampled, selector)
        return selector.select()

    evaluations, chosen = select(sampled)
    if find_small_regions and (
        region := small_regions.find_small_region(sampled, evaluations[chosen])
    ):
        sampled, evaluations, chosen = small_regions.with_region(
            sampled, region, evaluations, select
        )
    fit = _build_fit(sampled, evaluations, chosen)
    if determined:
        finding = (
            "There is one source for each independent contrast, so that a small structure such as "
            "a lesion is not merged into another source."
        )
        fit = replace(fit, checks=(Check(COUNT_TOPIC, "note", finding), *fit.checks))
    return fit


def try_counts(
    problem: SampledProblem,
    proposal: Callable[[int], Proposal],
    counts: range,
    selector: ModelSelector,
) -> None:
    """Evaluate `proposal(n)` for increasing n, until a source splits or two counts in a row fail.

    One failure is not enough to stop, since an unstable count is often followed by a stable one.
    """
    failures = 0
    for n in tracked(counts):
        if n == problem.known.shape[1]:  # Every signature is known, so there is nothing to refit.
            proposed = Proposal(problem.model(problem.fixed), (), "known", "as known")
        else:
            proposed = proposal(n)
        reason = selector.evaluate(proposed).rejection_reason
        if not reason:
            failures = 0
        elif n > 2:
            failures += 1
        if failures == 2 or reason == SPLITS_A_SOURCE:
            break


def _draw_samples(problem: Problem, signed: bool) -> Samples:
    """Signed methods get no noise weights, since they whiten the channels themselves."""
    if signed:
        problem = replace(problem, corrections=Corrections())
    return draw_samples(problem, signed=signed)


def _build_fit(problem: SampledProblem, evaluations: list[Evaluation], chosen: int) -> Fit:
    """The selected model with its checks, its description and the other candidates."""
    evaluation, proposal = evaluations[chosen], evaluations[chosen].proposal
    if proposal.is_measured and evaluation.count < problem.analysis.count and not problem.n_sources:
        # No exact mixture confirmed the count from the spectrum, so its tail was flat by chance.
        problem = replace(problem, analysis=replace(problem.analysis, has_flat_tail=False))
    samples, analysis = problem.samples, problem.analysis
    checked_fit = check_model(
        proposal.model,
        samples,
        analysis,
        is_measured=proposal.is_measured,
        is_from_edges=proposal.algorithm == "overlaid",
        n_fixed=problem.known.shape[1],
    )
    checks = (
        *_selection_checks(problem, evaluations, chosen),
        *proposal.checks,
        *([evaluation.repeatability.check] if evaluation.repeatability else []),
    )
    return replace(
        checked_fit,
        summary=evaluation.candidate.name,
        description=_description(problem, proposal),
        checks=checks + checked_fit.checks,
        candidates=tuple(other.candidate for other in evaluations),
        chosen=chosen,
        candidate_key=evaluation.candidate.key,
        used_noise_weights=samples.corrections.weights is not None,
        repeatability=evaluation.repeatability,
        known_sources=tuple(range(problem.known.shape[1])),
    )


def _description(problem: SampledProblem, proposal: Proposal) -> str:
    """Sentences for a methods paragraph on how the model was fitted and selected."""
    sentences, noun = [proposal.description], problem.samples.noun
    if n_fixed := problem.known.shape[1]:
        sentences.append(f"The fit was given {counted(n_fixed, 'known signature')} to hold fixed.")
    if proposal.refits:
        sentences.append(
            f"Split-half reproducibility was measured by {len(proposal.refits)} refits to random "
            f"halves of the {noun}."
        )
    if problem.n_sources is None:
        sentences.append(
            "The number of sources was the largest whose maps were reproducible and reduced the "
            f"residual on held-out {noun}."
        )
    return " ".join(filter(None, sentences))


def _selection_checks(
    problem: SampledProblem, evaluations: Sequence[Evaluation], chosen: int
) -> list[Check]:
    evaluation, checks = evaluations[chosen], []
    if reason := evaluation.proposal.rejection_reason:
        finding = f"The signatures were found {evaluation.proposal.label}, which {reason}."
        advice, remedy = _alternative(evaluation)
        checks.append(Check("Signatures", "warning", finding, advice, remedy=remedy))
    if problem.n_sources is None:
        checks.append(_count_check(problem, evaluations, evaluation))
    return checks


def _alternative(evaluation: Evaluation) -> tuple[str, dict[str, object]]:
    """Advice, and the settings that carry it out, for an algorithm that did not suit the data."""
    if evaluation.proposal.model.gives_abundances:
        return "Let the algorithm be chosen automatically.", {"way": "auto"}
    if evaluation.count > 2:
        return "Ask for fewer sources.", {"n_sources": evaluation.count - 1}
    return "Try another method.", {}


def _count_check(
    problem: SampledProblem, evaluations: Sequence[Evaluation], evaluation: Evaluation
) -> Check:
    """Explain why this number of sources was selected."""
    topic, n, analysis = COUNT_TOPIC, evaluation.count, problem.analysis
    if analysis.count_is_known and n == analysis.count:
        reason = (
            "its rank" if analysis.is_noise_free else "the number of components above the noise"
        )
        return Check(topic, "good", f"The data holds {counted(n, 'source')}, which is {reason}.")
    larger = [
        other for other in evaluations if other.count > n and not other.proposal.rejection_reason
    ]
    if exact_mixtures := [other for other in larger if other.proposal.is_exact_mixture]:
        finding = (
            f"The data fits a mixture of {exact_mixtures[0].count} sources, but those are "
            f"uncertain, so this result has {n}. Its maps contain some of the omitted sources."
        )
        advice = "Look at the other candidates, or give the signatures that you know."
        return Check(
            topic, "warning", finding, advice, remedy={"n_sources": exact_mixtures[0].count}
        )
    if larger:
        reason = f"a result with {larger[0].count} {larger[0].rejection_reason}"
    elif n >= analysis.unweighted.rank:
        reason = f"{counted(len(problem.samples.channels), 'channel')} cannot give more"
    else:
        reason = "no further principal component is strong enough"
    return Check(topic, "note", f"The result has {counted(n, 'source')}, because {reason}.")


def _check_suitable(problem: SampledProblem, signed: bool) -> None:
    samples, unweighted = problem.samples, problem.analysis.unweighted
    n_fixed = problem.known.shape[1]
    (first,) = unweighted.scores(samples.subsample, slice(1))
    if not signed and (np.minimum(first, 0) ** 2).sum() > MAX_NEGATIVE_FRACTION * (first**2).sum():
        raise BssError(
            "This data oscillates about equally above and below zero, and this method needs "
            "sources that are never negative. Use MCCA or kernel MCCA for signed data."
        )
    if (problem.n_sources or n_fixed) < n_fixed:
        raise BssError(
            f"There are {n_fixed} known signatures, and only {problem.n_sources} sources were "
            "asked for. Ask for more, or leave the number automatic."
        )
    _check_source_count(problem.n_sources or max(n_fixed, 2), samples, unweighted.rank)


def _check_source_count(n: int, samples: Samples, rank: int) -> None:
    limits.check_count(n, limits.MAX_SOURCES, "sources")
    if samples.count < SAMPLES_PER_SOURCE * n:
        raise BssError(
            f"There are too few samples to fit: {samples.count} can be used, and {n} sources need "
            f"at least {SAMPLES_PER_SOURCE * n}. Use a larger mask, or ask for fewer sources."
        )
    if rank == 1 < n:
        raise BssError(
            "There is nothing to separate: the data has rank 1, so all channels are copies of "
            "one. Add channels that differ."
        )
    if n > rank:
        raise BssError(
            f"The {samples.data.n_channels} channels have rank {rank}, so they cannot give {n} "
            f"sources. Ask for at most {rank}, or add channels that differ."
        )
