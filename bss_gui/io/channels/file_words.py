"""Derives channel names from file names.

Channel names go into every export, and any word of a file name could be a patient's name. So only
numbers and words from an allow-list of technical terms are kept.
"""

import re
from collections import Counter
from collections.abc import Sequence

from bss_gui.core.formatting import strip_common_words

# The names of MRI contrasts. T3 and above are not included, because they number frames.
_MRI_CONTRASTS = """
    t[12]w?(ce|gd|c|n|f|fs|star|s|rho|post|pre)?w? pdw? flair mp2?rage spgr bravo vibe swi stir dir
    dwi adc tracew? flash dess fisp psif ciss b?ssfp trufi haste tof mra unit1 cbf cbv ktrans
    water fat inphase outphase ct pet spect
"""
_DYES = """
    dapi hoechst draq[57] sytox syto topro e?[gycrb]fp fitc tritc apc percp cy[2357] af alexa
    alexafluor atto opal dylight bodipy cfse di[iod] texasred txred texas rhodamine fluorescein
    calcein coumarin (mito|lyso|cell|er)tracker mitosox phalloidin wga m(cherry|scarlet|kate|orange)
    m(turquoise|cerulean|venus|citrine|neongreen|ruby) tdtomato dsred gcamp nadh fad shg thg dic
    brightfield bf transmitted autofluorescence autofluo h(a?e)matoxylin eosin dab
"""
# The structures and proteins that are stained in microscopy.
_TARGETS = """
    nucle(i|us|ar) dna f?actin tubulin microtubules? mito(chondria)? golgi lysosomes? membrane
    cytoplasm collagen elastin myosin vimentin (cyto)?keratin panck e?cadherin lamin(in)? a?sma
    cd\\d+[a-z]{0,2} ck\\d+ ki67 foxp3 pdl?1 her2 p53 sox\\d+ gfap neun iba1 map2 mbp olig2 s100b?
    brdu edu tunel
"""
# Words that may come before a number, or stand alone.
_TERMS = """
    [bcefstvwz] ch channel band echo te ti tr fa flip inv bval frame dyn vol volume time tp
    img image scan series run acq mic track lead sensor source sources mix mixture nm ms deg
    pre post native arterial venous portal delayed baseline phase ph mag real imaginary gd fs mt
    on off label control map gm wm csf nir left right fluor sk fk fl
"""
# These terms are also people's names, so they are kept only where the channels need them.
_AMBIGUOUS = re.compile(
    "red|green|blue|yellow|cyan|magenta|chan|early|late|alexa|opal|atto|asma|lamin|edu|bravo",
    re.IGNORECASE,
)


def _any_of(*lists: str) -> str:
    return "|".join(word for words in lists for word in words.split())


# A dye's name may follow a channel's number (w1DAPI) and end in its wavelength (Cy5.5, ATTO647N).
_CONTRAST = re.compile(
    rf"{_any_of(_MRI_CONTRASTS, _TARGETS)}|((w|ch?)\d)?({_any_of(_DYES)})(\d{{1,5}}[a-z]?|\.\d)?",
    re.IGNORECASE,
)
# Numbers of more than four digits are excluded, as they may be patient IDs or dates.
_TERM = re.compile(rf"{_any_of(_TERMS)}|red|green|blue|chan|0*\d{{1,4}}(\.\d+)?", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)(\d{4}([-_.])\d\d\2\d\d|\d\d([-_.])\d\d\3\d{4})(?!\d)")
# The hyphens of PD-1, PD-L1 and Ki-67, which would otherwise split those names into two words.
_HYPHEN_IN_TERM = re.compile(r"(?<=\bPD)-(?=L?1)|(?<=\bKi)-(?=67)", re.IGNORECASE)
_WORD = re.compile(r"(?:[^\W_]|(?<=\d)\.(?=\d))+")
_LETTERS_OR_DIGITS = re.compile(r"[^\W\d]+|[\d.]+")


def names_from_files(stems: Sequence[str]) -> list[str]:
    """Name each channel by the allowed words in which its file name differs from the others.

    A channel whose name would be empty or not unique is numbered instead.
    """
    without_dates = [
        _HYPHEN_IN_TERM.sub("", _DATE.sub("", stem).replace("_", " ")) for stem in stems
    ]
    words = [
        list(filter(_is_allowed, _WORD.findall(part))) for part in strip_common_words(without_dates)
    ]
    # Unless most files are named by a term, an ambiguous word is probably a person's name.
    n_with_terms = sum(any(word[0].isalpha() for word in file_words) for file_words in words)
    if n_with_terms <= len(words) / 2:
        words = [
            [word for word in file_words if not _AMBIGUOUS.fullmatch(word)] for file_words in words
        ]
    # An ambiguous word, or a number that may be a year of birth, is kept only if the name needs it.
    short_names = [" ".join(filter(_is_unambiguous, file_words)) for file_words in words]
    counts = Counter(short_names)
    names = [
        name if counts[name] == 1 and _is_descriptive(name) else " ".join(file_words)
        for name, file_words in zip(short_names, words, strict=True)
    ]
    counts = Counter(names)
    return [n if n and counts[n] == 1 else f"Channel {i}" for i, n in enumerate(names, 1)]


def contrasts_in(names: Sequence[str]) -> list[str | None]:
    """The contrast or stain in each name, or None for all of them if any name has none."""
    contrasts = [" ".join(filter(_CONTRAST.fullmatch, name.split())).upper() for name in names]
    return [*contrasts] if all(contrasts) else [None] * len(names)


def _is_unambiguous(word: str) -> bool:
    return not (word.replace(".", "").isdigit() or _AMBIGUOUS.fullmatch(word))


def _is_descriptive(name: str) -> bool:
    """Whether the name can stand alone. "T1" and "e2" can, but "TE" needs its number."""
    last = name.rpartition(" ")[2]
    return last[-1:].isdigit() or bool(_CONTRAST.fullmatch(last))


def _is_allowed(word: str) -> bool:
    if _AMBIGUOUS.fullmatch(word):
        return True
    return bool(_CONTRAST.fullmatch(word)) or all(
        map(_TERM.fullmatch, _LETTERS_OR_DIGITS.findall(word))
    )
