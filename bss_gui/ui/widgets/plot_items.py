"""Axis and curve items that the small plots share."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPainterPath, QPen, QTransform
from PySide6.QtWidgets import QGraphicsPathItem, QWidget

from bss_gui.core.formatting import format_number
from bss_gui.ui.widgets.paint import reports_errors

# Above this many points, a wide path is much slower to draw than its separate segments.
MANY_POINTS = 500


def band_path(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> QPainterPath:
    """Return the outline of the area between two curves."""
    return pg.arrayToQPath(np.r_[x, x[::-1]], np.r_[low, high[::-1]])


class Band(QGraphicsPathItem):
    """A shaded area between two curves."""

    def set_data(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: QColor) -> "Band":
        self.setPath(band_path(x, low, high))
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(colour)
        return self


class Axis(pg.AxisItem):
    paint = reports_errors(pg.AxisItem.paint)

    def invalidate(self) -> None:
        """Discard pyqtgraph's cached drawing of the axis."""
        self.picture = None
        self.update()


class CompactAxis(Axis):
    """An axis whose tick labels have at most four significant digits, and do not overlap."""

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        # Each tick needs at least the room of a line of text.
        min_spacing = abs(high - low) * QFontMetrics(self.label.font()).height() / max(size, 1)
        (spacing, ticks), *minor = super().tickValues(low, high, size) or [(1, [])]
        step = max(math.ceil(min_spacing / spacing), 1)
        major = spacing, [tick for tick in ticks if round(tick / spacing) % step == 0]
        return [major, *(level for level in minor if level[0] >= min_spacing)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [format_number(value if abs(value) > spacing / 1e3 else 0, 4) for value in values]


class Line(pg.PlotCurveItem):
    """A curve that keeps its line width on high-DPI screens and in exported images.

    Qt measures a cosmetic pen in device pixels, so the width is scaled here. One-pixel lines are
    left unscaled on the screen, because they draw much faster. `screen` is None in an export.
    """

    @reports_errors
    def paint(self, painter: QPainter, option: object, screen: QWidget | None = None) -> None:
        if self.xData is None or not len(self.xData):  # PySide crashes when drawing no points.
            return
        pen = QPen(self.opts["pen"])
        if (screen is None or pen.widthF() > 1) and (x_scale := self.sceneTransform().m11()):
            pen.setWidthF(pen.widthF() * abs(painter.deviceTransform().m11() / x_scale))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, self.opts["antialias"])
        self.stroke(painter, pen)

    def stroke(self, painter: QPainter, pen: QPen) -> None:
        x, y = self.getData()
        painter.setPen(pen)
        if len(x) < MANY_POINTS or pen.widthF() <= 1 or pen.style() != Qt.PenStyle.SolidLine:
            painter.drawPath(self.getPath())
            return
        ends = np.column_stack([x[:-1], y[:-1], x[1:], y[1:]])
        painter.drawLines([QLineF(*line) for line in ends[np.isfinite(ends).all(1)].tolist()])


class Dots(Line):
    """Draws points as wide as the pen. Unlike ScatterPlotItem, it exports sharply."""

    def stroke(self, painter: QPainter, pen: QPen) -> None:
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(pen)
        # Qt draws a point as a very short line, which unequal axis scales would turn into an oval.
        to_view = painter.worldTransform()
        painter.setWorldTransform(QTransform())
        painter.drawPoints(to_view.map(pg.functions.arrayToQPolygonF(*self.getData())))
        painter.setWorldTransform(to_view)

    def set_points(self, x: np.ndarray, y: np.ndarray, colour: str | QColor, size: float) -> None:
        self.setData(x, y, pen=pg.mkPen(colour, width=size), antialias=True)


class CursorLine(pg.InfiniteLine):
    """A vertical cursor line that is drawn on the screen but not in exported images."""

    @reports_errors
    def paint(self, painter: QPainter, option: object, screen: QWidget | None = None) -> None:
        if screen is not None:
            super().paint(painter, option, screen)
