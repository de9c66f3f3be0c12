"""Axis values, titles and tables for curves that have one value for each channel."""

import math
from collections.abc import Sequence

import numpy as np

from bss_gui.core.dataset import Dataset

Cell = str | int | float | None
Table = tuple[list[str], list[list[Cell]]]
"""A header and a list of rows. A cell that is None has no value."""


def channel_positions(data: Dataset) -> np.ndarray:
    """Each channel's value on the acquisition axis, or its number from 1 if there is no axis."""
    return np.array(data.axis.values if data.axis else range(1, data.n_channels + 1), float)


def signal_title(data: Dataset) -> str:
    units = set(data.channel_units)
    return f"Signal ({units.pop()})" if len(units) == 1 and all(units) else "Signal"


def has_baseline(data: Dataset) -> bool:
    """Whether the channels may be a dynamic series, whose first frames are a baseline."""
    if data.axis:
        return data.axis.kind == "time"
    return not data.is_signal and data.acquisition.is_series is not False


def curves_table(data: Dataset, titles: Sequence[str], curves: np.ndarray) -> Table:
    """Tabulate curves, shaped (channels, n), with a row for each channel and a column for each."""
    header = ["Channel", *([data.axis.label] if data.axis else []), *titles]
    return header, [
        [name, *([data.axis.values[i]] if data.axis else []), *cells(curves[i])]
        for i, name in enumerate(data.channel_names)
    ]


def cells(values: np.ndarray) -> list[Cell]:
    """Convert a vector to table cells, with None in place of NaN and infinity."""
    return [value if math.isfinite(value) else None for value in values.tolist()]
