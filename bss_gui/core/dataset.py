"""The dataset: the measured channels (the mixtures), their geometry, and where they came from."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.errors import BssError
from bss_gui.core.layout import Layout, sample_checksum
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.core.sample_axis import Event, SampleAxis

CHUNK_VALUES = 1 << 19  # 2 MiB of float32, which fits in the CPU cache.
_MIN_CHUNK_SAMPLES = 256  # With smaller chunks, the overhead of each call would dominate.


@dataclass(frozen=True, eq=False)
class Origin:
    """How a dataset was read. `load(paths, options)` reads it again."""

    paths: tuple[Path, ...] = ()
    options: LoadOptions = field(default_factory=LoadOptions)
    files: tuple[Path, ...] = ()  # Every file that the data came from.
    format: str = ""  # Such as "DICOM" or "NIfTI".
    notes: tuple[str, ...] = ()  # Sentences that tell the user how the data was read.
    skipped: tuple[str, ...] = ()  # Each entry is a file's name and why it was skipped.
    choices: tuple[Choice, ...] = ()  # Guesses that the user may want to change.
    offers: tuple[Choice, ...] = ()  # Further choices, which only the import dialog shows.
    # Maps the number of each DICOM series that was opened to an alias, which selects the same
    # series in another subject's study. See `io.formats.dicom.aliases`.
    series: Mapping[str, str] = field(default_factory=dict)
    is_truncated: bool = False  # The end of the recording is missing, as the first note says.
    skipped_components: tuple[str, ...] = ()  # Image types that were not opened, such as "phase".
    # The file of each channel, by the channel's name. It may name the patient, so is not exported.
    channel_files: Mapping[str, str] = field(default_factory=dict)
    # Format-specific details that exports reuse. They may name the patient, and are never saved.
    header: Mapping[str, Any] = field(default_factory=dict)
    # Where in the files each channel is. It is None if the values were computed while loading, in
    # which case a project stores the values themselves.
    layout: Layout | None = None


@dataclass(frozen=True, eq=False)
class NativeImage:
    """A channel on the grid that it was scanned on, before it was resampled onto the dataset's."""

    values: np.ndarray  # Calibrated, (slices, rows, columns).
    affine: np.ndarray
    checksum: int = 0  # Of the resampled channel, to notice if a script has replaced its values.


