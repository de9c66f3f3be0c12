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

_UNIT = re.compile(
    r"[(\[].*[)\]]|[fpnuµμmckM]?(V|A|s|T|g|m|Hz|Pa|N|W|K|S|Ohm|Ω|mol|M|L)([/^²·].*)?"
    r"|(?i:%|°[CF]?|deg|rad|a\.?u\.?|counts?|m?secs?|min|h|dB|ppm|mmHg|units?|cm-1|-|1"
    r"|(milli|micro|nano)?(volts?|seconds?|molar|mol/l)|minutes?|hours?|[bcr]pm|HU|OD|RFU"
    r"|(h+:)?m+:s+(\.0+)?|[mµμunk]?(l|g|mol|m)/\w+)"
)
# East Asian keyboards type full-width brackets.
_NAME_WITH_UNIT = re.compile(r"(.+?)\s*[(\[\uff08\uff3b]([^()\[\]]+)[)\]\uff09\uff3d]")


@dataclass(frozen=True)
class TableLayout:
    """How to parse a table. Columns and lines are counted from 0."""

    delimiter: str | None
    decimal: str
    first_row: int  # The index of the first line of numbers.
    width: int
    text_columns: frozenset[int]
    clock_columns: frozenset[int]
    incomplete_columns: frozenset[int]  # The numeric columns that have missing values.
    cell_units: dict[int, str]  # The unit of each column that repeats it after every number.
    header_lines: frozenset[str]
    names: tuple[str, ...]  # Empty without a header.
    units: tuple[str, ...]


def find_layout(lines: Sequence[str], options: LoadOptions, name: str) -> TableLayout:
    filled = {i: line for i, line in enumerate(lines) if line.strip(' \t,;|"\x1a')}
    plain = {i: line for i, line in filled.items() if not dialect.is_comment(line)}
    given = {"point": ".", "comma": ",", None: None}[options.decimal_mark]
    delimiter = dialect.find_delimiter(list(plain.values())[::-1], given)
    rows = {i: dialect.split(line, delimiter) for i, line in plain.items()}
    body = _sample_rows(list(rows.values()))
    if not body:
        raise BssError(
            f"{name} holds no table of numbers. It should have one column for each channel and "
            "one row for each sample."
        )
    width = len(body[0])
    # In a table this wide the columns are samples, and only those at the ends can be non-numeric.
    examined = range(width) if width <= limits.MAX_CHANNELS else (0, 1, 2, 3, width - 1)
    cell_units = {c: unit for c in examined if (unit := _cell_unit([row[c] for row in body]))}
    for row, (column, unit) in product(rows.values(), cell_units.items()):
        row[column : column + 1] = [
            cells.without_unit(one, unit) for one in row[column : column + 1]
        ]
    kinds = {column: _column_kind([row[column] for row in body]) for column in examined}
    numeric = [column for column, kind in kinds.items() if kind in ("number", "incomplete")]
    first = _first_row(rows, numeric, width, name)
    values = [cell for i, row in rows.items() if i >= first for cell in row[:200]]
    above = [line for i, line in filled.items() if i < first]
    names, units = _header(above, delimiter, width)
    text, clock, incomplete = (
        frozenset(c for c in kinds if kinds[c] == kind) for kind in ("text", "clock", "incomplete")
    )
    return TableLayout(
        delimiter,
        given or dialect.find_decimal(list(filter(cells.is_number, values)), delimiter, name),
        first,
        width,
        text,
        clock,
        incomplete,
        cell_units,
        frozenset(above),
        names,
        tuple(
            cell_units.get(c, unit)
            for c, unit in enumerate(units or [""] * width * bool(cell_units))
        ),
    )


