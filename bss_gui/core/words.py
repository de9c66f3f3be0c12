"""Formats counts, sizes, numbers and channel ranges for messages and labels, and parses ranges."""

import re
from collections.abc import Iterable, Sequence


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def size_text(sizes: Iterable[float], spec: str = "") -> str:
    return " × ".join(format(size, spec) for size in sizes)


def first_few(items: Sequence[object], most: int = 5) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def distinct_parts(names: Sequence[str]) -> list[str]:
    """Remove the leading and trailing words that all names share. "0.25" counts as one word."""
    words = [re.split(r"((?:[^\w.]|_|\.(?!\d))+)", name) for name in names]
    for end in (0, -1):
        while words and all(len(name) > 1 and name[end] == words[0][end] for name in words):
            for name in words:
                del name[end]
    return ["".join(name) for name in words]
