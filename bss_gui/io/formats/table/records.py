"""Reads small tables whose columns are found by their headers, such as lists of events."""

import csv
import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from bss_gui.core.errors import BssError

_SAMPLE_BYTES = 1 << 16

Record = tuple[int, dict[str, str]]
"""A row's line number, and its cells by their header in lower case."""


def open_text(path: Path) -> io.TextIOWrapper:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise BssError(f"{path.name} is not text. Save the table as CSV.")
    return path.open(encoding=match.encoding, errors="replace")


def read_records(path: Path, key_headers: Collection[str]) -> list[Record] | None:
    """The rows below the first line that has one of these headers, or None if no line has."""
    with open_text(path) as file:
        lines = file.read().lstrip("\ufeff").rstrip("\x1a").splitlines(keepends=True)
    for start, line in enumerate(lines):
        for delimiter in "\t;,| ":
            header = [cell.lower() for cell in _cells(next(_reader([line], delimiter)))]
            is_only_column = not any(mark in line for mark in "\t;,| ")
            if set(header) & set(key_headers) and (header[1:] or is_only_column):
                return _records(lines, start, header, delimiter, path.name)
    return None


def _records(
    lines: list[str], start: int, header: list[str], delimiter: str, name: str
) -> list[Record]:
    rows, records = _reader(lines[start + 1 :], delimiter), []
    for row in map(_cells, rows):
        line = start + 1 + rows.line_num
        if not any(row) or row[0].startswith("#") or [cell.lower() for cell in row] == header:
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
    return [cell.strip() for cell in row]
