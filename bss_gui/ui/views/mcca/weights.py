"""A bar chart of one source's mixing weight in each channel."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QComboBox, QWidget

from bss_gui.core.formatting import strip_common_words
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.plot_parts import CompactAxis, use_compact_axes
from bss_gui.ui.widgets.controls import column, row, with_properties
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import escape_html, single_line_caption, smaller_font
from bss_gui.ui.widgets.theme import Role

MAX_NAME_WIDTH = 64  # In pixels.


class ChannelNameAxis(pg.AxisItem):
    """An axis of channel names, which are rotated if they do not fit side by side."""

    names: tuple[str, ...] = ()

    def show_names(self, names: list[str]) -> None:
        self.names = tuple(names)
        self.picture = None  # This discards pyqtgraph's cached drawing of the axis.
        widest = max(map(QFontMetrics(self.style["tickFont"]).horizontalAdvance, names))
        self.setHeight(min(max(widest, 10), MAX_NAME_WIDTH) + 8)
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        if not self.names:
            return
        painter.setFont(self.style["tickFont"])
        painter.setPen(self.textPen())
        metrics, size = painter.fontMetrics(), self.size()
        channel_width, line_height = size.width() / len(self.names), metrics.height()
        if max(map(metrics.horizontalAdvance, self.names)) < channel_width - 4:
            for i, name in enumerate(self.names):
                painter.drawText(
                    QRectF(i * channel_width, 0, channel_width, line_height),
                    Qt.AlignmentFlag.AlignCenter,
                    name,
                )
            return
        painter.rotate(-90)
        for i in range(
            0, len(self.names), int(np.ceil(0.75 * line_height / max(channel_width, 1e-3)))
        ):
            painter.drawText(
                QRectF(
                    -size.height(),
                    (i + 0.5) * channel_width - line_height / 2,
                    size.height() - 3,
                    line_height,
                ),
                Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                metrics.elidedText(self.names[i], Qt.TextElideMode.ElideMiddle, MAX_NAME_WIDTH + 2),
            )


class WeightsPage(QWidget):
    """Shows the weights of the source that was last selected, here or in the trace view."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.setBackgroundRole(Role.Base)
        self.setAutoFillBackground(True)
        self.figure, self._names = Figure("Weights on the channels"), ChannelNameAxis("bottom")
        self.plot = self.figure.add_plot(
            axisItems={"bottom": self._names, "left": CompactAxis("left")}
        )
        self.plot.setMouseEnabled(False, False)
        font = smaller_font(self.font())
        use_compact_axes(self.plot, font)
        self.bars = pg.BarGraphItem(x=[0], height=[0], width=0.7, pen=None)
        self.plot.addItem(self.bars)
        self.source = with_properties(QComboBox(), accessibleName="Source", font=font)
        self.source.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        hint = with_properties(single_line_caption("Its mixing weight in each channel"), font=font)
        footer = row(self.source, hint, grow=hint)
        footer.setContentsMargins(6, 0, 4, 2)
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
        self.source.clear()
        self.source.addItems(result.names)
        self.source.setCurrentIndex(source)
        data, weights = result.prepared, result.mixing[:, source]
        self.bars.setOpts(x=np.arange(len(weights)), height=weights, brush=result.colours[source])
        self._names.show_names(strip_common_words(data.channel_names))
        self.plot.setXRange(-0.5, len(weights) - 0.5, padding=0)
        self.plot.setYRange(min(weights.min(), 0), max(weights.max(), 0), padding=0.05)
        units = set(data.channel_units) - {""}
        title = f"Weight ({units.pop()})" if len(units) == 1 else "Weight"
        self.plot.setLabel("left", escape_html(title), color=self.figure.theme.muted)
