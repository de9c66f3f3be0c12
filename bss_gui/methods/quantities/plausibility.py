"""Refuses values that no scan has, and names the unit that they are probably in.

Labelled values are converted when they are read (see `io.units`). These checks catch the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from bss_gui.core.axis import AXIS_LABELS
from bss_gui.core.errors import BssError
from bss_gui.core.settings import declared
from bss_gui.methods.quantities.constants import Constants

# The range in which the largest value of an axis lies in any real scan, followed by the likely unit
# below it and above it. A time in ms that is 1,000 times too large comes from a field that should
# hold seconds, as in a BIDS sidecar.
_TOO_LARGE = "µs, or in ms where the file should have seconds"
_AXIS_RANGES = {
    "echo_time": (1, 5000, "seconds", _TOO_LARGE),
    "inversion_time": (20, 60_000, "seconds", _TOO_LARGE),
    "repetition_time": (20, 60_000, "seconds", _TOO_LARGE),
    "flip_angle": (1.6, 180, "radians", "tenths of a degree"),
    "b_value": (15, 75_000, "ms/µm²", "s/m² or s/cm²"),
}
# In seconds. A bolus needs longer than the first to pass, and has washed out after the second.
MIN_BOLUS_DURATION, MAX_BOLUS_DURATION = 15, 4 * 3600
# The usual mistake for a constant: the unit that was used, and the factor that corrects it.
_MISTAKEN_UNITS = {
    **dict.fromkeys(
        ("repetition_time", "echo_time", "saturation_delay", "t10", "blood_t1"), ("seconds", 1000)
    ),
    "flip_angle": ("radians", 57.3),
    "relaxivity": ("1/mM/ms", 1000),
    "haematocrit": ("percent", 0.01),
}


def check_axis(kind: str, values: Sequence[float], follows_bolus: bool) -> None:
    """Raise a BssError if the values of a channel axis must be in another unit.

    Frame times can be judged only if they follow a bolus, because other series have any length.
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


def check_constants(values: Mapping[str, Any]) -> None:
    """Raise a BssError for a constant that is out of range, but would be valid in another unit."""
    for constant in declared(Constants):
        value, mistake = values.get(constant.name), _MISTAKEN_UNITS.get(constant.name)
        if mistake and isinstance(value, int | float):
            mistaken_unit, factor = mistake
            assert constant.low is not None and constant.high is not None
            if (
                not constant.low <= value <= constant.high
                and constant.low <= value * factor <= constant.high
            ):
                raise BssError(
                    f"{constant.label} ({constant.name}) must be from {constant.low:g} up to "
                    f"{constant.high:g}, not {value:g}. That value seems to be in {mistaken_unit}."
                )
