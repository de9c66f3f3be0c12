"""Independent component analysis, by scikit-learn's FastICA, as a second opinion."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.settings import setting
from bss_gui.methods import sampled
from bss_gui.methods.judge import CandidateJudge, Proposal
from bss_gui.methods.method import SCIKIT_LEARN, STANDARDISED, Method
from bss_gui.methods.models.affine import AffineMap, AffineModel
from bss_gui.methods.problem import Problem

CONTRASTS = {"logcosh": "Log cosh", "exp": "Gaussian", "cube": "Kurtosis"}
MOST_STEPS, STEPS_AT_ONCE = 400, 10  # Progress is reported between the runs of steps.
REFITS, REFITTED_SAMPLES = 4, 10_000
RANK_TOLERANCE = 1e-10  # A variance under this share of the largest is only rounding.


@dataclass(frozen=True)
class IcaSettings:
    contrast: str = setting(
        "logcosh",
        "Contrast function",
        "How FastICA measures the distance from a normal distribution.",
        choices=CONTRASTS,
    )


def propose(problem: Problem, settings: IcaSettings, judge: CandidateJudge) -> None:
    samples = problem.samples
    halves = (half[:REFITTED_SAMPLES] for half in problem.halves(REFITS))
    parts = [np.arange(samples.count), *halves]
    # Sources that add up to a constant lose one dimension with their mean.
    variances = np.linalg.eigvalsh(np.cov(samples.few))
    rank = int(np.count_nonzero(variances > RANK_TOLERANCE * variances[-1]))

    def proposal(n: int) -> Proposal:
        (model, has_settled), *refits = (
            _fitted(problem, columns, n, settings) for columns in tracked(parts)
        )
        manner = f"by the {CONTRASTS[settings.contrast].lower()} contrast"
        objection = "" if has_settled else f"did not settle in {MOST_STEPS} steps"
        return Proposal(model, [refit for refit, _ in refits], manner, objection=objection)

    counts = problem.counts
    sampled.try_counts(
        problem, proposal, range(min(counts[0], rank), min(counts[-1], rank) + 1), judge
    )


def _fitted(
    problem: Problem, columns: np.ndarray, n: int, settings: IcaSettings
) -> tuple[AffineModel, bool]:
    """The model from a random start, and whether it settled."""
    from sklearn.decomposition import fastica

    samples = problem.samples
    mean = samples.measured[:, columns].mean(1)
    centred = samples.measured[:, columns] - mean[:, None]
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    axes, scales = axes[:, -n:], np.sqrt(np.maximum(variances[-n:], RANK_TOLERANCE * variances[-1]))
    white, rotation = centred.T @ (axes / scales), problem.rng.standard_normal((n, n))
    for done in range(0, MOST_STEPS, STEPS_AT_ONCE):
        report_progress(done / MOST_STEPS, "Finding independent components")
        with warnings.catch_warnings(action="ignore"):  # That so few steps did not settle it.
            _, rotation, _, steps = fastica(
                white, whiten=False, fun=settings.contrast, max_iter=STEPS_AT_ONCE,
                w_init=rotation, compute_sources=False, return_n_iter=True,
            )  # fmt: skip
        if steps < STEPS_AT_ONCE:
            break
    signatures = samples.on_all_channels(axes * scales @ rotation.T)
    signatures *= np.sign(signatures[np.abs(signatures).argmax(0), range(n)])
    signatures = signatures[:, np.argsort(-np.linalg.norm(signatures, axis=0))]
    unmixing = np.linalg.pinv(signatures) * signatures.any(1)
    model = AffineModel(AffineMap(samples.on_all_channels(mean), unmixing), signatures)
    return model, steps < STEPS_AT_ONCE


fit, adopt = partial(sampled.fit, propose, signed=True, seek_small=False), sampled.adopt

ICA = Method(
    label="FastICA",
    help="A second opinion on independent sources that are mixed linearly.",
    description="independent component analysis (FastICA) [1], as implemented in scikit-learn [2]",
    citations=(
        "A. Hyvärinen. Fast and robust fixed-point algorithms for independent component analysis. "
        "IEEE Transactions on Neural Networks 10(3), 626–634, 1999.",
        SCIKIT_LEARN,
    ),
    scaling=STANDARDISED,
    models=(AffineModel,),
    settings=IcaSettings,
    module=__name__,
    libraries=("sklearn.decomposition",),
)
