"""The statistics of each region and tissue, with their histograms or mean curves."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QLabel, QStackedLayout

from bss_gui.methods.quantities.baseline import percent_of_baseline
from bss_gui.ui.dialogs.regions.voxel_size import VoxelSizeDialog
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.legend import Curve
from bss_gui.ui.views.histogram import HistogramPlot
from bss_gui.ui.views.page import BackgroundValue, Page
from bss_gui.ui.views.region_list import RegionList
from bss_gui.ui.views.tables import ExportButton, format_cell
from bss_gui.ui.widgets.controls import ComboBox, tool_button
from bss_gui.ui.widgets.keyboard import is_editing
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.workflow.measure.curves import Table, curves_table, has_baseline
from bss_gui.workflow.regions.size import voxel_measures
from bss_gui.workflow.regions.table import (
    RegionCurves,
    RegionRow,
    RegionTable,
    maps_identity,
    mean_curves,
    measure_regions,
    tabled_layers,
    unmeasured_rows,
)
from bss_gui.workflow.regions.wording import STATISTIC_TITLES
from bss_gui.workflow.workspace import Workspace

NO_REGIONS = "Draw a region, make one from a map, or add a tissue, to see volumes and values."
CURVES, CHANGE = "curves", "change"  # The keys of the two curve entries in the map combo box.
STATISTIC_NAMES = {"SD": "Standard deviation", "Q1": "Lower quartile", "Q3": "Upper quartile"}
MAX_PLOTTED_ROWS = 12
# Besides the maps, the table depends on these fields of the workspace.
INPUT_FIELDS = ("regions", "mask", "saved_classes", "voxel_size", "run")


class _MeasuredTable(NamedTuple):
    table: RegionTable
    maps: tuple[object, ...]  # The `maps_identity` of the workspace that it was measured in.


def _count_voxels(workspace: Workspace, rows: list[RegionRow]) -> RegionTable:
    counted_rows = tuple(replace(row, voxels=int(np.count_nonzero(row.inside()))) for row in rows)
    return RegionTable(tabled_layers(workspace), counted_rows, voxel_measures(workspace))


def _measure(
    workspace: Workspace, rows: list[RegionRow], earlier: _MeasuredTable | None
) -> _MeasuredTable:
    """Measure the rows, reusing the unchanged ones of an earlier table of the same maps."""
    maps = maps_identity(workspace)
    reusable = earlier.table if earlier and earlier.maps == maps else None
    return _MeasuredTable(measure_regions(workspace, reusable, rows), maps)


class RegionValuesView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.map = ComboBox("The map whose values are shown", min_characters=12)
        tip = "Set the voxel size that volumes are computed from"
        self.voxel_size = tool_button("", tip, self._edit_voxel_size, "Voxel size…")
        tables = {
            "region values": self._wide_table,
            "region values, one to a row": self._long_table,
            "region curves": self._curves_table,
        }
        self.export = ExportButton(document, tables)
        self.table = RegionList(document, self._wide_table)
        self.histogram = HistogramPlot("Region histogram")
        self.figure = CurveFigure("Region curves", document)
        self.add_tools(QLabel("Values of"), self.map, self.voxel_size, self.export, grow=self.map)
        self.body.addWidget(self.table, 3)
        # A stacked layout shows its first widget at once, as a window if it has no parent yet.
        self._plots = QStackedLayout()
        self.body.addLayout(self._plots, 2)
        for plot in (self.histogram, self.figure):
            self._plots.addWidget(plot)
            plot.menu_opening.connect(self.export.add_entries)
        changes = document.changed, self.map.currentIndexChanged, self.figure.theme_changed
        refresher = Refresher(self, self._redraw, *changes, self.table.itemDelegate().closeEditor)
        # The sizes are quick to count, so they are shown before the statistics and the curves.
        self._sizes = BackgroundValue[RegionTable](self, refresher, "Measuring regions")
        self._values = BackgroundValue[_MeasuredTable](self, refresher, "Measuring regions")
        self._curves = BackgroundValue[RegionCurves](self, refresher, "Measuring regions")
        self.table.selectionModel().selectionChanged.connect(self._plot)

    def _edit_voxel_size(self) -> None:
        VoxelSizeDialog(self.document, self.window()).open_once()

    def _redraw(self) -> None:
        workspace = self.document.workspace
        has_images = workspace and not workspace.data.is_signal
        if not (workspace and has_images and (rows := unmeasured_rows(workspace, next_mask=True))):
            self.table.reset()  # This closes the editor of a region that was deleted.
            self.table.show_regions([], [], [])
            self.show_message(NO_REGIONS)
            return
        self.show_message("")
        self._list_maps(workspace)
        inputs = [*maps_identity(workspace), *(getattr(workspace, name) for name in INPUT_FIELDS)]
        sizes = self._sizes.get(inputs, partial(_count_voxels, workspace, rows))
        values = self._values.get(inputs, partial(_measure, workspace, rows, self._values.latest))
        self._curves.get(inputs, partial(mean_curves, workspace, rows))
        self.export.setEnabled(values is not None)
        if (table := values.table if values else sizes) and not is_editing(self.table):
            self._tabulate(table)
        self._plot()

    def _list_maps(self, workspace: Workspace) -> None:
        layers = tabled_layers(workspace)
        entries = {layer.key: layer.label for layer in layers}
        entries[CURVES] = "Mean curves"
        if has_baseline(workspace.data):
            entries[CHANGE] = "Mean curves, relative to baseline"
        new = [layer for layer in layers if self.map.findData(layer.key) < 0]
        # A new measurement is shown at once, and any other new map in place of the curves.
        wanted = [layer.key for layer in new if layer.kind == "measured"]
        if self._shown_layer() is None:
            wanted += [layer.key for layer in new]
        self.map.set_entries(entries, wanted[0] if wanted else self.map.currentData())

    def _shown_layer(self) -> int | None:
        return None if self.map.currentData() in (CURVES, CHANGE) else self.map.currentIndex()

    def _tabulate(self, values: RegionTable) -> None:
        """Show the selected map's statistics or, if curves are plotted, each map's mean."""
        layer_index = self._shown_layer()
        if layer_index is None:
            header = [(title := f"{layer.label} mean", title) for layer in values.layers]
        else:
            layer = values.layers[layer_index]
            unit = f"\n{layer.unit}" if layer.unit else ""
            header = [
                (title + unit, f"{STATISTIC_NAMES.get(title, title)} of {layer.label}")
                for title in STATISTIC_TITLES
            ]
        texts = []
        for row in values.rows:
            numbers = [summary.statistics[0] for summary in row.summaries]
            if layer_index is not None and row.summaries:
                numbers = row.summaries[layer_index].statistics
            cells = list(map(format_cell, numbers)) or ["…"] * len(header)
            texts.append([*map(format_cell, values.sizes(row)), *cells])
        size_header = [(title, title) for title in ("Name", *values.size_titles)]
        self.table.show_regions(size_header + header, values.rows, texts)

    def _plot(self) -> None:
        """Plot the selected rows. Unless there are several, add the regions. If none, plot all."""
        if self._values.current is None:
            return
        values, layer_index = self._values.current.table, self._shown_layer()
        selected = self.table.selected_rows
        if len(selected) <= 1:
            selected = [i for i, r in enumerate(values.rows) if r.kind == "region" or i in selected]
        selected = [i for i in selected if i < len(values.rows)]
        rows = {i: values.rows[i] for i in (selected or range(len(values.rows)))[:MAX_PLOTTED_ROWS]}
        self._plots.setCurrentWidget(self.figure if layer_index is None else self.histogram)
        if layer_index is not None:
            samples = [(row.summaries[layer_index].sample, row.colour) for row in rows.values()]
            self.histogram.show_samples(samples, values.layers[layer_index].label)
        elif means := self._curves.current:
            curves, workspace = self._shown_curves(means), self.document.loaded_workspace
            has_all_channels = means.data.n_channels == workspace.data.n_channels
            self.figure.show_curves(
                [Curve(row.name, row.colour, curves[:, i]) for i, row in rows.items()],
                "Change (%)" if self.map.currentData() == CHANGE else "Signal",
                None if has_all_channels else workspace.inputs.kept_channels,
            )

    def _shown_curves(self, curves: RegionCurves) -> np.ndarray:
        if self.map.currentData() != CHANGE:
            return curves.values
        return np.transpose([percent_of_baseline(curve) for curve in curves.values.T])

    def _wide_table(self) -> Table | None:
        return self._values.current.table.wide() if self._values.current else None

    def _long_table(self) -> Table | None:
        return self._values.current.table.long() if self._values.current else None

    def _curves_table(self) -> Table | None:
        if (curves := self._curves.current) is None:
            return None
        unit = " (% change from baseline)" if self.map.currentData() == CHANGE else ""
        titles = [row.name + unit for row in curves.regions]
        return curves_table(curves.data, titles, self._shown_curves(curves))
