"""The steps that methods share: sample, count the sources, solve, and check the result.

A method supplies only `solve(samples, analysis, n, settings, rng, progress) -> Solution`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bss_gui.core import limits
from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Fit
from bss_gui.core.model import Model
from bss_gui.core.progress import Progress, part, silent
from bss_gui.methods.assessment.checks import review, source_count
from bss_gui.methods.assessment.spectrum import Analysis, analyse, chance_spread, structure
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples, draw_samples
from bss_gui.methods.scoring import best_pairs
from bss_gui.methods.threads import one_blas_thread

SIGNED = 0.25  # The share of the first component's energy that is negative. Symmetry gives half.
SAMPLES_PER_SOURCE = 3


@dataclass(frozen=True, eq=False)
class Solution:
    """The fields are those of `Fit` that only the method knows."""

    model: Model
    summary: str
    account: str = ""
    checks: tuple[Check, ...] = ()


Solve = Callable[[Samples, Analysis, int, Any, np.random.Generator, Progress], Solution]


@one_blas_thread()
def fit(
    solve: Solve,
    data: Dataset,
    settings: Any,
    *,
    signed: bool = False,
    n_sources: int | None = None,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    corrections: Corrections | None = None,
    signatures: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Fit in `fit_mask`, or else in the foreground, within `mask`.

    `signed` says that the method allows sources below zero.
    """
    samples = draw_samples(data, mask, fit_mask, seed, part(progress, 0, 0.4), signed=signed)
    analysis = analyse(samples, part(progress, 0.4, 0.5))
    _refuse_unsuitable(samples, analysis, signed)
    n = n_sources or max(analysis.count, 2)
    refuse_too_many(n, samples, analysis)
    rng = np.random.default_rng(seed)
    solution = solve(samples, analysis, n, settings, rng, part(progress, 0.5, 0.9))
    if signatures is not None:
        found = solution.model.mixing
        pairs = best_pairs(signatures.T @ (found / np.linalg.norm(found, axis=0)))
        rest = np.delete(found, [j for _, j, _ in pairs], axis=1)
        solution = replace(solution, model=solution.model.with_mixing(np.c_[signatures, rest]))
    done = _reviewed(solution, samples, analysis, n_sources is None, part(progress, 0.9, 1))
    return replace(done, held=() if signatures is None else tuple(range(signatures.shape[1])))


@one_blas_thread()
def adopt(
    data: Dataset,
    model: Model,
    *,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Keep a model as it is, and find how well it suits the data."""
    signed = not model.gives_amounts
    samples = draw_samples(data, mask, fit_mask, seed, part(progress, 0, 0.7), signed=signed)
    analysis = analyse(samples, part(progress, 0.7, 0.9))
    solution = Solution(model, "given signatures")
    return _reviewed(solution, samples, analysis, False, part(progress, 0.9, 1))


def non_negative_model(
    signatures: np.ndarray, samples: Samples, weights: np.ndarray | None = None
) -> NonNegativeModel:
    """Signatures on all the channels, each peaking at 1, the largest share of the signal first."""
    unmixing = np.linalg.pinv(signatures)
    if len(signatures) < len(samples.measured):
        signatures, weights = samples.measured @ np.linalg.pinv(unmixing @ samples.values), None
    order = np.argsort(-(unmixing @ samples.values.sum(1)) * np.linalg.norm(signatures, axis=0))
    if samples.measured.min() >= 0:
        signatures = np.maximum(signatures, 0)
    data, live = samples.data, samples.survey.channels
    mixing = np.zeros((data.n_channels, len(order)))
    mixing[live] = (signatures / np.maximum(np.abs(signatures).max(0), 1e-300))[:, order]
    if weights is None:
        return NonNegativeModel(mixing, ceiling=samples.ceiling)
    all_weights = np.ones(data.n_channels)
    all_weights[live] = weights
    return NonNegativeModel(mixing, all_weights, samples.ceiling)


def _reviewed(
    solution: Solution, samples: Samples, analysis: Analysis, is_estimated: bool, progress: Progress
) -> Fit:
    found = review(solution.model, samples, analysis, progress)
    count = source_count(solution.model.n_sources, analysis, is_estimated)
    return Fit(
        model=solution.model,
        summary=solution.summary,
        account=solution.account,
        spectrum=analysis.shown.spectrum,
        foreground=samples.survey.foreground,
        defining_samples=found.defining_samples,
        purities=found.purities,
        checks=(*solution.checks, count, *found.checks),
    )


def _refuse_unsuitable(samples: Samples, analysis: Analysis, signed: bool) -> None:
    (first,) = analysis.plain.scores(samples.values, slice(1))
    mean = samples.values.mean(1)
    covariance = analysis.gram - np.outer(mean, mean)
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-30))
    shared = np.linalg.eigvalsh(covariance / np.outer(spread, spread))[-1]
    by_chance = 1.5 * chance_spread(len(mean), samples.count) - 0.5
    if shared < min(by_chance, 0.7 * len(mean)) and structure(first, samples) < 1.5:
        raise BssError(
            "There is nothing to separate: the channels have nothing in common and look like "
            "pure noise. Check the data, its channel axis and the mask."
        )
    if not signed and (np.minimum(first, 0) ** 2).sum() > SIGNED * (first**2).sum():
        raise BssError(
            "This data swings about equally above and below zero, and this method needs sources "
            "that are never negative. Use MCCA or kernel MCCA for signed data."
        )


def refuse_too_many(n: int, samples: Samples, analysis: Analysis) -> None:
    limits.check_count(n, limits.MAX_SOURCES, "sources")
    if samples.count < SAMPLES_PER_SOURCE * n:
        raise BssError(
            f"There are too few samples to fit: {samples.count} can be used, and {n} sources need "
            f"at least {SAMPLES_PER_SOURCE * n}. Use a larger mask, or ask for fewer sources."
        )
    rank = analysis.plain.rank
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
