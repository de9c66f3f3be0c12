"""What a curve looks like, and the key that names the curves above a plot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

Style = Literal["line", "dots", "area"]
MARK_WIDTH = 16
WIDEST_NAME = 210
MOST_LINES = 3


@dataclass(frozen=True, eq=False)
class Curve:
    """One value for each channel on show. An area is only its band."""

    name: str  # For the key, which leaves out a curve without one.
    colour: str
    values: np.ndarray
    style: Style = "line"
    band: tuple[np.ndarray, np.ndarray] | None = None


Entry = tuple[str, str, Style]  # Name, colour and style.


class Key(pg.GraphicsWidget):
    """Wraps to the width that there is, and draws names as plain text."""

    def __init__(self, font: QFont) -> None:
        super().__init__()
        self.entries: Sequence[Entry] = ()
        self._font, self._metrics, self._ink = font, QFontMetrics(font), "#000000"
        self.geometryChanged.connect(self._fit)

    def show_entries(self, entries: Sequence[Entry], ink: str) -> None:
        self.entries, self._ink = entries, ink
        self._fit()
        self.update()

    def index_at(self, scene_point: QPointF) -> int | None:
        point = self.mapFromScene(scene_point)
        boxes = (box.adjusted(-4, 0, 4, 0) for box, _ in self._placed())
        return next((i for i, box in enumerate(boxes) if box.contains(point)), None)

    def _fit(self) -> None:
        height = max((box.bottom() for box, _ in self._placed()), default=0)
        if height != self.maximumHeight():
            self.setFixedHeight(height)

    def _placed(self) -> Iterator[tuple[QRectF, Entry]]:
        x, line, height = 0, 0, self._metrics.height()
        for name, colour, style in self.entries:
            name = self._metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, WIDEST_NAME)
            width = MARK_WIDTH + self._metrics.horizontalAdvance(name)
            if x and x + width > self.width():
                x, line = 0, line + 1
            if line == MOST_LINES:
                return
            yield QRectF(x, line * height, width + 2, height), (name, colour, style)
            x += width + 10

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._font)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for box, (name, colour, style) in self._placed():
            middle = QPointF(box.left() + 6, box.center().y())
            width, height = {"line": (12, 2.5), "dots": (5, 5), "area": (10, 10)}[style]
            mark = QRectF(middle.x() - width / 2, middle.y() - height / 2, width, height)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour))
            painter.drawRoundedRect(mark, 2.5, 2.5)
            painter.setPen(QColor(self._ink))
            painter.drawText(box.adjusted(MARK_WIDTH, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, name)
