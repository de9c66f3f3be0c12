"""Recognising phase, real, imaginary and derived images among converted MRI files.

Only magnitude images are opened by default. The role of an image is taken from its file name, or,
for the volumes of one 4-D file, from their values.
"""

import re
from collections.abc import Collection

import numpy as np

from bss_gui.core.dataset import Dataset

# dcm2niix appends a letter to a name that is taken, and may append a trigger delay or _Eq_1.
_DCM2NIIX_END = r"[a-z]?(_t\d+|_e\d+|_(Eq|Tilt|Crop)_\d+)*$"
_NAME_PATTERNS = {
    "phase": re.compile(rf"_ph(?!a[a-z]){_DCM2NIIX_END}|_part-phase|^sub-.*_phase(diff|[12])$"),
    "real": re.compile(rf"_real{_DCM2NIIX_END}|_part-real"),
    "imaginary": re.compile(rf"_imaginary{_DCM2NIIX_END}|_imag$|_part-imag"),
    "derived": re.compile(
        r"(?i:(^|[_ -])(e?adc|colfa|fieldmap(hz)?|(([tr][12]|m0|s0|pd|chi|mt[rv]|t?b[01])"
        r"(star|s|rho)?_?)map))[a-z]?$|_FA$|^sub-.*_TB1[A-Z]+$"
    ),
}
_MAGNITUDE = ("mag", "magn", "magnitude", "abs")
# "Phase" also names the stages of a contrast-enhanced scan. So these words count only if there is a
# partner file whose name differs in that word alone. Each entry is (words, role, partner's words).
_PAIRED_WORDS = (
    ("phase|pha|phs|ph", "phase", (*_MAGNITUDE, "")),
    ("real|re", "real", ("imaginary", "imag", "im")),
    ("imaginary|imag|im", "imaginary", ("real", "re")),
)

# The orders in which scanners store the components of complex images as the volumes of one file.
_VOLUME_ORDERS = (
    ("magnitude", "real", "imaginary"),
    ("magnitude", "phase", "real", "imaginary"),  # GE uses this order and the first.
    ("magnitude", "real", "imaginary", "phase"),
    ("magnitude", "phase"),
)
# The value of π in radians, in Philips' and GE's milliradians, and in Siemens' units.
_PHASE_LIMITS = (np.pi, 1000 * np.pi, 4096)
_SAMPLED_VOXELS = 4096
# The scanner combines the coils differently for the magnitude image, so that image only
# approximately equals the modulus of the real and imaginary images.
_MIN_CORRELATION = 0.98


def role_by_name(stem: str, neighbours: Collection[str]) -> str | None:
    """The role that a file name states, such as "phase", or None if it states none.

    `neighbours` are the lower-case stems of the files in the same folder.
    """
    for role, pattern in _NAME_PATTERNS.items():
        if pattern.search(stem):
            return role
    # An empty partner word means that the partner's name lacks the word and its separator.
    for words, role, partner_words in _PAIRED_WORDS:
        if match := re.search(rf"(?<![a-z])({words})(?![a-z])", name := stem.lower()):
            before, after = name[: match.start()], name[match.end() :]
            partners = {before + word + after for word in partner_words if word}
            if "" in partner_words and not after[:1].isdigit():  # phase2 is a contrast phase.
                partners.add(before[:-1] + after if before else after[1:])
            if any(partner in neighbours for partner in partners):
                return role
    return "magnitude" if f"{stem.lower()}_ph" in neighbours else None


def is_field_map_name(stem: str) -> bool:
    return bool(re.search(r"(?i:fieldmap(hz)?|b[01]_?map)[a-z]?$|^sub-.*_[TR]B1[A-Z]+$", stem))


def roles_by_values(data: Dataset) -> list[str] | None:
    """The role of each volume, or None unless the values clearly show complex components.

    The components may be interleaved or in consecutive blocks.
    """
    count = data.n_channels
    if count == 1 or data.affine is None:
        return None
    values = data.samples(np.random.default_rng(0).integers(data.n_samples, size=_SAMPLED_VOXELS))
    if not values.min() < 0:  # Every component but the magnitude has negative values.
        return None
    for volume_order in (order for order in _VOLUME_ORDERS if count % len(order) == 0):
        n_groups = count // len(volume_order)
        for roles in (np.tile(volume_order, n_groups), np.repeat(volume_order, n_groups)):
            if _are_consistent({role: values[roles == role].ravel() for role in volume_order}):
                return roles.tolist()
    return None


def _are_consistent(components: dict[str, np.ndarray]) -> bool:
    """Whether samples of each role look like the components of the same complex images."""
    magnitude = components.pop("magnitude")
    are_signed = all(values.min() < 0 for values in components.values())
    if magnitude.min() < 0 or not np.ptp(magnitude) or not are_signed:
        return False
    if "real" in components:
        modulus = np.hypot(components["real"], components["imaginary"])
        return bool(np.ptp(modulus) and np.corrcoef(magnitude, modulus)[0, 1] > _MIN_CORRELATION)
    extremes = [-components["phase"].min(), components["phase"].max()]
    return any(np.allclose(extremes, limit, rtol=0.02) for limit in _PHASE_LIMITS)
