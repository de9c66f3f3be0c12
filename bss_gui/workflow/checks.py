"""A run's checks as the user reads them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bss_gui.core.fit import Check
from bss_gui.core.result import Result

_GRAVITY = ("warning", "note", "good")
# The methods know sources only by number: "Source 2", or "Sources 1 and 2; 1 and 3".
_MENTION = re.compile(r"\b[Ss]ource (\d+)\b|\b[Ss]ources (\d+ and \d+(?:; \d+ and \d+)*)\b")


def checks_of(result: Result) -> list[Check]:
    """All checks, the gravest first, with the sources under their current names."""
    checks = [*result.checks, *([result.repeatability.check] if result.repeatability else [])]
    names = result.names
    return [
        replace(check, finding=_named(check.finding, names), advice=_named(check.advice, names))
        for check in sorted(checks, key=lambda check: _GRAVITY.index(check.level))
    ]


def _named(text: str, names: Sequence[str]) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}

    def renamed(mention: re.Match[str]) -> str:
        listed = mention[1] or mention[2]
        own = {n: by_number.get(n, f"Source {n}") for n in re.findall(r"\d+", listed)}
        if all(name == f"Source {number}" for number, name in own.items()):
            return mention[0]
        return re.sub(r"\d+", lambda number: own[number[0]], listed)

    return _MENTION.sub(renamed, text)
