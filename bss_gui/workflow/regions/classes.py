"""Tissue classes: finding, naming and merging them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.core.result import Result
from bss_gui.core.settings import build
from bss_gui.core.words import size_text
from bss_gui.methods.classes.model import ClusterModel
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import InClusters

Images = Result | Dataset | ArrayLike | str | PathLike[str]
DEFAULT_CLASSES, MOST_CLASSES = 12, 32
# Classes that are next in number are alike in brightness, so their hues are kept far apart.
CLASS_COLOURS = (
    "#3b5bdb", "#f08c00", "#2f9e44", "#c2255c", "#66d9e8", "#9c6644",
    "#b197fc", "#a9e34b", "#0c8599", "#faa2c1", "#f03e3e", "#f065f5",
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
    mask: np.ndarray | None = None  # The one that they were found in. None is the foreground.
    preparation: Mapping[str, Any] = field(default_factory=dict)  # Of the channels that they saw.
    counts: tuple[int, ...] = ()  # The voxels of each cluster from 0. Counted once, if not given.

    def __post_init__(self) -> None:
        check_tissues(self.tissues, self.model)
        if not self.counts:
            counts = (
                np.count_nonzero(self.clusters == i) for i in range(self.model.n_clusters + 1)
            )
            object.__setattr__(self, "counts", tuple(map(int, counts)))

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

    @property
    def sizes(self) -> list[int]:
        """The number of voxels in each class."""
        return [sum(self.counts[cluster] for cluster in t.clusters) for t in self.tissues]

    def voxels_in(self, clusters: Collection[int]) -> np.ndarray:
        return np.isin(np.arange(256), list(clusters))[self.clusters]

    def edited(self, index: int, tissue: TissueClass) -> "Classes":
        return replace(self, tissues=(*self.tissues[:index], tissue, *self.tissues[index + 1 :]))

    def merged(self, indices: Collection[int], name: str | None = None) -> "Classes":
        """These classes, from 0, as one. By default it keeps a name that the user gave."""
        first = min(indices)
        given = [self.names[i] for i in indices if not re.fullmatch(r"Class \d+", self.names[i])]
        clusters = tuple(sorted(c for i in set(indices) for c in self.tissues[i].clusters))
        whole = TissueClass(
            name or [*given, self.names[first]][0], self.tissues[first].colour, clusters
        )
        later = [t for i, t in enumerate(self.tissues) if i > first and i not in indices]
        return replace(self, tissues=(*self.tissues[:first], whole, *later))

    def region(self, indices: Collection[int]) -> Region:
        """The voxels of these classes, from 0, under their names."""
        name = " + ".join(self.names[i] for i in sorted(indices))
        tissue = self.merged(indices).tissues[min(indices)]
        voxels = self.voxels_in(tissue.clusters)
        return Region(name, tissue.colour, voxels, steps=(InClusters(tissue.clusters),))


def check_tissues(tissues: Collection[TissueClass], model: ClusterModel) -> None:
    """For those that come from a file."""
    members = sorted(cluster for tissue in tissues for cluster in tissue.clusters)
    if members != list(range(1, model.n_clusters + 1)):
        raise ValueError("the classes are not those of their model")
    if not all(re.fullmatch("#[0-9a-fA-F]{6}", tissue.colour) for tissue in tissues):
        raise ValueError("a class has an impossible colour")


def classify(
    data: Images,
    n_classes: int = DEFAULT_CLASSES,
    *,
    mask: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Classes:
    """Sort the voxels of an image set into spatially coherent tissue classes.

    The same images always give the same classes.

    Args:
        data: A result of `separate`, whose prepared channels and mask are used, but not its
            sources. Or images as `separate` takes them, which get its default preparation.
        n_classes: The most classes to find, from 2 to 32. They are numbered from dark to bright.
        mask: Boolean, shaped like one channel. Only the voxels inside it get a class.
        progress: Called with the share done and the step under way.

    Example:
        >>> classes = classify(example("perfusion"), 3)
        >>> classes.labels.shape, classes.names
        ((160, 160), ('Class 1', 'Class 2', 'Class 3'))
    """
    with reporting_to(progress):
        from bss_gui.methods.classes.fitting import fit_clusters

        if not isinstance(n_classes, int | np.integer) or not 2 <= n_classes <= MOST_CLASSES:
            raise BssError(
                f"The number of classes must be from 2 to {MOST_CLASSES}, not {n_classes}."
            )
        preparation = Preparation()
        if isinstance(data, Result):
            mask, preparation = (
                data.mask if mask is None else mask,
                build(Preparation, data.settings),
            )
        images, subject = _images(data, mask, preparation)
        model = fit_clusters(images, subject, int(n_classes))
        clusters = model.label(images, subject)
        tissues = tuple(
            TissueClass(f"Class {i + 1}", CLASS_COLOURS[i % len(CLASS_COLOURS)], (i + 1,))
            for i in range(model.n_clusters)
        )
        return Classes(
            clusters, tissues, model, None if mask is None else subject, asdict(preparation)
        )


def clusters_by(
    model: ClusterModel, data: Images, mask: np.ndarray | None, preparation: Mapping[str, Any]
) -> np.ndarray:
    """The model as it is, with no new fit, so that a class keeps its meaning on other data."""
    images, subject = _images(data, mask, build(Preparation, preparation))
    return model.label(images, subject)


def _images(
    data: Images, mask: np.ndarray | None, preparation: Preparation
) -> tuple[Dataset, np.ndarray]:
    """The prepared channels, and the voxels that are of the subject."""
    from bss_gui.methods.preparation.steps import prepare
    from bss_gui.methods.sampling.foreground import automatic_mask
    from bss_gui.workflow.loading import as_dataset, load, named_paths

    if isinstance(data, Result):
        loaded = data.data
    else:
        paths = named_paths(data)
        loaded = load(paths) if paths else as_dataset(data)
    if loaded.is_signal:
        raise BssError("Tissue classes need images, and these are signals.")
    if mask is not None and np.shape(mask) != loaded.grid:
        raise BssError(
            f"The mask is {size_text(np.shape(mask))}, but the images are "
            f"{size_text(loaded.grid)}. Give a mask that is shaped like one channel."
        )
    subject = automatic_mask(loaded) if mask is None else mask
    if isinstance(data, Result) and build(Preparation, data.settings) == preparation:
        return data.prepared, np.asarray(subject, bool)
    return prepare(loaded, preparation).normalised, np.asarray(subject, bool)
