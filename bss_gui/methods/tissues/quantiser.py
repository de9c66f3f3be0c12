"""Vector quantisation of features by a k-d tree, which makes a fit independent of image size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_gui.methods.tissues.spatial import for_each_slab

MIN_VARIANCE = 1e-4  # A cell that is ten times narrower than any Gaussian need not be split.


@dataclass(frozen=True, eq=False)
class Quantiser:
    """A binary tree whose leaves, the cells, partition the feature space.

    A leaf is its own left child and has an infinite threshold, so a descent stays there.
    """

    split_features: np.ndarray  # (nodes,)
    thresholds: np.ndarray  # (nodes,)
    left_children: np.ndarray  # (nodes,); the right child is the next node.
    depth: int

    @classmethod
    def fit(cls, points: np.ndarray, n_cells: int) -> Self:
        """Split points (features, n) into about `n_cells` cells, none of which is empty."""
        node, columns = np.zeros(points.shape[1], np.intp), np.arange(points.shape[1])
        features, thresholds, children = np.zeros(1, np.intp), np.full(1, np.inf), np.arange(1)
        powers, depth = np.vstack([points, points**2], dtype=float), 0
        while (n_leaves := (len(children) + 1) // 2) < n_cells:
            counts = np.bincount(node, minlength=len(children))
            means, squares = np.split(cell_means(powers, node, len(children)), 2)
            variances = squares - means**2
            # The square root gives rare intensities more cells than their share of the voxels.
            priority = variances.max(0) * np.sqrt(counts) * (variances.max(0) > MIN_VARIANCE)
            n_splittable = int(np.count_nonzero(priority))
            # Splitting only some leaves in each round lets the priorities shape the tree.
            n_splits = min(int(0.7 * n_leaves) + 1, n_cells - n_leaves, n_splittable)
            if not n_splits:
                break
            split = np.argsort(-priority, kind="stable")[:n_splits]
            features[split] = variances[:, split].argmax(0)
            thresholds[split] = means[features[split], split].astype(np.float32)
            children[split] = len(children) + 2 * np.arange(n_splits)
            node = children[node] + (points[features[node], columns] > thresholds[node])
            features = np.r_[features, np.zeros(2 * n_splits, np.intp)]
            thresholds = np.r_[thresholds, np.full(2 * n_splits, np.inf)]
            children = np.r_[children, len(children) + np.arange(2 * n_splits)]
            depth += 1
        return cls(features, thresholds.astype(np.float32), children, depth)

    @property
    def n_cells(self) -> int:
        return (len(self.thresholds) + 1) // 2

    def cells(self, points: np.ndarray) -> np.ndarray:
        """The cell of each of the points (features, n)."""
        values, columns = points.ravel(), np.arange(points.shape[1])
        offsets, node = self.split_features * len(columns), np.zeros_like(columns)
        for _ in range(self.depth):
            is_right = values.take(offsets.take(node) + columns) > self.thresholds.take(node)
            node = self.left_children.take(node) + is_right
        cell_of_leaf = np.cumsum(np.isinf(self.thresholds)) - 1
        return cell_of_leaf.take(node)

    def cell_image(self, features: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The cell of each voxel of features (features, *grid), and -1 outside the mask."""
        image = np.full(mask.shape, -1, np.int32)

        def fill(slab: slice) -> None:
            points = features[:, slab].reshape(len(features), -1).compress(mask[slab].ravel(), 1)
            image[slab][mask[slab]] = self.cells(points)

        for_each_slab(fill, mask.shape, "Quantising the intensities")
        return image


def cell_means(rows: np.ndarray, cells: np.ndarray, n_cells: int) -> np.ndarray:
    """The mean of each of the rows (m, n) in each cell, as (m, n_cells); zero in an empty cell."""
    counts = np.maximum(np.bincount(cells, minlength=n_cells), 1)
    return np.array([np.bincount(cells, row, n_cells) for row in rows]) / counts
