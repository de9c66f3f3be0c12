"""Signatures from the purest tissue: curves that were really measured.

Real samples only roughly fill a simplex, and one that encloses them all has impossible corners.
So each half of the samples is clustered by the shape of its curves, and its signatures are the N
clusters whose non-negative mixtures best rebuild the others. The halves' consensus is the result.
All halves are searched at once, along the first axis of each array.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from bss_gui.core.progress import report_progress, tracked
from bss_gui.methods.judge import Proposal
from bss_gui.methods.models.nnls import MOST_SOURCES_BY_SUBSETS, solve_each
from bss_gui.methods.problem import Problem
from bss_gui.methods.scoring import best_pairs
from bss_gui.methods.simplex.corners import successive_projection

HALVES = 16  # Their consensus varies a quarter as much as one does.
SPARE_COMPONENTS = 8  # Beyond the sources, so that clusters with odd curves stand apart.
CLUSTERS, LLOYD_STEPS = 80, 6
CLUSTERED_SAMPLES, AVERAGED_SAMPLES = 4000, 16_000  # More must be averaged than place the clusters.
NEAR_TRIALS, FAR_TRIALS, MOST_SWEEPS = 10, 5, 5
SEEN = 0.15  # The share of the clusters that a varied start picks from.
# Without these two, the best corners are the oddest voxels: edges that moved, or noise.
TIGHTNESS = 0.035  # The cost of a wide cone, beside the squared error of rebuilding.
SUPPORT = 0.04  # A corner with e times the signal behind it is worth this share more error.
AS_GOOD = 0.08  # Clusters that cost this share more error still count towards a corner, by 1 / e.
STEP = "Finding the purest tissue"
ACCOUNT = (
    "In an extension of the published method, the signatures were taken as the mean curves of "
    "those clusters of voxels whose mixtures best rebuild the rest, averaged over random halves "
    "of the data."
)


@dataclass(frozen=True, eq=False)
class _Clusters:
    """Each array starts with the halves and ends with the clusters. Known signatures come last."""

    shapes: np.ndarray  # (halves, components, clusters), of unit length.
    curves: np.ndarray  # (halves, channels, clusters): the same, as measured.
    weights: np.ndarray  # Shares of the energy.
    support: np.ndarray  # Their logarithms.

    def __getitem__(self, halves: np.ndarray | slice) -> "_Clusters":
        arrays = self.shapes, self.curves, self.weights, self.support
        return _Clusters(*(each[halves] for each in arrays))

    def at(self, chosen: np.ndarray) -> np.ndarray:
        """Shapes (halves, j, components, n) for cluster numbers (halves, j, n)."""
        return self.shapes.mT[np.arange(len(chosen))[:, None, None], chosen].mT

    def costs(self, trials: np.ndarray) -> np.ndarray:
        """The figure to minimise (halves, j), for corners given as cluster numbers."""
        corners, shapes = self.at(trials), self.shapes[:, None]
        amounts = solve_each(corners, shapes)
        # A least-squares fit is at right angles to its error, and the shapes have unit length.
        fitted = np.clip((amounts * (corners.mT @ shapes)).sum(2), 0, 1)
        errors = 1 - fitted + TIGHTNESS * np.abs(amounts.sum(2) - np.sqrt(fitted))
        support = self.support[np.arange(len(trials))[:, None, None], trials].sum(2)
        return np.log((errors @ self.weights[..., None])[..., 0] + 1e-12) - SUPPORT * support


@dataclass(frozen=True, eq=False)
class PureRegions:
    """The clusters are found once, and serve every number of sources up to `most`."""

    problem: Problem
    most: int

    def proposal(self, n: int) -> Proposal:
        clusters, held = self._clusters, self.problem.held.shape[1]
        if n > MOST_SOURCES_BY_SUBSETS:  # Each trial then takes ten times as long.
            clusters = clusters[: HALVES // 4]
        outermost = _outermost(clusters, n, held, self.problem.rng)
        found = clusters.at(_swapped(outermost, clusters, held)[0][:, None])
        # Each half tries what the others found, so that a poor start is not taken for doubt.
        starts = np.array([[_nearest(each[0], own) for each in found] for own in clusters.shapes])
        starts[..., :held] = _held(clusters, held)
        costs = clusters.costs(starts)
        best = costs.mean(0).argmin()
        _, blends = _swapped(starts[range(len(starts)), costs.argmin(1)], clusters, held)
        orders = [_nearest(found[best, 0], own) for own in clusters.shapes @ blends]
        curves = np.array(
            [c @ b[:, o] for c, b, o in zip(clusters.curves, blends, orders, strict=True)]
        )
        # The mean of the middle half stays positive and keeps a decay falling, as a median does.
        skipped = len(curves) // 4
        consensus = np.sort(curves, axis=0)[skipped : len(curves) - skipped].mean(0)
        weights = self.problem.smoothed.components.weights
        model, *refits = (self.problem.model(each, weights) for each in (consensus, *curves))
        return Proposal(model, refits, "from the purest tissue", ACCOUNT, is_measured=True)

    @cached_property
    def _clusters(self) -> _Clusters:
        problem, components = self.problem, self.problem.smoothed.components
        count = (
            problem.analysis.count if problem.analysis.is_clear else self.most + SPARE_COMPONENTS
        )
        basis = components.directions[:, : max(count, self.most)]
        known = problem.held * components.weights[:, None]
        basis = np.linalg.qr(np.hstack([basis, known]))[0].T * components.weights
        held = problem.held / np.linalg.norm(known, axis=0)
        count = min(CLUSTERS, max(problem.samples.count // 10, 2 * self.most))
        # The clusters are told apart on smoothed samples, but smoothing would dilute their curves.
        rows = np.ascontiguousarray(problem.samples.values.T)
        scores = basis @ problem.smoothed.values
        shapes, curves, energies = [], [], []
        for half in tracked(problem.halves(HALVES), STEP):
            half = half[:AVERAGED_SAMPLES]
            labels = _labels(scores[:, half], count, problem.rng)
            sizes = np.bincount(labels, minlength=count)
            members = csr_array((np.ones(len(half)), (labels, half)), (count, len(rows)))
            sums = (members @ rows).T
            sums[:, sizes == 0] = sums[:, [sizes.argmax()]]
            lengths = np.maximum(np.linalg.norm(basis @ sums, axis=0), 1e-30)
            curves.append(np.hstack([sums / lengths, held]))
            shapes.append(basis @ curves[-1])
            energy = np.where(sizes, lengths**2 / np.maximum(sizes, 1), 0)
            energies.append(np.append(energy / energy.sum(), np.zeros(held.shape[1])))
        weights = np.array(energies)
        return _Clusters(np.array(shapes), np.array(curves), weights, np.log(weights + 1e-30))


def _labels(scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """K-means of the shuffled samples' directions. Bright ones have surer shapes and count more."""
    sizes = np.linalg.norm(scores, axis=0)
    shapes = np.ascontiguousarray(scores / np.maximum(sizes, 1e-30), np.float32)
    few, odds = shapes[:, : 20 * count].astype(float), sizes[: 20 * count]
    seeds, nearest = [], np.ones(len(odds))
    for chance in rng.random(count):  # As in k-means++.
        total = np.cumsum(nearest * odds)
        seeds.append(np.searchsorted(total, chance * total[-1]))
        nearest = np.minimum(nearest, np.maximum(1 - few[:, seeds[-1]] @ few, 0))
    means, some = shapes[:, seeds], slice(CLUSTERED_SAMPLES)
    for _ in range(LLOYD_STEPS):
        labels = (shapes[:, some].T @ means).argmax(1)
        sums = np.array([np.bincount(labels, row, count) for row in scores[:, some]], np.float32)
        means = sums / np.maximum(np.linalg.norm(sums, axis=0), 1e-30)
    return (shapes.T @ means).argmax(1)


