"""Telling whether a report is about a given result."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from bss_gui.core.result import Result

SAMPLED_VALUES = 100_000
_FOOTER = "BSS GUI is not a medical device"  # Every release's reports end with it.


def identity_of(result: Result) -> str:
    flat = result.sources.reshape(-1)
    sample = flat[:: flat.size // SAMPLED_VALUES | 1].tobytes()
    return hashlib.sha256(ascii(result.names).encode() + sample).hexdigest()[:16]


def is_outdated(report: Path, result: Result) -> bool:
    """Whether the file is a report of ours about other maps. Any other file is the user's."""
    with suppress(OSError):
        page = report.read_text("utf-8", errors="replace")
        found = re.search(r'<meta name="result" content="(\w+)">', page)
        return found[1] != identity_of(result) if found else _FOOTER in page
    return False
