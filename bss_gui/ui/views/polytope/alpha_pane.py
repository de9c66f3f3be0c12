"""The α-space pane. Each point is a linear combination of channels, and each vertex is a source."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter

from bss_gui.core.colour_maps import rgb
from bss_gui.methods.polytope.alpha_space import MAX_PIXELS
from bss_gui.methods.polytope.faces import Polytope, feasible_polytope
from bss_gui.ui.views.polytope.pane import Align, Pane
from bss_gui.ui.views.polytope.scene import Scene
from bss_gui.ui.widgets.paint import pen, polygon, tint, translucent

NEGATIVE = "#e5484d"
FULL_SHADE = 0.5  # The fraction of negative pixels at which the shading is darkest.
SHADE_OPACITY = 0.2
SHADING_CELLS = 4_500
BAND = 0.4  # Half the height of the band that represents the interval for two sources.


class AlphaPane(Pane):
    """Shows the channels, the feasible polytope, and the fraction of negative pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.previewed_xy: np.ndarray | None = None  # The projected point whose image is previewed.
        self.channel: int | None = None  # The current channel's index among the prepared channels.
        self.feasible: Polytope | None = None
        # True if no source has a negative pixel, so that the whole simplex is feasible.
        self.exact = False

    def title(self) -> tuple[str, str]:
        return "α-space", "blends of the channels"

    def points(self, mixing: np.ndarray) -> np.ndarray:
        return self.current_scene.space.vertices(mixing)

    def moved(self, source: int, point: np.ndarray) -> np.ndarray:
        return self.current_scene.space.with_vertex(self.current_scene.mixing, source, point)

    def show_scene(self, scene: Scene | None) -> None:
        old = self.loaded_scene
        if scene and not (
            old and old.space is scene.space and old.projection.shown == scene.projection.shown
        ):
            spanning = np.eye(scene.space.n_sources)[list(scene.projection.shown)]
            drawable = len(spanning) <= 4
            self.feasible = feasible_polytope(scene.space.pixels, spanning) if drawable else None
            self.exact = not scene.space.negative_share(spanning, 2 * MAX_PIXELS).any()
        super().show_scene(scene)

    def channel_at(self, pos: np.ndarray) -> int | None:
        distances = np.nan_to_num(np.hypot(*(self._channel_positions() - pos).T), nan=np.inf)
        return int(distances.argmin()) if distances.min() <= 4 else None

    def _channel_positions(self) -> np.ndarray:
        return self.to_pixels(self.current_scene.projection.flat(self.current_scene.space.channels))

    def _extent(self) -> np.ndarray:
        if self.current_scene.is_interval:
            return np.array([[-1.3, -1], [1.3, 1]])
        return 1.1 * self.current_scene.projection.places[:, :2]

    def _make_background(self) -> QImage:
        """Shade each point by the fraction of its image's pixels that are negative."""
        area, scene = self.area, self.current_scene
        cell = (area.width() * area.height() / SHADING_CELLS) ** 0.5
        columns, rows = (max(round(side / cell), 1) for side in (area.width(), area.height()))
        x, y = (np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows
        px = np.stack(np.meshgrid(x * area.width(), area.top() + y * area.height()), axis=-1)
        points = scene.projection.lifted(self.from_pixels(px.reshape(-1, 2)))
        fractions = scene.space.negative_share(points).reshape(rows, columns)
        opacity = SHADE_OPACITY * np.sqrt(np.minimum(fractions / FULL_SHADE, 1))
        if scene.is_interval:
            opacity *= np.abs(self.from_pixels(px)[..., 1]) < BAND
        return translucent(rgb(NEGATIVE), opacity)

    def _paint_under(self, painter: QPainter) -> None:
        if self.feasible is not None and len(self.feasible.vertices):
            self._paint_feasible(painter, self.feasible)
        elif self.exact:
            painter.setPen(pen(self.theme.accent))
            painter.setBrush(tint(self.theme.accent, 0.16))
            painter.drawPolygon(
                polygon(self.to_pixels(self.current_scene.projection.places[:, :2]))
            )
        self._paint_legend(painter)

    def _paint_feasible(self, painter: QPainter, feasible: Polytope) -> None:
        xy, edges = self.current_scene.projection.flat(feasible.vertices), feasible.edges
        if self.current_scene.is_interval:
            xy = np.vstack([xy + np.array([0, BAND]), xy - np.array([0, BAND])])
            edges = np.array([[0, 2], [1, 3]])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint(self.theme.accent, 0.16))
        outline = self.to_pixels(_convex_hull(xy))
        painter.drawPolygon(polygon(outline))
        solid = self.current_scene.projection.solid
        for start, end in xy[edges]:
            length = np.hypot(*end - start)
            if self.exact and not solid and length > 0.01:
                reach = (end - start) * (0.15 if self.current_scene.is_interval else 9) / length
                painter.setPen(pen(self.theme.accent, 1, 0.6))
                self._line(painter, start - reach, end + reach)
            painter.setPen(pen(self.theme.accent, *((0.8, 0.45) if solid else (1.3, 1))))
            self._line(painter, start, end)

    def _paint_legend(self, painter: QPainter) -> None:
        top = self.area.top() + 5
        self._dots(painter, [[10, top + 6]])
        self._label(painter, QRectF(19, top, 90, 12), Align.AlignVCenter, "channel")
        if self.exact or (self.feasible is not None and len(self.feasible.vertices)):
            painter.setPen(pen(self.theme.accent))
            painter.setBrush(tint(self.theme.accent, 0.16))
            painter.drawRect(QRectF(6, top + 16, 8, 8))
            self._label(painter, QRectF(19, top + 14, 90, 12), Align.AlignVCenter, "non-negative")
        bar = QRectF(self.area.right() - 52, top + 15, 46, 6)
        fade = QLinearGradient(bar.topLeft(), bar.topRight())
        for fraction in np.linspace(0, 1, 9):
            fade.setColorAt(fraction, tint(NEGATIVE, SHADE_OPACITY * fraction**0.5))
        painter.fillRect(bar, QColor(self.theme.background))
        painter.setPen(pen(self.theme.muted, 0.6))
        painter.setBrush(fade)
        painter.drawRect(bar)
        self._label(painter, bar.adjusted(-40, -16, 0, 0), Align.AlignRight, "below 0")
        for align, text in ((Align.AlignLeft, "0"), (Align.AlignRight, f"{FULL_SHADE:.0%}")):
            self._label(painter, bar.adjusted(0, 7, 0, 16), align, text)

    def _paint_over(self, painter: QPainter) -> None:
        px = self._channel_positions()
        self._dots(painter, px[np.isfinite(px).all(1)].tolist())

    def _cursors(self) -> Iterator[tuple[np.ndarray, str]]:
        if self.channel is not None:
            yield (
                self.current_scene.projection.flat(self.current_scene.space.channels[self.channel]),
                self.theme.foreground,
            )
        if self.previewed_xy is not None:
            yield self.previewed_xy, self.theme.accent

    def _dots(self, painter: QPainter, px: list[list[float]]) -> None:
        painter.setPen(pen(self.theme.background, 0.6, 0.7))
        painter.setBrush(QColor(self.theme.foreground))
        for x, y in px:
            painter.drawEllipse(QPointF(x, y), 2.5, 2.5)


def _convex_hull(xy: np.ndarray) -> np.ndarray:
    """Approximate the convex hull of points (k, 2) by the extreme one in 180 directions."""
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    farthest = (xy @ np.array([np.cos(angles), np.sin(angles)])).argmax(0)
    return xy[farthest[farthest != np.roll(farthest, 1)]]
