"""Mouse and key handling on images for each tool, including strokes in progress."""

import math
from typing import Any

from PySide6.QtCore import QObject, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPainterPath, QPolygonF, QTransform

from bss_gui.core.planes import Plane
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import BRUSHES, PICK, SHAPES, TISSUE, RegionEditor, Stroke
from bss_gui.ui.views.images.slice_box import SliceViewBox
from bss_gui.ui.views.images.tiles import ColourBarSpec, pixel_size
from bss_gui.ui.widgets import paint
from bss_gui.ui.widgets.keyboard import ARROW_STEPS, ENTER_KEYS

Button, Key, Modifier = Qt.MouseButton, Qt.Key, Qt.KeyboardModifier
PAINTING_TOOLS = (*BRUSHES, TISSUE)
WHEEL_STEP = 120  # Qt's angle units for one step of a mouse wheel.
# A click within this many pixels of the first or last vertex closes a polygon.
CLOSING_DISTANCE = 8
CONTRAST_DRAG_PIXELS = 120  # A horizontal drag of this many pixels doubles the contrast.


class ShapeInProgress:
    """Collects the points of a shape or brush stroke, and rasterises them on its slice."""

    def __init__(self, editor: RegionEditor, plane: Plane, start: QPointF, erases: bool) -> None:
        self._editor, self.plane, self.points = editor, plane, [start]
        self._erases = erases or editor.tool == "eraser"

    def add(self, point: QPointF) -> None:
        self.points.append(point)
        self.preview()

    def preview(self, *hover_point: QPointF) -> None:
        points = [*self.points, *hover_point]
        pixels = paint.rasterise(self.plane.shape, lambda painter: self._paint(painter, points))
        if self._editor.tool in PAINTING_TOOLS:
            # A narrow brush can miss the centre of every pixel, but must mark the clicked one.
            row, column = math.floor(points[0].y()), math.floor(points[0].x())
            if row in range(pixels.shape[0]) and column in range(pixels.shape[1]):
                pixels[row, column] = True
        self._editor.show_stroke(Stroke(self.plane, pixels, self._erases))

    def finish(self) -> None:
        self.preview()
        self._editor.finish_stroke()

    def _paint(self, painter: QPainter, points: list[QPointF]) -> None:
        tool = self._editor.tool
        if tool in PAINTING_TOOLS:
            transform = _brush_transform(self.plane)
            brush_pen = paint.pen("white", self._editor.width)
            brush_pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            painter.setPen(brush_pen)
            painter.setTransform(transform)
            # The tiny extra segment makes a single click paint a dot.
            line = QPolygonF([*points, points[-1] + QPointF(0.01, 0)])
            painter.drawPolyline(transform.inverted()[0].map(line))
        elif tool == "polygon":
            painter.drawPolygon(QPolygonF(points), Qt.FillRule.WindingFill)
        elif tool == "ellipse":
            painter.drawEllipse(QRectF(points[0], points[-1]).normalized())
        else:
            painter.drawRect(QRectF(points[0], points[-1]).normalized())


def brush_outline(plane: Plane, centre: QPointF, width: int) -> QPainterPath:
    path = QPainterPath()
    path.addEllipse(QPointF(), width / 2, width / 2)
    return _brush_transform(plane).map(path).translated(centre)


def _brush_transform(plane: Plane) -> QTransform:
    """Return the transform that keeps a brush circular on screen when pixels are not square."""
    height, width = pixel_size(plane)
    return QTransform.fromScale(math.sqrt(height / width), math.sqrt(width / height))


