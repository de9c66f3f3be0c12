"""Reads and writes regions and classes as label images, with their name and value tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io import label_tables
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.io.label_tables import Label
from bss_gui.io.masks import load_labels
from bss_gui.workflow.regions.region import Region, region_colour
from bss_gui.workflow.regions.table import RegionTable, measure_regions
from bss_gui.workflow.workspace import Workspace

TABLE_NAME = "regions.csv"
_ENDINGS = (".nii.gz", label_tables.ITK_SNAP_ENDING, label_tables.SLICER_ENDING)
FILE_NAMES = (*(stem + end for stem in ("regions", "classes") for end in _ENDINGS), TABLE_NAME)
MAX_LABELS = 65535  # The label image has 16 bits.
UNNAMED = "Label"


def write_regions(
    workspace: Workspace, folder: Path, table: RegionTable | None = None
) -> list[str]:
    """Write the regions and classes, and return the names of the files.

    `folder` must be a staging folder, since existing files are replaced without a check. Passing
    `table` avoids measuring the regions again.
    """
    data, classes = workspace.data, workspace.classes
    if data.is_signal or not (workspace.regions or classes):
        return []
    if workspace.regions:
        values, labels = label_image(workspace.regions)
        _write_image(values, labels, data, folder / "regions.nii.gz")
    if classes:
        labels = {i: Label(t.name, t.colour) for i, t in enumerate(classes.tissues, 1)}
        _write_image(classes.labels, labels, data, folder / "classes.nii.gz")
    table = table or measure_regions(workspace)
    write_csv(folder / TABLE_NAME, *table.wide())
    return [name for name in FILE_NAMES if (folder / name).exists()]


def label_image(regions: Sequence[Region]) -> tuple[np.ndarray, dict[int, Label]]:
    """Combine the regions into one label image, in which region i has the label i + 1.

    Each overlap gets a label of its own, so that no voxel is lost.
    """
    values = np.zeros(regions[0].voxels.shape, np.uint16)
    labels = {i: Label(region.name, region.colour) for i, region in enumerate(regions, 1)}
    for number, region in enumerate(regions, 1):
        old_labels, inverse = np.unique(values[region.voxels], return_inverse=True)
        if len(labels) + len(old_labels) > MAX_LABELS:
            raise BssError("The regions overlap in too many ways for one image. Delete some.")
        new_labels = np.full(len(old_labels), number, np.uint16)
        for i in np.flatnonzero(old_labels):
            new_labels[i] = new = len(labels) + 1
            labels[new] = Label(f"{labels[old_labels[i]].name} & {region.name}", region.colour)
        values[region.voxels] = new_labels[inverse]
    return values.astype(np.min_scalar_type(len(labels))), labels


def load_regions(path: Path | str, data: Dataset, *, name: str = UNNAMED) -> tuple[Region, ...]:
    """Read a region for each label, named by the file, by its label table or as "Label 3".

    A binary mask gives one region that is called `name`. The file's own name is not used, because
    it may be the patient's.
    """
    masks = load_labels(path, data)
    regions = []
    for i, mask in enumerate(masks):
        label = mask.label or Label(f"{name} {mask.number}" if len(masks) > 1 else name, "")
        regions.append(Region(label.name, label.colour or region_colour(i), mask.voxels))
    return tuple(regions)


def _write_image(values: np.ndarray, labels: dict[int, Label], data: Dataset, path: Path) -> None:
    OUTPUTS["nifti"].writer()(values, (), data, path)
    label_tables.write_beside(path, labels)
