"""What the study view and the study's report need of one subject. It lies in its folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.io.atomic import replacing
from bss_gui.methods.joint.profile import Profile
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.batch.inputs import OVERVIEW_NAME
from bss_gui.workflow.batch.thumbnails import Thumbnail
from bss_gui.workflow.batch.whereabouts import Route
from bss_gui.workflow.storage import saved_files
from bss_gui.workflow.storage.packing import from_inline, to_inline
from bss_gui.workflow.storage.records import from_record, to_record


@dataclass(frozen=True)
class RegionFile:
    name: str
    routes: tuple[Route, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Overview:
    method: str | None  # None if it was measured and not separated.
    names: tuple[str, ...]  # Of the curves: the sources, or else the mean signal alone.
    colours: tuple[str, ...]
    matched: bool  # Its sources stand in the study's order.
    channel_names: tuple[str, ...]
    curves: np.ndarray | None  # (channels, n), each peaking at 1, or NaN if the source is absent.
    thumbnails: tuple[Thumbnail, ...]
    profile: Profile
    values: list[list[Any]]  # Rows of region, quantity and value.
    routes: tuple[Route, ...]  # To its data, from its folder of results.
    region_files: tuple[RegionFile, ...]


def write_overview(overview: Overview, folder: Path) -> None:
    saved = saved_files.heading("overview") | to_record(overview, to_inline)
    with replacing(folder / OVERVIEW_NAME) as temporary:
        temporary.write_text(json.dumps(saved), encoding="utf-8")


def read_overview(folder: Path) -> Overview:
    path = folder / OVERVIEW_NAME
    with saved_files.reading(path, "overview"):
        saved = saved_files.body_of(json.loads(path.read_bytes()), "overview")
        overview = from_record(saved, Overview, from_inline)
        saved_files.check_colours(overview.colours)
        if overview.method not in (None, *METHODS):
            raise ValueError("there is no such method")
        return overview
