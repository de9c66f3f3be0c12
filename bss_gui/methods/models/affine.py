"""The affine `core.model.Model`, whose sources are weighted sums of the centred channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

CACHED_VALUES = 1 << 16  # An array of this many values stays in the CPU cache.
MIN_BLOCK_COLUMNS = 256
RIDGE = 1e-6  # With more channels than sources, the modelled channel correlations are singular.


@dataclass(frozen=True, eq=False)
class AffineMap:
    """The map `matrix @ (samples − mean)`."""

    mean: np.ndarray  # (channels,)
    matrix: np.ndarray  # (n, channels)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Map samples (channels, k). One that is not finite in a channel in use gives zeros."""
        used = self.matrix.any(0)
        inputs = samples if used.all() else samples[used]
        dtype = np.result_type(samples, np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            centred = inputs - self.mean[used, None].astype(dtype)
            rows = self.matrix[:, used].astype(dtype) @ centred
        if not (finite := np.isfinite(rows)).all():
            rows[:, ~finite.all(0)] = 0
        return rows


@dataclass(frozen=True, eq=False)
class AffineModel:
    tag: ClassVar[str] = "affine"
    gives_abundances: ClassVar[bool] = False
    gives_memberships: ClassVar[bool] = False

    unmixing: AffineMap
    signatures: np.ndarray  # (channels, n): the mixing matrix of the centred channels.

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
        samples = self._impute_missing(samples)
        sources = np.empty((self.n_sources, samples.shape[1]), np.float32)
        for block in cache_sized_slices(samples.shape[1], self.n_channels):
            sources[:, block] = self.unmixing(samples[:, block])
        return sources

    def rebuild(self, sources: np.ndarray) -> np.ndarray:
        return self.signatures @ sources + self.unmixing.mean[:, None]

    def with_sources(self, order: Sequence[int]) -> "AffineModel":
        unmixing = replace(self.unmixing, matrix=self.unmixing.matrix[list(order)])
        return AffineModel(unmixing, self.signatures[:, list(order)])

    def with_mixing(self, mixing: np.ndarray) -> "AffineModel":
        return AffineModel(replace(self.unmixing, matrix=np.linalg.pinv(mixing)), mixing)

    def _impute_missing(self, samples: np.ndarray) -> np.ndarray:
        """Impute missing values by regression on the other channels.

        Otherwise a gap in one electrode would zero all the sources there. The sources are taken to
        be uncorrelated and of unit variance, so the channels' covariance follows from the
        signatures.
        """
        used = self.unmixing.matrix.any(0)
        if (known := np.isfinite(samples)).all():
            return samples
        gaps = np.flatnonzero(~known[used].all(0) & known[used].any(0))
        samples, mean = samples.copy(), self.unmixing.mean[:, None]
        deviations = np.linalg.norm(self.signatures, axis=1, keepdims=True).clip(1e-300)
        loadings = self.signatures / deviations
        correlations = loadings @ loadings.T + RIDGE * np.eye(len(loadings))
        # Samples that lack the same channels share one regression.
        _, patterns, counts = np.unique(
            np.packbits(known[:, gaps], 0), axis=1, return_inverse=True, return_counts=True
        )
        for columns in np.split(gaps[patterns.argsort()], counts.cumsum())[:-1]:
            present, missing = used & known[:, columns[0]], used & ~known[:, columns[0]]
            weights = np.linalg.solve(
                correlations[present][:, present], correlations[present][:, missing]
            )
            scores = (samples[np.ix_(present, columns)] - mean[present]) / deviations[present]
            samples[np.ix_(missing, columns)] = mean[missing] + deviations[missing] * (
                weights.T @ scores
            )
        return samples


def cache_sized_slices(count: int, rows: int) -> list[slice]:
    """Slices of `count` columns, short enough that `rows` rows of each fit in the CPU cache."""
    size = max(CACHED_VALUES // rows, MIN_BLOCK_COLUMNS)
    return [slice(start, start + size) for start in range(0, count, size)]
