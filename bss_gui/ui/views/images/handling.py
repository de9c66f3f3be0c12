"""Turning the mouse and keys on a sheet into gestures and moves of the shared view."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QWheelEvent

from bss_gui.ui.views.images import gestures
from bss_gui.ui.views.images.tiles import Place
from bss_gui.ui.widgets.controls import popup_menu
from bss_gui.ui.widgets.pictures import add_picture_actions

if TYPE_CHECKING:
    from bss_gui.ui.views.images.sheet import Sheet

Button, Key, Type = Qt.MouseButton, Qt.Key, QEvent.Type
ARROWS = {Key.Key_Up: (-1, 0), Key.Key_Down: (1, 0), Key.Key_Left: (0, -1), Key.Key_Right: (0, 1)}
WHEEL_STEP = 120
ZOOM_STEP = 1.25


class Handling(QObject):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet)
        self._sheet, self._document = sheet, sheet.document
        self.gesture: gestures.Gesture | None = None
        self.mouse: QPointF | None = None
        self._wheel = 0
        sheet.setMouseTracking(True)
        sheet.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        sheet.installEventFilter(self)
        self._document.pen.changed.connect(self._abandon)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent):
            if event.type() == Type.MouseMove:
                self._move(event.position())
            elif event.type() == Type.MouseButtonRelease:
                self._release(event)
            else:
                self._press(event)
        elif isinstance(event, QWheelEvent):
            self._turn_wheel(event)
        elif isinstance(event, QContextMenuEvent):
            # The right button drags the contrast, so its menu waits for the release.
            if event.reason() != QContextMenuEvent.Reason.Mouse:
                self._show_menu(event.globalPos())
        elif isinstance(event, QKeyEvent) and event.type() == Type.KeyPress:
            return self._press_key(event.key())
        else:
            if event.type() == Type.Leave:
                self.mouse = None
                self._document.view.set_hover(None)
            return False
        return True

    def follow_layout(self) -> None:
        """An open polygon goes with its slice, and is given up if that is no longer on show."""
        polygon = self.gesture
        if not isinstance(polygon, gestures.DrawPolygon):
            return
        old = polygon.place
        same = [place for place in self._sheet.places if place.tile.plane == old.tile.plane]
        if same:
            centre = old.cell.center()
            polygon.carry_to(min(same, key=lambda p: (p.cell.center() - centre).manhattanLength()))
        else:
            self._abandon()

    def _press(self, event: QMouseEvent) -> None:
        point, tool = event.position(), self._document.pen.tool
        place = self._sheet.place_at(point)
        if place is None or self.gesture:
            return
        start = self._document, place, point
        on_bar = place.tile.bar is not None and point.y() > place.frame.bottom()
        erases = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if event.button() == Button.MiddleButton:
            self.gesture = gestures.Point(*start)
        elif event.button() == Button.RightButton or tool == "contrast" or on_bar:
            self.gesture = gestures.WindowLevel(*start)
        elif tool == "cursor":
            self.gesture = gestures.Point(*start)
        elif event.type() != Type.MouseButtonDblClick or tool != "polygon":
            kind = gestures.DrawPolygon if tool == "polygon" else gestures.Draw
            self.gesture = kind(*start, erases)

    def _move(self, point: QPointF) -> None:
        self.mouse = point
        if self.gesture:
            self.gesture.move(point)
        else:
            place = self._sheet.place_at(point)
            over = place.to_grid(point) if place and place.frame.contains(point) else None
            self._document.view.set_hover(over)
        self._sheet.update()

    def _release(self, event: QMouseEvent) -> None:
        gesture = self.gesture
        if gesture and gesture.release(event.position()):
            self.gesture = None
        if event.button() == Button.RightButton and not (gesture and gesture.dragged):
            self._show_menu(event.globalPosition().toPoint())
        self._sheet.update()

    def _turn_wheel(self, event: QWheelEvent) -> None:
        place = self._sheet.place_at(event.position())
        if place is None or self.gesture:
            return
        plane, turn = place.tile.plane, event.angleDelta().y()
        zooming = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if zooming or plane.normal is None or plane.grid[plane.normal] == 1:
            self._zoom(place, event.position(), ZOOM_STEP ** (turn / WHEEL_STEP))
            return
        # Touchpads send fractions of a step.
        steps, self._wheel = divmod(self._wheel + turn, WHEEL_STEP)
        view = self._document.view
        view.set_level(view.position[plane.normal] + steps, plane.normal)

    def _zoom(self, place: Place, point: QPointF, factor: float) -> None:
        view = self._document.view
        # Shift the centre so that what is under the mouse stays there.
        offset = (point - place.frame.center()) * (1 - 1 / factor)
        view.set_zoom(
            view.zoom * factor, gestures.centre_after(place, offset, QPointF(), view.centre)
        )

    def _press_key(self, key: int) -> bool:
        view = self._document.view
        if key == Key.Key_Escape and self.gesture:
            self._abandon()
        elif key in (Key.Key_Return, Key.Key_Enter) and isinstance(
            self.gesture, gestures.DrawPolygon
        ):
            self.gesture.close()
            self.gesture = None
        elif key in ARROWS and self._sheet.places:
            plane, (down, right) = view.plane(), ARROWS[Key(key)]
            row, column = plane.from_grid(view.position)
            view.move_to(plane.to_grid(row + down, column + right))
        else:
            return False
        return True

    def _abandon(self) -> None:
        if self.gesture:
            self.gesture = None
            self._document.pen.show_stroke(None)
        shapes = {"cursor": Qt.CursorShape.ArrowCursor, "contrast": Qt.CursorShape.SizeAllCursor}
        self._sheet.setCursor(shapes.get(self._document.pen.tool, Qt.CursorShape.CrossCursor))

    def _show_menu(self, at: QPoint) -> None:
        menu = popup_menu(self._sheet)
        menu.addAction("Show the whole image", lambda: self._document.view.set_zoom(1))
        menu.addAction("Reset contrast", self._document.contrast.reset)
        menu.addSeparator()
        add_picture_actions(menu, self._sheet)
        menu.popup(at)
