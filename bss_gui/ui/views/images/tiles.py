"""What a sheet shows: pictures of slices, each with a title and perhaps a colour bar."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bss_gui.core.planes import Plane
from bss_gui.core.rendering import ColourScale

Labels = tuple[tuple[str, str | None], ...]
"""Texts, each perhaps with a colour to show beside it."""
ARBITRARY_UNITS = "a.u."


@dataclass(frozen=True, eq=False)
class Bar:
    scale: ColourScale
    unit: str = ""
    name: str = ""
    key: str = ""  # In `Display.styles`. Without one, the user cannot change the scale.
    values: Callable[[], np.ndarray] | None = None  # A sample, for a histogram.
    thresholded: bool = False  # Only values that pass the scale's threshold are in the picture.


@dataclass(frozen=True, eq=False)
class Tile:
    plane: Plane
    colours: np.ndarray  # (rows, columns, 3); a small tile may have fewer pixels than its plane.
    labels: Labels
    bar: Bar | None = None
    layer: str = ""  # The key of the layer in the picture, if it is of a single one.
    sources: tuple[int, ...] | None = None  # Those whose defining pixels belong here; None is all.
    channel: int | None = None  # What a click on it makes the current channel.
    outlines: tuple[tuple[np.ndarray, str], ...] = ()  # Areas of the slice, with their colours.
    mixed: tuple[Bar, ...] = ()  # The scales of the layers in a composite, which has no bar.
