"""Builds a dataset from the named arrays of a MAT, NPZ or NPY file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import size_text, truncated_list
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io.arrays import layout
from bss_gui.io.arrays.components import complex_offers, extract_component
from bss_gui.io.arrays.hints import Hints, Variable, is_coordinate_variable
from bss_gui.io.discovery.reading import with_choice
from bss_gui.io.formats.table import sample_axis
from bss_gui.io.streams import transposed


@dataclass(frozen=True)
class VariableFile:
    """A file of named arrays. `column_major` is true if they follow MATLAB's axis order."""

    path: Path
    format: str
    variables: Mapping[str, Variable]
    column_major: bool

    def dataset(self, options: LoadOptions, as_channel: bool) -> Dataset:
        """Choose the data among the variables, arrange its axes and attach its metadata.

        With `as_channel`, the file is one of several, and is expected to contain one channel.
        """
        names = self._data_variables(options, as_channel)
        hints = Hints({key: value for key, value in self.variables.items() if key not in names})
        if len(names) > 1:
            data = self._stack_as_channels(names, options)
        else:
            data = self._read_channels(self.variables[names[0]], options, hints, as_channel)
        has_image_size = options.image_size or hints.image_size(data.n_samples)
        if data.is_signal and len(names) == 1 and not has_image_size:
            data = _without_time_column(data, options)
        if data.is_signal and not (data.sample_rate or data.positions):
            data = self._reshape_to_images(data, options, hints)
        data = replace(data, **hints.fields(data, names[0]))
        return self._with_variable_choice(data, names, options)

    def _data_variables(self, options: LoadOptions, as_channel: bool) -> list[str]:
        """The name of the one array to open, or of several that are one channel each."""
        arrays = [name for name, variable in self.variables.items() if variable.squeezed_ndim]
        if not arrays:
            raise BssError(f"{self.path.name} contains no array of numbers. Save the data as one.")
        if options.variable is None:
            largest = max(arrays, key=self._priority)
            wants_one_variable = as_channel or options.channel_axis is not None
            return [largest] if wants_one_variable else self._same_shaped(largest)
        if options.variable in arrays:
            return [options.variable]
        names = [name.strip() for name in options.variable.split(",")]
        if unknown := [name for name in names if name not in arrays]:
            raise BssError(
                f"{self.path.name} has no array {unknown[0]!r}. It contains {', '.join(arrays)}."
            )
        return names

    def _priority(self, name: str) -> tuple[bool, int]:
        """The sort key for choosing the data, which prefers large arrays that are not metadata.

        A sparse matrix is usually an operator or a graph, so only its longer side counts.
        """
        variable = self.variables[name]
        size = max(variable.shape) if variable.is_sparse else variable.size
        return not is_coordinate_variable(name, variable), size

    def _same_shaped(self, name: str) -> list[str]:
        """The variable and all others of its shape, if each is a single signal or image."""
        variable = self.variables[name]
        ndim = variable.squeezed_ndim
        if ndim > 2 or (ndim == 2 and layout.has_obvious_channel_axis(variable.shape)):
            return [name]
        return [
            key
            for key, other in self.variables.items()
            if other.shape == variable.shape
            and not (is_coordinate_variable(key, variable) or "mask" in key.lower())
        ] or [name]

    def _stack_as_channels(self, names: Sequence[str], options: LoadOptions) -> Dataset:
        shapes = {self.variables[name].shape for name in names}
        if len(shapes) > 1:
            raise BssError(
                f"The arrays {', '.join(names)} differ in size, so they cannot be one set of "
                "channels. Choose arrays of the same size."
            )
        limits.check_size((len(names), *shapes.pop()), 1, self.path.name)
        parts = [
            self._read_channels(self.variables[name], options, Hints({}), as_channel=True)
            for name in tracked(names)
        ]
        stored = np.concatenate([data.stored for data in parts])
        labels = tuple(names) if len(stored) == len(names) else ()
        return replace(parts[0], stored=stored, channel_names=labels)

    def _read_channels(
        self, variable: Variable, options: LoadOptions, hints: Hints, as_channel: bool
    ) -> Dataset:
        """Read one array as a dataset of shape (channels, *grid)."""
        all_axes = range(len(variable.shape))
        # MATLAB stores a vector as a matrix. In other arrays, an axis of length 1 may be a slice.
        must_squeeze = variable.squeezed_ndim == 1 or len(all_axes) > 4
        dropped_axes = [i for i in all_axes if must_squeeze and variable.shape[i] == 1]
        kept_axes = [i for i in all_axes if i not in dropped_axes]
        lengths = [variable.shape[i] for i in kept_axes]
        axis, is_certain = self._channel_axis(lengths, options, hints, as_channel)
        order = layout.axis_order(len(kept_axes), axis, self.column_major)
        shape = [lengths[i] for i in order]
        if axis is None:
            shape.insert(0, 1)
        limits.check_channels(shape, 1, self.path.name)
        stored = variable.read([kept_axes[i] for i in order] + dropped_axes).reshape(shape)
        stored, notes = extract_component(stored, options, self.path.name)
        offers = complex_offers(is_complex=notes, options=options)
        origin = Origin(files=(self.path,), format=self.format, notes=notes, offers=offers)
        data = Dataset(stored, origin=origin)
        if axis is None or is_certain:
            return data
        original = stored.transpose(np.argsort(order))
        return with_choice(data, layout.axis_choice(original, axis, self.column_major))

    def _channel_axis(
        self, shape: Sequence[int], options: LoadOptions, hints: Hints, as_channel: bool
    ) -> tuple[int | None, bool]:
        """The channel axis, or None if the array is one channel, and whether that is certain."""
        description = f"The array in {self.path.name} is {size_text(shape)}"
        if len(shape) > 4:
            raise BssError(f"{description}. Save it with one axis of channels and up to 3 others.")
        counts = hints.channel_counts()
        has_channels = len(shape) == 4 or layout.is_too_thin_for_image(shape) or counts & set(shape)
        if len(shape) == 1 or (as_channel and not has_channels):
            return None, True
        guess, is_certain = layout.guess_channel_axis(shape, counts, self.column_major)
        if options.channel_axis is None:
            return guess, is_certain
        if options.channel_axis >= len(shape):
            raise BssError(f"{description}, so its channel axis is from 0 to {len(shape) - 1}.")
        return options.channel_axis, is_certain

    def _reshape_to_images(self, data: Dataset, options: LoadOptions, hints: Hints) -> Dataset:
        """Reshape (channels, pixels) to images, if the user or the file gives their size."""
        stated_size = hints.image_size(data.n_samples)
        size = options.image_size or stated_size or data.grid
        if math.prod(size) != data.n_samples or len(size) > 3:
            raise BssError(
                f"Each channel of {self.path.name} has {data.n_samples:,} values, which do not "
                f"make an image of {size_text(size)}. Give rows and columns with that product."
            )
        # Intensities are never negative, whereas a recording soon is, so its start is enough.
        is_non_negative = data.n_channels > 1 and data.stored[:, :4096].min() >= 0
        may_be_pixels = is_non_negative and not hints.has_sample_axis(data.n_samples)
        if options.image_size or stated_size or may_be_pixels:
            choice = layout.size_choice(data.stored, size, self.column_major)
            data = with_choice(data, choice, last=True)
        if len(size) == 1:
            return data
        images = layout.as_images(data.stored, size, self.column_major)
        if not images.flags.c_contiguous:
            images = transposed(images, range(images.ndim), self.path.name)
        return replace(data, stored=images)

    def _with_variable_choice(
        self, data: Dataset, names: list[str], options: LoadOptions
    ) -> Dataset:
        """Attach the question of which array is the data, where `names` are those that were read.

        If only the opened array has as many channels as the file has frame times, the guess is
        safe, so the question is merely offered in the import dialog.
        """
        name, min_ndim = ",".join(names), min(self.variables[names[0]].squeezed_ndim, 2)
        arrays = {
            key: variable
            for key, variable in self.variables.items()
            if variable.squeezed_ndim >= min_ndim
            and (key in names or not is_coordinate_variable(key, variable))
        }
        other_names = [key for key in arrays if key != name]
        has_frame_times = data.acquisition.values("time") is not None and options.variable is None
        labels = {}
        if len(same_shaped := names if len(names) > 1 else self._same_shaped(name)) > 1:
            labels[",".join(same_shaped)] = f"{truncated_list(same_shaped)} as channels"
        for key in sorted(arrays, key=lambda key: -arrays[key].size):
            labels[key] = f"{key} ({size_text(arrays[key].shape)})"
        choice = Choice.among("variable", "Which variable contains the data?", labels, name)
        others_fit = any(data.n_channels in arrays[key].shape for key in other_names)
        if other_names and has_frame_times and len(names) == 1 and not others_fit:
            note = f"The variable {name} was opened, and not {' or '.join(other_names)}."
            return data.with_origin(offers=(choice, *data.origin.offers)).with_note(note)
        return with_choice(data, choice)


def _without_time_column(data: Dataset, options: LoadOptions) -> Dataset:
    """Remove the first signal if it contains times, positions or a sample counter."""
    if data.n_channels < 2:
        return data
    role = "channel"
    if data.stored.dtype.kind == "f":
        guess, is_certain = sample_axis.role_by_values(data.stored, has_header=False)
        role = options.first_column or (guess if is_certain else "channel")
    first_is_counter, second_is_counter = map(sample_axis.is_counter, data.stored[:2])
    # `component="all"` asks for everything in the file to be opened.
    keeps_counters = options.first_column or options.component == "all"
    if role == "channel" and first_is_counter and not (second_is_counter or keeps_counters):
        role = "sample counter"
    if role == "channel":
        return data
    first_row = data.stored[0].astype(float)
    note = f"The first of the {data.n_channels} signals is the {role}, not a channel."
    data = replace(data.with_note(note), stored=data.stored[1:], channel_names=())
    if role == "sample counter":
        return data
    if role == "position":
        return replace(data, positions=sample_axis.positions(first_row, "", ""))
    timing = sample_axis.timing(first_row, "t", "s", is_clock=False)
    return replace(
        data, sample_rate=timing.sample_rate, start_time=timing.start, positions=timing.positions
    )
