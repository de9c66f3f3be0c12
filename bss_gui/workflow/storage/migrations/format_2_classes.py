"""The tissue classifier of release 0.2.0, as far as is needed to apply a saved one.

Recipes of format 2 hold its model and not its labels, so they need this code to give the same
classes. The model is a Gaussian mixture with a Potts prior, applied by mean-field iteration.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.core.planes import acquired_normal
from bss_gui.core.progress import tracked
from bss_gui.methods.sampling.foreground import brightness_of

MEAN_FIELD_REFERENCE = (
    "G. Celeux, F. Forbes and N. Peyrard. EM procedures using mean field-like approximations for "
    "Markov model-based image segmentation. Pattern Recognition, 2003."
)
# These values define the saved classes, so none of them may change.
FEATURE_LIMIT = 12.0  # In standard deviations.
MEAN_FIELD_STEPS = 4
POTTS_STRENGTH = 5.0
NEIGHBOUR_LAGS = (1, 2)
MAX_SLICE_ASPECT = 3.0  # Slices further apart than this many voxel widths are not neighbours.
TILE, HALO = (20, 256, 256), (2, 10, 10)  # Slices, rows and columns.


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """A voxel's features are `projection @ (channels / brightness) - centre`."""

    shared_gain: bool  # One brightness serves all the channels, as in a series.
    projection: np.ndarray  # (features, channels)
    centre: np.ndarray  # (features,)
    means: np.ndarray  # (clusters, features)
    covariances: np.ndarray  # (clusters, features, features)

    def __post_init__(self) -> None:
        clusters, features = self.means.shape
        shapes = self.projection.shape[:-1], self.centre.shape, self.covariances.shape
        if shapes != ((features,), (features,), (clusters, features, features)) or clusters > 255:
            raise ValueError("the parts of the class model do not fit together")
        np.linalg.cholesky(self.covariances)  # This raises ValueError for invalid covariances.

    @property
    def n_clusters(self) -> int:
        return len(self.means)

    def check_classes(self, classes: Iterable[tuple[int, ...]]) -> None:
        """Raise ValueError unless each cluster is listed by exactly one class."""
        members = sorted(cluster for clusters in classes for cluster in clusters)
        if members != list(range(1, self.n_clusters + 1)):
            raise ValueError("the classes are not those of their model")

    def methods_text(self, n_classes: int, cite: Callable[[str], int]) -> str:
        """Describe the classification for a report. `cite` returns the number of a reference."""
        components = counted(len(self.centre), "principal component")
        text = (
            f"Voxels were sorted into {self.n_clusters} classes by a Gaussian mixture on "
            f"{components} of the channels, with a Potts prior on neighbouring voxels, fitted by "
            f"mean-field expectation-maximisation [{cite(MEAN_FIELD_REFERENCE)}]."
        )
        if n_classes < self.n_clusters:
            text += f" The classes were merged by hand into {n_classes}."
        return text

    def label(self, data: Dataset, mask: np.ndarray) -> np.ndarray:
        """Each voxel's cluster from 1, or 0 outside the mask and where a value is missing."""
        if data.n_channels != self.projection.shape[1]:
            raise BssError(
                f"The classes were found in {self.projection.shape[1]} channels, and this data "
                f"has {data.n_channels}. Make tissue maps of it instead."
            )
        projection = self.projection / brightness_of(data, self.shared_gain)
        used, spacing = projection.any(0), data.spacing or (1.0,)
        across_slices = max(spacing) <= MAX_SLICE_ASPECT * min(spacing)
        clusters = np.zeros(data.grid, np.uint8)
        inside, written = _slices_first(mask, data), _slices_first(clusters, data)
        indices = _slices_first(np.arange(data.n_samples).reshape(data.grid), data)
        for spans in tracked(list(product(*map(_spans, inside.shape, TILE, HALO))), "Classifying"):
            core, padded, core_in_padded = zip(*spans, strict=True)
            valid = inside[padded].copy()
            values = data.samples(indices[padded][valid], float)[used]
            with np.errstate(invalid="ignore", over="ignore"):
                features = (projection[:, used] @ values - self.centre[:, None]).astype(np.float32)
            finite = np.isfinite(features).all(0)
            valid[valid.copy()] = finite
            if valid.any():
                likelihoods = self._log_densities(
                    features[:, finite].clip(-FEATURE_LIMIT, FEATURE_LIMIT)
                )
                written[core] = _mean_field(likelihoods, valid, across_slices)[core_in_padded]
        return clusters

    def _log_densities(self, features: np.ndarray) -> np.ndarray:
        """(clusters, voxels), up to a constant."""
        precisions = np.linalg.inv(self.covariances)
        i, j = np.triu_indices(len(features))
        linear = np.einsum("kij,kj->ki", precisions, self.means)
        constant = -(np.linalg.slogdet(self.covariances)[1] + (linear * self.means).sum(1)) / 2
        quadratic = -precisions[:, i, j] * np.where(i == j, 0.5, 1)
        terms = np.vstack([np.ones_like(features[:1]), features, features[i] * features[j]])
        return np.column_stack([constant, linear, quadratic]).astype(np.float32) @ terms


def _mean_field(likelihoods: np.ndarray, valid: np.ndarray, across_slices: bool) -> np.ndarray:
    """Label the valid voxels of (slices, rows, columns), given their (clusters, voxels) scores."""
    from scipy.ndimage import correlate1d
    from scipy.special import softmax

    kernel = np.ones(1)
    for lag in NEIGHBOUR_LAGS:
        kernel = np.convolve(kernel, (np.arange(2 * lag + 1) % lag == 0) / 3)
    scores, image = likelihoods, np.zeros(valid.shape, np.float32)
    for _ in range(MEAN_FIELD_STEPS):
        memberships, scores = softmax(scores, axis=0), likelihoods.copy()
        for score, membership in zip(scores, memberships, strict=True):
            image[valid] = membership
            votes = correlate1d(
                correlate1d(image, kernel, 1, mode="constant"), kernel, 2, mode="constant"
            )
            if across_slices and len(valid) > 1:
                votes = correlate1d(votes, np.ones(3) / 3, 0, mode="constant")
            score += POTTS_STRENGTH * votes[valid]
    labels = np.zeros(valid.shape, np.uint8)
    labels[valid] = scores.argmax(0) + 1
    return labels


def _slices_first(array: np.ndarray, data: Dataset) -> np.ndarray:
    normal = acquired_normal(data)
    return array[None] if normal is None else np.moveaxis(array, normal, 0)


def _spans(length: int, size: int, halo: int) -> list[tuple[slice, slice, slice]]:
    """Along one axis: each tile, the tile with its halo, and the tile's place within the latter."""
    spans = []
    for start in range(0, length, size):
        before = min(halo, start)
        padded = slice(start - before, start + size + halo)
        spans.append((slice(start, start + size), padded, slice(before, before + size)))
    return spans
