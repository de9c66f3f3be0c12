"""How a project refers to its data, and finds it again."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import bss_gui
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.event import Event
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.sample_axis import SampleAxis, is_ordered
from bss_gui.io.discovery.finding import root_of
from bss_gui.workflow.loading import named_paths
from bss_gui.workflow.storage.fingerprint import hash_of
from bss_gui.workflow.storage.readings import other_readings
from bss_gui.workflow.storage.saved_files import check_axis

DESCRIPTION = (
    "name",
    "channel_names",
    "channel_units",
    "axis",
    "acquisition",
    "sample_rate",
    "start_time",
)
GEOMETRY = ("affine", "oriented", "spacing")
CONTENT = ("stored", "slopes", "intercepts", "positions", "truth", "events")


class DataMissing(BssError):
    """A project's data is not where it was. Open the project again with `data_paths`."""


class DataChanged(BssError):
    """The data is not what the project was made from. `accept_changed` opens it regardless."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedData:
    name: str
    relative_paths: tuple[str, ...]  # From the project's folder, so that both can move together.
    absolute_paths: tuple[str, ...]
    load_options: LoadOptions
    sha256: str
    shape: tuple[int, ...]
    channel_names: tuple[str, ...]
    channel_units: tuple[str, ...]
    axis: ChannelAxis | None
    sample_rate: float | None
    start_time: float
    affine: np.ndarray | None
    oriented: bool
    spacing: tuple[float, ...] | None
    # Format 1 lacks these two.
    acquisition: Acquisition | None = None
    files: tuple[str, ...] = ()  # Those that were read, from the folder that holds the paths.
    # Only for data that came from no file.
    stored: np.ndarray | None = None
    slopes: np.ndarray | None = None
    intercepts: np.ndarray | None = None
    positions: SampleAxis | None = None
    truth: np.ndarray | None = None
    events: tuple[Event, ...] = ()

    def check(self) -> None:
        """Raise ValueError if the parts do not agree."""
        count = self.shape[0]
        check_axis(self.axis, count)
        agree = (
            len(self.channel_names) == count
            and len(self.channel_units) in (0, count)
            and (self.affine is None or self.affine.shape == (4, 4))
            and (self.spacing is None or len(self.spacing) == len(self.shape) - 1)
            and (self.sample_rate is None or self.sample_rate > 0)
            and (self.positions is None or _lists_each(self.positions, self.shape[1:]))
            and len(self.relative_paths) == len(self.absolute_paths)
            and not any("\0" in path for path in self.relative_paths + self.absolute_paths)
            and (self.absolute_paths if self.stored is None else self.stored.shape == self.shape)
        )
        if not agree:
            raise ValueError("the description of the data contradicts itself")

    def shares_grid_with(self, data: Dataset) -> bool:
        if self.affine is None or data.affine is None:
            placed_alike = self.affine is data.affine
        else:
            placed_alike = np.allclose(self.affine, data.affine, atol=1e-3)
        return placed_alike and self.shape[1:] == data.grid

    def parts(self, *names: str) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in names}
        return {k: part for k, part in parts.items() if k != "acquisition" or part is not None}


def _lists_each(axis: SampleAxis, grid: tuple[int, ...]) -> bool:
    return axis.values is not None and axis.values.shape == grid and is_ordered(axis.values)


def saved_data(data: Dataset, folder: Path) -> SavedData:
    # Links are kept as they are: what they point to may have another name or no extension.
    paths = [path.parent.resolve() / path.name for path in data.origin.paths]
    names = DESCRIPTION + GEOMETRY + (() if paths else CONTENT)
    return SavedData(
        relative_paths=tuple(_relative(path, folder.resolve()) for path in paths),
        absolute_paths=tuple(map(str, paths)),
        files=_file_names(data) if paths else (),
        load_options=data.origin.options,
        sha256=hash_of(data),
        shape=data.stored.shape,
        **{name: getattr(data, name) for name in names},
    )


def _file_names(data: Dataset) -> tuple[str, ...]:
    root = root_of(data.origin.paths)
    files = [file for file in data.origin.files if file.is_relative_to(root)]
    return tuple(file.relative_to(root).as_posix() for file in files)


def _relative(path: Path, folder: Path) -> str:
    on_another_drive = path.anchor != folder.anchor
    return (path if on_another_drive else Path(os.path.relpath(path, folder))).as_posix()


def embedded_data(saved: SavedData) -> Dataset | None:
    return (
        None if saved.stored is None else Dataset(**saved.parts(*DESCRIPTION, *GEOMETRY, *CONTENT))
    )


def find_data(
    saved: SavedData, project: Path, given: Sequence[Path] | None
) -> tuple[Dataset, bool]:
    """The data, and whether it is still what the project was made from."""
    changed: Dataset | None = None
    problem = f"It was at {saved.absolute_paths[0]}."
    places = list(_places(saved, project.parent, given))
    for paths in places:
        try:
            data = bss_gui.load(paths, **asdict(saved.load_options))
        except BssError as error:
            problem = str(error)
            continue
        if same := _if_unchanged(data, saved):
            return same, True
        changed = changed or data
    saved_at = project.stat().st_mtime
    for paths in (named_paths(paths) for paths in places if all(map(os.path.exists, paths))):
        used = [root_of(paths) / name for name in saved.files]
        names = saved.name, saved.channel_names
        for data in other_readings(paths, saved.load_options, used, *names, saved_at):
            if same := _if_unchanged(data, saved):
                return same, True
    if changed is None:
        raise DataMissing(f"The project's data, {saved.name}, cannot be opened. {problem}")
    return changed, False


def _if_unchanged(data: Dataset, saved: SavedData) -> Dataset | None:
    """The data as the project describes it, if it has the project's numbers."""
    if data.n_channels != saved.shape[0] or not saved.shares_grid_with(data):
        return None
    described = replace(data, **saved.parts(*DESCRIPTION))
    return described if hash_of(described) == saved.sha256 else None


def _places(saved: SavedData, folder: Path, given: Sequence[Path] | None) -> Iterator[list[Path]]:
    beside = [Path(os.path.normpath(folder.resolve() / path)) for path in saved.relative_paths]
    if given:
        likely = [[Path(given[0]) / path.name for path in beside]]
    else:
        absolute = [Path(path) for path in saved.absolute_paths]
        likely = [beside] if beside == absolute else [beside, absolute]
    yield from (paths for paths in likely if all(map(os.path.exists, paths)))
    if given:
        yield [Path(path) for path in given]
