"""Parts that small plots share."""

import pyqtgraph as pg
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget


def smaller(font: QFont) -> QFont:
    font = QFont(font)
    font.setPointSizeF(max(font.pointSizeF() - 1, 8))
    return font


def tighten(plot: pg.PlotItem, font: QFont) -> None:
    """Small type and short ticks, with room for two lines of text under the plot."""
    for side in ("left", "bottom"):
        axis = plot.getAxis(side)
        axis.setStyle(tickFont=font, tickLength=-3, maxTickLevel=1, hideOverlappingLabels=False)
        axis.label.setFont(font)
    plot.getAxis("bottom").setHeight(2 * QFontMetrics(font).height() + 4)


class CursorLine(pg.InfiniteLine):
    """An upright line that is on the screen but not in saved pictures."""

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, screen: QWidget | None = None
    ) -> None:
        if screen is not None:
            super().paint(painter, option, screen)
