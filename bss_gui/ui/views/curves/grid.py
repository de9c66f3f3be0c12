"""A grid of small plots, one for each curve, for when a single plot would be too crowded."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter

from bss_gui.core.formatting import format_number, strip_common_words
from bss_gui.ui.views.curves.legend import Curve
from bss_gui.ui.widgets.paint import pen, reports_errors, tint
from bss_gui.ui.widgets.plot_items import band_path
from bss_gui.ui.widgets.plots import Figure

CELL_ASPECT = 1.6  # The preferred ratio of a plot's width to its height.
MAX_WIDE_LINE_POINTS = 6000  # Qt draws wide antialiased lines many times more slowly than thin.


class CurveGrid(Figure):
    """Each plot has its own vertical scale, and is labelled with its name and its peak value."""

    chosen = Signal(int)  # Emitted with the index of the curve that was clicked.

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.curves: Sequence[Curve] = ()
        self.positions = np.empty(0)
        self._cells = _Cells(self)
        self.addItem(self._cells)

    def show_curves(self, curves: Sequence[Curve], positions: np.ndarray) -> None:
        self.curves, self.positions = curves, positions
        self._cells.update()

    def boxes(self) -> list[QRectF]:
        """The rectangle of each plot, in the coordinates of the item that paints them."""
        count, size = len(self.curves), self._cells.size()
        ideal_columns = math.sqrt(count * size.width() / max(size.height(), 1) / CELL_ASPECT)
        rows = math.ceil(count / max(round(ideal_columns), 1)) or 1
        columns = math.ceil(count / rows) or 1
        width, height = size.width() / columns, size.height() / rows
        cells = (divmod(i, columns) for i in range(count))
        return [QRectF(x * width, y * height, width - 7, height - 4) for y, x in cells]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self._cells.mapFromScene(self.mapToScene(event.position().toPoint()))
        for i, box in enumerate(self.boxes()):
            if event.button() == Qt.MouseButton.LeftButton and box.contains(point):
                self.chosen.emit(i)


class _Cells(pg.GraphicsWidget):
    """Paints all the plots directly, which is much faster than one pyqtgraph plot for each."""

    def __init__(self, grid: CurveGrid) -> None:
        super().__init__()
        self._grid = grid

    @reports_errors
    def paint(self, painter: QPainter, *_: object) -> None:
        grid, order = self._grid, np.argsort(self._grid.positions, kind="stable")
        if not grid.curves:
            return
        x_fractions = (grid.positions[order] - grid.positions.min()) / (np.ptp(grid.positions) or 1)
        line_width = 1.5 if len(order) * len(grid.curves) <= MAX_WIDE_LINE_POINTS else 1
        painter.setFont(grid.small_font)
        metrics, names = QFontMetrics(painter.font()), [curve.name for curve in grid.curves]
        boxes = grid.boxes()
        if max(map(metrics.horizontalAdvance, names)) > boxes[0].width() - 35:
            names = strip_common_words(names)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for curve, name, box in zip(grid.curves, names, boxes, strict=True):
            peak = format_number(curve.values[np.abs(curve.values).argmax()], 3)
            name_width = int(box.width()) - metrics.horizontalAdvance(peak) - 4
            painter.setPen(QColor(grid.theme.foreground))
            elided = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, name_width)
            painter.drawText(box, elided)
            painter.setPen(QColor(grid.theme.muted))
            painter.drawText(box, Qt.AlignmentFlag.AlignRight, peak)
            area = box.adjusted(0, metrics.height(), 0, 0)
            lines = np.array([np.zeros(len(order)), curve.values, *(curve.band or ())])[:, order]
            heights = (lines - lines.min()) / (np.ptp(lines) or 1)
            x = area.left() + area.width() * x_fractions
            zero, y, *band = area.bottom() - area.height() * heights
            painter.strokePath(pg.arrayToQPath(x, zero), pen(grid.theme.line))
            if band:
                painter.fillPath(band_path(x, *band), tint(curve.colour, 0.22))
            painter.strokePath(pg.arrayToQPath(x, y), pen(curve.colour, line_width))
