"""The Regions tab: statistics of each region and class, with their histograms or mean curves."""

from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QStackedLayout, QToolButton

from bss_gui.methods.quantities.baseline import percent_of_baseline
from bss_gui.ui.dialogs.regions.voxel_size import VoxelSizeDialog
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.legend import Curve
from bss_gui.ui.views.histogram import Histogram
from bss_gui.ui.views.page import BackgroundJobs, Page
from bss_gui.ui.views.tables import ExportButton, NumberTable, format_cell
from bss_gui.ui.widgets.controls import open_dialog, with_properties
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.workflow.measure.curves import Table, curves_table, has_baseline
from bss_gui.workflow.regions.table import (
    RegionCurves,
    RegionTable,
    blank_rows,
    maps_identity,
    mean_curves,
    measure_regions,
    tabled_layers,
)
from bss_gui.workflow.regions.wording import STATISTIC_TITLES
from bss_gui.workflow.workspace import Workspace

NO_REGIONS = (
    "Draw a region, make one from a map, or classify the tissues, to see volumes and values."
)
CURVES, CHANGE = "curves", "change"  # The keys of the two curve entries in the map combo box.
TIPS = {"SD": "Standard deviation", "Q1": "Lower quartile", "Q3": "Upper quartile"}
MAX_PLOTTED_ROWS = 12


class RegionValuesView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._previous_workspace: Workspace | None = None
        self._values: RegionTable | None = None
        # An outdated table of the same maps, whose unchanged rows are reused.
        self._outdated_values: RegionTable | None = None
        self._curves: RegionCurves | None = None
        self.map = with_properties(
            QComboBox(), minimumContentsLength=12, accessibleName="Map to show"
        )
        self.map.setSizeAdjustPolicy(
            self.map.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.voxel_size = with_properties(QToolButton(), text="Voxel size…", autoRaise=True)
        self.voxel_size.clicked.connect(
            lambda: open_dialog(VoxelSizeDialog(document, self.window()))
        )
        tables = {
            "region values": self._wide,
            "region values, one to a row": lambda: self._values.long() if self._values else None,
            "region curves": self._curves_table,
        }
        self.export = ExportButton(document, tables)
        self.table = NumberTable("Region values", self._wide)
        self.table.setSelectionMode(self.table.SelectionMode.ExtendedSelection)
        self.table.setSelectionBehavior(self.table.SelectionBehavior.SelectRows)
        self.histogram, self.figure = (
            Histogram("Region histogram"),
            CurveFigure("Region curves", document),
        )
        self._plots = QStackedLayout()
        for plot in (self.histogram, self.figure):
            self._plots.addWidget(plot)
            plot.menu_opening.connect(self.export.add_entries)
        self.tools.addWidget(self.map, 1)
        self.tools.addWidget(self.voxel_size)
        self.tools.addWidget(self.export)
        self.body.addLayout(self._plots, 1)
        self.body.addWidget(self.table, 1)
        self._refresher = Refresher(
            self, self._redraw, self.map.currentIndexChanged, self.figure.theme_changed
        )
        self.background = BackgroundJobs(self, self._refresher)
        self.table.itemSelectionChanged.connect(self._plot)
        document.changed.connect(self._invalidate_cache)

    def _invalidate_cache(self) -> None:
        old, new = self._previous_workspace, self.document.workspace
        self._previous_workspace = new
        same_maps = old and new and maps_identity(old) == maps_identity(new)
        drawn = ("regions", "mask", "saved_classes", "voxel_size", "run", "prepared")
        if same_maps and all(getattr(old, name) is getattr(new, name) for name in drawn):
            return
        self.background.worker.cancel()
        self._outdated_values = (self._values or self._outdated_values) if same_maps else None
        self._values = self._curves = None
        self._refresher.request()

    def _redraw(self) -> None:
        workspace = self.document.workspace
        if workspace is None or workspace.data.is_signal or not blank_rows(workspace):
            self.show_message(NO_REGIONS)
            return
        self._list_maps(workspace)
        for part in (self.export, self.table):
            part.setEnabled(self._values is not None)
        if self._values is None:
            if self.message.text():
                self.show_message("Measuring…")
            job = partial(measure_regions, workspace, earlier=self._outdated_values)
            self.background.start("Measuring regions", job, partial(setattr, self, "_values"))
            return
        if self._curves is None:
            curves_job = partial(mean_curves, workspace)
            self.background.start(
                "Measuring regions", curves_job, partial(setattr, self, "_curves")
            )
        self.show_message("")
        self._tabulate(self._values)
        self._plot()

    def _list_maps(self, workspace: Workspace) -> None:
        entries = [(layer.label, layer.key) for layer in tabled_layers(workspace)]
        entries.append(("Mean curves", CURVES))
        entries += [("Mean curves, relative to baseline", CHANGE)] * has_baseline(workspace.data)
        if entries != [
            (self.map.itemText(i), self.map.itemData(i)) for i in range(self.map.count())
        ]:
            chosen = self.map.currentData() if self._shown_layer() is not None else None
            with QSignalBlocker(self.map):
                self.map.clear()
                for text, key in entries:
                    self.map.addItem(text, key)
                self.map.setCurrentIndex(max(self.map.findData(chosen), 0))

    def _shown_layer(self) -> int | None:
        return None if self.map.currentData() in (CURVES, CHANGE) else self.map.currentIndex()

    def _tabulate(self, values: RegionTable) -> None:
        """Show the selected map's statistics or, if curves are plotted, each map's mean."""
        shown = self._shown_layer()
        titles = (
            [layer.label + " mean" for layer in values.layers]
            if shown is None
            else STATISTIC_TITLES
        )
        rows = []
        for row in values.rows:
            means = [summary.statistics[0] for summary in row.summaries]
            numbers = means if shown is None else row.summaries[shown].statistics
            rows.append([row.name, *map(format_cell, [*values.sizes(row), *numbers])])
        header = [
            (title, TIPS.get(title, title)) for title in ("Region", *values.size_titles, *titles)
        ]
        with QSignalBlocker(self.table):
            self.table.show_rows(header, rows, [row.colour for row in values.rows])
        self.table.setMaximumHeight(self.table.sizeHint().height() + 18)

    def _plot(self) -> None:
        """Plot the selected rows, or else the regions, or else all rows."""
        values, shown = self._values, self._shown_layer()
        if values is None:
            return
        selected = sorted({index.row() for index in self.table.selectedIndexes()})
        selected = selected or [i for i, row in enumerate(values.rows) if row.kind == "region"]
        rows = {i: values.rows[i] for i in (selected or range(len(values.rows)))[:MAX_PLOTTED_ROWS]}
        self._plots.setCurrentWidget(self.figure if shown is None else self.histogram)
        if shown is not None:
            samples = [(row.summaries[shown].sample, row.colour) for row in rows.values()]
            self.histogram.show_samples(samples, values.layers[shown].label)
        elif self._curves is not None:
            curves, workspace = self._shown_curves(self._curves), self.document.workspace
            assert workspace is not None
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

    def _wide(self) -> Table | None:
        return self._values.wide() if self._values else None

    def _curves_table(self) -> Table | None:
        if (curves := self._curves) is None:
            return None
        unit = " (% change from baseline)" if self.map.currentData() == CHANGE else ""
        titles = [row.name + unit for row in curves.regions]
        return curves_table(curves.data, titles, self._shown_curves(curves))
