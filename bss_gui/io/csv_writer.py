"""Writes CSV tables that spreadsheets open correctly, without running any text as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bss_gui.io.atomic import replacing
from bss_gui.io.inputs import Inputs

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_text(header: Sequence[str], rows: Iterable[Iterable[Any]], delimiter: str = ",") -> str:
    """The table as text. Pass numbers as numbers, and None for an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_escape_cell, header))
    writer.writerows(map(_escape_cell, row) for row in rows)
    return text.getvalue()


def write_csv(
    path: Path | str, header: Sequence[str], rows: Iterable[Iterable[Any]], *, inputs: Inputs = ()
) -> None:
    """Write the table atomically.

    `inputs` identifies the files that the analysis read. Writing over one of them is an error.
    """
    with replacing(path, inputs=inputs) as temporary:
        temporary.write_bytes(csv_bytes(csv_text(header, rows)))


def csv_bytes(text: str) -> bytes:
    """Encode the text, with a byte-order mark only if Excel needs one to read non-ASCII text."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _escape_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = " ".join(value.splitlines())
    # A leading apostrophe stops a spreadsheet from running the text as a formula.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
