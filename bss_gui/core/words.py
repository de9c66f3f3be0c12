"""Counts, sizes and lists in messages."""

from collections.abc import Iterable, Sequence


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def size_text(sizes: Iterable[float], spec: str = "") -> str:
    return " × ".join(format(size, spec) for size in sizes)


def first_few(items: Sequence[object], most: int = 5) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
