"""Non-negative matrix factorisation, by scikit-learn, as a second opinion."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bss_gui.core.progress import Progress
from bss_gui.core.settings import setting
from bss_gui.methods import sampled
from bss_gui.methods.assessment.spectrum import Analysis
from bss_gui.methods.method import PEAK_OF_ONE, SCIKIT_LEARN, Method
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples

FITTED_SAMPLES = 10_000  # The work grows with them, and more no longer move the signatures.
STEPS_AT_ONCE = 50  # Between reports of progress, which are also the chances to cancel.
SETTLED = 1e-5  # The fall in the error over those steps, as a share of the data's norm.


@dataclass(frozen=True)
class NmfSettings:
    nmf_iterations: int = setting(
        1000, "Most iterations", "NMF stops here if it has not settled.", low=50, high=100_000
    )


def solve(
    samples: Samples,
    analysis: Analysis,
    n: int,
    settings: NmfSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> sampled.Solution:
    from sklearn.decomposition import non_negative_factorization

    values = np.maximum(samples.values.T[rng.permutation(samples.count)[:FITTED_SAMPLES]], 0)
    amounts: Any = None
    signatures: Any = None
    error, seed = np.inf, int(rng.integers(2**31))
    for done in range(0, settings.nmf_iterations, STEPS_AT_ONCE):
        progress(done / settings.nmf_iterations, "Factorising")
        amounts, signatures, _ = non_negative_factorization(
            values, amounts, signatures, n, init="custom" if done else "nndsvda", tol=0,
            max_iter=STEPS_AT_ONCE, random_state=seed,
        )  # fmt: skip
        before, error = error, float(np.linalg.norm(values - amounts @ signatures))
        if before - error < SETTLED * np.linalg.norm(values):
            break
    return sampled.Solution(
        sampled.non_negative_model(np.transpose(signatures), samples), "coordinate descent"
    )


fit, adopt = partial(sampled.fit, solve), sampled.adopt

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
