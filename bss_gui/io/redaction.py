"""Removes details that may identify a patient from the annotations of an EDF file.

Clinical systems and technicians write names, dates and record numbers into annotations, and tools
that anonymise the header leave them there. So the header is only one of the clues. A capitalised
word is also taken for a name unless it is a common term, or recurs as the labels of stimuli do.
"""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from itertools import pairwise

from bss_gui.core.formatting import without_accents
from bss_gui.core.resources import resource_folder

REDACTED = "X"  # EDF+ uses this for a field that is unknown or has been made anonymous.

_MONTH = "(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DATE = re.compile(
    r"(?<![\d.])(?:\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2(?:\d{4}|\d\d)"
    rf"|\d\d?[-./ ]*{_MONTH}[-./, ]*(?:\d{{4}}|\d\d)|{_MONTH}\.? \d\d?,? \d{{4}})(?!\d)",
    re.IGNORECASE,
)
# Record and telephone numbers, dates without separators, and email addresses.
_IDENTIFIER = re.compile(r"(?<![\d.])\d{6,}|\d{3}[- ]\d{2,4}[- ]\d{4}|\S+@\S+\.\w+")
# What follows one of these field names or titles is a detail, however it is spelt.
_FIELD_VALUE = re.compile(
    r"(?<![a-z])(?:(?:(?:sur|first|last)?name|nom|patient|pt|mrn|dob) ?[:=]|(?:mrs?|dr)\b\.?) *"
    r"([^:;=|]+?)(?=\s+\w+ ?[:=]|[;|]|$)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z][a-z]{2,}(?=[A-Z][a-z])|[^\W\d_]+")  # "AnnaMuller" is two words.
_MIN_CODE_LENGTH = 4  # Codes such as "12" or "S1" are also the usual labels of stimuli.
# A word or number in this many annotations is a label. Two unknown words in a row look so much like
# a full name, which some systems repeat at every restart, that they have to be more frequent.
_MIN_REPEATS, _MIN_REPEATS_OF_PAIR = 3, 10
_MIN_SIMILARITY = 0.8  # This matches "Mueller" with "Muller", and allows one typing error.


def redact_labels(labels: Sequence[str], identification: str) -> list[str]:
    """Replace each possible patient detail with `REDACTED`, keeping different labels distinct.

    Args:
        labels: The text of every annotation in a file.
        identification: The patient field of its header. In EDF+ it contains the code, sex, birth
            date and name, separated by spaces. Otherwise any of its words may be a name.
    """
    counts = Counter(labels)
    codes, header_names = _header_details(identification)
    names = _names_in(counts, header_names)
    redacted: dict[str, str] = {}
    uses = Counter[str]()
    for label, count in counts.items():
        text = label
        # A long number that recurs is the code of a stimulus, and not a record number.
        for pattern in (*codes, _DATE, *([_IDENTIFIER] if count < _MIN_REPEATS else [])):
            text = pattern.sub(REDACTED, text)
        text = _WORD.sub(lambda word: REDACTED if _fold(word[0]) in names else word[0], text)
        uses[text] += text != label  # Labels that redaction has made equal are numbered.
        redacted[label] = f"{text} ({uses[text]})" if text != label and uses[text] > 1 else text
    return [redacted[label] for label in labels]


def _header_details(identification: str) -> tuple[list[re.Pattern[str]], set[str]]:
    """Patterns for the patient's codes, and the words of the patient's name."""
    fields = identification.split()
    is_edf_plus = len(fields) >= 4 and fields[1].upper() in ("F", "M", "X")
    codes = fields[:1] if is_edf_plus else [field for field in fields if re.search(r"\d", field)]
    name = " ".join(fields[3:]) if is_edf_plus else _DATE.sub("", identification)
    words = [_fold(word) for word in _WORD.findall(name) if len(word) > 1]
    # EDF+ writes an underscore for each space within a field.
    patterns = [re.escape(c).replace("_", "[_ ]") for c in codes if len(c) >= _MIN_CODE_LENGTH]
    return (
        [re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE) for pattern in patterns],
        {*words, "".join(words), "".join(reversed(words))},
    )


def _names_in(label_counts: Counter[str], header_names: set[str]) -> set[str]:
    """The words that may be names, in the form that `_fold` gives."""
    names, word_counts = set(header_names), Counter[str]()
    for label, count in label_counts.items():
        word_counts.update(dict.fromkeys(map(_fold, _WORD.findall(label)), count))
    for label in label_counts:
        words = _WORD.findall(label)
        # A name has up to three words, and the rest of the field is ordinary text.
        in_fields = [w for value in _FIELD_VALUE.findall(label) for w in _WORD.findall(value)[:3]]
        suspects = [(word, _MIN_REPEATS) for word in words if _may_be_name(word)]
        for pair in pairwise(words):
            if all(map(_may_be_name, pair)):
                suspects += [(word, _MIN_REPEATS_OF_PAIR) for word in pair]
        names |= {_fold(word) for word, limit in suspects if word_counts[_fold(word)] < limit}
        names |= {_fold(word) for word in in_fields if len(word) > 1 and not _is_term(word)}
    return names | {
        word
        for word in word_counts
        if not _is_term(word) and get_close_matches(word, header_names, 1, _MIN_SIMILARITY)
    }


def _may_be_name(word: str) -> bool:
    """Whether a word is unknown and capitalised, or is in a script that has no capitals."""
    is_abbreviation = word.isupper() and len(word) <= 2
    return not (word[0].islower() or is_abbreviation or _is_term(word))


def _is_term(word: str) -> bool:
    """Whether the word is in the shipped vocabulary of EEG annotations, and so is not a name."""
    word = _fold(word)
    return word in _terms() or word.removesuffix("s") in _terms()


@cache
def _terms() -> frozenset[str]:
    text = (resource_folder("resources") / "event_terms.txt").read_text("utf-8")
    return frozenset(re.sub("#.*", "", text).split())


def _fold(word: str) -> str:
    """Drop case and accents, since an EDF header is ASCII while its annotations are UTF-8."""
    return without_accents(word.casefold())
