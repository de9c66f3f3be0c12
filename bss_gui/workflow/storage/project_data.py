"""How a project describes its dataset, and how it finds and reads the dataset again."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset, NativeImage, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.layout import sample_checksum
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.sample_axis import Event, SampleAxis, is_ordered
from bss_gui.io.discovery.rereading import read_layout, with_dicom_header
from bss_gui.io.load import load
from bss_gui.workflow.loading import named_paths
from bss_gui.workflow.storage.fingerprint import hash_of
from bss_gui.workflow.storage.packing import packed_size
from bss_gui.workflow.storage.saved_origin import SavedOrigin, absolute_path, relative_path
from bss_gui.workflow.storage.validation import check_axis

# The fields of a Dataset that are saved under their own names. The first group is also imposed on
# data that has to be loaded afresh, whereas such data brings its own values for the second.
_DESCRIPTION = (
    "name", "channel_names", "channel_units", "axis", "acquisition", "sample_rate", "start_time"
)  # fmt: skip
_DETAILS = (
    "affine", "oriented", "spacing", "slopes", "intercepts", "positions", "truth", "events",
    "electrodes", "native_images", "reference_channel",
)  # fmt: skip

# Listing thousands of DICOM files is too slow to repeat for every recovery copy.
_saved_origins: WeakKeyDictionary[Origin, SavedOrigin] = WeakKeyDictionary()


class DataMissing(BssError):
    """A project's data is not where it was. Open the project again with `data_paths`."""


