"""The base of the α-space and pixel scatter panes: zooming, caching and a draggable simplex.

The simplex has a vertex for each source. A `Scene` gives the run and its projection to the screen,
whose `corner_positions` (n, 3) maps barycentric coordinates to x, y and depth, for n sources.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPixmap
from PySide6.QtWidgets import QWidget

from bss_gui.core.colour_maps import rgb
from bss_gui.ui.views.polytope.scene import Scene
from bss_gui.ui.widgets.paint import pen, reports_errors, tint, transparent_pixmap
from bss_gui.ui.widgets.text import scaled_font
from bss_gui.ui.widgets.theme import THEMES, Theme

HANDLE_RADIUS = 9
TITLE_HEIGHT = 20
MAX_SOURCES_WITH_DIAGONALS = 10
MARGIN = HANDLE_RADIUS + 5
Align = Qt.AlignmentFlag


class Pane(pg.GraphicsWidget):
    """A pane with two coordinate systems.

    Names with `xy` are projected coordinates, with y pointing up. Names with `pos` or `px` are in
    the pane's pixels. `to_pixels` and `from_pixels` convert between them.
    """

    def __init__(self) -> None:
        super().__init__()
        self.loaded_scene: Scene | None = None
        self.mixing = np.zeros((0, 0))  # The run's or the preview's mixing matrix (channels, n).
        self.theme: Theme = THEMES["light"]
        self.hovered_source: int | None = None  # The source whose handle is under the mouse.
        self._zoom, self._pan_xy = 1.0, np.zeros(2)
        self._bounds = np.array([[-1.0, -1.0], [1.0, 1.0]])
        self._cache: tuple[object, QPixmap] | None = None

    def title(self) -> tuple[str, str]:
        """Return the pane's title and subtitle."""
        raise NotImplementedError

    def vertices(self, mixing: np.ndarray) -> np.ndarray:
        """Return the vertices (n, n) of the simplex that this mixing matrix gives in this pane."""
        raise NotImplementedError

    def mixing_with_vertex(self, source: int, point: np.ndarray) -> np.ndarray:
        """Return the run's mixing matrix with one source's vertex moved to `point`."""
        raise NotImplementedError

    def _extent(self) -> np.ndarray:
        """Return the projected points (k, 2) that must be in view, in addition to the vertices."""
        raise NotImplementedError

    def _paint_background(self, painter: QPainter) -> None:
        """Paint what lies behind the simplex."""
        raise NotImplementedError

    def _paint_overlay(self, painter: QPainter) -> None:
        """Paint what lies between the simplex and its handles."""
        raise NotImplementedError

    def _cursors(self) -> Iterator[tuple[np.ndarray, str]]:
        """Yield the projected points to mark with a ring, each with its colour."""
        raise NotImplementedError

    @property
    def current_scene(self) -> Scene:
        assert self.loaded_scene is not None
        return self.loaded_scene

    def show_scene(self, scene: Scene | None) -> None:
        self.loaded_scene = scene
        if scene is not None:
            self.mixing = scene.mixing
            xy = np.vstack([self._extent(), scene.projection.to_screen(self.vertices(self.mixing))])
            self._bounds = np.array([np.nanmin(xy, axis=0), np.nanmax(xy, axis=0)])
            # Four sources form a tetrahedron. A bounding circle keeps its scale as it rotates.
            if scene.projection.solid:
                xyz = self.vertices(self.mixing) @ scene.projection.corner_positions
                radii = np.linalg.norm(xyz, axis=1)
                self._bounds = np.outer([-1, 1], [1, 1]) * np.nanmax([*radii, 1]) * 1.05
        self.invalidate()

    def invalidate(self) -> None:
        self._cache = None
        self.update()

    def resizeEvent(self, event: object) -> None:
        self.invalidate()

    def zoom(self, factor: float, pos: np.ndarray) -> None:
        anchor_xy = self.from_pixels(pos)
        self._zoom = float(np.clip(self._zoom * factor, 0.3, 50))
        self._pan_xy += anchor_xy - self.from_pixels(pos)
        self.invalidate()

    def reset_zoom(self) -> None:
        self._zoom, self._pan_xy = 1.0, np.zeros(2)
        self.invalidate()

    @property
    def area(self) -> QRectF:
        size = self.size()
        return QRectF(0, TITLE_HEIGHT, max(size.width(), 1), max(size.height() - TITLE_HEIGHT, 1))

    def to_pixels(self, xy: np.ndarray) -> np.ndarray:
        scale, origin = self._pixel_transform()
        return xy * scale + origin

    def from_pixels(self, px: np.ndarray) -> np.ndarray:
        scale, origin = self._pixel_transform()
        return (px - origin) / scale

    def handles(self) -> dict[int, np.ndarray]:
        """Return each source's handle position in pixels, ordered from back to front."""
        projection = self.current_scene.projection
        xy = self.vertices(self.mixing) @ projection.corner_positions
        px, finite = self.to_pixels(xy[:, :2]), np.isfinite(xy).all(1)
        drawn = [i for i in projection.shown if finite[i]]
        return {i: px[i] for i in sorted(drawn, key=lambda i: xy[i, 2])}

    def handle_at(self, pos: np.ndarray) -> int | None:
        hits = [i for i, px in self.handles().items() if np.hypot(*px - pos) <= HANDLE_RADIUS + 2]
        return hits[-1] if hits else None

    @reports_errors
    def paint(self, painter: QPainter, option: object, screen: QWidget | None = None) -> None:
        if self.loaded_scene is None or self.size().toSize().isEmpty():
            return
        # Qt passes no widget for an export, which bypasses the cache to stay sharp.
        if screen is None:
            self._paint_static(painter)
        else:
            painter.drawPixmap(0, 0, self._cached_pixmap(screen.devicePixelRatioF()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipRect(self.area, Qt.ClipOperation.IntersectClip)
            for point_xy, colour in self._cursors():
                self._paint_ring(painter, point_xy, colour)
        self._paint_handles(painter)

    def _cached_pixmap(self, ratio: float) -> QPixmap:
        """Return a cached pixmap of everything that stays the same while only a cursor moves."""
        state = ratio, self.theme, self.mixing.tobytes(), self._overlay_state()
        if self._cache is None or self._cache[0] != state:
            self._cache = state, transparent_pixmap(self.size().toSize(), ratio)
            with QPainter(self._cache[1]) as painter:
                self._paint_static(painter)
        return self._cache[1]

    def _margins(self) -> tuple[float, float]:
        """Return the pixels to keep free at each side, and at the top."""
        return 0, 0

    def _overlay_state(self) -> object:
        """Return a cache key for what `_paint_overlay` needs besides the scene and the mixing."""
        return None

    def _paint_static(self, painter: QPainter) -> None:
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        self._paint_title(painter)
        frame = QPainterPath()
        frame.addRoundedRect(self.area, 5, 5)
        painter.setClipPath(frame, Qt.ClipOperation.IntersectClip)
        self._paint_background(painter)
        self._paint_simplex(painter)
        self._paint_overlay(painter)

    def _pixel_transform(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the scale and offset, each (2,), from projected coordinates to pixels."""
        area, (low, high) = self.area, self._bounds
        side, top = self._margins()
        area = area.adjusted(side, top, -side, 0)
        size = np.array([area.width(), area.height()])
        available = np.maximum(size - 2 * MARGIN, 1)
        scale_to_fit = available / np.maximum(high - low, 1e-3)
        if not self.current_scene.has_two_sources:  # Two sources may fill both directions.
            scale_to_fit = scale_to_fit.min()
        scale = scale_to_fit * self._zoom * np.array([1, -1])
        return scale, np.array(area.center().toTuple()) - ((low + high) / 2 + self._pan_xy) * scale

    def _paint_title(self, painter: QPainter) -> None:
        name, subtitle = self.title()
        box = QRectF(4, 0, self.area.width() - 4, TITLE_HEIGHT)
        painter.setFont(scaled_font(self.font(), 0.95, bold=True))
        painter.setPen(QColor(self.theme.foreground))
        painter.drawText(box, Align.AlignVCenter, name)
        box.setLeft(painter.fontMetrics().horizontalAdvance(name) + 11)
        painter.setFont(scaled_font(self.font(), 0.85))
        if painter.fontMetrics().horizontalAdvance(subtitle) <= box.width():
            painter.setPen(QColor(self.theme.muted))
            painter.drawText(box, Align.AlignVCenter, subtitle)

    def _paint_simplex(self, painter: QPainter) -> None:
        """Draw the edges and, if the user has moved a corner, the original simplex with dashes."""
        scene, projection = self.current_scene, self.current_scene.projection
        xy = self.vertices(self.mixing) @ projection.corner_positions
        fitted_mixing = scene.mixing if scene.fitted is None else scene.fitted
        fitted_xy = self.vertices(fitted_mixing) @ projection.corner_positions
        has_moved = not np.allclose(xy, fitted_xy, atol=0.01)
        count = len(projection.shown)
        fitted_px, current_px = self.to_pixels(fitted_xy[:, :2]), self.to_pixels(xy[:, :2])
        for (order_i, i), (order_j, j) in combinations(enumerate(projection.shown), 2):
            is_outer_edge = count <= 4 or order_j - order_i in (1, count - 1)
            if not is_outer_edge and count > MAX_SOURCES_WITH_DIAGONALS:
                continue
            if has_moved and is_outer_edge:
                painter.setPen(pen(self.theme.muted, 1, 0.6, dashed=True))
                _draw_line(painter, fitted_px[i], fitted_px[j])
            if projection.solid and _is_hidden(xy, i, j):
                painter.setPen(pen(self.theme.foreground, 1, 0.45, dashed=True))
            elif is_outer_edge:
                painter.setPen(pen(self.theme.foreground, width=1.4, opacity=0.85))
            else:
                painter.setPen(pen(self.theme.foreground, width=1, opacity=min(1.2 / count, 0.2)))
            _draw_line(painter, current_px[i], current_px[j])

    def _paint_handles(self, painter: QPainter) -> None:
        painter.setFont(scaled_font(self.font(), 0.85, bold=True))
        for source, pos in self.handles().items():
            colour, centre = self.current_scene.result.colours[source], QPointF(*pos)
            if source == self.hovered_source:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(tint(colour, 0.35))
                painter.drawEllipse(centre, HANDLE_RADIUS + 4, HANDLE_RADIUS + 4)
            self._paint_handle(painter, source, centre)

    def _paint_handle(self, painter: QPainter, source: int, centre: QPointF) -> None:
        colour = self.current_scene.result.colours[source]
        painter.setPen(pen(self.theme.background, 1.5))
        painter.setBrush(QColor(colour))
        painter.drawEllipse(centre, HANDLE_RADIUS, HANDLE_RADIUS)
        luma = rgb(colour) @ [0.3, 0.59, 0.11]
        text_colour = "black" if luma > 135 else "white"
        self._paint_number(painter, source, centre, text_colour)

    def _paint_number(self, painter: QPainter, source: int, centre: QPointF, colour: str) -> None:
        painter.setPen(QColor(colour))
        box = QRectF(-12, -12, 24, 24).translated(centre)
        painter.drawText(box, Align.AlignCenter, self.current_scene.corner_label(source))

    def _paint_ring(self, painter: QPainter, point_xy: np.ndarray, colour: str) -> None:
        """Draw a ring with a contrasting halo, so that it is visible on any background."""
        if np.isfinite(point_xy).all():
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for stroke in (pen(self.theme.background, 4, 0.9), pen(colour, 1.8)):
                painter.setPen(stroke)
                painter.drawEllipse(QPointF(*self.to_pixels(point_xy)), 5, 5)

    def _paint_label(self, painter: QPainter, box: QRectF, align: Align, text: str) -> None:
        painter.setFont(scaled_font(self.font(), 0.8))
        painter.setPen(QColor(self.theme.muted))
        painter.drawText(box, align, text)


def _draw_line(painter: QPainter, start: np.ndarray, end: np.ndarray) -> None:
    ends = *start.tolist(), *end.tolist()
    if math.isfinite(sum(ends)):
        painter.drawLine(QLineF(*ends))


def _is_hidden(corners: np.ndarray, i: int, j: int) -> bool:
    """Whether edge (i, j) of a tetrahedron (4, 3) is hidden, because both its faces point away."""
    first, second = np.delete(corners, [i, j], axis=0) - corners[i]
    for face_corner, opposite_corner in ((first, second), (second, first)):
        normal = np.cross(corners[j] - corners[i], face_corner)
        if normal[2] * (normal @ opposite_corner) < 0:
            return False
    return True
