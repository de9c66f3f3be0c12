"""The images of a sheet, and where each goes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QImage, QTransform

from bss_gui.core.planes import Plane
from bss_gui.core.rendering import Levels, scaled
from bss_gui.ui.state.contrast import Key
from bss_gui.ui.widgets.paint import as_image

GREY = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)
GAP = 6
THINNEST = 12  # The most that a single row is longer than it is wide.


@dataclass(frozen=True, eq=False)
class Bar:
    """A colour bar. With a key, its levels can be dragged."""

    table: np.ndarray
    levels: Levels
    key: Key | None = None

    def paint(self, values: np.ndarray) -> np.ndarray:
        return self.table.take((scaled(values, self.levels) * 255).astype(np.uint8), axis=0)


@dataclass(frozen=True, eq=False)
class Tile:
    plane: Plane
    colours: np.ndarray  # (rows, columns, 3); a small tile may have fewer pixels than its plane.
    labels: tuple[tuple[str, str | None], ...]  # The title: texts, each perhaps with a colour.
    bar: Bar | None = None
    sources: tuple[int, ...] | None = None  # Those whose defining pixels belong here; None is all.
    channel: int | None = None  # What a click on it makes the current channel.

    @cached_property
    def image(self) -> QImage:
        return as_image(self.colours)


@dataclass(frozen=True)
class Place:
    """Where a tile is on the sheet."""

    tile: Tile
    cell: QRectF
    frame: QRectF  # The visible part of the image.
    transform: QTransform  # From (column, row) of the plane to the sheet.

    def to_plane(self, point: QPointF) -> QPointF:
        return self.transform.inverted()[0].map(point)

    def to_grid(self, point: QPointF) -> tuple[int, ...]:
        inside, (rows, columns) = self.to_plane(point), self.tile.plane.shape
        return self.tile.plane.to_grid(
            min(max(int(inside.y()), 0), rows - 1), min(max(int(inside.x()), 0), columns - 1)
        )

    def to_sheet(self, position: tuple[int, ...]) -> QPointF:
        row, column = self.tile.plane.from_grid(position)
        return self.transform.map(QPointF(column + 0.5, row + 0.5))


def extent(plane: Plane) -> QSizeF:
    """True to scale, except that a single row or column is widened until it can be seen."""
    sides = np.multiply(plane.shape, plane.pixel_size)
    height, width = np.maximum(sides, np.equal(plane.shape, 1) * sides.max() / THINNEST)
    return QSizeF(width, height)


def arrange(
    tiles: list[Tile | None],
    area: QRectF,
    *,
    above: float,
    below: float,
    columns: int | None,
    zoom: float,
    centre: np.ndarray,
) -> list[Place]:
    """A grid that shows the tiles largest, with room above and below each. None leaves a gap."""
    sizes = [extent(tile.plane) for tile in tiles if tile]
    if not sizes:
        return []
    largest = QSizeF(max(size.width() for size in sizes), max(size.height() for size in sizes))

    def room(across: int) -> QSizeF:
        down = math.ceil(len(tiles) / across)
        return QSizeF(
            max(area.width() / across - GAP, 1), max(area.height() / down - GAP - above - below, 1)
        )

    def fit(across: int) -> float:
        return min(room(across).width() / largest.width(), room(across).height() / largest.height())

    across = columns or max(range(1, len(tiles) + 1), key=fit)
    scale = fit(across) * zoom
    # Rows close up around their images, but columns keep their room for long titles.
    inner = QSizeF(room(across).width(), min(room(across).height(), largest.height() * scale))
    step = inner + QSizeF(GAP, GAP + above + below)
    top = area.center().y() - math.ceil(len(tiles) / across) * step.height() / 2
    places = []
    for number, tile in enumerate(tiles):
        if tile:
            down, right = divmod(number, across)
            corner = QPointF(area.left() + right * step.width(), top + down * step.height())
            cell = QRectF(corner, step).adjusted(GAP / 2, GAP / 2, -GAP / 2, -GAP / 2)
            places.append(_place(tile, cell, cell.adjusted(0, above, 0, -below), scale, centre))
    return places


def _place(tile: Tile, cell: QRectF, room: QRectF, scale: float, centre: np.ndarray) -> Place:
    plane, whole = tile.plane, extent(tile.plane) * scale
    frame = QRectF(QPointF(), whole.boundedTo(room.size()))
    frame.moveCenter(room.center())
    shares = [centre[axis] / plane.grid[axis] for axis in plane.axes]
    down, right = (1 - at if flip else at for at, flip in zip(shares, plane.flips, strict=True))
    left = np.clip(right * whole.width() - frame.width() / 2, 0, whole.width() - frame.width())
    top = np.clip(down * whole.height() - frame.height() / 2, 0, whole.height() - frame.height())
    height, width = whole.height() / plane.shape[0], whole.width() / plane.shape[1]
    transform = QTransform(width, 0, 0, height, frame.left() - left, frame.top() - top)
    return Place(tile, cell, frame, transform)
