"""Recognising MRI contrasts, such as T1w or FLAIR, in file names and series descriptions.

The names that are returned come from a fixed list, so they can never identify a patient.
"""

import re
from collections import Counter
from collections.abc import Sequence

from bss_gui.core.formatting import strip_common_words

GADOLINIUM_T1 = "T1w with gadolinium"


def _word_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({pattern})(?![a-z\d])")


# The first match wins, because "t2_flair" is FLAIR and "dwi_adc" is ADC.
_SPECIFIC = {
    "T1 map": _word_pattern("t1 ?map"),
    "T2* map": _word_pattern(r"t2 ?(star|s|\*) ?map"),
    "T2 map": _word_pattern("t2 ?map"),
    "ADC": _word_pattern("[de]?adc|apparent diffusion"),
    "FA": re.compile(r"(?<![a-z])fa$"),
    "CBF": _word_pattern("r?cbf"),
    "CBV": _word_pattern("r?cbv"),
    "Ktrans": _word_pattern("ktrans"),
    "DWI": _word_pattern(r"dwi?|tracew?|diff(usion)?|high ?b|hbv|b ?\d{3,4}"),
    "T1w": _word_pattern("t1w? ?(flair|tirm)"),
    "FLAIR": _word_pattern("(t2w?)?flair|t2f|dark ?fluid|da ?fl"),
    "SWI": _word_pattern("swi|swan"),
    "T2*w": _word_pattern(r"t2 ?(star|\*)w?|t2s"),
    "STIR": _word_pattern("stir"),
}
# Of these, the one that comes first in the text wins, as in "t2_registered_to_t1".
_WEIGHTINGS = {
    "T1w": _word_pattern("t1(wi?)?(ce|c|n|gd|gad|km|post|pre|fs)?|mp ?rage|mpr|f?spgr|bravo"),
    "T2w": _word_pattern("t2(wi?)?(fs)?"),
    "PDw": _word_pattern("pdw?"),
}
_ENHANCED = re.compile(
    _word_pattern(r"(t1w?)?(ce|gd|gad(o[a-z]*)?|km|post(contrast|gad|gd)?|contrast)|t1w?c").pattern
    + r"|\+ ?c(?![a-z])|(?<![a-z])c\+"
)
_UNENHANCED = _word_pattern("pre(contrast|gad|gd)?|non?|without|wo|native|ce (none|no)")
_LOCALISER = re.compile("locali[sz]er|scout|survey|(?<![a-z])3 ?pl(ane)?(?![a-z])")
# These BIDS entities contain labels that the user chose, which could look like a contrast.
_BIDS_IDENTIFIERS = re.compile(r"(?<![a-z])(sub|ses|space)-[a-z\d]+")


def contrast_in(text: str) -> str | None:
    """The MRI contrast that a file name or series description mentions, if any."""
    text = _normalised(text)
    name = next((name for name, pattern in _SPECIFIC.items() if pattern.search(text)), None)
    if name is None:
        matches = {name: pattern.search(text) for name, pattern in _WEIGHTINGS.items()}
        starts = {name: match.start() for name, match in matches.items() if match}
        name = min(starts, key=starts.__getitem__, default=None)
    is_enhanced = _ENHANCED.search(text) and not _UNENHANCED.search(text)
    return GADOLINIUM_T1 if name == "T1w" and is_enhanced else name


def contrasts_of_files(stems: Sequence[str]) -> list[str | None]:
    """The contrast of each file. Words that all the names share are ignored if that helps."""
    from_distinct_words, from_full_names = (
        _contrasts_unless_numbered(strip_common_words(stems)),
        _contrasts_unless_numbered(stems),
    )
    return (
        from_full_names
        if is_exam_protocol(from_full_names) or not is_exam_protocol(from_distinct_words)
        else from_distinct_words
    )


def is_exam_protocol(contrasts: Sequence[str | None]) -> bool:
    """Whether scans with these contrasts form an exam, rather than a series.

    Most must be recognised, and at least half must differ from each other. The T1w images of a
    dynamic scan are a series, but a single pair from before and after gadolinium is an exam.
    """
    known = [name for name in contrasts if name]
    if {name.removesuffix(" with gadolinium") for name in known} == {"T1w"}:
        return len(contrasts) == len(set(known)) == 2
    half = len(contrasts) / 2
    return len(known) > half and len(set(known)) >= max(half, 2)


def is_localiser_name(text: str) -> bool:
    return bool(_LOCALISER.search(_normalised(text)))


def unique_names(names: Sequence[str], qualifiers: Sequence[str]) -> list[str]:
    """Tell repeated names apart by their qualifiers, such as the slice plane, or by numbers."""
    pairs = list(zip(names, qualifiers, strict=True))
    variants = Counter(name for name, _ in set(pairs))
    names = [
        f"{name} {qualifier}".strip() if variants[name] > 1 else name for name, qualifier in pairs
    ]
    totals, seen, result = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        result.append(f"{name} ({seen[name]})" if totals[name] > 1 else name)
    return result


def _contrasts_unless_numbered(stems: Sequence[str]) -> list[str | None]:
    """The contrast of each stem, except that t1 and t2 are time points if there is also a t3."""
    contrasts_and_patterns = [(contrast_in(stem), re.sub(r"\d+", "#", stem)) for stem in stems]
    numbered = {pattern for name, pattern in contrasts_and_patterns if name is None}
    return [None if pattern in numbered else name for name, pattern in contrasts_and_patterns]


def _normalised(text: str) -> str:
    return re.sub(r"[^a-z\d+*]+", " ", _BIDS_IDENTIFIERS.sub("", text.lower())).strip()
