"""Curves over the channels: where they stand, what they are called, and their tables."""

import math
from collections.abc import Sequence

import numpy as np

from bss_gui.core.dataset import Dataset

Cell = str | int | float | None
Table = tuple[list[str], list[list[Cell]]]
"""A header and rows. None is a number that cannot be given."""


def channel_places(data: Dataset) -> np.ndarray:
    """Where each channel stands on the axis."""
    return np.array(data.axis.values if data.axis else range(1, data.n_channels + 1), float)


def signal_title(data: Dataset) -> str:
    units = set(data.channel_units)
    return f"Signal ({units.pop()})" if len(units) == 1 and all(units) else "Signal"


def has_baseline(data: Dataset) -> bool:
    """Whether the channels may be frames in time, so that the first are a baseline."""
    if data.axis:
        return data.axis.kind == "time"
    return not data.is_signal and data.acquisition.is_series is not False


def curves_table(data: Dataset, titles: Sequence[str], curves: np.ndarray) -> Table:
    """One row for each channel of the data, and one column for each of (channels, n)."""
    header = ["Channel", *([data.axis.label] if data.axis else []), *titles]
    return header, [
        [name, *([data.axis.values[i]] if data.axis else []), *cells(curves[i])]
        for i, name in enumerate(data.channel_names)
    ]


def cells(values: np.ndarray) -> list[Cell]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
