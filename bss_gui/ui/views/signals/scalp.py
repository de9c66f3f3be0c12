"""Draws the scalp map of a source: its weights on the electrodes, seen from above the head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPainterPath

from bss_gui.core.colour_maps import rgb
from bss_gui.core.electrodes import montage_of
from bss_gui.core.result import Result
from bss_gui.ui.widgets.paint import as_image, pen, polygon, tint
from bss_gui.ui.widgets.theme import Theme
from bss_gui.workflow.cleaning import channel_weights

LEGEND = "Each map shows the head from above. Red and blue are opposite polarities."
RESOLUTION = 96  # The width and height of a map's image, in pixels.
# The colour map from the most negative weight to the most positive. Both themes use it.
_COLOURS = np.array(
    [rgb(colour) for colour in ("#1f5fa8", "#8fbfdc", "#f7f7f7", "#f2a07f", "#b2182b")]
)
_ELECTRODE_COLOUR = "#202020"
# The map ends at the level of the nasion. Electrodes on the face would shrink the scalp in it.
_MAX_RADIUS = 1.26
_MARGIN = 1.2  # The room for the nose and ears, relative to the radius of the map.
_MIN_SIDE_FOR_ELECTRODES = 72  # In pixels. In a smaller map, the dots would hide the colours.
_NOSE = np.array([(-0.17, -0.985), (0, -1.18), (0.17, -0.985)])


@dataclass(frozen=True, eq=False)
class ScalpMap:
    """An image of the square around the unit circle, and the electrodes' points (n, 2) in it."""

    image: QImage
    points: np.ndarray

    def paint(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        side = min(area.width(), area.height())
        radius, centre = side / 2 / _MARGIN, np.array([area.center().x(), area.center().y()])
        disc = QRectF(centre[0] - radius, centre[1] - radius, 2 * radius, 2 * radius)
        head = QPainterPath()
        head.addEllipse(disc)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setPen(pen(theme.muted, 1.2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawPolyline(polygon(centre + radius * _NOSE))
        for ear_offset in (-radius, radius):
            painter.drawEllipse(area.center() + QPointF(ear_offset, 0), 0.1 * radius, 0.2 * radius)
        painter.save()
        painter.setClipPath(head, Qt.ClipOperation.IntersectClip)
        painter.drawImage(disc, self.image)
        painter.restore()
        painter.drawPath(head)
        if side >= _MIN_SIDE_FOR_ELECTRODES:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(tint(_ELECTRODE_COLOUR, 0.6))
            for point in centre + radius * self.points * [1, -1]:
                painter.drawEllipse(QPointF(*point), 1, 1)
        painter.restore()


def scalp_maps(result: Result) -> Sequence[ScalpMap]:
    """A map for each source, or none if the model is nonlinear or the positions are unknown."""
    montage = montage_of(result.prepared)
    if montage is None or result.mixing is None:
        return ()
    radii = np.linalg.norm(montage.points, axis=1)
    map_radius = 1.05 * radii[radii <= _MAX_RADIUS].max(initial=1)
    rows, columns = (np.indices((RESOLUTION, RESOLUTION)).reshape(2, -1) + 0.5) * 2 / RESOLUTION - 1
    weights = channel_weights(result, range(len(result.names)))[montage.channels]
    weights = weights / np.abs(weights).max(axis=0).clip(np.finfo(float).tiny)
    maps = montage.interpolation(map_radius * np.column_stack([columns, -rows])) @ weights
    return [
        ScalpMap(_weights_to_image(values), montage.points[radii <= map_radius] / map_radius)
        for values in maps.T
    ]


def _weights_to_image(values: np.ndarray) -> QImage:
    stops = np.linspace(-1, 1, len(_COLOURS))
    colours = np.column_stack([np.interp(values, stops, levels) for levels in _COLOURS.T])
    return as_image(colours.reshape(RESOLUTION, RESOLUTION, 3))
