"""The maps from mixtures to sources that a fit can return."""

from dataclasses import dataclass, replace

import numpy as np

from bss_gui.methods.models.kernel_functions import Kernel

CACHED_VALUES = 1 << 16


@dataclass(frozen=True, eq=False)
class Projection:
    """`matrix @ (samples − mean)`"""

    mean: np.ndarray  # (channels,)
    matrix: np.ndarray  # (n, channels)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Samples that are NaN or infinite in a channel that is used count as the mean."""
        used = self.matrix.any(0)
        picked = samples if used.all() else samples[used]
        with np.errstate(invalid="ignore", over="ignore"):
            rows = self.matrix[:, used] @ (picked - self.mean[used, None])
        if not (finite := np.isfinite(rows)).all():
            rows[:, ~finite.all(0)] = 0
        return rows


@dataclass(frozen=True, eq=False)
class AffineModel:
    unmixing: Projection
    signatures: np.ndarray  # (channels, n), for mixtures less their mean.

    @property
    def n_sources(self) -> int:
        return self.signatures.shape[1]

    @property
    def n_channels(self) -> int:
        return len(self.signatures)

    @property
    def mixing(self) -> np.ndarray:
        return self.signatures

    def apply(self, samples: np.ndarray) -> np.ndarray:
        sources = np.empty((self.n_sources, samples.shape[1]), np.float32)
        for run in _runs(samples.shape[1], self.n_channels):
            sources[:, run] = self.unmixing(samples[:, run])
        return sources


@dataclass(frozen=True, eq=False)
class KernelModel:
    """Weighted sums of the whitened mixtures and their kernel features, each through a curve."""

    whitening: Projection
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
        for run in _runs(samples.shape[1], 4 * self.n_channels):
            sources[:, run] = self.from_white(self.whitening(samples[:, run]))
        return sources

    def from_white(self, u: np.ndarray) -> np.ndarray:
        sums = self.weights[:, : len(u)] @ u + self.offsets[:, None]
        for run in _runs(u.shape[1], self.weights.shape[1]):
            sums[:, run] += self.weights[:, len(u) :] @ self.kernel.values(u[:, run])
        if self.curves is not None:
            for row, curve in zip(sums, self.curves, strict=True):
                row[:] = np.interp(row, *curve)
        return sums

    def jacobians(self, u: np.ndarray) -> np.ndarray:
        """The derivatives (sources, n, k) of the sums, before their curves."""
        curved = self.weights[:, len(u) :] @ self.kernel.slopes(u)
        return curved.transpose(1, 0, 2) + self.weights[:, : len(u), None]

    def only(self, sources: np.ndarray | list[int]) -> "KernelModel":
        curves = None if self.curves is None else self.curves[sources]
        return replace(
            self, weights=self.weights[sources], offsets=self.offsets[sources], curves=curves
        )


def _runs(count: int, rows: int) -> list[slice]:
    size = max(CACHED_VALUES // rows, 256)
    return [slice(start, start + size) for start in range(0, count, size)]
