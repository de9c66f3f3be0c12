"""Finding a subject's files again without writing down folder names, which may name people."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bss_gui.workflow.storage.fingerprint import veiled

Route = tuple[str, ...]
"""A start, which is a root or a number of "..", and then a hash for each name on the way."""


def routes_to(path: Path, start: Path) -> tuple[Route, ...]:
    """From `start`, for when the two move together, and from the root, for when one moves."""
    routes = [(path.anchor, *map(veiled, path.parts[1:]))]
    with suppress(ValueError):  # They are on different drives.
        parts = Path(os.path.relpath(path, start)).parts
        ups = parts.count("..")
        routes.insert(0, ("../" * ups, *map(veiled, parts[ups:])))
    return tuple(routes)


def found_by(routes: Sequence[Route], start: Path) -> Path | None:
    for first, *hashes in routes:
        with suppress(OSError, StopIteration):
            path = Path(os.path.normpath(start / first))
            for wanted in hashes:
                path = next(entry for entry in path.iterdir() if veiled(entry.name) == wanted)
            return path
    return None
