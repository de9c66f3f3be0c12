"""One image in an `ImageGrid`: a pyqtgraph ViewBox whose coordinates are the slice's pixels."""

from functools import cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPixmap
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem, QGraphicsPixmapItem

from bss_gui.ui.state.view_state import Position
from bss_gui.ui.views.images.overlays import OverlayItem, cosmetic_pen, plane_rect
from bss_gui.ui.views.images.tiles import Cell, Tile
from bss_gui.ui.widgets.paint import transparent_pixmap

CROSSHAIR_RADIUS = 9


class SliceViewBox(pg.ViewBox):
    """Forwards mouse events as signals, because their effect depends on the active tool.

    Each signal carries the box and pyqtgraph's event. `pan` and `zoom` pass an event on to the
    ViewBox's default handling.
    """

    dragged = Signal(object, object)
    clicked = Signal(object, object)
    hovered = Signal(object, object)
    wheeled = Signal(object, object)

    def __init__(self, parent: QGraphicsItem) -> None:
        super().__init__(parent, enableMenu=False, invertY=True, defaultPadding=0)
        self.disableAutoRange()
        self.setBackgroundColor("black")
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsFocusable, False)
        self._tile: Tile | None = None
        self._view_rect = QRectF()  # The visible part of the slice before a pan or zoom.
        self.image = pg.ImageItem(axisOrder="row-major")
        self.addItem(self.image, ignoreBounds=True)
        self.overlays = OverlayItem(self)
        self.stroke = QGraphicsPixmapItem(self.childGroup)  # The shape that is being drawn.
        self.tool_outline = QGraphicsPathItem(self.childGroup)
        # The crosshair marks the clicked voxel, and the pointer marks the one under the mouse.
        self.crosshair, self.pointer = map(self._make_crosshair, ("#7dffb0", "#ffffff"))
        self.stroke.setShapeMode(QGraphicsPixmapItem.ShapeMode.BoundingRectShape)
        self.screen_only_items = self.stroke, self.tool_outline, self.crosshair, self.pointer
        for item in self.screen_only_items:
            item.setZValue(1)
        self.overlays.setZValue(1)

    @property
    def tile(self) -> Tile:
        assert self._tile is not None
        return self._tile

    @property
    def frame(self) -> QRectF:
        """The image's rectangle in the coordinates of the grid widget."""
        return self.geometry()

    def show_tile(self, tile: Tile, cell: Cell, centre: np.ndarray) -> None:
        """Display a tile in a cell, centred on the grid coordinates `centre`."""
        plane, previous = tile.plane, self._tile
        self._tile = tile
        has_same_plane = previous and previous.plane == plane
        if not (previous and has_same_plane and np.array_equal(previous.colours, tile.colours)):
            self.image.setImage(tile.colours, autoLevels=False)
            old_shapes = previous and (previous.plane.shape, previous.colours.shape)
            if old_shapes != (plane.shape, tile.colours.shape):
                self.image.setRect(plane_rect(plane))
        centre_y, centre_x = (
            plane.grid[axis] - centre[axis] if flip else centre[axis]
            for axis, flip in zip(plane.axes, plane.flips, strict=True)
        )
        y_scale, x_scale = cell.magnification
        view_rect = QRectF(0, 0, cell.frame.width() / x_scale, cell.frame.height() / y_scale)
        view_rect.moveCenter(QPointF(centre_x, centre_y))
        if cell.frame != self.geometry() or view_rect != self.viewRect():
            self.setGeometry(cell.frame)
            self.overlays.setRect(self.rect())
            self.setRange(view_rect, padding=0)
            self.updateMatrix()
        self._view_rect = view_rect
        self.show()

    def release(self) -> None:
        """Hide the box and release its references to the data."""
        self._tile = None
        self.overlays.clear()
        self.hide()

    def view_after_gesture(self, centre: np.ndarray) -> tuple[float, np.ndarray]:
        """After a pan or zoom, return the relative change in zoom and the new value of `centre`."""
        plane, visible, new_centre = self.tile.plane, self.viewRect(), centre.copy()
        middle = visible.center().y(), visible.center().x()
        for axis, flip, coordinate in zip(plane.axes, plane.flips, middle, strict=True):
            new_centre[axis] = plane.grid[axis] - coordinate if flip else coordinate
        return round(self._view_rect.width() / visible.width(), 9), new_centre

    def position_at(self, scene_point: QPointF) -> Position:
        """Return the grid position of the slice's voxel that is nearest to a point in the scene."""
        point, (rows, columns) = self.mapSceneToView(scene_point), self.tile.plane.shape
        row = min(max(int(point.y()), 0), rows - 1)
        column = min(max(int(point.x()), 0), columns - 1)
        return self.tile.plane.to_grid(row, column)

    def place_cursor(self, item: QGraphicsItem, position: Position | None) -> None:
        item.setVisible(position is not None)
        if position is not None:
            row, column = self.tile.plane.from_grid(position)
            item.setPos(column + 0.5, row + 0.5)

    def show_stroke(self, image: QImage | None, corner: QPointF) -> None:
        self.stroke.setVisible(image is not None)
        if image is not None:
            self.stroke.setPixmap(QPixmap.fromImage(image))
            self.stroke.setPos(corner)

    def show_tool_outline(self, path: QPainterPath, colour: str) -> None:
        """Show the outline of the brush, or the edges of a polygon that is being drawn."""
        self.tool_outline.setVisible(not path.isEmpty())
        self.tool_outline.setPen(cosmetic_pen(colour, 0))
        self.tool_outline.setPath(path)

    def pan(self, event: Any) -> None:
        super().mouseDragEvent(event)

    def zoom(self, event: Any) -> None:
        super().wheelEvent(event)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        self._forward(self.dragged, event)

    def mouseClickEvent(self, event: Any) -> None:
        self._forward(self.clicked, event)

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        self._forward(self.wheeled, event)

    def hoverEvent(self, event: Any) -> None:
        if self._tile is not None:
            self.hovered.emit(self, event)

    def _forward(self, signal: Any, event: Any) -> None:
        if self._tile is not None:
            event.accept()
            signal.emit(self, event)

    def _make_crosshair(self, colour: str) -> QGraphicsPixmapItem:
        pixmap = _crosshair(colour, self.getViewWidget().devicePixelRatioF())
        item = QGraphicsPixmapItem(pixmap, self.childGroup)
        item.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations)
        item.setShapeMode(QGraphicsPixmapItem.ShapeMode.BoundingRectShape)
        item.setOffset(-CROSSHAIR_RADIUS, -CROSSHAIR_RADIUS)
        item.hide()
        return item


@cache
def _crosshair(colour: str, pixel_ratio: float) -> QPixmap:
    """Draw a crosshair with a gap at its centre, and a shadow that keeps it visible on white."""
    picture = transparent_pixmap(QSize(2, 2) * (CROSSHAIR_RADIUS + 1), pixel_ratio)
    with QPainter(picture) as painter:
        for shift, line_colour in ((1, Qt.GlobalColor.black), (0, QColor(colour))):
            painter.setPen(line_colour)
            middle = QPointF(CROSSHAIR_RADIUS + shift, CROSSHAIR_RADIUS + shift)
            for step in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                painter.drawLine(middle + step * 3, middle + step * (CROSSHAIR_RADIUS - 1))
    return picture
