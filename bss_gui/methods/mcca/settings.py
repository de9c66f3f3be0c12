"""The settings of linear MCCA and of kernel MCCA."""

from dataclasses import dataclass

from bss_gui.core.settings import setting

VARIANTS = {"best": "Best of all candidates", "paper": "The paper's method alone"}
KERNELS = {"gaussian": "Gaussian", "polynomial": "Polynomial"}
BASES = {"farthest": "Farthest points", "kmeans": "Clustering (k-means)", "kpca": "Kernel PCA"}


@dataclass(frozen=True)
class MccaSettings:
    lags: tuple[int, ...] | None = setting(
        None,
        "Lags",
        "The shifts, in samples or pixels, at which the sources must be uncorrelated. "
        "Automatic is 1 to 32 samples for signals and 1 to 4 pixels for images.",
        low=1,
        high=10_000,
    )


@dataclass(frozen=True)
class KernelMccaSettings(MccaSettings):
    variant: str = setting(
        "best",
        "Model",
        "Fit several linear and nonlinear models and keep the one with the most independent "
        "sources, or run the published method without refinement.",
        choices=VARIANTS,
    )
    kernel: str = setting(
        "gaussian", "Kernel", "The family of functions that undo the mixing.", choices=KERNELS
    )
    kernel_width: float | None = setting(
        None,
        "Kernel width",
        "In standard deviations of the mixtures. A narrower kernel follows stronger nonlinearity, "
        "and more noise. Automatic is 1.2 times the square root of the number of sources.",
        low=0.05,
        high=100,
    )
    kernel_degree: int = setting(
        5, "Polynomial degree", "The highest power of the polynomial kernel.", low=2, high=12
    )
    basis: str = setting(
        "farthest", "Reduced space", "How the kernel space is reduced in dimension.", choices=BASES
    )
    dimension: int | None = setting(
        None,
        "Dimension",
        "How many kernel features to keep. Automatic is 20 for each source, and at most 60.",
        low=2,
        high=200,
    )
