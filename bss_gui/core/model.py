"""The interface of a fitted model, which is all that code outside `methods` may rely on."""

from collections.abc import Sequence
from typing import ClassVar, Protocol, Self

import numpy as np


class Model(Protocol):
    """A small, immutable map from mixtures to sources."""

    tag: ClassVar[str]  # Names the model's class in saved files, so it must never change.
    gives_abundances: ClassVar[bool]  # The sources are non-negative parts of the signal.
    gives_memberships: ClassVar[bool]  # The sources are class probabilities, which sum to 1.

    @property
    def n_sources(self) -> int: ...

    @property
    def n_channels(self) -> int: ...

    @property
    def mixing(self) -> np.ndarray | None:
        """The signatures as (channels, n), or None if the model is nonlinear."""

    def apply(self, samples: np.ndarray) -> np.ndarray:
        """Sources (n, k) in float32 for calibrated samples (channels, k)."""

    def rebuild(self, sources: np.ndarray) -> np.ndarray:
        """Predict samples (channels, k) from sources (n, k), or raise `BssError` if nonlinear."""

    def with_sources(self, order: Sequence[int]) -> Self:
        """The model that gives these sources, counted from 0, in this order."""

    def with_mixing(self, mixing: np.ndarray) -> Self:
        """The same model with other signatures. A nonlinear model raises `BssError`."""
