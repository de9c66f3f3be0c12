"""Kernel and linear MCCA, as the registry lists them."""

from dataclasses import replace

from bss_gui.methods.mcca.settings import KernelMccaSettings, MccaSettings
from bss_gui.methods.method import STANDARDISED, Method
from bss_gui.methods.models.affine import AffineModel
from bss_gui.methods.models.kernel import KernelModel

KERNEL_MCCA = Method(
    label="Kernel MCCA",
    help="For sources that differ in rhythm or texture, even if the mixing is not linear.",
    description="kernel multi-set canonical correlation analysis (MCCA) [1]",
    citations=(
        "H.-G. Yu, G.-M. Huang and J. Gao. Nonlinear blind source separation using kernel "
        "multi-set canonical correlation analysis. International Journal of Computer Network and "
        "Information Security 2(1), 2010.",
    ),
    scaling=STANDARDISED,
    models=(AffineModel, KernelModel),
    settings=KernelMccaSettings,
    module="bss_gui.methods.mcca.fitting",
    libraries=("scipy.fft", "scipy.spatial", "scipy.optimize"),
)
LINEAR_MCCA = replace(
    KERNEL_MCCA,
    label="Linear MCCA",
    help="For sources that differ in rhythm or texture and are mixed linearly: EEG, ECG, sound.",
    description="linear multi-set canonical correlation analysis (MCCA) [1]",
    models=(AffineModel,),
    settings=MccaSettings,
)
