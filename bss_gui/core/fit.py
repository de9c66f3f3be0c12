"""The outcome of fitting a method: the model, its diagnostics and the other candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.model import Model

# A source is reproducible if its map has this mean correlation with the maps of split-half refits.
# Whole runs, which average such refits, then agree at about 0.95 or more.
MIN_REPRODUCIBILITY = 0.9
MIN_PURITY = 0.8  # A sample counts as pure if one source gives this fraction of its signal.


@dataclass(frozen=True, eq=False)
class Repeatability:
    """Split-half reproducibility: how much a result changes when refitted to half the samples."""

    # (channels, n): the range of the signatures over the refits. None for a nonlinear model.
    low: np.ndarray | None
    high: np.ndarray | None
    check: Check
    correlations: np.ndarray | None = None  # (n,): each map's mean correlation with the refits.

    @property
    def is_reproducible(self) -> np.ndarray | None:
        """Boolean (n,), or None if the correlations were not recorded."""
        return None if self.correlations is None else self.correlations >= MIN_REPRODUCIBILITY

    def reordered(self, order: Sequence[int]) -> "Repeatability":
        low, high, correlations = (
            _select(each, order) for each in (self.low, self.high, self.correlations)
        )
        return Repeatability(low, high, self.check.reordered(order), correlations)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that the fit tried, which the user may choose instead."""

    name: str  # For display only.
    model: Model
    score: float  # Lower is better. Scores are comparable only within one fit.
    is_rejected: bool = False  # Model selection rejected it, whatever its score.
    rejection_reason: str = ""
    repeatability: Repeatability | None = None  # None unless it was refitted to half the samples.
    description: str = ""  # Replaces `Fit.description` when this candidate is used.
    is_measured: bool = False  # The signatures are mean curves of samples, so pure by definition.
    key: str = ""  # Identifies it within its fit, and does not change when `name` is reworded.
    refined: bool = False  # A maximum-likelihood step followed the canonical correlation analysis.

    @property
    def checks(self) -> tuple[Check, ...]:
        """What model selection found out about this candidate."""
        if self.repeatability:
            return (self.repeatability.check,)
        finding = f"Model selection rejected this result. {self.rejection_reason}"
        return (Check("Candidate", "warning", finding),) if self.rejection_reason else ()


@dataclass(frozen=True, eq=False)
class KernelComponents:
    """Every component of a jointly diagonalised kernel space, the most autocorrelated first."""

    model: Model
    autocorrelations: np.ndarray  # Each component's RMS autocorrelation over the lags.
    selected: tuple[int, ...]  # The components that were selected automatically as sources.
    feature_spectrum: np.ndarray  # Singular values of the kernel features, relative to the largest.


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """A fitted model with n sources, and what the fit found out about the data."""

    model: Model
    summary: str  # A few words on how the model was found, for display only.
    description: str = ""  # Sentences for the report, on any departure from the cited papers.
    spectrum: np.ndarray  # Singular values of the fitted samples, relative to the largest.
    foreground: np.ndarray | None = None  # Boolean on the grid: what was sampled. None means all.
    defining_samples: tuple[np.ndarray, ...] = ()  # Flat indices of each source's purest samples.
    checks: tuple[Check, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    chosen: int | None = None  # The index of the candidate that model selection chose.
    candidate_key: str = ""  # The candidate that `model` is, which the user may have changed.
    components: KernelComponents | None = None  # Only kernel methods have them.
    repeatability: Repeatability | None = None  # None if the model was given and not fitted.
    purities: np.ndarray | None = None  # (n,): each source's abundance in its purest samples.
    patterned_residual: bool = False  # The residual has spatial structure, so is not just noise.
    known_sources: tuple[int, ...] = ()  # The source of each signature that the user supplied.
    # For each source, a phrase such as "bright on FLAIR, dark on T1w", if the method gives one.
    source_descriptions: tuple[str, ...] = ()
    used_noise_weights: bool = False  # The fit weighted the channels by `Corrections.weights`.

    @property
    def candidate(self) -> Candidate | None:
        """The candidate in use, or None if there are none or the model was adjusted by hand."""
        matches = (each for each in self.candidates if each.key == self.candidate_key)
        return next(matches, None) if self.candidate_key else None

    @property
    def has_pure_samples(self) -> np.ndarray | None:
        """Boolean (n,): whether each source has samples that contain little else."""
        return None if self.purities is None else self.purities >= MIN_PURITY

    def reordered(self, order: Sequence[int]) -> "Fit":
        """The same fit with its sources permuted, so that new source i is old source `order[i]`."""
        return replace(
            self,
            model=self.model.with_sources(order),
            defining_samples=tuple(
                self.defining_samples[i] for i in order if self.defining_samples
            ),
            checks=tuple(check.reordered(order) for check in self.checks),
            repeatability=self.repeatability and self.repeatability.reordered(order),
            source_descriptions=tuple(
                self.source_descriptions[i] for i in order if self.source_descriptions
            ),
            purities=_select(self.purities, order),
            known_sources=tuple(list(order).index(source) for source in self.known_sources),
        )


def _select(per_source: np.ndarray | None, order: Sequence[int]) -> np.ndarray | None:
    return None if per_source is None else per_source[..., list(order)]
