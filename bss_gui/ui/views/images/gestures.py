"""What a drag on an image does. Each gesture starts at a press and gets moves and the release."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPolygonF

from bss_gui.ui.state.document import Document
from bss_gui.ui.state.pen import BRUSHES, Stroke
from bss_gui.ui.views.images.tiles import Place
from bss_gui.ui.widgets.paint import pen, stencil

CLICK_DISTANCE = 4
CLOSING_DISTANCE = 8
DOUBLING_DISTANCE = 120


class Gesture:
    def __init__(self, document: Document, place: Place, start: QPointF) -> None:
        self.document, self.place, self.start = document, place, start
        self.dragged = False

    def move(self, point: QPointF) -> None:
        self.dragged |= (point - self.start).manhattanLength() > CLICK_DISTANCE

    def release(self, point: QPointF) -> bool:
        """Whether the gesture is over."""
        return True


def centre_after(place: Place, held: QPointF, now: QPointF, centre: np.ndarray) -> np.ndarray:
    """The view's centre on the grid if what lies at `held` on the sheet is moved to `now`."""
    plane, moved = place.tile.plane, centre.copy()
    middle = place.to_plane(place.frame.center() + held - now)
    for axis, flip, at in zip(plane.axes, plane.flips, (middle.y(), middle.x()), strict=True):
        moved[axis] = plane.grid[axis] - at if flip else at
    return moved


class Point(Gesture):
    """A click places the crosshair. A drag moves it, or pans if the view is zoomed in."""

    def move(self, point: QPointF) -> None:
        super().move(point)
        view = self.document.view
        if view.zoom == 1:
            view.move_to(self.place.to_grid(point))
        elif self.dragged:
            view.set_zoom(view.zoom, centre_after(self.place, self.start, point, view.centre))

    def release(self, point: QPointF) -> bool:
        if not self.dragged:
            self.document.view.move_to(self.place.to_grid(point))
            if self.place.tile.channel is not None:
                self.document.view.set_channel(self.place.tile.channel)
        return True


class WindowLevel(Gesture):
    """Sideways widens or narrows the range above black; up and down shifts it."""

    def move(self, point: QPointF) -> None:
        super().move(point)
        bar = self.place.tile.bar
        if self.dragged and bar and bar.key:
            (low, high), step = bar.levels, (point - self.start) / DOUBLING_DISTANCE
            width = (high - low) * 2 ** -step.x()
            low += step.y() * (high - low) / 2
            if abs(low) * 1e-5 < width < 1e30 and width > 1e-30:
                self.document.contrast.set(bar.key, (low, low + width))


class Draw(Gesture):
    """A rectangle, an ellipse or a brush stroke."""

    def __init__(self, document: Document, place: Place, start: QPointF, erases: bool) -> None:
        super().__init__(document, place, start)
        self.points = [start]
        self.erases = erases or document.pen.tool == "eraser"
        if document.pen.tool in BRUSHES:
            self.show([start, start + QPointF(0.01, 0)])

    def move(self, point: QPointF) -> None:
        super().move(point)
        self.points.append(point)
        self.show(self.points)

    def release(self, point: QPointF) -> bool:
        self.document.pen.finish_stroke()
        return True

    def show(self, points: list[QPointF]) -> None:
        plane = self.place.tile.plane
        pixels = stencil(plane.shape, partial(self._paint, points))
        self.document.pen.show_stroke(Stroke(plane, pixels, self.erases))

    def _paint(self, points: list[QPointF], painter: QPainter) -> None:
        tool, width = self.document.pen.tool, self.document.pen.width
        painter.setTransform(self.place.transform.inverted()[0])
        if tool in BRUSHES:
            ink = pen("white", brush_size(self.place, width))
            ink.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            painter.setPen(ink)
            painter.drawPolyline(QPolygonF(points))
        elif tool == "polygon":
            painter.drawPolygon(QPolygonF(points), Qt.FillRule.WindingFill)
        elif tool == "ellipse":
            painter.drawEllipse(QRectF(points[0], points[-1]).normalized())
        else:
            painter.drawRect(QRectF(points[0], points[-1]).normalized())


class DrawPolygon(Draw):
    """Clicks add corners until the first or last is clicked again. One drag draws freehand."""

    def __init__(self, document: Document, place: Place, start: QPointF, erases: bool) -> None:
        super().__init__(document, place, start, erases)
        self.clicking = False
        self.loose_end = start

    def move(self, point: QPointF) -> None:
        self.loose_end = point
        if self.clicking:
            self.show([*self.points, point])
        else:
            super().move(point)

    def release(self, point: QPointF) -> bool:
        if not self.clicking:
            self.clicking = not self.dragged
            return self.dragged and self.close()
        ends = (self.points[0], self.points[-1])
        if any((point - end).manhattanLength() <= CLOSING_DISTANCE for end in ends):
            return self.close()
        self.points.append(point)
        return False

    def carry_to(self, place: Place) -> None:
        """Keep the corners on their pixels when the image is zoomed or moved."""
        shift = self.place.transform.inverted()[0] * place.transform
        self.points = [shift.map(point) for point in self.points]
        self.place, self.start, self.loose_end = place, self.points[0], shift.map(self.loose_end)

    def close(self) -> bool:
        self.show(self.points)
        self.document.pen.finish_stroke()
        return True


def brush_size(place: Place, width: int) -> float:
    """The diameter on the sheet of a brush that is `width` pixels of the image wide."""
    return width * math.sqrt(place.transform.m11() * place.transform.m22())
