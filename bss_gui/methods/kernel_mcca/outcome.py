"""What an MCCA fit keeps, so that another candidate or other components can be chosen later."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.fit import Fit
from bss_gui.methods.kernel_mcca.models import KernelModel, LinearModel


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    model: LinearModel | KernelModel
    dependence: float  # Between its sources. It ranks the candidates of one fit: lower is better.
    folds: bool = False  # It sends different mixtures to the same sources, so it is ruled out.


@dataclass(frozen=True, eq=False, kw_only=True)
class MccaFit(Fit):
    candidates: tuple[Candidate, ...] = ()
    chosen: int | None = None  # The candidate that is the model, if any is.
    components: LinearModel | KernelModel | None = None  # All that the diagonalisation gave.
    structure: np.ndarray | None = None  # Each component's RMS autocorrelation over the lags.
    picked: tuple[int, ...] = ()  # The components taken as sources.
    feature_spectrum: np.ndarray | None = None  # Singular values of the features, from 1 down.
