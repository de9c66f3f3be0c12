"""A Gaussian mixture on the leading components of the channels."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, tracked


@dataclass(frozen=True, eq=False)
class ClusterModel:
    levels: np.ndarray  # (channels,)
    projection: np.ndarray  # (features, channels)
    weights: np.ndarray  # (clusters,)
    means: np.ndarray  # (clusters, features)
    covariances: np.ndarray  # (clusters, features, features)

    @property
    def n_clusters(self) -> int:
        return len(self.weights)

    def label(self, data: Dataset, subject: np.ndarray, progress: Progress) -> np.ndarray:
        if data.n_channels != len(self.levels):
            raise BssError(f"They are for {len(self.levels)} channels, not {data.n_channels}.")
        features = (self.projection @ data.samples(np.flatnonzero(subject))).T
        scores = []
        for k in tracked(range(self.n_clusters), progress, "Classifying"):
            root = np.linalg.cholesky(np.linalg.inv(self.covariances[k]))
            distance = (((features - self.means[k]) @ root) ** 2).sum(1)
            scores.append(np.log(self.weights[k] * np.diag(root).prod()) - distance / 2)
        clusters = np.zeros(data.grid, np.uint8)
        clusters[subject] = np.argmax(scores, 0) + 1
        return clusters
