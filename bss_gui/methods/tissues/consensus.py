"""Consensus clustering: the classes that recur in an ensemble of Gaussian mixtures.

A class is a row of membership probabilities, one for each cell (bin) of the intensity histogram.
`adjacency` is the joint distribution (cells, cells) of the cells of two neighbouring voxels, and
`contacts` is the same for classes. A candidate is a class of one mixture, and the landmarks are an
evenly spaced subset of the candidates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bss_gui.core.parallel import in_threads
from bss_gui.methods.tissues.mixture import fit_mixtures, softmax

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# More mixtures agree better between seeds, at a proportional cost. Eight batches can be halved in
# three independent ways, for the reproducibility.
N_BATCHES, MIXTURES_PER_BATCH = 8, 12
# A tissue is not Gaussian, so it needs about two components. EM stops early because the ensemble
# gains from the differences between its members.
MIN_COMPONENTS, EM_STEPS = 16, 12
# A class that only divides the noise of a tissue is scattered, and should get few votes.
COHERENCE_POWER = 1.5
# A candidate is shared between two classes only if its correlations with them differ by about this
# much or less. Hard assignment would depend on the seed, and a softer one dilutes small classes.
TEMPERATURE = 0.08
# The candidates repeat a few dozen classes, so this many of them include every class.
N_LANDMARKS = 300
# The kernel's weight falls by a factor of e over this loss of correlation. A narrower kernel
# averages out less noise, and a wider one draws a lesion's core towards the whole lesion.
MEAN_SHIFT_BANDWIDTH, MEAN_SHIFT_STEPS = 0.16, 2
# The averages settle within a few steps, after which they only drift towards each other.
AVERAGING_STEPS = 6
# Where a class lies within a larger one, the larger keeps the rest of its claim to those voxels.
# The inner class then has a clear majority, and the outer one still shows its whole extent.
NESTED_PRECEDENCE = 0.6


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The candidate classes of all the mixtures."""

    classes: np.ndarray  # (candidates, cells)
    votes: np.ndarray  # (candidates,)
    batches: np.ndarray  # (candidates,): the batch of mixtures that each came from.
    vectors: np.ndarray  # (candidates, dimensions), whose dot products are their correlations.
    frequencies: np.ndarray  # (cells,): the share of the voxels in each cell.

    def halves(self) -> list[np.ndarray]:
        """Masks of the candidates. Each consecutive pair is two halves that share no mixture."""
        return [self.batches // size % 2 == side for size in (1, 2, 4) for side in (0, 1)]


def build_ensemble(
    statistics: np.ndarray,
    weights: np.ndarray,
    adjacency: "csr_array",
    salience: Callable[[np.ndarray], np.ndarray],
    count: int,
    rng: np.random.Generator,
) -> Ensemble:
    """Over-segment many times, and merge each result down to about `count` classes.

    A candidate's votes are the number of partitions that contain it, weighted by its spatial
    coherence and by `salience`, which is given each candidate's distribution over the cells.
    """
    n_components = max(MIN_COMPONENTS, 2 * count)
    # Finer partitions are included, because a small lesion is merged with its surroundings early.
    sizes = range(max(count - 1, 2), count + 7)
    frequencies = adjacency.sum(0)

    def run_batch(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        mixtures = fit_mixtures(statistics, weights, draws, EM_STEPS)
        neighbours = (adjacency @ np.vstack([*mixtures]).T).T.reshape(mixtures.shape)
        all_contacts = (mixtures @ neighbours.swapaxes(1, 2)).astype(float)
        classes, votes = [], []
        for components, contacts in zip(mixtures, all_contacts, strict=True):
            groups, counts = _merge_hierarchy(contacts, sizes)
            classes.append(groups @ components)
            votes.append(counts * _coherence(groups, contacts) ** COHERENCE_POWER)
        candidates = np.concatenate(classes)
        distributions = candidates * frequencies / (candidates @ frequencies + 1e-12)[:, None]
        weighted = np.multiply(np.concatenate(votes), salience(distributions), dtype=np.float32)
        return candidates, weighted, standardise_rows(candidates, frequencies)

    all_draws = rng.random((N_BATCHES, n_components, MIXTURES_PER_BATCH))
    batches = in_threads(run_batch, list(all_draws), "Finding tissues")
    candidates, votes, unit = map(np.concatenate, zip(*batches, strict=True))
    batch_numbers = np.repeat(np.arange(N_BATCHES), [len(batch[0]) for batch in batches])
    # The landmarks span nearly the same space as all the candidates, in far fewer dimensions.
    basis = np.linalg.qr(_landmarks(unit).T)[0]
    return Ensemble(candidates, votes, batch_numbers, unit @ basis, frequencies)


def standardise_rows(classes: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Rows whose dot products are the correlations of the classes over voxels."""
    centred = (classes - (classes @ frequencies)[:, None]) * np.sqrt(frequencies)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-4)


def most_intermixed(contacts: np.ndarray) -> tuple[int, int, float]:
    """The two classes that are most often neighbours, and their affinity.

    The affinity is 0 for classes that never touch, and 1 for a tissue that is split at random.
    """
    scale = np.sqrt(contacts.diagonal()) + 1e-12
    affinities = contacts / scale / scale[:, None]
    np.fill_diagonal(affinities, -1)
    first, second = sorted(divmod(int(affinities.argmax()), len(contacts)))
    return first, second, float(affinities[first, second])


def merge_rows(rows: np.ndarray, kept: int, removed: int) -> np.ndarray:
    merged = rows.copy()
    merged[kept] += merged[removed]
    return np.delete(merged, removed, 0)


def _merge_hierarchy(contacts: np.ndarray, sizes: range) -> tuple[np.ndarray, np.ndarray]:
    """The groups of components in the partitions of these sizes, and how often each occurs."""
    groups = np.eye(len(contacts), dtype=np.float32)
    counts: dict[bytes, int] = {}
    while len(groups) >= sizes.start:
        if len(groups) in sizes:
            for key in map(np.ndarray.tobytes, groups):
                counts[key] = counts.get(key, 0) + 1
        groups = merge_rows(groups, *most_intermixed(groups @ contacts @ groups.T)[:2])
    distinct = np.array([np.frombuffer(key, np.float32) for key in counts])
    return distinct, np.array(list(counts.values()))


def _coherence(groups: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """The spatial autocorrelation of each group: near 1 for a compact region, and 0 for noise."""
    shares = groups @ contacts.sum(0)
    covariances = ((groups @ contacts) * groups).sum(1) - shares**2
    return np.maximum(covariances / (np.abs(shares * (1 - shares)) + 1e-6), 1e-3)


def consensus_classes(ensemble: Ensemble, count: int, subset: np.ndarray) -> np.ndarray:
    """The `count` averages of candidates that best represent a subset of the ensemble."""
    votes, vectors = ensemble.votes[subset], ensemble.vectors[subset]
    # Mean shift moves each landmark towards a mode of the whole ensemble. The modes depend much
    # less on the seed than single candidates do, and so does the choice among them.
    modes = _landmarks(vectors)
    for _ in range(MEAN_SHIFT_STEPS):
        kernel = np.exp((modes @ vectors.T - 1) / MEAN_SHIFT_BANDWIDTH)
        modes = _unit_rows((kernel * votes) @ vectors)
    centres = modes[_choose(modes, vectors, votes, count)]
    for _ in range(AVERAGING_STEPS):  # This is soft spherical k-means.
        members = softmax(centres @ vectors.T / TEMPERATURE) * votes
        members /= members.sum(1, keepdims=True)
        centres = _unit_rows(members @ vectors)
    return _partition(members @ ensemble.classes[subset] + 1e-6, ensemble.frequencies)


def _landmarks(rows: np.ndarray) -> np.ndarray:
    """At most `N_LANDMARKS` evenly spaced rows."""
    return rows[:: len(rows) // N_LANDMARKS + 1]


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-20)


def _choose(modes: np.ndarray, vectors: np.ndarray, votes: np.ndarray, count: int) -> list[int]:
    """The indices of the modes that together best cover the candidates' `vectors`.

    A mode counts only as far as it differs from those already chosen, so that two versions of a
    prominent tissue do not take two maps.
    """
    similarity, mutual = modes @ vectors.T, np.minimum(modes @ modes.T, 1)
    chosen: list[int] = []
    for _ in range(3 * count):  # After the greedy choice, each mode is reconsidered twice.
        chosen = chosen[1 - count :]
        covered = similarity[chosen].max(0, initial=0)
        gains = np.maximum(similarity, covered) @ votes - covered @ votes
        gains *= np.sqrt(1 - mutual[chosen].max(0, initial=0) ** 2)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
    return chosen


def _partition(classes: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Make overlapping classes sum to 1 in each cell, giving precedence to the smaller ones."""
    shares, unclaimed = np.empty_like(classes), np.ones_like(classes[0])
    for index in np.argsort(classes @ frequencies):
        shares[index] = classes[index] * unclaimed
        unclaimed -= NESTED_PRECEDENCE * shares[index]
    return shares / shares.sum(0)


def split_half_reproducibility(
    classes: np.ndarray, halves: Sequence[np.ndarray], frequencies: np.ndarray
) -> np.ndarray:
    """For each class, the correlation of its counterparts in two independent half ensembles."""
    from scipy.optimize import linear_sum_assignment

    whole = standardise_rows(classes, frequencies)
    counterparts = np.zeros((2, *whole.shape))
    for matched, half in zip(counterparts, halves, strict=True):
        unit = standardise_rows(half, frequencies)
        rows, columns = linear_sum_assignment(whole @ unit.T, maximize=True)
        matched[rows] = unit[columns]
    return np.clip(counterparts.prod(0).sum(1), 0, 1)
