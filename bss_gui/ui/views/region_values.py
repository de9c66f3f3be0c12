"""The size, source values and measured curve of each region."""

from functools import partial

import numpy as np
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox

from bss_gui.core.dataset import Dataset
from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.key import Curve
from bss_gui.ui.views.page import Background, Page
from bss_gui.ui.views.tables import MISSING, ExportButton, NumberTable, short
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import one_line
from bss_gui.workflow.measure.curves import Cell, Table, has_baseline
from bss_gui.workflow.measure.region_table import (
    RegionValues,
    curve_data,
    measure_region,
    region_curves,
    region_curves_table,
    region_table,
    regions_of,
)
from bss_gui.workflow.regions.region import Region

NO_REGIONS = "Draw a region on an image to see its size, values and curve."


class RegionValuesView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        # Each entry holds its voxels, so that their id stays theirs.
        self._known: dict[int, tuple[np.ndarray, RegionValues]] = {}
        self._basis: tuple[object, object] = (None, None)
        self.table = NumberTable("Region values", self._values_table)
        self.figure = CurveFigure("Region curves", document)
        self.relative = QCheckBox("Relative to baseline")
        self.relative.setToolTip("Show each curve's change in percent of its first frames")
        self.status = one_line()
        tables = {"region values": self._values_table, "region curves": self._curves_table}
        self.export = ExportButton(document, tables)
        self.figure.menu_opening.connect(self.export.add_entries)
        self.tools.addWidget(self.status, 1)
        self.tools.addWidget(self.relative)
        self.tools.addWidget(self.export)
        self.body.addWidget(self.table)
        self.body.addWidget(self.figure, 1)
        changes = (document.data_changed, document.regions_changed, document.run_changed)
        looks = (self.relative.toggled, self.figure.restyled)
        self.background = Background(self, Refresher(self, self._redraw, *changes, *looks))
        for signal in changes:
            signal.connect(self._forget_what_changed)

    def _regions(self) -> tuple[Region, ...]:
        return regions_of(self.document.workspace) if self.document.workspace else ()

    def _forget_what_changed(self) -> None:
        self.background.worker.cancel()
        result = self.document.result
        basis = (self.document.data, result and result.sources)
        same = all(old is new for old, new in zip(self._basis, basis, strict=True))
        wanted = {id(region.voxels) for region in self._regions()} if same else set()
        self._basis = basis
        self._known = {key: entry for key, entry in self._known.items() if key in wanted}

    def _measured(self) -> tuple[list[str], list[RegionValues], Dataset, Result | None] | None:
        """What the tables are made from, once every region is measured."""
        regions, data = self._regions(), self.document.data
        if data is None or not regions or any(id(r.voxels) not in self._known for r in regions):
            return None
        values = [self._known[id(region.voxels)][1] for region in regions]
        return [region.name for region in regions], values, data, self.document.result

    def _redraw(self) -> None:
        regions, data, result = self._regions(), self.document.data, self.document.result
        if data is None or not regions:
            self.say(NO_REGIONS)
            return
        measured = self._measured()
        for part in (self.export, self.table):
            part.setEnabled(measured is not None)
        if measured is None:
            self._measure_next(data, result)
            return
        self.say("")
        self.status.setText("Each source: mean ± SD · share" if result else "")
        self.relative.setVisible(has_baseline(data))
        self._tabulate(region_table(*measured), result)
        curves = region_curves(measured[1], self._is_relative())
        if self._is_relative() and np.isnan(curves).all(0).any():
            self.status.setText("A baseline near zero gives no curve.")
        lined_up = result is not None and curve_data(data, result) is not data
        self.figure.show_curves(
            [Curve(r.name, r.colour, curve) for r, curve in zip(regions, curves.T, strict=True)],
            "Change (%)" if self._is_relative() else "Signal",
            result.kept_channels if result and lined_up else None,
        )

    def _measure_next(self, data: Dataset, result: Result | None) -> None:
        voxels = next(r.voxels for r in self._regions() if id(r.voxels) not in self._known)

        def keep(values: RegionValues) -> None:
            self._known[id(voxels)] = voxels, values

        self.status.setText("Measuring…")
        if self.message.text():
            self.say("Measuring…")
        job = partial(measure_region, voxels, data, result)
        self.background.start("Measuring regions", job, keep)

    def _is_relative(self) -> bool:
        data = self.document.data
        return self.relative.isChecked() and data is not None and has_baseline(data)

    def _tabulate(self, table: Table, result: Result | None) -> None:
        header, rows = table
        names = result.names if result else ()
        first = len(header) - 3 * len(names)
        shown = self.document.run.shown if self.document.run else []
        self.table.show_rows(
            [(title.partition("(")[2].rstrip(")") or title, title) for title in header[:first]]
            + [(names[i], f"{names[i]}: mean ± standard deviation · share") for i in shown],
            [
                [*map(short, row[:first]), *(_summary(*row[first + 3 * i :][:3]) for i in shown)]
                for row in rows
            ],
            [region.colour for region in self._regions()],
        )
        self._fit_table()

    def _fit_table(self) -> None:
        wanted, bar = self.table.sizeHint(), self.table.horizontalScrollBar().sizeHint().height()
        height = wanted.height() + bar * (wanted.width() > self.width())
        self.table.setFixedHeight(min(height, int(0.42 * self.height())))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_table()

    def _values_table(self) -> Table | None:
        measured = self._measured()
        return measured and region_table(*measured)

    def _curves_table(self) -> Table | None:
        measured = self._measured()
        return measured and region_curves_table(*measured, self._is_relative())


def _summary(mean: Cell, deviation: Cell, share: Cell) -> str:
    if mean is None:
        return MISSING
    spread = "" if deviation is None else f" ± {short(deviation)}"
    return short(mean) + spread + ("" if share is None else f" · {share:.0f}%")
