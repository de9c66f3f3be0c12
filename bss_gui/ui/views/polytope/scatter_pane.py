"""The pixel scatter pane. Each point is a pixel, and pure pixels gather at the vertices."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from bss_gui.core.colour_maps import rgb
from bss_gui.ui.views.polytope.lasso import Lasso
from bss_gui.ui.views.polytope.pane import HANDLE_RADIUS, Align, Pane
from bss_gui.ui.views.polytope.scene import Scene, Target
from bss_gui.ui.widgets.paint import pen, polygon, tint, translucent

FEW_POINTS = 1500  # Up to this many points are drawn individually instead of as a density image.
# Outliers beyond this many simplex radii are left out of view, so that the simplex stays large.
WIDEST = 1.3
MOST_CELLS = 30_000
DIAMOND = np.array([[0, -6], [6, 0], [0, 6], [-6, 0]])


class ScatterPane(Pane):
    def __init__(self) -> None:
        super().__init__()
        self.probed: np.ndarray | None = None  # The channel values of the pixel under the cursor.
        self.targets: list[Target] = []
        self.trail: list[np.ndarray] = []  # The projected vertices of a lasso in progress.
        self.lasso: Lasso | None = None
        self._colours = np.zeros((3, 0))

    def title(self) -> tuple[str, str]:
        return f"{self.seen.noun.capitalize()}s", "pure ones lie at the corners"

    def points(self, mixing: np.ndarray) -> np.ndarray:
        return self.seen.space.corners(mixing)

    def moved(self, source: int, point: np.ndarray) -> np.ndarray:
        return self.seen.space.with_corner(self.seen.mixing, source, point)

    def show_scene(self, scene: Scene | None) -> None:
        if scene and not (self.shown and self.shown.result is scene.result):
            shares = np.nan_to_num(scene.space.scatter(scene.space.pixels)).clip(1e-3, 1) ** 2
            palette = np.array([rgb(colour) for colour in scene.result.colours])
            self._colours = (shares @ palette).T / shares.sum(1)
        super().show_scene(scene)

    def position_at(self, place: np.ndarray) -> int | None:
        """Return the flat index of the plotted pixel nearest to `pos`, or None if none is close."""
        offsets = self.place(self.seen.pixel_spots) - place
        distances = np.nan_to_num(np.hypot(*offsets.T), nan=np.inf)
        return int(self.seen.space.positions[distances.argmin()]) if distances.min() <= 8 else None

    def target_at(self, place: np.ndarray) -> Target | None:
        near = (item for item in self.targets if np.hypot(*self._place_of(item) - place) <= 7)
        return next(near, None)

    @property
    def _sparse(self) -> bool:
        return len(self.seen.pixel_spots) <= FEW_POINTS

    def _paint_points(self, painter: QPainter) -> None:
        places, colours = self.place(self.seen.pixel_spots), self._colours.T.astype(int).tolist()
        opacity = 0.35 + 0.55 * self.seen.pixel_weights
        if self.lasso is not None:
            opacity = np.where(self.lasso.caught, 1, 0.12)
        painter.setPen(Qt.PenStyle.NoPen)
        for i in np.flatnonzero(np.isfinite(places).all(1)):
            red, green, blue = colours[i]
            painter.setBrush(QColor(red, green, blue, int(255 * opacity[i])))
            painter.drawEllipse(QPointF(*places[i]), 2.2, 2.2)

    def _paint_handle(self, painter: QPainter, source: int, centre: QPointF) -> None:
        """Draw a ring in a sparse scatter, where a filled handle would hide the pure pixels."""
        if not self._sparse:
            super()._paint_handle(painter, source, centre)
            return
        painter.setPen(pen(self.seen.result.colours[source], 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawEllipse(centre, HANDLE_RADIUS, HANDLE_RADIUS)
        beside = QPointF(0, -19) if centre.y() > self.area.center().y() else QPointF(19, 0)
        self._paint_number(painter, source, centre + beside, self.theme.ink)

    def _place_of(self, target: Target) -> np.ndarray:
        return self.place(self.seen.spots_of(target.curve[:, None])[0])

    def _extent(self) -> np.ndarray:
        scene = self.seen
        corners, bright = scene.projection.places[:, :2], scene.pixel_weights[::7] > 0.5
        spots = np.vstack([corners, scene.pixel_spots[::7][bright]])
        return np.vstack(
            [corners, np.nanquantile(spots, [0.005, 0.995], axis=0).clip(-WIDEST, WIDEST)]
        )

    def _make_backdrop(self) -> QImage:
        area, spots = self.area, self.seen.pixel_spots
        if self._sparse:
            return translucent(np.zeros(3), np.zeros((1, 1)))
        size = np.array([area.width(), area.height()])
        cell = max((size.prod() / min(MOST_CELLS, 4_000 + 2 * len(spots))) ** 0.5, 1.25)
        columns, rows = counts = np.ceil(size / cell).astype(int)
        cells = (self.place(spots) - [0, area.top()]) * (counts / size)
        seen = np.flatnonzero(((cells >= 0) & (cells < counts)).all(1))
        flat = cells[seen].astype(int) @ [1, columns]
        colours, weights = self._colours[:, seen], self.seen.pixel_weights[seen]
        emphasis = np.ones(len(seen))
        if self.lasso is not None:
            outside = ~self.lasso.caught[seen]
            colours[:, outside], emphasis[outside] = rgb(self.theme.faint)[:, None], 0.35
        density, strength, *light = (
            _softened(np.bincount(flat, part * weights, rows * columns).reshape(rows, columns))
            for part in (1, emphasis, *colours)
        )
        filled = np.maximum(density, 1e-9)
        top = np.quantile(density[density > 0], 0.97) if len(seen) else 1
        opacity = np.minimum(np.log1p(5 * density) / np.log1p(5 * top), 1) * strength / filled
        return translucent(np.stack(light, axis=-1) / filled[..., None], opacity)

    def _paint_under(self, painter: QPainter) -> None:
        if not self.seen.is_interval:
            return
        for source, (x, y) in self.handles().items():
            painter.setPen(pen(self.seen.result.colours[source], 1.2, 0.8))
            painter.drawLine(QPointF(x, y), QPointF(x, self.area.top() + 4))
        self._label(painter, self.area, Align.AlignHCenter | Align.AlignTop, "↑ brighter")

    def _paint_over(self, painter: QPainter) -> None:
        if self._sparse:
            self._paint_points(painter)
        outline = self.trail
        if not outline and self.lasso and self.lasso.scene.projection is self.seen.projection:
            outline = list(self.lasso.outline)
        if outline:
            painter.setPen(pen(self.theme.accent, 1.4))
            painter.setBrush(tint(self.theme.accent, 0.08))
            painter.drawPolygon(polygon(self.place(np.array(outline))))
        for target in self.targets:
            if np.isfinite(place := self._place_of(target)).all():
                painter.setPen(pen(self.theme.ink, 1.2))
                painter.setBrush(QColor(target.colour))
                painter.drawPolygon(polygon(place + DIAMOND))

    def _marks(self) -> object:
        return len(self.trail), self.lasso, tuple(self.targets)

    def _cursors(self) -> Iterator[tuple[np.ndarray, str]]:
        if self.probed is not None:
            yield self.seen.spots_of(self.probed[:, None])[0], self.theme.ink


def _softened(cells: np.ndarray) -> np.ndarray:
    for _ in range(2):
        padded = np.pad(cells, ((1, 1), (0, 0)))
        cells = (0.7 * cells + 0.15 * (padded[2:] + padded[:-2])).T
    return cells
