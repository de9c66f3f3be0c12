"""Parses the body of a table. numpy handles regular blocks, and the rest is parsed line by line."""

import math
import warnings
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.core.progress import report_progress
from bss_gui.io.formats.table import cells, dialect
from bss_gui.io.formats.table.layout import TableLayout


class Rows:
    """Accumulates the numbers below the header, from blocks of whole lines."""

    def __init__(self, layout: TableLayout, name: str) -> None:
        # The first column's text, which names the channels if they are rows.
        self.labels: list[str] = []
        self._layout, self._name = layout, name
        self._blocks: list[np.ndarray] = []
        self._n_rows = 0
        self._line_index = layout.first_row  # The index in the file of the next block's first line.
        # The number and problem of each bad line since the last good row.
        self._bad_lines: list[tuple[int, str]] = []
        self._parse_number = partial(cells.number, decimal=layout.decimal)
        self._converters: dict[int, Callable[[str], float]] = {
            **dict.fromkeys(layout.text_columns, lambda _: math.nan),
            **dict.fromkeys(layout.clock_columns, cells.clock),
            **{c: partial(self._parse_with_unit, unit) for c, unit in layout.cell_units.items()},
        }

    def add(self, text: str) -> None:
        """Parse the next block of text."""
        wants_labels = 0 in self._layout.text_columns and self._n_rows <= limits.MAX_CHANNELS
        block = None if wants_labels or self._bad_lines else self._parse_fast(text)
        if block is None:
            block = self._parse_lines(text.split("\n"))
        self._line_index += text.count("\n")
        self._n_rows += len(block)
        limits.check_size((self._n_rows, self._layout.width), block.itemsize, self._name)
        self._blocks.append(block)

    def columns(self) -> np.ndarray:
        """Return all the values as (columns, rows), and release the blocks."""
        # Bad lines at the end are taken as a footer only if there are more rows of numbers.
        if self._bad_lines and len(self._bad_lines) >= self._n_rows:
            raise self._bad_line_error()
        values, end = np.empty((self._layout.width, self._n_rows)), self._n_rows
        while self._blocks:
            report_progress(1 - end / max(self._n_rows, 1), f"Reading {self._name}")
            block = self._blocks.pop()
            values[:, end - len(block) : end] = block.T
            end -= len(block)
        return values

    def notes(self) -> list[str]:
        """A note for the user if the table ends in a footer that was skipped."""
        if not self._bad_lines:
            return []
        line, problem = self._bad_lines[0]
        return [f"The table ends at line {line:,}, which {problem}."]

    def _parse_with_unit(self, unit: str, cell: str) -> float:
        return self._parse_number(cells.without_unit(cell, unit))

    def _parse_fast(self, text: str) -> np.ndarray | None:
        """Parse a block with numpy, or return None if it is irregular."""
        layout = self._layout
        if layout.decimal == ",":
            if layout.delimiter == "," or ("." in text and not self._converters):
                return None
            if "." in text:  # Points in a date are fine, but among numbers they group thousands.
                return self._loadtxt(text, dict.fromkeys(range(layout.width), self._parse_number))
            text = text.replace(",", ".")
        with_point = partial(cells.number, decimal=".")
        return self._loadtxt(text, dict.fromkeys(layout.incomplete_columns, with_point))

    def _loadtxt(self, text: str, converters: dict) -> np.ndarray | None:
        try:
            # numpy warns about a block that has no rows.
            with warnings.catch_warnings(action="ignore"):
                block = np.loadtxt(
                    text.split("\n"),
                    delimiter=self._layout.delimiter,
                    converters=converters | self._converters,
                    comments=None,
                    quotechar='"',
                    ndmin=2,
                )
        except ValueError:
            return None
        regular = block.shape[1] == self._layout.width and not np.isnan(block).all(axis=1).any()
        return block if regular else None

    def _parse_lines(self, lines: Iterable[str]) -> np.ndarray:
        layout, parsed_rows = self._layout, []
        parsers = [
            self._converters.get(column, self._parse_number) for column in range(layout.width)
        ]
        for number, line in enumerate(lines, self._line_index + 1):
            if dialect.is_blank(line) or dialect.is_comment(line) or line in layout.header_lines:
                continue
            row = dialect.split(line, layout.delimiter)
            while len(row) > layout.width and not row[-1].strip():
                row.pop()
            # Some programs omit the delimiter before an empty last cell.
            if len(row) == layout.width - 1 and len(row) in layout.incomplete_columns:
                row += [""] if layout.delimiter else []
            try:
                parsed_rows.append([parse(cell) for parse, cell in zip(parsers, row, strict=True)])
            except ValueError:
                self._bad_lines.append((number, _describe_problem(row, parsers)))
                continue
            # Bad lines are allowed only as a footer, after the last row of numbers.
            if self._bad_lines:
                raise self._bad_line_error()
            if 0 in layout.text_columns and len(self.labels) <= limits.MAX_CHANNELS:
                self.labels.append(row[0].strip())
        return np.array(parsed_rows).reshape(-1, layout.width)

    def _bad_line_error(self) -> BssError:
        line, problem = self._bad_lines[0]
        return BssError(f"Line {line:,} of {self._name} {problem}. Correct or delete that line.")


def _describe_problem(row: list[str], parsers: list[Callable[[str], float]]) -> str:
    if len(row) == len(parsers):
        for column, (parse, cell) in enumerate(zip(parsers, row, strict=True), 1):
            try:
                parse(cell)
            except ValueError:
                return f"has {cell.strip()[:30]!r} in column {column}, where a number belongs"
    return f"has {counted(len(row), 'cell')}, where the others have {len(parsers)}"
