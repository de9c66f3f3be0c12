"""The linear mixing `core.model.Model`: signatures (endmembers) with non-negative abundances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from bss_gui.methods.models.nnls import projector

# Singular values of the signatures are raised to this fraction of the largest. That prevents
# overflow when the user edits one signature until it equals another.
SMALLEST_SINGULAR_VALUE = 1e-7
# Samples with missing values are solved in batches of about this many matrix entries.
GAP_VALUES = 1 << 20
# Saturated values keep this small weight, so that they settle what the other channels cannot.
SATURATED_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class NonNegativeModel:
    tag: ClassVar[str] = "non-negative"
    gives_abundances: ClassVar[bool] = True
    gives_memberships: ClassVar[bool] = False

    mixing: np.ndarray  # (channels, n)
    # (channels,): the inverse of each channel's noise level, if those differ.
    weights: np.ndarray | None = None
    saturation_level: float | None = None  # A value that equals this exactly is saturated.

    def __post_init__(self) -> None:
        object.__setattr__(self, "mixing", np.array(self.mixing, float))

    @property
    def n_sources(self) -> int:
        return self.mixing.shape[1]

    @property
    def n_channels(self) -> int:
        return len(self.mixing)

    def apply(self, samples: np.ndarray) -> np.ndarray:
        """The non-negative least-squares sources (n, k) of samples (channels, k)."""
        return self.non_negative(self.unconstrained(samples))

    def rebuild(self, sources: np.ndarray) -> np.ndarray:
        return self.mixing @ sources

    def with_sources(self, order: Sequence[int]) -> "NonNegativeModel":
        return self.with_mixing(self.mixing[:, list(order)])

    def with_mixing(self, mixing: np.ndarray) -> "NonNegativeModel":
        return replace(self, mixing=mixing)

    def unconstrained(self, samples: np.ndarray) -> np.ndarray:
        """Weighted least-squares abundances (n, k), ignoring missing or saturated values."""
        rows, unmixing, _ = self._solver
        samples = samples[rows]
        with np.errstate(invalid="ignore", over="ignore"):
            abundances = unmixing.astype(np.result_type(samples, np.float32)) @ samples
        valid = np.isfinite(abundances[0])
        if self.saturation_level is not None:
            valid &= samples.max(0) != samples.dtype.type(self.saturation_level)
        if not valid.all():
            incomplete = np.flatnonzero(~valid)
            n_batches = len(incomplete) * unmixing.size // GAP_VALUES + 1
            for columns in np.array_split(incomplete, n_batches):
                abundances[:, columns] = self._solve_with_gaps(samples[:, columns])
        return abundances

    def non_negative(self, unconstrained: np.ndarray) -> np.ndarray:
        """Project unconstrained abundances to the non-negative ones with the nearest mixture."""
        return self._solver[2](unconstrained)

    @cached_property
    def weighted(self) -> np.ndarray:
        """The signatures, in units where all channels have the same noise."""
        return self.mixing if self.weights is None else self.mixing * self.weights[:, None]

    @cached_property
    def _solver(self) -> tuple[slice | np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The channels in use, their least-squares unmixing matrix, and the NNLS projection."""
        left, singular_values, right = np.linalg.svd(self.weighted, full_matrices=False)
        floor = SMALLEST_SINGULAR_VALUE * (singular_values[0] or 1)
        covariance_root = right.T / np.maximum(singular_values, floor)
        unmixing = covariance_root @ left.T * (1 if self.weights is None else self.weights)
        # A channel that is zero in every signature is skipped, since it may contain NaN.
        used = self.mixing.any(1)
        rows = slice(None) if used.all() or not used.any() else np.flatnonzero(used)
        return rows, unmixing[:, rows], projector(covariance_root @ covariance_root.T)

    def _solve_with_gaps(self, samples: np.ndarray) -> np.ndarray:
        """Solve samples with missing or saturated values, each with its own channel weights."""
        rows = self._solver[0]
        abundances = np.zeros((self.n_sources, samples.shape[1]))
        finite = np.isfinite(samples)
        present = np.flatnonzero(finite.any(0))
        samples, weights = samples[:, present], finite[:, present].astype(float)
        if self.saturation_level is not None:
            weights[samples == samples.dtype.type(self.saturation_level)] = SATURATED_WEIGHT
        if self.weights is not None:
            weights *= self.weights[rows, None] ** 2
        mixing = self.mixing[rows]
        weighted = weights.T[:, None, :] * mixing.T
        # The small ridge keeps a sample solvable if it has fewer valid channels than sources.
        grams = weighted @ mixing + 1e-8 * (np.vdot(mixing, mixing) or 1) * np.eye(self.n_sources)
        finite_samples = np.nan_to_num(samples.T[:, :, None], posinf=0, neginf=0)
        abundances[:, present] = np.linalg.solve(grams, weighted @ finite_samples)[..., 0].T
        return abundances
