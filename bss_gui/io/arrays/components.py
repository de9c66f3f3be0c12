"""Turning complex numbers and colour planes into real channels."""

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.io.channels.roles import offer
from bss_gui.io.streams import allocate, pieces

COLOUR_NAMES = ("Red", "Green", "Blue")
_PARTS = {"magnitude": np.abs, "phase": np.angle, "real": np.real, "imaginary": np.imag}
UNLIKE = Acquisition(is_series=False)  # Colours and stains are no series.


def real_part(
    values: np.ndarray, options: LoadOptions, name: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The values, or the wanted component of complex ones with a note that says so."""
    if values.dtype.kind != "c":
        return values, ()
    component = _part(options)
    result = allocate(values.shape, values.real.dtype, name)
    for _, index in pieces(values.shape, values.itemsize):
        report_progress(1, f"Reading {name}")
        result[index] = _PARTS[component](values[index])  # type: ignore[operator]
    return result, (f"The values are complex, and their {component} component was taken.",)


def complex_offers(is_complex: object, options: LoadOptions) -> tuple[Choice, ...]:
    return offer(_PARTS, _part(options)) if is_complex else ()


def _part(options: LoadOptions) -> str:
    return options.component if options.component in _PARTS else "magnitude"


def colour_channels(
    planes: np.ndarray, as_channel: bool
) -> tuple[np.ndarray, tuple[str, ...], tuple[str, ...]]:
    """Channels, their names and notes for (samples per pixel, *grid). Alpha is dropped."""
    if len(planes) < 3 or all(np.array_equal(planes[0], plane) for plane in planes[1:3]):
        return planes[:1].copy() if len(planes) > 1 else planes, (), ()
    if not as_channel:
        varies = len(planes) > 3 and planes[3].min() < planes[3].max()
        note = "The fourth colour plane is marked as opacity, and was left out."
        return planes[:3], COLOUR_NAMES, (note,) if varies else ()
    # A channel that was saved in false colour leaves some planes empty.
    lit = [plane for plane in planes[:3] if plane.any()]
    mean = lit[0] if len(lit) == 1 else np.mean(lit, axis=0, dtype=np.float32)
    return np.array([mean]), (), ("Each colour picture is one channel: the mean of its colours.",)
