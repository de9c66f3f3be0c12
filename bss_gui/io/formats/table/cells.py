"""Parses one cell of a table as a number, a number with a unit, a clock time or a missing value."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from unicodedata import normalize

SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
_MISSING = {"", "-", "--", "—", "–", "?", ".", "NA", "N/A", "N.A.", "NULL", "NONE", *SHEET_ERRORS}
_GROUPING = " '’"  # Spaces and apostrophes may group thousands with either decimal mark.
# Typeset minus signs become hyphens, and Fortran's exponent D becomes e.
_TO_PYTHON_SYNTAX = str.maketrans(
    {"−": "-", "–": "-", "D": "e", "d": "e", **dict.fromkeys(_GROUPING)}
)
# An optional date, then [hours:]minutes:seconds, then an optional AM or PM.
_CLOCK = re.compile(
    r"(?:\S+[ T]+)??(?:(\d{1,3}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?) ?([ap]m)?", re.IGNORECASE
)
_NUMBER_WITH_UNIT = re.compile(r"(.*\d) ?([^\d\s.,][^\d\s]{0,7})")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_GROUPING}]\d{{3}})+)"
    return re.compile(
        rf"[-+−–]?(?:{whole}(?:[{decimal}]\d+|\.)?|[{decimal}]\d+)(?:[eEdD][-+−]?\d+)?"
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def _normalise(cell: str) -> str:
    """Convert full-width digits and signs to ASCII, and strip surrounding spaces."""
    return normalize("NFKC", cell).strip()


def is_missing(cell: str) -> bool:
    return cell.strip().upper() in _MISSING


def number(cell: str, decimal: str) -> float:
    """Parse a number with this decimal mark. A missing value is NaN, and text is a `ValueError`."""
    if decimal == "." or "." not in cell:
        try:
            return float(cell.replace(decimal, "."))
        except ValueError:
            pass
    cell = _normalise(cell)
    if _NUMBER[decimal].fullmatch(cell):
        thousands = "," if decimal == "." else "."
        return float(cell.replace(thousands, "").replace(",", ".").translate(_TO_PYTHON_SYNTAX))
    if is_missing(cell):
        return math.nan
    raise ValueError(cell)


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    cell = _normalise(cell)
    special = cell.lower().lstrip("+-") in ("nan", "inf", "infinity")
    return special or any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def number_and_unit(cell: str) -> tuple[str, str]:
    """Split a cell such as "12.5 mV". Any other cell is returned with an empty unit."""
    parts = _NUMBER_WITH_UNIT.fullmatch(_normalise(cell))
    return (parts[1], parts[2]) if parts and is_number(parts[1]) else (cell, "")


def without_unit(cell: str, unit: str) -> str:
    return _normalise(cell).removesuffix(unit)


def possible_marks(cells: Iterable[str]) -> list[str]:
    """The decimal marks with which the greatest number of these cells can be parsed."""
    cells_with_marks = [_normalise(cell) for cell in cells if "." in cell or "," in cell]
    counts = {
        mark: sum(map(bool, map(_NUMBER[mark].fullmatch, cells_with_marks))) for mark in _NUMBER
    }
    return [mark for mark, count in counts.items() if count == max(counts.values())]


def clock(cell: str) -> float:
    """Parse an ISO date and time, or a time of day, as seconds.

    Dates in other formats are ambiguous, so only their time of day is used.
    """
    cell = cell.strip().strip("'[]")
    if _ISO_DATE.match(cell):
        try:
            moment = datetime.fromisoformat(cell)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            pass
    if parts := _CLOCK.fullmatch(cell):
        hours, minutes, seconds, am_pm = parts.groups("")
        hour = int(hours or 0) % 12 + 12 * (am_pm.lower() == "pm") if am_pm else int(hours or 0)
        return hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
    if is_missing(cell):
        return math.nan
    raise ValueError(cell)


def is_clock(cell: str) -> bool:
    try:
        return not math.isnan(clock(cell))
    except ValueError:
        return False
