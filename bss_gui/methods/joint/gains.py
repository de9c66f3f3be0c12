"""Telling whether subjects differ in the gain of each channel, and not only in the overall one.

Scanners set the receiver anew for each sequence, so T1, T2 and FLAIR images have no common scale
between subjects. Fitted as they are, each subject would get sources of its own.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bss_gui.methods.joint.profile import Profile, unexplained
from bss_gui.methods.joint.screening import LEAST_MISFIT

MOST_SUBJECTS = 10
SMALLEST_TISSUE = 0.02  # Of a subject's energy.
SAME_TISSUE = 0.001  # Radians. Among few channels, unlike tissues come within 0.003 by chance.
# Equalising must leave at most this share of the subjects' disagreement, and this much in all.
WORTHWHILE, ALIKE = 0.75, 0.15


def need_equalising(profiles: Sequence[Profile], gains: Sequence[np.ndarray]) -> bool:
    """Whether the subjects share no tissue, and agree better with channels scaled by `gains`.

    Both must hold, as equalising would take a tissue that one subject lacks for a change of gain.
    """
    count = np.bincount([len(one) for one in gains]).argmax()
    pairs = [pair for pair in zip(profiles, gains, strict=True) if len(pair[1]) == count]
    pairs = pairs[:: -(-len(pairs) // MOST_SUBJECTS)]
    if len(pairs) < 2:
        return False
    closest, before = _disagreement([profile.curves for profile, _ in pairs])
    closest_after, after = _disagreement(
        [profile.curves * factors[:, None] for profile, factors in pairs]
    )
    share_none = closest > max(SAME_TISSUE, closest_after)
    return share_none and before > LEAST_MISFIT and after < min(WORTHWHILE * before, ALIKE)


def _disagreement(subjects: Sequence[np.ndarray]) -> tuple[float, float]:
    """Between typical subjects, the misfit of the closest tissue, and that of all the signal."""
    pairs = combinations(subjects, 2)
    closest, whole = np.mean([[_misfits(a, b), _misfits(b, a)] for a, b in pairs], axis=1).T
    # One spoilt subject of three is in most pairs, and the pair without it should decide.
    return float(np.quantile(closest, 1 / 3, method="lower")), float(np.median(whole))


def _misfits(own: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    rest, sizes = np.linalg.norm([unexplained(own, other), own], axis=1)
    large = sizes**2 >= SMALLEST_TISSUE * (sizes @ sizes)
    return (rest[large] / sizes[large]).min(), np.sqrt(rest @ rest / (sizes @ sizes))
