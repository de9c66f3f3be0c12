"""What the study view and the study's report need of one subject. It lies in its folder."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bss_gui.io.atomic import replacing
from bss_gui.methods.joint.channels import Channels
from bss_gui.methods.joint.profile import Profile
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.batch.plan import OVERVIEW_NAME
from bss_gui.workflow.batch.thumbnails import Thumbnail
from bss_gui.workflow.batch.whereabouts import Route
from bss_gui.workflow.measure.curves import Cell
from bss_gui.workflow.storage import saved_files
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    Codec,
    listed,
    one_of,
    optional,
    record,
)
from bss_gui.workflow.storage.packing import from_inline, to_inline
from bss_gui.workflow.storage.schema.data import AXIS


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
    values: Sequence[Sequence[Cell]]  # Rows of region, quantity and value.
    routes: tuple[Route, ...]  # To its data, from its folder of results.
    region_files: tuple[RegionFile, ...]


_ROUTES = listed(listed(TEXT))
_CELL = Codec(lambda cell, _: cell, lambda saved, _: saved)
_OVERVIEW = record(
    Overview,
    method=optional(one_of(*METHODS)),
    names=listed(TEXT),
    colours=listed(TEXT),
    matched=FLAG,
    channel_names=listed(TEXT),
    curves=optional(ARRAY),
    thumbnails=listed(record(Thumbnail, title=TEXT, png=TEXT)),
    profile=record(
        Profile,
        channels=record(Channels, count=WHOLE, axis=optional(AXIS)),
        is_signal=FLAG,
        curves=ARRAY,
        scatter=NUMBER,
    ),
    values=listed(listed(_CELL)),
    routes=_ROUTES,
    region_files=listed(record(RegionFile, name=TEXT, routes=_ROUTES)),
)


def write_overview(overview: Overview, folder: Path) -> None:
    saved = saved_files.heading("overview") | _OVERVIEW.write(overview, to_inline)
    with replacing(folder / OVERVIEW_NAME) as temporary:
        temporary.write_text(json.dumps(saved), encoding="utf-8")


def read_overview(folder: Path) -> Overview:
    path = folder / OVERVIEW_NAME
    with saved_files.reading(path, "overview"):
        saved = saved_files.body_of(json.loads(path.read_bytes()), "overview")
        overview: Overview = _OVERVIEW.read(saved, from_inline)
        saved_files.check_colours(overview.colours)
        return overview
