"""Reads a sheet of a spreadsheet, by converting it to text and using the table reader."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io.discovery.reading import with_choice
from bss_gui.io.formats.table.reader import read as read_table
from bss_gui.io.formats.table.reader import read_text

_MEMORY_PER_BYTE = 4  # Each byte of a sheet's XML takes about this many bytes as Python objects.
_MEMORY_PER_CELL = 64  # In bytes. Empty cells count too.
_SAMPLE_ROWS = 200
_WORKBOOK_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"PK")  # Binary Excel files, and ZIP-based ones.
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def read(path: Path, options: LoadOptions) -> Dataset:
    if zipfile.is_zipfile(path):
        _check_size(path)
    with path.open("rb") as file:
        # Many instruments save text under this suffix, so that a double click starts Excel.
        if path.suffix.lower() == ".xls" and not file.read(4).startswith(_WORKBOOK_SIGNATURES):
            return read_table(path, options)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
    names = tracked(book.sheet_names, f"Reading {path.name}")
    # Sheets are chosen by number, because recipes store the choice and a sheet may be named after a
    # patient.
    sheets = {
        f"sheet {i}": book.get_sheet_by_name(name, load_merged_cells=False)
        for i, name in enumerate(names, 1)
    }
    sheets = {key: sheet for key, sheet in sheets.items() if sheet.height > 1}
    if not sheets:
        raise BssError(f"{path.name} contains no table of numbers.")
    hidden = {
        info.name for info in book.sheets_metadata if info.visible != SheetVisibleEnum.Visible
    }
    key = options.variable or max(
        sheets, key=lambda key: (sheets[key].name not in hidden, _count_numbers(sheets[key]))
    )
    key = next((number for number, sheet in sheets.items() if sheet.name == key), key)
    if key not in sheets:
        raise BssError(f"{path.name} has no {key!r}. It contains {', '.join(sheets)}.")
    text, has_fractions = _as_text(sheets[key])
    # Numeric cells are written with a decimal point, whatever the spreadsheet's locale.
    options = replace(options, decimal_mark="point") if has_fractions else options
    data = read_text(io.StringIO(text), len(text), path, options)
    labels = {
        number: f"{sheet.name} ({sheet.height:,} × {sheet.width:,})"
        + (", hidden" if sheet.name in hidden else "")
        for number, sheet in sheets.items()
    }
    return with_choice(
        data, Choice.among("variable", "Which sheet contains the data?", labels, key)
    )


def _check_size(path: Path) -> None:
    """Refuse a huge sheet, since calamine allocates every cell and aborts if memory runs out."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_size([size], _MEMORY_PER_BYTE, path.name)
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            with archive.open(name) as sheet:
                last_cell = _LAST_CELL.search(sheet.read(4096))
            if last_cell:
                letters = last_cell[1][::-1]  # Columns are numbered in base 26, with A as 1.
                columns = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(letters))
                limits.check_size([int(last_cell[2]), columns], _MEMORY_PER_CELL, path.name)


def _count_numbers(sheet: CalamineSheet) -> float:
    """Estimate how many numbers a sheet has, so that long notes are not taken for the data."""
    rows = sheet.to_python(nrows=_SAMPLE_ROWS)
    numbers = sum(isinstance(cell, int | float) for row in rows for cell in row)
    return (numbers + 1) * sheet.height / len(rows)


def _as_text(sheet: CalamineSheet) -> tuple[str, bool]:
    """The sheet as tab-separated text, and whether any cell is a non-integer number."""
    text, has_fractions = io.StringIO(), False
    # This makes the line numbers in messages equal to the row numbers.
    text.write("\n" * (sheet.start or (0, 0))[0])
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in tracked(sheet.to_python(), "Reading the sheet"):
        has_fractions = has_fractions or any(type(cell) is float and cell % 1 for cell in row)
        writer.writerow(map(_format_cell, row))
    return text.getvalue(), has_fractions


def _format_cell(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, timedelta):
        # The cell states its unit, since the column's header may name another, such as minutes.
        return f"{value.total_seconds():.6f}s"
    return " ".join(value.split()) if isinstance(value, str) else value
