"""Parts that small plots share."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPen, QTransform
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget

from bss_gui.core.number_text import brief

MANY_POINTS = 500  # A wide path of more is far slower to draw than its pieces.


def tighten(plot: pg.PlotItem, font: QFont) -> None:
    """Small type and short ticks, with room for two lines of text under the plot."""
    for side in ("left", "bottom"):
        axis = plot.getAxis(side)
        axis.setStyle(tickFont=font, tickLength=-3, maxTickLevel=1, hideOverlappingLabels=False)
        axis.label.setFont(font)
    plot.getAxis("bottom").setHeight(2 * QFontMetrics(font).height() + 4)


class BriefTicks(pg.AxisItem):
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [brief(value if abs(value) > spacing / 1e3 else 0, 4) for value in values]


class Line(pg.PlotCurveItem):
    """A curve that keeps its weight on dense screens and in saved pictures.

    Qt counts a pen's width in device pixels. A hairline stays one on the screen, for speed.
    """

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, screen: QWidget | None = None
    ) -> None:
        if self.xData is None or not len(self.xData):  # Drawing no points crashes PySide.
            return
        pen = QPen(self.opts["pen"])
        if (screen is None or pen.widthF() > 1) and (across := self.sceneTransform().m11()):
            pen.setWidthF(pen.widthF() * abs(painter.deviceTransform().m11() / across))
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
    """Points as wide as the pen. Unlike a scatter plot's, they stay sharp in saved pictures."""

    def stroke(self, painter: QPainter, pen: QPen) -> None:
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(pen)
        # Qt draws a point as a tiny line, which a stretched axis would make an oval.
        to_view = painter.worldTransform()
        painter.setWorldTransform(QTransform())
        painter.drawPoints(to_view.map(pg.functions.arrayToQPolygonF(*self.getData())))
        painter.setWorldTransform(to_view)


class CursorLine(pg.InfiniteLine):
    """An upright line that is on the screen but not in saved pictures."""

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, screen: QWidget | None = None
    ) -> None:
        if screen is not None:
            super().paint(painter, option, screen)
