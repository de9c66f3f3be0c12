"""Clustered endmembers: signatures that are the mean curves of clusters of nearly pure voxels.

Real tissue fills a simplex only roughly, and one that encloses every sample has physically
impossible corners. So each random half of the samples is clustered by curve shape, and its
endmembers are the N clusters whose non-negative mixtures best reconstruct all the others. The
result is the consensus of the halves, which are searched together along each array's first axis.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.methods.exact_simplex import successive_projection
from bss_gui.methods.models.nnls import MAX_SOURCES_BY_SUBSETS, solve_each
from bss_gui.methods.scoring import best_pairs
from bss_gui.methods.selection.problem import SampledProblem
from bss_gui.methods.selection.selector import Proposal

N_HALVES = 16  # Their consensus varies a quarter as much as the result of one half.
# The clusters only need to tile the curve shapes finely, so k-means need not converge.
N_CLUSTERS, LLOYD_STEPS = 80, 6
# Fewer samples are needed to place the cluster centres than to average their curves.
CLUSTERED_SAMPLES, AVERAGED_SAMPLES = 4000, 16_000
NEAR_TRIALS, FAR_TRIALS, MAX_SWEEPS = 10, 5, 5  # See `_swap_candidates`.
START_FRACTION = 0.15  # A randomised start chooses among this fraction of the clusters.
# Without the next two terms, the best endmembers would be outliers such as moving edges or noise.
CONE_PENALTY = 0.035  # The weight of the cone's width, relative to the squared residual.
SUPPORT_REWARD = 0.04  # An endmember with e times the energy may cost this fraction more residual.
BLEND_TEMPERATURE = 0.08  # A cluster that costs this fraction more has 1 / e of the weight.
PROGRESS_LABEL = "Clustering the endmembers"
DESCRIPTION = (
    "In an extension of the published method, the signatures were clustered endmembers: the mean "
    "curves of those clusters of voxels whose non-negative mixtures best reconstructed the rest, "
    "averaged over random halves of the data."
)


@dataclass(frozen=True, eq=False)
class _Clusters:
    """The clusters of every half. Known signatures are appended as the last clusters."""

    shapes: np.ndarray  # (halves, components, clusters): the mean curves, as unit vectors.
    curves: np.ndarray  # (halves, channels, clusters): the same curves on the fitted channels.
    weights: np.ndarray  # (halves, clusters): each cluster's fraction of the energy.
    support: np.ndarray  # The logarithm of `weights`.

    def __getitem__(self, halves: np.ndarray | slice) -> "_Clusters":
        arrays = self.shapes, self.curves, self.weights, self.support
        return _Clusters(*(each[halves] for each in arrays))

    def shapes_of(self, numbers: np.ndarray) -> np.ndarray:
        """Shapes (halves, j, components, n) for cluster numbers (halves, j, n)."""
        return self.shapes.mT[np.arange(len(numbers))[:, None, None], numbers].mT

    def costs(self, trials: np.ndarray) -> np.ndarray:
        """The cost (halves, j) of trial endmembers, given as cluster numbers (halves, j, n).

        It is the log of the clusters' energy-weighted error, minus a reward for endmembers with
        much energy. A cluster's error is its squared residual plus a penalty on the cone's width:
        the wider the cone, the more the sum of the abundances exceeds the fit's norm.
        """
        endmembers, shapes = self.shapes_of(trials), self.shapes[:, None]
        abundances = solve_each(endmembers, shapes)
        # A least-squares fit is orthogonal to its residual, and the shapes have unit length.
        explained_energy = np.clip((abundances * (endmembers.mT @ shapes)).sum(2), 0, 1)
        errors = (
            1
            - explained_energy
            + CONE_PENALTY * np.abs(abundances.sum(2) - np.sqrt(explained_energy))
        )
        support = self.support[np.arange(len(trials))[:, None, None], trials].sum(2)
        return np.log((errors @ self.weights[..., None])[..., 0] + 1e-12) - SUPPORT_REWARD * support


@dataclass(frozen=True, eq=False)
class ClusteredEndmembers:
    """Proposes endmembers for any count up to `max_sources`, from clusters that are found once."""

    problem: SampledProblem
    max_sources: int

    def proposal(self, n: int) -> Proposal:
        """Search each half for n endmembers. The halves are the refits of their own consensus."""
        clusters, n_known = self._clusters, self.problem.fixed.shape[1]
        # The cost of a trial grows steeply with n, so large counts use fewer halves.
        if n >= MAX_SOURCES_BY_SUBSETS:
            clusters = clusters[: N_HALVES // (2 if n == MAX_SOURCES_BY_SUBSETS else 4)]
        initial = _initial_endmembers(clusters, n, n_known, self.problem.rng)
        solutions = clusters.shapes_of(_swap_search(initial, clusters, n_known)[0][:, None])
        # Each half also tries the others' solutions, so that a poor start does not look like
        # instability.
        starts = np.array(
            [
                [_match_to_clusters(solution[0], half_shapes) for solution in solutions]
                for half_shapes in clusters.shapes
            ]
        )
        starts[..., :n_known] = _known_clusters(clusters, n_known)
        costs = clusters.costs(starts)
        best = costs.mean(0).argmin()
        _, blends = _swap_search(starts[range(len(starts)), costs.argmin(1)], clusters, n_known)
        orders = [
            _match_to_clusters(solutions[best, 0], half_shapes)
            for half_shapes in clusters.shapes @ blends
        ]
        curves = np.array(
            [
                half_curves @ blend[:, order]
                for half_curves, blend, order in zip(clusters.curves, blends, orders, strict=True)
            ]
        )
        # Like a median, the interquartile mean is robust, positive, and keeps a decay monotonic.
        n_trimmed = len(curves) // 4
        consensus = np.sort(curves, axis=0)[n_trimmed : len(curves) - n_trimmed].mean(0)
        weights = self.problem.subspace.components.weights
        model, *refits = (
            self.problem.model(solution, weights) for solution in (consensus, *curves)
        )
        return Proposal(
            model, refits, "clustered", "from clustered endmembers", DESCRIPTION, is_measured=True
        )

    @cached_property
    def _clusters(self) -> _Clusters:
        """Cluster each half in the leading principal components, extended by any known curves."""
        from scipy.sparse import csr_array

        problem, subspace = self.problem, self.problem.subspace
        directions, channel_weights = subspace.components.directions, subspace.components.weights
        known = problem.fixed * channel_weights[:, None]
        basis = np.linalg.qr(np.hstack([directions, known]))[0].T * channel_weights
        # Without these weights, noise would split a bright source before a faint one is found.
        basis[: len(subspace.reliability)] *= subspace.reliability[:, None]
        fixed = problem.fixed / np.linalg.norm(basis @ problem.fixed, axis=0)
        count = min(N_CLUSTERS, max(problem.samples.count // 10, 2 * self.max_sources))
        # Smoothing mixes tissues, so it only decides the labels, and the raw samples are averaged.
        rows = np.ascontiguousarray(problem.samples.values.T)
        scores = basis @ subspace.smoothed
        shapes, curves, energies = [], [], []
        for half in tracked(problem.halves(N_HALVES), PROGRESS_LABEL):
            half = half[:AVERAGED_SAMPLES]
            labels = _kmeans_labels(scores[:, half], count, problem.rng)
            sizes = np.bincount(labels, minlength=count)
            members = csr_array((np.ones(len(half)), (labels, half)), (count, len(rows)))
            sums = (members @ rows).T
            sums[:, sizes == 0] = sums[:, [sizes.argmax()]]
            lengths = np.maximum(np.linalg.norm(basis @ sums, axis=0), 1e-30)
            curves.append(np.hstack([sums / lengths, fixed]))
            shapes.append(basis @ curves[-1])
            energy = np.where(sizes, lengths**2 / np.maximum(sizes, 1), 0)
            energies.append(np.append(energy / energy.sum(), np.zeros(fixed.shape[1])))
        weights = np.array(energies)
        return _Clusters(np.array(shapes), np.array(curves), weights, np.log(weights + 1e-30))


def _kmeans_labels(scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Spherical k-means labels of shuffled samples. Bright samples have more weight."""
    norms = np.linalg.norm(scores, axis=0)
    shapes = np.ascontiguousarray(scores / np.maximum(norms, 1e-30), np.float32)
    seed_candidates, weights = shapes[:, : 20 * count].astype(float), norms[: 20 * count]
    seeds, seed_distances = [], np.ones(len(weights))
    for draw in rng.random(count):  # This is k-means++ seeding.
        cumulative = np.cumsum(seed_distances * weights)
        seeds.append(np.searchsorted(cumulative, draw * cumulative[-1]))
        seed_distances = np.minimum(
            seed_distances, np.maximum(1 - seed_candidates[:, seeds[-1]] @ seed_candidates, 0)
        )
    means, clustered = shapes[:, seeds], slice(CLUSTERED_SAMPLES)
    for _ in range(LLOYD_STEPS):
        labels = (shapes[:, clustered].T @ means).argmax(1)
        sums = np.array(
            [np.bincount(labels, row, count) for row in scores[:, clustered]], np.float32
        )
        means = sums / np.maximum(np.linalg.norm(sums, axis=0), 1e-30)
    return (shapes.T @ means).argmax(1)


