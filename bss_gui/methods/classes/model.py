"""A Gaussian mixture on the channels' leading components, and labelling voxels with it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.methods.classes import mixture
from bss_gui.methods.classes.brightness import brightness_of
from bss_gui.methods.classes.neighbours import Neighbourhood, slices_first, slices_touch

FARTHEST = 12.0  # Features have a spread of 1. A hot voxel is held here, to keep the sums finite.
PIECE_VALUES = 1 << 18
ROUNDS = 4
TILE, HALO = (20, 256, 256), (2, 10, 10)  # Slices, rows and columns.


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """Features are `projection @ (channels / brightness) - centre`, with each subject's own."""

    shared_gain: bool  # Whether one brightness serves all channels, as it does for a series.
    projection: np.ndarray  # (features, channels)
    centre: np.ndarray  # (features,)
    means: np.ndarray  # (clusters, features)
    covariances: np.ndarray  # (clusters, features, features)

    def __post_init__(self) -> None:
        clusters, features = self.means.shape
        shapes = self.projection.shape[:-1], self.centre.shape, self.covariances.shape
        if shapes != ((features,), (features,), (clusters, features, features)) or clusters > 255:
            raise ValueError("the parts of the class model do not fit together")
        np.linalg.cholesky(self.covariances)  # Raises a ValueError if they are not covariances.

    @property
    def n_clusters(self) -> int:
        return len(self.means)

    def label(self, data: Dataset, subject: np.ndarray) -> np.ndarray:
        """Each voxel's cluster from 1, and 0 outside the subject or where it has no values."""
        if data.n_channels != self.projection.shape[1]:
            raise BssError(
                f"They were found in {self.projection.shape[1]} channels, and this data has "
                f"{data.n_channels}. Classify it afresh."
            )
        projection = self.projection / brightness_of(data, self.shared_gain)
        clusters = np.zeros(data.grid, np.uint8)
        inside, written = slices_first(subject, data), slices_first(clusters, data)
        tiles = list(product(*map(_spans, inside.shape, TILE, HALO)))
        for spans in tracked(tiles):
            core, wide, kept = zip(*spans, strict=True)
            if inside[core].any():
                features, valid = features_in(data, subject, wide, projection, self.centre)
                written[core] = self._label_tile(features, valid, slices_touch(data))[kept]
        return clusters

    def _label_tile(self, features: np.ndarray, valid: np.ndarray, thin: bool) -> np.ndarray:
        labels = np.zeros(valid.shape, np.uint8)
        if valid.any():
            fits = mixture.log_densities(mixture.terms_of(features), self.means, self.covariances)
            neighbourhood, scores = Neighbourhood(valid, thin), fits
            for _ in tracked(range(ROUNDS), "Classifying"):
                scores = neighbourhood.votes(mixture.memberships(scores))
                scores += fits
            labels[valid] = scores.argmax(0) + 1
        return labels


def features_in(
    data: Dataset,
    subject: np.ndarray,
    box: tuple[slice, ...],
    projection: np.ndarray,
    centre: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The features (n, voxels) in a box of `slices_first`, and which of its voxels have them."""
    valid = slices_first(subject, data)[box].copy()
    axes = np.indices(data.grid, sparse=True)
    at = [slices_first(np.broadcast_to(axis, data.grid), data)[box][valid] for axis in axes]
    positions, used = np.ravel_multi_index(at, data.grid), projection.any(0)
    features = np.empty((len(projection), len(positions)), np.float32)
    size = max(PIECE_VALUES // data.n_channels, 256)
    for start in range(0, len(positions), size):
        values = data.samples(positions[start : start + size], float)[used]
        with np.errstate(invalid="ignore", over="ignore"):
            features[:, start : start + size] = projection[:, used] @ values - centre[:, None]
    finite = np.isfinite(features).all(0)
    valid[valid.copy()] = finite
    return np.clip(features[:, finite], -FARTHEST, FARTHEST), valid


def _spans(length: int, size: int, halo: int) -> list[tuple[slice, slice, slice]]:
    """Along one axis: each tile, the tile with its halo, and where the one is in the other."""
    spans = []
    for start in range(0, length, size):
        before = min(halo, start)
        wide = slice(start - before, start + size + halo)
        spans.append((slice(start, start + size), wide, slice(before, before + size)))
    return spans
