"""Independent component analysis, by scikit-learn's FastICA, as a second opinion."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.progress import Progress
from bss_gui.core.settings import setting
from bss_gui.methods import sampled
from bss_gui.methods.assessment.spectrum import Analysis
from bss_gui.methods.method import SCIKIT_LEARN, STANDARDISED, Method
from bss_gui.methods.models.affine import AffineMap, AffineModel
from bss_gui.methods.sampling.samples import Samples

CONTRASTS = {"logcosh": "Log cosh", "exp": "Gaussian", "cube": "Kurtosis"}
MOST_STEPS, STEPS_AT_ONCE = 400, 10  # Progress is reported between the runs of steps.
RANK_TOLERANCE = 1e-10  # A variance under this share of the largest is only rounding.


@dataclass(frozen=True)
class IcaSettings:
    contrast: str = setting(
        "logcosh",
        "Contrast function",
        "How FastICA measures the distance from a normal distribution.",
        choices=CONTRASTS,
    )


def solve(
    samples: Samples,
    analysis: Analysis,
    n: int,
    settings: IcaSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> sampled.Solution:
    from sklearn.decomposition import fastica

    mean = samples.measured.mean(1)
    centred = samples.measured - mean[:, None]
    variances, axes = np.linalg.eigh(centred @ centred.T / samples.count)
    # Sources that add up to a constant lose one dimension with their mean.
    n = min(n, int(np.count_nonzero(variances > RANK_TOLERANCE * variances[-1])))
    axes, scales = axes[:, -n:], np.sqrt(variances[-n:])
    white, rotation = centred.T @ (axes / scales), rng.standard_normal((n, n))
    checks: tuple[Check, ...] = ()
    for done in range(0, MOST_STEPS, STEPS_AT_ONCE):
        progress(done / MOST_STEPS, "Finding independent components")
        with warnings.catch_warnings(action="ignore"):  # That so few steps did not settle it.
            _, rotation, _, steps = fastica(
                white, whiten=False, fun=settings.contrast, max_iter=STEPS_AT_ONCE,
                w_init=rotation, compute_sources=False, return_n_iter=True,
            )  # fmt: skip
        if steps < STEPS_AT_ONCE:
            break
    else:
        finding = f"FastICA did not settle in {MOST_STEPS} steps, so some sources are arbitrary."
        checks = (Check("Convergence", "warning", finding, "Ask for fewer sources."),)
    signatures = np.zeros((samples.data.n_channels, n))
    signatures[samples.survey.channels] = axes * scales @ rotation.T
    signatures *= np.sign(signatures[np.abs(signatures).argmax(0), range(n)])
    signatures = signatures[:, np.argsort(-np.linalg.norm(signatures, axis=0))]
    unmixing = np.linalg.pinv(signatures) * signatures.any(1)
    model = AffineModel(AffineMap(samples.on_all_channels(mean), unmixing), signatures)
    return sampled.Solution(model, f"{CONTRASTS[settings.contrast].lower()} contrast", "", checks)


fit, adopt = partial(sampled.fit, solve, signed=True), sampled.adopt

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
