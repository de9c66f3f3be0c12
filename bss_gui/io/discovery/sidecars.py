"""The JSON and .bval files that dcm2niix and BIDS put beside an image."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.axis import ChannelAxis
from bss_gui.io.faults import parsing
from bss_gui.io.formats.registry import beside, split_name

# The first key whose values differ between channels gives the axis: (key, kind, to our unit).
_KEYS = (
    ("b_values", "b_value", 1),
    ("EchoTime", "echo_time", 1000),
    ("InversionTime", "inversion_time", 1000),
    ("FlipAngle", "flip_angle", 1),
    ("RepetitionTimeExcitation", "repetition_time", 1000),
    ("RepetitionTime", "repetition_time", 1000),
    ("VolumeTiming", "time", 1),
    ("FrameTimesStart", "time", 1),
    ("TriggerDelayTime", "time", 0.001),
    ("AcquisitionTime", "time", 1),
)
_COMPONENT_NAMES = {
    "phase": r"_ph$|_part-phase",
    "real": r"_real$|_part-real",
    "imaginary": r"_imaginary$|_part-imag",
}
SIDECAR_SUFFIXES = (".json", ".bval", ".bvals", ".bvec", ".bvecs")
_DAY = 86_400


@dataclass(frozen=True)
class Sidecar:
    files: tuple[Path, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    component: str = "magnitude"


def read_sidecar(image: Path) -> Sidecar:
    files, fields = [], {}
    if path := beside(image, ".json"):
        with parsing(path):
            loaded = json.loads(path.read_bytes())
        files.append(path)
        fields = loaded if isinstance(loaded, dict) else {}
    if path := beside(image, ".bval", ".bvals"):
        with parsing(path):
            fields["b_values"] = [float(word) for word in path.read_bytes().split()]
        files.append(path)
    return Sidecar(tuple(files), fields, _component(image, fields))


def sidecar_text(axis: ChannelAxis) -> str:
    """A JSON sidecar that gives these values to the channels of the file beside it."""
    key, factor = next((key, factor) for key, kind, factor in _KEYS if kind == axis.kind)
    return json.dumps({key: [value / factor for value in axis.values]}) + "\n"


def listed_axis(sidecars: Sequence[Sidecar], count: int) -> ChannelAxis | None:
    """What differs between the `count` channels, if the sidecars give it for each."""
    for key, kind, factor in _KEYS:
        # dcm2niix leaves out a trigger delay of zero.
        default = 0 if key == "TriggerDelayTime" else None
        listed = [_numbers(sidecar.fields.get(key, default)) for sidecar in sidecars]
        values = np.concatenate(listed) * factor
        if len(values) == count and np.isfinite(values).all() and np.ptp(values) > 0:
            if key == "AcquisitionTime":
                values = (values - values[0] + _DAY / 2) % _DAY  # A scan may cross midnight.
                values -= values.min()
            return ChannelAxis(kind, tuple(values.round(6).tolist()))
    return None


def philips_factors(sidecars: Sequence[Sidecar], slopes: np.ndarray | None) -> np.ndarray | None:
    """Factors that make Philips series comparable, if they were saved with display scaling."""
    rescale, private = (
        np.concatenate([_numbers(sidecar.fields.get(key)) for sidecar in sidecars])
        for key in ("PhilipsRescaleSlope", "PhilipsScaleSlope")
    )
    if slopes is None or slopes.shape != (len(rescale), 1) or not (rescale * private > 0).all():
        return None
    factors = 1 / (rescale * private)
    as_displayed = np.allclose(slopes[:, 0], rescale, rtol=1e-4)
    return factors[:, None] if as_displayed and np.ptp(factors) > 1e-4 * factors[0] else None


def _numbers(value: Any) -> np.ndarray:
    """A number, a list of them or a time of day. Anything else is not a number."""
    if isinstance(value, str) and (clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", value)):
        value = np.dot([float(part) for part in clock.groups()], [3600, 60, 1])
    items = value if isinstance(value, list) else [value]
    return np.array([item if isinstance(item, int | float) else math.nan for item in items], float)


def _component(image: Path, fields: Mapping[str, Any]) -> str:
    kinds = fields.get("ImageType")
    for component, pattern in _COMPONENT_NAMES.items():
        marked = isinstance(kinds, list) and component.upper() in kinds
        if marked or re.search(pattern, split_name(image)[0]):
            return component
    # "Phase" also names the stages of a contrast scan, so it counts only beside its magnitude.
    twins = {image.name.replace("phase", word) for word in ("mag", "magnitude")} - {image.name}
    return "phase" if any(image.with_name(twin).exists() for twin in twins) else "magnitude"
