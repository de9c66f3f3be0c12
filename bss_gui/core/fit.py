"""What a method hands back: a small model, and what it learnt about the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.model import Model

# The mean correlation of a map that repeats with those of refits to half the data. Whole runs,
# which average such refits, then agree at about 0.95 or more.
REPEATS = 0.9
PURE = 0.8  # A sample is pure if one source gives this share of its signal.


@dataclass(frozen=True, eq=False)
class Repeatability:
    """How far a result moves when it is fitted again to other samples."""

    low: np.ndarray | None  # (channels, n): a band around the signatures, if there are any.
    high: np.ndarray | None
    check: Check
    correlations: np.ndarray | None = None  # (n,): of each map with those of the refits.

    @property
    def repeats(self) -> np.ndarray | None:
        """For each source, whether it repeats."""
        return None if self.correlations is None else self.correlations >= REPEATS

    def reordered(self, order: Sequence[int]) -> "Repeatability":
        low, high, correlations = (
            _picked(each, order) for each in (self.low, self.high, self.correlations)
        )
        return Repeatability(low, high, self.check.reordered(order), correlations)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that the fit tried, which the user may choose instead."""

    name: str
    model: Model
    score: float  # It ranks the candidates of one fit: lower is better.
    ruled_out: bool = False  # The automatic choice passes it over, whatever its score.
    remark: str = ""  # A few words on why.
    repeatability: Repeatability | None = None
    account: str = ""  # As in `Fit`, if it differs between the candidates.
    is_measured: bool = False  # Its signatures are curves of samples, and so pure by definition.

    @property
    def checks(self) -> tuple[Check, ...]:
        """What the choice among the candidates found out about this one."""
        if self.repeatability:
            return (self.repeatability.check,)
        finding = f"The automatic choice passed this result over: {self.remark.rstrip('.')}."
        return (Check("Candidate", "warning", finding),) if self.remark else ()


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
    repeatability: Repeatability | None = None  # None if the model was given.
    purities: np.ndarray | None = None  # (n,): each source's share of its purest samples' signal.
    patterned_residual: bool = False  # What the sources leave over is more than noise.
    held: tuple[int, ...] = ()  # The sources whose signatures were given, in the order given.

    @property
    def has_pure_samples(self) -> np.ndarray | None:
        """For each source, whether some samples hold little else."""
        return None if self.purities is None else self.purities >= PURE

    def reordered(self, order: Sequence[int]) -> "Fit":
        """The same fit, whose source i was source `order[i]`."""
        return replace(
            self,
            model=self.model.with_sources(order),
            defining_samples=tuple(
                self.defining_samples[i] for i in order if self.defining_samples
            ),
            checks=tuple(check.reordered(order) for check in self.checks),
            repeatability=self.repeatability and self.repeatability.reordered(order),
            purities=_picked(self.purities, order),
            held=tuple(list(order).index(source) for source in self.held),
        )


def _picked(per_source: np.ndarray | None, order: Sequence[int]) -> np.ndarray | None:
    return None if per_source is None else per_source[..., list(order)]
