"""Event markers."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QFont, QPainter

from bss_gui.core.dataset import Dataset
from bss_gui.ui.widgets.paint import pen, tint
from bss_gui.ui.widgets.theme import Theme

LONGEST_LABEL = 24
# With fewer pixels than this for each event, only tick marks are drawn above the traces.
CROWDED = 12
TICK = 5


class EventMarks(pg.GraphicsWidget):
    """A strip of event labels above the plot `box`, with lines and shading that extend across it."""

    def __init__(self, font: QFont, box: pg.ViewBox, theme: Theme) -> None:
        super().__init__()
        self._font, self._box, self._theme = font, box, theme
        self._labels: Sequence[str] = ()
        self.spans = np.zeros((0, 2))  # Each event's start and end, in samples.
        self._events: object = None

    def boundingRect(self) -> QRectF:
        traces = self.mapRectFromItem(self._box, self._box.rect())
        return traces.adjusted(0, -self.size().height(), 0, 0)

    def show_events(self, data: Dataset | None, theme: Theme) -> None:
        """Show the events of a recording. There are none without data or a sample rate."""
        self.prepareGeometryChange()
        self._theme = theme
        events = data.events if data and data.sample_rate else ()
        clock = data and (events, data.start_time, data.sample_rate)
        if clock != self._events:
            self._events, ordered = clock, sorted(events, key=lambda event: event.onset)
            self._labels = [event.label[:LONGEST_LABEL] for event in ordered]
            times = np.reshape([(e.onset, e.onset + e.duration) for e in ordered], (-1, 2))
            self.spans = (times - data.start_time) * (data.sample_rate or 1) if data else times
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        area, (first, last) = self.boundingRect(), self._box.viewRange()[0]
        shown = np.flatnonzero((self.spans[:, 1] >= first) & (self.spans[:, 0] <= last))
        shares = ((self.spans[shown] - first) / (last - first)).clip(0, 1)
        starts, stops = area.left() + area.width() * shares.T
        colour, line = self._theme.good, self.size().height()
        painter.setFont(self._font)
        if len(shown) * CROWDED > area.width():
            painter.setPen(pen(colour))
            for x in np.unique(starts.round()).tolist():
                painter.drawLine(QLineF(x, area.top() + line - TICK, x, area.top() + line))
            return
        free = area.left()
        for index, start, stop in zip(shown.tolist(), starts.tolist(), stops.tolist(), strict=True):
            painter.fillRect(
                QRectF(start, area.top(), stop - start, area.height()), tint(colour, 0.08)
            )
            painter.setPen(pen(colour, opacity=0.25))
            painter.drawLine(QLineF(start, area.top(), start, area.bottom()))
            end = start + 3 + painter.fontMetrics().horizontalAdvance(self._labels[index])
            if start >= free and end <= area.right():
                painter.setPen(pen(colour))
                painter.drawText(QPointF(start + 3, area.top() + line - 3), self._labels[index])
                free = end
