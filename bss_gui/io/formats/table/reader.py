"""Reads a text table as signals, with a channel in each column or in each row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import FIRST_COLUMNS, Choice, LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.core.sample_axis import SampleAxis
from bss_gui.io.arrays.layout import CLEAR_RATIO
from bss_gui.io.auxiliary_channels import with_triggers_as_events
from bss_gui.io.formats.table import sample_axis
from bss_gui.io.formats.table.layout import TableLayout, find_layout
from bss_gui.io.formats.table.records import open_text
from bss_gui.io.formats.table.rows import Rows
from bss_gui.io.units import conversion_factor

FORMAT = "Table"
_HEAD_CHARACTERS = 1 << 16  # The layout is inferred from this much text.
_BLOCK_CHARACTERS = 1 << 19  # Parsing in blocks lets the user see progress and cancel.
# For each field of `ScanParameters`, a regular expression for the headers that name it.
_PARAMETER_HEADERS = {
    "time": "t|times?",
    "echo_time": "te|echo( times?)?",
    "inversion_time": "ti|inversion( times?)?",
    "repetition_time": "tr|repetition( times?)?",
    "flip_angle": "fa|flip( angles?)?",
    "b_value": "b( ?val(ue)?s?)?",
    "wavelength": "wavelengths?",
}


@dataclass(frozen=True, eq=False)
class _Table:
    """Values (columns, rows), where each column is a channel or describes the samples.

    `text_columns` and `clock_columns` have the indices of the columns of text and of clock times.
    """

    columns: np.ndarray
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    text_columns: frozenset[int] = frozenset()
    clock_columns: frozenset[int] = frozenset()

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def unit(self, column: int) -> str:
        return self.units[column] if self.units else ""


def read(path: Path, options: LoadOptions) -> Dataset:
    with open_text(path) as text:
        return read_text(text, path.stat().st_size, path, options)


def read_text(text: TextIO, size: int, path: Path, options: LoadOptions) -> Dataset:
    """Read an open table. `size` is roughly its length, and `path` is the file it came from."""
    layout, rows = _parse(text, size, path.name, options)
    columns = rows.columns()
    table = _Table(columns, layout.names, layout.units, layout.text_columns, layout.clock_columns)
    notes = rows.notes()
    if not table.columns.size:
        raise BssError(f"{path.name} contains no rows of numbers.")
    axis, choices = _channel_axis(table, options)
    acquisition = None
    if axis == 0:
        table, acquisition = _transposed(table, rows.labels)
        notes.append("Each row of the table is a channel.")
    roles, role_choices = ({}, ()) if acquisition else _roles(table, options)
    roles |= _repeated_axes(table, roles, path.name)
    roles |= {} if acquisition else _counters(table, roles, options)
    channels = [column for column in _non_empty_columns(table) if column not in roles]
    if not channels:
        raise BssError(f"{path.name} contains no channel: only times, positions or text.")
    timing = _timing(table, roles)
    notes += _exclusion_notes(table, roles, channels)
    notes += [timing.note] if timing.note and not options.sample_rate else []
    # A slice is a view, whereas indexing with a list would copy all the columns.
    is_contiguous = channels[-1] - channels[0] == len(channels) - 1
    data = Dataset(
        table.columns[slice(channels[0], channels[-1] + 1) if is_contiguous else channels],
        sample_rate=timing.sample_rate,
        start_time=timing.start,
        positions=timing.positions or _positions(table, roles),
        channel_names=tuple(table.name(c) or f"Channel {i}" for i, c in enumerate(channels, 1)),
        channel_units=tuple(map(table.unit, channels)) if any(map(table.unit, channels)) else (),
        acquisition=acquisition.with_channels(channels) if acquisition else Acquisition(),
        name=path.stem,
        origin=Origin(
            files=(path,), format=FORMAT, notes=tuple(notes), choices=choices + role_choices
        ),
    )
    return with_triggers_as_events(data, options)


def _parse(text: TextIO, size: int, name: str, options: LoadOptions) -> tuple[TableLayout, Rows]:
    # The two further lines ensure that a very wide table shows data as well as its header.
    head = _whole_lines(text, _HEAD_CHARACTERS) + text.readline() + text.readline()
    lines = head.split("\n")
    layout = find_layout(lines, options, name)
    rows = Rows(layout, name)
    done = 0
    block = "\n".join(lines[layout.first_row :])
    while block:
        report_progress(min(done / size, 1), f"Reading {name}")
        rows.add(block)
        done += len(block)
        block = _whole_lines(text, _BLOCK_CHARACTERS)
    return layout, rows


def _whole_lines(text: TextIO, characters: int) -> str:
    return text.read(characters) + text.readline()


def _non_empty_columns(table: _Table) -> list[int]:
    """The indices of the columns that contain at least one number."""
    # To save time, only the columns that start with a missing value are searched in full.
    empty = np.isnan(table.columns[:, :1]).all(axis=1)
    empty[empty] = np.isnan(table.columns[empty]).all(axis=1)
    return np.flatnonzero(~empty).tolist()


def _transposed(table: _Table, labels: Sequence[str]) -> tuple[_Table, Acquisition | None]:
    """The table with its rows as channels, and their parameters if the first column has them."""
    numeric = [column for column in _non_empty_columns(table) if column not in table.clock_columns]
    acquisition = None
    if len(numeric) > 1:
        first = numeric[0]
        acquisition = _acquisition_from_column(
            table.name(first), table.unit(first), table.columns[first]
        )
    columns = table.columns[numeric[1:] if acquisition else numeric]
    return _Table(columns.T, tuple(labels)), acquisition


def _channel_axis(table: _Table, options: LoadOptions) -> tuple[int, tuple[Choice, ...]]:
    """1 if the columns are the channels or 0 if the rows are, and any question for the user."""
    if options.channel_axis not in (None, 0, 1):
        raise BssError("The channel axis of a table is 0 (rows) or 1 (columns).")
    width, height = len(_non_empty_columns(table)), table.columns.shape[1]
    has_axis_header = table.name(0) and sample_axis.role_by_name(
        table.name(0), table.columns[0], leading=True
    )
    if options.channel_axis is None and (width <= height or has_axis_header or table.clock_columns):
        return 1, ()
    clearly_rows = width >= CLEAR_RATIO * height and (not table.names or 0 in table.text_columns)
    if options.channel_axis is None and clearly_rows:
        return 0, ()
    guess = 1 if table.names else 0
    axis = guess if options.channel_axis is None else options.channel_axis
    labels = {
        1: f"Columns: {width:,} of {height:,} samples",
        0: f"Rows: {height:,} of {width:,} samples",
    }
    return axis, (Choice.among("channel_axis", "Which are the channels?", labels, axis),)


def _roles(table: _Table, options: LoadOptions) -> tuple[dict[int, str], tuple[Choice, ...]]:
    """The role, "time" or "position", of each column that is not a channel, and any question."""
    numeric_columns = _non_empty_columns(table)
    roles = dict.fromkeys(sorted(table.clock_columns), "time")
    for position, column in enumerate(numeric_columns if table.names else ()):
        is_leading = position <= len(roles) and roles.keys() >= set(numeric_columns[:position])
        if role := sample_axis.role_by_name(table.name(column), table.columns[column], is_leading):
            roles.setdefault(column, role)
    if not numeric_columns or (roles and not options.first_column):
        return roles, ()
    first = numeric_columns[0]
    role, is_certain = sample_axis.role_by_values(
        table.columns[first : numeric_columns[-1] + 1], has_header=bool(table.names)
    )
    role = options.first_column or (
        "time" if (role, table.unit(first)) == ("position", "s") else role
    )
    roles = {column: kind for column, kind in {**roles, first: role}.items() if kind != "channel"}
    choice = Choice.among(
        "first_column", "What does the first column contain?", FIRST_COLUMNS, role
    )
    return roles, () if is_certain else (choice,)


def _repeated_axes(table: _Table, roles: dict[int, str], name: str) -> dict[int, str]:
    """The roles of columns that repeat an axis, as instruments often do before each channel."""
    repeats = {}
    for axis, role in roles.items():
        values = table.columns[axis]
        for column, other in enumerate(table.columns):
            if other[0] == values[0] and np.array_equal(other, values, equal_nan=True):
                repeats[column] = role
            elif role == "position" and table.name(column) == table.name(axis) != "":
                raise BssError(
                    f"Columns {axis + 1} and {column + 1} of {name} give different values of "
                    f"{table.name(axis)}. Resample the channels to one list of them."
                )
    return repeats


def _counters(table: _Table, roles: dict[int, str], options: LoadOptions) -> dict[int, str]:
    """The columns that count samples. Acquisition boards often write one that wraps at 255."""
    channel_columns = [column for column in _non_empty_columns(table) if column not in roles]
    if options.component == "all":  # The user asked for every column to be kept.
        return {}
    candidates = channel_columns[1:] if options.first_column == "channel" else channel_columns
    counters = [c for c in candidates if sample_axis.is_counter(table.columns[c], table.name(c))]
    return dict.fromkeys(counters, "counter") if len(counters) < len(channel_columns) else {}


def _timing(table: _Table, roles: dict[int, str]) -> sample_axis.Timing:
    """The timing from the first time column that gives a rate, since another may be a date."""
    timings = [
        sample_axis.timing(table.columns[c], table.name(c), table.unit(c), c in table.clock_columns)
        for c, role in roles.items()
        if role == "time"
    ]
    return max(
        timings,
        key=lambda timing: (bool(timing.sample_rate), bool(timing.positions)),
        default=sample_axis.Timing(),
    )


def _positions(table: _Table, roles: dict[int, str]) -> SampleAxis | None:
    axes = (
        sample_axis.positions(table.columns[c], table.name(c), table.unit(c))
        for c, role in roles.items()
        if role == "position"
    )
    return next(filter(None, axes), None)


def _exclusion_notes(table: _Table, roles: dict[int, str], channels: list[int]) -> list[str]:
    """A note for the user about each column that did not become a channel."""
    notes, channel_columns = [], set(channels)
    for column, values in enumerate(table.columns):
        title = f"Column {column + 1}" + (f" ({table.name(column)})" if table.name(column) else "")
        if roles.get(column) == "position":
            value_range = f"{values[0]:g} to {values[-1]:g} {table.unit(column)}".strip()
            notes.append(
                f"{title} runs from {value_range}. It is the samples' position, not a channel."
            )
        elif column in roles:
            description = "the time" if roles[column] == "time" else "a sample counter"
            notes.append(f"{title} is {description}, not a channel.")
        elif column not in channel_columns and (column in table.text_columns or table.name(column)):
            notes.append(f"{title} contains no numbers, and was left out.")
    return notes


def _acquisition_from_column(name: str, unit: str, values: np.ndarray) -> Acquisition | None:
    """The channels' scan parameter, if the column's header names one, such as TE.

    Without a unit, the unit that `ScanParameters` uses is assumed.
    """
    title = re.sub(r"[\s_()\[\],]+|(?<=b)-(?=v)", " ", f"{name} {unit}".lower()).strip()
    for kind, header in _PARAMETER_HEADERS.items():
        match = re.fullmatch(rf"({header})( in)?([ /]+(?P<unit>.+))?", title)
        if match and np.isfinite(values).all():
            # This restores the slash of a b-value's unit, as in the header "b_s_mm2".
            stated_unit = re.sub(r"^(m?s) (?=[cmuµ]?m\^?[2²])", r"\1/", match["unit"] or "")
            if factor := conversion_factor(stated_unit, kind) if stated_unit else 1.0:
                converted = (values.astype(float) * factor).round(9)
                return Acquisition.from_columns(**{kind: converted.tolist()})
            if unit:
                raise BssError(f"The unit {unit!r} of the column {name} is unknown. Convert it.")
    return None
