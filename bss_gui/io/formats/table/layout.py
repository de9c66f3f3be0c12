"""Infers a table's layout from its first lines: the header, the first data row and column types."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.formats.table import cells, dialect
from bss_gui.io.units import SECONDS, conversion_factor

# Anything in brackets, an SI unit with an optional prefix, or a common unit or time format.
_UNIT = re.compile(
    r"[(\[].*[)\]]|[fpnuµμmckM]?(V|A|s|T|g|m|Hz|Pa|N|W|K|S|Ohm|Ω|mol|M|L)([/^²·].*)?"
    r"|(?i:%|°[CF]?|deg|rad|a\.?u\.?|counts?|m?secs?|min|h|dB|ppm|mmHg|units?|cm-1|-|1"
    r"|(milli|micro|nano)?(volts?|seconds?|molar|mol/l)|minutes?|hours?|[bcr]pm|HU|OD|RFU"
    r"|(h+:)?m+:s+(\.0+)?|[mµμunk]?(l|g|mol|m)/\w+)"
)
# These limits keep the inference quick for a very wide table.
_SAMPLE_CELLS = 4000
_DECIMAL_MARK_COLUMNS = 200
# East Asian keyboards type full-width brackets.
_NAME_WITH_UNIT = re.compile(r"(.+?)\s*[(\[\uff08\uff3b]([^()\[\]]+)[)\]\uff09\uff3d]")


@dataclass(frozen=True)
class TableLayout:
    """How to parse a table. Columns and lines are counted from 0."""

    delimiter: str | None
    decimal: str
    first_row: int  # The index of the first line of numbers.
    width: int  # The number of columns.
    text_columns: frozenset[int]
    clock_columns: frozenset[int]  # The columns of dates or times of day.
    incomplete_columns: frozenset[int]  # The numeric columns that have missing values.
    cell_units: dict[int, str]  # The unit of each column that repeats it after every number.
    header_lines: frozenset[str]  # They are skipped if they recur among the data.
    names: tuple[str, ...]  # Empty without a header.
    units: tuple[str, ...]


def find_layout(lines: Sequence[str], options: LoadOptions, name: str) -> TableLayout:
    non_blank_lines = {i: line for i, line in enumerate(lines) if not dialect.is_blank(line)}
    uncommented_lines = {
        i: line for i, line in non_blank_lines.items() if not dialect.is_comment(line)
    }
    given_decimal = {"point": ".", "comma": ",", None: None}[options.decimal_mark]
    # The last lines are examined first, since they are the least likely to belong to the header.
    delimiter = dialect.find_delimiter(list(uncommented_lines.values())[::-1], given_decimal)
    rows = {i: dialect.split(line, delimiter) for i, line in uncommented_lines.items()}
    sample_rows = _sample_rows(list(rows.values()))
    if not sample_rows:
        raise BssError(
            f"{name} contains no table of numbers. It should have one column for each channel and "
            "one row for each sample."
        )
    width = len(sample_rows[0])
    # In a table this wide the columns are samples, and only those at the ends can be non-numeric.
    examined_columns = range(width) if width <= limits.MAX_CHANNELS else (0, 1, 2, 3, width - 1)
    cell_units = {
        c: unit for c in examined_columns if (unit := _cell_unit([row[c] for row in sample_rows]))
    }
    for row, (column, unit) in product(rows.values(), cell_units.items()):
        if column < len(row):
            row[column] = cells.without_unit(row[column], unit)
    kinds = {
        column: _column_kind([row[column] for row in sample_rows]) for column in examined_columns
    }
    numeric_columns = [column for column, kind in kinds.items() if kind in ("number", "incomplete")]
    first_row = _first_row(rows, numeric_columns, width, name)
    values = [
        cell for i, row in rows.items() if i >= first_row for cell in row[:_DECIMAL_MARK_COLUMNS]
    ]
    header_lines = [line for i, line in non_blank_lines.items() if i < first_row]
    names, units = _header(header_lines, delimiter, width)
    if cell_units and not units:
        units = ("",) * width
    text, clock, incomplete = (
        frozenset(c for c in kinds if kinds[c] == kind) for kind in ("text", "clock", "incomplete")
    )
    return TableLayout(
        delimiter,
        given_decimal
        or dialect.find_decimal(list(filter(cells.is_number, values)), delimiter, name),
        first_row,
        width,
        text,
        clock,
        incomplete,
        cell_units,
        frozenset(header_lines),
        names,
        tuple(cell_units.get(c, unit) for c, unit in enumerate(units)),
    )


def _sample_rows(rows: Sequence[list[str]]) -> list[list[str]]:
    """Rows that are certainly data: numeric rows that have the commonest width.

    The first third is skipped, because a header may contain numbers too.
    """
    numeric_rows = [
        row
        for row in rows
        if any(
            cells.is_number(cells.number_and_unit(cell)[0])
            for cell in row[: dialect.MAX_EXAMINED_CELLS]
        )
    ]
    if not numeric_rows:
        return []
    widths = Counter(map(len, numeric_rows[len(numeric_rows) // 3 :]))
    width = max(widths, key=lambda width: (widths[width], width))
    regular_rows = [row for row in numeric_rows if len(row) == width]
    return regular_rows[len(regular_rows) // 3 :][-max(3, _SAMPLE_CELLS // width) :]


def _cell_unit(column: Sequence[str]) -> str:
    """The unit that follows every number in the column, as in "12 mV", or nothing."""
    if cells.is_number(column[0]):
        return ""
    units = {cells.number_and_unit(cell)[1] for cell in column if not cells.is_missing(cell)}
    unit = units.pop() if len(units) == 1 else ""
    return unit if _UNIT.fullmatch(unit) else ""


def _column_kind(column: Sequence[str]) -> str:
    """Classify a column by most of its cells. "incomplete" means numbers with missing values."""
    non_empty = [cell for cell in column if not cells.is_missing(cell)]
    if 2 * sum(map(cells.is_number, non_empty)) >= len(non_empty):
        return "number" if len(non_empty) == len(column) else "incomplete"
    return "clock" if 2 * sum(map(cells.is_clock, non_empty)) > len(non_empty) else "text"


def _first_row(
    rows: dict[int, list[str]], numeric_columns: list[int], width: int, name: str
) -> int:
    """The index of the first line of data."""
    data_lines = [i for i, row in rows.items() if _is_data(row, numeric_columns, width)]
    if not data_lines:
        raise BssError(f"{name} has no column that contains numbers throughout.")
    first = rows[data_lines[0]]
    has_header = any(sum(map(bool, rows[i])) >= len(first) for i in rows if i < data_lines[0])
    if has_header or len(data_lines) == 1:
        return data_lines[0]
    is_header = _is_numbered_header(first, rows[data_lines[1]], numeric_columns[0])
    return data_lines[1 if is_header else 0]


def _is_data(row: list[str], numeric_columns: list[int], width: int) -> bool:
    """Whether a row is data. A malformed row counts, so that it is reported and not skipped."""
    numeric_cells = [row[column] for column in numeric_columns if column < len(row)]
    non_empty = [cell for cell in numeric_cells if not cells.is_missing(cell)]
    count = sum(map(cells.is_number, non_empty))
    if len(row) != width:
        return count == len(non_empty) > width // 2
    return 2 * count > len(non_empty)


def _is_numbered_header(row: list[str], next_row: list[str], first_numeric: int) -> bool:
    """Whether a row of numbers is a header, such as "nm, 0.5, 1, 2" or pandas' "0, 1, 2"."""
    first_cell = row[first_numeric] if first_numeric < len(row) else ""
    if not cells.is_number(first_cell) and not cells.is_missing(first_cell):
        return True
    has_index_column = not row[0].strip() and bool(next_row[0].strip())
    labels = [cell.strip() for cell in (row[1:] if has_index_column else row) if cell.strip()]
    if has_index_column and not all(
        cells.is_number(text) or cells.is_missing(text) for text in labels
    ):
        return True
    if len(labels) < 2 or not all(label.isascii() and label.isdigit() for label in labels):
        return False
    steps = {float(high) - float(low) for low, high in pairwise(labels)}
    next_row_is_integer = all(
        cell.strip().lstrip("-").isdigit() for cell in next_row if cell.strip()
    )
    is_numbering = steps == {1} and labels[0] in ("0", "1")
    return min(steps) > 0 if has_index_column else is_numbering and not next_row_is_integer