class DataChanged(BssError):
    """The data is not what the project was made from. `accept_changed` opens it regardless."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedData:
    """A dataset without its values, unless they cannot simply be read from its files again."""

    relative_paths: tuple[str, ...]  # From the project's folder, so that both can move together.
    absolute_paths: tuple[str, ...]
    load_options: LoadOptions
    origin: SavedOrigin | None  # None if it is unknown, or if the data came from no file.
    sha256: str
    shape: tuple[int, ...]
    dtype: str
    stored: np.ndarray | None
    name: str
    channel_names: tuple[str, ...]
    channel_units: tuple[str, ...]
    axis: ChannelAxis | None
    acquisition: Acquisition = field(default_factory=Acquisition)
    sample_rate: float | None
    start_time: float
    affine: np.ndarray | None
    oriented: bool
    spacing: tuple[float, ...] | None
    slopes: np.ndarray | None = None
    intercepts: np.ndarray | None = None
    positions: SampleAxis | None = None
    truth: np.ndarray | None = None
    events: tuple[Event, ...] = ()
    electrodes: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    native_images: tuple[NativeImage | None, ...] = ()
    reference_channel: int = 0
    files: tuple[str, ...] = ()  # Only `migrations.data` reads this, and it is written empty.

    @classmethod
    def of(cls, data: Dataset, folder: Path) -> Self:
        """Describe the data for a project that is saved in `folder`."""
        origin = data.origin
        # A link is not followed, because its target may have another name or no extension.
        paths = [path.parent.resolve() / path.name for path in origin.paths]
        if paths and origin not in _saved_origins:
            _saved_origins[origin] = SavedOrigin.of(origin)
        is_in_files = (
            paths and origin.layout and origin.layout.checksum == sample_checksum(data.stored)
        )
        return cls(
            relative_paths=tuple(relative_path(path, folder.resolve()) for path in paths),
            absolute_paths=tuple(map(str, paths)),
            load_options=origin.options,
            origin=_saved_origins.get(origin),
            sha256=hash_of(data),
            shape=data.stored.shape,
            dtype=data.stored.dtype.str,
            stored=None if is_in_files else data.stored,
            **{name: getattr(data, name) for name in _DESCRIPTION + _DETAILS},
        )

    def __post_init__(self) -> None:
        packed_size({"type": self.dtype, "shape": self.shape})  # It refuses impossible ones.
        count, grid, positions = self.shape[0], self.shape[1:], self.positions
        check_axis(self.axis, count)
        if self.stored is None and self.origin and self.origin.layout:
            self.origin.layout.check(count)
        names = self.relative_paths + self.absolute_paths + self.files
        is_consistent = (
            len(self.channel_names) == count
            and len(self.channel_units) in (0, count)
            and len(self.acquisition.channels) in (0, count)
            and len(self.native_images) in (0, count)
            and all(
                (image.values.ndim, image.affine.shape) == (3, (4, 4))
                for image in filter(None, self.native_images)
            )
            and 0 <= self.reference_channel < count
            and (self.affine is None or self.affine.shape == (4, 4))
            and (self.spacing is None or len(self.spacing) == len(grid))
            and (self.sample_rate is None or self.sample_rate > 0)
            and all(f is None or len(f) == count for f in (self.slopes, self.intercepts))
            and (positions is None or _lists_every_sample(positions, grid))
            and len(self.relative_paths) == len(self.absolute_paths)
            and not any("\0" in name for name in names)
            and (self.absolute_paths if self.stored is None else self.stored.shape == self.shape)
        )
        if not is_consistent:
            raise ValueError("the description of the data contradicts itself")

    def shares_grid_with(self, data: Dataset) -> bool:
        if self.affine is None or data.affine is None:
            is_at_same_position = self.affine is data.affine
        else:
            is_at_same_position = np.allclose(self.affine, data.affine, atol=1e-3)
        return is_at_same_position and self.shape[1:] == data.grid

    def dataset(self, paths: Sequence[Path]) -> Dataset:
        """The dataset at these paths. Its array is uninitialised unless the project stores it."""
        stored = np.empty(self.shape, self.dtype) if self.stored is None else self.stored
        origin = (
            self.origin.restore(paths, self.load_options) if self.origin and paths else Origin()
        )
        return Dataset(stored, origin=origin, **self._values(_DESCRIPTION + _DETAILS))

    def matching(self, data: Dataset) -> Dataset | None:
        """Give the data the saved description if it has the saved values, or else return None."""
        if data.n_channels != self.shape[0] or not self.shares_grid_with(data):
            return None
        description = self._values(_DESCRIPTION)
        if not self.acquisition.channels:
            del description["acquisition"]
        described = replace(data, **description)
        return described if hash_of(described) == self.sha256 else None

    def _values(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


Readings = Callable[[SavedData, Sequence[Path], Path], Iterable[Dataset]]
"""Takes the saved description, the data's paths and the project's, and yields possible datasets."""


def find_data(
    saved: SavedData, project: Path, given: Sequence[Path] | None, other_readings: Readings
) -> tuple[Dataset, bool]:
    """Return the project's data, and whether it still has the values that were saved.

    The saved layout is tried first. If the files were renamed or converted, it no longer applies,
    and they are loaded as new. `other_readings` is the last resort. The hash decides in each case.
    """
    locations = list(_possible_paths(saved, project.parent, given))
    if saved.stored is not None:
        paths = locations[0] if locations else [*map(Path, saved.absolute_paths)]
        return with_dicom_header(saved.dataset(paths)), True
    for paths in locations if saved.origin else ():
        with suppress(BssError):
            template = saved.dataset(paths)
            layout = template.origin.layout
            if layout and (data := saved.matching(read_layout(template, layout))):
                return data, True
    changed, problem = None, f"It was at {saved.absolute_paths[0]}."
    for paths in locations:
        try:
            loaded = load(paths, saved.load_options)
        except BssError as error:
            problem = str(error)
            continue
        if data := saved.matching(loaded):
            return data, True
        changed = changed or loaded
    for paths in (paths for paths in locations if all(map(Path.exists, paths))):
        for candidate in other_readings(saved, paths, project):
            if data := saved.matching(candidate):
                return data, True
    if changed is None:
        raise DataMissing(f"The project's data, {saved.name}, cannot be opened. {problem}")
    return changed, False


def _possible_paths(
    saved: SavedData, folder: Path, given: Sequence[Path] | None
) -> Iterator[list[Path]]:
    """Where the data may be: where the user says, or else beside the project or where it was."""
    beside = [absolute_path(path, folder.resolve()) for path in saved.relative_paths]
    if given:
        likely = [[Path(given[0]) / path.name for path in beside]]
    else:
        absolute = [Path(path) for path in saved.absolute_paths]
        likely = [beside] if beside == absolute else [beside, absolute]
    yield from (named_paths(paths) for paths in likely if all(map(os.path.exists, paths)))
    if given:
        yield named_paths(given)


def _lists_every_sample(axis: SampleAxis, grid: tuple[int, ...]) -> bool:
    return axis.values is None or (axis.values.shape == grid and is_ordered(axis.values))
