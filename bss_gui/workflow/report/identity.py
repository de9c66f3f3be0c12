"""Telling whether a report is about given work."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from bss_gui.workflow.workspace import Workspace

SAMPLED_VALUES = 100_000
_FOOTER = "BSS GUI is not a medical device"  # Every release's reports end with it.


def identity_of(workspace: Workspace) -> str:
    """It changes with the maps and the regions."""
    arrays = [region.voxels for region in workspace.regions]
    arrays += [values for found in workspace.measurements for values in found.maps.values()]
    digest = hashlib.sha256()
    if run := workspace.run:
        arrays.append(run.result.sources)
        digest.update(ascii(run.result.names).encode())
    for array in arrays:
        digest.update(array.reshape(-1)[:: array.size // SAMPLED_VALUES | 1].tobytes())
    return digest.hexdigest()[:16]


def is_outdated(report: Path, workspace: Workspace) -> bool:
    """Whether the file is a report of ours about other maps. Any other file is the user's."""
    with suppress(OSError):
        page = report.read_text("utf-8", errors="replace")
        found = re.search(r'<meta name="result" content="(\w+)">', page)
        return found[1] != identity_of(workspace) if found else _FOOTER in page
    return False
