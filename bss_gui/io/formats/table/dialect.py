"""Detects a table's delimiter and decimal mark, and splits its lines into cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from bss_gui.core.load_options import DECIMAL_MARKS, AmbiguousInput, Choice
from bss_gui.io.formats.table import cells

_DELIMITERS = ("\t", ";", ",", "|", None)  # None stands for any run of whitespace.
# A comment starts with #, % or //. Spreadsheet errors such as #N/A are values, and not comments.
_COMMENT = re.compile(rf"\s*(?!{'|'.join(map(re.escape, cells.SHEET_ERRORS))})(#|%|//)")
_WORD = re.compile(r'"([^"]*)"|([^ \t]+)')
# The layout is inferred from this much of a table, so that a huge one does not take longer.
_MAX_EXAMINED_CHARACTERS = 2000
_MAX_EXAMINED_LINES = 200
MAX_EXAMINED_CELLS = 40


def is_blank(line: str) -> bool:
    """Spreadsheets write an empty row as delimiters, and DOS programs end a file with Ctrl-Z."""
    return not line.strip(' \t,;|"\x1a')


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def uncommented(line: str) -> str:
    return _COMMENT.sub("", line, count=1) if is_comment(line) else line


def split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def find_delimiter(lines: Sequence[str], decimal: str | None) -> str | None:
    """The delimiter that yields the most numeric cells in rows of equal width."""
    pairs = [line for line in lines if re.fullmatch(r"\s*-?\d+,\d+\s*", line)]
    # Lines such as 12,5 may be two columns of integers or one with decimal commas. Integers are
    # never written as -0 or 05, so those show one column, which a semicolon leaves unsplit.
    if 2 * len(pairs) > len(lines) and (
        decimal == "," or any(re.search(r"-0,|,0\d", line) for line in pairs)
    ):
        return ";"

    def score(delimiter: str | None) -> float:
        rows = [
            split(line[:_MAX_EXAMINED_CHARACTERS], delimiter)
            for line in lines[:_MAX_EXAMINED_LINES]
        ]
        by_width = Counter[int]()
        for line, row in zip(lines, rows, strict=False):
            width = len(row) if len(line) <= _MAX_EXAMINED_CHARACTERS else 0
            by_width[width] += round(100 * _numeric_fraction(row)) if len(row) > 1 else 0
        # Uneven rows count for less. They are refused later, with the line named.
        return max(by_width.values(), default=0) + by_width.total()

    return max(_DELIMITERS, key=score)


def find_decimal(values: Sequence[str], delimiter: str | None, name: str) -> str:
    """The decimal mark. The user is asked if all the numbers are ambiguous, like 1,234."""
    marks = cells.possible_marks(values)
    if len(marks) == 1:
        return marks[0]
    with_comma = next((value for value in values if "," in value), None)
    with_point = next((value for value in values if "." in value), None)
    if delimiter == ";":  # Files with semicolons usually have decimal commas.
        # Beside integers such as 987, the point in 1.234 may group thousands.
        has_three_digit_integers = any(re.fullmatch(r"-?\d{3}", value.strip()) for value in values)
        ambiguous_value = has_three_digit_integers and with_point
    else:
        ambiguous_value = with_comma
    if not ambiguous_value:
        return "," if with_comma else "."
    example = ambiguous_value.strip()
    question = f"Is the mark in {example} a decimal mark, or does it group thousands?"
    raise AmbiguousInput(
        f"{name} does not show whether {example} has decimals or thousands. "
        "Give --decimal-mark point or --decimal-mark comma.",
        (Choice.among("decimal_mark", question, DECIMAL_MARKS),),
    )


def _numeric_fraction(row: Sequence[str]) -> float:
    """The fraction of the row's first non-empty cells that are numbers or clock times."""
    non_empty = [cell for cell in row[:MAX_EXAMINED_CELLS] if not cells.is_missing(cell)]
    n_numeric = sum(
        cells.is_number(cells.number_and_unit(c)[0]) or cells.is_clock(c) for c in non_empty
    )
    return n_numeric / max(len(non_empty), 1)
