"""The α-space pane. Each point is a linear combination of channels, and each vertex is a source."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from bss_gui.core.rendering import ColourScale, display_limits
from bss_gui.methods.polytope.contours import Contours, find_contours, outline
from bss_gui.ui.views.images.channels import render_blend
from bss_gui.ui.views.polytope.pane import HANDLE_RADIUS, Align, Pane
from bss_gui.ui.views.polytope.scene import Scene, SliceSample
from bss_gui.ui.widgets.paint import as_image, pen, polygon, reports_errors, tint

POLYTOPE_OPACITY, CONTOUR_OPACITY = 0.17, 0.045
THUMBNAIL_FRACTION, PREVIEW_FRACTION = 0.17, 0.27  # These are relative to the pane's shorter side.
LABEL_HEIGHT = 15


class AlphaPane(Pane):
    """Shows the polytope with a dot for each channel and, when enlarged, each source's image."""

    def __init__(self) -> None:
        super().__init__()
        self.preview_point: np.ndarray | None = None  # The point of α-space under the mouse.
        self.channel: int | None = None  # The current channel's index among the prepared channels.
        self.contours: Contours | None = None
        self.slice: SliceSample | None = None  # If set, thumbnails and a preview are drawn.

    def title(self) -> tuple[str, str]:
        return "α-space", "each point is a blend of the channels"

    def vertices(self, mixing: np.ndarray) -> np.ndarray:
        return self.current_scene.space.vertices(mixing)

    def mixing_with_vertex(self, source: int, point: np.ndarray) -> np.ndarray:
        return self.current_scene.space.with_vertex(self.current_scene.mixing, source, point)

    def show_scene(self, scene: Scene | None) -> None:
        previous = self.loaded_scene
        has_same_space = scene and previous and scene.space is previous.space
        if not has_same_space:  # A point of another α-space may have more or fewer coordinates.
            self.preview_point = None
        if scene is None:
            self.contours = self.slice = None
        elif not (
            has_same_space and previous and previous.projection.shown == scene.projection.shown
        ):
            self.contours = find_contours(scene.space, scene.projection.shown)
        super().show_scene(scene)

    def channel_at(self, pos: np.ndarray) -> int | None:
        distances = np.nan_to_num(np.hypot(*(self._channel_positions() - pos).T), nan=np.inf)
        return int(distances.argmin()) if distances.min() <= 4 else None

    @reports_errors
    def paint(self, painter: QPainter, option: object, screen: QWidget | None = None) -> None:
        super().paint(painter, option, screen)
        if screen and self.loaded_scene and self.slice and self.preview_point is not None:
            self._paint_preview(painter, self.slice, self.preview_point)

    def _channel_positions(self) -> np.ndarray:
        scene = self.current_scene
        return self.to_pixels(scene.projection.to_screen(scene.space.channels))

    def _extent(self) -> np.ndarray:
        projection = self.current_scene.projection
        if self.current_scene.has_two_sources:
            return np.array([[-1.3, -1], [1.3, 1]])
        assert self.contours is not None
        return self.contours.extent(projection)

    def _margins(self) -> tuple[float, float]:
        size = self._thumbnail_size() if self.slice else 0
        return size, size

    def _thumbnail_size(self) -> float:
        return THUMBNAIL_FRACTION * min(self.area.width(), self.area.height())

    def _paint_background(self, painter: QPainter) -> None:
        assert self.contours is not None
        projection, colour = self.current_scene.projection, self.theme.accent
        for points in self.contours.outer:
            painter.setPen(pen(colour, 0.8, 0.3))
            painter.setBrush(tint(colour, CONTOUR_OPACITY))
            painter.drawPolygon(polygon(self.to_pixels(outline(points, projection))))
        painter.setPen(pen(colour, 1.6))
        painter.setBrush(tint(colour, POLYTOPE_OPACITY))
        painter.drawPolygon(polygon(self.to_pixels(outline(self.contours.polytope, projection))))

    def _paint_overlay(self, painter: QPainter) -> None:
        px = self._channel_positions()
        self._paint_channel_dots(painter, px[np.isfinite(px).all(1)].tolist())
        self._paint_legend(painter)
        if self.slice:
            self._paint_thumbnails(painter, self.slice)

    def _overlay_state(self) -> object:
        return self.slice

    def _paint_legend(self, painter: QPainter) -> None:
        """Draw the legend. A small pane has room only for the entry for channels."""
        top, colour = self.area.top() + 5, self.theme.accent
        self._paint_channel_dots(painter, [[10, top + 6]])
        self._paint_label(painter, QRectF(19, top, 200, 12), Align.AlignVCenter, "channel")
        if self.contours is None or self.area.width() < 400:
            return
        is_exact = self.contours.is_exact
        polytope_label = "no negative pixel" if is_exact else "no more negative than the sources"
        for line, text, stroke, opacity in (
            (1, polytope_label, pen(colour, 1.4), POLYTOPE_OPACITY + 3 * CONTOUR_OPACITY),
            (2, "increasingly negative", pen(colour, 0.8, 0.3), CONTOUR_OPACITY),
        ):
            y = top + line * LABEL_HEIGHT
            painter.setPen(stroke)
            painter.setBrush(tint(colour, opacity))
            painter.drawRect(QRectF(6, y + 2, 8, 8))
            self._paint_label(painter, QRectF(19, y - 1, 260, 14), Align.AlignVCenter, text)

    def _paint_thumbnails(self, painter: QPainter, sample: SliceSample) -> None:
        """Draw each source's image beside its corner, on the side away from the centre."""
        scene, vertices = self.current_scene, self.vertices(self.mixing)
        width, height = sample.size_within(self._thumbnail_size())
        half_size, middle = np.array([width, height]) / 2, self.to_pixels(np.zeros(2))
        for source, corner in self.handles().items():
            image = sample.blend(scene.space.weights(vertices[source]))
            scale = ColourScale((0, display_limits(image)[1] or 1), scene.result.colours[source])
            outwards = (corner - middle) / max(np.abs(corner - middle).max(), 1)
            left, top = corner + outwards * (half_size + HANDLE_RADIUS + 6) - half_size
            frame = self._clamp_to_pane(QRectF(left, top, width, height))
            painter.drawImage(frame, as_image(scale.paint(image)))
            name = painter.fontMetrics().elidedText(
                scene.result.names[source], Qt.TextElideMode.ElideRight, int(width)
            )
            caption = QRectF(frame.left(), frame.top() - LABEL_HEIGHT, width, LABEL_HEIGHT)
            self._paint_label(painter, caption, Align.AlignCenter, name)

    def _clamp_to_pane(self, frame: QRectF) -> QRectF:
        area = self.area.adjusted(2, LABEL_HEIGHT, -2, -2)
        frame.moveLeft(min(max(frame.left(), area.left()), area.right() - frame.width()))
        frame.moveTop(min(max(frame.top(), area.top()), area.bottom() - frame.height()))
        return frame

    def _paint_preview(self, painter: QPainter, sample: SliceSample, point: np.ndarray) -> None:
        """Draw the image of a point in grey, with its negative pixels in red."""
        colours, _ = render_blend(sample.blend(self.current_scene.space.weights(point)))
        side = PREVIEW_FRACTION * min(self.area.width(), self.area.height())
        width, height = sample.size_within(side)
        frame = QRectF(self.area.right() - width - 4, self.area.top() + LABEL_HEIGHT, width, height)
        painter.drawImage(frame, as_image(colours))
        caption = QRectF(0, self.area.top(), frame.right(), LABEL_HEIGHT)
        self._paint_label(painter, caption, Align.AlignRight, "Under the pointer; red is negative")

    def _cursors(self) -> Iterator[tuple[np.ndarray, str]]:
        projection, space = self.current_scene.projection, self.current_scene.space
        if self.channel is not None:
            yield projection.to_screen(space.channels[self.channel]), self.theme.foreground
        if self.preview_point is not None:
            yield projection.to_screen(self.preview_point), self.theme.accent

    def _paint_channel_dots(self, painter: QPainter, px: list[list[float]]) -> None:
        painter.setPen(pen(self.theme.background, 0.6, 0.7))
        painter.setBrush(QColor(self.theme.foreground))
        for x, y in px:
            painter.drawEllipse(QPointF(x, y), 2.5, 2.5)
