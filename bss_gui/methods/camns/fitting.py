"""Fitting CAMNS to a data set."""

from functools import partial

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.progress import Progress
from bss_gui.methods import sampled
from bss_gui.methods.assessment.spectrum import Analysis
from bss_gui.methods.camns.settings import WAYS, CamnsSettings
from bss_gui.methods.camns.ways import SignatureSearch
from bss_gui.methods.sampling.samples import Samples

MANNERS = {
    "exact": "by the exact way",
    "soft-faces": "by soft faces",
    "pure-regions": "from pure regions",
    "paper": "by the paper's search",
}
ACCOUNTS = {
    "exact": "In an extension of the published method, the signatures were found exactly, as a "
    "simplex among the non-negative images.",
    "soft-faces": "In an extension of the published method, the signatures were found from a "
    "simplex whose faces give way to noise (soft faces).",
    "pure-regions": "In an extension of the published method, the signatures were taken as the "
    "mean curves of those clusters whose mixtures best rebuild the rest (pure regions).",
    "paper": "The signatures were found by the published search for extreme points.",
}


def solve(
    samples: Samples,
    analysis: Analysis,
    n: int,
    settings: CamnsSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> sampled.Solution:
    found = SignatureSearch(samples, analysis, n, rng, _forwards(progress)).by(settings.way)
    finding = f"The corners were found {MANNERS[found.way]}, {found.reason}."
    way = Check("Way", "warning" if found.advice else "good", finding, found.advice)
    model = sampled.non_negative_model(found.signatures, samples, found.weights)
    return sampled.Solution(model, WAYS[found.way].lower(), ACCOUNTS[found.way], (way,))


fit, adopt = partial(sampled.fit, solve), sampled.adopt


def _forwards(progress: Progress) -> Progress:
    """The search may try one way after another, and the bar must not run back."""
    farthest = 0.0

    def report(share: float, step: str) -> None:
        nonlocal farthest
        farthest = max(farthest, share)
        progress(farthest, step)

    return report
