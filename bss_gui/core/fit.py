"""What a method hands back: a small model, and what it learnt about the data.

Models and fits are saved in recipes and projects. So they are frozen dataclasses that hold only
arrays, numbers, strings, None, tuples and other such dataclasses.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np


class Model(Protocol):
    @property
    def n_sources(self) -> int: ...

    @property
    def n_channels(self) -> int: ...

    @property
    def mixing(self) -> np.ndarray | None:
        """The signatures as (channels, n), or None if the model is nonlinear."""

    def apply(self, samples: np.ndarray) -> np.ndarray:
        """Sources (n, k) in float32 for calibrated samples (channels, k)."""


@dataclass(frozen=True)
class Check:
    """One plain sentence on how far to trust a result, with what to try next."""

    topic: str
    level: Literal["good", "note", "warning"]
    finding: str
    advice: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    model: Model
    summary: str  # A few words on how the model was found, such as "soft faces".
    spectrum: np.ndarray  # Singular values of the fitted samples, the largest first and as 1.
    foreground: np.ndarray | None = None  # Boolean, on the grid: where the fit looked. None is all.
    defining_samples: tuple[np.ndarray, ...] = ()  # For each source, its purest flat positions.
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True, eq=False)
class Repeatability:
    """How the signatures move when the samples and the mask are varied."""

    low: np.ndarray  # (channels, n), like the mixing matrix.
    high: np.ndarray
    check: Check
