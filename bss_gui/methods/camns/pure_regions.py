"""Pure regions, for real tissue: the signatures are curves that were really measured.

Real samples only roughly fill a simplex, and one that encloses them all has impossible corners.
So the samples are clustered by the shape of their curves, and the signatures are the N clusters
whose non-negative mixtures best rebuild all the others.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import Progress, part, tracked
from bss_gui.methods.camns.corners import successive_projection
from bss_gui.methods.camns.nnls import solve_each

EXTRA_COMPONENTS = 4
CLUSTERS = 80
CLUSTERINGS = 4  # Their clusters are pooled, so that no one start decides the result.
CLUSTERED_SAMPLES = 20_000
LLOYD_STEPS = 8
MOST_SWEEPS = 5
TRIED_AT_ONCE = 32
# Without these two, the best corners are the oddest pixels: edges that moved, or noise.
TIGHTNESS = 0.05  # The cost of a wide cone, beside the squared error of rebuilding.
SUPPORT = 0.08  # A corner with e times the signal behind it is worth this share more error.
STEP = "Finding pure regions"


@dataclass(frozen=True, eq=False)
class _Clusters:
    shapes: np.ndarray  # (d, c), of unit length.
    energies: np.ndarray  # (c,)


def pure_regions(
    scores: np.ndarray, n: int, rng: np.random.Generator, progress: Progress
) -> list[np.ndarray]:
    """For each source, the columns of `scores` that make up its region.

    `scores` (d, k) are principal components, a few more than there are sources.
    """
    picked = rng.permutation(scores.shape[1])[:CLUSTERED_SAMPLES]
    count = max(min(CLUSTERS, len(picked) // 5), 2 * n)
    groups = []
    for turn in range(CLUSTERINGS):
        report = part(progress, turn / CLUSTERINGS / 2, (turn + 1) / CLUSTERINGS / 2)
        labels = _labels(scores[:, picked], count, rng, report)
        groups.append([picked[labels == label] for label in np.unique(labels)])
    members = [cluster for group in groups for cluster in group]
    pool, parts = _summary(scores, members), [_summary(scores, group) for group in groups]
    offsets = np.cumsum([0, *map(len, groups)])
    report = part(progress, 0.5, 1)
    starts = [
        offset + _swapped(np.array(successive_projection(own.shapes, n)), own, own, report)
        for own, offset in zip(parts, offsets, strict=False)
    ]
    best = starts[np.argmin(_costs(np.array(starts), pool, pool))]
    return [members[i] for i in _swapped(best, pool, pool, report)]


def _labels(
    scores: np.ndarray, count: int, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    """Cluster the samples' directions by k-means. Bright ones, whose shape is surer, count more."""
    sizes = np.linalg.norm(scores, axis=0)
    shapes = np.ascontiguousarray(scores / np.maximum(sizes, 1e-30), np.float32)
    seeds, nearest = [], np.ones(len(sizes), np.float32)
    for _ in range(count):
        odds = np.cumsum(nearest * sizes)
        seeds.append(np.searchsorted(odds, rng.random() * odds[-1]))
        nearest = np.minimum(nearest, ((shapes - shapes[:, seeds[-1:]]) ** 2).sum(0))
    means = shapes[:, seeds]
    for _ in tracked(range(LLOYD_STEPS), progress, STEP):
        labels = (shapes.T @ means).argmax(1)
        sums = np.array([np.bincount(labels, row * sizes) for row in shapes], np.float32)
        lengths = np.linalg.norm(sums, axis=0)
        means = sums[:, lengths > 0] / lengths[lengths > 0]
    return labels


def _summary(scores: np.ndarray, members: list[np.ndarray]) -> _Clusters:
    means = np.array([scores[:, cluster].mean(1) for cluster in members]).T
    lengths = np.maximum(np.linalg.norm(means, axis=0), 1e-30)
    return _Clusters(means / lengths, lengths**2 * [len(cluster) for cluster in members])


def _swapped(
    chosen: np.ndarray, candidates: _Clusters, targets: _Clusters, progress: Progress
) -> np.ndarray:
    """Swap one corner at a time for the best other, until none helps."""
    n = len(chosen)
    for sweep in range(MOST_SWEEPS):
        before = chosen
        for i in range(n):
            others = candidates.shapes[:, np.delete(chosen, i)]
            (amounts,) = solve_each(others[None], candidates.shapes)
            distances = np.linalg.norm(others @ amounts - candidates.shapes, axis=0)
            # With many sources, only the clusters far from the other corners are worth trying.
            tried = np.argsort(-distances)[: max(len(distances) * 12 // n**2, 8)]
            tried = np.append(chosen[i], np.setdiff1d(tried, chosen))
            trials = np.where(np.arange(n) == i, tried[:, None], chosen)
            costs = []
            for some in np.array_split(trials, len(trials) * n // (3 * TRIED_AT_ONCE) + 1):
                progress(sweep / MOST_SWEEPS, STEP)
                costs.append(_costs(some, candidates, targets))
            chosen = trials[np.argmin(np.concatenate(costs))]
        if (chosen == before).all():
            break
    return chosen


def _costs(trials: np.ndarray, candidates: _Clusters, targets: _Clusters) -> np.ndarray:
    """A figure to minimise for each row of corners (j, n)."""
    corners = candidates.shapes.T[trials].mT
    amounts = solve_each(corners, targets.shapes).astype(float)
    # A least-squares fit is at right angles to its error, and the targets have unit length.
    fitted = np.clip((amounts * (corners.mT @ targets.shapes)).sum(1), 0, 1)
    errors = 1 - fitted + TIGHTNESS * np.abs(amounts.sum(1) - np.sqrt(fitted))
    support = np.log(candidates.energies[trials]).sum(1)
    return np.log(errors @ targets.energies / targets.energies.sum() + 1e-12) - SUPPORT * support
