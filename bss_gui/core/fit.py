"""What a method hands back: a small model, and what it learnt about the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.model import Model


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that the fit tried, which the user may choose instead."""

    name: str
    model: Model
    score: float  # It ranks the candidates of one fit: lower is better.
    ruled_out: bool = False  # The automatic choice passes it over, whatever its score.


@dataclass(frozen=True, eq=False)
class KernelComponents:
    """All that the diagonalisation of a kernel space gave, the most autocorrelated first."""

    model: Model
    structure: np.ndarray  # Each one's RMS autocorrelation over the lags.
    picked: tuple[int, ...]  # The blind choice of sources among them.
    feature_spectrum: np.ndarray  # Singular values of the kernel features, from 1 down.


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    model: Model
    summary: str  # A few words on how the model was found. It is only ever shown.
    account: str = ""  # The same for a paper's methods paragraph, where it departs from the papers.
    spectrum: np.ndarray  # Singular values of the fitted samples, the largest first and as 1.
    foreground: np.ndarray | None = None  # Boolean, on the grid: where the fit looked. None is all.
    defining_samples: tuple[np.ndarray, ...] = ()  # For each source, its purest flat positions.
    checks: tuple[Check, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    chosen: int | None = None  # The candidate that the fit chose.
    components: KernelComponents | None = None

    def reordered(self, order: Sequence[int]) -> "Fit":
        """The same fit, whose source i was source `order[i]`."""
        return replace(
            self,
            model=self.model.with_sources(order),
            defining_samples=tuple(
                self.defining_samples[i] for i in order if self.defining_samples
            ),
            checks=tuple(check.reordered(order) for check in self.checks),
        )


@dataclass(frozen=True, eq=False)
class Repeatability:
    """How the signatures move when the samples and the mask are varied."""

    low: np.ndarray  # (channels, n), like the mixing matrix.
    high: np.ndarray
    check: Check
