"""Blind model selection among the candidates of kernel MCCA, by the dependence of their sources.

A flexible model can always make its sources look a little more independent, even when the mixing
is linear. So linear MCCA is kept unless another model is clearly better.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_gui.core.fit import Candidate
from bss_gui.methods.mcca.features import (
    FAMILIES,
    FINE,
    KERNEL,
    LINEAR,
    NARROW,
    POST_NONLINEAR,
    FeatureSpace,
)
from bss_gui.methods.models.affine import AffineModel
from bss_gui.methods.models.kernel import KernelModel

# Each family's key, which is saved in projects and must not change, and its name for display.
KEYS_AND_NAMES = {
    LINEAR: ("linear", "Linear MCCA"),
    POST_NONLINEAR: ("post-nonlinear", "Post-nonlinear"),
    KERNEL: ("kernel", "Kernel MCCA"),
    NARROW: ("slow", "Slow features"),
    FINE: ("slow-fine", "Slow features, fine kernel"),
}

HIGH_DEPENDENCE = 1.1  # Two sources with a higher dependence score are not separated.
LOW_DEPENDENCE = 0.5  # Two sources with a lower score are separated.
# Between those levels, a nonlinear model may keep at most this fraction of linear MCCA's score.
MAX_REMAINING_FRACTION = 0.3
CHANCE_LEVEL = 0.15  # Below this score, no more flexible model could be clearly better.
LINEAR_MARGIN = 0.2  # Refinement must lower the score of linear MCCA by this much.
# A nonlinear model must score less than this fraction of the best linear model's score.
MAX_RATIO_TO_LINEAR = 0.65
# Tissue maps compete for space and so are truly dependent. A nonlinear model can lower that
# dependence by distorting them, so images need a larger margin.
MAX_RATIO_TO_LINEAR_ON_IMAGES = 0.5
# To replace a less flexible nonlinear model, it must score less than this fraction of that one's.
MAX_RATIO_TO_SIMPLER = 0.8


@dataclass(frozen=True, eq=False)
class Trial:
    """A model that the search fitted, with the measures that model selection uses."""

    family: int  # One of `FAMILIES`.
    model: AffineModel | KernelModel
    pair_scores: np.ndarray  # (n, n): the dependence of each pair of sources. Lower is better.
    is_non_invertible: bool = False  # Different mixtures give the same sources.
    space: FeatureSpace | None = None  # The feature space of a nonlinear model.
    overfits: bool = False  # It does not beat the linear model on held-out samples.
    refined: bool = False  # It was refined by maximum likelihood.

    @property
    def dependence(self) -> float:
        return float(self.pair_scores.sum())

    @property
    def pair_dependence(self) -> float:
        """The dependence on the scale of one pair, so that one limit suits any source count."""
        n_pairs = math.comb(self.model.n_sources, 2)
        return max(float(self.pair_scores.max()), self.dependence / math.sqrt(n_pairs))

    @property
    def is_rejected(self) -> bool:
        return self.is_non_invertible or self.overfits

    @property
    def name(self) -> str:
        return KEYS_AND_NAMES[self.family][1] + (", refined" if self.refined else "")

    @property
    def candidate(self) -> Candidate:
        reason = ""
        if self.is_non_invertible:
            reason = "It gives the same sources for different mixtures."
        elif self.overfits:
            reason = "It is no better than a linear model on samples that it was not fitted to."
        key = KEYS_AND_NAMES[self.family][0] + ("+refined" if self.refined else "")
        return Candidate(
            self.name,
            self.model,
            self.dependence,
            self.is_rejected,
            reason,
            key=key,
            refined=self.refined,
        )


def choose(candidates: Sequence[Trial]) -> int:
    """The index of the model to use. The first candidate is kept unless another beats it."""
    scores = [candidate.dependence for candidate in candidates]
    linear_scores = [candidate.dependence for candidate in candidates if candidate.family == LINEAR]
    on_images = any(t.space and not t.space.mixtures.layout.is_signal for t in candidates)
    chosen = 0
    threshold = scores[0] - LINEAR_MARGIN  # The score that the next family has to beat.
    # If the true sources are dependent, a nonlinear model that removes only part of the dependence
    # distorts them. Tissue maps are always dependent.
    remaining = MAX_REMAINING_FRACTION * candidates[0].pair_dependence
    max_dependence = (
        LOW_DEPENDENCE if on_images else min(max(remaining, LOW_DEPENDENCE), HIGH_DEPENDENCE)
    )
    eligible = [
        i
        for i, trial in enumerate(candidates)
        if trial.family == LINEAR
        or (trial.pair_dependence < max_dependence and not trial.is_rejected)
    ]
    for family in FAMILIES:
        better = [i for i in eligible if candidates[i].family == family and scores[i] < threshold]
        if better:
            chosen = min(better, key=scores.__getitem__)
            threshold = MAX_RATIO_TO_SIMPLER * scores[chosen]
        if family == LINEAR:
            max_ratio = MAX_RATIO_TO_LINEAR_ON_IMAGES if on_images else MAX_RATIO_TO_LINEAR
            threshold = max_ratio * min(linear_scores, default=0)
    return chosen


def is_near_chance(candidates: Sequence[Trial]) -> bool:
    """Whether the best sources so far are so nearly independent that the search can stop."""
    return candidates[choose(candidates)].pair_dependence < CHANCE_LEVEL


def is_unresolved(candidates: Sequence[Trial]) -> bool:
    """Whether linear MCCA has clearly failed, and no other model has clearly succeeded."""
    best = candidates[choose(candidates)]
    return candidates[0].pair_dependence > HIGH_DEPENDENCE and best.pair_dependence > LOW_DEPENDENCE
