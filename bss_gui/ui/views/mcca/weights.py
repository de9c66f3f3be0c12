"""A bar chart of one source's mixing weight in each channel."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QWidget

from bss_gui.core.formatting import strip_common_words
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import use_plot_style
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.layout import FOOTER_MARGINS, column, row
from bss_gui.ui.widgets.paint import reports_errors
from bss_gui.ui.widgets.plot_items import Axis
from bss_gui.ui.widgets.plots import Figure, label_axes
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import ElidedCaption

MAX_NAME_WIDTH = 64  # In pixels.


class ChannelNameAxis(Axis):
    """An axis of channel names, which are rotated if they do not fit side by side."""

    names: tuple[str, ...] = ()

    def show_names(self, names: list[str]) -> None:
        self.names = tuple(names)
        widest = max(map(QFontMetrics(self.style["tickFont"]).horizontalAdvance, names))
        self.setHeight(min(max(widest, 10), MAX_NAME_WIDTH) + 8)
        self.update()

    @reports_errors
    def paint(self, painter: QPainter, *_: object) -> None:
        if not self.names:
            return
        painter.setFont(self.style["tickFont"])
        painter.setPen(self.textPen())
        metrics, size = painter.fontMetrics(), self.size()
        channel_width, line_height = size.width() / len(self.names), metrics.height()
        if max(map(metrics.horizontalAdvance, self.names)) < channel_width - 4:
            for i, name in enumerate(self.names):
                box = QRectF(i * channel_width, 0, channel_width, line_height)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)
            return
        painter.rotate(-90)
        step = math.ceil(0.75 * line_height / max(channel_width, 1e-3))
        for i in range(0, len(self.names), step):
            top = (i + 0.5) * channel_width - line_height / 2
            box = QRectF(-size.height(), top, size.height() - 3, line_height)
            elide_mode = Qt.TextElideMode.ElideMiddle
            name = metrics.elidedText(self.names[i], elide_mode, MAX_NAME_WIDTH + 2)
            painter.drawText(box, Qt.AlignmentFlag.AlignRight, name)


class WeightsPage(QWidget):
    """Shows the weights of the source that was last selected, here or in the trace view."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        use_plot_style(self)
        self.figure, self._names = Figure("Weights on the channels"), ChannelNameAxis("bottom")
        self.plot = self.figure.add_plot(bottom=self._names)
        self.bars = pg.BarGraphItem(x=[0], height=[0], width=0.7, pen=None)
        self.plot.addItem(self.bars)
        self.source, hint = ComboBox("Source"), ElidedCaption("Its mixing weight in each channel")
        footer = row(self.source, hint, margin=FOOTER_MARGINS, grow=hint)
        self.setLayout(column(self.figure, footer, grow=self.figure))
        self.source.activated.connect(lambda i: document.view.show_layer(f"source/{i}"))
        changes = document.run_changed, document.view.display_changed, self.figure.theme_changed
        Refresher(self, self._redraw, *changes)

    def _redraw(self) -> None:
        result = self._document.result
        if result is None or result.mixing is None:
            return
        keys = [f"source/{i}" for i in range(len(result.names))]
        enlarged = self._document.view.display_options.enlarged
        source = keys.index(enlarged) if enlarged in keys else 0
        self.source.set_entries(result.names, source)
        data, weights = result.prepared, result.mixing[:, source]
        self.bars.setOpts(x=np.arange(len(weights)), height=weights, brush=result.colours[source])
        self._names.show_names(strip_common_words(data.channel_names))
        self.plot.setXRange(-0.5, len(weights) - 0.5, padding=0)
        self.plot.setYRange(min(weights.min(), 0), max(weights.max(), 0), padding=0.05)
        units = set(data.channel_units) - {""}
        label_axes(self.plot, y=f"Weight ({units.pop()})" if len(units) == 1 else "Weight")
