"""The canvas that contains the α-space and pixel scatter panes, and handles their input."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QHideEvent, QKeyEvent, QMouseEvent, QResizeEvent, QWheelEvent

from bss_gui.ui.state.view_state import Blend, ViewState
from bss_gui.ui.views.polytope import hints
from bss_gui.ui.views.polytope.alpha_pane import AlphaPane
from bss_gui.ui.views.polytope.pane import Pane
from bss_gui.ui.views.polytope.scatter_pane import ScatterPane
from bss_gui.ui.views.polytope.scene import Lasso, Scene
from bss_gui.ui.widgets.keyboard import ARROW_STEPS, ENTER_KEYS
from bss_gui.ui.widgets.plots import Figure

RADIANS_PER_PIXEL = 0.012
MIN_PANE_SIZE = 170  # If both panes cannot be this many pixels wide, only one is shown.
CLICK_PIXELS = 3  # A press that moves no farther than this is a click, not a drag.


@dataclass
class _Drag:
    """A mouse press in progress. `start` and `last` are in the pane's pixels."""

    pane: Pane
    source: int | None  # The source whose corner is being dragged, if any.
    start: np.ndarray
    last: np.ndarray
    has_moved: bool = False


class PolytopeCanvas(Figure):
    """A drag moves a corner, draws a lasso or rotates the view, depending on where it starts."""

    hint_changed = Signal(str)
    panes_arranged = Signal()
    enlargement_toggled = Signal()
    corner_dropped = Signal(object)  # The new mixing matrix, after a corner was dragged.

    def __init__(self, state: ViewState) -> None:
        self.alpha, self.scatter = self.panes = AlphaPane(), ScatterPane()
        self._state = state
        self._drag: _Drag | None = None
        # The pane that is shown when there is no room for both.
        self._single_pane: Pane = self.alpha
        self._pane_cells: dict[Pane, tuple[int, int]] = {}  # Each visible pane's row and column.
        self.loaded_scene: Scene | None = None
        self._is_enlarged = False
        super().__init__("Polytope")
        self.ci.setContentsMargins(0, 0, 0, 0)
        self.ci.setSpacing(4)
        self.theme_changed.connect(self._apply_theme)
        self._apply_theme()

    @property
    def dragging(self) -> bool:
        return self._drag is not None

    def show_scene(self, scene: Scene | None) -> None:
        if not (scene and self.loaded_scene and scene.space is self.loaded_scene.space):
            self._drag = None
        self.loaded_scene = scene
        for pane in self.panes:
            pane.show_scene(scene)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:
            self._arrange()

    def set_enlarged(self, enlarged: bool) -> None:
        """An enlarged canvas gives all its room to one pane."""
        self._is_enlarged = enlarged
        self._arrange()

    def show_other_pane(self) -> None:
        self._single_pane = self.scatter if self._single_pane is self.alpha else self.alpha
        self._arrange()

    def _arrange(self) -> None:
        scatter_cell = (1, 0) if self.height() > self.width() else (0, 1)
        cells: dict[Pane, tuple[int, int]] = {self.alpha: (0, 0), self.scatter: scatter_cell}
        if self._is_enlarged or max(self.height(), self.width()) < 2 * MIN_PANE_SIZE:
            cells = {self._single_pane: (0, 0)}
        if cells != self._pane_cells:
            for pane in self._pane_cells:
                self.ci.removeItem(pane)
            for pane in self.panes:
                # This must come first, because the layout gives a hidden pane no space.
                pane.setVisible(pane in cells)
            for pane, cell in cells.items():
                self.ci.addItem(pane, *cell)
            self._pane_cells = cells
            self.panes_arranged.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        pane = self._pane_at(event.position())
        if pane and event.button() == Qt.MouseButton.LeftButton:
            pos = self._pane_position(pane, event.position())
            # While an earlier drag's maps are still being solved, no other corner can be dragged.
            source = pane.handle_at(pos) if self._state.preview_model is None else None
            self._drag = _Drag(pane, source, pos, pos)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        drag = self._drag
        if drag is None:
            self._hover(event.position())
            return
        pos = self._pane_position(drag.pane, event.position())
        drag.has_moved |= bool(np.hypot(*pos - drag.start) > CLICK_PIXELS)
        if not drag.has_moved:
            return
        if drag.source is not None:
            self._move_corner(drag, drag.source, pos)
        elif drag.pane is self.scatter:
            lasso_points = self.scatter.lasso_points or [drag.pane.from_pixels(drag.start)]
            self.scatter.lasso_points = [*lasso_points, drag.pane.from_pixels(pos)]
            self.scatter.update()
        elif drag.pane.current_scene.projection.solid:
            self._rotate(pos - drag.last)
        else:
            self._hover(event.position())
        drag.last = pos

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag = self._drag
        if drag is None or event.button() != Qt.MouseButton.LeftButton:
            return
        self._drag = None
        if not drag.has_moved:
            self._click(drag)
        elif drag.source is not None and self._state.preview_model is not None:
            self.corner_dropped.emit(self._state.preview_model.mixing)
        elif self.scatter.lasso_points:
            self._close_lasso()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if pane := self._pane_at(event.position()):
            pane.reset_zoom()
            self._single_pane = pane
        self.enlargement_toggled.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        pane = self._pane_at(event.position())
        if pane and self._drag is None:
            pane.zoom(1.0015 ** event.angleDelta().y(), self._pane_position(pane, event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, scene = event.key(), self.loaded_scene
        if key == Qt.Key.Key_Escape and (self._drag or self._state.selection):
            self._cancel_drag()
            self._state.set_selection(None)
        elif key in ARROW_STEPS and scene and scene.projection.solid and not self._drag:
            self._rotate(10 * np.array(ARROW_STEPS[key]))
        elif key in ENTER_KEYS and not self._drag:
            self.enlargement_toggled.emit()
        else:
            event.ignore()

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hover(None)
        self.hint_changed.emit("")

    def hideEvent(self, event: QHideEvent) -> None:
        self._cancel_drag()
        self._set_hover(None)

    def _apply_theme(self) -> None:
        for pane in self.panes:
            pane.theme = self.theme
            pane.invalidate()

    def _pane_at(self, position: QPointF) -> Pane | None:
        for pane in self._pane_cells if self.loaded_scene else ():
            if pane.area.contains(*self._pane_position(pane, position)):
                return pane
        return None

    def _pane_position(self, pane: Pane, position: QPointF) -> np.ndarray:
        return np.array(pane.mapFromScene(self.mapToScene(position.toPoint())).toTuple())

    def _hover(self, position: QPointF) -> None:
        pane = self._pane_at(position)
        if pane is None:
            self._set_hover(None)
            self.hint_changed.emit("")
            return
        pos = self._pane_position(pane, position)
        source = pane.handle_at(pos)
        if pane is self.alpha:
            self._preview_blend(pos, source)
        else:
            self._set_hover(None, source)
            target = self.scatter.target_at(pos)
            self.hint_changed.emit(hints.in_scatter(pane.current_scene, source, target))

    def _preview_blend(self, pos: np.ndarray, source: int | None) -> None:
        scene, channel = self.alpha.current_scene, self.alpha.channel_at(pos)
        if source is not None:
            point, name = self.alpha.vertices(scene.mixing)[source], scene.result.names[source]
        elif channel is not None:
            point = scene.space.channels[channel]
            name = scene.result.prepared.channel_names[channel]
        else:
            point, name = scene.projection.from_screen(self.alpha.from_pixels(pos)[None])[0], ""
        title = hints.blend_title(scene, point, name)
        self._set_hover(Blend(scene.space.weights(point), title), source)
        self.alpha.preview_point = point
        self.hint_changed.emit(hints.in_alpha_space(scene, title, source))

    def _set_hover(self, blend: Blend | None, source: int | None = None) -> None:
        self._state.set_blend(blend)
        self.alpha.preview_point = None
        shape = Qt.CursorShape.CrossCursor if source is None else Qt.CursorShape.OpenHandCursor
        self.viewport().setCursor(shape)
        for pane in self.panes:
            pane.hovered_source = source
            pane.update()

    def _move_corner(self, drag: _Drag, source: int, pos: np.ndarray) -> None:
        """Preview the model with this corner under the mouse, or snapped to a region's curve."""
        pane, scene = drag.pane, drag.pane.current_scene
        self._set_hover(None, source)
        target = self.scatter.target_at(pos) if pane is self.scatter else None
        if target:
            mixing = scene.space.with_curve(scene.mixing, source, target.curve)
        else:
            point = pane.vertices(scene.mixing)[source]
            start = scene.projection.to_screen(point)
            end = start + pane.from_pixels(pos) - pane.from_pixels(drag.start)
            mixing = pane.mixing_with_vertex(source, point + scene.projection.step(start, end))
        is_valid = scene.space.is_drawable(mixing)
        if is_valid:
            self._state.set_preview_model(scene.model_with(mixing))
        self.hint_changed.emit(hints.while_dragging(target, is_valid))

    def _rotate(self, pixels: np.ndarray) -> None:
        scene = self.alpha.current_scene
        self._set_hover(None)
        rotated = scene.projection.rotated(*RADIANS_PER_PIXEL * pixels)
        self.show_scene(replace(scene, projection=rotated))

    def _close_lasso(self) -> None:
        lasso = Lasso(self.scatter.current_scene, np.array(self.scatter.lasso_points))
        self.scatter.lasso_points = []
        self.scatter.update()
        self._state.set_selection(lasso if lasso.selected.any() else None)

    def _click(self, drag: _Drag) -> None:
        result = drag.pane.current_scene.result
        if drag.pane is self.scatter:
            self._state.set_selection(None)
            if (position := self.scatter.position_at(drag.start)) is not None:
                self._state.move_to(tuple(map(int, np.unravel_index(position, result.data.grid))))
        elif (channel := self.alpha.channel_at(drag.start)) is not None:
            self._state.set_channel(result.kept_channels[channel])

    def _cancel_drag(self) -> None:
        if self._drag and self._drag.source is not None:
            self._state.set_preview_model(None)
        self._drag, self.scatter.lasso_points = None, []
        self.scatter.update()
        self.hint_changed.emit("")
