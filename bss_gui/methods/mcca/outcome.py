"""What an MCCA fit keeps, so that another candidate or other components can be chosen later."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.fit import Fit
from bss_gui.methods.models.kernel import AffineModel, KernelModel


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    model: AffineModel | KernelModel
    freedom: int  # 0 for linear models, and higher for each more flexible family.
    dependence: float  # Between its sources. It ranks the candidates of one fit: lower is better.
    folds: bool = False  # It sends different mixtures to the same sources, so it is ruled out.
    refined: bool = False
    worst_pair: float = 0.0  # The largest part of the dependence that two sources make.


@dataclass(frozen=True, eq=False)
class Components:
    """All that the diagonalisation of a kernel space gave, the most autocorrelated first."""

    model: KernelModel
    structure: np.ndarray  # Each one's RMS autocorrelation over the lags.
    picked: tuple[int, ...]  # The blind choice of sources among them.
    feature_spectrum: np.ndarray  # Singular values of the kernel features, from 1 down.


@dataclass(frozen=True, eq=False, kw_only=True)
class MccaFit(Fit):
    candidates: tuple[Candidate, ...] = ()
    chosen: int | None = None  # The candidate that the fit chose.
    components: Components | None = None
