"""The classes and the regions of a workspace, as coloured areas of a slice."""

from typing import NamedTuple

import numpy as np

from bss_gui.core.planes import Plane
from bss_gui.workflow.workspace import Workspace

AREA_KINDS = ("classes", "regions")  # In the order of painting.


class SliceArea(NamedTuple):
    name: str
    colour: str
    inside: np.ndarray


def areas_on(workspace: Workspace, kind: str, plane: Plane) -> list[SliceArea]:
    if kind == "regions":
        return [SliceArea(r.name, r.colour, plane.cut(r.voxels)) for r in workspace.regions]
    if workspace.classes is None:
        return []
    labels, tissues = plane.cut(workspace.classes.labels), workspace.classes.tissues
    return [SliceArea(t.name, t.colour, labels == label) for label, t in enumerate(tissues, 1)]
