"""Axis and curve items that the small plots share."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPen, QTransform
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget

from bss_gui.core.formatting import format_number

# Above this many points, a wide path is much slower to draw than its separate segments.
MANY_POINTS = 500


def use_compact_axes(plot: pg.PlotItem, font: QFont) -> None:
    """Give the axes a small font and short ticks, with room for two lines below the plot."""
    for side in ("left", "bottom"):
        axis = plot.getAxis(side)
        axis.setStyle(tickFont=font, tickLength=-3, maxTickLevel=1, hideOverlappingLabels=False)
        axis.label.setFont(font)
    plot.getAxis("bottom").setHeight(2 * QFontMetrics(font).height() + 4)


class CompactAxis(pg.AxisItem):
    """An axis whose tick labels have at most four significant digits."""

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [format_number(value if abs(value) > spacing / 1e3 else 0, 4) for value in values]


class Line(pg.PlotCurveItem):
    """A curve that keeps its line width on high-DPI screens and in exported images.

    Qt measures a cosmetic pen in device pixels, so the width is scaled here. One-pixel lines are
    left unscaled on the screen, because they draw much faster.
    """

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, screen: QWidget | None = None
    ) -> None:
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


class CursorLine(pg.InfiniteLine):
    """A vertical cursor line that is drawn on the screen but not in exported images."""

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, screen: QWidget | None = None
    ) -> None:
        if screen is not None:
            super().paint(painter, option, screen)
