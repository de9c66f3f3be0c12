"""Classifies images as magnitude, phase, real, imaginary or derived, and selects those to open."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bss_gui.core.acquisition import ScanParameters
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import COMPONENTS, Choice, LoadOptions

COMPUTED_MAGNITUDE = "The magnitude was computed from the real and imaginary images."
NO_DIRECTION = (0.0, 0.0, 0.0)  # The gradient direction of a trace-weighted image.
# The tables and patterns below match single values of DICOM's Image Type (0008,0008).
_COMPONENT_CODES = {
    **dict.fromkeys(("M", "MAGNITUDE"), "magnitude"),
    **dict.fromkeys(("P", "PHASE"), "phase"),
    **dict.fromkeys(("R", "REAL"), "real"),
    **dict.fromkeys(("I", "IMAGINARY"), "imaginary"),
}
_DIXON = {
    **dict.fromkeys(("W", "WATER"), "Water"),
    **dict.fromkeys(("F", "FAT"), "Fat"),
    **dict.fromkeys(("IP", "IN_PHASE"), "In phase"),
    **dict.fromkeys(("OP", "OUT_PHASE", "OUT_OF_PHASE", "OPP_PHASE"), "Opposed phase"),
}
_SPLIT_DIXON = re.compile(r"\b(IN|OUT|OPP)(?:\\OF)?\\PHASE")
_FITTED_MAP = re.compile(r"E?ADC|FA|.*[ _]MAP")
_DERIVED = re.compile(
    r"MAP|MEAN|AVERAGE|RMS|UNI|SUB(TRACTION)?|M(I|IN ?I|NI)P(_\w+)?|TTEST|COLFA|EXP|TENSOR"
    r"|CALC_BVALUE|FIELDMAP(HZ)?"
    # Philips marks a T2 map like this, whereas its images are M_SE or M_FFE.
    r"|\w{2,}_UNSPECIFIED"
)
MAX_UNWEIGHTED_B = 5  # In s/mm². The imaging gradients alone give b-values up to this.


@dataclass(frozen=True)
class ImageType:
    """What DICOM's Image Type says about an image."""

    role: str  # One of `core.acquisition.ROLES`.
    dixon: str | None  # Which Dixon image it is, such as "Water".
    # The name of a map, such as ADC, that the scanner appended to its source series.
    fitted_map: str


@dataclass(frozen=True)
class Selection:
    """The indices of the images to open, the roles that were left out, and the alternatives."""

    kept: list[int]
    skipped_components: tuple[str, ...] = ()
    offers: tuple[Choice, ...] = ()

    def recorded_in(self, data: Dataset) -> Dataset:
        """The data with this selection recorded in its origin."""
        if not self.offers:
            return data
        origin = data.origin
        skipped = tuple(dict.fromkeys(origin.skipped_components + self.skipped_components))
        offers = self.offers + tuple(c for c in origin.offers if c.option != "component")
        return data.with_origin(skipped_components=skipped, offers=offers)


def image_type(values: Sequence[str], stated_part: str | None = None) -> ImageType:
    """Interpret the values of DICOM's Image Type, which JSON sidecars also carry.

    Its first two values, such as ORIGINAL and PRIMARY, are ignored. `stated_part` is the value of
    Complex Image Component or its equivalent, which takes precedence.
    """
    # dcm2niix splits IN_PHASE into two values, and then appends another PHASE.
    text = _SPLIT_DIXON.sub(r"\1_PHASE", "\\".join(word.strip().upper() for word in values[2:]))
    words = [word for word in text.split("\\") if word != "PHASE" or "_PHASE" not in text]
    parts = map(_COMPONENT_CODES.get, [(stated_part or "").upper(), *words])
    role = next(filter(None, parts), "magnitude")
    fitted = next(filter(_FITTED_MAP.fullmatch, words), "") if role == "magnitude" else ""
    if fitted or (role != "phase" and any(map(_DERIVED.fullmatch, words))):
        role = "derived"
    dixon = next((_DIXON[word] for word in words if word in _DIXON), None)
    return ImageType(role, dixon, fitted)


def sequence_of(scanning_sequence: str) -> str | None:
    """Return "gradient echo" or "spin echo" from DICOM's Scanning or Echo Pulse Sequence."""
    words = set(re.findall("[A-Z]+", scanning_sequence))
    gradient, spin = bool(words & {"GR", "GRADIENT"}), bool(words & {"SE", "SPIN"})
    if gradient == spin:
        return None
    return "gradient echo" if gradient else "spin echo"


def are_trace_images(channels: Sequence[ScanParameters]) -> list[bool]:
    """For each channel, whether it is a trace-weighted image derived from the other channels.

    If there are no directional images, the trace images are the data and none is flagged.
    """
    b_values = [c.b_value or 0 for c in channels if c.direction != NO_DIRECTION]
    # The actual b-values of one shell differ by a few per cent.
    min_b_value = 0.9 * min((b for b in b_values if b > MAX_UNWEIGHTED_B), default=float("inf"))
    return [c.direction == NO_DIRECTION and (c.b_value or 0) >= min_b_value for c in channels]


def roles_with_traces(channels: Sequence[ScanParameters]) -> list[str | None]:
    """The role of each channel, in which an appended trace image counts as derived."""
    pairs = zip(channels, are_trace_images(channels), strict=True)
    return ["derived" if is_trace else channel.role for channel, is_trace in pairs]


def component_of(role: str | None) -> str:
    """The value of the `component` option that opens an image with this role."""
    return "magnitude" if role in (None, "label", "control") else str(role)


def select(roles: Sequence[str | None], options: LoadOptions) -> Selection:
    """The images to open: by default the magnitudes, while the others are skipped."""
    components = [component_of(role) for role in roles]
    present = [name for name in COMPONENTS if name in components]
    if len(present) < 2:
        return Selection(list(range(len(roles))))
    wanted = options.component or present[0]
    if wanted not in (*present, "all"):
        raise BssError(
            f"The input has no {wanted} images, only {' and '.join(present)}. Choose one of those."
        )
    indices = [index for index, name in enumerate(components) if wanted in (name, "all")]
    skipped = tuple(name for name in present if wanted not in (name, "all"))
    return Selection(indices, skipped, component_offers([*present, "all"], wanted))


def component_offers(components: Collection[str], selected: str) -> tuple[Choice, ...]:
    """The choice between these components, for the import dialog."""
    labels = {name: label for name, label in COMPONENTS.items() if name in components}
    return (Choice.among("component", "Which images should be opened?", labels, selected),)