def _held(clusters: _Clusters, count: int) -> np.ndarray:
    return np.arange(-count, 0) + clusters.shapes.shape[2]


def _outermost(clusters: _Clusters, n: int, held: int, rng: np.random.Generator) -> np.ndarray:
    """A start (halves, n) by successive projection. Weak clusters may be noise, and count less.

    Three halves in four see only some of their clusters, so that the starts differ.
    """
    trust = np.tanh(2 * np.sqrt(clusters.weights / clusters.weights.mean()))
    is_seen = rng.random(trust.shape) < SEEN
    is_seen[::4] = True
    trust *= np.where(is_seen, 1, 1e-3)
    trust[:, _held(clusters, held)] = 1e3  # They are picked first.
    starts = np.array([successive_projection(p, n) for p in clusters.shapes * trust[:, None]])
    starts[:, :held] = _held(clusters, held)
    return starts


def _nearest(corners: np.ndarray, shapes: np.ndarray) -> list[int]:
    """For each corner a column of `shapes`, and none twice."""
    return [j for _, j, _ in best_pairs(corners.T @ shapes)]


def _swapped(chosen: np.ndarray, clusters: _Clusters, held: int) -> tuple[np.ndarray, np.ndarray]:
    """Swap one corner at a time for the best other cluster, until none helps.

    Also returns each corner as a blend (halves, clusters, n) of the clusters that do about as well.
    """
    chosen, n = chosen.copy(), chosen.shape[1]
    blends = np.eye(clusters.shapes.shape[2])[chosen].mT
    unchanged = np.zeros(len(chosen), int)
    for turn in range(MOST_SWEEPS * (n - held)):
        report_progress(turn / (MOST_SWEEPS * n), STEP)
        i, active = held + turn % (n - held), np.flatnonzero(unchanged < n - held)
        if not len(active):
            break
        some, corners = clusters[active], chosen[active]
        tried, is_own = _worth_trying(corners, i, some)
        costs = some.costs(np.where(np.arange(n) == i, tried[..., None], corners[:, None]))
        best = tried[np.arange(len(tried)), costs.argmin(1)]
        unchanged[active] = np.where(best == corners[:, i], unchanged[active] + 1, 0)
        chosen[active, i] = best
        odds = np.exp((costs.min(1, keepdims=True) - costs) / AS_GOOD)
        odds *= is_own | (tried == best[:, None])
        blends[active, :, i] = 0
        blends[active[:, None], tried, i] = odds / odds.sum(1, keepdims=True)
    return chosen, blends


def _worth_trying(chosen: np.ndarray, i: int, clusters: _Clusters) -> tuple[np.ndarray, np.ndarray]:
    """Corner i's neighbours, and the clusters that would explain most of what the others leave.

    Also returns which of them lie nearer to corner i than to any other.
    """
    rows, shapes = np.arange(len(chosen))[:, None], clusters.shapes
    corners = clusters.at(chosen[:, None])[:, 0]
    others = np.delete(corners, i, axis=2)
    left = shapes - others @ solve_each(others, shapes)
    overlaps = np.maximum(left.mT @ left, 0) ** 2
    gains = (overlaps @ clusters.weights[..., None])[..., 0] / ((left**2).sum(1) + 1e-12)
    closeness = corners.mT @ shapes
    rank = closeness[:, i].copy()
    rank[rows, np.argsort(-gains)[:, :FAR_TRIALS]] = 2
    rank[rows, chosen] = -2
    rank[rows, chosen[:, [i]]] = 3
    count = min(NEAR_TRIALS + FAR_TRIALS, shapes.shape[2] - chosen.shape[1] + 1)
    tried = np.argsort(-rank, kind="stable")[:, :count]
    return tried, closeness.argmax(1)[rows, tried] == i
