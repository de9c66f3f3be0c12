"""The spatial prior: a Potts model in its mean-field form, where neighbours vote for a cluster."""

from collections.abc import Sequence

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import acquired_normal

STRENGTH = 5.0  # The log odds that a voxel gains for the cluster that all its neighbours are in.
LAGS = (1, 2)  # A sum of three voxels at each of these distances makes a bell 7 voxels wide.
THICKEST_TOUCHING = 3.0  # Slices further apart than this many voxel widths do not vote.


class Neighbourhood:
    """Of the true voxels of (slices, rows, columns)."""

    def __init__(self, valid: np.ndarray, across_slices: bool, lags: Sequence[int] = LAGS) -> None:
        rows, columns = (np.flatnonzero(valid.any(other)) for other in ((0, 2), (0, 1)))
        box = valid[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        # With a blank rim, a shift of the flat array never carries a vote round an edge.
        padded = np.pad(box, ((0, 0), (0, sum(lags)), (0, sum(lags))))
        self._valid = padded.ravel()
        self._shifts = [lag * stride for lag in lags for stride in (1, padded.shape[2])]
        if across_slices and len(valid) > 1:
            self._shifts.append(padded[0].size)

    def votes(self, memberships: np.ndarray) -> np.ndarray:
        """What the neighbours add to the log densities of (clusters, voxels)."""
        votes, rim = np.empty_like(memberships), sum(self._shifts)
        spread = np.zeros(len(self._valid) + 2 * rim, np.float32)
        for cluster, membership in enumerate(memberships):
            spread[rim:-rim][self._valid] = membership
            sums = spread
            for shift in self._shifts:
                sums, narrower = sums[shift:-shift] + sums[: -2 * shift], sums
                sums += narrower[2 * shift :]
            votes[cluster] = sums[self._valid]
        votes *= STRENGTH / 3 ** len(self._shifts)
        return votes


def slices_first(array: np.ndarray, data: Dataset) -> np.ndarray:
    """A view of an array on the grid as (acquired slices, rows, columns)."""
    normal = acquired_normal(data)
    return array[None] if normal is None else np.moveaxis(array, normal, 0)


def slices_touch(data: Dataset) -> bool:
    spacing = data.spacing or (1.0,)
    return max(spacing) <= THICKEST_TOUCHING * min(spacing)
