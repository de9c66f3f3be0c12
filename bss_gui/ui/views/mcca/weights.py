"""A bar chart of one source's mixing weight in each channel."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QComboBox, QWidget

from bss_gui.core.words import distinct_parts
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.plot_parts import BriefTicks, tighten
from bss_gui.ui.widgets.controls import column, configured, row
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import one_line, plain, smaller
from bss_gui.ui.widgets.theme import Role

LONGEST_NAME = 64  # In pixels.


class ChannelNameAxis(pg.AxisItem):
    """An axis of channel names, which are rotated if they do not fit side by side."""

    names: tuple[str, ...] = ()

    def show_names(self, names: list[str]) -> None:
        self.names, self.picture = tuple(names), None
        widest = max(map(QFontMetrics(self.style["tickFont"]).horizontalAdvance, names))
        self.setHeight(min(max(widest, 10), LONGEST_NAME) + 8)
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        if not self.names:
            return
        painter.setFont(self.style["tickFont"])
        painter.setPen(self.textPen())
        metrics, size = painter.fontMetrics(), self.size()
        pitch, line = size.width() / len(self.names), metrics.height()
        if max(map(metrics.horizontalAdvance, self.names)) < pitch - 4:
            for i, name in enumerate(self.names):
                painter.drawText(
                    QRectF(i * pitch, 0, pitch, line), Qt.AlignmentFlag.AlignCenter, name
                )
            return
        painter.rotate(-90)
        for i in range(0, len(self.names), int(np.ceil(0.75 * line / max(pitch, 1e-3)))):
            painter.drawText(
                QRectF(-size.height(), (i + 0.5) * pitch - line / 2, size.height() - 3, line),
                Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                metrics.elidedText(self.names[i], Qt.TextElideMode.ElideMiddle, LONGEST_NAME + 2),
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
            axisItems={"bottom": self._names, "left": BriefTicks("left")}
        )
        self.plot.setMouseEnabled(False, False)
        font = smaller(self.font())
        tighten(self.plot, font)
        self.bars = pg.BarGraphItem(x=[0], height=[0], width=0.7, pen=None)
        self.plot.addItem(self.bars)
        self.source = configured(QComboBox(), accessibleName="Source", font=font)
        self.source.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        hint = configured(one_line("How strongly it shows in each channel"), font=font)
        footer = row(self.source, hint, grow=hint)
        footer.setContentsMargins(6, 0, 4, 2)
        self.setLayout(column(self.figure, footer, grow=self.figure))
        self.source.activated.connect(lambda i: document.view.show_layer(f"source/{i}"))
        changes = document.run_changed, document.view.showing_changed, self.figure.restyled
        Refresher(self, self._redraw, *changes)

    def _redraw(self) -> None:
        result = self._document.result
        if result is None or result.mixing is None:
            return
        keys = [f"source/{i}" for i in range(len(result.names))]
        enlarged = self._document.view.showing.enlarged
        source = keys.index(enlarged) if enlarged in keys else 0
        self.source.clear()
        self.source.addItems(result.names)
        self.source.setCurrentIndex(source)
        data, weights = result.prepared, result.mixing[:, source]
        self.bars.setOpts(x=np.arange(len(weights)), height=weights, brush=result.colours[source])
        self._names.show_names(distinct_parts(data.channel_names))
        self.plot.setXRange(-0.5, len(weights) - 0.5, padding=0)
        self.plot.setYRange(min(weights.min(), 0), max(weights.max(), 0), padding=0.05)
        units = set(data.channel_units) - {""}
        title = f"Weight ({units.pop()})" if len(units) == 1 else "Weight"
        self.plot.setLabel("left", plain(title), color=self.figure.theme.faint)
