"""Fitting CAMNS: each way proposes signatures where it can apply, and the judge chooses."""

from contextlib import suppress
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Fit
from bss_gui.core.progress import tracked
from bss_gui.methods import sampled
from bss_gui.methods.assessment.spectrum import FEW_CHANNELS, MOST_TRIED, leaves_only_noise
from bss_gui.methods.camns.enclosing import REFITS, Enclosing
from bss_gui.methods.camns.pure_regions import PureRegions
from bss_gui.methods.camns.settings import WAYS, CamnsSettings
from bss_gui.methods.judge import CandidateJudge, Proposal
from bss_gui.methods.problem import Problem

ENCLOSING = {"exact": Enclosing.exact, "soft-faces": Enclosing.soft_faces, "paper": Enclosing.paper}


def propose(problem: Problem, settings: CamnsSettings, judge: CandidateJudge) -> None:
    is_blind = not problem.known.size
    if problem.n_sources == 1 and is_blind:
        judge.hear(_single(problem))
    elif settings.way in ENCLOSING and _count(problem) > problem.known.shape[1]:
        _as_chosen(problem, settings.way, judge)
    else:
        enclosed = settings.way == "auto" and _enclose(problem, judge)
        if is_blind and not (enclosed or problem.n_sources) and problem.smoothed.strong == 1:
            judge.hear(_single(problem))
        if counts := _tissue_counts(problem, enclosed):
            regions = PureRegions(problem, counts[-1])
            sampled.try_counts(problem, regions.proposal, counts, judge)


def fit(data: Dataset, settings: CamnsSettings, **given: Any) -> Fit:
    """As `sampled.fit`. The paper's search stays as it was published."""
    return sampled.fit(propose, data, settings, seek_small=settings.way != "paper", **given)


adopt = sampled.adopt


def _enclose(problem: Problem, judge: CandidateJudge) -> int:
    """Try the simplexes, if the sources leave only noise. Returns their count if one passes."""
    analysis = problem.analysis
    n = problem.n_sources or problem.with_known(analysis.count)
    if n == problem.known.shape[1] or not leaves_only_noise(n, problem.samples, analysis):
        return 0
    ways = [Enclosing.soft_faces, Enclosing.overlaid]
    if n == analysis.plain.rank:
        ways.insert(0, Enclosing.exact)
    simplexes = Enclosing(problem, n)
    for way in tracked(ways):
        with suppress(np.linalg.LinAlgError):
            if judge.hear(way(simplexes)):
                return n
    return 0


def _tissue_counts(problem: Problem, enclosed: int) -> range:
    """`enclosed` is the count of a simplex that passed, whose near rivals are then enough."""
    fewest = max(problem.held.shape[1], 2)
    if problem.n_sources:
        return range(0) if enclosed else problem.counts
    if enclosed:
        return range(max(fewest, enclosed - 1), enclosed + 1 if enclosed <= MOST_TRIED else 0)
    return range(
        fewest, problem.with_known(min(problem.smoothed.strong, problem.analysis.count)) + 1
    )


def _count(problem: Problem) -> int:
    """The one number of sources that a chosen way is tried with."""
    analysis = problem.analysis
    is_bound = not analysis.is_clear and analysis.count > FEW_CHANNELS
    count = problem.smoothed.strong if is_bound and not problem.n_sources else analysis.count
    return problem.n_sources or problem.with_known(count)


def _as_chosen(problem: Problem, way: str, judge: CandidateJudge) -> None:
    n = _count(problem)
    try:
        judge.hear(ENCLOSING[way](Enclosing(problem, n)))
    except np.linalg.LinAlgError:
        raise BssError(
            f"“{WAYS[way]}” finds no {n} signatures in this data. Find the signatures "
            "automatically, or ask for fewer sources."
        ) from None


def _single(problem: Problem) -> Proposal:
    """One signature is the main curve."""
    values = problem.samples.values
    curves = (
        some @ some.sum(0) for some in (values, *(values[:, h] for h in problem.halves(REFITS)))
    )
    model, *refits = (problem.model(curve[:, None]) for curve in curves)
    return Proposal(model, refits, "from the main curve")
