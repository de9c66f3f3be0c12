"""Reads metadata, such as TE or Fs, from the variables beside the data in a MAT or NPZ file."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset
from bss_gui.io.formats.table.sample_axis import positions, timing
from bss_gui.io.geometry import is_usable

# These regular expressions match the variable names that commonly give each parameter.
_PARAMETERS = {
    "time": r"t|times?|time_?(points|s|vec|vector)",
    "echo_time": r"tes?|echo_?times?",
    "inversion_time": r"tis?|inversion_?times?",
    "repetition_time": r"trs?|repetition_?times?",
    "flip_angle": r"fas?|.*flips?(_?angles?)?",
    "b_value": r"b|b_?val(ue)?s?",
    "wavelength": r"wave_?lengths?",
}
# Times below these limits must be in seconds, as no scan is that fast in milliseconds.
_MAX_IF_SECONDS = {"echo_time": 0.5, "inversion_time": 20, "repetition_time": 1}
# For these, a single number may apply to all the channels.
_MAY_BE_SCALAR = (*_MAX_IF_SECONDS, "flip_angle")
# These match the names of variables that give the size of an image or the sampling of a signal.
_ROWS = r"n?_?rows?|height|lines|h"
_COLUMNS = r"n?_?col(umn)?s?|width|w"
_SAMPLE_RATE = r"fs|sr|srate|sampl(e|ing)_?(rate|frequency)"
_POSITION_PATTERNS = {"Wavelength": _PARAMETERS["wavelength"], "Position": "positions"}
_CHANNEL_COUNT = r"n_?(sources|channels|bands?|frames|echoes)"


@dataclass(frozen=True)
class Variable:
    """A numeric array in a file, which is read only on demand."""

    shape: tuple[int, ...]  # In the axis order of the program that saved it.
    # Returns a contiguous array with its axes in the given order.
    read: Callable[[Sequence[int]], np.ndarray]
    is_sparse: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def squeezed_ndim(self) -> int:
        """The number of axes that are longer than 1."""
        return sum(length > 1 for length in self.shape)


def is_coordinate_variable(name: str, variable: Variable) -> bool:
    """Whether the variable gives coordinates, and so must not be mistaken for the data.

    Most metadata is too small for that, but a vector of times is as long as the signal itself.
    """
    axis_names = "|".join([_PARAMETERS["time"], *_POSITION_PATTERNS.values(), "spacing_mm"])
    return name == "affine" or (variable.squeezed_ndim == 1 and _is_named(name, axis_names))


def _is_named(name: str, pattern: str) -> bool:
    """Whether the name matches, ignoring case and any enclosing struct, as in "params.TE"."""
    return re.fullmatch(rf"(.*\.)?({pattern})", name, re.I) is not None


class Hints:
    """A file's metadata variables. Each is recognised by its name, and used if its size fits."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self._variables = variables

    def channel_counts(self) -> set[int]:
        """The numbers of channels that the variables suggest."""
        vectors = [self._variables[key] for key in self._named("|".join(_PARAMETERS.values()))]
        lengths = {variable.size for variable in vectors if variable.squeezed_ndim == 1}
        return lengths | {int(self._scalar(_CHANNEL_COUNT))}

    def image_size(self, count: int) -> tuple[int, int] | None:
        """The rows and columns that the file gives, if their product is `count`."""
        size = int(self._scalar(_ROWS)), int(self._scalar(_COLUMNS))
        return size if math.prod(size) == count else None

    def has_sample_axis(self, count: int) -> bool:
        """Whether the file gives a sampling rate or positions for a signal of `count` samples."""
        return any(self._timing(count).values())

    def fields(self, data: Dataset, name: str) -> dict[str, Any]:
        """The `Dataset` fields that the variables supply. `name` is the data variable's name."""
        coordinate_fields = (
            self._timing(data.n_samples) if data.is_signal else self._geometry(len(data.grid))
        )
        return {"acquisition": self._acquisition(data.n_channels, name), **coordinate_fields}

    def _acquisition(self, count: int, name: str) -> Acquisition:
        if count > limits.MAX_CHANNELS:
            return Acquisition()
        columns = {}
        for kind, pattern in _PARAMETERS.items():
            values = self._numbers(pattern, count) if count > 1 else None
            if values is None and kind in _MAY_BE_SCALAR:
                values = self._scalar_for_array(pattern, name)
            if values is not None:
                factor = 1000 if values.max() < _MAX_IF_SECONDS.get(kind, -math.inf) else 1
                values = (values * factor).round(6) if factor > 1 else values
                columns[kind] = np.broadcast_to(values, count).tolist()
        return Acquisition.from_columns(**columns)

    def _scalar_for_array(self, pattern: str, name: str) -> np.ndarray | None:
        """The matching scalar whose name is most like `name`, the name of the data variable.

        A file with two scans may have a flip angle for each, such as T1flip and DCEflip.
        """
        keys = [key for key in self._named(pattern) if self._variables[key].size == 1]
        matches = {key: SequenceMatcher(a=key.lower(), b=name.lower()) for key in keys}
        keys.sort(key=lambda key: -matches[key].find_longest_match().size)
        return self._numbers(re.escape(keys[0]), 1) if keys else None

    def _timing(self, count: int) -> dict[str, Any]:
        times = self._numbers(_PARAMETERS["time"], count)
        rate = self._scalar(_SAMPLE_RATE)
        if times is not None and times[-1] > times[0]:
            # `timing` gives positions only for times that are unevenly spaced.
            if not rate and (uneven := timing(times, "t", "s", is_clock=False).positions):
                return {"sample_rate": None, "positions": uneven}
            rate = rate or float((count - 1) / (times[-1] - times[0]))
            return {"sample_rate": rate, "start_time": float(times[0])}
        if rate:
            start = self._numbers("start_time", 1)
            return {"sample_rate": rate, "start_time": 0.0 if start is None else start.item()}
        for name, pattern in _POSITION_PATTERNS.items():
            if (values := self._numbers(pattern, count)) is not None:
                return {"positions": positions(values, name, "")}
        return {}

    def _geometry(self, ndim: int) -> dict[str, Any]:
        """The spacing or affine, if the variables have the names that BSS GUI's exports use.

        Geometry that other programs saved is ignored, because its axis order is unknown.
        """
        spacing, affine = self._numbers("spacing_mm", ndim), self._numbers("affine", 16)
        if spacing is None or (spacing <= 0).any():
            return {}
        if ndim == 3 and affine is not None and is_usable(affine.reshape(4, 4)):
            return {"affine": affine.reshape(4, 4)}
        return {"spacing": tuple(spacing.tolist())}

    def _named(self, pattern: str) -> list[str]:
        return [key for key in self._variables if _is_named(key, pattern)]

    def _scalar(self, pattern: str) -> float:
        """The positive number with such a name, or 0."""
        values = self._numbers(pattern, 1)
        return 0.0 if values is None else max(values.item(), 0.0)

    def _numbers(self, pattern: str, size: int) -> np.ndarray | None:
        """The values of the first finite variable of this size whose name matches the pattern."""
        for key in self._named(pattern):
            if (variable := self._variables[key]).size == size:
                values = variable.read(range(len(variable.shape)))
                if np.isfinite(values).all():
                    return values.real.astype(float).ravel()
        return None


def metadata_variables(
    names: Sequence[str], units: Sequence[str], data: Dataset
) -> dict[str, np.ndarray]:
    """The variables that an export saves beside the maps, which `Hints` can read back."""
    details: dict[str, Any] = {
        "source_names": list(names) or None,
        "units": list(units) or None,
        "n_sources": len(names) or None,
        "affine": data.affine if data.oriented else None,
        "spacing_mm": data.spacing,
        "sample_rate": data.sample_rate,
        "start_time": data.start_time if data.sample_rate else None,
    }
    if (axis := data.sample_axis).values is not None:
        details |= {"positions": axis.values, "positions_label": axis.label}
    return {key: np.asarray(value) for key, value in details.items() if value is not None}
