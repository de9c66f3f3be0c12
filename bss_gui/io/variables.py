"""A data set from the named arrays of a MAT, NPZ or NPY file."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core import limits
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import Alternative, Choice, LoadOptions
from bss_gui.core.progress import Progress, part
from bss_gui.io import array_layout as layout
from bss_gui.io.components import real_part
from bss_gui.io.geometry import is_usable, size_text
from bss_gui.io.streams import transposed

_AXIS_NAMES = {
    "time": r"t|times?|time_?(points|s|vec|vector)",
    "echo_time": r"tes?|echo_?times?",
    "inversion_time": r"tis?|inversion_?times?",
    "flip_angle": r"fas?|.*flips?(_?angles?)?",
    "b_value": r"b|b_?val(ue)?s?",
    "wavelength": r"wave_?lengths?",
}
_SCALAR_NAMES = {
    "rows": r"n?_?rows?|height|lines|h",
    "columns": r"n?_?col(umn)?s?|width|w",
    "rate": r"fs|sr|srate|sampl(e|ing)_?(rate|frequency)",
}


@dataclass(frozen=True)
class Variable:
    shape: tuple[int, ...]  # As the program that saved it shows it.
    read: Callable[[Sequence[int], Progress], np.ndarray]  # Contiguous, with axes in this order.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def rank(self) -> int:
        return sum(length > 1 for length in self.shape)


@dataclass(frozen=True)
class VariableFile:
    path: Path
    format: str
    variables: Mapping[str, Variable]
    column_major: bool

    def dataset(self, options: LoadOptions, progress: Progress, as_channel: bool) -> Dataset:
        name = self._chosen(options)
        axes = self._listed_axes(name, progress)
        data = self._arranged(name, options, part(progress, 0, 0.9), as_channel, axes)
        if data.is_signal:
            data = self._folded(data, options, part(progress, 0.9, 1))
        axis = next((axis for axis in axes if len(axis.values) == data.n_channels), None)
        data = replace(data, axis=axis, **self._geometry(data, name, part(progress, 1, 1)))
        return self._with_rivals(data, name, options)

    def _chosen(self, options: LoadOptions) -> str:
        arrays = [name for name, variable in self.variables.items() if variable.rank]
        if not arrays:
            raise BssError(f"{self.path.name} holds no array of numbers. Save the data as one.")
        if options.variable is not None and options.variable not in arrays:
            raise BssError(
                f"{self.path.name} has no array {options.variable!r}. It holds {', '.join(arrays)}."
            )
        return options.variable or max(
            arrays, key=lambda name: (name != "affine", self.variables[name].size)
        )

    def _arranged(
        self,
        name: str,
        options: LoadOptions,
        progress: Progress,
        as_channel: bool,
        axes: Sequence[ChannelAxis],
    ) -> Dataset:
        variable = self.variables[name]
        shape = variable.shape
        limits.check_size(shape, 1, self.path.name)
        kept = [axis for axis, length in enumerate(shape) if length > 1]
        if (
            len(shape) <= 4
            and len(kept) > 1
            and (len(shape) == 4 or options.channel_axis is not None)
        ):
            kept = list(range(len(shape)))
        lengths = [shape[axis] for axis in kept]
        axis, sure = self._channel_axis(lengths, options, as_channel, axes)
        order = layout.axis_order(len(kept), axis, self.column_major)
        final = [1] * (axis is None) + [lengths[i] for i in order]
        limits.check_channels(final, 1, self.path.name)
        dropped = [i for i in range(len(shape)) if i not in kept]
        stored = variable.read([kept[i] for i in order] + dropped, progress).reshape(final)
        stored, notes = real_part(stored, options, self.path.name, progress)
        choices: tuple[Choice, ...] = ()
        if axis is not None and not sure:
            original = stored.transpose(np.argsort(order))
            choices = (layout.axis_choice(original, axis, self.column_major),)
        origin = Origin(files=(self.path,), format=self.format, notes=notes, choices=choices)
        return Dataset(stored, origin=origin)

    def _channel_axis(
        self,
        shape: Sequence[int],
        options: LoadOptions,
        as_channel: bool,
        axes: Sequence[ChannelAxis],
    ) -> tuple[int | None, bool]:
        """None if the whole array is one channel."""
        described = f"The array in {self.path.name} is {size_text(shape)}"
        if len(shape) > 4:
            raise BssError(f"{described}. Save it with one axis of channels and up to 3 others.")
        if len(shape) == 1 or (as_channel and len(shape) < 4 and not layout.is_table(shape)):
            return None, True
        counts = {len(axis.values) for axis in axes}
        guess, sure = layout.guess_channel_axis(shape, counts, self.column_major)
        if options.channel_axis is None:
            return guess, sure or "source_names" in self.variables
        if options.channel_axis >= len(shape):
            raise BssError(f"{described}, so its channel axis is from 0 to {len(shape) - 1}.")
        return options.channel_axis, sure

    def _folded(self, data: Dataset, options: LoadOptions, progress: Progress) -> Dataset:
        """Channels × pixels as images, if the user or the file gives their size."""
        rows, columns, rate = (self._scalar(key, progress) for key in _SCALAR_NAMES)
        stated = (int(rows), int(columns)) if int(rows) * int(columns) == data.n_samples else None
        size = options.image_size or stated or data.grid
        if math.prod(size) != data.n_samples or len(size) > 3:
            raise BssError(
                f"Each channel of {self.path.name} has {data.n_samples:,} values, which do not "
                f"make an image of {size_text(size)}. Give rows and columns with that product."
            )
        could_be_images = not rate and data.n_channels > 1 and data.stored[:, :4096].min() >= 0
        if len(size) > 1 or stated or could_be_images:
            choice = layout.size_choice(data.stored, size, self.column_major)
            data = _adding(data, choices=(choice,) if choice else ())
        if len(size) == 1:
            return replace(data, sample_rate=rate or None)
        images = layout.as_images(data.stored, size, self.column_major)
        if not images.flags.c_contiguous:
            images = transposed(images, range(images.ndim), self.path.name, progress)
        return replace(data, stored=images)

    def _with_rivals(self, data: Dataset, name: str, options: LoadOptions) -> Dataset:
        """Ask which array is meant, unless it is the only one that the file's times belong to."""
        least_rank = min(self.variables[name].rank, 2)
        arrays = {
            key: variable
            for key, variable in self.variables.items()
            if variable.rank >= least_rank and key != "affine"
        }
        others = [key for key in arrays if key != name]
        if not others:
            return data
        timed = data.axis is not None and data.axis.kind == "time" and options.variable is None
        if timed and not any(data.n_channels in arrays[key].shape for key in others):
            note = f"Opened the variable {name}. The file also holds {', '.join(others)}."
            return _adding(data, notes=(note,))
        alternatives = tuple(
            Alternative(key, f"{key} ({size_text(variable.shape)})")
            for key, variable in sorted(arrays.items(), key=lambda item: -item[1].size)
        )
        choice = Choice("variable", "Which variable holds the data?", alternatives, name)
        return replace(data, origin=replace(data.origin, choices=(choice, *data.origin.choices)))

    def _listed_axes(self, name: str, progress: Progress) -> list[ChannelAxis]:
        """Vectors that are named as times, echo times and so on, and are as long as an axis."""
        axes = []
        for kind, pattern in _AXIS_NAMES.items():
            for key in self._named(pattern):
                variable = self.variables[key]
                fits = key != name and variable.size in self.variables[name].shape
                if fits and variable.rank == 1 and variable.size <= limits.MAX_CHANNELS:
                    values = self._numbers(key, progress).ravel()
                    if kind in ("echo_time", "inversion_time") and values.min() < 0.2:
                        values = values * 1000  # No scanner is that quick, so these are seconds.
                    if np.isfinite(values).all():
                        axes.append(ChannelAxis(kind, tuple(values.tolist())))
        return axes

    def _geometry(self, data: Dataset, name: str, progress: Progress) -> dict[str, Any]:
        """What an export of ours saved beside the maps."""
        shapes = {key: variable.shape for key, variable in self.variables.items()}
        if shapes.get("affine") == (4, 4) and "spacing_mm" in shapes and len(data.grid) == 3:
            affine = self._numbers("affine", progress)
            return {"affine": affine} if is_usable(affine) else {}
        if "spacing_mm" in shapes and self.variables["spacing_mm"].size == len(data.grid):
            return {"spacing": tuple(self._numbers("spacing_mm", progress).ravel().tolist())}
        return {}

    def _named(self, pattern: str) -> list[str]:
        return [key for key in self.variables if re.fullmatch(rf"(.*\.)?({pattern})", key, re.I)]

    def _scalar(self, meaning: str, progress: Progress) -> float:
        """The positive number with this meaning, or 0."""
        keys = [key for key in self._named(_SCALAR_NAMES[meaning]) if self.variables[key].size == 1]
        value = self._numbers(keys[0], progress).item() if keys else 0.0
        return value if 0 < value < math.inf else 0.0

    def _numbers(self, key: str, progress: Progress) -> np.ndarray:
        variable = self.variables[key]
        return variable.read(range(len(variable.shape)), part(progress, 0, 0)).real.astype(float)


def described(names: Sequence[str], data: Dataset) -> dict[str, np.ndarray]:
    """The variables that are saved beside the maps."""
    details = {
        "source_names": list(names) or None,
        "affine": data.affine if data.oriented else None,
        "spacing_mm": data.spacing,
        "sample_rate": data.sample_rate,
    }
    return {key: np.asarray(value) for key, value in details.items() if value is not None}


def _adding(
    data: Dataset, notes: tuple[str, ...] = (), choices: tuple[Choice, ...] = ()
) -> Dataset:
    origin = data.origin
    return replace(
        data, origin=replace(origin, notes=origin.notes + notes, choices=origin.choices + choices)
    )
