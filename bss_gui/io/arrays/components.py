"""Converts complex values and colour planes to real-valued channels."""

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.io.channels.roles import component_offers
from bss_gui.io.streams import allocate, pieces

COLOUR_NAMES = ("Red", "Green", "Blue")
_COMPONENTS = {"magnitude": np.abs, "phase": np.angle, "real": np.real, "imaginary": np.imag}
# Colour planes are separate contrasts, and not a series.
NOT_A_SERIES = Acquisition(is_series=False)


def extract_component(
    values: np.ndarray, options: LoadOptions, name: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Take the chosen component of complex values, and return it with a note for the user.

    Real values are returned unchanged, with no note.
    """
    if values.dtype.kind != "c":
        return values, ()
    component = _chosen_component(options)
    result = allocate(values.shape, values.real.dtype, name)
    for _, index in pieces(values.shape, values.itemsize):
        report_progress(1, f"Reading {name}")  # This lets Cancel act between the blocks.
        result[index] = _COMPONENTS[component](values[index])  # type: ignore[operator]
    return result, (f"The values are complex, and their {component} component was taken.",)


def complex_offers(is_complex: object, options: LoadOptions) -> tuple[Choice, ...]:
    """The choice of component for the import dialog, if the file is complex."""
    return component_offers(_COMPONENTS, _chosen_component(options)) if is_complex else ()


def _chosen_component(options: LoadOptions) -> str:
    return options.component if options.component in _COMPONENTS else "magnitude"


def colour_channels(
    planes: np.ndarray, as_channel: bool
) -> tuple[np.ndarray, tuple[str, ...], tuple[str, ...]]:
    """Convert planes of shape (samples per pixel, *grid) to channels, their names and notes.

    Alpha is dropped, and grey that was saved as RGB becomes one channel. With `as_channel`, the
    colours are averaged into one channel.
    """
    if len(planes) < 3 or all(np.array_equal(planes[0], plane) for plane in planes[1:3]):
        return planes[:1].copy() if len(planes) > 1 else planes, (), ()
    if not as_channel:
        alpha_varies = len(planes) > 3 and planes[3].min() < planes[3].max()
        note = "The fourth colour plane is marked as opacity, and was left out."
        return planes[:3], COLOUR_NAMES, (note,) if alpha_varies else ()
    # A channel that was saved in false colour leaves some planes empty.
    non_empty = [plane for plane in planes[:3] if plane.any()]
    mean = non_empty[0] if len(non_empty) == 1 else np.mean(non_empty, axis=0, dtype=np.float32)
    return np.array([mean]), (), ("Each colour picture is one channel: the mean of its colours.",)
