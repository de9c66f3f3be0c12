"""Curves over the channels, with the channel on show marked. A click or drag shows another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QGraphicsPathItem

from bss_gui.core.dataset import Dataset
from bss_gui.core.words import distinct_parts
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.axis import ChannelTicks
from bss_gui.ui.views.curves.key import Curve, Entry, Key
from bss_gui.ui.views.plot_parts import BriefTicks, CursorLine, Dots, Line, tighten
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import plain, smaller
from bss_gui.workflow.measure.curves import channel_positions

MOST_FULL_NAMES = 12
FADED = 0.12
MOST_DOTS = 80  # More would merge into a thick line, so they become a thin one.
MOST_SMOOTH_POINTS = 1500  # Wide, smoothed lines draw many times slower.


class CurveFigure(Figure):
    def __init__(self, name: str, document: Document) -> None:
        super().__init__(name)
        self._document = document
        self.curves: Sequence[Curve] = ()
        self._drawn: list[tuple[Any, Curve]] = []
        self._places = np.empty(0)
        self._described: tuple[object, ...] = ()
        font = smaller(self.font())
        self.key, self._ticks = Key(font), ChannelTicks(font)
        self.ci.setSpacing(3)
        self.addItem(self.key, 0, 0)
        axes = {"bottom": self._ticks, "left": BriefTicks("left")}
        self.plot = self.add_plot(1, 0, axisItems=axes)
        self.plot.setMouseEnabled(False, False)
        self.plot.disableAutoRange()
        tighten(self.plot, font)
        self._zero = pg.InfiniteLine(0, angle=0)
        self.marker = CursorLine()
        for line in (self._zero, self.marker):
            self.plot.addItem(line)
        self._pools: dict[Callable[[], Any], list[Any]] = {
            kind: [] for kind in (QGraphicsPathItem, Line, Dots)
        }
        Refresher(self, self._mark, document.view.channel_changed)

    def show_curves(
        self,
        curves: Sequence[Curve],
        y: str,
        channels: Sequence[int] | None = None,
        more_entries: Sequence[Entry] = (),
    ) -> None:
        """Draw curves that have a value for each of `channels`, or else for all that are loaded."""
        data = self._document.data
        assert data is not None
        self.curves, self._drawn = curves, []
        self._describe(data, y)
        x = self._places if channels is None else self._places[list(channels)]
        order = np.argsort(x, kind="stable")
        self._draw_bands(x[order], order)
        self._draw_lines(x[order], order)
        self._fit_heights()
        named = [curve for curve in curves if curve.name]
        names = [curve.name for curve in named]
        names = distinct_parts(names) if len(names) > MOST_FULL_NAMES else names
        entries = [(name, c.colour, c.style) for name, c in zip(names, named, strict=True)]
        self.key.show_entries([*entries, *more_entries], self.theme.ink)
        self._zero.setPen(self.theme.line)
        self.marker.setPen(self.theme.faint, style=Qt.PenStyle.DotLine)
        self._mark()

    def _describe(self, data: Dataset, y: str) -> None:
        wanted = (data.axis, data.channel_names, y, self.theme)
        if wanted == self._described:
            return
        self._described, self._places = wanted, channel_positions(data)
        x = self._ticks.describe(data)
        for side, text in (("bottom", x), ("left", y)):
            self.plot.setLabel(side, plain(text), color=self.theme.faint)
        self.plot.showLabel("bottom", bool(x))
        low, high = self._places.min(), self._places.max()
        margin = 0.025 * (high - low) if data.axis and high > low else 0.5
        self.plot.setXRange(low - margin, high + margin, padding=0)

    def _items(self, kind: Callable[[], Any], curves: list[Curve]) -> list[tuple[Any, Curve]]:
        """Items are kept and reused, since making them costs more than drawing them."""
        pool = self._pools[kind]
        while len(pool) < len(curves):
            pool.append(kind())
            pool[-1].setZValue(1 + list(self._pools).index(kind))
            self.plot.vb.addItem(pool[-1], ignoreBounds=True)
        for i, item in enumerate(pool):
            item.setVisible(i < len(curves))
            item.setOpacity(1)
        pairs = list(zip(pool, curves, strict=False))
        self._drawn += pairs
        return pairs

    def _draw_bands(self, x: np.ndarray, order: np.ndarray) -> None:
        for item, curve in self._items(QGraphicsPathItem, [c for c in self.curves if c.band]):
            assert curve.band is not None
            low, high = curve.band
            colour = QColor(curve.colour)
            colour.setAlpha(190 if curve.style == "area" else 55)
            item.setPath(pg.arrayToQPath(np.r_[x, x[::-1]], np.r_[low[order], high[order][::-1]]))
            item.setPen(pg.mkPen(None))
            item.setBrush(colour)

    def _draw_lines(self, x: np.ndarray, order: np.ndarray) -> None:
        dotted = [c for c in self.curves if c.style == "dots" and len(x) <= MOST_DOTS]
        lines = [c for c in self.curves if c.style != "area" and c not in dotted]
        smooth = len(lines) * len(x) <= MOST_SMOOTH_POINTS
        for item, curve in self._items(Line, lines):
            pen = pg.mkPen(curve.colour, width=1.8 if smooth and curve.style == "line" else 1)
            if curve.style == "dots":
                pen.setStyle(Qt.PenStyle.DotLine)
            item.setData(x, curve.values[order], pen=pen, connect="finite", antialias=True)
        size = 6 if len(x) <= 16 else 4.5 if len(x) <= 40 else 3.5
        for item, curve in self._items(Dots, dotted):
            y = curve.values[order]
            known = np.isfinite(y)
            item.setData(x[known], y[known], pen=pg.mkPen(curve.colour, width=size), antialias=True)

    def _fit_heights(self) -> None:
        drawn = [part for curve in self.curves for part in (curve.values, *(curve.band or ()))]
        values = np.concatenate([[0.0], *drawn])
        values = values[np.isfinite(values)]
        low, high = values.min(), values.max()
        self.plot.setYRange(low, high if high > low else 1, padding=0.04)

    def _mark(self) -> None:
        if self._document.view.channel < len(self._places):
            self.marker.setValue(self._places[self._document.view.channel])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        entry = self.key.index_at(point)
        self._pick_out(entry)
        if event.buttons() & Qt.MouseButton.LeftButton and entry is None and len(self._places):
            x = self.plot.vb.mapSceneToView(point).x()
            self._document.view.set_channel(int(np.abs(self._places - x).argmin()))

    def leaveEvent(self, event: QEvent) -> None:
        self._pick_out(None)

    def _pick_out(self, entry: int | None) -> None:
        """Fade all but one curve of the key and the unnamed ones in its colour."""
        named = [curve for curve in self.curves if curve.name]
        chosen = named[entry] if entry is not None and entry < len(named) else None
        for item, curve in self._drawn:
            kept = (
                not chosen or curve is chosen or (not curve.name and curve.colour == chosen.colour)
            )
            item.setOpacity(1 if kept else FADED)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
        if event.key() in steps:
            self._document.view.set_channel(self._document.view.channel + steps[event.key()])
        else:
            event.ignore()
