"""The plot of one measure by group, with a point for each subject."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bss_gui.core.result import colour_of
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.paint import tint
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.text import caption
from bss_gui.workflow.batch.study import Study

NO_GROUP = "No group"
HALF_WIDTH = 0.22  # A group's points spread this far to either side. The groups are 1 apart.


class GroupPlot(QWidget):
    clicked = Signal(int)  # The index of the subject whose point was clicked.

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self._highlighted_subject = -1
        self.measure = ComboBox("The measure to plot", min_characters=12)
        self.measure.setMaxVisibleItems(20)
        self.figure = Figure("Measure by group")
        self.plot = self.figure.add_plot()
        self.points = pg.ScatterPlotItem(size=9)
        legend = caption("Boxes: median and quartiles", wrap=False)
        controls = row(self.measure, legend, grow=self.measure)
        self.setLayout(column(controls, self.figure, margin=4, grow=self.figure))
        self.show_study(study)
        self.measure.currentIndexChanged.connect(self._draw)
        self.figure.theme_changed.connect(self._draw)
        self.points.sigClicked.connect(self._pick)

    def show_study(self, study: Study) -> None:
        self._study, titles = study, list(study.measures)
        volumes = [title for title in titles if "Volume" in title]
        current = self.measure.currentText() or next(iter(volumes), "")
        self.measure.set_entries({title: title for title in titles}, current)
        self._draw()

    def highlight(self, subject: int) -> None:
        self._highlighted_subject = subject
        self._draw()

    def _draw(self) -> None:
        self.plot.clear()
        if (values := self._study.measures.get(self.measure.currentText())) is None:
            return
        groups = self._study.by_group(values)
        theme = self.figure.theme
        spots: list[dict[str, object]] = []
        thin, thick = pg.mkPen(theme.background, width=0.8), pg.mkPen(theme.foreground, width=2)
        for group_index, members in enumerate(groups.values()):
            colour = colour_of(group_index)
            lower, median, upper = np.quantile(values[members], [0.25, 0.5, 0.75])
            box = {"x": [group_index], "y0": [lower], "y1": [upper], "width": 2.4 * HALF_WIDTH}
            self.plot.addItem(
                pg.BarGraphItem(**box, brush=tint(colour, 0.15), pen=pg.mkPen(colour, width=1))
            )
            ends = group_index + 1.2 * HALF_WIDTH * np.array([-1, 1])
            self.plot.addItem(pg.PlotCurveItem(ends, [median] * 2, pen=pg.mkPen(colour, width=2.5)))
            offsets = np.linspace(-HALF_WIDTH, HALF_WIDTH, len(members) + 2)[1:-1]
            brush = pg.mkBrush(colour)
            for subject, x in zip(members.tolist(), group_index + offsets, strict=True):
                spot = {"pos": (x, values[subject]), "data": subject, "brush": brush, "pen": thin}
                is_highlighted = subject == self._highlighted_subject
                spots.append(spot | {"pen": thick, "size": 13} if is_highlighted else spot)
        self.points.setData(spots)
        self.plot.addItem(self.points)
        names = [f"{name or NO_GROUP} (n = {len(members)})" for name, members in groups.items()]
        self.plot.getAxis("bottom").setTicks([list(enumerate(names))])
        self.plot.setXRange(-0.6, len(groups) - 0.4, padding=0)

    def _pick(self, item: object, points: Any) -> None:
        self.clicked.emit(points[0].data())
