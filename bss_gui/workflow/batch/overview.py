"""The per-subject summary that the study view and report read, saved in the subject's folder."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.io.discovery.series import hashed_key
from bss_gui.methods.joint.profile import Profile
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.batch.inputs import OVERVIEW_NAME
from bss_gui.workflow.batch.thumbnails import Thumbnail
from bss_gui.workflow.storage import saved_files, validation

HashedPath = tuple[str, ...]
"""A root or a series of "..", followed by a hash of each path component.

The names are hashed because those of folders and files may identify a patient.
"""


@dataclass(frozen=True)
class SourceMatch:
    """How a subject's sources correspond to the study's."""

    is_ordered: bool = True  # Whether they are in the study's order.
    quality: str = ""  # "good", "poor" or "manual". It is empty if the signatures are shared.
    similarities: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Overview:
    method: str | None  # It is None if the subject was measured without a separation.
    names: tuple[str, ...]  # The names of the sources, or of the mean signal if there are none.
    colours: tuple[str, ...]
    match: SourceMatch
    channel_names: tuple[str, ...]
    # (channels, sources), scaled to a peak of 1. The curve of an absent source is NaN.
    curves: np.ndarray | None
    thumbnails: tuple[Thumbnail, ...]
    profile: Profile  # It is compared with the other subjects' to detect outliers.
    values: list[list[Any]]  # Rows of region, quantity and value.
    input_paths: tuple[HashedPath, ...]  # The relative and the absolute path of its data.
    region_hashes: Mapping[str, str]  # By name, hashes of the regions as their files gave them.
    manual: bool  # Whether the user has corrected the results.
    # The same for the regions that the recipe made. A region that now differs was edited by hand.
    automatic_hashes: Mapping[str, str] = field(default_factory=dict)
    # The checks that compare the subject with the study, which its own recipe cannot repeat.
    study_checks: tuple[Check, ...] = ()


def write_overview(overview: Overview, folder: Path) -> None:
    saved_files.write_json(folder / OVERVIEW_NAME, "overview", overview)


def read_overview(folder: Path) -> Overview:
    path = folder / OVERVIEW_NAME
    with saved_files.reading(path, "overview"):
        overview = saved_files.read_json(path, "overview", Overview)
        validation.check_colours(overview.colours)
        if overview.method not in (None, *METHODS):
            raise ValueError("there is no such method")
        return overview


def corrected_overview(folder: Path) -> Overview | None:
    """The overview in a subject's folder, if the user has corrected its results."""
    with suppress(BssError):
        if (overview := read_overview(folder)).manual:
            return overview
    return None


def hashed_paths(path: Path, start: Path) -> tuple[HashedPath, ...]:
    """Encode a path both relative to `start` and as an absolute path.

    The first survives moving the data and results together, and the second moving the results.
    """
    input_paths = [(path.anchor, *map(hashed_key, path.parts[1:]))]
    with suppress(ValueError):  # They are on different drives.
        parts = Path(os.path.relpath(path, start)).parts
        levels_up = parts.count("..")
        input_paths.insert(0, ("../" * levels_up, *map(hashed_key, parts[levels_up:])))
    return tuple(input_paths)


def locate_input(input_paths: Sequence[HashedPath], start: Path) -> Path | None:
    """Find the file that one of the hashed paths refers to, or return None."""
    for first, *hashes in input_paths:
        with suppress(OSError, StopIteration):
            path = Path(os.path.normpath(start / first))
            for wanted in hashes:
                path = next(entry for entry in path.iterdir() if hashed_key(entry.name) == wanted)
            return path
    return None
