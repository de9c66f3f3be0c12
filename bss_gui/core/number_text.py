"""Number formatting."""

import math

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power_of_ten(largest: float, plain: tuple[float, float] = (1e-2, 1e5)) -> tuple[float, str]:
    """Return a power of 1000 that shortens numbers up to `largest`, and that factor as text.

    Numbers within the range `plain` need no factor.
    """
    if not 0 < largest < math.inf or plain[0] <= largest < plain[1]:
        return 1, ""
    exponent = 3 * math.floor(math.log10(largest) / 3)
    return 10.0**exponent, "×10" + str(exponent).translate(_SUPERSCRIPTS)


def brief(value: float, digits: int) -> str:
    """Format a number with this many significant digits, as in "0.25", "1204" or "3.5×10⁶"."""
    value = round(value) if 10 ** (digits - 1) <= abs(value) < 1e4 else float(f"{value:.{digits}g}")
    factor, power = power_of_ten(abs(value), (1e-3, 1e6))
    return f"{value / factor:zg}{power}".replace("-", "−")
