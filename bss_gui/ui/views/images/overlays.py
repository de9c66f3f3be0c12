"""The overlays on a slice: outlines, highlighted pixels, AIF voxels and orientation letters."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPainterPath, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem

from bss_gui.core.colour_maps import rgb
from bss_gui.core.planes import Plane
from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import MASK_COLOUR
from bss_gui.ui.views.images.tiles import Tile
from bss_gui.ui.widgets.paint import as_image, pen, reports_errors

Align = Qt.AlignmentFlag
SELECTION_COLOUR = "#ff3df2"
FOREGROUND_COLOUR = "#ffffff"
AIF_COLOUR = "#ff5a4d"
TEXT_BACKGROUND = QColor(0, 0, 0, 150)
MAX_PURE_PIXELS = 400  # The most that are marked for each source on one slice.
MIN_SIZE_FOR_LETTERS = 90  # Images smaller than this, in screen pixels, get no orientation letters.
LETTER_ALIGNMENTS = (
    Align.AlignTop | Align.AlignHCenter,
    Align.AlignBottom | Align.AlignHCenter,
    Align.AlignLeft | Align.AlignVCenter,
    Align.AlignRight | Align.AlignVCenter,
)


@dataclass(frozen=True, eq=False)
class Overlays:
    """The overlays of one slice, in its pixel coordinates. All tiles of that slice share them."""

    outlines: list[tuple[QPainterPath, str]] = field(default_factory=list)
    highlights: list[QImage] = field(default_factory=list)
    # The centres of the pixels in which each source is purest, and the source's colour.
    pure_pixels: list[tuple[list[QPointF], str]] = field(default_factory=list)
    aif_bounds: QRectF | None = None  # The box around the arterial input function's voxels.


def outline(inside: np.ndarray) -> QPainterPath:
    """Return the boundary of a boolean mask (rows, columns) as a path along pixel edges."""
    padded = np.pad(inside, 1)
    y1, x1 = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
    y2, x2 = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
    x = np.column_stack([np.r_[x1, x2], np.r_[x1 + 1, x2]]).ravel()
    y = np.column_stack([np.r_[y1, y2], np.r_[y1, y2 + 1]]).ravel()
    return pg.arrayToQPath(x.astype(float), y.astype(float), "pairs", finiteCheck=False)


def _outlines(areas: Iterable[tuple[np.ndarray, str]]) -> list[tuple[QPainterPath, str]]:
    return [(outline(area), colour) for area, colour in areas if area.any()]


def label_image(labels: np.ndarray, colours: tuple[str, ...], opacity: float) -> QImage:
    """Return a translucent image in which label k has colours[k - 1] and label 0 is transparent."""
    table = np.array([[0] * 4, *([*rgb(colour), 255 * opacity] for colour in colours)], np.uint8)
    return as_image(table.take(labels.astype(np.uint8), axis=0))


def plane_rect(plane: Plane) -> QRectF:
    return QRectF(0, 0, plane.shape[1], plane.shape[0])


def overlays_for(document: Document, plane: Plane) -> Overlays:
    workspace, result, view = document.loaded_workspace, document.result, document.view
    volumes: list[tuple[np.ndarray | None, str]] = []
    if result and view.options["foreground"]:
        volumes.append((result.fit.foreground, FOREGROUND_COLOUR))
    if view.options["outlines"]:
        volumes.append((workspace.mask, MASK_COLOUR))
        volumes += [(region.voxels, region.colour) for region in workspace.regions]
    areas = [(plane.cut(area), colour) for area, colour in volumes if area is not None]
    highlights = []
    for highlight in view.highlights.values():
        labels = highlight.read(plane)
        highlights.append(label_image(labels, highlight.colours, highlight.opacity))
        if highlight.outline:
            areas += [(labels == k, colour) for k, colour in enumerate(highlight.colours, 1)]
    if result and view.selection:
        samples = plane.read(result.prepared).reshape(result.prepared.n_channels, -1)
        selected = view.selection(samples).reshape(plane.shape)
        # Without an explicit fit mask, the selection is also limited to the detected foreground.
        for mask in (result.mask, None if result.fit_mask is not None else result.fit.foreground):
            selected = selected if mask is None else selected & plane.cut(mask)
        highlights.append(label_image(selected, (SELECTION_COLOUR,), 0.75))
    aif_bounds = None
    for measurement in workspace.measurements if view.options["outlines"] else ():
        if measurement.aif_voxels is not None:
            inside = plane.cut(measurement.aif_voxels)
            areas.append((inside, AIF_COLOUR))
            aif_bounds = outline(inside).boundingRect() if inside.any() else aif_bounds
    return Overlays(
        _outlines(areas),
        highlights,
        _pure_pixels(result, plane) if result and view.options["pure"] else [],
        aif_bounds,
    )


def _pure_pixels(result: Result, plane: Plane) -> list[tuple[list[QPointF], str]]:
    marks = []
    for flat_indices, colour in zip(result.fit.defining_samples, result.colours, strict=False):
        positions = np.transpose(np.unravel_index(flat_indices, plane.grid))
        if plane.normal is not None:
            positions = positions[positions[:, plane.normal] == plane.level]
        cells = (plane.from_grid(tuple(position)) for position in positions[:MAX_PURE_PIXELS])
        marks.append(([QPointF(column + 0.5, row + 0.5) for row, column in cells], colour))
    return marks


class OverlayItem(QGraphicsRectItem):
    """Paints the overlays of one tile. Its own coordinates are screen pixels."""

    def __init__(self, parent: QGraphicsItem) -> None:
        super().__init__(parent)
        self.setPen(Qt.PenStyle.NoPen)
        self._tile: Tile | None = None
        self._overlays, self._tile_outlines = Overlays(), list[tuple[QPainterPath, str]]()
        self._to_screen, self._font = QTransform(), QFont()

    def set_overlays(
        self, tile: Tile, overlays: Overlays, to_screen: QTransform, font: QFont
    ) -> None:
        previous = self._tile
        old = previous and (previous.plane, previous.sources, self._overlays, self._to_screen)
        has_changed = old != (tile.plane, tile.sources, overlays, to_screen)
        if has_changed or self._tile_outlines or tile.outlines:
            self.update()
        if tile is not previous:
            self._tile_outlines = _outlines(tile.outlines)
        self._tile, self._overlays, self._to_screen, self._font = tile, overlays, to_screen, font

    def clear(self) -> None:
        self._tile, self._overlays = None, Overlays()

    @reports_errors
    def paint(self, painter: QPainter, *_: object) -> None:
        tile, overlays, area = self._tile, self._overlays, self.rect()
        if tile is None:
            return
        if overlays.highlights or overlays.outlines or overlays.pure_pixels or self._tile_outlines:
            painter.save()
            self._paint_on_plane(painter, tile, overlays)
            painter.restore()
        if min(area.width(), area.height()) < MIN_SIZE_FOR_LETTERS:
            return
        painter.setFont(self._font)
        for letter, side in zip(tile.plane.orientation_letters, LETTER_ALIGNMENTS, strict=False):
            _draw_label(painter, area.adjusted(3, 1, -3, -1), side, letter)
        if overlays.aif_bounds is not None:
            ring = self._to_screen.mapRect(overlays.aif_bounds).adjusted(-6, -6, 6, 6)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(pen(AIF_COLOUR, 1.2))
            painter.drawRoundedRect(ring, 8, 8)
            label_rect = QRectF(ring.center().x() - 40, ring.top() - 21, 80, 20)
            _draw_label(painter, label_rect, Align.AlignBottom | Align.AlignHCenter, "AIF")

    def _paint_on_plane(self, painter: QPainter, tile: Tile, overlays: Overlays) -> None:
        # A cosmetic pen's width is in device pixels, so it is scaled up for exported images.
        device_scale = round(painter.deviceTransform().m11(), 2)
        painter.setTransform(self._to_screen, combine=True)
        for image in overlays.highlights:
            painter.drawImage(plane_rect(tile.plane), image)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for path, colour in (*self._tile_outlines, *overlays.outlines):
            painter.strokePath(path, cosmetic_pen(colour, device_scale))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for source, (points, colour) in enumerate(overlays.pure_pixels):
            # PySide crashes when it is asked to draw an empty list of points.
            if points and (tile.sources is None or source in tile.sources):
                # A source's colour would be invisible on its own map, so white is used there.
                fill_colour = colour if tile.sources is None else "#ffffff"
                for dot_colour, width in (("#000000", 4.5), (fill_colour, 3)):
                    painter.setPen(cosmetic_pen(dot_colour, width * device_scale))
                    painter.drawPoints(QPolygonF(points))


def cosmetic_pen(colour: str, width: float) -> QPen:
    """Return a pen whose width does not change with the zoom."""
    stroke = pen(colour, width)
    stroke.setCosmetic(True)
    return stroke


def _draw_label(painter: QPainter, area: QRectF, side: Align, text: str) -> None:
    """Draw text on a dark background, so that it is legible over any image."""
    painter.fillRect(painter.boundingRect(area, side, text).adjusted(-2, 0, 2, 0), TEXT_BACKGROUND)
    painter.setPen(QColor("#e8ebf0"))
    painter.drawText(area, side, text)
