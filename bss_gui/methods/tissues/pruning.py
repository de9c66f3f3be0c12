"""Choosing the number of classes, by removing those that are not tissues of their own.

A cell is a bin of the intensity histogram. A class is a row of probabilities, one for each cell,
and the classes sum to 1 in every cell. `adjacency` is the joint distribution (cells, cells) of the
cells of two neighbouring voxels.
"""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from bss_gui.methods.tissues.consensus import merge_rows, most_intermixed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The affinity of two classes is how often they are neighbours, relative to how often each is its
# own neighbour. It is near 1 for duplicates, and for the brighter and darker noise of one tissue.
# Adjacent tissues in real exams reach about 0.8 at most.
REDUNDANT_AFFINITY = 0.9
# Partial volumes mix linearly, so they lie on the line between two tissues, up to this share of
# its length, which allows for noise.
PARTIAL_VOLUME_OFFSET = 0.1
# A boundary has at least twice the local variance of the tissues on both sides of it.
PARTIAL_VOLUME_HOMOGENEITY = 0.5
# Each of the two must supply this share of its neighbours, which is more than a chance contact.
PARTIAL_VOLUME_CONTACT = 0.1


def prune_classes(
    classes: np.ndarray, adjacency: "csr_array", centres: np.ndarray, homogeneity: np.ndarray
) -> np.ndarray:
    """Remove redundant and partial-volume classes from (classes, cells), keeping at least two.

    `centres` (features, cells) and `homogeneity` (cells,) are the means over each cell's voxels of
    the features and of the inverse local variance, which is low at edges.
    """
    while len(classes) > 2:
        pruned = _merge_redundant(classes, adjacency)
        if pruned is None:
            pruned = _divide_partial_volume(classes, adjacency, centres, homogeneity)
        if pruned is None:
            break
        classes = pruned
    return classes


def _merge_redundant(classes: np.ndarray, adjacency: "csr_array") -> np.ndarray | None:
    """Join two classes that have the same map, or that divide one tissue's noise between them."""
    # Squaring reduces the overlap of distinct classes, but not that of duplicates.
    sharpened = classes**2 / (classes**2).sum(0)
    first, second, affinity = most_intermixed(sharpened @ (adjacency @ sharpened.T))
    return merge_rows(classes, first, second) if affinity > REDUNDANT_AFFINITY else None


def _divide_partial_volume(
    classes: np.ndarray, adjacency: "csr_array", centres: np.ndarray, homogeneity: np.ndarray
) -> np.ndarray | None:
    """Share out a class that is only the boundary between two others.

    Its intensity lies on the line between theirs, its voxels lie where the image is changing, and
    it borders both. The last condition protects a small lesion of intermediate intensity.
    """
    contacts = classes @ (adjacency @ classes.T)
    borders = contacts > PARTIAL_VOLUME_CONTACT * contacts.sum(1, keepdims=True)
    weights = classes**2 * adjacency.sum(0) + 1e-30
    weights /= weights.sum(1, keepdims=True)
    means, homogeneities = weights @ centres.T, weights @ homogeneity
    best, found = PARTIAL_VOLUME_OFFSET, None
    for start, end in combinations(range(len(classes)), 2):
        direction = means[end] - means[start]
        length = np.linalg.norm(direction) + 1e-9
        along = (means - means[start]) @ direction / length**2
        offsets = np.linalg.norm(means - means[start] - along[:, None] * direction, axis=1) / length
        is_edge = homogeneities < PARTIAL_VOLUME_HOMOGENEITY * homogeneities[[start, end]].min()
        is_between = (along > 0) & (along < 1) & borders[:, start] & borders[:, end]
        offsets[~(is_edge & is_between)] = np.inf
        if offsets.min() < best:
            best, found = offsets.min(), (int(offsets.argmin()), start, end, direction / length**2)
    if found is None:
        return None
    boundary, start, end, gradient = found
    fractions = np.clip((centres.T - means[start]) @ gradient, 0, 1)
    divided = classes.copy()
    divided[start] += classes[boundary] * (1 - fractions)
    divided[end] += classes[boundary] * fractions
    return np.delete(divided, boundary, 0)
