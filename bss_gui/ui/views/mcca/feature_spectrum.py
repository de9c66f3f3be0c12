"""The eigenvalue spectrum of the kernel features."""

import math

import numpy as np
import pyqtgraph as pg

from bss_gui.ui.state.document import Document
from bss_gui.ui.views.plot_parts import Dots, Line, tighten
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import smaller

FLOOR = 1e-8


class FeatureSpectrum(Figure):
    def __init__(self, document: Document) -> None:
        super().__init__("Feature spectrum")
        self._document = document
        self.setToolTip(
            "The strength of each direction of the kernel space. Grey ones are too weak to use.\n"
            "If none is grey, a larger Dimension gives the model more freedom."
        )
        self.plot = self.add_plot()
        self.plot.setMouseEnabled(False, False)
        tighten(self.plot, smaller(self.font()))
        self._line, self.used, self.unused = Line(), Dots(), Dots()
        for item in (self._line, self.used, self.unused):
            self.plot.addItem(item, ignoreBounds=True)
        Refresher(self, self._redraw, document.run_changed, self.restyled)

    def _redraw(self) -> None:
        fit = result.fit if (result := self._document.result) else None
        if fit is None or fit.components is None:
            return
        components, theme = fit.components, self.theme
        heights = np.log10(np.maximum(components.feature_spectrum, FLOOR))
        n_used = components.model.n_sources - fit.candidates[0].model.n_sources
        x = np.arange(1, len(heights) + 1)
        self._line.setData(x, heights, pen=theme.line, antialias=True)
        for dots, part, colour in (
            (self.used, x <= n_used, theme.accent),
            (self.unused, x > n_used, theme.faint),
        ):
            dots.setData(x[part], heights[part], pen=pg.mkPen(colour, width=4.5), antialias=True)
        decades = max(math.ceil(-heights.min()), 1)
        ticks = [(-i, f"1e−{i}" if i else "1") for i in range(0, decades + 1, 1 + decades // 6)]
        self.plot.getAxis("left").setTicks([ticks])
        self.plot.setXRange(0.5, len(x) + 0.5, padding=0.02)
        self.plot.setYRange(-decades, 0, padding=0.06)
        title = f"Kernel feature ({n_used} of {len(x)} used)"
        for side, text in (("bottom", title), ("left", "Strength")):
            self.plot.setLabel(side, text, color=theme.faint)
