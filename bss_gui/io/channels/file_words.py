"""What the names of files say about their channels.

Channel names go into every export, and any word of a file's name could be a patient's. So only
numbers and the field's own terms are kept.
"""

import re
from collections import Counter
from collections.abc import Sequence

from bss_gui.core.words import distinct_parts

# Each of these is a contrast of its own. T3 and up number frames.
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
# These name people too.
_DOUBTFUL = re.compile(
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
# Longer numbers are record numbers or dates.
_TERM = re.compile(rf"{_any_of(_TERMS)}|red|green|blue|chan|0*\d{{1,4}}(\.\d+)?", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)(\d{4}([-_.])\d\d\2\d\d|\d\d([-_.])\d\d\3\d{4})(?!\d)")
_HYPHEN_IN_TERM = re.compile(r"(?<=\bPD)-(?=L?1)|(?<=\bKi)-(?=67)", re.IGNORECASE)
_WORD = re.compile(r"(?:[^\W_]|(?<=\d)\.(?=\d))+")
_RUN = re.compile(r"[^\W\d]+|[\d.]+")


def names_from_files(stems: Sequence[str]) -> list[str]:
    """The harmless part in which file names differ. Where too little is left, a number."""
    plain = [_HYPHEN_IN_TERM.sub("", _DATE.sub("", stem).replace("_", " ")) for stem in stems]
    words = [list(filter(_is_harmless, _WORD.findall(part))) for part in distinct_parts(plain)]
    if 2 * sum(any(word[0].isalpha() for word in own) for own in words) <= len(words):
        words = [[word for word in own if not _DOUBTFUL.fullmatch(word)] for own in words]
    # A doubtful word, or a number that may be a year of birth, stays only where it is needed.
    sure = [" ".join(filter(_is_sure, own)) for own in words]
    counts = Counter(sure)
    names = [
        name if counts[name] == 1 and _says_enough(name) else " ".join(own)
        for name, own in zip(sure, words, strict=True)
    ]
    counts = Counter(names)
    return [n if n and counts[n] == 1 else f"Channel {i}" for i, n in enumerate(names, 1)]


def contrasts_in(names: Sequence[str]) -> list[str | None]:
    """The contrast or stain that each name gives, provided that all give one."""
    found = [" ".join(filter(_CONTRAST.fullmatch, name.split())).upper() for name in names]
    return [*found] if all(found) else [None] * len(names)


def _is_sure(word: str) -> bool:
    return not (word.replace(".", "").isdigit() or _DOUBTFUL.fullmatch(word))


def _says_enough(name: str) -> bool:
    """`T1` and `e2` do, where `TE` needs the number that follows it."""
    last = name.rpartition(" ")[2]
    return last[-1:].isdigit() or bool(_CONTRAST.fullmatch(last))


def _is_harmless(word: str) -> bool:
    if _DOUBTFUL.fullmatch(word):
        return True
    return bool(_CONTRAST.fullmatch(word)) or all(map(_TERM.fullmatch, _RUN.findall(word)))
