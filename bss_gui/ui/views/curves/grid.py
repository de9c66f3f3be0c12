"""One small plot for each curve, for when there are too many to tell apart in one."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter

from bss_gui.core.number_text import brief
from bss_gui.core.words import distinct_parts
from bss_gui.ui.views.curves.key import Curve
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.text import smaller

CELL_ASPECT = 1.6
MOST_SMOOTH_POINTS = 6000


class CurveGrid(Figure):
    """Each plot has its own height, and says the value at its peak."""

    chosen = Signal(int)  # The curve that was clicked.

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.curves: Sequence[Curve] = ()
        self.places = np.empty(0)
        self._cells = _Cells(self)
        self.addItem(self._cells)

    def show_curves(self, curves: Sequence[Curve], places: np.ndarray) -> None:
        self.curves, self.places = curves, places
        self._cells.update()

    def boxes(self) -> list[QRectF]:
        """Where each curve's plot lies, within the item that paints them."""
        count, size = len(self.curves), self._cells.size()
        ideal = math.sqrt(count * size.width() / max(size.height(), 1) / CELL_ASPECT)
        rows = math.ceil(count / max(round(ideal), 1)) or 1
        columns = math.ceil(count / rows) or 1
        width, height = size.width() / columns, size.height() / rows
        corners = (divmod(i, columns) for i in range(count))
        return [QRectF(x * width, y * height, width - 7, height - 4) for y, x in corners]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self._cells.mapFromScene(self.mapToScene(event.position().toPoint()))
        for i, box in enumerate(self.boxes()):
            if event.button() == Qt.MouseButton.LeftButton and box.contains(point):
                self.chosen.emit(i)


class _Cells(pg.GraphicsWidget):
    def __init__(self, grid: CurveGrid) -> None:
        super().__init__()
        self._grid = grid

    def paint(self, painter: QPainter, *_: object) -> None:
        grid, order = self._grid, np.argsort(self._grid.places, kind="stable")
        if not grid.curves:
            return
        across = (grid.places[order] - grid.places.min()) / (np.ptp(grid.places) or 1)
        smooth = len(order) * len(grid.curves) <= MOST_SMOOTH_POINTS
        painter.setFont(smaller(grid.font()))
        metrics, names = QFontMetrics(painter.font()), [curve.name for curve in grid.curves]
        boxes = grid.boxes()
        if max(map(metrics.horizontalAdvance, names)) > boxes[0].width() - 35:
            names = distinct_parts(names)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for curve, name, box in zip(grid.curves, names, boxes, strict=True):
            peak = brief(curve.values[np.abs(curve.values).argmax()], 3)
            room = int(box.width()) - metrics.horizontalAdvance(peak) - 4
            painter.setPen(QColor(grid.theme.ink))
            painter.drawText(box, metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room))
            painter.setPen(QColor(grid.theme.faint))
            painter.drawText(box, Qt.AlignmentFlag.AlignRight, peak)
            plot = box.adjusted(0, metrics.height(), 0, 0)
            self._paint_curve(painter, curve, across, order, plot, 1.5 if smooth else 1)

    def _paint_curve(
        self,
        painter: QPainter,
        curve: Curve,
        across: np.ndarray,
        order: np.ndarray,
        box: QRectF,
        width: float,
    ) -> None:
        rows = np.array([np.zeros(len(order)), curve.values, *(curve.band or ())])[:, order]
        x = box.left() + box.width() * across
        zero, y, *band = box.bottom() - box.height() * (rows - rows.min()) / (np.ptp(rows) or 1)
        painter.setPen(QColor(self._grid.theme.line))
        painter.drawLine(QPointF(x[0], zero[0]), QPointF(x[-1], zero[0]))
        if band:
            shade = QColor(curve.colour)
            shade.setAlpha(55)
            painter.fillPath(
                pg.arrayToQPath(np.r_[x, x[::-1]], np.r_[band[0], band[1][::-1]]), shade
            )
        painter.strokePath(
            pg.arrayToQPath(x, y), pg.mkPen(curve.colour, width=width, cosmetic=False)
        )
