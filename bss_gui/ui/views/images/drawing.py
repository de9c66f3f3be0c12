"""A shape or brush stroke in progress."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPolygonF, QTransform

from bss_gui.core.planes import Plane
from bss_gui.ui.state.pen import BRUSHES, Pen, Stroke
from bss_gui.ui.views.images.grid import pixel_size
from bss_gui.ui.widgets import paint


class Drawing:
    def __init__(self, pen: Pen, plane: Plane, start: QPointF, erases: bool) -> None:
        self._pen, self.plane, self.points = pen, plane, [start]
        self._erases = erases or pen.tool == "eraser"

    def add(self, point: QPointF) -> None:
        self.points.append(point)
        self.preview()

    def preview(self, *loose_end: QPointF) -> None:
        points = [*self.points, *loose_end]
        pixels = paint.stencil(self.plane.shape, lambda painter: self._paint(painter, points))
        self._pen.show_stroke(Stroke(self.plane, pixels, self._erases))

    def finish(self) -> None:
        self.preview()
        self._pen.finish_stroke()

    def _paint(self, painter: QPainter, points: list[QPointF]) -> None:
        tool = self._pen.tool
        if tool in BRUSHES:
            stretch = _brush_stretch(self.plane)
            ink = paint.pen("white", self._pen.width)
            ink.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            painter.setPen(ink)
            painter.setTransform(stretch)
            # The tiny extra segment makes a single click paint a dot.
            line = QPolygonF([*points, points[-1] + QPointF(0.01, 0)])
            painter.drawPolyline(stretch.inverted()[0].map(line))
        elif tool == "polygon":
            painter.drawPolygon(QPolygonF(points), Qt.FillRule.WindingFill)
        elif tool == "ellipse":
            painter.drawEllipse(QRectF(points[0], points[-1]).normalized())
        else:
            painter.drawRect(QRectF(points[0], points[-1]).normalized())


def brush_rim(plane: Plane, centre: QPointF, width: int) -> QPainterPath:
    rim = QPainterPath()
    rim.addEllipse(QPointF(), width / 2, width / 2)
    return _brush_stretch(plane).map(rim).translated(centre)


def _brush_stretch(plane: Plane) -> QTransform:
    """Return the transform that keeps a brush circular on screen when pixels are not square."""
    height, width = pixel_size(plane)
    return QTransform.fromScale(math.sqrt(height / width), math.sqrt(width / height))
