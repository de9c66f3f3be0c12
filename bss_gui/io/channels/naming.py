"""Names for channels. They go into every export, so nothing in them may name a person."""

import re
from collections import Counter
from collections.abc import Sequence

from bss_gui.core.acquisition import ScanParameters
from bss_gui.core.words import distinct_parts
from bss_gui.io.channels.axis import times_of, value_of, varied

_SETTINGS = {
    "inversion_time": "TI {:g} ms",
    "b_value": "b {:g}",
    "echo_time": "TE {:g} ms",
    "flip_angle": "Flip {:g}°",
    "repetition_time": "TR {:g} ms",
    "wavelength": "{:g} nm",
}
# Each of these is a contrast or stain of its own. T3 and up number frames.
_CONTRASTS = """
    t[12]w?(ce|gd|c|n|f|star|s|rho)? pdw? flair mprage spgr swi stir dwi adc flash dess
    fisp psif water fat inphase outphase dapi hoechst e?[gycr]fp fitc tritc
    mcherry cy[2357] alexa\\d* af\\d{3}
"""
# Words that may come before a number, or stand alone.
_TERMS = """
    [bcefstvwz] ch chan channel band echo te ti tr fa flip inv bval frame dyn vol volume time tp
    img image scan series run acq mic track lead sensor source sources mix mixture nm ms deg
    pre post native arterial venous portal delayed early late baseline phase ph mag real imaginary
    label control map trace gm wm csf red green blue nir left right
"""
_CONTRAST = re.compile("|".join(_CONTRASTS.split()), re.IGNORECASE)
# Longer numbers are record numbers or dates.
_TERM = re.compile("|".join([*_TERMS.split(), r"0*\d{1,4}(\.\d+)?"]), re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)(\d{4}([-_.])\d\d\2\d\d|\d\d([-_.])\d\d\3\d{4})(?!\d)")
_WORD = re.compile(r"(?:[^\W_]|(?<=\d)\.(?=\d))+")
_RUN = re.compile(r"[^\W\d]+|[\d.]+")


def names_of(channels: Sequence[ScanParameters]) -> list[str]:
    """What tells each of these sorted channels from the others. A lone one gets no name."""
    kinds, times = varied(channels), times_of(channels)
    labels = [[_SETTINGS[kind].format(value_of(one, kind)) for kind in kinds] for one in channels]
    for field in ("contrast", "role"):
        words = [getattr(channel, field) or "" for channel in channels]
        for label, word in zip(labels, words if len(set(words)) > 1 else (), strict=False):
            label.insert(0, word[:1].upper() + word[1:])
    totals, seen = Counter(map(tuple, labels)), Counter[tuple]()
    moments = set(zip(map(tuple, labels), times, strict=False))
    timed = "b_value" not in kinds and len(moments) == len(labels)
    for index, label in enumerate(labels):
        if totals[key := tuple(label)] > 1:
            seen[key] += 1
            count = f"{'image' if any(label) else 'Image'} {seen[key]}"
            label.append(f"{times[index]:.10g} s" if timed else count)
    return [", ".join(filter(None, label)) for label in labels]


def names_from_files(stems: Sequence[str]) -> list[str]:
    """The part in which file names differ, as far as it is numbers and the field's own words.

    Any other word could be a patient's name. If too little is left, the channels are numbered.
    """
    parts = distinct_parts([_DATE.sub("", stem) for stem in stems])
    names = [" ".join(filter(_is_harmless, _WORD.findall(part))) for part in parts]
    names = [name or f"Channel {number}" for number, name in enumerate(names, 1)]
    return (
        names if len(set(names)) == len(names) else [f"Channel {i + 1}" for i in range(len(names))]
    )


def contrasts_in(names: Sequence[str]) -> list[str | None]:
    """The contrast or stain that each name gives, provided that all give one."""
    found = [next(filter(_CONTRAST.fullmatch, name.split()), None) for name in names]
    return [word and word.upper() for word in found] if all(found) else [None] * len(names)


def _is_harmless(word: str) -> bool:
    return bool(_CONTRAST.fullmatch(word)) or all(map(_TERM.fullmatch, _RUN.findall(word)))