class ImageTools(QObject):
    """Interprets the mouse events of a grid's view boxes according to the active tool."""

    menu_requested = Signal(QPoint)
    double_clicked = Signal(object)  # Carries the tile.

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self._view, self._editor = document.view, document.region_editor
        self.drawing: ShapeInProgress | None = None
        self._outlined_box: SliceViewBox | None = None
        self._dragged_bar: ColourBarSpec | None = None  # It has the limits at the drag's start.
        self._wheel_remainder = 0
        self._editor.tool_chosen.connect(self.cancel_drawing)

    def attach(self, box: SliceViewBox) -> None:
        box.dragged.connect(self._drag)
        box.clicked.connect(self._click)
        box.hovered.connect(self._hover)
        box.wheeled.connect(self._on_wheel)

    def cancel_drawing(self) -> None:
        self._show_outline(None)
        if self.drawing:
            self.drawing = None
            self._editor.show_stroke(None)

    def press_key(self, event: QKeyEvent, layer: str) -> bool:
        """Handle a key on a grid whose first tile shows `layer`, and return whether it was used."""
        key = event.key()
        if key == Key.Key_Escape and self.drawing:
            self.cancel_drawing()
        elif key in ENTER_KEYS and self.drawing:
            self._finish_shape()
        elif key in ARROW_STEPS:
            plane, (column_step, row_step) = self._view.plane(), ARROW_STEPS[key]
            row, column = plane.from_grid(self._view.position)
            self._view.move_to(plane.to_grid(row + row_step, column + column_step))
            if self.drawing:
                self.drawing.preview(self._crosshair_point())
        elif key == Key.Key_Space:
            self._click_at_crosshair(_has_shift(event), layer)
        else:
            return False
        return True

    def _click_at_crosshair(self, with_shift: bool, layer: str) -> None:
        """Apply the tool without a mouse. Each press sets one corner of a shape."""
        tool, point = self._editor.tool, self._crosshair_point()
        if tool == PICK:
            self._view.picked.emit(self._view.position, with_shift, layer)
        elif self.drawing:
            self.drawing.add(point)
            if tool != "polygon":
                self._finish_shape()
        elif tool in (*SHAPES, *PAINTING_TOOLS):
            self.drawing = ShapeInProgress(self._editor, self._view.plane(), point, with_shift)
            if tool in PAINTING_TOOLS:
                self._finish_shape()

    def _crosshair_point(self) -> QPointF:
        row, column = self._view.plane().from_grid(self._view.position)
        return QPointF(column + 0.5, row + 0.5)

    def drag_contrast(self, bar: ColourBarSpec | None, event: Any) -> None:
        """Adjust the window with a horizontal drag, and the level with a vertical one."""
        if event.isStart():
            self._dragged_bar = bar
        if (bar := self._dragged_bar) and bar.key:
            step = (event.scenePos() - event.buttonDownScenePos()) / CONTRAST_DRAG_PIXELS
            low, high = bar.scale.limits
            width = (high - low) * 2 ** -step.x()
            low += step.y() * (high - low) / 2
            # The limits must stay distinguishable in float32.
            if max(abs(low) * 1e-5, 1e-30) < width < 1e30:
                self._view.set_style(bar.key, limits=(low, low + width))
        if event.isFinish():
            self._dragged_bar = None

    def _drag(self, box: SliceViewBox, event: Any) -> None:
        tool, button = self._editor.tool, event.button()
        if button == Button.RightButton or (tool == "contrast" and button == Button.LeftButton):
            self.drag_contrast(box.tile.bar, event)
        elif button == Button.LeftButton and tool in (*SHAPES, *PAINTING_TOOLS):
            self._draw(box, event)
        elif self._view.zoom > 1:
            box.pan(event)
            self._view.zoom_by(*box.view_after_gesture(self._view.centre))
        else:
            self._view.move_to(box.position_at(event.scenePos()))

    def _draw(self, box: SliceViewBox, event: Any) -> None:
        if event.isStart():
            start = box.mapSceneToView(event.buttonDownScenePos())
            self.drawing = self.drawing or self._begin_shape(box, event, start)
        if self.drawing and self.drawing.plane == box.tile.plane:
            self.drawing.add(box.mapSceneToView(event.scenePos()))
            if event.isFinish():
                self._finish_shape()

    def _click(self, box: SliceViewBox, event: Any) -> None:
        tool, is_left_button = self._editor.tool, event.button() == Button.LeftButton
        point = box.mapSceneToView(event.scenePos())
        if event.button() == Button.RightButton:
            self.menu_requested.emit(QPointF(event.screenPos()).toPoint())
        elif is_left_button and tool == "polygon":
            self._add_vertex(box, event, point)
        elif is_left_button and tool in PAINTING_TOOLS:
            self._begin_shape(box, event, point).finish()
        elif is_left_button and event.double() and tool in ("cursor", "contrast"):
            self.double_clicked.emit(box.tile)
        elif not (is_left_button and tool in (*SHAPES, "contrast")):
            tile, position = box.tile, box.position_at(event.scenePos())
            self._view.move_to(position)
            if tile.channel is not None:
                self._view.set_channel(tile.channel)
            if is_left_button and tool != "cursor":
                is_added = event.modifiers() & (Modifier.ShiftModifier | Modifier.ControlModifier)
                self._view.picked.emit(position, bool(is_added), tile.layer)

    def _add_vertex(self, box: SliceViewBox, event: Any, point: QPointF) -> None:
        if self.drawing is None:
            # The first click of a double click may just have closed a polygon.
            self.drawing = None if event.double() else self._begin_shape(box, event, point)
        elif self.drawing.plane == box.tile.plane:
            ends = (box.mapViewToScene(self.drawing.points[i]) for i in (0, -1))
            if any((event.scenePos() - end).manhattanLength() <= CLOSING_DISTANCE for end in ends):
                self._finish_shape()
            else:
                self.drawing.add(point)

    def _begin_shape(self, box: SliceViewBox, event: Any, start: QPointF) -> ShapeInProgress:
        return ShapeInProgress(self._editor, box.tile.plane, start, _has_shift(event))

    def _finish_shape(self) -> None:
        drawing, self.drawing = self.drawing, None
        self._show_outline(None)
        if drawing:
            drawing.finish()

    def _hover(self, box: SliceViewBox, event: Any) -> None:
        if event.isExit():
            if self._outlined_box in (box, None):
                self._show_outline(None)
                self._view.set_hover(None)
            return
        point, path = box.mapSceneToView(event.scenePos()), QPainterPath()
        if (tool := self._editor.tool) in PAINTING_TOOLS:
            path = brush_outline(box.tile.plane, point, self._editor.width)
        elif tool == "polygon" and self.drawing and self.drawing.plane == box.tile.plane:
            path.addPolygon(QPolygonF([*self.drawing.points, point]))
            if not event.buttons():
                self.drawing.preview(point)
        self._show_outline(box, path)
        if not event.buttons():
            self._view.set_hover(box.position_at(event.scenePos()))

    def _show_outline(self, box: SliceViewBox | None, path: QPainterPath | None = None) -> None:
        if self._outlined_box is not None and self._outlined_box is not box:
            self._outlined_box.tool_outline.hide()
        self._outlined_box = box
        if box is not None and path is not None:
            box.show_tool_outline(path, self._editor.colour)

    def _on_wheel(self, box: SliceViewBox, event: Any) -> None:
        plane = box.tile.plane
        is_single_slice = plane.normal is None or plane.grid[plane.normal] == 1
        if is_single_slice or event.modifiers() & Modifier.ControlModifier:
            box.zoom(event)
            self._view.zoom_by(*box.view_after_gesture(self._view.centre))
        elif plane.normal is not None and not self.drawing:
            # Touchpads send fractions of a wheel step, so the remainder is accumulated.
            steps, self._wheel_remainder = divmod(self._wheel_remainder + event.delta(), WHEEL_STEP)
            self._view.set_slice_index(self._view.position[plane.normal] + steps, plane.normal)


def _has_shift(event: Any) -> bool:
    return bool(event.modifiers() & Modifier.ShiftModifier)
