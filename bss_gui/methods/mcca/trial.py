"""A model that the search tried, with all that the choice among them needs to know."""

from dataclasses import dataclass

from bss_gui.methods.mcca.features import FeatureSpace
from bss_gui.methods.models.affine import AffineModel
from bss_gui.methods.models.kernel import KernelModel

REFINED = ", refined"  # Ends the name of each candidate that is.


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    model: AffineModel | KernelModel
    freedom: int  # 0 for linear models, and higher for each more flexible family.
    dependence: float  # Between its sources. It ranks the candidates of one fit: lower is better.
    folds: bool = False  # It sends different mixtures to the same sources.
    worst_pair: float = 0.0  # The largest part of the dependence that two sources make.
    space: FeatureSpace | None = None  # That of a nonlinear model.
    overfits: bool = False  # It does not beat the linear model on samples that were held out.

    @property
    def refined(self) -> bool:
        return self.name.endswith(REFINED)

    @property
    def ruled_out(self) -> bool:
        return self.folds or self.overfits
