"""Decides which CAMNS algorithms and numbers of sources to try in model selection."""

from collections.abc import Callable

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.methods.assessment.spectrum import FEW_CHANNELS, MAX_COUNT_IN_TISSUE, leaves_only_noise
from bss_gui.methods.camns.clustered import ClusteredEndmembers
from bss_gui.methods.camns.enclosing import N_REFITS, SimplexAlgorithms
from bss_gui.methods.selection.fitting import try_counts
from bss_gui.methods.selection.problem import SampledProblem
from bss_gui.methods.selection.selector import ModelSelector, Proposal

SIMPLEX_ALGORITHMS = {
    "exact": SimplexAlgorithms.exact,
    "soft-faces": SimplexAlgorithms.noise_tolerant_simplex,
    "paper": SimplexAlgorithms.paper,
}


def propose(algorithm: str, problem: SampledProblem, selector: ModelSelector) -> None:
    """Run the algorithm that the user chose or, for "auto", the simplex fits and clustering."""
    is_blind = not problem.known.size
    if problem.n_sources == 1 and is_blind:
        selector.evaluate(_single_source(problem))
    elif (
        algorithm in SIMPLEX_ALGORITHMS
        and _count_for_chosen_algorithm(problem) > problem.known.shape[1]
    ):
        _try_chosen_algorithm(problem, algorithm, selector)
    else:
        simplex_count = _try_simplexes(problem, selector) if algorithm == "auto" else 0
        if (
            is_blind
            and not (simplex_count or problem.n_sources)
            and problem.subspace.max_sources == 1
        ):
            selector.evaluate(_single_source(problem))
        if counts := _cluster_counts(problem, simplex_count):
            try_counts(problem, ClusteredEndmembers(problem, counts[-1]).proposal, counts, selector)


def _try_simplexes(problem: SampledProblem, selector: ModelSelector) -> int:
    """Try the simplex algorithms if the residual may be only noise.

    Returns the number of sources if one of them is accepted, and otherwise 0.
    """
    analysis = problem.analysis
    n = problem.n_sources or problem.count_with_known(analysis.count)
    if n == problem.known.shape[1] or not leaves_only_noise(n, problem.samples, analysis):
        return 0
    simplexes = SimplexAlgorithms(problem, n)

    def is_accepted(algorithm: Callable[[], Proposal]) -> bool:
        try:
            return not selector.evaluate(algorithm()).rejection_reason
        except np.linalg.LinAlgError:
            return False

    algorithms = [simplexes.noise_tolerant_simplex, simplexes.overlaid]
    if n == analysis.unweighted.rank:
        if is_accepted(simplexes.exact):
            return n
        if simplexes.lacks_sharp_faces():
            algorithms.reverse()
    return n if any(map(is_accepted, tracked(algorithms))) else 0


def _cluster_counts(problem: SampledProblem, simplex_count: int) -> range:
    """The counts at which to try clustered endmembers.

    `simplex_count` is that of an accepted simplex, or 0. Only counts next to it then need
    comparing.
    """
    if problem.n_sources:
        return range(0) if simplex_count else problem.counts
    if simplex_count > MAX_COUNT_IN_TISSUE:
        return range(0)
    if simplex_count:
        return range(max(problem.min_count, simplex_count - 1), simplex_count + 1)
    max_count = problem.count_with_known(min(problem.subspace.max_sources, problem.analysis.count))
    return range(problem.min_count, max_count + 1)


def _count_for_chosen_algorithm(problem: SampledProblem) -> int:
    """The single number of sources to use with an algorithm that the user chose."""
    if problem.n_sources:
        return problem.n_sources
    count = problem.analysis.count
    if not problem.analysis.count_is_known and count > FEW_CHANNELS:  # It is only an upper bound.
        count = problem.subspace.max_sources
    return problem.count_with_known(count)


def _try_chosen_algorithm(problem: SampledProblem, algorithm: str, selector: ModelSelector) -> None:
    n = _count_for_chosen_algorithm(problem)
    try:
        selector.evaluate(SIMPLEX_ALGORITHMS[algorithm](SimplexAlgorithms(problem, n)))
    except np.linalg.LinAlgError:
        raise BssError(
            f"The chosen algorithm cannot find {n} signatures in this data. Let the "
            "algorithm be chosen automatically, or ask for fewer sources."
        ) from None


def _single_source(problem: SampledProblem) -> Proposal:
    """A single source, whose signature is the brightness-weighted mean curve."""
    values = problem.samples.values
    subsets = [values, *(values[:, half] for half in problem.halves(N_REFITS))]
    model, *refits = (problem.model(subset @ subset.sum(0)[:, None]) for subset in subsets)
    return Proposal(model, refits, "mean-curve", "from the mean curve")
