"""Stacking files that each contain one or a few channels into one dataset."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset, NativeImage
from bss_gui.core.layout import Layout
from bss_gui.core.sample_axis import SampleAxis, is_ordered
from bss_gui.io import geometry, streams
from bss_gui.io.channels.axis import axis_of, varied_parameters
from bss_gui.io.channels.file_words import contrasts_in, names_from_files
from bss_gui.io.channels.labelling import names_of
from bss_gui.io.discovery.exam_scans import default_reference, exam_channels
from bss_gui.io.discovery.exams import Sidecars, exam_contrasts, exam_scan
from bss_gui.io.discovery.reference_grid import GridsDiffer, on_reference_grid, requested_reference
from bss_gui.io.formats.registry import ZIP, format_of, split_name


class Stack:
    """Collects files one at a time, so that only one is in memory besides the stacked array.

    With `may_resample`, volumes that have a position in the scanner may be on different grids.
    """

    def __init__(self, expected_files: int, sidecars: Sidecars, may_resample: bool) -> None:
        self._sidecars = sidecars
        self._may_resample = may_resample
        # The channels that await resampling, by index. Until then they are zero in `_stored`.
        self._off_grid: dict[int, NativeImage] = {}
        self.paths: list[Path] = []  # The files that were added.
        self.files: dict[Path, None] = {}  # An ordered set of those and their companion files.
        self._expected_files = expected_files
        # The description of each file, with a placeholder for its values.
        self._parts: list[Dataset] = []
        self._stored = np.empty(0)
        self.n_channels = 0
        self._notes: list[str] = []
        self._positions: SampleAxis | None = None

    def add(self, path: Path, data: Dataset) -> None:
        if not self.paths:
            shape = (self._expected_files - 1 + data.n_channels, *data.grid)
            limits.check_channels(shape, data.stored.itemsize, "This set of files")
            self._stored = streams.allocate(shape, data.stored.dtype, path.name)
            self._positions = data.positions
        values = self._align_to_first(path, data) if self.paths else data.stored
        end = self.n_channels + len(values)
        dtype = np.result_type(self._stored, values)
        if end > len(self._stored) or dtype != self._stored.dtype:
            remaining_files = self._expected_files - len(self.paths) - 1
            self._enlarge(end + remaining_files * len(values), dtype)
        streams.copy_into(self._stored[self.n_channels : end], values, "Joining the files")
        self.n_channels = end
        self.paths.append(path)
        self.files |= dict.fromkeys(data.origin.files)
        placeholder = np.zeros((len(values), *[1] * len(data.grid)))
        self._parts.append(replace(data, stored=placeholder, positions=None))

    def dataset(self, reference: int | Path | None = None) -> Dataset:
        """Join the files on the grid of the reference.

        That is a channel counted from 1, or a file. By default it is chosen by its resolution.
        """
        data = self._build_dataset()
        if not geometry.is_placed(data) or data.affine is None:
            return data
        channels = range(data.n_channels)
        off_grid = self._off_grid
        affines = [off_grid[i].affine if i in off_grid else data.affine for i in channels]
        if isinstance(reference, int):
            index = requested_reference(reference, data.n_channels)
        elif reference in self.paths and self._off_grid:
            index = sum(part.n_channels for part in self._parts[: self.paths.index(reference)])
        elif reference is None:
            index = default_reference([c.contrast for c in data.acquisition.channels], affines)
        else:
            index = 0
        if not self._off_grid:
            return replace(data, reference_channel=index)
        images = [
            self._off_grid.get(channel)
            or NativeImage(np.array(data.read(channel, dtype=np.float32)), data.affine)
            for channel in channels
        ]
        return on_reference_grid(data, images, index)

    def _build_dataset(self) -> Dataset:
        first, parts = self._parts[0], self._parts
        # The note about a truncated file must be the first, as `Origin.is_truncated` promises.
        truncated_first = sorted(parts, key=lambda data: not data.origin.is_truncated)
        notes = [note for data in truncated_first for note in data.origin.notes] + self._notes
        acquisition = Acquisition(
            tuple(channel for data in parts for channel in data.acquisition.channels)
        )
        names, acquisition = self._names(acquisition)
        relative_paths = [
            f"{path.parent.name}/{path.name}"
            for path, data in zip(self.paths, parts, strict=True)
            for _ in range(data.n_channels)
        ]
        origin = replace(
            first.origin,
            files=tuple(self.files),
            channel_files=dict(zip(names, relative_paths, strict=True)),
            is_truncated=truncated_first[0].origin.is_truncated,
            notes=tuple(dict.fromkeys(notes)),
            layout=self._layout(),
        )
        units = [unit for data in parts for unit in data.channel_units or [""] * data.n_channels]
        return replace(
            first,
            stored=self._stored[: self.n_channels],
            slopes=_join_factors([data.slopes for data in parts], parts, 1.0),
            intercepts=_join_factors([data.intercepts for data in parts], parts, 0.0),
            channel_names=names,
            channel_units=tuple(units) if any(units) else (),
            acquisition=acquisition,
            positions=self._positions,
            origin=origin,
        )

    def _layout(self) -> Layout | None:
        """Where each channel is in the files, or None if they cannot simply be read again."""
        layouts = [data.origin.layout for data in self._parts if data.origin.layout]
        if len(layouts) < len(self._parts) or ZIP in map(format_of, self.paths):
            return None
        return replace(
            layouts[0], channels=tuple(blocks for layout in layouts for blocks in layout.channels)
        )

    def _align_to_first(self, path: Path, data: Dataset) -> np.ndarray:
        """The file's values (channels, *grid), with axes swapped and flipped to match the first."""
        first = replace(self._parts[0], stored=self._stored[:1], slopes=None, intercepts=None)
        if data.is_signal and first.is_signal:
            return self._cut_to_common_length(path, data, first)
        values = geometry.matching_view(data.stored, data, first)
        # A slope for each slice would no longer match its slice after the axes are rearranged.
        per_slice = data.slopes is not None and data.slopes.shape[1] > 1
        if values is None or (per_slice and values.strides != data.stored.strides):
            if self._may_resample and data.affine is not None and self._are_placed(data):
                for offset, image in enumerate(data.read(dtype=np.float32)):
                    self._off_grid[self.n_channels + offset] = NativeImage(image, data.affine)
                return np.zeros((data.n_channels, *first.grid), self._stored.dtype)
            raise GridsDiffer(
                f"{geometry.mismatch(path.name, data, self.paths[0].name, first)}, so they cannot "
                "be channels of one set. Choose only files that share a grid."
            )
        sizes = [d.spacing[-2:] for d in (data, first) if d.spacing and d.affine is None]
        if sizes and not np.allclose(sizes[0], sizes[-1], rtol=0.01, atol=0):
            raise GridsDiffer(
                f"{path.name} and {self.paths[0].name} have different pixel sizes, so they cannot "
                "be channels of one set. Choose only files that share a grid."
            )
        return values

    def _are_placed(self, *others: Dataset) -> bool:
        return all(map(geometry.is_placed, [*self._parts, *others]))

    def _cut_to_common_length(self, path: Path, data: Dataset, first: Dataset) -> np.ndarray:
        """Recorders seldom stop at the same moment, so signals are cut to the shortest one."""
        if not math.isclose(data.sample_rate or 0, first.sample_rate or 0, rel_tol=1e-4):
            raise GridsDiffer(
                f"{path.name} and {self.paths[0].name} have different sampling rates, so they "
                "cannot be channels of one set. Resample one of them."
            )
        length = min(data.n_samples, first.n_samples)
        if data.n_samples != first.n_samples:
            self._notes = [f"The files differ in length. All are cut to {length:,} samples."]
            self._stored = np.ascontiguousarray(self._stored[:, :length])
        self._check_positions(path, data, length)
        return data.stored[:, :length]

    def _check_positions(self, path: Path, data: Dataset, length: int) -> None:
        """Spectra are mixtures of the same sources only if they share their wavelengths."""
        axis = self._positions
        if axis is None or axis.values is None:
            return
        shared = axis.values[:length]
        file_positions = data.positions.at(np.arange(length)) if data.positions else shared
        if np.abs(file_positions - shared).max() > abs(axis.step) / 2:
            raise GridsDiffer(
                f"{path.name} and {self.paths[0].name} have their samples at different values of "
                f"{axis.label}, so they cannot be channels of one set. Resample one of them."
            )
        self._positions = replace(axis, values=shared) if is_ordered(shared) else None

    def _enlarge(self, capacity: int, dtype: np.dtype) -> None:
        filled = self._stored[: self.n_channels]
        self._stored = streams.allocate((capacity, *filled.shape[1:]), dtype, "This set of files")
        streams.copy_into(self._stored[: self.n_channels], filled, "Joining the files")

    def _names(self, acquisition: Acquisition) -> tuple[tuple[str, ...], Acquisition]:
        """The channel names, and the acquisition with any contrasts that the file names give."""
        if len(self._parts) == 1:
            return self._parts[0].channel_names, self._parts[0].acquisition
        stems = [split_name(path)[0] for path in self.paths]
        labels = names_from_files(stems)
        if self._are_placed() and (known := exam_contrasts(self.paths, self._sidecars)):
            files = zip(self.paths, self._parts, known, labels, strict=True)
            scans = [
                exam_scan(part, self._sidecars[path], contrast or label)
                for path, part, contrast, label in files
            ]
            channel_contrasts, exam_names = exam_channels(scans)
            return tuple(exam_names), acquisition.with_values("contrast", channel_contrasts)
        contrasts = contrasts_in(labels) if len(labels) == self.n_channels else []
        # Contrasts that the headers or sidecars state take precedence over those in file names.
        is_stated = len({channel.contrast for channel in acquisition.channels}) > 1
        if len(set(contrasts)) > 1 and not is_stated:
            acquisition = acquisition.with_values("contrast", contrasts)
        elif is_stated or varied_parameters(acquisition.channels) or axis_of(acquisition.channels):
            return tuple(names_of(acquisition.channels)), acquisition
        names = (
            label if data.n_channels == 1 else f"{label} {name}"
            for label, data in zip(labels, self._parts, strict=True)
            for name in data.channel_names
        )
        return tuple(names), acquisition


def _join_factors(
    factors: Sequence[np.ndarray | None], parts: Sequence[Dataset], neutral: float
) -> np.ndarray | None:
    """Join the files' slopes or intercepts as (channels, 1 or slices), or None if none has any."""
    widths = [file_factors.shape[1] for file_factors in factors if file_factors is not None]
    if not widths:
        return None
    filled = [neutral if file_factors is None else file_factors for file_factors in factors]
    shapes = [(data.n_channels, max(widths)) for data in parts]
    return np.concatenate(list(map(np.broadcast_to, filled, shapes)))
