"""What every kind of model can do. Code outside `methods` asks no more of one than this."""

from collections.abc import Sequence
from typing import ClassVar, Protocol, Self

import numpy as np


class Model(Protocol):
    """A small, immutable map from mixtures to sources."""

    tag: ClassVar[str]  # Names the kind in saved files, so it never changes.
    gives_amounts: ClassVar[bool]  # The sources are never negative, and add up to the signal.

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
        """The samples (channels, k) that sources (n, k) stand for, or a `BssError`."""

    def with_sources(self, order: Sequence[int]) -> Self:
        """The model that gives these sources, counted from 0, in this order."""

    def with_mixing(self, mixing: np.ndarray) -> Self:
        """The same kind of model with other signatures, or a `BssError`."""
