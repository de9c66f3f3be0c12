"""Comparing the subjects of a study: finding outliers, and channel gains that differ among them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.methods.joint.channels import Channels, interpolate_curves
from bss_gui.methods.joint.profile import Profile, align_bolus_arrival, nnls_residuals

# A subject must cover this fraction of the typical channels, because the joint fit uses only the
# channels that all subjects share.
MIN_COVERAGE = 0.75
MAX_UNDERSAMPLING = 3  # A subject with this many times fewer frames cannot resolve the curves.
REFERENCE_CANDIDATES = 10  # The reference for bolus timing is chosen among this many subjects.
# These limits keep the running time linear in the number of subjects.
MAX_COMPARISONS, MAX_PEERS = 25, 40
# An outlier must exceed both a multiple of the median and an absolute limit, because in a very
# clean study even a harmless difference is many times the median.
OUTLIER_FACTOR, MIN_OUTLIER_RESIDUAL, MIN_OUTLIER_NOISE = 3, 0.03, 0.07
# Multi-contrast scans of normal subjects differ this much, as their gains are only approximate.
MIN_CONTRAST_RESIDUAL = 0.1
MAX_CONTRASTS = 6  # Data with more channels is assumed to be a series or a spectrum.
# A channel swap is tested against this many subjects, and must lower the residual by this factor.
SWAP_PEERS, MIN_SWAP_IMPROVEMENT = 4, 4
# A lesion adds one or two tissues, so this many principal components contain at least this fraction
# of the norm of its residual.
LESION_RANK, LESION_FRACTION = 2, 0.95
MAX_GAIN_SUBJECTS = 10  # The need to equalise gains is judged from this many subjects.
MIN_TISSUE_ENERGY = 0.02  # Clusters with a smaller fraction of the energy are ignored.
# Two subjects share a tissue if their curves are within this many radians. It is strict because,
# with few channels, different tissues come within 0.003 by chance.
SAME_TISSUE_ANGLE = 0.001
# Equalisation must lower the residual between subjects by this ratio and to this level.
MAX_EQUALISED_RATIO, MAX_EQUALISED_RESIDUAL = 0.75, 0.15
PROGRESS_LABEL = "Comparing the subjects"


@dataclass(frozen=True, eq=False)
class Screening:
    typical: int  # The index of an inlier that has the usual channels.
    shared: list[int]  # The indices of its channels that every inlier covers.
    reasons: list[str]  # Why each subject is an outlier, or "" for an inlier.
    channels: list[Channels]  # Each subject's channels, corrected for bolus arrival time.


def screen_subjects(profiles: Sequence[Profile], *, equalised: bool = False) -> Screening:
    """Find the outliers. A missing tissue or a lesion does not make a subject an outlier.

    `equalised` says that the channel gains were equalised, which calls for a wider tolerance.
    """
    usual = _median_protocol(profiles)
    reasons = [_channel_mismatch(profile, usual) for profile in profiles]
    compatible = [i for i, reason in enumerate(reasons) if not reason]
    reference = _timing_reference([profiles[i] for i in compatible])
    profiles = [
        align_bolus_arrival(profile, reference.curves, reference.channels)
        for profile in tracked(profiles, PROGRESS_LABEL)
    ]
    channels = [profile.channels for profile in profiles]
    if len(compatible) > 2:  # With only two subjects, there is no way to tell which is the outlier.
        unexplained = np.array([profiles[i].unexplained_fraction for i in compatible])
        are_contrasts = usual.channels.axis is None and usual.channels.count <= MAX_CONTRASTS
        min_residual = MIN_CONTRAST_RESIDUAL if equalised or are_contrasts else MIN_OUTLIER_RESIDUAL
        shared = np.all([channels[i].cover(usual.channels) for i in compatible], axis=0)
        curves = [
            interpolate_curves(profiles[i].curves, channels[i], usual.channels)[shared]
            for i in compatible
        ]
        outliers = _curve_outliers(curves, unexplained, min_residual)
        for i, reason in zip(compatible, outliers, strict=True):
            reasons[i] = reason
    inliers = [i for i in compatible if not reasons[i]]
    # An inlier with the usual channels is preferred, but any inlier can serve.
    typical = max(inliers, key=lambda i: channels[i] == usual.channels)
    shared = np.all([channels[i].cover(channels[typical]) for i in inliers], axis=0)
    return Screening(typical, np.flatnonzero(shared).tolist(), reasons, channels)


def _median_protocol(profiles: Sequence[Profile]) -> Profile:
    """The subject with the median scan length in the largest group with compatible channels."""

    def length(profile: Profile) -> tuple[float, int]:
        axis = profile.channels.axis
        return float(np.ptp(axis.values)) if axis else 0, profile.channels.count

    protocols = {(profile.channels, profile.is_signal): profile for profile in profiles}
    groups = [
        [profile for profile in profiles if not _channel_mismatch(profile, usual)]
        for usual in list(protocols.values())[:: len(protocols) // MAX_PEERS + 1]
    ]
    group = max(groups, key=len)
    group.sort(key=length)
    return group[len(group) // 2]


def _timing_reference(profiles: Sequence[Profile]) -> Profile:
    """The subject whose curves best explain the others', and so probably include every tissue."""
    candidates = profiles[:: len(profiles) // REFERENCE_CANDIDATES + 1]

    def residual(reference: Profile) -> float:
        channels, basis = reference.channels, reference.curves
        residuals = [
            _residual_norm(interpolate_curves(peer.curves, peer.channels, channels), basis)
            for peer in candidates
            if peer.channels.cover(channels).any()
        ]
        return float(np.quantile(residuals, 0.7))

    return min(candidates, key=residual)


def _channel_mismatch(profile: Profile, usual: Profile) -> str:
    """Explain why a subject's channels are incompatible with the usual ones, if they are."""
    channels, usual_channels = profile.channels, usual.channels
    if profile.is_signal != usual.is_signal:
        kinds = ("images", "signals")
        return (
            f"It consists of {kinds[profile.is_signal]}, and the others of "
            f"{kinds[usual.is_signal]}."
        )
    is_dense = MAX_UNDERSAMPLING * usual_channels.cover(channels).sum() >= usual_channels.count
    if is_dense and channels.cover(usual_channels).mean() >= MIN_COVERAGE:
        return ""
    return f"It has {channels}, where the other subjects have {usual_channels}."


def _curve_outliers(
    subjects: Sequence[np.ndarray], unexplained: np.ndarray, min_residual: float
) -> list[str]:
    """Give the reason why each subject is an outlier, from its (channels, clusters) curves."""
    rng = np.random.default_rng(0)
    subjects = [curves / (np.linalg.norm(curves) or 1) for curves in subjects]
    peers = [
        [subjects[j] for j in rng.permutation(len(subjects)) if j != i][:MAX_PEERS]
        for i in range(len(subjects))
    ]
    pairs = tracked(list(zip(subjects, peers, strict=True)), PROGRESS_LABEL)
    residuals, noises = np.array([_median_residual(*pair) for pair in pairs]), np.sqrt(unexplained)
    usual_residual, usual_noise = np.quantile([residuals, noises], 0.5, axis=1, method="lower")
    limit = max(OUTLIER_FACTOR * usual_residual, min_residual)
    reasons = [""] * len(subjects)
    for i, (residual, noise) in enumerate(zip(residuals, noises, strict=True)):
        report_progress(1, PROGRESS_LABEL)
        if noise > max(OUTLIER_FACTOR * usual_noise, MIN_OUTLIER_NOISE):
            reasons[i] = (
                f"It is far noisier than the other subjects: {noise:.0%} of its signal follows no "
                f"common curve, against {usual_noise:.0%} for most. Look for motion or artefacts."
            )
        elif residual > max(usual_residual, MIN_OUTLIER_RESIDUAL) and (
            swap := _swapped_channels(subjects[i], peers[i], residual)
        ):
            reasons[i] = (
                f"Its channels {swap[0] + 1} and {swap[1] + 1} seem to be swapped, as it fits the "
                "other subjects far better the other way round. Check their order."
            )
        elif residual > limit and not _has_lesion(subjects[i], peers[i], limit):
            reasons[i] = (
                "Its curves differ from the other subjects': theirs fail to explain "
                f"{residual:.0%} of its signal, against {usual_residual:.1%} for most. Check its "
                "channels and their order."
            )
    # If every subject differs from the rest, none of them is an outlier.
    return [""] * len(subjects) if all(reasons) else reasons


def _swapped_channels(
    curves: np.ndarray, peers: Sequence[np.ndarray], residual: float
) -> tuple[int, int] | None:
    """Find two channels whose exchange makes the subject fit the others much better.

    Multi-contrast scans vary so much between subjects that the residual alone would miss a swap.
    """
    if not 1 < len(curves) <= MAX_CONTRASTS:
        return None

    def residual_with(pair: tuple[int, int]) -> float:
        swapped = curves.copy()
        swapped[list(pair)] = curves[list(pair[::-1])]
        return _median_residual(swapped, peers[:SWAP_PEERS])

    best = min(combinations(range(len(curves)), 2), key=residual_with)
    unswapped_residual = _median_residual(curves, peers[:SWAP_PEERS])
    is_better = MIN_SWAP_IMPROVEMENT * residual_with(best) < min(residual, unswapped_residual)
    return best if is_better else None


def _residual_norm(curves: np.ndarray, basis: np.ndarray) -> float:
    return float(np.linalg.norm(nnls_residuals(curves, basis)))


def _median_residual(curves: np.ndarray, peers: Sequence[np.ndarray]) -> float:
    """The median residual over pairs of other subjects, since one alone may lack a tissue."""
    peer_pairs = list(combinations(peers, 2))
    sampled_pairs = np.random.default_rng(0).permutation(len(peer_pairs))[:MAX_COMPARISONS]
    bases = [np.hstack(peer_pairs[i]) for i in sampled_pairs]
    return float(np.median([_residual_norm(curves, basis) for basis in bases]))


def _has_lesion(curves: np.ndarray, peers: Sequence[np.ndarray], limit: float) -> bool:
    """Whether the subject has all the others' tissues, plus one or two in a minority of voxels.

    This excludes misordered frames, which fail to explain the other subjects, and motion, whose
    residual has high rank.
    """
    if np.median([_residual_norm(peer, curves) for peer in peers[:MAX_COMPARISONS]]) > limit:
        return False
    residuals = [_residual_norm(curves, peer) for peer in peers]
    remainder = nnls_residuals(curves, peers[np.argsort(residuals)[len(peers) // 2]])
    cluster_norms = np.linalg.norm(curves, axis=0)
    is_misfit = np.linalg.norm(remainder, axis=0) > limit * cluster_norms
    is_local = np.sum(cluster_norms[is_misfit] ** 2) < 0.5
    singular_values = np.linalg.svd(remainder, compute_uv=False)
    leading_norm = np.linalg.norm(singular_values[:LESION_RANK])
    is_low_rank = leading_norm >= LESION_FRACTION * np.linalg.norm(singular_values)
    return bool(is_local and is_low_rank)


def need_equalising(profiles: Sequence[Profile], gains: Sequence[np.ndarray]) -> bool:
    """Whether the subjects share no tissue, and agree better with channels scaled by `gains`.

    Scanners set the receiver gain for each sequence, so T1, T2 and FLAIR images have no common
    scale between subjects, and a joint fit would give each subject its own sources. Both conditions
    are needed, since equalising would mistake a tissue that one subject lacks for a change of gain.
    """
    usual_count = np.bincount([len(factors) for factors in gains]).argmax()
    subjects = [i for i, factors in enumerate(gains) if len(factors) == usual_count]
    subjects = subjects[:: math.ceil(len(subjects) / MAX_GAIN_SUBJECTS)]
    if len(subjects) < 2:
        return False
    closest_before, residual_before = _disagreement([profiles[i].curves for i in subjects])
    equalised = [profiles[i].curves * gains[i][:, None] for i in subjects]
    closest_after, residual_after = _disagreement(equalised)
    return (
        closest_before > max(SAME_TISSUE_ANGLE, closest_after)
        and residual_before > MIN_OUTLIER_RESIDUAL
        and residual_after < min(MAX_EQUALISED_RATIO * residual_before, MAX_EQUALISED_RESIDUAL)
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
    smallest = (residuals[is_major_tissue] / norms[is_major_tissue]).min()
    return smallest, np.sqrt(residuals @ residuals / (norms @ norms))
