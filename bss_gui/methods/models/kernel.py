"""Sources that are nonlinear functions of the channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.models.affine import AffineMap, cached_runs
from bss_gui.methods.models.kernel_functions import Kernel


@dataclass(frozen=True, eq=False)
class KernelModel:
    """Weighted sums of the whitened mixtures and their kernel features, each through a curve."""

    tag: ClassVar[str] = "kernel"
    gives_amounts: ClassVar[bool] = False

    whitening: AffineMap
    kernel: Kernel
    weights: np.ndarray  # (sources, n + features)
    offsets: np.ndarray  # (sources,)
    curves: np.ndarray | None = None  # (sources, 2, knots): the sums, and what they become.

    @property
    def n_sources(self) -> int:
        return len(self.weights)

    @property
    def n_channels(self) -> int:
        return len(self.whitening.mean)

    @property
    def mixing(self) -> None:
        return None

    def apply(self, samples: np.ndarray) -> np.ndarray:
        sources = np.empty((self.n_sources, samples.shape[1]), np.float32)
        for run in cached_runs(samples.shape[1], 4 * self.n_channels):
            sources[:, run] = self.from_white(self.whitening(samples[:, run].astype(float)))
        return sources

    def sums(self, u: np.ndarray) -> np.ndarray:
        """The sources before their curves, for whitened mixtures."""
        sums = self.weights[:, : len(u)] @ u + self.offsets[:, None]
        for run in cached_runs(u.shape[1], self.weights.shape[1]):
            sums[:, run] += self.weights[:, len(u) :] @ self.kernel.values(u[:, run])
        return sums

    def from_white(self, u: np.ndarray) -> np.ndarray:
        sums = self.sums(u)
        if self.curves is not None:
            for row, curve in zip(sums, self.curves, strict=True):
                row[:] = np.interp(row, *curve)
        return sums

    def jacobians(self, u: np.ndarray) -> np.ndarray:
        """The derivatives (sources, n, k) of the sums, before their curves."""
        curved = self.weights[:, len(u) :] @ self.kernel.slopes(u)
        return curved.transpose(1, 0, 2) + self.weights[:, : len(u), None]

    def rebuild(self, sources: np.ndarray) -> np.ndarray:
        raise BssError("A nonlinear model cannot be run backwards. Choose a linear one.")

    def with_mixing(self, mixing: np.ndarray) -> "KernelModel":
        raise BssError("A nonlinear model has no signatures to change. Choose a linear one.")

    def with_sources(self, order: Sequence[int]) -> "KernelModel":
        sources = list(order)
        curves = None if self.curves is None else self.curves[sources]
        return replace(
            self, weights=self.weights[sources], offsets=self.offsets[sources], curves=curves
        )
