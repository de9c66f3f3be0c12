"""Telling phase, real and imaginary images and computed maps by their files' names."""

import re
from collections.abc import Collection

# dcm2niix adds a letter to a name that is taken, and may add a trigger delay or _Eq_1 and the like.
_DCM2NIIX_END = r"[a-z]?(_t\d+|_e\d+|_(Eq|Tilt|Crop)_\d+)*$"
_MARKS = {
    "phase": re.compile(rf"_ph(?!a[a-z]){_DCM2NIIX_END}|_part-phase|^sub-.*_phase(diff|[12])$"),
    "real": re.compile(rf"_real{_DCM2NIIX_END}|_part-real"),
    "imaginary": re.compile(rf"_imaginary{_DCM2NIIX_END}|_imag$|_part-imag"),
    "derived": re.compile(
        r"(?i:(^|[_ -])(e?adc|colfa|fieldmap(hz)?|(([tr][12]|m0|s0|pd|chi|mt[rv]|t?b[01])"
        r"(star|s|rho)?_?)map))[a-z]?$|_FA$|^sub-.*_TB1[A-Z]+$"
    ),
}
_MAGNITUDE = ("mag", "magn", "magnitude", "abs")
# "Phase" also names the stages of a contrast scan, so these count only beside a twin: a file with
# the same name but for this word. Each is the word, its role, and the twin's words.
_TWINS = (
    ("phase|pha|phs|ph", "phase", (*_MAGNITUDE, "")),
    ("real|re", "real", ("imaginary", "imag", "im")),
    ("imaginary|imag|im", "imaginary", ("real", "re")),
)


def role_by_name(stem: str, neighbours: Collection[str]) -> str | None:
    """`neighbours` are the stems, in lower case, of the files in the same folder."""
    for role, mark in _MARKS.items():
        if mark.search(stem):
            return role
    for words, role, others in _TWINS:
        if found := re.search(rf"(?<![a-z])({words})(?![a-z])", name := stem.lower()):
            before, after = name[: found.start()], name[found.end() :]
            twins = {before + other + after for other in others if other}
            if "" in others and not after[:1].isdigit():  # phase2 is a stage.
                twins.add(before[:-1] + after if before else after[1:])
            if any(twin in neighbours for twin in twins):
                return role
    return "magnitude" if f"{stem.lower()}_ph" in neighbours else None
