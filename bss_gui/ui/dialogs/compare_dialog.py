"""A dialog that shows two runs side by side, with their sources paired by correlation."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSlider, QWidget

from bss_gui.core.result import Result
from bss_gui.methods.scoring import best_pairs, correlations
from bss_gui.ui.dialogs.base import Dialog, resize_within_screen
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.image_grid import ImageGrid
from bss_gui.ui.views.images.maps import layer_bar
from bss_gui.ui.views.images.tiles import Tile
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.plots import Figure, label_axes
from bss_gui.ui.widgets.text import caption, escape_html
from bss_gui.workflow.continuity import run_title
from bss_gui.workflow.layers import layer_named

MAX_PLOTTED_PAIRS = 8
MAX_PLOTTED_SAMPLES = 20_000
Match = tuple[int | None, int | None, float | None]  # An unpaired source has two Nones.


def matches(first: Result, second: Result) -> list[Match]:
    """Return (first index, second index, correlation) for each pair, then the unpaired sources."""
    mask = second.mask if first.mask is None else first.mask
    pairs = best_pairs(correlations(first.sources, second.sources, mask))
    paired_first, paired_second, _ = zip(*pairs, strict=True)
    return [
        *pairs,
        *((i, None, None) for i in range(len(first.sources)) if i not in paired_first),
        *((None, j, None) for j in range(len(second.sources)) if j not in paired_second),
    ]


class CompareDialog(Dialog):
    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__("Compare runs", parent, reject_text="Close")
        workspace = document.loaded_workspace
        self._document, self._workspace, self._runs = document, workspace, workspace.runs
        self.matches: list[Match] = []
        resize_within_screen(self, 900, 610)
        self.worker.failed.connect(document.worker.failed)
        titles = [run_title(run, self._runs) for run in self._runs]
        self.first, self.second = ComboBox("First run", titles), ComboBox("Second run", titles)
        current = self._runs.index(workspace.run) if workspace.run else 0
        for box, index in ((self.first, (current - 1) % len(titles)), (self.second, current)):
            box.select(index)
            box.currentIndexChanged.connect(self._start_matching)
        name, is_signal = "Comparison", workspace.data.is_signal
        self.view = Figure(name) if is_signal else ImageGrid(document, name, self._tiles)
        choosers = row(QLabel("Compare"), self.first, QLabel("with"), self.second, None)
        if (normal := document.view.normal) is not None and workspace.data.grid[normal] > 1:
            slider = QSlider(Qt.Orientation.Horizontal)
            slider.setMaximum(workspace.data.grid[normal] - 1)
            slider.setValue(document.view.position[normal])
            slider.valueChanged.connect(document.view.set_slice_index)
            choosers.addLayout(row(QLabel("Slice"), slider), 1)
        hint = caption("Sources are paired by their correlation r, where 1 is the same pattern.")
        footer = row(hint, self.buttons, grow=hint)
        self.setLayout(column(choosers, self.view, footer, margin=10, grow=self.view))
        self._start_matching()

    def _results(self) -> tuple[Result, Result]:
        first, second = (self._runs[box.currentIndex()].result for box in (self.first, self.second))
        return first, second

    def _start_matching(self) -> None:
        results = self._results()
        self.matches = []
        self.worker.cancel()
        self.worker.start("Matching", lambda: matches(*results), self._show)

    def _show(self, source_matches: list[Match]) -> None:
        self.matches = source_matches
        if isinstance(self.view, ImageGrid):
            self.view.columns = (len(source_matches),)
            self.view.refresher.request()
        else:
            self._draw_traces(self.view)

    def _title(self, side: int, match: Match) -> str:
        """Return the title of a match's source in the first run (side 0) or the second (side 1)."""
        run, source = self._runs[(self.first, self.second)[side].currentIndex()], match[side]
        assert isinstance(source, int)
        correlation = f", r = {match[2]:.3f}" if side and match[2] is not None else ""
        return f"Run {run.number}: {run.result.names[source]}{correlation}"

    def _tiles(self) -> list[Tile | None]:
        plane, tiles = self._document.view.plane(), list[Tile | None]()
        for side, box in enumerate((self.first, self.second)):
            workspace = replace(self._workspace, current=self._runs[box.currentIndex()].number)
            for match in self.matches:
                if (source := match[:2][side]) is None:
                    tiles.append(None)
                    continue
                layer = layer_named(workspace, f"source/{source}")
                bar = layer_bar(self._document, workspace, layer)
                colours = bar.scale.paint(plane.orient(layer.read(plane.index)))
                labels = ((self._title(side, match), layer.colour),)
                tiles.append(Tile(plane, colours, labels, bar, sources=()))
        return tiles

    def _draw_traces(self, figure: Figure) -> None:
        figure.ci.clear()
        data, first_plot = self._results()[0].data, None
        start = max(self._document.view.position[0] - MAX_PLOTTED_SAMPLES // 2, 0)
        samples = np.arange(start, min(start + MAX_PLOTTED_SAMPLES, data.n_samples))
        axis = data.sample_axis
        positions, last_row = axis.at(samples), min(len(self.matches), MAX_PLOTTED_PAIRS) - 1
        for plot_row, match in enumerate(self.matches[:MAX_PLOTTED_PAIRS]):
            for side, result in enumerate(self._results()):
                if (source := match[:2][side]) is not None:
                    plot = figure.add_plot(plot_row, side)
                    title = escape_html(self._title(side, match))
                    plot.setTitle(title, color=figure.theme.foreground)
                    plot.hideAxis("left")
                    plot.setMouseEnabled(True, False)
                    plot.invertX(axis.step < 0)
                    label_axes(plot, axis.label if plot_row == last_row else "")
                    trace = result.sources[source, samples]
                    plot.plot(positions, trace, pen=result.colours[source])
                    plot.setXLink(first_plot)
                    first_plot = first_plot or plot
