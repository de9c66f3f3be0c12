"""Dividing the voxels that a user has marked into strokes, and summarising each stroke.

A stroke is a connected group of marked voxels. Its anchors are a few of them, from which distances
are measured. A cell is a bin of the intensity histogram.
"""

from collections.abc import Sequence

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.tissues import spatial
from bss_gui.methods.tissues.example_model import RING_MM, Strokes, VoxelSample
from bss_gui.methods.tissues.images import MaskedImages

# Each stroke and each anchor costs a pass over the voxels, so these keep a click interactive.
MAX_STROKES, MAX_ANCHORS = 8, 16
# The surroundings reach about as far as a small lesion does. They outweigh a stroke in a uniform
# tissue, and count for little around a lesion that differs from them.
SURROUNDING_MM, SURROUNDING_WEIGHT, SURROUNDING_SAMPLES = 4.0, 2, 1000


def split_strokes(
    images: MaskedImages,
    examples: Sequence[np.ndarray],
    counter_examples: Sequence[np.ndarray | None],
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Each stroke's flat indices into the box, its example, and whether it is a counter-example."""
    positive, negative = [], []
    for owner, (example, counter) in enumerate(zip(examples, counter_examples, strict=True)):
        marked = images.crop(example, "example")
        if counter is not None:
            excluded = images.crop(counter, "counter-example")
            negative += [(voxels, owner, True) for voxels in _connected_components(excluded)]
            marked &= ~excluded
        if not marked.any():
            raise BssError(
                f"Example {owner + 1} marks no usable voxel. Mark voxels that are inside the "
                "subject and the mask, and that are not also counter-examples."
            )
        positive += [(voxels, owner, False) for voxels in _connected_components(marked)]
    marks, owners, is_counter = zip(*positive, *negative, strict=True)
    return list(marks), np.array(owners), np.array(is_counter)


def _connected_components(marked: np.ndarray) -> list[np.ndarray]:
    """Flat indices of each component. The smallest are pooled to keep to `MAX_STROKES`."""
    from scipy import ndimage

    if not marked.any():
        return []
    crop = marked[spatial.bounding_box(marked)]
    labels = ndimage.label(crop, np.ones((3,) * crop.ndim))[0][crop] - 1
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    groups, voxels = np.minimum(ranks[labels], MAX_STROKES - 1), np.flatnonzero(marked)
    return [voxels[groups == group] for group in range(groups.max() + 1)]


def stroke_histogram(
    images: MaskedImages, cells: np.ndarray, cell_centres: np.ndarray, voxels: np.ndarray
) -> np.ndarray:
    """The weight of each cell in a stroke and in the similar voxels around it.

    A click covers too few voxels to show how its tissue varies, and may fall on an atypical spot.
    """
    sigmas, n_cells = SURROUNDING_MM / images.spacing, cell_centres.shape[1]
    rng = np.random.default_rng(0)
    nearby = spatial.neighbour_pairs(images.mask, voxels, sigmas, SURROUNDING_SAMPLES, rng)[1]
    marked = np.bincount(cells.take(voxels), minlength=n_cells) / len(voxels)
    squares = ((cell_centres.T - cell_centres @ marked) ** 2).sum(1)
    similar = np.bincount(cells.take(nearby), minlength=n_cells) * np.exp(-squares / 2)
    return marked + SURROUNDING_WEIGHT * similar / SURROUNDING_SAMPLES


def summarise_strokes(
    marked: Sequence[VoxelSample],
    cell_centres: np.ndarray,
    owners: np.ndarray,
    is_counter: np.ndarray,
) -> Strokes:
    means = np.array([cell_centres[:, stroke.cells].mean(1) for stroke in marked])
    anchors = [_anchors(stroke.positions.T) for stroke in marked]
    anchor_strokes = np.repeat(np.arange(len(marked)), [len(each) for each in anchors])
    return Strokes(owners, is_counter, means, np.vstack(anchors), anchor_strokes)


def _anchors(points: np.ndarray) -> np.ndarray:
    """A few of the points (n, axes) that are close to all the rest, by farthest-point sampling."""
    chosen = [np.linalg.norm(points - points.mean(0), axis=1).argmin()]
    distances = np.linalg.norm(points - points[chosen[0]], axis=1)
    while distances.max() > RING_MM and len(chosen) < MAX_ANCHORS:
        chosen.append(distances.argmax())
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return points[chosen]
