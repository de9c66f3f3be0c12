"""Detects whether the gain of each channel, and not only the overall gain, varies by subject.

Scanners set the receiver gain for each sequence, so T1, T2 and FLAIR images have no common scale
between subjects. Without equalisation, a joint fit would give each subject its own sources.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bss_gui.methods.joint.profile import Profile, nnls_residuals
from bss_gui.methods.joint.screening import MIN_OUTLIER_RESIDUAL

MAX_SUBJECTS = 10
MIN_TISSUE_ENERGY = 0.02  # Clusters with a smaller fraction of the energy are ignored.
# This is in radians. With few channels, different tissues come within 0.003 by chance.
SAME_TISSUE_ANGLE = 0.001
# Equalisation must lower the residual between subjects by this ratio and to this level.
MAX_RESIDUAL_RATIO, MAX_RESIDUAL = 0.75, 0.15


def need_equalising(profiles: Sequence[Profile], gains: Sequence[np.ndarray]) -> bool:
    """Whether the subjects share no tissue, and agree better with channels scaled by `gains`.

    Both must hold, as equalising would take a tissue that one subject lacks for a change of gain.
    """
    usual_channel_count = np.bincount([len(subject_gains) for subject_gains in gains]).argmax()
    pairs = [
        pair for pair in zip(profiles, gains, strict=True) if len(pair[1]) == usual_channel_count
    ]
    pairs = pairs[:: math.ceil(len(pairs) / MAX_SUBJECTS)]
    if len(pairs) < 2:
        return False
    closest_before, residual_before = _disagreement([profile.curves for profile, _ in pairs])
    closest_after, residual_after = _disagreement(
        [profile.curves * factors[:, None] for profile, factors in pairs]
    )
    share_no_tissue = closest_before > max(SAME_TISSUE_ANGLE, closest_after)
    return (
        share_no_tissue
        and residual_before > MIN_OUTLIER_RESIDUAL
        and residual_after < min(MAX_RESIDUAL_RATIO * residual_before, MAX_RESIDUAL)
    )


def _disagreement(subjects: Sequence[np.ndarray]) -> tuple[float, float]:
    """The typical residual between two subjects, for the closest tissue and for all signal."""
    pairs = combinations(subjects, 2)
    closest, overall = np.mean([[_residuals(a, b), _residuals(b, a)] for a, b in pairs], axis=1).T
    # One corrupted subject among three is in two of the three pairs, so the lowest third decides.
    return float(np.quantile(closest, 1 / 3, method="lower")), float(np.median(overall))


def _residuals(curves: np.ndarray, other_curves: np.ndarray) -> tuple[float, float]:
    """Relative residuals of `curves` fitted by another subject's: the smallest, and overall."""
    residuals, norms = np.linalg.norm([nnls_residuals(curves, other_curves), curves], axis=1)
    is_major_tissue = norms**2 >= MIN_TISSUE_ENERGY * (norms @ norms)
    return (residuals[is_major_tissue] / norms[is_major_tissue]).min(), np.sqrt(
        residuals @ residuals / (norms @ norms)
    )
