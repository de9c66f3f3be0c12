"""Choosing blindly among the candidates.

A flexible model can always make its sources look a little more independent, also where the
mixing is linear. So linear MCCA stands unless another model is clearly better.
"""

import math
from collections.abc import Sequence

from bss_gui.methods.mcca.families import FAMILIES, LINEAR
from bss_gui.methods.mcca.trial import Trial

DEPENDENT = 1.1  # Two sources with more dependence than this are not separated.
INDEPENDENT = 0.5  # Two with less are.
LITTLE = 0.3  # Between those levels, the share of linear MCCA's dependence that a model may leave.
SETTLED = 0.15  # So near chance that no freer model could be clearly better.
LINEAR_MARGIN = 0.2  # What refinement must take off the dependence of linear MCCA.
BEATS_LINEAR = 0.65  # The share of the linear models' dependence that a nonlinear one may keep.
BEATS_LINEAR_ON_IMAGES = 0.5  # Maps share space, so a curve can lower their dependence wrongly.
BEATS_SIMPLER = 0.8  # The same, between nonlinear families.


def choose(candidates: Sequence[Trial]) -> int:
    """The index of the model to use. The first candidate is the one to beat."""
    scores = [candidate.dependence for candidate in candidates]
    linear = [candidate.dependence for candidate in candidates if candidate.freedom == LINEAR]
    on_images = any(each.space and not each.space.mixtures.layout.is_signal for each in candidates)
    chosen, bar = 0, scores[0] - LINEAR_MARGIN
    # If the true sources are dependent, a curve that gets only part of the way does harm.
    allowed = min(max(LITTLE * _level(candidates[0]), INDEPENDENT), DEPENDENT)
    if on_images:  # Tissues always are.
        allowed = INDEPENDENT
    sound = [
        i
        for i, each in enumerate(candidates)
        if each.freedom == LINEAR or (_level(each) < allowed and not each.ruled_out)
    ]
    for family in FAMILIES:
        rivals = [i for i in sound if candidates[i].freedom == family and scores[i] < bar]
        if rivals:
            chosen = min(rivals, key=scores.__getitem__)
            bar = BEATS_SIMPLER * scores[chosen]
        if family == LINEAR:
            bar = (BEATS_LINEAR_ON_IMAGES if on_images else BEATS_LINEAR) * min(linear, default=0)
    return chosen


def is_settled(candidates: Sequence[Trial]) -> bool:
    return _level(candidates[choose(candidates)]) < SETTLED


def is_unresolved(candidates: Sequence[Trial]) -> bool:
    """Whether linear MCCA has clearly failed, and no other model has clearly succeeded."""
    best = candidates[choose(candidates)]
    return _level(candidates[0]) > DEPENDENT and _level(best) > INDEPENDENT


def _level(candidate: Trial) -> float:
    """The dependence, on a scale that holds for any number of sources."""
    n_pairs = math.comb(candidate.model.n_sources, 2)
    return max(candidate.worst_pair, candidate.dependence / math.sqrt(n_pairs))
