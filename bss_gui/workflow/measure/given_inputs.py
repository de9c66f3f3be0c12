"""The maps, scans and arteries that a user gives, as a request holds them."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from bss_gui.core.dataset import Dataset
from bss_gui.workflow.measure.given_artery import artery_fields
from bss_gui.workflow.measure.given_maps import b1_map, t1_map
from bss_gui.workflow.measure.request import MeasureRequest

_NO_ARTERY: dict[str, Any] = {"artery_name": "", "artery_voxels": None, "artery_curve": None}


def with_given(request: MeasureRequest, data: Dataset, given: Mapping[str, Any]) -> MeasureRequest:
    """The request with the keywords of `quantify` in place of its own."""
    constants = {name: value for name, value in given.items() if value is not None}
    artery, b1, t10 = (constants.pop(name, None) for name in ("artery", "b1", "t10"))
    if isinstance(t10, Real):
        constants["t10"], t10, request = t10, None, replace(request, t10_map=None)
    request = replace(request, constants={**request.constants, **constants})
    if b1 is not None:
        request = replace(request, b1_map=b1_map(b1, data))
    if t10 is not None:
        request = replace(request, t10_map=t1_map(t10, data, request.b1_map))
    if artery is not None:
        request = replace(request, **_NO_ARTERY | artery_fields(artery, data))
    return request
