"""The statistics of each region and tissue, with their histograms or mean curves."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QStackedLayout

from bss_gui.methods.quantities.baseline import percent_of_baseline
from bss_gui.ui.dialogs.regions.voxel_size import VoxelSizeDialog
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.legend import Curve
from bss_gui.ui.views.histogram import Histogram
from bss_gui.ui.views.page import BackgroundJobs, Page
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
    blank_rows,
    maps_identity,
    mean_curves,
    measure_regions,
    tabled_layers,
)
from bss_gui.workflow.regions.wording import STATISTIC_TITLES
from bss_gui.workflow.workspace import Workspace

NO_REGIONS = "Draw a region, make one from a map, or add a tissue, to see volumes and values."
CURVES, CHANGE = "curves", "change"  # The keys of the two curve entries in the map combo box.
TOOLTIPS = {"SD": "Standard deviation", "Q1": "Lower quartile", "Q3": "Upper quartile"}
MAX_PLOTTED_ROWS = 12


class RegionValuesView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._previous_workspace: Workspace | None = None
        self._values: RegionTable | None = None
        # An outdated table of the same maps, whose unchanged rows are reused.
        self._outdated_values: RegionTable | None = None
        self._curves: RegionCurves | None = None
        self._rows: list[RegionRow] = []
        self.map = ComboBox("The map whose values are shown", min_characters=12)
        tip = "Set the voxel size that volumes are computed from"
        self.voxel_size = tool_button("", tip, self._edit_voxel_size, "Voxel size…")
        tables = {
            "region values": self._wide_table,
            "region values, one to a row": lambda: self._values.long() if self._values else None,
            "region curves": self._curves_table,
        }
        self.export = ExportButton(document, tables)
        self.table = RegionList(document, self._wide_table)
        self.histogram = Histogram("Region histogram")
        self.figure = CurveFigure("Region curves", document)
        self.body.addWidget(self.table, 3)
        self.add_tools(self.map, self.voxel_size, self.export, grow=self.map)
        # A stacked layout shows its first widget at once, as a window if it has no parent yet.
        self._plots = QStackedLayout()
        self.body.addLayout(self._plots, 2)
        for plot in (self.histogram, self.figure):
            self._plots.addWidget(plot)
            plot.menu_opening.connect(self.export.add_entries)
        changes = self.map.currentIndexChanged, self.figure.theme_changed
        self._refresher = Refresher(self, self._redraw, *changes)
        self.background = BackgroundJobs(self, self._refresher)
        self.table.itemSelectionChanged.connect(self._plot)
        self.table.itemDelegate().closeEditor.connect(self._refresher.request)
        document.changed.connect(self._invalidate_cache)
        self._invalidate_cache()

    def _edit_voxel_size(self) -> None:
        VoxelSizeDialog(self.document, self.window()).open_once()

    def _invalidate_cache(self) -> None:
        old, new = self._previous_workspace, self.document.workspace
        self._previous_workspace = new
        same_maps = old and new and maps_identity(old) == maps_identity(new)
        input_fields = ("regions", "mask", "saved_classes", "voxel_size", "run", "prepared")
        if same_maps and all(getattr(old, name) is getattr(new, name) for name in input_fields):
            return
        self.background.worker.cancel()
        self._outdated_values = (self._values or self._outdated_values) if same_maps else None
        self._values = self._curves = None
        self._rows = blank_rows(new, next_mask=True) if new and not new.data.is_signal else []
        self._refresher.request()

    def _redraw(self) -> None:
        workspace = self.document.workspace
        if workspace is None or not self._rows:
            self.table.reset()  # This closes the editor of a region that was deleted.
            self.table.show_regions([], [], [])
            self.show_message(NO_REGIONS)
            return
        self._list_maps(workspace)
        self.export.setEnabled(self._values is not None)
        if self._values is None:
            job = partial(measure_regions, workspace, self._outdated_values, self._rows)
            self.background.start("Measuring regions", job, partial(setattr, self, "_values"))
        elif self._curves is None:
            curves_job, store = (
                partial(mean_curves, workspace, self._rows),
                partial(setattr, self, "_curves"),
            )
            self.background.start("Measuring regions", curves_job, store)
        self.show_message("")
        if not is_editing(self.table):
            self._tabulate(self._values or self._sizes_only(workspace))
        self._plot()

    def _sizes_only(self, workspace: Workspace) -> RegionTable:
        """Sizes are quick to count, so they are shown while the statistics are being computed."""
        rows = tuple(replace(row, voxels=int(np.count_nonzero(row.inside()))) for row in self._rows)
        return RegionTable(tabled_layers(workspace), rows, voxel_measures(workspace))

    def _list_maps(self, workspace: Workspace) -> None:
        entries = {layer.key: layer.label for layer in tabled_layers(workspace)}
        entries[CURVES] = "Mean curves"
        if has_baseline(workspace.data):
            entries[CHANGE] = "Mean curves, relative to baseline"
        # When a new map appears, it is more likely to be wanted than the curves.
        keeps_selection = self._shown_layer() is not None or len(entries) == self.map.count()
        self.map.set_entries(entries, self.map.currentData() if keeps_selection else None)

    def _shown_layer(self) -> int | None:
        return None if self.map.currentData() in (CURVES, CHANGE) else self.map.currentIndex()

    def _tabulate(self, values: RegionTable) -> None:
        """Show the selected map's statistics or, if curves are plotted, each map's mean."""
        layer_index = self._shown_layer()
        mean_titles = [f"{layer.label} mean" for layer in values.layers]
        titles = mean_titles if layer_index is None else STATISTIC_TITLES
        texts = []
        for row in values.rows:
            numbers = [summary.statistics[0] for summary in row.summaries]
            if layer_index is not None and row.summaries:
                numbers = row.summaries[layer_index].statistics
            cells = list(map(format_cell, numbers)) or ["…"] * len(titles)
            texts.append([*map(format_cell, values.sizes(row)), *cells])
        header = [
            (text, TOOLTIPS.get(text, text)) for text in ("Name", *values.size_titles, *titles)
        ]
        self.table.show_regions(header, values.rows, texts)

    def _plot(self) -> None:
        """Plot several selected rows, or else the regions and the selected row, or all rows."""
        values, layer_index = self._values, self._shown_layer()
        if values is None:
            return
        selected = self.table.selected_rows
        if len(selected) <= 1:
            selected = [i for i, r in enumerate(values.rows) if r.kind == "region" or i in selected]
        selected = [i for i in selected if i < len(values.rows)]
        rows = {i: values.rows[i] for i in (selected or range(len(values.rows)))[:MAX_PLOTTED_ROWS]}
        self._plots.setCurrentWidget(self.figure if layer_index is None else self.histogram)
        if layer_index is not None:
            samples = [(row.summaries[layer_index].sample, row.colour) for row in rows.values()]
            self.histogram.show_samples(samples, values.layers[layer_index].label)
        elif self._curves is not None:
            curves, workspace = self._shown_curves(self._curves), self.document.open_workspace
            has_all_channels = self._curves.data.n_channels == workspace.data.n_channels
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
        return self._values.wide() if self._values else None

    def _curves_table(self) -> Table | None:
        if (curves := self._curves) is None:
            return None
        unit = " (% change from baseline)" if self.map.currentData() == CHANGE else ""
        titles = [row.name + unit for row in curves.regions]
        return curves_table(curves.data, titles, self._shown_curves(curves))