def _known_clusters(clusters: _Clusters, count: int) -> np.ndarray:
    """The cluster numbers of the known signatures."""
    return np.arange(-count, 0) + clusters.shapes.shape[2]


def _initial_endmembers(
    clusters: _Clusters, n: int, n_known: int, rng: np.random.Generator
) -> np.ndarray:
    """Initial endmembers (halves, n) by successive projection.

    Weak clusters may be noise, and are down-weighted. Three halves in four choose among a random
    subset of their clusters, so that the starts differ.
    """
    reliability = np.tanh(2 * np.sqrt(clusters.weights / clusters.weights.mean()))
    is_eligible = rng.random(reliability.shape) < START_FRACTION
    is_eligible[::4] = True
    reliability *= np.where(is_eligible, 1, 1e-3)
    # This makes the known signatures be picked first.
    reliability[:, _known_clusters(clusters, n_known)] = 1e3
    starts = np.array([successive_projection(p, n) for p in clusters.shapes * reliability[:, None]])
    starts[:, :n_known] = _known_clusters(clusters, n_known)
    return starts


def _match_to_clusters(endmembers: np.ndarray, shapes: np.ndarray) -> list[int]:
    """Match each endmember to a different column of `shapes`."""
    return [j for _, j, _ in best_pairs(endmembers.T @ shapes)]


