"""The description of a plotted curve, and the legend that names the curves above a plot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from bss_gui.ui.widgets.paint import reports_errors

Style = Literal["line", "dots", "area"]
SYMBOL_WIDTH, MAX_NAME_WIDTH = 16, 210  # Pixels.
MAX_ROWS = 3  # Further entries are left out, so that the legend leaves room for the plot.


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve with one value for each plotted channel.

    `band` is a shaded range given by its lower and upper edges. The style "area" draws only that.
    """

    name: str  # A curve with an empty name has no entry in the legend.
    colour: str
    values: np.ndarray
    style: Style = "line"
    band: tuple[np.ndarray, np.ndarray] | None = None


Entry = tuple[str, str, Style]  # Name, colour and style.


class Legend(pg.GraphicsWidget):
    """Unlike pyqtgraph's legend, this wraps to the plot's width and never reads names as HTML."""

    def __init__(self, font: QFont) -> None:
        super().__init__()
        self.entries: Sequence[Entry] = ()
        self._font = font
        self._metrics = QFontMetrics(font)
        self._text_colour = "#000000"
        self.geometryChanged.connect(self._update_height)

    def show_entries(self, entries: Sequence[Entry], text_colour: str) -> None:
        self.entries, self._text_colour = entries, text_colour
        self._update_height()
        self.update()

    def index_at(self, scene_point: QPointF) -> int | None:
        point = self.mapFromScene(scene_point)
        boxes = (box.adjusted(-4, 0, 4, 0) for box, _ in self._layout_entries())
        return next((i for i, box in enumerate(boxes) if box.contains(point)), None)

    def _update_height(self) -> None:
        height = max((box.bottom() for box, _ in self._layout_entries()), default=0)
        if height != self.maximumHeight():
            self.setFixedHeight(height)

    def _layout_entries(self) -> Iterator[tuple[QRectF, Entry]]:
        """Yield the rectangle of each entry that fits, and the entry with its name shortened."""
        x, row, height = 0, 0, self._metrics.height()
        for name, colour, style in self.entries:
            name = self._metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, MAX_NAME_WIDTH)
            width = SYMBOL_WIDTH + self._metrics.horizontalAdvance(name)
            if x and x + width > self.width():
                x, row = 0, row + 1
            if row == MAX_ROWS:
                return
            yield QRectF(x, row * height, width + 2, height), (name, colour, style)
            x += width + 10

    @reports_errors
    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._font)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for box, (name, colour, style) in self._layout_entries():
            middle = QPointF(box.left() + 6, box.center().y())
            width, height = {"line": (12, 2.5), "dots": (5, 5), "area": (10, 10)}[style]
            symbol = QRectF(middle.x() - width / 2, middle.y() - height / 2, width, height)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour))
            painter.drawRoundedRect(symbol, 2.5, 2.5)
            painter.setPen(QColor(self._text_colour))
            painter.drawText(box.translated(SYMBOL_WIDTH, 0), Qt.AlignmentFlag.AlignVCenter, name)
