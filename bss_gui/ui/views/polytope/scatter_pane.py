"""The pixel scatter pane. Each point is a pixel, and pure pixels gather at the vertices."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from bss_gui.core.colour_maps import rgb
from bss_gui.ui.views.polytope.pane import HANDLE_RADIUS, Align, Pane
from bss_gui.ui.views.polytope.scene import Lasso, PinTarget, Scene
from bss_gui.ui.widgets.paint import pen, polygon, tint, translucent

# Up to this many points are drawn individually instead of as a density image.
MAX_INDIVIDUAL_POINTS = 1500
# Outliers beyond this many simplex radii are left out of view, so that the simplex stays large.
MAX_EXTENT = 1.3
MAX_DENSITY_CELLS = 30_000
DIAMOND = np.array([[0, -6], [6, 0], [0, 6], [-6, 0]])  # The marker of a pin target, in pixels.


class ScatterPane(Pane):
    def __init__(self) -> None:
        super().__init__()
        self.cursor_values: np.ndarray | None = None  # The channel values at the image's cursor.
        self.targets: list[PinTarget] = []
        self.lasso_points: list[np.ndarray] = []  # The projected vertices of a lasso in progress.
        self.lasso: Lasso | None = None
        self._colours = np.zeros((3, 0))  # The RGB colour of each plotted pixel.
        self._density: QImage | None = None

    def invalidate(self) -> None:
        self._density = None
        super().invalidate()

    def title(self) -> tuple[str, str]:
        return f"{self.current_scene.point_noun.capitalize()}s", "pure ones lie at the corners"

    def vertices(self, mixing: np.ndarray) -> np.ndarray:
        return self.current_scene.space.corners(mixing)

    def mixing_with_vertex(self, source: int, point: np.ndarray) -> np.ndarray:
        return self.current_scene.space.with_corner(self.current_scene.mixing, source, point)

    def show_scene(self, scene: Scene | None) -> None:
        if scene and not (self.loaded_scene and self.loaded_scene.result is scene.result):
            # A pixel mixes the sources' colours. Squaring its abundances favours the largest.
            shares = np.nan_to_num(scene.space.scatter(scene.space.pixels)).clip(1e-3, 1) ** 2
            palette = np.array([rgb(colour) for colour in scene.result.colours])
            self._colours = (shares @ palette).T / shares.sum(1)
        super().show_scene(scene)

    def position_at(self, pos: np.ndarray) -> int | None:
        """Return the flat index of the plotted pixel nearest to `pos`, or None if none is close."""
        offsets = self.to_pixels(self.current_scene.pixel_xy) - pos
        distances = np.nan_to_num(np.hypot(*offsets.T), nan=np.inf)
        nearest = distances.argmin()
        return int(self.current_scene.space.positions[nearest]) if distances[nearest] <= 8 else None

    def target_at(self, pos: np.ndarray) -> PinTarget | None:
        nearby = (t for t in self.targets if np.hypot(*self._target_position(t) - pos) <= 7)
        return next(nearby, None)

    @property
    def _is_sparse(self) -> bool:
        return len(self.current_scene.pixel_xy) <= MAX_INDIVIDUAL_POINTS

    def _paint_points(self, painter: QPainter) -> None:
        px = self.to_pixels(self.current_scene.pixel_xy)
        colours = self._colours.T.astype(int).tolist()
        opacity = 0.35 + 0.55 * self.current_scene.pixel_weights
        if self.lasso is not None:
            opacity = np.where(self.lasso.selected, 1, 0.12)
        painter.setPen(Qt.PenStyle.NoPen)
        for i in np.flatnonzero(np.isfinite(px).all(1)):
            red, green, blue = colours[i]
            painter.setBrush(QColor(red, green, blue, int(255 * opacity[i])))
            painter.drawEllipse(QPointF(*px[i]), 2.2, 2.2)

    def _paint_handle(self, painter: QPainter, source: int, centre: QPointF) -> None:
        """Draw a ring in a sparse scatter, where a filled handle would hide the pure pixels."""
        if not self._is_sparse:
            super()._paint_handle(painter, source, centre)
            return
        painter.setPen(pen(self.current_scene.result.colours[source], 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawEllipse(centre, HANDLE_RADIUS, HANDLE_RADIUS)
        label_offset = QPointF(0, -19) if centre.y() > self.area.center().y() else QPointF(19, 0)
        self._paint_number(painter, source, centre + label_offset, self.theme.foreground)

    def _target_position(self, target: PinTarget) -> np.ndarray:
        return self.to_pixels(self.current_scene.project_samples(target.curve[:, None])[0])

    def _extent(self) -> np.ndarray:
        scene = self.current_scene
        corners, bright = scene.projection.corner_positions[:, :2], scene.pixel_weights[::7] > 0.5
        xy = np.vstack([corners, scene.pixel_xy[::7][bright]])
        limits = np.nanquantile(xy, [0.005, 0.995], axis=0)
        return np.vstack([corners, limits.clip(-MAX_EXTENT, MAX_EXTENT)])

    def _density_image(self) -> QImage:
        """Bin the pixels into an image with their mean colour, and log density as opacity."""
        area, xy = self.area, self.current_scene.pixel_xy
        size = np.array([area.width(), area.height()])
        cell_size = max((size.prod() / min(MAX_DENSITY_CELLS, 4_000 + 2 * len(xy))) ** 0.5, 1.25)
        columns, rows = counts = np.ceil(size / cell_size).astype(int)
        cells = (self.to_pixels(xy) - [0, area.top()]) * (counts / size)
        visible = np.flatnonzero(((cells >= 0) & (cells < counts)).all(1))
        cell_indices = cells[visible].astype(int) @ [1, columns]
        colours, weights = self._colours[:, visible], self.current_scene.pixel_weights[visible]
        emphasis = np.ones(len(visible))
        if self.lasso is not None:
            outside = ~self.lasso.selected[visible]
            colours[:, outside], emphasis[outside] = rgb(self.theme.muted)[:, None], 0.35
        sums = (
            np.bincount(cell_indices, x * weights, rows * columns) for x in (1, emphasis, *colours)
        )
        density, emphasis_sum, *colour_sums = (
            _blur(total.reshape(rows, columns)) for total in sums
        )
        safe_density = np.maximum(density, 1e-9)
        saturation_density = np.quantile(density[density > 0], 0.97) if len(visible) else 1
        opacity = np.minimum(np.log1p(5 * density) / np.log1p(5 * saturation_density), 1)
        opacity *= emphasis_sum / safe_density
        return translucent(np.stack(colour_sums, axis=-1) / safe_density[..., None], opacity)

    def _paint_background(self, painter: QPainter) -> None:
        if not self._is_sparse:
            self._density = self._density_image() if self._density is None else self._density
            painter.drawImage(self.area, self._density)
        if not self.current_scene.has_two_sources:
            return
        for source, (x, y) in self.handles().items():
            painter.setPen(pen(self.current_scene.result.colours[source], 1.2, 0.8))
            painter.drawLine(QPointF(x, y), QPointF(x, self.area.top() + 4))
        self._paint_label(painter, self.area, Align.AlignHCenter | Align.AlignTop, "↑ brighter")

    def _paint_overlay(self, painter: QPainter) -> None:
        if self._is_sparse:
            self._paint_points(painter)
        outline, lasso = self.lasso_points, self.lasso
        if not outline and lasso and lasso.scene.projection is self.current_scene.projection:
            outline = list(lasso.outline)
        if outline:
            painter.setPen(pen(self.theme.accent, 1.4))
            painter.setBrush(tint(self.theme.accent, 0.08))
            painter.drawPolygon(polygon(self.to_pixels(np.array(outline))))
        for target in self.targets:
            if np.isfinite(pos := self._target_position(target)).all():
                painter.setPen(pen(self.theme.foreground, 1.2))
                painter.setBrush(QColor(target.colour))
                painter.drawPolygon(polygon(pos + DIAMOND))

    def _overlay_state(self) -> object:
        return len(self.lasso_points), self.lasso, tuple(self.targets)

    def _cursors(self) -> Iterator[tuple[np.ndarray, str]]:
        if self.cursor_values is not None:
            (xy,) = self.current_scene.project_samples(self.cursor_values[:, None])
            yield xy, self.theme.foreground


def _blur(cells: np.ndarray) -> np.ndarray:
    for _ in range(2):  # The transpose makes the second pass run along the other axis.
        padded = np.pad(cells, ((1, 1), (0, 0)))
        cells = (0.7 * cells + 0.15 * (padded[2:] + padded[:-2])).T
    return cells
