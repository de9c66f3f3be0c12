"""Hard tissue classes: each voxel labelled with the tissue that has the largest membership."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.fit import Fit
from bss_gui.core.result import Result
from bss_gui.workflow.storage.migrations.format_2_classes import ClusterModel

if TYPE_CHECKING:
    from nibabel import Nifti1Image


@dataclass(frozen=True)
class TissueClass:
    name: str
    colour: str
    clusters: tuple[int, ...]  # Counted from 1. A class has several if it was merged by hand.


@dataclass(frozen=True, eq=False)
class Classes:
    """A label image with a name and a colour for each class.

    Attributes:
        clusters: uint8 on the grid: each voxel's cluster, or 0 outside the subject.
        tissues: The classes, in the order of their labels.
        model, mask, preparation: How the classes were found, if release 0.2.0 made them.
        result: The tissue maps that the classes were derived from, in all other cases.
    """

    clusters: np.ndarray
    tissues: tuple[TissueClass, ...]
    model: ClusterModel | None = None
    mask: np.ndarray | None = None
    preparation: Mapping[str, Any] = field(default_factory=dict)
    result: Result | None = None

    def __post_init__(self) -> None:
        if self.model:
            self.model.check_classes(tissue.clusters for tissue in self.tissues)

    def __repr__(self) -> str:
        return f"<Classes: {len(self.tissues)} on {self.clusters.shape}>"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(tissue.name for tissue in self.tissues)

    @cached_property
    def labels(self) -> np.ndarray:
        """The label image: i + 1 where the class is `tissues[i]`, and 0 outside the subject."""
        if self.model is None:
            return self.clusters
        label_of_cluster = np.zeros(256, np.uint8)
        for label, tissue in enumerate(self.tissues, 1):
            label_of_cluster[list(tissue.clusters)] = label
        return label_of_cluster[self.clusters]

    @property
    def sizes(self) -> list[int]:
        """The number of voxels in each class."""
        return [int(np.count_nonzero(self.labels == i + 1)) for i in range(len(self.tissues))]

    def to_nibabel(self) -> "Nifti1Image":
        """The labels as an image with the geometry of the data."""
        from bss_gui.io.formats.nifti import to_image

        if self.result is None:
            raise BssError("Convert these with bss_gui.to_nibabel(project.data, classes.labels).")
        return to_image(self.labels, self.result.data)

    def voxels_in(self, clusters: Collection[int]) -> np.ndarray:
        return np.isin(np.arange(256), list(clusters))[self.clusters]


# Views ask for the classes at every redraw. The labels are cached by the fit, which unlike the
# result stays the same object when a source is renamed.
_labels_by_fit: WeakKeyDictionary[Fit, np.ndarray] = WeakKeyDictionary()


def classes_of(result: Result) -> Classes:
    """The hard classes of a result whose sources are memberships."""
    if result.fit not in _labels_by_fit:
        labels, largest = np.zeros(result.data.grid, np.uint8), np.zeros(result.data.grid, "f4")
        for label, membership in enumerate(result.sources, 1):
            labels[membership > largest] = label
            np.maximum(largest, membership, out=largest)
        _labels_by_fit[result.fit] = labels
    named = enumerate(zip(result.names, result.colours, strict=True), 1)
    tissues = tuple(TissueClass(name, colour, (label,)) for label, (name, colour) in named)
    return Classes(_labels_by_fit[result.fit], tissues, result=result)
