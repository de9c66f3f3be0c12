"""Kernel and linear MCCA as separation methods. The fitting code is imported on first use."""

from typing import ClassVar

from bss_gui.core.fit import Candidate, Fit
from bss_gui.core.model import Model
from bss_gui.core.settings import build
from bss_gui.methods.mcca.settings import KernelMccaSettings, MccaSettings
from bss_gui.methods.method import STANDARDISED, Method, Problem
from bss_gui.methods.models.affine import AffineModel
from bss_gui.methods.models.kernel import KernelModel


class _Mcca(Method):
    citations = (
        "H.-G. Yu, G.-M. Huang and J. Gao. Nonlinear blind source separation using kernel "
        "multi-set canonical correlation analysis. International Journal of Computer Network and "
        "Information Security 2(1), 2010.",
    )
    scaling = STANDARDISED
    settings: ClassVar[type[MccaSettings]]
    libraries = ("bss_gui.methods.mcca.fitting", "scipy.fft", "scipy.spatial", "scipy.optimize")

    def fit(self, problem: Problem) -> Fit:
        from bss_gui.methods.mcca import fitting

        return fitting.fit(problem, build(self.settings, problem.settings))

    def assess(self, problem: Problem, model: Model, candidate: Candidate | None = None) -> Fit:
        from bss_gui.methods.mcca import fitting

        return fitting.assess(problem, build(self.settings, problem.settings), model, candidate)


class KernelMcca(_Mcca):
    label = "Kernel MCCA"
    help = "For sources that differ in rhythm or texture, even if the mixing is not linear."
    description = "kernel multi-set canonical correlation analysis (MCCA) [1]"
    models = (AffineModel, KernelModel)
    settings = KernelMccaSettings

    def label_for(self, fit: Fit) -> str:
        return self.label if fit.model.mixing is None else f"{self.label} (linear result)"

    def description_for(self, fit: Fit) -> str:
        if fit.model.mixing is None:
            return self.description
        return (
            f"{self.description}. The result is linear: the model that was kept is an unmixing "
            "matrix, and no kernel was applied to obtain these sources"
        )


class LinearMcca(_Mcca):
    label = "Linear MCCA"
    help = "For sources that differ in rhythm or texture and are mixed linearly: EEG, ECG, sound."
    description = "linear multi-set canonical correlation analysis (MCCA) [1]"
    models = (AffineModel,)
    settings = MccaSettings
