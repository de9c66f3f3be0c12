import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest

from bss_gui.core.display import Display, Style
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.core.prepared import Preparation
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.workflow.regions.steps import Combine, Invert, Margin, Step
from bss_gui.workflow.storage.packing import from_inline, to_inline
from bss_gui.workflow.storage.records import from_record, to_record


@dataclass(frozen=True)
class Example:
    count: int
    size: float | None = None
    names: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    model: Model | None = None
    mask: np.ndarray | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    styles: Mapping[str, Style] = field(default_factory=dict)
    preparation: Preparation = field(default_factory=Preparation)


def round_trip(value, cls):
    return from_record(json.loads(json.dumps(to_record(value, to_inline))), cls, from_inline)


def test_nested_values_and_numpy_scalars_survive_json():
    value = Example(
        np.int64(3),
        np.float32(0.5),
        ("a", "b"),
        (Margin(2), Combine("join", (Invert(), Combine("subtract", (Margin(-1, "voxels"),))))),
        settings={"seed": np.int32(4)},
        styles={"a": Style((0, 1))},
        preparation=Preparation(leave_out=(2,), notch=(50.0,)),
    )
    assert round_trip(value, Example) == value


def test_models_and_arrays_survive_json():
    model = NonNegativeModel(np.eye(3))
    read = round_trip(Example(1, model=model, mask=np.eye(3, dtype=bool)), Example)
    assert np.array_equal(read.model.mixing, read.mask)
    assert type(round_trip(model, Model)) is NonNegativeModel


def test_a_display_survives_json():
    styles = {"channel": Style((1.0, 2.0), 1.5, "magma")}
    display = Display(
        position=(1, 2), centre=(3, 4), mode="shares", sample_range=(5, 90), styles=styles
    )
    assert round_trip(display, Display) == display
    with pytest.raises(ValueError, match="not a range"):
        round_trip(Display(sample_range=(90, 5)), Display)


def test_a_missing_key_takes_the_default():
    assert from_record({"count": 1}, Example, from_inline) == Example(1)


@pytest.mark.parametrize(
    "change",
    [
        {"count": "1"},
        {"count": True},
        {"count": 1.5},
        {"count": None},
        {"size": "1"},
        {"names": "ab"},
        {"names": [1]},
        {"unknown": 1},
        {"steps": [{"kind": "unknown"}]},
        {"steps": [{"kind": "margin", "distance": 1, "unit": "miles"}]},
        {"mask": [1]},
        {"styles": {"a": {"limits": [2, 2]}}},
        {"styles": {"a": {"colour_map": "jet"}}},
        {"styles": {"a": {"limits": [0, 1, 2]}}},
        {"preparation": {"baseline_frames": -1}},
    ],
)
def test_a_record_that_does_not_match_the_annotations_is_refused(change):
    with pytest.raises((TypeError, ValueError, LookupError, BssError)):
        from_record({"count": 1} | change, Example, from_inline)
