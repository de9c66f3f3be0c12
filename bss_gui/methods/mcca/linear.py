"""Linear MCCA and its refinement, as rows that take the whitened mixtures to the sources."""

import numpy as np

from bss_gui.methods.mcca.diagonalise import joint_diagonaliser, lagged_covariances
from bss_gui.methods.mcca.likelihood import linear_likelihood
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.refinement import FreeForm, refine

SWEEPS = 30
MANY_SOURCES = 24
FEWEST_REFINED_SAMPLES = 24_576
REFINED_VALUES = 1 << 19


def linear_rotation(mixtures: Mixtures) -> np.ndarray:
    layout = mixtures.layout
    lagged = lagged_covariances(mixtures.white, layout, layout.offsets())
    return joint_diagonaliser(lagged, SWEEPS)


def refined_rows(mixtures: Mixtures, rotation: np.ndarray, share: float = 1) -> np.ndarray:
    """`share` is that of the usual number of samples."""
    # Each step costs n² a sample, so many sources get fewer samples and fewer rounds.
    n = len(rotation)
    some = mixtures.first(int(share * max(REFINED_VALUES // n, FEWEST_REFINED_SAMPLES)))
    likelihood = linear_likelihood(some.white, some.layout)
    return refine(likelihood, FreeForm(rotation), briefly=n > MANY_SOURCES)
