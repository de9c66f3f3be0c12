"""A run's checks as the user reads them."""

from bss_gui.core.check import Check
from bss_gui.core.result import Result

_GRAVITY = ("warning", "note", "good")


def checks_of(result: Result) -> list[Check]:
    """All checks, the gravest first, with the sources under their current names."""
    checks = sorted(result.checks, key=lambda check: _GRAVITY.index(check.level))
    return [check.with_names(result.names) for check in checks]
