"""Joining files that each hold one channel, or a few, into one data set."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from bss_gui.core import limits
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress
from bss_gui.core.sample_axis import SampleAxis, is_ordered
from bss_gui.core.words import first_few
from bss_gui.io import geometry, streams
from bss_gui.io.formats.registry import split_name


class GridsDiffer(BssError):
    """Files that should be channels of one set do not hold the same voxels."""


class Stack:
    """Takes files one at a time, so that only one is held beside the whole."""

    def __init__(self, expected_files: int) -> None:
        self.paths: list[Path] = []
        self.files: dict[Path, None] = {}  # All that were read, in order.
        self._expected_files = expected_files
        self._parts: list[Dataset] = []  # Each keeps its description, and one voxel per slice.
        self._stored = np.empty(0)
        self.n_channels = 0
        self._notes: list[str] = []
        self._positions: SampleAxis | None = None

    def add(self, path: Path, data: Dataset, progress: Progress) -> None:
        if not self.paths:
            shape = (self._expected_files - 1 + data.n_channels, *data.grid)
            limits.check_channels(shape, data.stored.itemsize, "This set of files")
            self._stored = streams.allocate(shape, data.stored.dtype, path.name)
            self._positions = data.positions
        values = self._aligned(path, data) if self.paths else data.stored
        end = self.n_channels + len(values)
        dtype = np.result_type(self._stored, values)
        if end > len(self._stored) or dtype != self._stored.dtype:
            to_come = self._expected_files - len(self.paths) - 1
            self._enlarge(end + to_come * len(values), dtype, progress)
        streams.copy_into(
            self._stored[self.n_channels : end], values, progress, "Joining the files"
        )
        self.n_channels = end
        self.paths.append(path)
        self.files |= dict.fromkeys(data.origin.files)
        voxels = np.zeros((len(values), *[1] * len(data.grid)))
        self._parts.append(replace(data, stored=voxels, positions=None))

    def dataset(self) -> Dataset:
        first, parts = self._parts[0], self._parts
        damaged_first = sorted(parts, key=lambda data: not data.origin.cut_short)
        notes = [note for data in damaged_first for note in data.origin.notes] + self._notes
        if len({split_name(path)[0] for path in self.paths}) < len(self.paths):
            places = [f"{path.parent.name}/{path.name}" for path in self.paths]
            notes.append(f"The channels are numbered in this order: {first_few(places, 12)}.")
        origin = replace(
            first.origin,
            files=tuple(self.files),
            cut_short=damaged_first[0].origin.cut_short,
            notes=tuple(dict.fromkeys(notes)),
        )
        units = [unit for data in parts for unit in data.channel_units or [""] * data.n_channels]
        return replace(
            first,
            stored=self._stored[: self.n_channels],
            slopes=_joined([data.slopes for data in parts], parts, 1.0),
            intercepts=_joined([data.intercepts for data in parts], parts, 0.0),
            channel_names=self._names(),
            channel_units=tuple(units) if any(units) else (),
            axis=_joined_axis(parts),
            positions=self._positions,
            origin=origin,
        )

    def _aligned(self, path: Path, data: Dataset) -> np.ndarray:
        first = replace(self._parts[0], stored=self._stored[:1], slopes=None, intercepts=None)
        if data.is_signal and first.is_signal:
            return self._in_step(path, data, first)
        values = geometry.matching_view(data.stored, data, first)
        per_slice = data.slopes is not None and data.slopes.shape[1] > 1
        if values is None or (per_slice and values.strides != data.stored.strides):
            raise GridsDiffer(
                f"{geometry.mismatch(path.name, data, self.paths[0].name, first)}, so they cannot "
                "be channels of one set. Choose only files that share a grid."
            )
        sizes = [
            each.spacing[-2:] for each in (data, first) if each.spacing and each.affine is None
        ]
        if sizes and not np.allclose(sizes[0], sizes[-1], rtol=0.01, atol=0):
            raise GridsDiffer(
                f"{path.name} and {self.paths[0].name} have different pixel sizes, so they cannot "
                "be channels of one set. Choose only files that share a grid."
            )
        return values

    def _in_step(self, path: Path, data: Dataset, first: Dataset) -> np.ndarray:
        """Recorders seldom stop together, so signals are cut to the shortest."""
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
        own = data.positions.at(np.arange(length)) if data.positions else shared
        if np.abs(own - shared).max() > abs(axis.step) / 2:
            raise GridsDiffer(
                f"{path.name} and {self.paths[0].name} have their samples at different values of "
                f"{axis.label}, so they cannot be channels of one set. Resample one of them."
            )
        self._positions = replace(axis, values=shared) if is_ordered(shared) else None

    def _enlarge(self, capacity: int, dtype: np.dtype, progress: Progress) -> None:
        filled = self._stored[: self.n_channels]
        self._stored = streams.allocate((capacity, *filled.shape[1:]), dtype, "This set of files")
        streams.copy_into(self._stored[: self.n_channels], filled, progress, "Joining the files")

    def _names(self) -> tuple[str, ...]:
        if len(self._parts) == 1:
            return self._parts[0].channel_names
        return tuple(
            label if data.n_channels == 1 else f"{label} {name}"
            for label, data in zip(distinct_parts(self.paths), self._parts, strict=True)
            for name in data.channel_names
        )


def distinct_parts(paths: Sequence[Path]) -> list[str]:
    """Each name without the words that all share, which often include the patient's name.

    Folders are often named after patients too, so files that share a name are numbered instead.
    """
    texts = [split_name(path)[0] for path in paths]
    if len(set(texts)) < len(texts):
        return [f"Channel {i + 1}" for i in range(len(texts))]
    words = [re.split(r"([\s_-]+|\.(?!\d))", text) for text in texts]
    start = _shared_start(words)
    end = _shared_start([each[start:][::-1] for each in words])
    labels = ["".join(each[start : len(each) - end]).strip(" _-.") for each in words]
    return [label or f"Channel {i + 1}" for i, label in enumerate(labels)]


def _shared_start(lists: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))))


def _joined(
    factors: Sequence[np.ndarray | None], parts: Sequence[Dataset], neutral: float
) -> np.ndarray | None:
    widths = [each.shape[1] for each in factors if each is not None]
    if not widths:
        return None
    return np.concatenate(
        [
            np.broadcast_to(neutral if each is None else each, (data.n_channels, max(widths)))
            for each, data in zip(factors, parts, strict=True)
        ]
    )


def _joined_axis(parts: Sequence[Dataset]) -> ChannelAxis | None:
    axes = [data.axis for data in parts if data.axis]
    if len(axes) < len(parts) or len({axis.kind for axis in axes}) > 1:
        return None
    values = tuple(value for axis in axes for value in axis.values)
    restarts = axes[0].kind == "time" and list(values) != sorted(set(values))
    return None if restarts else ChannelAxis(axes[0].kind, values)
