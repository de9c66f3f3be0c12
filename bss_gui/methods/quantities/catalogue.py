"""The models that can be measured, and which channels of a scan each of them takes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.axis import AXIS_LABELS
from bss_gui.core.errors import BssError
from bss_gui.methods.quantities.diffusion import SHELL_WIDTH

# Channels that differ in one of these, other than the model's own axis, are not one curve.
_CONTRASTS = ("echo_time", "inversion_time", "repetition_time", "flip_angle", "b_value", "role")
NO_MODEL = (
    "Numbers such as T2, ADC or Ktrans need channels that are frames in time, echoes, inversion "
    "times, flip angles or b-values."
)
_PLURALS = {
    "time": "frame times",
    "echo_time": "echo times",
    "inversion_time": "inversion times",
    "repetition_time": "repetition times",
    "flip_angle": "flip angles",
    "b_value": "b-values",
}


@dataclass(frozen=True)
class SignalModel:
    label: str
    help: str
    axes: Mapping[str, int]  # The kinds of axis that it can use, with the fewest values of each.
    contrast: Literal["t1", "susceptibility"] | None = None  # Those that have one need an artery.
    backflux: bool = False
    plasma: bool = False


SIGNAL_MODELS = {
    "t2": SignalModel("T2 or T2*", "The decay over the echoes.", {"echo_time": 2}),
    "t1": SignalModel(
        "T1",
        "From inversion times, flip angles or repetition times.",
        {"inversion_time": 3, "flip_angle": 2, "repetition_time": 2},
    ),
    "adc": SignalModel("ADC", "The apparent diffusion coefficient.", {"b_value": 2}),
    "ivim": SignalModel("IVIM", "Diffusion, told apart from flow in capillaries.", {"b_value": 4}),
    "uptake": SignalModel(
        "Uptake", "Arrival, time to peak, upslope, peak, wash-out and area.", {"time": 3}
    ),
    "tofts": SignalModel(
        "Tofts", "Ktrans, kep and ve, for tissue with few vessels.", {"time": 5}, "t1", True
    ),
    "extended-tofts": SignalModel(
        "Extended Tofts", "Ktrans, kep, ve and vp, for most tumours.", {"time": 6}, "t1", True, True
    ),
    "patlak": SignalModel(
        "Patlak", "Ktrans and vp, for slow leaks.", {"time": 5}, "t1", plasma=True
    ),
    "dsc": SignalModel(
        "DSC",
        "Blood volume, flow and transit time, from a bolus that darkens the image.",
        {"time": 10},
        "susceptibility",
    ),
}


def model_named(name: str) -> SignalModel:
    if name not in SIGNAL_MODELS:
        raise BssError(f"There is no model {name!r}. The models are: {', '.join(SIGNAL_MODELS)}.")
    return SIGNAL_MODELS[name]


def models_for(acquisition: Acquisition) -> list[str]:
    """Those that the scan allows. The first, if any, needs no artery."""
    return [name for name in SIGNAL_MODELS if not _refusal(name, acquisition)]


def channels_for(name: str, acquisition: Acquisition) -> tuple[str, list[int]]:
    """The kind of axis that the model uses here, and its channels in rising order."""
    if refusal := _refusal(name, acquisition):
        raise BssError(refusal)
    return next(iter(_series(model_named(name), acquisition).items()))


def _refusal(name: str, acquisition: Acquisition) -> str:
    model = model_named(name)
    series = _series(model, acquisition)
    if not series:
        wanted = " or ".join(f"{n} different {_PLURALS[kind]}" for kind, n in model.axes.items())
        kind = acquisition.axis_kind
        if kind and kind in model.axes:
            count = _distinct(acquisition, kind, list(range(len(acquisition.channels))))
            return f"{model.label} needs at least {wanted}, and this data has {count}."
        here = f"vary in “{AXIS_LABELS[kind]}”" if kind else "have none"
        return (
            f"{model.label} needs at least {wanted}, and these channels {here}. If that is "
            "wrong, say what they are when opening the data (axis_kind and channel_times)."
        )
    kind, channels = next(iter(series.items()))
    values = [getattr(acquisition.channels[i], kind) for i in channels]
    if kind == "time" and len(set(values)) < len(values):
        return f"{model.label} needs a time of its own for each frame, and some here are equal."
    if kind != "time" and values[0] < 0:
        return f"{model.label} needs {_PLURALS[kind]} of 0 or more. Correct them."
    if name == "ivim" and sum(b <= 200 for b in set(values)) < 2:
        return "IVIM needs two b-values of 200 s/mm² or less. Measure ADC instead."
    return ""


def _series(model: SignalModel, acquisition: Acquisition) -> dict[str, list[int]]:
    """For each kind of axis that will do, the most channels that differ in nothing else."""
    found: dict[str, list[int]] = {}
    for kind in sorted(model.axes, key=lambda kind: kind != acquisition.axis_kind):
        values, is_axis = acquisition.values(kind), kind == acquisition.axis_kind
        # Every scan takes time, so times alone do not make a series.
        if values is None or (kind == "time" and not is_axis):
            continue
        order, groups = sorted(range(len(values)), key=values.__getitem__), defaultdict(list)
        for i in order:
            others = (getattr(acquisition.channels[i], f) for f in _CONTRASTS if f != kind)
            groups[tuple(others)].append(i)
        largest = max(groups.values(), key=lambda group: _distinct(acquisition, kind, group))
        # Some sequences change a second parameter in step with the axis, such as TR with TI.
        for channels in (largest, order) if is_axis else (largest,):
            if _distinct(acquisition, kind, channels) >= model.axes[kind]:
                found.setdefault(kind, channels)
    return found


def _distinct(acquisition: Acquisition, kind: str, channels: list[int]) -> int:
    values = sorted({getattr(acquisition.channels[i], kind) for i in channels})
    width = SHELL_WIDTH if kind == "b_value" else 0
    return 1 + sum(high - low > width * high for low, high in pairwise(values))
