"""Non-negative matrix factorisation with scikit-learn, for comparison with CAMNS."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.fit import Fit
from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.settings import build, setting
from bss_gui.methods.method import NON_NEGATIVE_LEAST_SQUARES, PEAK_OF_ONE, SCIKIT_LEARN, Problem
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.selection.fitting import SelectingMethod, select_model, try_counts
from bss_gui.methods.selection.problem import SampledProblem
from bss_gui.methods.selection.selector import ModelSelector, Proposal

FIT_SAMPLES = 10_000  # More would take longer and no longer change the signatures.
N_REFITS, REFIT_SAMPLES = 4, 3000
BATCH_ITERATIONS = 50  # Progress is reported, and the fit can be cancelled, between batches.
CONVERGENCE_TOLERANCE = 1e-5  # The fall in relative error over one batch at which the fit stops.

# Yields the signatures (channels, n) and the relative error after each batch of iterations.
Batches = Iterator[tuple[np.ndarray, np.floating]]


@dataclass(frozen=True)
class NmfSettings:
    nmf_iterations: int = setting(
        1000, "Maximum iterations", "NMF stops here if it has not converged.", low=50, high=100_000
    )


class Nmf(SelectingMethod):
    label = "NMF"
    help = "A second opinion on sources that are never negative. Its answer need not be unique."
    description = "non-negative matrix factorisation (NMF) [1], as implemented in scikit-learn [2]"
    citations = (
        "D. D. Lee and H. S. Seung. Learning the parts of objects by non-negative matrix "
        "factorization. Nature 401, 788–791, 1999.",
        SCIKIT_LEARN,
    )
    scaling = PEAK_OF_ONE
    maps_description = NON_NEGATIVE_LEAST_SQUARES
    models = (NonNegativeModel,)
    settings = NmfSettings
    known_signatures_as = "curves"
    libraries = ("sklearn.decomposition",)

    def fit(self, problem: Problem) -> Fit:
        return select_model(problem, partial(_propose, build(NmfSettings, problem.settings)))


def _propose(settings: NmfSettings, problem: SampledProblem, selector: ModelSelector) -> None:
    """Propose an NMF model, with its split-half refits, for each number of sources."""
    # Negative values are clipped to zero below, which is harmless only if they are the lesser part.
    if np.vdot(values := problem.samples.subsample, np.abs(values)) <= 0:
        raise BssError(
            "NMF needs non-negative data, but most of this signal is below zero. Use CAMNS, which "
            "allows negative signatures, or change the sign of the data."
        )
    factorise = _factorise_with_known if problem.fixed.size else _factorise
    whole = problem.rng.permutation(problem.samples.count)[:FIT_SAMPLES]
    parts = [whole, *(half[:REFIT_SAMPLES] for half in problem.halves(N_REFITS))]

    def proposal(n: int) -> Proposal:
        models = []
        for columns in tracked(parts):
            batches = factorise(np.maximum(problem.samples.values[:, columns], 0), n, problem)
            models.append(problem.model(_run_to_convergence(batches, settings)))
        return Proposal(models[0], models[1:], "nmf", "by coordinate descent")

    try_counts(problem, proposal, problem.counts, selector)


def _run_to_convergence(batches: Batches, settings: NmfSettings) -> np.ndarray:
    previous_error = np.inf
    for done in range(0, settings.nmf_iterations, BATCH_ITERATIONS):
        report_progress(done / settings.nmf_iterations, "Factorising")
        signatures, error = next(batches)
        if previous_error - error < CONVERGENCE_TOLERANCE:
            break
        previous_error = float(error)
    return signatures


def _factorise(values: np.ndarray, n: int, problem: SampledProblem) -> Batches:
    """Factorise non-negative values (channels, k) by coordinate descent from an NNDSVD start."""
    from sklearn.decomposition import non_negative_factorization

    rows = np.ascontiguousarray(values.T)
    abundances: Any = None
    signatures: Any = None
    while True:
        abundances, signatures, _ = non_negative_factorization(
            rows, abundances, signatures, n, tol=0, max_iter=BATCH_ITERATIONS,
            init="nndsvda" if abundances is None else "custom", random_state=problem.seed,
        )  # fmt: skip
        yield signatures.T, np.linalg.norm(rows - abundances @ signatures) / np.linalg.norm(rows)


def _factorise_with_known(values: np.ndarray, n: int, problem: SampledProblem) -> Batches:
    """Coordinate descent that skips the known signatures, which scikit-learn cannot hold fixed."""
    fixed = problem.fixed
    signatures = next(_factorise(values, n, problem))[0]
    signatures = problem.with_known_first(signatures)
    while True:
        # Exact abundances make each iteration worth about five of scikit-learn's.
        for _ in range(BATCH_ITERATIONS // 5):
            abundances = NonNegativeModel(signatures).apply(values).astype(float)
            gram, products = abundances @ abundances.T, values @ abundances.T
            for i in range(fixed.shape[1], n):
                step = (products[:, i] - signatures @ gram[i]) / max(gram[i, i], 1e-30)
                signatures[:, i] = np.maximum(signatures[:, i] + step, 0)
        yield signatures, np.linalg.norm(values - signatures @ abundances) / np.linalg.norm(values)
