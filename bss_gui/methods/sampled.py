"""The steps that methods share: sample, hear the method's proposals, choose one, and check it.

A method supplies only `propose(problem, settings, judge, progress)`, which hands each of its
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
from bss_gui.core.progress import Progress, nth_part, part, silent
from bss_gui.methods import small_regions
from bss_gui.methods.assessment import choice
from bss_gui.methods.assessment.checks import review
from bss_gui.methods.assessment.spectrum import analyse
from bss_gui.methods.judge import CandidateJudge, Entry, Proposal
from bss_gui.methods.problem import Problem
from bss_gui.methods.sampling.samples import Samples, draw_samples
from bss_gui.methods.threads import one_blas_thread

SIGNED = 0.25  # The share of the first component's energy that is negative. Symmetry gives half.
SAMPLES_PER_SOURCE = 3

Propose = Callable[[Problem, Any, CandidateJudge, Progress], None]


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
    progress: Progress = silent,
) -> Fit:
    """Fit in `fit_mask`, or else in the foreground, within `mask`.

    `signed` says that the method allows sources below zero, and `seek_small` that a small region
    of its own kind may be added as a source. `corrections` tells what preparation found, and
    `signatures` (channels, k) are held fixed.
    """
    step = part(progress, 0, 0.3)
    samples = draw_samples(data, mask, fit_mask, seed, step, signed=signed, corrections=corrections)
    known = np.zeros((data.n_channels, 0)) if signatures is None else signatures
    analysis = analyse(samples, part(progress, 0.3, 0.35))
    problem = Problem(samples, analysis, n_sources, known, seed)
    _refuse_unsuitable(problem, signed)

    def heard(problem: Problem, progress: Progress) -> CandidateJudge:
        propose(problem, settings, judge := CandidateJudge(problem), progress)
        return judge

    entries, chosen = heard(problem, part(progress, 0.35, 0.8)).verdict()
    step = part(progress, 0.8, 0.95)
    if seek_small and (
        region := small_regions.misfit_region(problem, entries[chosen], part(step, 0, 0.5))
    ):
        problem, entries, chosen = small_regions.with_region(
            problem, region, entries, heard, part(step, 0.5, 1)
        )
    return _described(problem, entries, chosen, part(progress, 0.95, 1))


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
    progress: Progress = silent,
) -> Fit:
    """Keep a model as it is, and find how well it suits the data.

    If it is that of a `candidate`, it was fitted to this data, and is checked as strictly.
    """
    signed, step = not model.gives_amounts, part(progress, 0, 0.7)
    samples = draw_samples(data, mask, fit_mask, seed, step, signed=signed, corrections=corrections)
    analysis = analyse(samples, part(progress, 0.7, 0.9))
    origin = {"is_measured": candidate.is_measured} if candidate else {"is_given": True}
    return review(model, samples, analysis, part(progress, 0.9, 1), **origin)


def try_counts(
    problem: Problem,
    proposal: Callable[[int, Progress], Proposal],
    counts: range,
    judge: CandidateJudge,
    progress: Progress,
) -> None:
    """Propose one count after another. One that fails may be followed by one that repeats."""
    failures = 0
    for i, n in enumerate(counts):
        if n == problem.known.shape[1]:  # Nothing is fitted, so nothing could fail to repeat.
            passes = judge.hear(Proposal(problem.model(problem.held), (), "as known"))
        else:
            passes = judge.hear(proposal(n, nth_part(progress, i, len(counts))))
        failures = 0 if passes else failures + (n > 2)
        if failures == 2:
            break


def _described(problem: Problem, entries: list[Entry], chosen: int, progress: Progress) -> Fit:
    entry, proposal = entries[chosen], entries[chosen].proposal
    if proposal.is_measured and entry.count < problem.analysis.count and not problem.n_sources:
        # Where no mixture bore out the count above a flat tail, the tail was flat by chance.
        problem = replace(problem, analysis=replace(problem.analysis, has_flat_tail=False))
    samples, analysis = problem.samples, problem.analysis
    found = review(
        proposal.model,
        samples,
        analysis,
        progress,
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
