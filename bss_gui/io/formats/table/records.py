"""Reads small tables whose columns are found by their headers, such as lists of events."""

import csv
import io
import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from charset_normalizer import from_path

from bss_gui.core.errors import BssError
from bss_gui.io.formats.table import cells

Record = tuple[int, dict[str, str]]
"""A row's line number, and its cells by their header in lower case, with "_" for spaces."""


def open_text(path: Path) -> io.TextIOWrapper:
    """Open a text file in its own encoding: UTF-8, UTF-16 or Windows-1252."""
    # charset_normalizer's threshold and ranking expect prose, which a table of numbers is not.
    matches = from_path(path, threshold=math.inf, cp_isolation=["utf_8", "utf_16", "cp1252"])
    match = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    if match is None:
        raise BssError(f"{path.name} is not text. Save the table as CSV.")
    # The "utf_8_sig" codec also reads UTF-8 that has no byte-order mark.
    return path.open(encoding=match.encoding.replace("utf_8", "utf_8_sig"), errors="replace")


def read_records(path: Path, key_headers: Collection[str]) -> list[Record] | None:
    """The rows below the first line that has one of these headers, or None if no line has."""
    with open_text(path) as file:
        # DOS programs end a file with Ctrl-Z.
        lines = file.read().rstrip("\x1a").splitlines(keepends=True)
    for start, line in enumerate(lines):
        for delimiter in "\t;,| ":
            header = [*map(header_key, _cells(next(_reader([line], delimiter))))]
            is_only_column = not any(mark in line for mark in "\t;,| ")
            if set(header) & set(key_headers) and (len(header) > 1 or is_only_column):
                return _records(lines, start, header, delimiter, path.name)
    return None


def numeric_columns(
    records: Sequence[Record], headers: Sequence[str], name: str
) -> list[list[float]]:
    """For each row, its numbers under these headers. A missing value or column gives NaN."""
    rows = [(line, [row.get(header, "") for header in headers]) for line, row in records]
    texts = [text for _, row in rows for text in row]
    marks = cells.possible_marks(texts)
    if len(marks) > 1 and (ambiguous := next((text for text in texts if "," in text), None)):
        raise BssError(
            f"{name} does not show whether {ambiguous} has decimals or thousands. Write its "
            "numbers with a decimal point and no separators."
        )
    numbers = []
    for line, row in rows:
        try:
            numbers.append([cells.number(text, marks[0]) for text in row])
        except ValueError as error:
            raise BssError(
                f"Line {line} of {name} has {str(error)[:30]!r} where a number belongs. Correct or "
                "delete that line."
            ) from None
    return numbers


def _records(
    lines: list[str], start: int, header: list[str], delimiter: str, name: str
) -> list[Record]:
    rows, records = _reader(lines[start + 1 :], delimiter), []
    for row in map(_cells, rows):
        line = start + 1 + rows.line_num
        # A colour such as #ff8800 and the spreadsheet error #N/A are values, and not comments.
        is_comment = re.match(r"#(?![0-9a-fA-F]{6}$|N/A$)", row[0] if row else "")
        if not any(row) or is_comment or [*map(header_key, row)] == header:
            continue
        if any(row[len(header) :]):
            raise BssError(
                f"Line {line} of {name} has more cells than its header. Correct that line."
            )
        records.append((line, dict(zip(header, row, strict=False))))
    return records


def _reader(lines: list[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _cells(row: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in row]


def header_key(title: str) -> str:
    """The key under which a record holds the column with this title."""
    return re.sub("[ -]", "_", title.lower())
