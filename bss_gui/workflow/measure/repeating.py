"""Carrying out a request on a workspace, which may hold another subject."""

from dataclasses import replace
from typing import Any

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.workflow.measure.given_inputs import with_given
from bss_gui.workflow.measure.maps import measure
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.workspace import Workspace


def repeat(
    request: MeasureRequest,
    workspace: Workspace,
    *,
    own_data: bool = True,
    mask: np.ndarray | None = None,
    **given: Any,
) -> Measurement:
    """With the run on show, and by default the workspace's mask. `given` is as for `quantify`.

    One subject's maps and artery do not hold for another. Unless the request was made for this
    data, its artery's region is looked up by name, and its maps must be given anew.
    """
    if not own_data:
        given = _for_other_data(request, workspace, given)
        request = replace(request, t10_map=None, b1_map=None)
    request = with_given(request, workspace.data, given)
    result = workspace.run.result if workspace.run else None
    mask = workspace.mask if mask is None else mask
    return measure(request, workspace.data, result, mask)


def _for_other_data(
    request: MeasureRequest, workspace: Workspace, given: dict[str, Any]
) -> dict[str, Any]:
    for name, role, values in (("t10", "T1", request.t10_map), ("b1", "B1", request.b1_map)):
        if values is not None and given.get(name) is None:
            raise BssError(
                f"The recipe's {role} map was made for other data. Give this data its own "
                f"({name}), or make the recipe without a map."
            )
    if request.artery != "region" or given.get("artery") is not None:
        return given
    for region in workspace.regions:
        if region.name == request.artery_name:
            return given | {"artery": region}
    raise BssError(
        "The recipe's artery was drawn on other data. Give this data its own (artery), or make "
        "the recipe with the artery from the sources or with Parker’s curve."
    )
