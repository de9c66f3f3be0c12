"""Pure regions, for real tissue: the signatures are curves that were really measured.

Real samples only roughly fill a simplex, and one that encloses them all has impossible corners.
So the samples are clustered by the shape of their curves, and the signatures are the N clusters
whose non-negative mixtures best rebuild all the others.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import Progress, nth_part, part, tracked
from bss_gui.methods.models.nnls import MOST_SOURCES_BY_SUBSETS, solve_each
from bss_gui.methods.simplex.corners import successive_projection

EXTRA_COMPONENTS = 4
CLUSTERS = 80
CLUSTERINGS = 4  # Their clusters are pooled, so that no one start decides the result.
CLUSTERED_SAMPLES = 20_000
LLOYD_STEPS = 8
MOST_SWEEPS = 5
SOLVED_AT_ONCE = 400  # Trials times the square of the sources.
# Without these two, the best corners are the oddest pixels: edges that moved, or noise.
TIGHTNESS = 0.05  # The cost of a wide cone, beside the squared error of rebuilding.
SUPPORT = 0.08  # A corner with e times the signal behind it is worth this share more error.
ROUGH = 0.15  # The left-over variance, over the weakest source's, that calls for full tightness.
NEIGHBOURS = 12
AS_GOOD = 0.1  # A share of the error.
STEP = "Finding pure regions"


@dataclass(frozen=True, eq=False)
class _Clusters:
    shapes: np.ndarray  # (d, c), of unit length.
    brightness: np.ndarray  # (c,)
    energies: np.ndarray
    tightness: float

    def outermost(self, n: int) -> np.ndarray:
        """Dim clusters may be mere noise, and make a poor start."""
        trust = np.minimum(4 * self.brightness / np.median(self.brightness), 1)
        return np.array(successive_projection(self.shapes * trust, n))


def pure_regions(
    scores: np.ndarray, n: int, is_scan: bool, rng: np.random.Generator, progress: Progress
) -> list[np.ndarray]:
    """For each source, the columns of `scores` that make up its region.

    `scores` (d, k) are principal components, a few more than there are sources if possible.
    """
    picked = rng.permutation(scores.shape[1])[:CLUSTERED_SAMPLES]
    count = max(min(CLUSTERS, len(picked) // 5), 2 * n)
    groups, turns = [], CLUSTERINGS if n <= MOST_SOURCES_BY_SUBSETS else 1
    for turn in range(turns):
        report = nth_part(part(progress, 0, 0.5), turn, turns)
        labels = _labels(scores[:, picked], count, rng, report)
        groups.append([picked[labels == label] for label in np.unique(labels)])
    members = [cluster for group in groups for cluster in group]
    pool = _summary(scores, members, n, is_scan)
    report = part(progress, 0.5, 1)
    starts, offset = [], 0
    for group in groups:
        own = _summary(scores, group, n, is_scan)
        starts.append(offset + _swapped(own.outermost(n), own, report))
        offset += len(group)
    best = starts[np.argmin(_costs(np.array(starts), pool))]
    best = _swapped(best, pool, report)
    return [np.concatenate([members[j] for j in _equals(best, i, pool)]) for i in range(n)]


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


def _summary(scores: np.ndarray, members: list[np.ndarray], n: int, is_scan: bool) -> _Clusters:
    means = np.array([scores[:, cluster].mean(1) for cluster in members]).T
    lengths = np.maximum(np.linalg.norm(means, axis=0), 1e-30)
    counts = np.array([len(cluster) for cluster in members])
    # Exact mixtures have no odd pixels to guard against, and a tight cone would cut their corners.
    spread = means**2 @ counts
    roughness = spread[n:].sum() / (ROUGH * spread[n - 1]) if len(spread) > n else is_scan
    return _Clusters(means / lengths, lengths, lengths**2 * counts, TIGHTNESS * min(roughness, 1))


def _swapped(chosen: np.ndarray, clusters: _Clusters, progress: Progress) -> np.ndarray:
    """Swap one corner at a time for the best other, until none helps."""
    n = len(chosen)
    for sweep in range(MOST_SWEEPS):
        before = chosen
        for i in range(n):
            others = clusters.shapes[:, np.delete(chosen, i)]
            (amounts,) = solve_each(others[None], clusters.shapes)
            distances = np.linalg.norm(others @ amounts - clusters.shapes, axis=0)
            # With many sources, only the clusters far from the other corners are worth trying.
            tried = np.argsort(-distances)[: max(len(distances) * 12 // n**2, 3)]
            tried = np.append(chosen[i], np.setdiff1d(tried, chosen))
            trials = np.where(np.arange(n) == i, tried[:, None], chosen)
            costs, size = [], max(SOLVED_AT_ONCE // n**2, 1)
            for start in range(0, len(trials), size):
                progress(sweep / MOST_SWEEPS, STEP)
                costs.append(_costs(trials[start : start + size], clusters))
            chosen = trials[np.argmin(np.concatenate(costs))]
        if (chosen == before).all():
            break
    return chosen


def _equals(chosen: np.ndarray, i: int, clusters: _Clusters) -> np.ndarray:
    """Corner i and its neighbours that would do about as well. Together they are steadier."""
    closeness = clusters.shapes[:, chosen].T @ clusters.shapes
    nearest = np.argsort(-closeness[i])[:NEIGHBOURS]
    nearest = np.append(
        chosen[i], np.setdiff1d(nearest[closeness[:, nearest].argmax(0) == i], chosen)
    )
    costs = _costs(np.where(np.arange(len(chosen)) == i, nearest[:, None], chosen), clusters)
    return nearest[costs <= costs[0] + AS_GOOD]


def _costs(trials: np.ndarray, clusters: _Clusters) -> np.ndarray:
    """A figure to minimise for each row of corners (j, n)."""
    corners = clusters.shapes.T[trials].mT
    amounts = solve_each(corners, clusters.shapes)
    # A least-squares fit is at right angles to its error, and the shapes have unit length.
    fitted = np.clip((amounts * (corners.mT @ clusters.shapes)).sum(1), 0, 1)
    errors = 1 - fitted + clusters.tightness * np.abs(amounts.sum(1) - np.sqrt(fitted))
    error = errors @ clusters.energies / clusters.energies.sum()
    return np.log(error + 1e-12) - SUPPORT * np.log(clusters.energies[trials]).sum(1)
