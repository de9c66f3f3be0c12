"""The options that say how to read ambiguous input, and the questions that ask for them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bss_gui.core import limits
from bss_gui.core.axis import AXIS_LABELS
from bss_gui.core.errors import BssError
from bss_gui.core.settings import build, refuse_unknown, setting

COMPONENTS = {
    "magnitude": "Magnitude",
    "phase": "Phase",
    "real": "Real",
    "imaginary": "Imaginary",
    "derived": "Computed by the scanner",
    "all": "Everything",
}
AXIS_KINDS = {**AXIS_LABELS, "contrast": "Contrast or stain"}
FIRST_COLUMNS = {"time": "Time", "position": "Wavelength or other position", "channel": "A channel"}
TRIGGER_ROLES = {"events": "Events", "channels": "Channels"}
DECIMAL_MARKS = {"point": "Point, as in 1,234.5", "comma": "Comma, as in 1.234,5"}


@dataclass(frozen=True)
class LoadOptions:
    """The keywords of `load`. Each is None by default, and is then decided from the files."""

    series: tuple[str, ...] | None = setting(
        None, "Series", "Which series to open. Several become the channels of one set."
    )
    component: str | None = setting(
        None,
        "Component",
        "Which part of complex images to open, or the images that the scanner computed.",
        choices=COMPONENTS,
    )
    variable: str | None = setting(
        None,
        "Variable",
        "Which array of a MAT or NPZ file or which sheet of a workbook to open. If the channels "
        "of an EDF file have different sampling rates, which rate to open. By default the largest "
        "is opened. Several arrays, separated by commas, become channels.",
    )
    channel_axis: int | None = setting(
        None, "Channel axis", "Which axis of an array contains the channels, from 0.", low=0, high=4
    )
    image_size: tuple[int, ...] | None = setting(
        None, "Image size", "Rows and columns of images stored as channels × pixels.", low=1
    )
    exam: bool | None = setting(
        None,
        "Detect MRI contrasts",
        "Open scans whose names mention different MRI contrasts, such as T1w and FLAIR, as one "
        "exam, resampled onto one grid. If this is off, files are sorted by name and must share a "
        "grid.",
    )
    reference: int | None = setting(
        None,
        "Reference",
        "The contrast of an exam that gives the grid and that the others are registered to, "
        "counted from 1 before any reordering. By default it is the first file of a list, or "
        "in a folder the T1w, T2w, FLAIR or PDw scan with the smallest voxels.",
        low=1,
    )
    channel_order: tuple[int, ...] | None = setting(
        None, "Channel order", "The channels to open, in order, counted from 1.", low=1
    )
    channel_times: tuple[float, ...] | None = setting(
        None,
        "Channel times",
        "One time (or echo time, b-value …) for each channel. Write even steps as "
        "first:step:last, such as 7:7:392.",
    )
    axis_kind: str | None = setting(
        None,
        "Channels differ in",
        "What the channel times measure. Different contrasts have none.",
        choices=AXIS_KINDS,
    )
    sample_rate: float | None = setting(
        None, "Sampling rate (Hz)", "Replaces the rate that a signal file gives.", low=1e-9
    )
    first_column: str | None = setting(
        None, "First column", "What the first column of a table contains.", choices=FIRST_COLUMNS
    )
    decimal_mark: str | None = setting(
        None, "Decimal mark", "How a table writes its numbers.", choices=DECIMAL_MARKS
    )
    triggers: str | None = setting(
        None, "Triggers", "How to open a recording's trigger channels.", choices=TRIGGER_ROLES
    )

    def without_labels(self) -> "LoadOptions":
        """Reset the options that only describe the data, leaving those that select its values."""
        return replace(self, channel_times=None, axis_kind=None, sample_rate=None)


def load_options(keywords: Mapping[str, Any]) -> LoadOptions:
    """Check keywords and build the options. Channel times may be text, as for `parse_times`."""
    refuse_unknown(keywords, [LoadOptions])
    if isinstance(times := keywords.get("channel_times"), str):
        keywords = {**keywords, "channel_times": parse_times(times)}
    return build(LoadOptions, keywords)


def parse_times(text: str) -> tuple[float, ...] | None:
    """Parse numbers and ranges written first:step:last. Empty text or "auto" gives None."""
    if text.strip().lower() in ("", "auto"):
        return None
    times: list[float] = []
    for word in re.sub(r"\s*:\s*", ":", text).replace(",", " ").split():
        try:
            times += _expand_range(*map(float, word.split(":"))) if ":" in word else [float(word)]
        except (ValueError, TypeError, ArithmeticError):
            raise BssError(
                "Channel times must be numbers, or a range written first:step:last such as "
                f"7:7:392, not {word!r}."
            ) from None
        limits.check_count(len(times), limits.MAX_CHANNELS, "channel times")
    if not all(map(math.isfinite, times)):
        raise BssError(f"Channel times must be finite numbers, not {text!r}.")
    return tuple(times)


def _expand_range(first: float, step: float, last: float) -> list[float]:
    # The tolerance and the rounding below remove floating-point errors, as in 0:0.1:0.3.
    count = math.floor((last - first) / step + 1e-9) + 1
    if count < 1:
        raise ValueError("the step leads away from the last value")
    limits.check_count(count, limits.MAX_CHANNELS, "channel times")
    return [float(f"{round(first + step * i, 12):.12g}") for i in range(count)]


@dataclass(frozen=True, eq=False)
class Alternative:
    """One possible answer to a `Choice`: the option's value, with a label and a preview image."""

    value: Any
    label: str
    thumbnail: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Choice:
    """A question about how to read the input. `option` is the field of `LoadOptions` it sets."""

    option: str
    question: str
    alternatives: tuple[Alternative, ...]
    chosen: Any = None  # The value with which the data was read, or None if it could not be read.

    @classmethod
    def among(
        cls, option: str, question: str, labels: Mapping[Any, str], chosen: Any = None
    ) -> "Choice":
        """A choice without preview images, given the label of each value."""
        return cls(option, question, tuple(Alternative(*item) for item in labels.items()), chosen)


class MissingSeries(BssError):
    """The input does not contain a series that was asked for."""


class AmbiguousInput(BssError):
    """The input cannot be read without an answer. The message names the flag that gives it."""

    def __init__(self, message: str, choices: tuple[Choice, ...] = ()) -> None:
        super().__init__(message)
        self.choices = choices
