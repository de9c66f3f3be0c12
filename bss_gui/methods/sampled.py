"""The steps that methods share: sample, hear the method's proposals, choose one, and check it.

A method supplies only `propose(problem, settings, judge)`, which hands each of its
proposals to `judge.hear`.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bss_gui.core import limits
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Candidate, Fit
from bss_gui.core.model import Model
from bss_gui.core.parallel import one_blas_thread
from bss_gui.core.progress import tracked
from bss_gui.methods import small_regions
from bss_gui.methods.assessment import choice
from bss_gui.methods.assessment.checks import review
from bss_gui.methods.assessment.spectrum import analyse
from bss_gui.methods.judge import CandidateJudge, Entry, Proposal
from bss_gui.methods.problem import Problem
from bss_gui.methods.sampling.samples import Samples, draw_samples

SIGNED = 0.25  # The share of the first component's energy that is negative. Symmetry gives half.
SAMPLES_PER_SOURCE = 3

Propose = Callable[[Problem, Any, CandidateJudge], None]


@one_blas_thread()
def fit(
    propose: Propose,
    data: Dataset,
    settings: Any,
    *,
    signed: bool = False,
    seek_small: bool = True,
    n_sources: int | None = None,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    corrections: Corrections | None = None,
    signatures: np.ndarray | None = None,
    seed: int = 0,
) -> Fit:
    """Fit in `fit_mask`, or else in the foreground, within `mask`.

    `signed` says that the method allows sources below zero, and `seek_small` that a small region
    of its own kind may be added as a source. `corrections` tells what preparation found, and
    `signatures` (channels, k) are held fixed.
    """
    samples = draw_samples(data, mask, fit_mask, seed, signed=signed, corrections=corrections)
    known = np.zeros((data.n_channels, 0)) if signatures is None else signatures
    analysis = analyse(samples)
    problem = Problem(samples, analysis, n_sources, known, seed)
    _refuse_unsuitable(problem, signed)

    def heard(problem: Problem) -> CandidateJudge:
        propose(problem, settings, judge := CandidateJudge(problem))
        return judge

    entries, chosen = heard(problem).verdict()
    if seek_small and (region := small_regions.misfit_region(problem, entries[chosen])):
        problem, entries, chosen = small_regions.with_region(problem, region, entries, heard)
    return _described(problem, entries, chosen)


@one_blas_thread()
def adopt(
    data: Dataset,
    model: Model,
    *,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    corrections: Corrections | None = None,
    candidate: Candidate | None = None,
    seed: int = 0,
) -> Fit:
    """Keep a model as it is, and find how well it suits the data.

    If it is that of a `candidate`, it was fitted to this data, and is checked as strictly.
    """
    signed = not model.gives_amounts
    samples = draw_samples(data, mask, fit_mask, seed, signed=signed, corrections=corrections)
    analysis = analyse(samples)
    origin = {"is_measured": candidate.is_measured} if candidate else {"is_given": True}
    return review(model, samples, analysis, **origin)


def try_counts(
    problem: Problem, proposal: Callable[[int], Proposal], counts: range, judge: CandidateJudge
) -> None:
    """Propose one count after another. One that fails may be followed by one that repeats."""
    failures = 0
    for n in tracked(counts):
        if n == problem.known.shape[1]:  # Nothing is fitted, so nothing could fail to repeat.
            passes = judge.hear(Proposal(problem.model(problem.held), (), "as known"))
        else:
            passes = judge.hear(proposal(n))
        failures = 0 if passes else failures + (n > 2)
        if failures == 2:
            break


def _described(problem: Problem, entries: list[Entry], chosen: int) -> Fit:
    entry, proposal = entries[chosen], entries[chosen].proposal
    if proposal.is_measured and entry.count < problem.analysis.count and not problem.n_sources:
        # Where no mixture bore out the count above a flat tail, the tail was flat by chance.
        problem = replace(problem, analysis=replace(problem.analysis, has_flat_tail=False))
    samples, analysis = problem.samples, problem.analysis
    found = review(
        proposal.model,
        samples,
        analysis,
        is_measured=proposal.is_measured,
        held=problem.known.shape[1],
    )
    checks = (
        *choice.checks(problem, entries, chosen),
        *proposal.checks,
        *([entry.repeatability.check] if entry.repeatability else []),
    )
    return replace(
        found,
        summary=entry.candidate.name,
        account=choice.account(problem, proposal),
        checks=checks + found.checks,
        candidates=tuple(each.candidate for each in entries),
        chosen=chosen,
        repeatability=entry.repeatability,
        held=tuple(range(problem.known.shape[1])),
    )


def _refuse_unsuitable(problem: Problem, signed: bool) -> None:
    samples, plain, held = problem.samples, problem.analysis.plain, problem.known.shape[1]
    (first,) = plain.scores(samples.few, slice(1))
    if not signed and (np.minimum(first, 0) ** 2).sum() > SIGNED * (first**2).sum():
        raise BssError(
            "This data swings about equally above and below zero, and this method needs sources "
            "that are never negative. Use MCCA or kernel MCCA for signed data."
        )
    if (problem.n_sources or held) < held:
        raise BssError(
            f"There are {held} known signatures, and only {problem.n_sources} sources were asked "
            "for. Ask for more, or leave the number automatic."
        )
    _refuse_too_many(problem.n_sources or max(held, 2), samples, plain.rank)


def _refuse_too_many(n: int, samples: Samples, rank: int) -> None:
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
