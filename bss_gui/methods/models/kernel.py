"""The nonlinear model of kernel multi-set canonical correlation analysis, and its kernels.

Throughout, `u` (n, k) is k samples of the n whitened principal components of the mixtures.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.models.affine import AffineMap, cache_sized_slices


@dataclass(frozen=True, eq=False)
class Kernel:
    """A set of nonlinear features. With x = `directions[j] @ u + offsets[j]`, feature j is:

    - exp(x − `parameter` |u|² / 2) for the kind "gaussian";
    - x to the power of `parameter` for "polynomial";
    - √(1 + x²), a smoothed absolute value, for "additive". Each x then depends on one channel, so
      a weighted sum of the features is an additive model of the channels.
    """

    kind: str
    directions: np.ndarray  # (features, n)
    offsets: np.ndarray
    parameter: float = 0.0  # The Gaussian's 1 / width², or the polynomial's degree.

    def values(self, u: np.ndarray) -> np.ndarray:
        """The features (features, k) of whitened mixtures `u` (n, k)."""
        x = self._arguments(u)
        if self.kind == "gaussian":
            # The lower limit avoids subnormal numbers, which are very slow.
            return np.exp(x.clip(-60, 0, out=x), out=x)
        if self.kind == "polynomial":
            return x ** int(self.parameter)
        x *= x
        x += 1
        return np.sqrt(x, out=x)

    def derivatives(self, u: np.ndarray) -> np.ndarray:
        """The derivatives of the features along each mixture, as (n, features, k)."""
        directions = self.directions.T[:, :, None]
        if self.kind == "gaussian":
            return self.values(u) * (directions - self.parameter * u[:, None])
        x = self._arguments(u)
        if self.kind == "polynomial":
            return directions * (self.parameter * x ** int(self.parameter - 1))
        return directions * (x / self.values(u))

    def _arguments(self, u: np.ndarray) -> np.ndarray:
        terms, weights = [u, np.ones_like(u[:1])], [self.directions, self.offsets[:, None]]
        if self.kind == "gaussian":
            terms.append((u * u).sum(0, keepdims=True))
            weights.append(np.full((len(self.offsets), 1), -self.parameter / 2))
        return np.hstack(weights) @ np.vstack(terms)


def gaussian_kernel(centres: np.ndarray, width: float) -> Kernel:
    """exp(−|u − v|² / 2 width²) for each centre v of (features, n)."""
    sharpness = width**-2
    return Kernel("gaussian", sharpness * centres, -sharpness * (centres**2).sum(1) / 2, sharpness)


def polynomial_kernel(centres: np.ndarray, width: float, degree: int) -> Kernel:
    """(1 + u·v / (degree × width²))^degree, scaled to match the Gaussian's width at any degree."""
    return Kernel("polynomial", centres / (degree * width**2), np.ones(len(centres)), degree)


@dataclass(frozen=True, eq=False)
class KernelModel:
    """Each source is a weighted sum of the whitened mixtures and their kernel features.

    Independence determines a source only up to a monotonic transformation, so the sum may then
    pass through a lookup table that chooses one. `core.model.Model` documents the shared members.
    """

    tag: ClassVar[str] = "kernel"
    gives_abundances: ClassVar[bool] = False
    gives_memberships: ClassVar[bool] = False

    whitening: AffineMap
    kernel: Kernel
    weights: np.ndarray  # (sources, n + features)
    offsets: np.ndarray  # (sources,)
    lookup_tables: np.ndarray | None = None  # (sources, 2, knots): their inputs and outputs.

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
        """A sample with a missing value gets the sources of the mean mixture."""
        sources = np.empty((self.n_sources, samples.shape[1]), np.float32)
        # The blocks are a quarter of the cache's size, since each is copied several times.
        for block in cache_sized_slices(samples.shape[1], 4 * self.n_channels):
            sources[:, block] = self.apply_whitened(self.whitening(samples[:, block].astype(float)))
        return sources

    def weighted_sums(self, u: np.ndarray) -> np.ndarray:
        """The sources before their lookup tables, for whitened mixtures `u` (n, k)."""
        sums = self.weights[:, : len(u)] @ u + self.offsets[:, None]
        for block in cache_sized_slices(u.shape[1], self.weights.shape[1]):
            sums[:, block] += self.weights[:, len(u) :] @ self.kernel.values(u[:, block])
        return sums

    def apply_whitened(self, u: np.ndarray) -> np.ndarray:
        sums = self.weighted_sums(u)
        if self.lookup_tables is not None:
            for row, table in zip(sums, self.lookup_tables, strict=True):
                row[:] = np.interp(row, *table)
        return sums

    def jacobians(self, u: np.ndarray) -> np.ndarray:
        """The derivatives (sources, n, k) of `weighted_sums` with respect to `u`."""
        nonlinear = self.weights[:, len(u) :] @ self.kernel.derivatives(u)
        return nonlinear.transpose(1, 0, 2) + self.weights[:, : len(u), None]

    def rebuild(self, sources: np.ndarray) -> np.ndarray:
        raise BssError(
            "A nonlinear model cannot be inverted to reconstruct the channels. Choose a linear one."
        )

    def with_mixing(self, mixing: np.ndarray) -> "KernelModel":
        raise BssError("A nonlinear model has no signatures to change. Choose a linear one.")

    def with_sources(self, order: Sequence[int]) -> "KernelModel":
        sources = list(order)
        lookup_tables = None if self.lookup_tables is None else self.lookup_tables[sources]
        return replace(
            self,
            weights=self.weights[sources],
            offsets=self.offsets[sources],
            lookup_tables=lookup_tables,
        )
