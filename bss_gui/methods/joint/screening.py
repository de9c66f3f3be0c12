"""Telling which subjects do not fit the others, from a small profile of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.methods.joint.channels import Channels, resampled
from bss_gui.methods.joint.profile import Profile, aligned, unexplained

LEAST_COVER = 0.75  # Of the typical subject's channels. A shorter scan must not cut all others.
MOST_THINNING = 3  # A subject with this many times fewer frames cannot follow the curves.
CLOCK_CANDIDATES = 10
COMPARISONS, MOST_PEERS = 25, 40  # So that the time grows only as the number of subjects does.
# An outlier passes a relative and an absolute limit, as in a very clean study any ratio is large.
TIMES_TYPICAL, LEAST_MISFIT, LEAST_NOISE = 3, 0.03, 0.07
# Unlike contrasts differ this much between sound subjects, as their gains are known only roughly.
LEAST_CONTRAST_MISFIT = 0.1
MOST_CONTRASTS = 6  # More channels than this are frames or bands.
SWAP_PEERS, SWAP_GAIN = 4, 4  # Against so many others, a swap must fit so many times better.
LESION_TISSUES = 2
LESION_SHARE = 0.95  # Of a residual's amplitude, which must lie along that many curves.


@dataclass(frozen=True, eq=False)
class Screening:
    typical: int  # A subject that fits the others, and has the usual channels.
    shared: list[int]  # Those of its channels that every fitting subject covers.
    objections: list[str]  # For each subject, why it does not fit the others, or "".
    channels: list[Channels]  # Each subject's, with any frame times on one clock.


def screened(profiles: Sequence[Profile], *, equalised: bool = False) -> Screening:
    """A subject may lack a tissue that others have, or have a lesion that all others lack."""
    usual = _usual(profiles)
    objections = [_other_channels(profile, usual) for profile in profiles]
    alike = [i for i, objection in enumerate(objections) if not objection]
    clock = _fullest([profiles[i] for i in alike])
    steps = tracked(profiles, "Comparing the subjects")
    profiles = [aligned(profile, clock.curves, clock.channels) for profile in steps]
    covers = {i: profiles[i].channels.cover(usual.channels) for i in alike}
    shared = np.all(list(covers.values()), axis=0)
    curves = [resampled(profiles[i].curves, profiles[i].channels, usual.channels) for i in alike]
    if len(alike) > 2:  # Of two that differ, either may be the odd one.
        scatters = np.array([profiles[i].scatter for i in alike])
        are_contrasts = usual.channels.axis is None and usual.channels.count <= MOST_CONTRASTS
        least = LEAST_CONTRAST_MISFIT if equalised or are_contrasts else LEAST_MISFIT
        curves = [some[shared] for some in curves]
        found = _other_curves(curves, scatters, least)
        for i, objection in zip(alike, found, strict=True):
            objections[i] = objection
    fitting = [i for i in alike if not objections[i]]
    # One with the usual channels is nearly always left. If not, any that fits can stand for them.
    model = max(fitting, key=lambda i: profiles[i].channels == usual.channels)
    shared = np.all([profiles[i].channels.cover(profiles[model].channels) for i in fitting], axis=0)
    return Screening(
        model, np.flatnonzero(shared).tolist(), objections, [one.channels for one in profiles]
    )


def _usual(profiles: Sequence[Profile]) -> Profile:
    """Of the largest group that could be fitted together, the one with the median scan length."""

    def length(profile: Profile) -> tuple[float, int]:
        axis = profile.channels.axis
        return float(np.ptp(axis.values)) if axis else 0, profile.channels.count

    kinds = {(profile.channels, profile.is_signal): profile for profile in profiles}
    groups = [
        [profile for profile in profiles if not _other_channels(profile, usual)]
        for usual in list(kinds.values())[:: len(kinds) // MOST_PEERS + 1]
    ]
    group = max(groups, key=len)
    group.sort(key=length)
    return group[len(group) // 2]


def _fullest(profiles: Sequence[Profile]) -> Profile:
    """One whose curves explain the others' well, so that it lacks no tissue."""
    some = profiles[:: len(profiles) // CLOCK_CANDIDATES + 1]

    def misfit(own: Profile) -> float:
        usable = [one for one in some if one.channels.cover(own.channels).any()]
        others = [resampled(one.curves, one.channels, own.channels) for one in usable]
        return float(np.quantile([_misfit(curves, own.curves) for curves in others], 0.7))

    return min(some, key=misfit)


def _other_channels(profile: Profile, usual: Profile) -> str:
    own, theirs = profile.channels, usual.channels
    if profile.is_signal != usual.is_signal:
        kinds = ("images", "signals")
        return f"It holds {kinds[profile.is_signal]}, and the others {kinds[usual.is_signal]}."
    is_dense = MOST_THINNING * theirs.cover(own).sum() >= theirs.count
    if is_dense and own.cover(theirs).mean() >= LEAST_COVER:
        return ""
    return f"It has {own}, where the other subjects have {theirs}."


def _other_curves(
    subjects: Sequence[np.ndarray], scatters: np.ndarray, least_misfit: float
) -> list[str]:
    rng = np.random.default_rng(0)
    subjects = [curves / (np.linalg.norm(curves) or 1) for curves in subjects]
    peers = [
        [subjects[j] for j in rng.permutation(len(subjects)) if j != i][:MOST_PEERS]
        for i in range(len(subjects))
    ]
    pairs = tracked(list(zip(subjects, peers, strict=True)), "Comparing the subjects")
    misfits, noises = np.array([_typical_misfit(*pair) for pair in pairs]), np.sqrt(scatters)
    usual_misfit, usual_noise = np.quantile([misfits, noises], 0.5, axis=1, method="lower")
    limit, objections = max(TIMES_TYPICAL * usual_misfit, least_misfit), [""] * len(subjects)
    for i, (misfit, noise) in enumerate(zip(misfits, noises, strict=True)):
        report_progress(1, "Comparing the subjects")
        if noise > max(TIMES_TYPICAL * usual_noise, LEAST_NOISE):
            objections[i] = (
                f"It is far noisier than the other subjects: {noise:.0%} of its signal follows no "
                f"common curve, against {usual_noise:.0%} for most. Look for motion or artefacts."
            )
        elif misfit > max(usual_misfit, LEAST_MISFIT) and (
            swap := _swapped_channels(subjects[i], peers[i], misfit)
        ):
            objections[i] = (
                f"Its channels {swap[0] + 1} and {swap[1] + 1} seem to be swapped, as it fits the "
                "other subjects far better the other way round. Check their order."
            )
        elif misfit > limit and not _has_lesion(subjects[i], peers[i], limit):
            objections[i] = (
                f"Its curves are unlike the other subjects': theirs miss {misfit:.0%} of its "
                f"signal, against {usual_misfit:.1%} for most. Check its channels and their order."
            )
    return [""] * len(subjects) if all(objections) else objections  # Then none is the odd one.


def _swapped_channels(
    own: np.ndarray, others: Sequence[np.ndarray], misfit: float
) -> tuple[int, int] | None:
    """A few contrasts vary so much between subjects that the misfit alone would not show this."""
    if not 1 < len(own) <= MOST_CONTRASTS:
        return None

    def misfit_with(pair: tuple[int, int]) -> float:
        swapped = own.copy()
        swapped[list(pair)] = own[list(pair[::-1])]
        return _typical_misfit(swapped, others[:SWAP_PEERS])

    best = min(combinations(range(len(own)), 2), key=misfit_with)
    return best if SWAP_GAIN * misfit_with(best) < min(misfit, misfit_with((0, 0))) else None


def _misfit(curves: np.ndarray, others: np.ndarray) -> float:
    return float(np.linalg.norm(unexplained(curves, others)))


def _typical_misfit(own: np.ndarray, others: Sequence[np.ndarray]) -> float:
    """The median over pairs of others. A pair makes up for a tissue that one of them lacks."""
    every = list(combinations(others, 2))
    some = np.random.default_rng(0).permutation(len(every))[:COMPARISONS]
    return float(np.median([_misfit(own, np.hstack(every[i])) for i in some]))


def _has_lesion(own: np.ndarray, others: Sequence[np.ndarray], limit: float) -> bool:
    """Whether it holds all that the others hold, and a tissue or two of its own in a part of it.

    Frames in the wrong order also lack what others hold, and motion adds curves of many shapes.
    """
    if np.median([_misfit(other, own) for other in others[:COMPARISONS]]) > limit:
        return False
    misfits = [_misfit(own, other) for other in others]
    rest = unexplained(own, others[np.argsort(misfits)[len(others) // 2]])
    sizes = np.linalg.norm(own, axis=0)
    is_local = np.sum(sizes[np.linalg.norm(rest, axis=0) > limit * sizes] ** 2) < 0.5
    shapes = np.linalg.svd(rest, compute_uv=False)
    is_simple = np.linalg.norm(shapes[:LESION_TISSUES]) >= LESION_SHARE * np.linalg.norm(shapes)
    return bool(is_local and is_simple)
