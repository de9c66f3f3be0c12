"""Tissue classes: finding, naming and merging them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, part, silent
from bss_gui.core.result import Result
from bss_gui.methods.classes.model import ClusterModel
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import InClusters

DEFAULT_CLASSES, MOST_CLASSES = 12, 32
# Classes that are next in number are alike in brightness, so their hues are kept far apart.
CLASS_COLOURS = (
    "#3b5bdb", "#f08c00", "#2f9e44", "#c2255c", "#66d9e8", "#9c6644",
    "#b197fc", "#a9e34b", "#0c8599", "#faa2c1", "#f03e3e", "#ffe066",
    "#862e9c", "#63e6be", "#868e96", "#ffc9a3",
)  # fmt: skip


@dataclass(frozen=True)
class TissueClass:
    name: str
    colour: str
    clusters: tuple[int, ...]  # One, until classes are merged. They count from 1.


@dataclass(frozen=True, eq=False)
class Classes:
    """`labels` holds i + 1 where the class is `tissues[i]`, and 0 outside the subject."""

    clusters: np.ndarray  # uint8, on the grid.
    tissues: tuple[TissueClass, ...]
    model: ClusterModel

    def __repr__(self) -> str:
        return f"<Classes: {len(self.tissues)} on {self.clusters.shape}>"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(tissue.name for tissue in self.tissues)

    @property
    def label_of_cluster(self) -> np.ndarray:
        table = np.zeros(256, np.uint8)
        for label, tissue in enumerate(self.tissues, 1):
            table[list(tissue.clusters)] = label
        return table

    @cached_property
    def labels(self) -> np.ndarray:
        return self.label_of_cluster[self.clusters]

    def voxels_in(self, clusters: Collection[int]) -> np.ndarray:
        return np.isin(np.arange(256), list(clusters))[self.clusters]

    def edited(self, index: int, tissue: TissueClass) -> "Classes":
        return replace(self, tissues=(*self.tissues[:index], tissue, *self.tissues[index + 1 :]))

    def merged(self, indices: Collection[int], name: str | None = None) -> "Classes":
        """These classes, from 0, as one, in the place and colour of the first."""
        first = min(indices)
        clusters = tuple(sorted(c for i in set(indices) for c in self.tissues[i].clusters))
        whole = TissueClass(name or self.names[first], self.tissues[first].colour, clusters)
        tissues = enumerate(self.edited(first, whole).tissues)
        return replace(self, tissues=tuple(t for i, t in tissues if i == first or i not in indices))

    def region(self, indices: Collection[int]) -> Region:
        """The voxels of these classes, from 0, under their names."""
        name = " + ".join(self.names[i] for i in sorted(indices))
        tissue = self.merged(indices).tissues[min(indices)]
        voxels = self.voxels_in(tissue.clusters)
        return Region(name, tissue.colour, voxels, steps=(InClusters(tissue.clusters),))


def classify(
    data: Result | Dataset,
    n_classes: int = DEFAULT_CLASSES,
    *,
    mask: np.ndarray | None = None,
    progress: Progress = silent,
) -> Classes:
    """Sort the voxels of an image set into spatially coherent tissue classes.

    The same images always give the same classes.

    Args:
        data: A result of `separate`, whose prepared channels and mask are used, or images from
            `load`. The classes do not depend on the sources that were found.
        n_classes: The most classes to find, from 2 to 32. They are numbered from dark to bright.
        mask: Boolean, shaped like one channel. Only the voxels inside it get a class.
        progress: Called with the share done and the step under way.

    Example:
        >>> classes = classify(example("perfusion"), 3)
        >>> classes.labels.shape, classes.names
        ((160, 160), ('Class 1', 'Class 2', 'Class 3'))
    """
    from bss_gui.methods.classes.fitting import fit_clusters

    if not isinstance(n_classes, int | np.integer) or not 2 <= n_classes <= MOST_CLASSES:
        raise BssError(f"The number of classes must be from 2 to {MOST_CLASSES}, not {n_classes}.")
    images, subject = _images(data, mask, part(progress, 0, 0.1))
    model = fit_clusters(images, subject, int(n_classes), part(progress, 0.1, 0.5))
    clusters = model.label(images, subject, part(progress, 0.5, 1))
    tissues = tuple(
        TissueClass(f"Class {i + 1}", CLASS_COLOURS[i % len(CLASS_COLOURS)], (i + 1,))
        for i in range(model.n_clusters)
    )
    return Classes(clusters, tissues, model)


def clusters_by(
    model: ClusterModel, data: Result | Dataset, mask: np.ndarray | None, progress: Progress
) -> np.ndarray:
    """The model as it is, with no new fit, so that a class keeps its meaning on other data."""
    return model.label(*_images(data, mask, part(progress, 0, 0.2)), part(progress, 0.2, 1))


def _images(
    data: Result | Dataset, mask: np.ndarray | None, progress: Progress
) -> tuple[Dataset, np.ndarray]:
    """The channels to classify, and the voxels that are of the subject."""
    from bss_gui.methods.sampling.foreground import automatic_mask

    if isinstance(data, Result):
        mask, images, loaded = data.mask if mask is None else mask, data.prepared, data.data
    elif isinstance(data, Dataset):
        images = loaded = data
    else:
        raise BssError("Classify takes a result of `separate`, or images from `load`.")
    if images.is_signal:
        raise BssError("Tissue classes need images, and these are signals.")
    if mask is not None and np.shape(mask) != images.grid:
        raise BssError(f"The mask is {np.shape(mask)}, but the images are {images.grid}.")
    return images, automatic_mask(loaded, progress) if mask is None else np.asarray(mask, bool)
