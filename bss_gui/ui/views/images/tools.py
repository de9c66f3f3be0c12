"""Mouse and key handling on images for each tool, including shapes and brush strokes in progress."""

from typing import Any

from PySide6.QtCore import QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QPainterPath, QPolygonF

from bss_gui.ui.state.document import Document
from bss_gui.ui.state.pen import BRUSHES, SHAPES
from bss_gui.ui.views.images.drawing import Drawing, brush_rim
from bss_gui.ui.views.images.slice_box import SliceBox
from bss_gui.ui.views.images.tiles import Bar

Button, Key, Modifier = Qt.MouseButton, Qt.Key, Qt.KeyboardModifier
ARROWS = {Key.Key_Up: (-1, 0), Key.Key_Down: (1, 0), Key.Key_Left: (0, -1), Key.Key_Right: (0, 1)}
WHEEL_STEP = 120
# A click within this many pixels of the first or last vertex closes a polygon.
CLOSING_DISTANCE = 8
DOUBLING_DISTANCE = 120  # A horizontal drag of this many pixels doubles the contrast.


class ImageTools(QObject):
    menu_requested = Signal(QPoint)
    double_clicked = Signal(object)  # Carries the tile.

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self._view, self._pen = document.view, document.pen
        self.drawing: Drawing | None = None
        self._guided: SliceBox | None = None
        self._dragged_bar: Bar | None = None  # The colour scale at the start of the drag.
        self._wheel = 0
        self._pen.changed.connect(self.abandon)

    def attach(self, box: SliceBox) -> None:
        box.dragged.connect(self._drag)
        box.clicked.connect(self._click)
        box.hovered.connect(self._hover)
        box.wheeled.connect(self._turn_wheel)

    def abandon(self) -> None:
        self._show_guide(None)
        if self.drawing:
            self.drawing = None
            self._pen.show_stroke(None)

    def press_key(self, key: int) -> bool:
        """Handle a key, and return whether it was used."""
        if key == Key.Key_Escape and self.drawing:
            self.abandon()
        elif key in (Key.Key_Return, Key.Key_Enter) and self.drawing:
            self._finish()
        elif key in ARROWS:
            plane, (down, right) = self._view.plane(), ARROWS[Key(key)]
            row, column = plane.from_grid(self._view.position)
            self._view.move_to(plane.to_grid(row + down, column + right))
        else:
            return False
        return True

    def drag_contrast(self, bar: Bar | None, event: Any) -> None:
        """Adjust window and level: a horizontal drag scales the range, and a vertical one shifts
        it.
        """
        if event.isStart():
            self._dragged_bar = bar
        if (bar := self._dragged_bar) and bar.key:
            step = (event.scenePos() - event.buttonDownScenePos()) / DOUBLING_DISTANCE
            low, high = bar.scale.limits
            width = (high - low) * 2 ** -step.x()
            low += step.y() * (high - low) / 2
            # The limits must stay distinguishable in float32.
            if max(abs(low) * 1e-5, 1e-30) < width < 1e30:
                self._view.set_style(bar.key, limits=(low, low + width))
        if event.isFinish():
            self._dragged_bar = None

    def _drag(self, box: SliceBox, event: Any) -> None:
        tool, button = self._pen.tool, event.button()
        if button == Button.RightButton or (tool == "contrast" and button == Button.LeftButton):
            self.drag_contrast(box.tile.bar, event)
        elif button == Button.LeftButton and tool in (*SHAPES, *BRUSHES):
            self._draw(box, event)
        elif self._view.zoom > 1:
            box.pan(event)
            self._share_view(box)
        else:
            self._view.move_to(box.position_at(event.scenePos()))

    def _draw(self, box: SliceBox, event: Any) -> None:
        if event.isStart():
            start = box.mapSceneToView(event.buttonDownScenePos())
            self.drawing = self.drawing or self._begin(box, event, start)
        if self.drawing and self.drawing.plane == box.tile.plane:
            self.drawing.add(box.mapSceneToView(event.scenePos()))
            if event.isFinish():
                self._finish()

    def _click(self, box: SliceBox, event: Any) -> None:
        tool, left = self._pen.tool, event.button() == Button.LeftButton
        point = box.mapSceneToView(event.scenePos())
        if event.button() == Button.RightButton:
            self.menu_requested.emit(QPointF(event.screenPos()).toPoint())
        elif left and tool == "polygon":
            self._add_corner(box, event, point)
        elif left and tool in BRUSHES:
            self._begin(box, event, point).finish()
        elif left and event.double() and tool in ("cursor", "contrast"):
            self.double_clicked.emit(box.tile)
        elif not (left and tool in (*SHAPES, "contrast")):
            tile, position = box.tile, box.position_at(event.scenePos())
            self._view.move_to(position)
            if tile.channel is not None:
                self._view.set_channel(tile.channel)
            if left and tool != "cursor":
                self._view.picked.emit(position, _holds(event, Modifier.ShiftModifier), tile.layer)

    def _add_corner(self, box: SliceBox, event: Any, point: QPointF) -> None:
        if self.drawing is None:
            # The first click of a double click may just have closed a polygon.
            self.drawing = None if event.double() else self._begin(box, event, point)
        elif self.drawing.plane == box.tile.plane:
            ends = (box.mapViewToScene(self.drawing.points[i]) for i in (0, -1))
            if any((event.scenePos() - end).manhattanLength() <= CLOSING_DISTANCE for end in ends):
                self._finish()
            else:
                self.drawing.add(point)

    def _begin(self, box: SliceBox, event: Any, start: QPointF) -> Drawing:
        return Drawing(self._pen, box.tile.plane, start, _holds(event, Modifier.ShiftModifier))

    def _finish(self) -> None:
        drawing, self.drawing = self.drawing, None
        self._show_guide(None)
        if drawing:
            drawing.finish()

    def _hover(self, box: SliceBox, event: Any) -> None:
        if event.isExit():
            if self._guided in (box, None):
                self._show_guide(None)
                self._view.set_hover(None)
            return
        point, path = box.mapSceneToView(event.scenePos()), QPainterPath()
        if self._pen.tool in BRUSHES:
            path = brush_rim(box.tile.plane, point, self._pen.width)
        elif self._pen.tool == "polygon" and self.drawing and self.drawing.plane == box.tile.plane:
            path.addPolygon(QPolygonF([*self.drawing.points, point]))
            if not event.buttons():
                self.drawing.preview(point)
        self._show_guide(box, path)
        if not event.buttons():
            self._view.set_hover(box.position_at(event.scenePos()))

    def _show_guide(self, box: SliceBox | None, path: QPainterPath | None = None) -> None:
        if self._guided is not None and self._guided is not box:
            self._guided.guide.hide()
        self._guided = box
        if box is not None and path is not None:
            box.show_guide(path, self._pen.colour)

    def _turn_wheel(self, box: SliceBox, event: Any) -> None:
        plane = box.tile.plane
        flat = plane.normal is None or plane.grid[plane.normal] == 1
        if flat or _holds(event, Modifier.ControlModifier):
            box.zoom(event)
            self._share_view(box)
        elif plane.normal is not None and not self.drawing:
            # Touchpads send fractions of a wheel step, so the remainder is accumulated.
            steps, self._wheel = divmod(self._wheel + event.delta(), WHEEL_STEP)
            self._view.set_level(self._view.position[plane.normal] + steps, plane.normal)

    def _share_view(self, box: SliceBox) -> None:
        closer, centre = box.moved_view(self._view.centre)
        self._view.set_zoom(self._view.zoom * closer, centre)


def _holds(event: Any, modifier: Qt.KeyboardModifier) -> bool:
    return bool(event.modifiers() & modifier)
