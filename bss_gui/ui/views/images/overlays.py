"""What is drawn over a slice: outlines, the lassoed pixels, and the pixels that define sources."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter, QPainterPath, QPen, QPolygonF

from bss_gui.core.planes import Plane
from bss_gui.core.rendering import rgb
from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.pen import MASK_COLOUR, Stroke
from bss_gui.ui.views.images.tiles import Place
from bss_gui.ui.widgets.paint import as_image, pen

SELECTION_COLOUR = "#ff3df2"
FOREGROUND_COLOUR = "#ffffff"
MARKED_PIXELS = 400


def outline(inside: np.ndarray) -> QPainterPath:
    """The edges between pixels that are inside and pixels that are not."""
    padded = np.pad(inside, 1)
    y1, x1 = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
    y2, x2 = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
    x = np.column_stack([np.r_[x1, x2], np.r_[x1 + 1, x2]]).ravel()
    y = np.column_stack([np.r_[y1, y2], np.r_[y1, y2 + 1]]).ravel()
    return pg.arrayToQPath(x.astype(float), y.astype(float), "pairs", finiteCheck=False)


def wash(inside: np.ndarray, colour: str, opacity: int) -> QImage:
    table = np.array([[0, 0, 0, 0], [*rgb(colour), opacity]], np.uint8)
    return as_image(table.take(inside.astype(np.uint8), axis=0))


def stroke_wash(stroke: Stroke, colour: str) -> QImage:
    return wash(stroke.pixels, "#000000" if stroke.erases else colour, 130)


def whole(plane: Plane) -> QRectF:
    return QRectF(0, 0, plane.shape[1], plane.shape[0])


@dataclass(frozen=True, eq=False)
class Overlay:
    outlines: list[tuple[QPainterPath, str]]
    selection: QImage | None
    defining: list[tuple[list[QPointF], str]]  # For each source.

    def paint(self, painter: QPainter, place: Place) -> None:
        """The painter is in the plane's coordinates."""
        if self.selection is not None:
            painter.drawImage(whole(place.tile.plane), self.selection)
        # A cosmetic pen counts in device pixels, of which a saved picture has more.
        dot = painter.deviceTransform().m11() / place.transform.m11()
        for path, colour in self.outlines:
            painter.strokePath(path, _cosmetic(colour, round(dot, 2)))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for source, (points, colour) in enumerate(self.defining):
            # PySide crashes on drawing no points.
            if points and (place.tile.sources is None or source in place.tile.sources):
                # On a source's own map its colour would vanish.
                inner = colour if place.tile.sources is None else "#ffffff"
                for ink in (_cosmetic("#000000", 4.5 * dot), _cosmetic(inner, 3 * dot)):
                    painter.setPen(ink)
                    painter.drawPoints(QPolygonF(points))


def _cosmetic(colour: str, width: float) -> QPen:
    ink = pen(colour, width)
    ink.setCosmetic(True)
    return ink


def overlay_of(document: Document, plane: Plane) -> Overlay:
    workspace, result, view = document.workspace, document.result, document.view
    assert workspace is not None
    areas: list[tuple[np.ndarray | None, str]] = []
    if result and view.options["foreground"]:
        areas.append((result.fit.foreground, FOREGROUND_COLOUR))
    if view.options["outlines"]:
        areas.append((workspace.mask, MASK_COLOUR))
        areas += [(region.voxels, region.colour) for region in workspace.regions]
    selection = None
    if result and view.selection:
        samples = plane.read(result.prepared).reshape(result.prepared.n_channels, -1)
        selected = view.selection(samples).reshape(plane.shape)
        for limit in (result.mask, None if result.fit_mask is not None else result.fit.foreground):
            selected = selected if limit is None else selected & plane.cut(limit)
        selection = wash(selected, SELECTION_COLOUR, 190)
    return Overlay(
        [(outline(plane.cut(area)), colour) for area, colour in areas if area is not None],
        selection,
        _defining(result, plane) if result and view.options["pure"] else [],
    )


def _defining(result: Result, plane: Plane) -> list[tuple[list[QPointF], str]]:
    marks = []
    for flat, colour in zip(result.fit.defining_samples, result.colours, strict=False):
        positions = np.transpose(np.unravel_index(flat, plane.grid))
        if plane.normal is not None:
            positions = positions[positions[:, plane.normal] == plane.level]
        cells = (plane.from_grid(tuple(position)) for position in positions[:MARKED_PIXELS])
        marks.append(([QPointF(column + 0.5, row + 0.5) for row, column in cells], colour))
    return marks
