"""A plot of overlaid histograms that share their bins."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from bss_gui.ui.widgets.paint import tint
from bss_gui.ui.widgets.plot_items import Band, CompactAxis, Line
from bss_gui.ui.widgets.plots import Figure, label_axes

MAX_BINS = 64
SPIKE_RATIO = 4  # A bar that is this many times taller than the next tallest is clipped.
# The fraction dropped from each tail, so that outliers do not squeeze the rest into a few bins.
TAIL_FRACTION = 0.001


class HistogramPlot(Figure):
    """Overlaid histograms.

    With `compact`, the vertical axis is hidden and heights are square roots, so that a small lesion
    remains visible.
    """

    def __init__(self, name: str, *, compact: bool = False) -> None:
        super().__init__(name)
        self._compact = compact
        self._plot_items: list[tuple[Line, Band]] = []
        self.heights: list[np.ndarray] = []  # The bar heights of each histogram.
        self.plot = self.add_plot(bottom=CompactAxis("bottom"))
        self.plot.disableAutoRange()
        if compact:
            self.setFixedHeight(96)
            self.plot.hideAxis("left")
            self.plot.getAxis("bottom").setHeight(self.fontMetrics().height() + 2)
            self.plot.getAxis("bottom").setStyle(hideOverlappingLabels=True)

    def add_band(self) -> pg.LinearRegionItem:
        """Add a range of values whose edges the user can drag."""
        accent = self.theme.accent
        band = pg.LinearRegionItem(pen=pg.mkPen(accent, width=2), swapMode="block")
        band.setBrush(tint(accent, 0.15))
        self.plot.addItem(band, ignoreBounds=True)
        return band

    def show_samples(
        self,
        samples: Sequence[tuple[np.ndarray, str]],
        label: str = "",
        edges: np.ndarray | None = None,
    ) -> tuple[float, float]:
        """Draw each (values, colour) pair, and return the range that the bins cover."""
        samples = [(values, colour) for values, colour in samples if len(values)]
        if edges is None:
            edges = _bin_edges([values for values, _ in samples] or [np.zeros(1)])
        self.heights = [100 * np.histogram(v, edges)[0] / len(v) for v, _ in samples]
        self.heights = [np.sqrt(h) for h in self.heights] if self._compact else self.heights
        while len(self._plot_items) < len(samples):
            self._plot_items.append((Line(antialias=False), Band()))
            for item in self._plot_items[-1]:
                self.plot.vb.addItem(item, ignoreBounds=True)
        for i, (line, area) in enumerate(self._plot_items):
            line.setVisible(i < len(samples))
            area.setVisible(i < len(samples))
            if i < len(samples):
                x, y = edges.repeat(2), np.pad(self.heights[i].repeat(2), 1)
                line.setData(x, y, pen=(colour := samples[i][1]))
                area.set_data(x, 0 * y, y, tint(colour, 0.27 if len(samples) < 4 else 0.1))
        top_two = [np.sort(heights)[-2:] for heights in self.heights]
        second_tallest, tallest = np.max(top_two or [np.ones(2)], axis=0)
        # A source is exactly zero in many voxels, and that bar would flatten the others.
        if 0 < SPIKE_RATIO * second_tallest < tallest:
            if label:
                label += f"; the tallest bar is clipped from {tallest:.0f}%"
            tallest = SPIKE_RATIO * second_tallest / 2
        label_axes(self.plot, label, "" if self._compact else "%")
        self.plot.setXRange(edges[0], edges[-1], padding=0.02)
        self.plot.setYRange(0, 1.04 * tallest or 1, padding=0)
        return float(edges[0]), float(edges[-1])


def _bin_edges(samples: list[np.ndarray]) -> np.ndarray:
    fractions = [TAIL_FRACTION, 1 - TAIL_FRACTION]
    limits = np.array([np.quantile(values, fractions, method="nearest") for values in samples])
    low, high = limits.min(), limits.max()
    bins = int(np.clip(np.sqrt(max(map(len, samples))), 8, MAX_BINS))
    # Integer data needs bins of integer width, or some bins would cover more values than others.
    if all(not (values % 1).any() for values in samples):
        width = np.ceil((high - low + 1) / bins)
        return low - 0.5 + width * np.arange(max((high - low) // width + 2, 3))
    padding = 0 if high > low else abs(high) / 2
    return np.linspace(low - padding, high + padding, bins + 1)
