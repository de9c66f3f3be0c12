"""Channel ranges."""

import re
from collections.abc import Collection
from itertools import groupby

from bss_gui.core.errors import BssError

_RANGE = re.compile(r"(\d{1,9})|(\d{0,9})-(\d{0,9})")


def parse_ranges(text: str, count: int) -> set[int]:
    """Parse text such as "1-5, 8, 20-" into numbers from 1 to `count`. Empty text or "all" is all."""
    words = (
        re.sub(r"\s*([-–:]|to)\s*", "-", text.lower().replace("all", "-")).replace(",", " ").split()
    )
    numbers: set[int] = set()
    for word in words or ["-"]:
        ends = _RANGE.fullmatch(word)
        first, last = (
            (int(ends[1] or ends[2] or 1), int(ends[1] or ends[3] or count)) if ends else (0, 0)
        )
        if not 1 <= first <= last <= count:
            raise BssError(
                f"Give channels from 1 to {count}, such as 1-{max(count - 1, 1)}, not {word!r}."
            )
        numbers.update(range(first, last + 1))
    return numbers


def ranges_text(numbers: Collection[int]) -> str:
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}–{span[-1]}" if span[1:] else str(span[0]) for span in spans)
