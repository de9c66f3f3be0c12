"""Where the tiles of a sheet go: a grid in which all have one scale, as large as will fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF

from bss_gui.core.planes import Plane
from bss_gui.core.subject_box import Box

GAP = 6
THINNEST = 12  # The most that an image of a single row is longer than it is wide.


@dataclass(frozen=True)
class Cell:
    frame: QRectF  # The picture.
    title: QRectF
    bar: QRectF
    magnification: tuple[float, float]  # The height and width of a pixel on the screen.


def pixel_size(plane: Plane) -> np.ndarray:
    """True to scale, except that a single row or column is widened until it can be seen."""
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
    """A cell for each plane, in the best of these numbers of `columns`. None leaves a gap.

    The pictures of a row have one height and those of a column one width, so their edges line up.
    """
    if not any(planes):
        return []
    pixels = {plane: pixel_size(plane) for plane in set(planes) if plane}
    extents = {p: size * [box[a].stop - box[a].start for a in p.axes] for p, size in pixels.items()}
    sizes = np.array([extents[plane] if plane else (0, 0) for plane in planes])

    def lengths(across: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows' heights and the columns' widths, in the units of the data's spacing."""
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
    # Zooming in first uses up the spare room. Columns keep theirs all along, for long titles.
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
