"""Signatures, and the non-negative maps that they give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.methods.camns.nnls import projector

SMALLEST_SINGULAR_VALUE = 1e-7  # Of the largest. A corner dragged onto another must not overflow.


@dataclass(frozen=True, eq=False)
class CamnsModel:
    mixing: np.ndarray  # (channels, n)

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
        unmixing, project = self._solver
        with np.errstate(invalid="ignore", over="ignore"):
            free = unmixing.astype(np.result_type(samples, np.float32)) @ samples
        return project(np.nan_to_num(free, copy=False, posinf=0, neginf=0))

    @cached_property
    def _solver(self) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        left, values, right = np.linalg.svd(self.mixing, full_matrices=False)
        root = right.T / np.maximum(values, SMALLEST_SINGULAR_VALUE * (values[0] or 1))
        return root @ left.T, projector(root @ root.T)