def _header(
    header_lines: Sequence[str], delimiter: str | None, width: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names and units, from the last lines above the data that have a cell for each column."""
    rows = [row for line in header_lines if (row := _header_cells(line, delimiter, width))]
    if not rows:
        return (), ()
    units = [""] * width
    # A row of units may be too sparse for a header, as when only the time has a unit.
    last = [cell.strip() for cell in dialect.split(header_lines[-1], delimiter)]
    is_sparse = len(last) == width and not _header_cells(header_lines[-1], delimiter, width)
    if is_sparse and all(map(_is_unit, filter(None, last))):
        rows.append(last)
    if len(rows) > 1 and _is_unit_row(rows[-1], rows[-2]):
        units = [unit.strip("()[]- ") for unit in rows.pop()]
    names = rows[-1]
    for column, name in enumerate(names):
        # In "Signal (1)", the 1 numbers the column, and is not the unit of a pure number.
        parts = _NAME_WITH_UNIT.fullmatch(name)
        if parts and not units[column] and _is_unit(parts[2]) and parts[2] != "1":
            names[column], units[column] = parts.groups()
    return tuple(names), tuple(units)


def _is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text) or conversion_factor(text, "concentration"))


def _is_unit_row(row: Sequence[str], previous_row: Sequence[str]) -> bool:
    """Whether the last row of a header gives the units of the names above it.

    No list of units is complete. So a row below distinct names also counts if it starts with a unit
    of time, or if it repeats itself, which names do not.
    """
    non_empty = [cell for cell in row if cell]
    n_units = sum(map(_is_unit, non_empty))
    are_names = (
        all(previous_row)
        and len(set(previous_row)) == len(previous_row)
        and not any(map(cells.is_number, previous_row))
    )
    has_time_unit = row[0].strip("()[] ").lower() in SECONDS
    has_repeats = 2 * len(set(non_empty)) <= len(non_empty) + 1 and len(non_empty) > 2
    return 2 * n_units > len(non_empty) or (are_names and (has_time_unit or has_repeats))


def _header_cells(line: str, delimiter: str | None, width: int) -> list[str] | None:
    """Split a header line into `width` cells, or return None if it does not have that many."""
    if delimiter is None and line.startswith(";"):  # The audio tool SoX writes such comments.
        return None
    text = dialect.uncommented(line)
    splits = [dialect.split(text, delimiter), dialect.split(line, delimiter)]
    if delimiter is None:  # Aligned names may contain single spaces.
        splits += [re.split(r"\s{2,}|\t", text.strip()), re.split(r"\s+(?![(\[])", text.strip())]
    elif dialect.is_comment(line):
        splits.append(text.split())
    for row in splits:
        row = [" ".join(cell.split()).strip("'") for cell in row]
        while len(row) > width and not row[-1]:
            row.pop()
        # Most cells must be filled. In a table of two columns, one is enough.
        if len(row) == width and sum(map(bool, row)) >= min(width / 2 + 0.5, width - 1 or 1):
            return row
    # R omits the header of its row names, and other programs omit a last, empty header.
    row = [cell.strip() for cell in splits[0]]
    if len(row) == width - 1 > 1 and all(row):
        if line.lstrip().startswith('"'):
            return ["", *row]
        if delimiter:
            return [*row, ""]
    return None
