"""The list of signal models, and the selection and checking of the channels that one can fit."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.axis import AXIS_LABELS
from bss_gui.core.errors import BssError
from bss_gui.methods.quantities.models.adc import SHELL_WIDTH, AdcModel
from bss_gui.methods.quantities.models.dce import ExtendedToftsModel, PatlakModel, ToftsModel
from bss_gui.methods.quantities.models.dsc import DscModel
from bss_gui.methods.quantities.models.inversion_recovery import InversionRecoveryModel
from bss_gui.methods.quantities.models.ivim import IvimModel
from bss_gui.methods.quantities.models.t2 import T2Model
from bss_gui.methods.quantities.models.uptake import UptakeModel
from bss_gui.methods.quantities.models.variable_flip_angle import VariableFlipAngleModel
from bss_gui.methods.quantities.models.variable_tr import VariableTrModel
from bss_gui.methods.quantities.signal_model import SignalModel

# The first model that suits a scan is its default, so those that need no arterial input function
# come first.
_MODELS: tuple[SignalModel, ...] = (
    T2Model(),
    InversionRecoveryModel(),
    VariableFlipAngleModel(),
    VariableTrModel(),
    AdcModel(),
    IvimModel(),
    UptakeModel(),
    ToftsModel(),
    ExtendedToftsModel(),
    PatlakModel(),
    DscModel(),
)
SIGNAL_MODELS = {model.name: model for model in _MODELS}
"""One model for each name, for its label, help and contrast. To fit, use `model_for`."""

NO_MODEL = (
    "Numbers such as T2, ADC or Ktrans need channels that are frames in time, echoes, inversion "
    "times, flip angles or b-values."
)
# Channels belong to one curve only if they agree in all of these, apart from the model's axis.
_CONTRAST_PARAMETERS = (
    "echo_time", "inversion_time", "repetition_time", "flip_angle", "b_value", "role",
)  # fmt: skip
_AXIS_PLURALS = {
    "time": "frame times",
    "echo_time": "echo times",
    "inversion_time": "inversion times",
    "repetition_time": "repetition times",
    "flip_angle": "flip angles",
    "b_value": "b-values",
}
# A time is also 1,000 times too large if a file has ms where it should have seconds, as in BIDS.
_TOO_LARGE = "µs, or in ms where the file should have seconds"
# The range in which the largest value of an axis lies in any real scan (in ms, degrees or s/mm²),
# followed by the likely unit of values below that range and above it.
_AXIS_RANGES = {
    "echo_time": (1, 5000, "seconds", _TOO_LARGE),
    "inversion_time": (20, 60_000, "seconds", _TOO_LARGE),
    "repetition_time": (20, 60_000, "seconds", _TOO_LARGE),
    "flip_angle": (1.6, 180, "radians", "tenths of a degree"),
    "b_value": (15, 75_000, "ms/µm²", "s/m² or s/cm²"),
}
# In seconds. A bolus needs longer than the first to pass, and has washed out after the second.
MIN_BOLUS_DURATION, MAX_BOLUS_DURATION = 15, 4 * 3600


def models_named(name: str) -> list[SignalModel]:
    """The models with this name, one for each kind of axis that it supports."""
    if name not in SIGNAL_MODELS:
        raise BssError(f"There is no model {name!r}. The models are: {', '.join(SIGNAL_MODELS)}.")
    return [model for model in _MODELS if model.name == name]


def model_for(name: str, axis_kind: str) -> SignalModel:
    for model in models_named(name):
        if model.axis_kind == axis_kind:
            return model
    raise BssError(f"The model {name!r} cannot be fitted along the axis {axis_kind!r}.")


def models_for(acquisition: Acquisition) -> list[str]:
    """The names of the models that can be fitted to a scan, with the default first."""
    names = []
    for name in SIGNAL_MODELS:
        with suppress(BssError):
            channels_for(name, acquisition)
            names.append(name)
    return names


def channels_for(name: str, acquisition: Acquisition) -> tuple[SignalModel, list[int]]:
    """The model of this name that suits a scan, and its channels in ascending order of its axis."""
    series = _find_series(name, acquisition)
    if series is None:
        raise BssError(_too_few_values_message(models_named(name), acquisition))
    model, channels = series
    values = [getattr(acquisition.channels[i], model.axis_kind) for i in channels]
    if model.axis_kind != "time" and values[0] < 0:
        plural = _AXIS_PLURALS[model.axis_kind]
        raise BssError(f"{model.label} needs {plural} of 0 or more. Correct them.")
    if reason := model.rejection_reason(values):
        raise BssError(reason)
    return series


def _too_few_values_message(models: list[SignalModel], acquisition: Acquisition) -> str:
    needed = " or ".join(
        f"{model.min_axis_values} different {_AXIS_PLURALS[model.axis_kind]}" for model in models
    )
    start, kind = f"{models[0].label} needs at least {needed}", acquisition.axis_kind
    if kind and any(model.axis_kind == kind for model in models):
        count = _count_distinct(acquisition, kind, list(range(len(acquisition.channels))))
        return f"{start}, and this data has {count}."
    found = f"vary in “{AXIS_LABELS[kind]}”" if kind else "have none"
    return (
        f"{start}, and these channels {found}. If that is wrong, say what they are when opening "
        "the data (axis_kind and channel_times)."
    )


def _find_series(name: str, acquisition: Acquisition) -> tuple[SignalModel, list[int]] | None:
    """Find enough channels that differ only along a model's axis, trying the scan's axis first."""
    models = sorted(models_named(name), key=lambda model: model.axis_kind != acquisition.axis_kind)
    for model in models:
        kind = model.axis_kind
        values, is_scan_axis = acquisition.values(kind), kind == acquisition.axis_kind
        # All images have an acquisition time, so times alone do not make a dynamic series.
        if values is None or (kind == "time" and not is_scan_axis):
            continue
        ascending = sorted(range(len(values)), key=values.__getitem__)
        others = [name for name in _CONTRAST_PARAMETERS if name not in (kind, *model.covariates)]
        groups = defaultdict(list)
        for i in ascending:
            channel = acquisition.channels[i]
            # A magnetisation transfer (MT) pulse changes the contrast at the same parameters.
            groups[channel.contrast == "MT", *(getattr(channel, name) for name in others)].append(i)
        largest = max(groups.values(), key=lambda group: _count_distinct(acquisition, kind, group))
        # Some sequences change a second parameter in step with the axis, such as TR with TI. Every
        # group is then too small, and all the channels are used.
        for channels in (largest, ascending) if is_scan_axis else (largest,):
            if _count_distinct(acquisition, kind, channels) >= model.min_axis_values:
                return model, channels
    return None


def _count_distinct(acquisition: Acquisition, kind: str, channels: list[int]) -> int:
    """Count the different axis values of these channels. The b-values of a shell count as one."""
    values = sorted({getattr(acquisition.channels[i], kind) for i in channels})
    tolerance = SHELL_WIDTH if kind == "b_value" else 0
    return 1 + sum(high - low > tolerance * high for low, high in pairwise(values))


def check_axis(kind: str, values: Sequence[float], follows_bolus: bool) -> None:
    """Raise a BssError if the values of a channel axis must be in another unit.

    Labelled values are converted when they are read (see `io.units`), and this catches the rest.
    Frame times can be checked only if they follow a bolus, because other series have any length.
    """
    extent = max(values) - (min(values) if kind == "time" else 0)
    if kind in _AXIS_RANGES:
        low, high, smaller_unit, larger_unit = _AXIS_RANGES[kind]
    elif kind == "time" and follows_bolus:
        low, high = MIN_BOLUS_DURATION, MAX_BOLUS_DURATION
        smaller_unit, larger_unit = "minutes", "ms"
    else:
        return
    if not low <= extent <= high:
        raise BssError(
            f"“{AXIS_LABELS[kind]}” runs from {min(values):g} to {max(values):g}, which is not "
            f"plausible. The values seem to be in {smaller_unit if extent < low else larger_unit}. "
            "Correct the file, or give them as the channel times (channel_times) when opening it."
        )
