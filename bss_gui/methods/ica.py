"""Independent component analysis with scikit-learn's FastICA, for comparison with MCCA."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_gui.core.fit import Fit
from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.settings import build, setting
from bss_gui.methods.method import SCIKIT_LEARN, STANDARDISED, Problem
from bss_gui.methods.models.affine import AffineMap, AffineModel
from bss_gui.methods.selection.fitting import SelectingMethod, select_model, try_counts
from bss_gui.methods.selection.problem import SampledProblem
from bss_gui.methods.selection.selector import ModelSelector, Proposal

CONTRASTS = {"logcosh": "Log cosh", "exp": "Gaussian", "cube": "Kurtosis"}
MAX_ITERATIONS = 400
BATCH_ITERATIONS = 10  # Progress is reported, and the fit can be cancelled, between batches.
N_REFITS, REFIT_SAMPLES = 4, 10_000
RANK_TOLERANCE = 1e-10  # A variance below this fraction of the largest is rounding error.


@dataclass(frozen=True)
class IcaSettings:
    contrast: str = setting(
        "logcosh",
        "Contrast function",
        "How FastICA measures the distance from a normal distribution.",
        choices=CONTRASTS,
    )


class Ica(SelectingMethod):
    label = "FastICA"
    help = "A second opinion on independent sources that are mixed linearly."
    description = "independent component analysis (FastICA) [1], as implemented in scikit-learn [2]"
    citations = (
        "A. Hyvärinen. Fast and robust fixed-point algorithms for independent component analysis. "
        "IEEE Transactions on Neural Networks 10(3), 626–634, 1999.",
        SCIKIT_LEARN,
    )
    scaling = STANDARDISED
    models = (AffineModel,)
    settings = IcaSettings
    libraries = ("sklearn.decomposition",)

    def fit(self, problem: Problem) -> Fit:
        propose = partial(_propose, build(IcaSettings, problem.settings))
        return select_model(problem, propose, signed=True, find_small_regions=False)


def _propose(settings: IcaSettings, problem: SampledProblem, selector: ModelSelector) -> None:
    """Propose a FastICA model, with its split-half refits, for each number of sources."""
    samples = problem.samples
    halves = (half[:REFIT_SAMPLES] for half in problem.halves(N_REFITS))
    parts = [np.arange(samples.count), *halves]
    # Centring removes one dimension if the sources add up to a constant.
    variances = np.linalg.eigvalsh(np.cov(samples.subsample))
    rank = int(np.count_nonzero(variances > RANK_TOLERANCE * variances[-1]))

    def proposal(n: int) -> Proposal:
        (model, converged), *refits = (
            _run_fastica(problem, columns, n, settings) for columns in tracked(parts)
        )
        reason = "" if converged else f"did not converge in {MAX_ITERATIONS} iterations"
        description = f"by the {CONTRASTS[settings.contrast].lower()} contrast"
        models = [refit for refit, _ in refits]
        return Proposal(model, models, "fastica", description, rejection_reason=reason)

    counts = problem.counts
    try_counts(problem, proposal, range(min(counts[0], rank), min(counts[-1], rank) + 1), selector)


def _run_fastica(
    problem: SampledProblem, columns: np.ndarray, n: int, settings: IcaSettings
) -> tuple[AffineModel, bool]:
    """Run FastICA on these columns from a random start. Also returns whether it converged."""
    from sklearn.decomposition import fastica

    samples = problem.samples
    mean = samples.measured[:, columns].mean(1)
    centred = samples.measured[:, columns] - mean[:, None]
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    axes, scales = axes[:, -n:], np.sqrt(np.maximum(variances[-n:], RANK_TOLERANCE * variances[-1]))
    white, rotation = centred.T @ (axes / scales), problem.rng.standard_normal((n, n))
    for done in range(0, MAX_ITERATIONS, BATCH_ITERATIONS):
        report_progress(done / MAX_ITERATIONS, "Finding independent components")
        # FastICA warns whenever a batch ends before convergence.
        with warnings.catch_warnings(action="ignore"):
            _, rotation, _, steps = fastica(
                white, whiten=False, fun=settings.contrast, max_iter=BATCH_ITERATIONS,
                w_init=rotation, compute_sources=False, return_n_iter=True,
            )  # fmt: skip
        if steps < BATCH_ITERATIONS:
            break
    signatures = samples.on_all_channels(axes * scales @ rotation.T)
    signatures *= np.sign(signatures[np.abs(signatures).argmax(0), range(n)])
    signatures = signatures[:, np.argsort(-np.linalg.norm(signatures, axis=0))]
    unmixing = np.linalg.pinv(signatures) * signatures.any(1)
    model = AffineModel(AffineMap(samples.on_all_channels(mean), unmixing), signatures)
    return model, steps < BATCH_ITERATIONS
