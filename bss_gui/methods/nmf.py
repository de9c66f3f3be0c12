"""Non-negative matrix factorisation, by scikit-learn, as a second opinion."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.settings import setting
from bss_gui.methods import sampled
from bss_gui.methods.judge import CandidateJudge, Proposal
from bss_gui.methods.method import PEAK_OF_ONE, SCIKIT_LEARN, Method
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.problem import Problem

FITTED_SAMPLES = 10_000  # The work grows with them, and more no longer move the signatures.
REFITS, REFITTED_SAMPLES = 4, 3000
STEPS_AT_ONCE = 50  # Between reports of progress, which are also the chances to cancel.
SETTLED = 1e-5  # The fall in the error over those steps, as a share of the data's norm.

Steps = Iterator[tuple[np.ndarray, float]]  # The signatures and the error after each run of steps.


@dataclass(frozen=True)
class NmfSettings:
    nmf_iterations: int = setting(
        1000, "Most iterations", "NMF stops here if it has not settled.", low=50, high=100_000
    )


def propose(problem: Problem, settings: NmfSettings, judge: CandidateJudge) -> None:
    factorise = _around_known if problem.held.size else _blind
    whole = problem.rng.permutation(problem.samples.count)[:FITTED_SAMPLES]
    parts = [whole, *(half[:REFITTED_SAMPLES] for half in problem.halves(REFITS))]

    def proposal(n: int) -> Proposal:
        models = []
        for columns in tracked(parts):
            steps = factorise(np.maximum(problem.samples.values[:, columns], 0), n, problem)
            models.append(problem.model(_settled(steps, settings)))
        return Proposal(models[0], models[1:], "by coordinate descent")

    sampled.try_counts(problem, proposal, problem.counts, judge)


def _settled(steps: Steps, settings: NmfSettings) -> np.ndarray:
    before = np.inf
    for done in range(0, settings.nmf_iterations, STEPS_AT_ONCE):
        report_progress(done / settings.nmf_iterations, "Factorising")
        signatures, error = next(steps)
        if before - error < SETTLED:
            break
        before = error
    return signatures


def _blind(values: np.ndarray, n: int, problem: Problem) -> Steps:
    from sklearn.decomposition import non_negative_factorization

    rows = np.ascontiguousarray(values.T)
    amounts: Any = None
    signatures: Any = None
    while True:
        amounts, signatures, _ = non_negative_factorization(
            rows, amounts, signatures, n, init="nndsvda" if amounts is None else "custom", tol=0,
            max_iter=STEPS_AT_ONCE, random_state=problem.seed,
        )  # fmt: skip
        yield (
            signatures.T,
            float(np.linalg.norm(rows - amounts @ signatures) / np.linalg.norm(rows)),
        )


def _around_known(values: np.ndarray, n: int, problem: Problem) -> Steps:
    """scikit-learn cannot hold signatures fixed, so the same descent leaves them out here."""
    held = problem.held
    signatures = next(_blind(values, n, problem))[0]
    signatures = problem.with_known_first(signatures)
    while True:
        for _ in range(STEPS_AT_ONCE // 5):  # Solving for all the amounts at once gains as much.
            amounts = NonNegativeModel(signatures).apply(values).astype(float)
            gram, products = amounts @ amounts.T, values @ amounts.T
            for i in range(held.shape[1], n):
                step = (products[:, i] - signatures @ gram[i]) / max(gram[i, i], 1e-30)
                signatures[:, i] = np.maximum(signatures[:, i] + step, 0)
        yield (
            signatures,
            float(np.linalg.norm(values - signatures @ amounts) / np.linalg.norm(values)),
        )


fit, adopt = partial(sampled.fit, propose), sampled.adopt

NMF = Method(
    label="NMF",
    help="A second opinion on sources that are never negative. Its answer need not be unique.",
    description="non-negative matrix factorisation (NMF) [1], as implemented in scikit-learn [2]",
    citations=(
        "D. D. Lee and H. S. Seung. Learning the parts of objects by non-negative matrix "
        "factorization. Nature 401, 788–791, 1999.",
        SCIKIT_LEARN,
    ),
    scaling=PEAK_OF_ONE,
    models=(NonNegativeModel,),
    settings=NmfSettings,
    module=__name__,
    libraries=("sklearn.decomposition",),
)
