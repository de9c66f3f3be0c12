"""Formats counts, sizes, numbers and channel ranges for messages and labels, and parses ranges."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from bss_gui.core.errors import BssError

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_RANGE = re.compile(r"(\d{1,9})|(\d{0,9})-(\d{0,9})")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(sizes: Iterable[float], spec: str = "") -> str:
    """Such as "256 × 256 × 30". `spec` is the format specification of each number."""
    return " × ".join(format(size, spec) for size in sizes)


def truncated_list(items: Sequence[object], max_items: int = 5) -> str:
    more = f" and {len(items) - max_items} more" if len(items) > max_items else ""
    return ", ".join(map(str, items[:max_items])) + more


def without_accents(text: str) -> str:
    """Remove accents, and convert characters such as "²" and full-width digits to plain ones."""
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def ascii_text(text: str) -> str:
    """The nearest printable ASCII, for the header fields of NIfTI, NRRD and EDF files."""
    plain = without_accents(text).replace("μ", "u").replace("°", "deg")
    return "".join(c for c in plain if c.isascii() and c.isprintable())


def strip_common_words(names: Sequence[str]) -> list[str]:
    """Remove the leading and trailing words that all names share. "0.25" counts as one word."""
    words = [re.split(r"((?:[^\w.]|_|\.(?!\d))+)", name) for name in names]
    for end in (0, -1):
        while words and all(len(name) > 1 and name[end] == words[0][end] for name in words):
            for name in words:
                del name[end]
    return ["".join(name) for name in words]


def power_of_ten(
    largest: float, unscaled_range: tuple[float, float] = (1e-2, 1e5)
) -> tuple[float, str]:
    """Return a power of 1000 that shortens numbers up to `largest`, and that factor as text.

    Numbers within the range `unscaled_range` need no factor.
    """
    if not 0 < largest < math.inf or unscaled_range[0] <= largest < unscaled_range[1]:
        return 1, ""
    exponent = 3 * math.floor(math.log10(largest) / 3)
    return 10.0**exponent, "×10" + str(exponent).translate(_SUPERSCRIPTS)


def format_number(value: float, digits: int) -> str:
    """Format a number with this many significant digits, as in "0.25", "1204" or "3.5×10⁶"."""
    # Numbers of up to four digits are short enough to keep all the digits of their integer part.
    value = round(value) if 10 ** (digits - 1) <= abs(value) < 1e4 else float(f"{value:.{digits}g}")
    factor, power = power_of_ten(abs(value), (1e-3, 1e6))
    return f"{value / factor:zg}{power}".replace("-", "−")


def parse_ranges(text: str, count: int) -> set[int]:
    """Parse "1-5, 8, 20-" into numbers from 1 to `count`. "" and "all" give them all."""
    text = re.sub(r"\s*([-–:]|to)\s*", "-", text.lower().replace("all", "-"))
    numbers: set[int] = set()
    for word in text.replace(",", " ").split() or ["-"]:
        first = last = 0
        if match := _RANGE.fullmatch(word):
            first, last = int(match[1] or match[2] or 1), int(match[1] or match[3] or count)
        if not 1 <= first <= last <= count:
            raise BssError(
                f"Give channels from 1 to {count}, such as 1-{max(count - 1, 1)}, not {word!r}."
            )
        numbers.update(range(first, last + 1))
    return numbers


def ranges_text(numbers: Collection[int]) -> str:
    """Such as "1–5, 8". This is the inverse of `parse_ranges`."""
    # The difference between a number and its position is constant within a consecutive run.
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}–{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
