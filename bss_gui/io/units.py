"""Conversion of the units that files state to the units that BSS GUI uses internally."""

import math
import re
from unicodedata import normalize

MILLIMETRES = {
    "nm": 1e-6,
    # The micro sign, Greek mu, and the escape that ImageJ writes.
    **dict.fromkeys(("um", "µm", "μm", "\\u00B5m", "micron", "microns"), 1e-3),
    "mm": 1.0,
    "cm": 10.0,
    "inch": 25.4,
    **dict.fromkeys(("m", "meter"), 1000.0),
}
SECONDS = {
    "ps": 1e-12,
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hours"), 3600.0),
    **dict.fromkeys(("day", "days"), 86_400.0),
}

# The factor from each prefix of a molar concentration to millimolar.
_MOLAR_PREFIXES = {"": 1e3, "m": 1.0, "u": 1e-3, "n": 1e-6}
_MILLISECONDS = {name: 1000 * factor for name, factor in SECONDS.items()}
# The keys are spelt as `_canonical` gives them.
_FACTORS: dict[str, dict[str, float]] = {
    "time": SECONDS,
    **dict.fromkeys(("echo_time", "inversion_time", "repetition_time", "t1"), _MILLISECONDS),
    "r1": {f"1/{name}": 1e-3 / factor for name, factor in SECONDS.items()} | {"hz": 1e-3},
    "flip_angle": {
        **dict.fromkeys(("°", "deg", "degree", "degrees"), 1.0),
        **dict.fromkeys(("rad", "radian", "radians"), 180 / math.pi),
    },
    "b_value": {
        f"{time}/{length}2": SECONDS[time] / MILLIMETRES[length] ** 2
        for time in ("s", "sec", "ms")
        for length in ("um", "mm", "cm", "m")
    },
    "wavelength": {name: 1e6 * factor for name, factor in MILLIMETRES.items()},
    "concentration": {
        **{
            prefix + molar: factor
            for prefix, factor in _MOLAR_PREFIXES.items()
            for molar in ("m", "molar", "mol/l", "mol/litre", "mol/liter", "mol/dm3")
        },
        **{f"{prefix}mol/ml": 1000 * factor for prefix, factor in _MOLAR_PREFIXES.items()},
        "mol/m3": 1.0,
    },
}


def conversion_factor(unit: str, quantity: str) -> float | None:
    """The factor from a named unit to the internal one, or None if the unit is not recognised.

    Args:
        unit: The unit as a file spells it, such as "µmol/L" or "s mm^-2".
        quantity: A kind of channel axis, whose unit `AXIS_LABELS` gives, or else "t1" (ms), "r1"
            (1/ms) or "concentration" (mM).
    """
    return _FACTORS[quantity].get(_canonical(unit))


def _canonical(unit: str) -> str:
    """Spell a unit in lower case, with "u" for micro and a slash in place of a negative power."""
    text = normalize("NFKC", unit).lower().replace("μ", "u").replace("−", "-").strip()
    text = re.sub(r"\^|\*\*", "", text)
    text = re.sub(r"^(?:(\S+)[ .·*]+)?([a-z]+)-(\d)$", lambda m: f"{m[1] or 1}/{m[2]}{m[3]}", text)
    for word, prefix in (("milli", "m"), ("micro", "u"), ("nano", "n")):
        text = text.replace(f"{word}mol", f"{prefix}mol")
    # The substitution above turns "s-1" into "1/s1", so a final power of 1 is removed.
    return text.replace(" per ", "/").replace(" ", "").removesuffix("1")