@dataclass(frozen=True, eq=False)
class Dataset:
    """Channels on one grid: (samples,), (rows, columns) or (slices, rows, columns).

    To save memory, the values keep the type that they have in the file. They are calibrated, as
    stored × slope + intercept, only when they are read through `read`, `samples` or `values`.
    """

    stored: np.ndarray  # (channels, *grid)
    # Slopes and intercepts are (channels, 1) or (channels, slices). A 1-D array is accepted.
    slopes: np.ndarray | None = None
    intercepts: np.ndarray | None = None
    affine: np.ndarray | None = None  # From (slice, row, column) to RAS millimetres.
    oriented: bool = True  # False if the affine gives sizes but no anatomical directions.
    # Voxel size in millimetres on each axis. It is derived from the affine if there is one.
    spacing: tuple[float, ...] | None = None
    sample_rate: float | None = None  # Hertz, for signals.
    start_time: float = 0.0  # Seconds, of a signal's first sample.
    # For a signal that is sampled at listed wavelengths or uneven times. See `sample_axis`.
    positions: SampleAxis | None = None
    channel_names: tuple[str, ...] = ()
    channel_units: tuple[str, ...] = ()
    axis: ChannelAxis | None = None
    name: str = "Array"
    origin: Origin = field(default_factory=Origin)
    truth: np.ndarray | None = None  # The ground-truth sources (n, *grid) of a built-in example.
    # The scan parameters of each channel. They are updated to agree with `axis`.
    acquisition: Acquisition = field(default_factory=Acquisition)
    events: tuple[Event, ...] = ()
    # The position of each electrode by its channel's name, relative to the head's centre: x is
    # right, y is front and z is up.
    electrodes: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    # If any channel was resampled while loading: its original, and None for the other channels.
    native_images: tuple[NativeImage | None, ...] = ()
    reference_channel: int = 0  # The channel that gives the grid, and that the others register to.

    def __post_init__(self) -> None:
        object.__setattr__(self, "stored", np.asarray(self.stored))
        self._check()
        derived: dict[str, Any] = {"stored": np.ascontiguousarray(self.stored)}
        for name in ("slopes", "intercepts"):
            if (factors := getattr(self, name)) is not None:
                derived[name] = np.asarray(factors, float).reshape(self.n_channels, -1)
        if self.affine is not None:
            derived["spacing"] = tuple(np.linalg.norm(self.affine[:3, :3], axis=0).tolist())
        if not self.channel_names:
            derived["channel_names"] = tuple(f"Channel {i + 1}" for i in range(self.n_channels))
        derived["acquisition"] = self.acquisition.agreeing_with(self.axis, self.n_channels)
        for name, value in derived.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.n_channels} channels of {self.grid}>"

    def _check(self) -> None:
        if self.stored.dtype.kind not in "buif":
            raise BssError(f"The data must be real numbers, not {self.stored.dtype}.")
        if self.stored.ndim not in (2, 3, 4) or self.stored.size == 0:
            raise BssError(
                "The data must be shaped (channels, samples), (channels, rows, columns) or "
                f"(channels, slices, rows, columns), not {self.stored.shape}."
            )
        limits.check_count(self.n_channels, limits.MAX_CHANNELS, "channels")
        limits.check_count(self.n_samples, limits.MAX_SAMPLES, "samples in each channel")

    @property
    def n_channels(self) -> int:
        return len(self.stored)

    @property
    def grid(self) -> tuple[int, ...]:
        return self.stored.shape[1:]

    @property
    def n_samples(self) -> int:
        return math.prod(self.grid)

    @property
    def is_signal(self) -> bool:
        return len(self.grid) == 1

    @property
    def sample_axis(self) -> SampleAxis:
        """The positions of the samples: times if there is a rate, else as listed or numbered."""
        if self.sample_rate:
            return SampleAxis("Time", "s", self.start_time, self.sample_rate)
        return self.positions or SampleAxis()

    @property
    def values(self) -> np.ndarray:
        """All calibrated values (channels, *grid). It is a copy unless no conversion is needed."""
        return self.read()

    def channel_label(self, channel: int) -> str:
        """The channel's name, followed by its time or other axis value unless the name has it."""
        name = self.channel_names[channel]
        has_b_value = re.match(r"b \d", name)  # Names such as "b 1000" omit the unit.
        if self.axis is None or name.endswith(self.axis.unit) or has_b_value:
            return name
        word = {"time": "Frame", "echo_time": "Echo"}.get(self.axis.kind, "Channel")
        name = re.sub(r"^Channel(?= \d+$)", word, name)
        return f"{name}, {self.axis.values[channel]:.5g} {self.axis.unit}"

    def native_image(self, channel: int) -> NativeImage | None:
        """The image that this channel's values were resampled from, if there is one."""
        if len(self.native_images) != self.n_channels or self.slopes is not None:
            return None
        image = self.native_images[channel]
        return image if image and image.checksum == sample_checksum(self.stored[channel]) else None

    def read(self, *index: Any, dtype: DTypeLike | None = None) -> np.ndarray:
        """Calibrated `stored[index]`, as floats. It may be a view, so never write to it."""
        if dtype is None:
            dtype = np.result_type(self.stored.dtype, np.float32)
        needs_calibration = self.slopes is not None or self.intercepts is not None
        values = np.asarray(self.stored[index]).astype(dtype, copy=needs_calibration)
        if self.slopes is not None:
            values *= self._broadcast(self.slopes.astype(dtype))[index]
        if self.intercepts is not None:
            values += self._broadcast(self.intercepts.astype(dtype))[index]
        return values

    def samples(self, which: slice | np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
        """Calibrated values (channels, k) at k flat indices into the grid. It may be a view."""
        rows = self.stored.reshape(self.n_channels, -1)
        stored_values = rows[:, which] if isinstance(which, slice) else rows.take(which, axis=1)
        needs_calibration = self.slopes is not None or self.intercepts is not None
        values = stored_values.astype(dtype, copy=needs_calibration)
        if self.slopes is not None:
            values *= self._factors_at(self.slopes.astype(dtype), which)
        if self.intercepts is not None:
            values += self._factors_at(self.intercepts.astype(dtype), which)
        return values

    def chunks(self, size: int | None = None) -> Iterator[slice]:
        """Slices of flat indices that cover the grid, each small enough for the CPU cache."""
        size = size or max(CHUNK_VALUES // self.n_channels, _MIN_CHUNK_SAMPLES)
        for start in range(0, self.n_samples, size):
            yield slice(start, min(start + size, self.n_samples))

    def with_origin(self, **changes: Any) -> "Dataset":
        return replace(self, origin=replace(self.origin, **changes))

    def with_note(self, note: str) -> "Dataset":
        """Add a sentence that tells the user something about how the data was read."""
        return self.with_origin(notes=(*self.origin.notes, note))

    def with_channels(self, channels: Sequence[int]) -> "Dataset":
        """A dataset with only these channels (counted from 0), in this order."""
        keep = list(channels)
        reference = self.reference_channel

        def select(items: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(items[i] for i in keep) if items else ()

        return replace(
            self,
            stored=self.stored[keep],
            slopes=None if self.slopes is None else self.slopes[keep],
            intercepts=None if self.intercepts is None else self.intercepts[keep],
            channel_names=select(self.channel_names),
            channel_units=select(self.channel_units),
            axis=self.axis and ChannelAxis(self.axis.kind, select(self.axis.values)),
            acquisition=self.acquisition.with_channels(keep),
            native_images=select(self.native_images),
            reference_channel=keep.index(reference) if reference in keep else 0,
        )

    def _broadcast(self, factors: np.ndarray) -> np.ndarray:
        """Broadcast slopes or intercepts to the shape of `stored`."""
        shaped = factors.reshape(*factors.shape, *[1] * (self.stored.ndim - 2))
        return np.broadcast_to(shaped, self.stored.shape)

    def _factors_at(self, factors: np.ndarray, which: slice | np.ndarray) -> np.ndarray:
        """The slopes or intercepts that apply at these flat indices."""
        if factors.shape[1] == 1:
            return factors
        flat = np.arange(*which.indices(self.n_samples)) if isinstance(which, slice) else which
        return factors.take(flat // (self.n_samples // self.grid[0]), axis=1)
