"""Removes a patient's name, code and birth date from free text, such as EDF+ annotations."""

import re
import unicodedata
from collections.abc import Callable

REDACTED = "X"  # EDF+ uses this for a field that is unknown or has been made anonymous.

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_BIRTH_DATE = re.compile(rf"(\d\d)-({'|'.join(_MONTHS)})-(\d{{4}})", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")
# Codes such as "12" or "S1" are also the usual labels of stimuli, which have to be kept.
_MIN_CODE_LENGTH = 4


def patient_redactor(identification: str) -> Callable[[str], str]:
    """Return a function that replaces the patient's details in a text with `REDACTED`.

    Args:
        identification: The patient field of an EDF header. In EDF+ it contains the code, sex, birth
            date and name, separated by spaces. Otherwise any of its words may be a name.
    """
    fields = identification.split()
    is_edf_plus = len(fields) >= 4 and fields[1].upper() in ("F", "M", "X")
    codes = fields[:1] if is_edf_plus else [field for field in fields if re.search(r"\d", field)]
    name = " ".join(fields[3:]) if is_edf_plus else _BIRTH_DATE.sub("", identification)
    words = [_fold(word) for word in _WORD.findall(name) if len(word) > 1]
    names = {*words, "".join(words), "".join(reversed(words))}
    # EDF+ writes an underscore for each space within a field.
    patterns = [re.escape(c).replace("_", "[_ ]") for c in codes if len(c) >= _MIN_CODE_LENGTH]
    if date := _BIRTH_DATE.search(identification):
        patterns.append(_date_pattern(*date.groups()))

    def redact(text: str) -> str:
        for pattern in patterns:
            text = re.sub(rf"(?<!\d)({pattern})(?!\d)", REDACTED, text, flags=re.IGNORECASE)
        return _WORD.sub(lambda word: REDACTED if _fold(word[0]) in names else word[0], text)

    return redact


def _date_pattern(day: str, month: str, year: str) -> str:
    """Match the date in day-first, month-first or year-first order, with any separators."""
    d = f"0?{int(day)}"
    m = rf"(0?{_MONTHS.index(month.lower()) + 1}|{month}[a-z]*)"
    y = f"({year[:2]})?{year[2:]}"
    separated = [r"[-./, ]+".join(order) for order in ((d, m, y), (m, d, y), (y, m, d))]
    number = f"{_MONTHS.index(month.lower()) + 1:02}"
    compact = [year + number + day, day + number + year, number + day + year, day + month + year]
    return "|".join(separated + compact)


def _fold(word: str) -> str:
    """Drop case and accents, since an EDF header is ASCII while its annotations are UTF-8."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
