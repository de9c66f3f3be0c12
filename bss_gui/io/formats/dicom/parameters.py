"""The scan parameters of one DICOM frame, from standard tags and from vendors' private tags."""

import math
import re
from functools import lru_cache

from bss_gui.core.acquisition import ScanParameters
from bss_gui.io.channels import roles
from bss_gui.io.channels.sequences import variant_of
from bss_gui.io.formats.dicom.tags import Tags, number

# Siemens names a diffusion sequence *ep_b1000#3 for a direction, and *ep_b1000t for the trace.
B_VALUE_SUFFIX = re.compile(r"_b(\d+)(t|#\d+|[rps])?$")
_CANON_GRADIENT = re.compile(r"b=(\d+)(?:\((-?\d\.?\d*),(-?\d\.?\d*),(-?\d\.?\d*)\))?")
# GE's codes for magnitude, phase, real and imaginary images, as the letters that Image Type uses.
_GE_COMPONENTS = {0: "M", 1: "P", 2: "R", 3: "I"}
_ASL_ROLES = {"L": "label", "C": "control"}  # By the first letter of the tag's value.

# These are cached because most frames of a series have the same parameters.
_parameters = lru_cache(maxsize=4096)(ScanParameters)
_sequence_of = lru_cache(maxsize=64)(roles.sequence_of)


def image_type_of(tags: Tags) -> roles.ImageType:
    component = _GE_COMPONENTS.get(number(tags, "GeComponent")) or tags.get("ComplexImageComponent")
    return _image_type(tags.get("FrameType") or tags.get("ImageType", ""), component)


def parameters_of(tags: Tags, image_type: roles.ImageType) -> ScanParameters:
    """All parameters except the time, which depends on the other frames of the series."""
    b_value, role = _b_value(tags), image_type.role
    direction = _direction(tags) if b_value else None
    # GE states the largest b-value for all shells, and shortens the vectors of the lower ones.
    # A length near 0 means no direction, and one near 1 is a rounded unit vector.
    length = math.hypot(*direction or ())
    if b_value and direction and "GeDirectionX" in tags and 0.03 < length < 0.97:
        b_value = round(b_value * length**2, 0)
        direction = tuple(round(x / length, 4) for x in direction)
    if role == "magnitude":
        labelling = tags.get("ASLContext") or tags.get("PhilipsLabelType", "")
        role = _ASL_ROLES.get(labelling[:1], role)
    return _parameters(
        echo_time=_rounded_number(tags, "EffectiveEchoTime", "EchoTime"),
        inversion_time=_rounded_number(tags, "InversionTimes", "InversionTime"),
        repetition_time=_rounded_number(tags, "RepetitionTime"),
        flip_angle=_rounded_number(tags, "FlipAngle"),
        b_value=b_value,
        direction=direction,
        role=role,
        sequence=_sequence_of(tags.get("EchoPulseSequence") or tags.get("ScanningSequence", "")),
        contrast=image_type.dixon or ("MT" if "MTC" in tags.get("SequenceVariant", "") else None),
        variant=variant_of(tags),
        field_strength=_field_strength(tags),
    )


def _field_strength(tags: Tags) -> float | None:
    """The field strength in tesla. Older GE scanners write it in gauss, such as 15000."""
    value = number(tags, "MagneticFieldStrength")
    return round(value / 10_000 if value > 100 else value, 2) if value else None


@lru_cache(maxsize=256)
def _image_type(values: str, component: str | None) -> roles.ImageType:
    return roles.image_type(values.split("\\"), component)


def _rounded_number(tags: Tags, *names: str) -> float | None:
    value = number(tags, *names)
    return None if value is None else round(value, 3)


def _b_value(tags: Tags) -> float | None:
    value = number(tags, "DiffusionBValue", "SiemensBValue", "PhilipsBValue", "UihBValue")
    if value is None and "GeBValue" in tags:
        value = number(tags, "GeBValue") % 1e9  # GE adds multiples of 10⁹ to it.
    if value is None:
        name_match = B_VALUE_SUFFIX.search(tags.get("SequenceName", "")) or _canon_gradient(tags)
        value = float(name_match[1]) if name_match else None
    return None if value is None else round(value, 1)


def _canon_gradient(tags: Tags) -> re.Match[str] | None:
    """Canon's classic files give the gradient as a comment: b=1500(0.445,0.000,0.895)."""
    return _CANON_GRADIENT.fullmatch(tags.get("ImageComments", ""))


def _direction(tags: Tags) -> tuple[float, ...] | None:
    """The diffusion gradient direction: the zero vector for a trace image, or None if unknown."""
    directionalities = {tags.get(f"{p}Directionality") for p in ("Diffusion", "Siemens", "Philips")}
    name_match = B_VALUE_SUFFIX.search(tags.get("SequenceName", ""))
    if {"I", "ISOTROPIC"} & directionalities or (name_match and name_match[2] == "t"):
        return roles.NO_DIRECTION
    vectors = [*map(tags.get, ("DiffusionGradientOrientation", "SiemensDirection", "UihDirection"))]
    for vendor in ("Philips", "Ge"):
        vectors.append([number(tags, f"{vendor}Direction{axis}") for axis in "XYZ"])
    vector = next((v for v in vectors if v and len(v) == 3 and None not in v), None)
    if vector is None and (comment := _canon_gradient(tags)) and comment[2]:
        vector = [float(component) for component in comment.groups()[1:]]
    if vector is None:
        return roles.NO_DIRECTION if "TRACE" in tags.get("ImageType", "") else None
    # Adding zero turns -0 into 0.
    return tuple(round(component, 4) + 0.0 for component in vector)
