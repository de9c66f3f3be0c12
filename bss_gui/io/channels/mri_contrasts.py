"""Recognising MRI contrasts, such as T1w or FLAIR, from names and from scan parameters.

The names that are returned come from a fixed list, so they can never identify a patient.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from bss_gui.core.acquisition import BALANCED, ScanParameters
from bss_gui.core.formatting import strip_common_words, without_accents
from bss_gui.core.limits import MAX_CHANNELS

GADOLINIUM_T1 = "T1w with gadolinium"


def _word_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({pattern})(?![a-z\d])")


# The patterns in this module apply to text from `_normalise`. They cover the vendors' names for
# their sequences, and the words that operators use in several languages.
# The first match in this table wins, because "t2_flair" is FLAIR and "dwi_adc" is ADC.
_SPECIFIC = {
    "T1 map": _word_pattern("t1 ?map"),
    "T2* map": _word_pattern(r"t2 ?(star|s|\*) ?map"),
    "T2 map": _word_pattern("t2 ?map"),
    "ADC": _word_pattern("[de]?adc|cda|apparent diffusion"),
    "FA": re.compile(r"(?<![a-z])fa$"),
    "CBF": _word_pattern("r?cbf"),
    "CBV": _word_pattern("r?cbv"),
    "Ktrans": _word_pattern("ktrans"),
    "DWI": _word_pattern(r"dwi?|tracew?|diff|diff?us[a-z]*|resolve|high ?b|hbv|b ?\d{3,4}|дви"),
    "T1w": _word_pattern("t1w? ?(flair|tirm|dark ?fluid)"),
    "FLAIR": _word_pattern("(t2w?)?flair|t2f|dark ?fluid|da ?fl"),
    "SWI": _word_pattern("swip?|swan"),
    "T2*w": _word_pattern(r"t2 ?(star|\*)w?|t2s"),
    "STIR": _word_pattern("stir"),
}
# Of these, the one that comes first in the text wins, as in "t2_registered_to_t1".
_WEIGHTINGS = {
    "T1w": _word_pattern(
        "t1(wi?)?(ce|c|n|gd|gad|km|post|pre|fs|t?se|fse)?|mp ?rage|mpr|f?spgr|bravo|vibe|lava"
        "|thrive"
    ),
    "T2w": _word_pattern("t2(wi?)?(fs|t?se|fse)?|haste|ssfse"),
    "PDw": _word_pattern("pdw?(fs)?"),
}
# Words that say that gadolinium was given, and below, words such as "pre" that negate them.
_ENHANCED = re.compile(
    _word_pattern(
        r"(t1w?)?(ce|gd|gad(o[a-z]*)?|km|md ?c|post(contrast|gad|gd)?)|t1w?c|[ck]ontrast[a-z]*"
        r"|inj(ect[a-z]*)?"
    ).pattern
    + r"|\+ ?[ck](?![a-z])|(?<![a-z])c\+|контраст|造影|增强"
)
_UNENHANCED = _word_pattern(
    "pre(contrast|gad|gd)?|non?|without|wo|native?|ce (none|no)"
    "|sans|avant|sin|sem|senza|ohne|vor|zonder|bez|без"
)
# Words that distinguish scans of one contrast, so that they are not repeats of each other.
_VARIANTS = {
    "fat-suppressed": _word_pattern("(t[12]w?|pd)?fs|fat ?sat|spair|spir"),
    "arterial": _word_pattern("art|arteri[a-z]+"),
    "venous": _word_pattern("ven|venous|veno[a-z]+|port(al[a-z]*)?"),
    "delayed": _word_pattern("delay(ed)?|late|spat|tardi[a-z]+"),
}
_LOCALISER = re.compile(
    "locali[sz][ae]|scout|survey|reperage|centratura|ubersicht"
    "|(?<![a-z])(loc|3 ?pl(ane?s?)?|cal|calibration)(?![a-z])"
)
# Angiograms, field maps, reference scans and images that were computed from other scans. Their
# names often mention a weighting, but they add no tissue contrast to an exam.
_AUXILIARY = _word_pattern(
    "tof|angio[a-z]*|mra|mrv|field ?map(ping)?|b[01] ?map|pd ref|ref ?scan|sbref|epi$|m ?(in ?)?ip"
    "|subtr[a-z]*|sub$|reformat(ted)?|e ?adc|exponential|screen|pve|inv ?[12]"
)
# These BIDS entities contain labels that the user chose, which could look like a contrast.
_BIDS_IDENTIFIERS = re.compile(r"(?<![a-z])(sub|ses|space)-[a-z\d]+", re.IGNORECASE)
# Operators write "AxT2", "sT1W" and "3DFLAIR" without spaces.
_MISSING_SPACE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PREFIX = re.compile(r"(?<![a-z])(ax|tra|sag|cor|[23]d)(?=t[12]|flair|dwi|stir)")
# "T1" and "T2" are sometimes typed with the Cyrillic letter that looks like T.
_CYRILLIC_WEIGHTING = re.compile("\N{CYRILLIC SMALL LETTER TE}(?=[12])")


@lru_cache(maxsize=4 * MAX_CHANNELS)  # Each file of a set is looked at several times.
def contrast_in(text: str) -> str | None:
    """The MRI contrast that a file name or series description mentions, if any."""
    text = _normalise(text)
    name = next((name for name, pattern in _SPECIFIC.items() if pattern.search(text)), None)
    if name is None:
        matches = {name: pattern.search(text) for name, pattern in _WEIGHTINGS.items()}
        starts = {name: match.start() for name, match in matches.items() if match}
        name = min(starts, key=starts.__getitem__, default=None)
    is_enhanced = _ENHANCED.search(text) and not _UNENHANCED.search(text)
    return GADOLINIUM_T1 if name == "T1w" and is_enhanced else name


def contrast_of_scan(description: str, channels: Sequence[ScanParameters]) -> str | None:
    """The contrast of a scan, from its description and from the parameters of its volumes."""
    named, weighting = contrast_in(description), weighting_of(channels[-1])
    # One description often covers several sequences: a dual echo gives both PDw and T2w images,
    # and Siemens calls STIR, FLAIR and T2*-weighted scans "t2".
    if named in ("T2w", "PDw") and weighting in ("T2w", "PDw", "FLAIR", "STIR", "T2*w"):
        return weighting
    if named:
        return named
    if any(channel.b_value for channel in channels):
        return "DWI"
    # The description may still mention gadolinium, which turns T1w into `GADOLINIUM_T1`.
    return contrast_in(f"{weighting} {description}")


def weighting_of(scan: ScanParameters) -> str:
    """The conventional weighting of a sequence with these times, or "" if it is not clear.

    The limits, in milliseconds, leave gaps between the ranges that clinical protocols use.
    """
    echo, repetition, inversion = scan.echo_time, scan.repetition_time, scan.inversion_time
    if echo is None or not repetition or scan.variant == BALANCED:
        return ""
    if scan.sequence == "gradient echo":
        if echo >= 15 and repetition <= 1000:
            return "T2*w"
        return "T1w" if echo <= 6 and (inversion or repetition <= 350) else ""
    if scan.sequence != "spin echo":
        return ""
    if inversion:
        if inversion >= 1500 and echo >= 60:
            return "FLAIR"
        return "STIR" if 100 <= inversion <= 280 and repetition >= 1500 else ""
    if repetition >= 1500:
        return "T2w" if echo >= 60 else "PDw" if echo <= 35 else ""
    return "T1w" if repetition <= 900 and echo <= 35 else ""


def contrasts_of_files(stems: Sequence[str]) -> list[str | None]:
    """The contrast of each file. Words that all the names share are ignored if that helps."""
    from_full_names = _contrasts_unless_numbered(stems)
    from_distinct_words = _contrasts_unless_numbered(strip_common_words(stems))
    if is_exam_protocol(from_distinct_words) and not is_exam_protocol(from_full_names):
        return from_distinct_words
    return from_full_names


def is_exam_protocol(contrasts: Sequence[str | None]) -> bool:
    """Whether scans with these contrasts form a multi-contrast exam, and not a series of one.

    Most must be recognised, and at least half must differ from each other. The T1w images of a
    dynamic scan are a series, but a single pair from before and after gadolinium is an exam.
    """
    known = [name for name in contrasts if name]
    if set(known) <= {"T1w", GADOLINIUM_T1}:
        return len(contrasts) == len(set(known)) == 2
    half = len(contrasts) / 2
    return len(known) > half and len(set(known)) >= max(half, 2)


def variant_in(text: str) -> str:
    """The fat suppression or enhancement phase that a description mentions, or ""."""
    text = _normalise(text)
    return " ".join(name for name, pattern in _VARIANTS.items() if pattern.search(text))


def is_localiser_name(text: str) -> bool:
    return bool(_LOCALISER.search(_normalise(text)))


def is_auxiliary_name(text: str) -> bool:
    """Whether a description is that of a scan which does not belong in an exam by default."""
    return is_localiser_name(text) or bool(_AUXILIARY.search(_normalise(text)))


def _contrasts_unless_numbered(stems: Sequence[str]) -> list[str | None]:
    """The contrast of each stem, except that t1 and t2 are time points if there is also a t3."""
    contrasts_and_patterns = [(contrast_in(stem), re.sub(r"\d+", "#", stem)) for stem in stems]
    numbered = {pattern for name, pattern in contrasts_and_patterns if name is None}
    return [None if pattern in numbered else name for name, pattern in contrasts_and_patterns]


def _normalise(text: str) -> str:
    """Reduce a text to words in lower case and without accents, separated by single spaces."""
    text = _MISSING_SPACE.sub(" ", _BIDS_IDENTIFIERS.sub("", text)).lower()
    text = _PREFIX.sub(r"\1 ", _CYRILLIC_WEIGHTING.sub("t", without_accents(text)))
    return " ".join(re.findall(r"(?:[^\W_]|[+*])+", text))