def _swap_search(
    selected: np.ndarray, clusters: _Clusters, n_known: int
) -> tuple[np.ndarray, np.ndarray]:
    """Local search: swap one endmember at a time for a better cluster, until no swap helps.

    Returns the cluster numbers (halves, n), and weights (halves, clusters, n) that blend each
    endmember with the clusters of nearly equal cost.
    """
    selected, n = selected.copy(), selected.shape[1]
    blends = np.eye(clusters.shapes.shape[2])[selected].mT
    steps_without_change = np.zeros(len(selected), int)
    for step in range(MAX_SWEEPS * (n - n_known)):
        report_progress(step / (MAX_SWEEPS * n), PROGRESS_LABEL)
        i = n_known + step % (n - n_known)
        active = np.flatnonzero(steps_without_change < n - n_known)
        if not len(active):
            break
        active_clusters, endmembers = clusters[active], selected[active]
        candidates, is_nearest_to_i = _swap_candidates(endmembers, i, active_clusters)
        costs = active_clusters.costs(
            np.where(np.arange(n) == i, candidates[..., None], endmembers[:, None])
        )
        best = candidates[np.arange(len(candidates)), costs.argmin(1)]
        steps_without_change[active] = np.where(
            best == endmembers[:, i], steps_without_change[active] + 1, 0
        )
        selected[active, i] = best
        weights = np.exp((costs.min(1, keepdims=True) - costs) / BLEND_TEMPERATURE)
        weights *= is_nearest_to_i | (candidates == best[:, None])
        blends[active, :, i] = 0
        blends[active[:, None], candidates, i] = weights / weights.sum(1, keepdims=True)
    return selected, blends


def _swap_candidates(
    selected: np.ndarray, i: int, clusters: _Clusters
) -> tuple[np.ndarray, np.ndarray]:
    """The clusters to try as endmember i: its nearest, and those that best explain the residual.

    Also returns which of them are nearer to endmember i than to any other.
    """
    rows, shapes = np.arange(len(selected))[:, None], clusters.shapes
    endmembers = clusters.shapes_of(selected[:, None])[:, 0]
    others = np.delete(endmembers, i, axis=2)
    residual = shapes - others @ solve_each(others, shapes)
    overlaps = np.maximum(residual.mT @ residual, 0) ** 2
    gains = (overlaps @ clusters.weights[..., None])[..., 0] / ((residual**2).sum(1) + 1e-12)
    cosines = endmembers.mT @ shapes
    # Cosines lie within ±1, so the priorities below override them. The current endmember comes
    # first, then the clusters that best explain the residual, and the other endmembers last.
    priority = cosines[:, i].copy()
    priority[rows, np.argsort(-gains)[:, :FAR_TRIALS]] = 2
    priority[rows, selected] = -2
    priority[rows, selected[:, [i]]] = 3
    count = min(NEAR_TRIALS + FAR_TRIALS, shapes.shape[2] - selected.shape[1] + 1)
    candidates = np.argsort(-priority, kind="stable")[:, :count]
    return candidates, cosines.argmax(1)[rows, candidates] == i
