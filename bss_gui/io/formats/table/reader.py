"""A table as signals: one channel in each column, or in each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np
from charset_normalizer import from_bytes

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import FIRST_COLUMNS, Alternative, Choice, LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.core.sample_axis import SampleAxis
from bss_gui.io.arrays.layout import CLEAR_RATIO
from bss_gui.io.formats.table import curves, sample_axis
from bss_gui.io.formats.table.layout import TableLayout, find_layout
from bss_gui.io.formats.table.rows import Rows

FORMAT = "Table"
_HEAD = 1 << 16
_PIECE = 1 << 19


@dataclass(frozen=True, eq=False)
class _Table:
    """Turned so that each of `columns` is a channel, or the axis along them."""

    columns: np.ndarray
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    text: frozenset[int] = frozenset()
    clocks: frozenset[int] = frozenset()

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def unit(self, column: int) -> str:
        return self.units[column] if self.units else ""


def read(path: Path, options: LoadOptions) -> Dataset:
    with path.open("rb") as file:
        match = from_bytes(file.read(_HEAD), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise BssError(f"{path.name} is not text. Save the table as CSV.")
    with path.open(encoding=match.encoding, errors="replace") as text:
        return read_text(text, path.stat().st_size, path, options)


def read_text(text: TextIO, size: int, path: Path, options: LoadOptions) -> Dataset:
    """`size` is about the number of characters, and `path` the file that they came from."""
    layout, rows = _parse(text, size, path.name, options)
    columns = rows.columns()
    table = _Table(columns, layout.names, layout.units, layout.text_columns, layout.clock_columns)
    notes = rows.notes()
    if not table.columns.size:
        raise BssError(f"{path.name} holds no rows of numbers.")
    axis, choices = _channel_axis(table, options)
    record = None
    if axis == 0:
        table, record = _turned(table, rows.labels)
        notes.append("Each row of the table is a channel.")
    roles, question = ({}, ()) if record else _roles(table, options)
    roles |= _repeated_axes(table, roles, path.name)
    roles |= {} if record else _counters(table, roles, options)
    channels = [column for column in _filled(table) if column not in roles]
    if not channels:
        raise BssError(f"{path.name} holds no channel: only times, positions or text.")
    timing = _timing(table, roles)
    notes += _left_out(table, roles, channels)
    notes += [timing.note] if timing.note and not options.sample_rate else []
    # A slice shares the memory, where picking columns would copy them all.
    in_a_run = channels[-1] - channels[0] == len(channels) - 1
    return Dataset(
        table.columns[slice(channels[0], channels[-1] + 1) if in_a_run else channels],
        sample_rate=timing.sample_rate,
        start_time=timing.start,
        positions=timing.positions or _positions(table, roles),
        channel_names=tuple(table.name(c) or f"Channel {i}" for i, c in enumerate(channels, 1)),
        channel_units=tuple(map(table.unit, channels)) if any(map(table.unit, channels)) else (),
        acquisition=record.with_channels(channels) if record else Acquisition(),
        name=path.stem,
        origin=Origin(files=(path,), format=FORMAT, notes=tuple(notes), choices=choices + question),
    )


def _parse(text: TextIO, size: int, name: str, options: LoadOptions) -> tuple[TableLayout, Rows]:
    head = _whole_lines(text, _HEAD).lstrip("\ufeff") + text.readline() + text.readline()
    lines = head.split("\n")
    layout = find_layout(lines, options, name)
    done, rows, piece = 0, Rows(layout, name), "\n".join(lines[layout.first_row :])
    while piece:
        report_progress(min(done / size, 1), f"Reading {name}")
        rows.add(piece)
        done += len(piece)
        piece = _whole_lines(text, _PIECE)
    return layout, rows


def _whole_lines(text: TextIO, characters: int) -> str:
    return text.read(characters) + text.readline()


def _filled(table: _Table) -> list[int]:
    """The columns that hold any number."""
    empty = np.isnan(table.columns[:, :1]).all(axis=1)
    empty[empty] = np.isnan(table.columns[empty]).all(axis=1)
    return np.flatnonzero(~empty).tolist()


def _turned(table: _Table, labels: Sequence[str]) -> tuple[_Table, Acquisition | None]:
    """With its rows as the channels, and their record if the first column gives one."""
    numeric = [column for column in _filled(table) if column not in table.clocks]
    record = None
    if numeric[1:]:
        first = numeric[0]
        record = curves.record_of(table.name(first), table.unit(first), table.columns[first])
    return _Table(table.columns[numeric[1:] if record else numeric].T, tuple(labels)), record


def _channel_axis(table: _Table, options: LoadOptions) -> tuple[int, tuple[Choice, ...]]:
    """1 if the columns are the channels, 0 if the rows are."""
    if options.channel_axis not in (None, 0, 1):
        raise BssError("The channel axis of a table is 0 (rows) or 1 (columns).")
    width, height = len(_filled(table)), table.columns.shape[1]
    named_axis = table.name(0) and sample_axis.role_by_name(table.name(0), table.columns[0], True)
    if options.channel_axis is None and (width <= height or named_axis or table.clocks):
        return 1, ()
    clearly_rows = width >= CLEAR_RATIO * height and (not table.names or 0 in table.text)
    if options.channel_axis is None and clearly_rows:
        return 0, ()
    guess = 1 if table.names else 0
    axis = guess if options.channel_axis is None else options.channel_axis
    alternatives = (
        Alternative(1, f"Columns: {width:,} of {height:,} samples"),
        Alternative(0, f"Rows: {height:,} of {width:,} samples"),
    )
    return axis, (Choice("channel_axis", "Which are the channels?", alternatives, axis),)


def _roles(table: _Table, options: LoadOptions) -> tuple[dict[int, str], tuple[Choice, ...]]:
    """`time` or `position` for each column that is no channel."""
    filled = _filled(table)
    roles = dict.fromkeys(sorted(table.clocks), "time")
    for place, column in enumerate(filled if table.names else ()):
        leading = place <= len(roles) and all(earlier in roles for earlier in filled[:place])
        if role := sample_axis.role_by_name(table.name(column), table.columns[column], leading):
            roles.setdefault(column, role)
    if not filled or (roles and not options.first_column):
        return roles, ()
    first = filled[0]
    role, sure = sample_axis.role_by_values(
        table.columns[first : filled[-1] + 1], bool(table.names)
    )
    role = options.first_column or role
    roles = {column: kind for column, kind in {**roles, first: role}.items() if kind != "channel"}
    alternatives = tuple(Alternative(*item) for item in FIRST_COLUMNS.items())
    question = Choice("first_column", "What does the first column hold?", alternatives)
    return roles, () if sure else (replace(question, chosen=role),)


def _repeated_axes(table: _Table, roles: dict[int, str], name: str) -> dict[int, str]:
    """Instruments often write the axis again before each channel."""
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
    """Boards number their samples, often in one byte that keeps wrapping round."""
    others = [column for column in _filled(table) if column not in roles]
    free = others[options.first_column == "channel" :] if options.component != "all" else []
    counters = [c for c in free if sample_axis.is_counter(table.columns[c], table.name(c))]
    return dict.fromkeys(counters, "counter") if len(counters) < len(others) else {}


def _timing(table: _Table, roles: dict[int, str]) -> sample_axis.Timing:
    """From the first time column that gives a rate, since a date may stand beside the time."""
    timings = [
        sample_axis.timing(table.columns[c], table.name(c), table.unit(c), c in table.clocks)
        for c, role in roles.items()
        if role == "time"
    ]
    return max(
        timings,
        key=lambda found: (bool(found.sample_rate), bool(found.positions)),
        default=sample_axis.Timing(),
    )


def _positions(table: _Table, roles: dict[int, str]) -> SampleAxis | None:
    axes = (
        sample_axis.positions(table.columns[c], table.name(c), table.unit(c))
        for c, role in roles.items()
        if role == "position"
    )
    return next(filter(None, axes), None)


def _left_out(table: _Table, roles: dict[int, str], channels: list[int]) -> list[str]:
    notes, kept = [], set(channels)
    for column, values in enumerate(table.columns):
        title = f"Column {column + 1}" + (f" ({table.name(column)})" if table.name(column) else "")
        if roles.get(column) == "position":
            ends = f"{values[0]:g} to {values[-1]:g} {table.unit(column)}".strip()
            notes.append(f"{title} runs from {ends}. It is the samples' position, not a channel.")
        elif column in roles:
            what = "the time" if roles[column] == "time" else "a sample counter"
            notes.append(f"{title} is {what}, not a channel.")
        elif column not in kept and (column in table.text or table.name(column)):
            notes.append(f"{title} holds no numbers, and was left out.")
    return notes
