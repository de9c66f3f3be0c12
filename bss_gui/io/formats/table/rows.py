"""The numbers of a table. numpy parses regular stretches; the rest is read line by line."""

import math
import warnings
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress
from bss_gui.core.words import counted
from bss_gui.io.formats.table import cells, dialect
from bss_gui.io.formats.table.layout import TableLayout


class Rows:
    """Takes the text below the header piece by piece, each a whole number of lines."""

    def __init__(self, layout: TableLayout, name: str) -> None:
        self.labels: list[str] = []  # The first cells, if they are text and might name channels.
        self._layout, self._name = layout, name
        self._blocks: list[np.ndarray] = []
        self._count = 0
        self._line = layout.first_row
        self._odd_lines: list[tuple[int, str]] = []  # Since the last good row, with the fault.
        self._number = partial(cells.number, decimal=layout.decimal)
        self._special: dict[int, Callable[[str], float]] = {
            **dict.fromkeys(layout.text_columns, lambda _: math.nan),
            **dict.fromkeys(layout.clock_columns, cells.clock),
            **{c: partial(self._quantity, unit) for c, unit in layout.cell_units.items()},
        }

    def add(self, text: str) -> None:
        wants_labels = 0 in self._layout.text_columns and self._count <= limits.MAX_CHANNELS
        block = None if wants_labels or self._odd_lines else self._regular(text)
        if block is None:
            block = self._line_by_line(text.split("\n"))
        self._line += text.count("\n")
        self._count += len(block)
        limits.check_size((self._count, self._layout.width), block.itemsize, self._name)
        self._blocks.append(block)

    def columns(self) -> np.ndarray:
        """All that was added, as (columns, rows)."""
        if self._odd_lines and len(self._odd_lines) >= self._count:
            raise self._refusal()
        whole, end = np.empty((self._layout.width, self._count)), self._count
        while self._blocks:
            report_progress(1 - end / max(self._count, 1), f"Reading {self._name}")
            block = self._blocks.pop()
            whole[:, end - len(block) : end] = block.T
            end -= len(block)
        return whole

    def notes(self) -> list[str]:
        if not self._odd_lines:
            return []
        line, fault = self._odd_lines[0]
        return [f"The table ends at line {line:,}, which {fault}."]

    def _quantity(self, unit: str, cell: str) -> float:
        return self._number(cells.without_unit(cell, unit))

    def _regular(self, text: str) -> np.ndarray | None:
        layout = self._layout
        if layout.decimal == ",":
            if layout.delimiter == "," or ("." in text and not self._special):
                return None
            if "." in text:  # Points in a date are fine, but among numbers they group thousands.
                return self._parsed(text, dict.fromkeys(range(layout.width), self._number))
            text = text.replace(",", ".")
        return self._parsed(text, dict.fromkeys(layout.gappy_columns, _number_with_point))

    def _parsed(self, text: str, converters: dict) -> np.ndarray | None:
        try:
            with warnings.catch_warnings(action="ignore"):  # About a piece with no rows.
                block = np.loadtxt(
                    text.split("\n"),
                    delimiter=self._layout.delimiter,
                    converters=converters | self._special,
                    comments=None,
                    quotechar='"',
                    ndmin=2,
                )
        except ValueError:
            return None
        regular = block.shape[1] == self._layout.width and not np.isnan(block).all(axis=1).any()
        return block if regular else None

    def _line_by_line(self, lines: Iterable[str]) -> np.ndarray:
        layout, found = self._layout, []
        parsers = [self._special.get(column, self._number) for column in range(layout.width)]
        for number, line in enumerate(lines, self._line + 1):
            if not line.strip(' \t,;|"\x1a') or line in layout.header_lines:
                continue
            if dialect.is_comment(line):
                continue
            row = dialect.split(line, layout.delimiter)
            while len(row) > layout.width and not row[-1].strip():
                row.pop()
            if len(row) == layout.width - 1 and len(row) in layout.gappy_columns:
                row += [""] if layout.delimiter else []
            try:
                found.append([parse(cell) for parse, cell in zip(parsers, row, strict=True)])
            except ValueError:
                self._odd_lines.append((number, _fault(row, parsers)))
                continue
            if self._odd_lines:  # Only a footer may be passed over.
                raise self._refusal()
            if 0 in layout.text_columns and len(self.labels) <= limits.MAX_CHANNELS:
                self.labels.append(row[0].strip())
        return np.array(found).reshape(-1, layout.width)

    def _refusal(self) -> BssError:
        line, fault = self._odd_lines[0]
        return BssError(f"Line {line:,} of {self._name} {fault}. Correct or delete that line.")


def _number_with_point(cell: str) -> float:
    return cells.number(cell, ".")


def _fault(row: list[str], parsers: list[Callable[[str], float]]) -> str:
    if len(row) == len(parsers):
        for column, (parse, cell) in enumerate(zip(parsers, row, strict=True), 1):
            try:
                parse(cell)
            except ValueError:
                return f"has {cell.strip()[:30]!r} in column {column}, where a number belongs"
    return f"has {counted(len(row), 'cell')}, where the others have {len(parsers)}"
