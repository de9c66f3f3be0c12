"""The view that explains tissue maps: the voxels in two contrasts, coloured by their class."""

from itertools import combinations

import numpy as np
import pyqtgraph as pg

from bss_gui.core.result import Result
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import Page
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.paint import tint
from bss_gui.ui.widgets.plots import Figure, label_axes
from bss_gui.ui.widgets.refresh import Refresher

SAMPLED_VOXELS = 60_000
POINTS_PER_TISSUE = 400  # The same for every tissue, so that a small lesion is as easy to see.
MAX_COMPARED_CHANNELS = 12  # The initial pair of axes is chosen among at most this many channels.


class TissueScatter(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.figure = Figure("Tissue scatter")
        self._plot = self.figure.add_plot()
        self._plot.setMouseEnabled(True, True)
        self._channel_names: tuple[str, ...] = ()
        self.axis_boxes = [
            ComboBox(f"{side} axis", min_characters=4) for side in ("Horizontal", "Vertical")
        ]
        self.add_tools(*self.axis_boxes)
        self.body.addWidget(self.figure, 1)
        changes = (box.currentIndexChanged for box in self.axis_boxes)
        Refresher(self, self._redraw, document.run_changed, self.figure.theme_changed, *changes)

    def _redraw(self) -> None:
        run = self.document.run
        self._plot.clear()
        if run is None or not run.result.fit.model.gives_memberships:
            self.show_message("Press Separate to see how the tissues differ in their contrasts.")
            return
        self.show_message("")
        result, data = run.result, run.result.prepared
        self._list_channels(result)
        axes = [box.currentIndex() for box in self.axis_boxes]
        positions = spread_positions(result.subject, data.n_samples, SAMPLED_VOXELS)
        labels = result.sources.reshape(len(result.sources), -1)[:, positions].argmax(0)
        plotted_points = []
        for tissue in run.shown:
            members = positions[labels == tissue]
            points = data.samples(members[:: len(members) // POINTS_PER_TISSUE + 1], float)[axes]
            plotted_points.append(points := points[:, np.isfinite(points).all(0)])
            brush = tint(result.colours[tissue], 0.55)
            self._plot.addItem(pg.ScatterPlotItem(*points, size=3, pen=None, brush=brush))
        self._draw_means(result, run.shown, axes)
        label_axes(self._plot, *(data.channel_names[channel] for channel in axes))
        if plotted_points and (points := np.hstack(plotted_points)).size:
            x_range, y_range = np.quantile(points, [0.003, 0.997], axis=1).T
            self._plot.setRange(xRange=x_range, yRange=y_range)

    def _draw_means(self, result: Result, tissues: list[int], axes: list[int]) -> None:
        assert result.mixing is not None
        x, y = result.mixing[np.ix_(axes, tissues)]
        brushes = [tint(result.colours[tissue], 1) for tissue in tissues]
        outline = pg.mkPen(self.figure.theme.foreground, width=1.2)
        self._plot.addItem(pg.ScatterPlotItem(x, y, size=11, pen=outline, brush=brushes))

    def _list_channels(self, result: Result) -> None:
        """If the channels have changed, list them and select the least correlated pair."""
        names = result.prepared.channel_names
        if names == self._channel_names:
            return
        self._channel_names = names
        assert result.mixing is not None
        initial_channels = _least_correlated_pair(result.mixing)
        for box, channel in zip(self.axis_boxes, initial_channels, strict=True):
            box.set_entries(names, channel)


def _least_correlated_pair(means: np.ndarray) -> tuple[int, int]:
    """The two channels whose tissue means (channels, tissues) are the least correlated."""
    centred = means - means.mean(1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)
    channels = range(0, len(means), len(means) // MAX_COMPARED_CHANNELS + 1)
    pairs = combinations(channels, 2)
    return min(pairs, key=lambda pair: abs(np.dot(*centred[list(pair)])), default=(0, 0))
