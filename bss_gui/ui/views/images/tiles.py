"""The tiles of an image grid (rendered slices with a title and colour bar) and their layout."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF

from bss_gui.core.planes import Plane
from bss_gui.core.rendering import ColourScale
from bss_gui.core.subject_box import Box

Labels = tuple[tuple[str, str | None], ...]
"""Pairs of a text and an optional colour for a swatch beside it."""
ARBITRARY_UNITS = "a.u."
GAP = 6  # The space between tiles, in screen pixels.
MAX_ASPECT_RATIO = 12  # An image of a single row or column is widened to at most this aspect ratio.


@dataclass(frozen=True, eq=False)
class ColourBarSpec:
    """What a tile's colour bar shows, and how to edit its scale."""

    scale: ColourScale
    unit: str = ""
    name: str = ""
    key: str = ""  # The key in `Display.styles`. Without one, the user cannot edit the scale.
    values: Callable[[], np.ndarray] | None = None  # Returns a sample for the histogram.
    thresholded: bool = False  # Whether values below the scale's threshold are hidden.


@dataclass(frozen=True, eq=False)
class Tile:
    """One rendered slice, with its title and colour bar."""

    plane: Plane
    colours: np.ndarray  # RGB bytes (rows, columns, 3). A small tile may be subsampled.
    labels: Labels
    bar: ColourBarSpec | None = None
    layer: str = ""  # The key of the layer, if the tile shows a single one.
    # The sources whose pure pixels are marked on this tile. None means all.
    sources: tuple[int, ...] | None = None
    channel: int | None = None  # The channel that a click on this tile selects.
    # Boolean masks of the slice to outline, with their colours.
    outlines: tuple[tuple[np.ndarray, str], ...] = ()
    # The scales of the layers in a composite, which has no colour bar of its own.
    composite_bars: tuple[ColourBarSpec, ...] = ()
    description: str = ""  # Shown below the labels, such as a tissue's contrast pattern.
    tooltip: str = ""


@dataclass(frozen=True)
class Cell:
    """The rectangles of one tile's image, title and colour bar, in screen pixels."""

    frame: QRectF  # The rectangle of the image itself.
    title: QRectF
    bar: QRectF
    magnification: tuple[float, float]  # Screen pixels per image pixel, as (height, width).


def pixel_size(plane: Plane) -> np.ndarray:
    """Return a pixel's physical (height, width), widened if the image is one row or column."""
    longest = np.multiply(plane.shape, plane.pixel_size).max()
    return np.maximum(plane.pixel_size, np.equal(plane.shape, 1) * longest / MAX_ASPECT_RATIO)


def arrange(
    planes: Sequence[Plane | None],
    area: QRectF,
    *,
    subject_box: Box,
    zoom: float,
    title_height: float,
    bar_height: float,
    columns: Sequence[int] = (),
) -> list[Cell]:
    """Lay the planes out in a grid at one scale. At a zoom of 1, the subject's box fills a cell.

    The number of columns is the best of `columns`, or of all counts if that is empty. A None in
    `planes` leaves a gap. `title_height` and `bar_height` are reserved above and below each image.
    Images in a row share their height and images in a column their width, so the edges line up.
    """
    if not any(planes):
        return []
    pixel_sizes = {plane: pixel_size(plane) for plane in set(planes) if plane}
    extents = {
        plane: size * [subject_box[axis].stop - subject_box[axis].start for axis in plane.axes]
        for plane, size in pixel_sizes.items()
    }
    sizes = np.array([extents[plane] if plane else (0, 0) for plane in planes])

    def row_and_column_sizes(n_columns: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the row heights and column widths, in the units of the voxel spacing."""
        table = np.zeros((math.ceil(len(sizes) / n_columns), n_columns, 2))
        table.reshape(-1, 2)[: len(sizes)] = sizes
        return table[..., 0].max(1), table[..., 1].max(0)

    def max_scales(heights: np.ndarray, widths: np.ndarray) -> tuple[float, float]:
        free_height = max(area.height() - len(heights) * (GAP + title_height + bar_height), 1)
        return free_height / heights.sum(), max(area.width() - len(widths) * GAP, 1) / widths.sum()

    n_columns = max(
        columns or range(1, len(planes) + 1),
        key=lambda n: min(max_scales(*row_and_column_sizes(n))),
    )
    heights, widths = row_and_column_sizes(n_columns)
    max_y_scale, max_x_scale = max_scales(heights, widths)
    scale = min(max_y_scale, max_x_scale)
    # Zooming in first fills the spare space. Columns always keep their full width, for long titles.
    zoomed_scale = scale * max(zoom, 1)
    heights = heights * min(zoomed_scale, max_y_scale)
    column_widths = widths * max_x_scale
    widths = widths * min(zoomed_scale, max_x_scale)
    tops = np.cumsum(np.r_[0, heights + GAP + title_height + bar_height])
    tops += area.center().y() - tops[-1] / 2 + GAP / 2 + title_height
    lefts = area.left() + GAP / 2 + np.cumsum(np.r_[0, column_widths + GAP])
    cells = []
    for number, plane in enumerate(planes):
        if plane:
            i, j = divmod(number, n_columns)
            corner = round(lefts[j] + (column_widths[j] - widths[j]) / 2), round(tops[i])
            frame = QRectF(*corner, max(int(widths[j]), 1), max(int(heights[i]), 1))
            title = QRectF(lefts[j], frame.top() - title_height, column_widths[j], title_height)
            bar = QRectF(frame.left(), frame.bottom() + 1, frame.width(), bar_height)
            cells.append(Cell(frame, title, bar, tuple(pixel_sizes[plane] * scale * zoom)))
    return cells
