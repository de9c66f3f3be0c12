"""A data set from the named arrays of a MAT, NPZ or NPY file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import Alternative, Choice, LoadOptions
from bss_gui.core.progress import Progress, part
from bss_gui.core.words import size_text
from bss_gui.io import array_layout as layout
from bss_gui.io.array_hints import Hints, Variable
from bss_gui.io.components import real_part
from bss_gui.io.reading import asking, noting
from bss_gui.io.streams import transposed


@dataclass(frozen=True)
class VariableFile:
    path: Path
    format: str
    variables: Mapping[str, Variable]
    column_major: bool

    def dataset(self, options: LoadOptions, progress: Progress, as_channel: bool) -> Dataset:
        name = self._chosen(options)
        others = {key: variable for key, variable in self.variables.items() if key != name}
        hints = Hints(others, part(progress, 0, 0))
        data = self._arranged(
            self.variables[name], options, hints, as_channel, part(progress, 0, 0.9)
        )
        if data.is_signal:
            data = self._folded(data, options, hints, part(progress, 0.9, 1))
        return self._with_rivals(replace(data, **hints.fields(data)), name, options)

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
        variable: Variable,
        options: LoadOptions,
        hints: Hints,
        as_channel: bool,
        progress: Progress,
    ) -> Dataset:
        """The array as (channels, *grid)."""
        kept = list(range(len(variable.shape)))
        dropped = [i for i in kept if variable.shape[i] == 1 and (variable.rank == 1 or kept[4:])]
        kept = [i for i in kept if i not in dropped]
        lengths = [variable.shape[i] for i in kept]
        axis, sure = self._channel_axis(lengths, options, hints, as_channel)
        order = layout.axis_order(len(kept), axis, self.column_major)
        shape = [1] * (axis is None) + [lengths[i] for i in order]
        limits.check_channels(shape, 1, self.path.name)
        stored = variable.read([kept[i] for i in order] + dropped, progress).reshape(shape)
        stored, notes = real_part(stored, options, self.path.name, progress)
        data = Dataset(stored, origin=Origin(files=(self.path,), format=self.format, notes=notes))
        if axis is None or sure:
            return data
        original = stored.transpose(np.argsort(order))
        return asking(data, layout.axis_choice(original, axis, self.column_major))

    def _channel_axis(
        self, shape: Sequence[int], options: LoadOptions, hints: Hints, as_channel: bool
    ) -> tuple[int | None, bool]:
        """The axis, or None if the whole array is one channel, and whether it is beyond doubt."""
        described = f"The array in {self.path.name} is {size_text(shape)}"
        if len(shape) > 4:
            raise BssError(f"{described}. Save it with one axis of channels and up to 3 others.")
        counts = hints.channel_counts()
        has_channels = len(shape) == 4 or layout.is_table(shape) or counts & set(shape)
        if len(shape) == 1 or (as_channel and not has_channels):
            return None, True
        guess, sure = layout.guess_channel_axis(shape, counts, self.column_major)
        if options.channel_axis is None:
            return guess, sure
        if options.channel_axis >= len(shape):
            raise BssError(f"{described}, so its channel axis is from 0 to {len(shape) - 1}.")
        return options.channel_axis, sure

    def _folded(
        self, data: Dataset, options: LoadOptions, hints: Hints, progress: Progress
    ) -> Dataset:
        """Channels × pixels as images, if the user or the file gives their size."""
        stated = hints.image_size(data.n_samples)
        size = options.image_size or stated or data.grid
        if math.prod(size) != data.n_samples or len(size) > 3:
            raise BssError(
                f"Each channel of {self.path.name} has {data.n_samples:,} values, which do not "
                f"make an image of {size_text(size)}. Give rows and columns with that product."
            )
        unsigned = data.n_channels > 1 and data.stored[:, :4096].min() >= 0
        if options.image_size or stated or (unsigned and not hints.is_timed(data.n_samples)):
            data = asking(data, layout.size_choice(data.stored, size, self.column_major), last=True)
        if len(size) == 1:
            return data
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
            if variable.rank >= least_rank and key not in ("affine", "spacing_mm")
        }
        others = [key for key in arrays if key != name]
        timed = data.axis is not None and data.axis.kind == "time" and options.variable is None
        alternatives = tuple(
            Alternative(key, f"{key} ({size_text(variable.shape)})")
            for key, variable in sorted(arrays.items(), key=lambda item: -item[1].size)
        )
        choice = Choice("variable", "Which variable holds the data?", alternatives, name)
        if others and timed and not any(data.n_channels in arrays[key].shape for key in others):
            note = f"Opened the variable {name}. The file also holds {', '.join(others)}."
            return noting(replace(data, origin=replace(data.origin, offers=(choice,))), note)
        return asking(data, choice)
