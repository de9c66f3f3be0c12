"""The tiles of an image grid, each a rendered slice with a title and colour bar, and their layout."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bss_gui.core.planes import Plane
from bss_gui.core.rendering import ColourScale

Labels = tuple[tuple[str, str | None], ...]
"""Pairs of a text and an optional colour for a swatch beside it."""
ARBITRARY_UNITS = "a.u."


@dataclass(frozen=True, eq=False)
class Bar:
    scale: ColourScale
    unit: str = ""
    name: str = ""
    key: str = ""  # The key in `Display.styles`. Without one, the user cannot edit the scale.
    values: Callable[[], np.ndarray] | None = None  # Returns a sample for the histogram.
    thresholded: bool = False  # Whether values below the scale's threshold are hidden.


@dataclass(frozen=True, eq=False)
class Tile:
    plane: Plane
    colours: np.ndarray  # RGB bytes (rows, columns, 3). A small tile may be subsampled.
    labels: Labels
    bar: Bar | None = None
    layer: str = ""  # The key of the layer, if the tile shows a single one.
    # The sources whose pure pixels are marked on this tile. None means all.
    sources: tuple[int, ...] | None = None
    channel: int | None = None  # The channel that a click on this tile selects.
    # Boolean masks of the slice to outline, with their colours.
    outlines: tuple[tuple[np.ndarray, str], ...] = ()
    # The scales of the layers in a composite, which has no colour bar of its own.
    mixed: tuple[Bar, ...] = ()
