"""The plots of each source's curves across the subjects of a study."""

import math
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from bss_gui.core.formatting import strip_common_words
from bss_gui.ui.widgets.paint import tint
from bss_gui.ui.widgets.plot_items import Band, Line
from bss_gui.ui.widgets.plots import Figure, label_axes
from bss_gui.ui.widgets.text import escape_html
from bss_gui.workflow.batch.curves import StudyCurves
from bss_gui.workflow.batch.study import OUTLIER_COLOUR, Study

MAX_COLUMNS, MAX_PLOTS = 6, 12
MAX_NAMED_CHANNELS = 6  # With more channels than this, the ticks show numbers instead of names.
MAX_LABEL_LENGTH = 7


class StudyFigure(Figure):
    """One plot for each source, with every subject's curve, their mean and their spread."""

    clicked = Signal(int)  # The index of the subject whose curve is nearest.

    def __init__(self, study: Study, curves: StudyCurves) -> None:
        super().__init__("Curves across subjects")
        assert study.typical is not None
        self._curves, self._colours = curves, study.typical.colours
        self._is_excluded = ~study.included
        self._highlighted_subject = -1
        names = study.typical.names[:MAX_PLOTS]
        has_named_ticks = 0 < len(curves.x_names) <= MAX_NAMED_CHANNELS
        rows = math.ceil(len(names) / MAX_COLUMNS)
        columns = math.ceil(len(names) / rows)
        self.plots: list[pg.PlotItem] = []
        self._highlights: list[Line] = []
        for i, name in enumerate(names):
            plot = self.add_plot(*divmod(i, columns))
            x_label = "" if has_named_ticks else curves.x_label
            label_axes(plot, x_label, "" if i % columns else "Peak = 1")
            plot.setTitle(escape_html(name))
            if has_named_ticks:
                labels = (_abbreviate(name) for name in strip_common_words(curves.x_names))
                ticks = zip(curves.x, labels, strict=True)
                plot.getAxis("bottom").setTicks([list(ticks)])
            self.plots.append(plot)
        self._draw()
        self.theme_changed.connect(self._draw)
        self.scene().sigMouseClicked.connect(self._pick)

    def highlight(self, subject: int) -> None:
        self._highlighted_subject = subject
        is_subject = np.arange(len(self._curves.values)) == subject
        for i, line in enumerate(self._highlights):
            line.setData(*self._curves.joined(is_subject, i), connect="finite")

    def _draw(self) -> None:
        curves, theme = self._curves, self.theme
        line = partial(Line, connect="finite", antialias=True)
        self._highlights = []
        # The margin keeps the first and last tick labels in view.
        margin = 0.4 if curves.x_names else 0
        x_range = curves.x[0] - margin, curves.x[-1] + margin
        for i, (plot, colour) in enumerate(zip(self.plots, self._colours, strict=False)):
            plot.clear()
            plot.titleLabel.setText(plot.titleLabel.text, color=theme.foreground, size="10pt")
            dashes = pg.mkPen(OUTLIER_COLOUR, style=Qt.PenStyle.DashLine)
            self._highlights.append(line(pen=pg.mkPen(theme.foreground, width=1.6)))
            edges = curves.mean[:, i] + np.outer([-1, 1], curves.deviation[:, i])
            has_mean = np.isfinite(curves.mean[:, i])
            low, high = edges[:, has_mean]
            for item in (
                line(*curves.joined(~self._is_excluded, i), pen=tint(theme.muted, 0.27)),
                Band().set_data(curves.x[has_mean], low, high, tint(colour, 0.27)),
                line(*curves.joined(self._is_excluded, i), pen=dashes),
                line(curves.x, curves.mean[:, i], pen=pg.mkPen(colour, width=2.6)),
                self._highlights[-1],
            ):
                plot.addItem(item)
            finite = np.nan_to_num(np.r_[curves.values[:, :, i], edges])
            plot.setRange(xRange=x_range, yRange=(min(finite.min(), 0), finite.max()), padding=0.04)
        self.highlight(self._highlighted_subject)

    def _pick(self, click: Any) -> None:
        curves = self._curves
        for i, plot in enumerate(self.plots):
            if plot.vb.sceneBoundingRect().contains(click.scenePos()):
                point = plot.vb.mapSceneToView(click.scenePos())
                heights = [np.interp(point.x(), curves.x, y) for y in curves.values[:, :, i]]
                if np.isfinite(heights).any():
                    self.clicked.emit(int(np.nanargmin(np.abs(np.subtract(heights, point.y())))))


def _abbreviate(name: str) -> str:
    """Shorten a tick label, because pyqtgraph omits one that overlaps its neighbours."""
    return name if len(name) <= MAX_LABEL_LENGTH else f"{name[:3]}…{name.split()[-1][:3]}"
