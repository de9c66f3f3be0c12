"""Typical T1 values and relaxivities at each field strength, which serve as defaults."""

import numpy as np

_TESLA = (1.5, 3.0, 7.0)
_TYPICAL = {
    "t10": (1000, 1200, 1700),  # Milliseconds, for soft tissue in general.
    "blood_t1": (1440, 1650, 2100),  # Milliseconds.
    # In 1/mM/s. These are the means of gadobutrol, gadoteridol and gadoterate in human plasma, from
    # P. Szomolanyi et al., Investigative Radiology 54(9), 559-564, 2019.
    "relaxivity": (4.0, 3.8, 3.3),
}


def typical_constants(tesla: float) -> dict[str, float]:
    """Values for fields of `Constants`, as a power law through the two nearest field strengths."""
    first = int(tesla > _TESLA[1])
    position = np.log(tesla / _TESLA[first]) / np.log(_TESLA[first + 1] / _TESLA[first])
    return {
        name: float(f"{values[first] * (values[first + 1] / values[first]) ** position:.3g}")
        for name, values in _TYPICAL.items()
    }
