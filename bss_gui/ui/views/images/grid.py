"""The geometry of a grid of tiles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF

from bss_gui.core.planes import Plane
from bss_gui.core.subject_box import Box

GAP = 6
THINNEST = 12  # An image of a single row or column is widened to at most this aspect ratio.


@dataclass(frozen=True)
class Cell:
    frame: QRectF  # The rectangle of the image itself.
    title: QRectF
    bar: QRectF
    magnification: tuple[float, float]  # Screen pixels per image pixel, as (height, width).


def pixel_size(plane: Plane) -> np.ndarray:
    """Return a pixel's physical (height, width), widened if the image is one row or column."""
    longest = np.multiply(plane.shape, plane.pixel_size).max()
    return np.maximum(plane.pixel_size, np.equal(plane.shape, 1) * longest / THINNEST)


def arrange(
    planes: Sequence[Plane | None],
    area: QRectF,
    *,
    box: Box,
    zoom: float,
    above: float,
    below: float,
    columns: Sequence[int] = (),
) -> list[Cell]:
    """Lay the planes out in a grid at one common scale, as large as fits in `area`.

    The number of columns is the best of `columns`, or of all counts if that is empty. A None in
    `planes` leaves a gap. `above` and `below` are the heights reserved for titles and colour bars.
    Images in a row share their height and images in a column their width, so the edges line up.
    """
    if not any(planes):
        return []
    pixels = {plane: pixel_size(plane) for plane in set(planes) if plane}
    extents = {p: size * [box[a].stop - box[a].start for a in p.axes] for p, size in pixels.items()}
    sizes = np.array([extents[plane] if plane else (0, 0) for plane in planes])

    def lengths(across: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the row heights and column widths, in the units of the voxel spacing."""
        table = np.zeros((math.ceil(len(sizes) / across), across, 2))
        table.reshape(-1, 2)[: len(sizes)] = sizes
        return table[..., 0].max(1), table[..., 1].max(0)

    def scales(heights: np.ndarray, widths: np.ndarray) -> tuple[float, float]:
        tall = max(area.height() - len(heights) * (GAP + above + below), 1)
        return tall / heights.sum(), max(area.width() - len(widths) * GAP, 1) / widths.sum()

    across = max(columns or range(1, len(planes) + 1), key=lambda n: min(scales(*lengths(n))))
    heights, widths = lengths(across)
    down, right = scales(heights, widths)
    scale = min(down, right)
    # Zooming in first fills the spare space. Columns always keep their full width, for long titles.
    grown = scale * max(zoom, 1)
    heights, rooms, widths = heights * min(grown, down), widths * right, widths * min(grown, right)
    tops = np.cumsum(np.r_[0, heights + GAP + above + below])
    tops += area.center().y() - tops[-1] / 2 + GAP / 2 + above
    lefts = area.left() + GAP / 2 + np.cumsum(np.r_[0, rooms + GAP])
    cells = []
    for number, plane in enumerate(planes):
        if plane:
            i, j = divmod(number, across)
            corner = round(lefts[j] + (rooms[j] - widths[j]) / 2), round(tops[i])
            frame = QRectF(*corner, max(int(widths[j]), 1), max(int(heights[i]), 1))
            title = QRectF(lefts[j], frame.top() - above, rooms[j], above)
            bar = QRectF(frame.left(), frame.bottom() + 1, frame.width(), below)
            cells.append(Cell(frame, title, bar, tuple(pixels[plane] * scale * zoom)))
    return cells
