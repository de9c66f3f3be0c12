"""A table of curves: each row is a channel, and the first column says how it was acquired."""

import re

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.io.units import SECONDS

_HEADERS = {
    "time": "t|times?",
    "echo_time": "te|echo( times?)?",
    "inversion_time": "ti|inversion( times?)?",
    "repetition_time": "tr|repetition( times?)?",
    "flip_angle": "fa|flip( angles?)?",
    "b_value": "b( ?val(ue)?s?)?",
    "wavelength": "wavelengths?",
}


def record_of(name: str, unit: str, values: np.ndarray) -> Acquisition | None:
    """None unless the column's header names a scan parameter. Without a unit, ours is assumed."""
    words = " ".join(re.findall(r"[^\W_]+", f"{name} {unit}".lower()))
    for kind, header in _HEADERS.items():
        found = re.fullmatch(
            rf"({header})( in)?( (?P<unit>s mm.*|nm|deg\w*|{'|'.join(SECONDS)}))?", words
        )
        if found and np.isfinite(values).all():
            factor = 1.0
            if kind.endswith("time") and found["unit"] in SECONDS:
                factor = SECONDS[found["unit"]] * (1 if kind == "time" else 1000)
            return Acquisition.listing(**{kind: (values.astype(float) * factor).round(9).tolist()})
    return None
