"""A plot of overlaid histograms that share their bins."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGraphicsPathItem

from bss_gui.ui.views.plot_parts import CompactAxis, Line, use_compact_axes
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.text import escape_html, smaller_font

MAX_BINS = 64
SPIKE_RATIO = 4  # A bar that is this many times taller than the next tallest is clipped.
# The fraction dropped from each tail, so that outliers do not squeeze the rest into a few bins.
TAIL_FRACTION = 0.001


class Histogram(Figure):
    """Overlaid histograms.

    With `compact`, the vertical axis is hidden and heights are square roots, so that a small lesion
    remains visible.
    """

    def __init__(self, name: str, *, compact: bool = False) -> None:
        super().__init__(name)
        self._compact = compact
        self._plot_items: list[tuple[Line, QGraphicsPathItem]] = []
        self.heights: list[np.ndarray] = []
        self.plot = self.add_plot(
            y="" if compact else "Voxels (%)", axisItems={"bottom": CompactAxis("bottom")}
        )
        self.plot.setMouseEnabled(False, False)
        self.plot.disableAutoRange()
        use_compact_axes(self.plot, smaller_font(self.font()))
        if compact:
            self.plot.hideAxis("left")
            self.plot.getAxis("bottom").setHeight(self.fontMetrics().height() + 2)
            self.plot.getAxis("bottom").setStyle(hideOverlappingLabels=True)

    def show_samples(
        self, samples: Sequence[tuple[np.ndarray, str]], label: str = ""
    ) -> tuple[float, float]:
        """Draw each (values, colour) pair, and return the range that the bins cover."""
        samples = [(values, colour) for values, colour in samples if len(values)]
        edges = _bin_edges([values for values, _ in samples] or [np.zeros(1)])
        self.heights = [100 * np.histogram(v, edges)[0] / len(v) for v, _ in samples]
        self.heights = [np.sqrt(h) for h in self.heights] if self._compact else self.heights
        while len(self._plot_items) < len(samples):
            self._plot_items.append((Line(antialias=False), QGraphicsPathItem()))
            for item in self._plot_items[-1]:
                self.plot.vb.addItem(item, ignoreBounds=True)
        for i, (line, area) in enumerate(self._plot_items):
            line.setVisible(i < len(samples))
            area.setVisible(i < len(samples))
            if i < len(samples):
                x, y = edges.repeat(2), np.pad(self.heights[i].repeat(2), 1)
                fill = QColor(samples[i][1])
                line.setData(x, y, pen=pg.mkPen(fill))
                fill.setAlpha(70 if len(samples) < 4 else 25)
                area.setPath(pg.arrayToQPath(x, y))
                area.setPen(pg.mkPen(None))
                area.setBrush(fill)
        top_two = [np.sort(heights)[-2:] for heights in self.heights]
        second_tallest, tallest = np.max(top_two or [np.ones(2)], axis=0)
        # A source is exactly zero in many voxels, and that bar would flatten the others.
        if 0 < SPIKE_RATIO * second_tallest < tallest:
            if label:
                label += f"; the tallest bar is clipped from {tallest:.0f}%"
            tallest = SPIKE_RATIO * second_tallest / 2
        if label:
            self.plot.setLabel("bottom", escape_html(label), color=self.theme.muted)
        self.plot.setXRange(edges[0], edges[-1], padding=0.02)
        self.plot.setYRange(0, 1.04 * tallest, padding=0)
        return float(edges[0]), float(edges[-1])


def _bin_edges(samples: list[np.ndarray]) -> np.ndarray:
    limits = np.array(
        [
            np.quantile(values, [TAIL_FRACTION, 1 - TAIL_FRACTION], method="nearest")
            for values in samples
        ]
    )
    low, high = limits.min(), limits.max()
    bins = int(np.clip(np.sqrt(max(map(len, samples))), 8, MAX_BINS))
    # Integer data needs bins of integer width, or some bins would cover more values than others.
    if all(not (values % 1).any() for values in samples):
        width = np.ceil((high - low + 1) / bins)
        return low - 0.5 + width * np.arange(max((high - low) // width + 2, 3))
    padding = 0 if high > low else abs(high) / 2
    return np.linspace(low - padding, high + padding, bins + 1)
