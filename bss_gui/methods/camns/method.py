"""CAMNS as a separation method: its settings, its description and its entry point."""

from dataclasses import dataclass
from functools import partial

from bss_gui.core.fit import Fit
from bss_gui.core.settings import build, setting
from bss_gui.methods.assessment.spectrum import MAX_COUNT_IN_TISSUE
from bss_gui.methods.exam import is_exam
from bss_gui.methods.method import NON_NEGATIVE_LEAST_SQUARES, PEAK_OF_ONE, Problem
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.selection.fitting import SelectingMethod, select_model

# The keys are the documented values of the keyword `way`.
ALGORITHM_LABELS = {
    "auto": "Automatic",
    "pure-regions": "Clustered endmembers",
    "soft-faces": "Noise-tolerant simplex",
    "exact": "Exact simplex",
    "paper": "The paper's search",
}


@dataclass(frozen=True)
class CamnsSettings:
    way: str = setting(
        "auto",
        "Algorithm",
        "How the signatures are found. Clustered endmembers suit real scans, the noise-tolerant "
        "minimum-volume simplex suits exact linear mixtures such as dyes, and the exact simplex "
        "suits data without noise. Automatic takes the one whose assumptions hold. The paper's "
        "search finds 2 or 3 sources in data without noise.",
        choices=ALGORITHM_LABELS,
    )


class Camns(SelectingMethod):
    label = "CAMNS"
    help = "For sources that are never negative and add up: tissues, dyes, spectra."
    description = "convex analysis of mixtures of non-negative sources (CAMNS) [1, 2]"
    citations = (
        "T.-H. Chan, W.-K. Ma, C.-Y. Chi and Y. Wang. A convex analysis based criterion for "
        "blind separation of non-negative sources. IEEE International Conference on Acoustics, "
        "Speech and Signal Processing, 2007.",
        "T.-H. Chan, W.-K. Ma, C.-Y. Chi and Y. Wang. A convex analysis framework for blind "
        "separation of non-negative sources. IEEE Transactions on Signal Processing 56(10), "
        "5120–5134, 2008.",
    )
    scaling = PEAK_OF_ONE
    maps_description = NON_NEGATIVE_LEAST_SQUARES
    models = (NonNegativeModel,)
    settings = CamnsSettings
    known_signatures_as = "curves"
    libraries = (
        "bss_gui.methods.camns.proposals",
        "numpy.fft",
        "scipy.ndimage",
        "scipy.optimize",
        "scipy.sparse",
    )

    def fit(self, problem: Problem) -> Fit:
        from bss_gui.methods.camns.proposals import propose

        algorithm = build(CamnsSettings, problem.settings).way
        # The paper's search is kept exactly as published, so nothing is added to its result.
        is_extended = algorithm != "paper"
        # An exam has more tissues than contrasts, which makes every component a source.
        determined = (
            is_extended and is_exam(problem.data) and problem.data.n_channels <= MAX_COUNT_IN_TISSUE
        )
        return select_model(
            problem,
            partial(propose, algorithm),
            find_small_regions=is_extended,
            determined=determined,
        )