def _sample_rows(rows: Sequence[list[str]]) -> list[list[str]]:
    """Rows that are certainly data: the later numeric rows that have the commonest width."""
    numeric = [
        row
        for row in rows
        if any(cells.is_number(cells.number_and_unit(cell)[0]) for cell in row[:40])
    ]
    if not numeric:
        return []
    widths = Counter(map(len, numeric[len(numeric) // 3 :]))
    width = max(widths, key=lambda width: (widths[width], width))
    usual = [row for row in numeric if len(row) == width]
    return usual[len(usual) // 3 :][-max(3, 4000 // width) :]


def _cell_unit(column: Sequence[str]) -> str:
    """The unit that follows every number in the column, as in "12 mV", or nothing."""
    if cells.is_number(column[0]):
        return ""
    units = {cells.number_and_unit(cell)[1] for cell in column if not cells.is_missing(cell)}
    unit = units.pop() if len(units) == 1 else ""
    return unit if _UNIT.fullmatch(unit) else ""


def _column_kind(column: Sequence[str]) -> str:
    filled = [cell for cell in column if not cells.is_missing(cell)]
    if 2 * sum(map(cells.is_number, filled)) >= len(filled):
        return "number" if len(filled) == len(column) else "incomplete"
    return "clock" if 2 * sum(map(cells.is_clock, filled)) > len(filled) else "text"


def _first_row(rows: dict[int, list[str]], numeric: list[int], width: int, name: str) -> int:
    """The index of the first line of data."""
    starts = [i for i, row in rows.items() if _is_data(row, numeric, width)]
    if not starts:
        raise BssError(f"{name} has no column that holds numbers throughout.")
    first = rows[starts[0]]
    has_header = any(sum(map(bool, row)) >= len(first) for i, row in rows.items() if i < starts[0])
    if not has_header and starts[1:] and _is_numbered_header(first, rows[starts[1]], numeric[0]):
        return starts[1]
    return starts[0]


def _is_data(row: list[str], numeric: list[int], width: int) -> bool:
    """Whether a row is data. A malformed row counts, so that it is reported and not skipped."""
    picked = [row[column] for column in numeric if column < len(row)]
    filled = [cell for cell in picked if not cells.is_missing(cell)]
    count = sum(map(cells.is_number, filled))
    if len(row) != width:
        return count == len(filled) > width // 2
    return 2 * count > len(filled)


def _is_numbered_header(row: list[str], below: list[str], first_numeric: int) -> bool:
    """Whether a row of numbers is a header, such as "nm, 0.5, 1, 2" or pandas' "0, 1, 2"."""
    first_cell = row[first_numeric] if first_numeric < len(row) else ""
    if not cells.is_number(first_cell) and not cells.is_missing(first_cell):
        return True
    above_index = not row[0].strip() and bool(below[0].strip())
    labels = [cell.strip() for cell in row[above_index:] if cell.strip()]
    if above_index and not all(cells.is_number(one) or cells.is_missing(one) for one in labels):
        return True
    if len(labels) < 2 or not all(label.isascii() and label.isdigit() for label in labels):
        return False
    steps = {float(high) - float(low) for low, high in pairwise(labels)}
    whole_below = all(cell.strip().lstrip("-").isdigit() for cell in below if cell.strip())
    counts = steps == {1} and labels[0] in ("0", "1")
    return min(steps) > 0 if above_index else counts and not whole_below


def _header(
    above: Sequence[str], delimiter: str | None, width: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names and units, from the last lines above the data that have a cell for each column."""
    rows = [row for line in above if (row := _header_cells(line, delimiter, width))]
    if not rows:
        return (), ()
    units = [""] * width
    # A row of units may be too sparse for a header, as when only the time has a unit.
    last = [cell.strip() for cell in dialect.split(above[-1], delimiter)]
    is_sparse = len(last) == width and not _header_cells(above[-1], delimiter, width)
    if is_sparse and all(map(_is_unit, filter(None, last))):
        rows.append(last)
    if len(rows) > 1 and _holds_units(rows[-1], rows[-2]):
        units = [unit.strip("()[]- ") for unit in rows.pop()]
    names = rows[-1]
    for column, name in enumerate(names):
        parts = _NAME_WITH_UNIT.fullmatch(name)
        if parts and not units[column] and _is_unit(parts[2]) and parts[2] != "1":
            names[column], units[column] = parts.groups()
    return tuple(names), tuple(units)


def _is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text) or conversion_factor(text, "concentration"))


def _holds_units(row: Sequence[str], above: Sequence[str]) -> bool:
    """Whether the last row of a header gives the units of the names above it.

    No list of units is complete. So a row below distinct names also counts if it starts with a unit
    of time, or if it repeats itself, which names do not.
    """
    given = [cell for cell in row if cell]
    known = sum(map(_is_unit, given))
    are_names = (
        all(above) and len(set(above)) == len(above) and not any(map(cells.is_number, above))
    )
    has_time_unit = row[0].strip("()[] ").lower() in SECONDS
    repeats = 2 * len(set(given)) <= len(given) + 1 and len(given) > 2
    return 2 * known > len(given) or (are_names and (has_time_unit or repeats))


def _header_cells(line: str, delimiter: str | None, width: int) -> list[str] | None:
    """Split a header line into `width` cells, or return None if it does not have that many."""
    if delimiter is None and line.startswith(";"):  # SoX starts its comments with a semicolon.
        return None
    text = dialect.uncommented(line)
    splits = [dialect.split(text, delimiter), dialect.split(line, delimiter)]
    if delimiter is None:  # Aligned names may hold single spaces.
        splits += [re.split(r"\s{2,}|\t", text.strip()), re.split(r"\s+(?![(\[])", text.strip())]
    elif dialect.is_comment(line):
        splits.append(text.split())
    for row in splits:
        row = [" ".join(cell.split()).strip("'") for cell in row]
        while len(row) > width and not row[-1]:
            row.pop()
        if len(row) == width and sum(map(bool, row)) >= min(width / 2 + 0.5, width - 1 or 1):
            return row
    # R omits the header of its row names, and other programs omit a last, empty header.
    row = [cell.strip() for cell in splits[0]]
    if len(row) == width - 1 > 1 and all(row):
        return ["", *row] if line.lstrip().startswith('"') else [*row, ""] if delimiter else None
    return None
