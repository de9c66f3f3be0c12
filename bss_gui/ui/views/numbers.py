"""The Numbers tab: the fitted values of each source and region, with notes and warnings."""

import html
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtWidgets import QFrame, QTextBrowser, QToolButton

from bss_gui.methods.quantities.catalogue import NO_MODEL, models_for
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.chosen_fit import ChosenFit
from bss_gui.ui.views.page import BackgroundValue, Page
from bss_gui.ui.views.tables import ExportButton, NumberTable
from bss_gui.ui.widgets.controls import ComboBox, tool_button, with_properties
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import escape_html, smaller_font
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.curve_fits import Number
from bss_gui.workflow.measure.curves import Table
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import Numbers, region_numbers, source_numbers
from bss_gui.workflow.workspace import Workspace

NOT_MEASURED = "Press Measure for maps and numbers in physical units, such as T2, ADC or Ktrans."
NO_AXIS = f"{NO_MODEL} If the channels are one of those, say so under File > Import options."
WARNING_MARK = " †"
MIN_TABLE_LINES = 8  # The header and two or three rows stay visible above a plot.
MAX_INLINE_QUANTITIES = 4  # With more quantities, each uncertainty goes under its value.


@dataclass(frozen=True, eq=False)
class _Contents:
    rows: list[Numbers]
    maps: Table | None  # The statistics of each map, from `tables.maps_table`.


class NumbersView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._measurements: tuple[Measurement, ...] = ()
        self._shown: tuple[object, ...] = ()  # The run and the measurement that the table shows.
        self.model = ComboBox("Which measurement to show")
        tip = "Move the cursor to the voxels of the arterial input function"
        self.show_aif = tool_button("cursor", tip, self._go_to_aif, "AIF")
        self.remove = tool_button("delete", "Remove this measurement and its maps", self._remove)
        self.table = NumberTable("Numbers", self._numbers_table)
        self.notes = QTextBrowser()
        self.notes.setFrameShape(QFrame.Shape.NoFrame)
        self.notes.setAccessibleName("Notes on the numbers")
        self.notes.setFont(smaller_font(self.font()))
        self.fit = ChosenFit(document)
        tip = "Plot the fit of the clicked voxel, region or row in place of the notes"
        self.show_fit = with_properties(QToolButton(autoRaise=True), text="Show plot", toolTip=tip)
        self.show_fit.setCheckable(True)
        self.show_fit.toggled.connect(self.notes.setHidden)
        self.show_fit.toggled.connect(self.fit.setVisible)
        self.fit.chosen.connect(self._on_fit_chosen)
        self.table.cellClicked.connect(self._on_row_clicked)
        table_factories = {
            "numbers": self._numbers_table,
            "map statistics": self._map_statistics,
            "constants": lambda: tables.constants_table(m) if (m := self._measurement) else None,
            "AIF": lambda: tables.aif_table(m) if (m := self._measurement) else None,
        }
        self.export = ExportButton(document, table_factories)
        self.add_tools(self.model, self.show_fit, self.show_aif, self.remove, None, self.export)
        self.body.addWidget(self.table, 100)
        self.body.addWidget(self.notes, 1)
        self.body.addWidget(self.fit, 100)
        self.fit.hide()
        document.data_changed.connect(self._release_data)
        changes = (document.changed, self.model.currentIndexChanged)
        refresher = Refresher(self, self._redraw, *changes)
        self._contents = BackgroundValue[_Contents](self, refresher, "Measuring")

    @property
    def _measurement(self) -> Measurement | None:
        return self._measurements[self.model.currentIndex()] if self._measurements else None

    def _release_data(self) -> None:
        """Drop references to closed data now, because a hidden view is not redrawn."""
        self._shown = ()
        self.fit.set_rows(None, ())
        self._list_measurements(())

    def _redraw(self) -> None:
        workspace = self.document.workspace
        self._list_measurements(workspace.measurements if workspace else ())
        if workspace is None:
            self.show_message(NOT_MEASURED)
            return
        measurement = self._measurement
        inputs = workspace.run, measurement, workspace.regions if measurement else None
        contents = self._contents.get(inputs, partial(_compute_contents, workspace, measurement))
        if contents is None:
            if self._shown != inputs[:2]:  # Old numbers could be mistaken for the new ones.
                self.show_message("Measuring…")
        elif rows := contents.rows + _median_row(measurement, contents.maps):
            self._shown = inputs[:2]
            self.show_message("")
            self._fill_table(rows)
            self.fit.set_rows(measurement, contents.rows)
            self.notes.setHtml("".join(self._notes_html(contents, measurement)))
        else:
            self.show_message(NOT_MEASURED if models_for(workspace.data.acquisition) else NO_AXIS)

    def _list_measurements(self, measurements: tuple[Measurement, ...]) -> None:
        if measurements is not self._measurements:
            self._measurements = measurements
            self.model.set_entries([item.label for item in measurements], len(measurements) - 1)
            # The notes of a new measurement may contain warnings, so they are shown first.
            self.show_fit.setChecked(False)
        for widget in (self.model, self.show_fit, self.remove):
            widget.setVisible(bool(measurements))
        measurement = self._measurement
        self.show_aif.setVisible(bool(measurement and measurement.aif_voxels is not None))

    def _on_row_clicked(self, row: int) -> None:
        if (contents := self._contents.latest) and row < len(contents.rows):
            self.fit.choose(contents.rows[row].name)

    def _on_fit_chosen(self) -> None:
        if self.isVisible():
            self.show_fit.setChecked(True)

    def _fill_table(self, rows: list[Numbers]) -> None:
        quantities, metrics = rows[0].quantities, self.table.fontMetrics()
        header = [
            (f"{q.label}\n{q.unit}", f"{q.title}, ± its standard deviation") for q in quantities
        ]
        plus_minus = "\n±" if len(quantities) > MAX_INLINE_QUANTITIES else " ±"
        texts = []
        for row in rows:
            numbers = (tables.number_text(row.numbers[quantity.name]) for quantity in quantities)
            name = row.name + (WARNING_MARK if row.warning else "")
            texts.append([name, *(number.replace(" ±", plus_minus) for number in numbers)])
        self.table.show_rows([("", ""), *header], texts, [row.colour or None for row in rows])
        for i, row in enumerate(rows):
            n_lines = 2 if any("\n" in text for text in texts[i]) else 1
            self.table.setRowHeight(i, n_lines * metrics.height() + 4)
            for j, quantity in enumerate(quantities, 1):
                if (item := self.table.item(i, j)) and (reason := row.numbers[quantity.name].blank):
                    item.setToolTip(escape_html(f"No number: {reason}"))
        scroll_bar_height = self.table.horizontalScrollBar().sizeHint().height()
        height = self.table.sizeHint().height() + scroll_bar_height
        self.table.setMaximumHeight(height)
        self.table.setMinimumHeight(min(height, MIN_TABLE_LINES * metrics.height()))

    def _notes_html(self, contents: _Contents, measurement: Measurement | None) -> Iterator[str]:
        theme = theme_of(self)

        def paragraph(text: str, colour: str = theme.muted) -> str:
            return f'<p style="color: {colour}; margin: 0 2px 4px 2px">{html.escape(text)}</p>'

        for check in measurement.checks if measurement else ():
            colour = theme.warning if check.level == "warning" else theme.foreground
            yield paragraph(f"{check.finding} {check.advice}", colour)
        names = defaultdict(list)
        for row in contents.rows:
            for remark in tables.blank_reasons(row):
                names[remark].append(row.name)
        for remark, row_names in names.items():
            yield paragraph(f"{', '.join(row_names)} – {remark}.", theme.foreground)
        for warning in dict.fromkeys(row.warning for row in contents.rows if row.warning):
            text = f"† May be unreliable: {warning}. Click the row to see its fit."
            yield paragraph(text, theme.foreground)
        if measurement is None or contents.maps is None:
            yield paragraph("These are the sources' numbers. Press Measure for maps and regions.")
            return
        title, *_, count, blank = contents.maps[1][0]  # This is the row of the first map.
        blank_text = f" Blank: {blank}." if blank else ""
        yield paragraph(f"{title}: {count:,} voxels have a number.{blank_text}")
        by_origin = defaultdict(list)
        # The first row of constants is skipped. It names the model, which the combo box shows.
        for name, value, origin in tables.constants_table(measurement)[1][1:]:
            by_origin[str(origin)[0].upper() + str(origin)[1:]].append(f"{name} = {value}")
        for origin, entries in by_origin.items():
            yield paragraph(f"{origin}: {' · '.join(entries)}")

    def _numbers_table(self) -> Table | None:
        contents = self._contents.latest
        return tables.numbers_table(contents.rows) if contents and contents.rows else None

    def _map_statistics(self) -> Table | None:
        if (contents := self._contents.latest) and contents.maps and self._measurement:
            return tables.with_scan_warnings(contents.maps, self._measurement)
        return None

    def _go_to_aif(self) -> None:
        if self._measurement and (voxels := self._measurement.aif_voxels) is not None:
            voxel_indices = np.argwhere(voxels)
            self.document.view.move_to(tuple(voxel_indices[len(voxel_indices) // 2].tolist()))

    def _remove(self) -> None:
        others = tuple(item for item in self._measurements if item is not self._measurement)
        self.document.update(measurements=others)


def _compute_contents(workspace: Workspace, measurement: Measurement | None) -> _Contents:
    run = workspace.run
    sources = source_numbers(run.result, measurement) if run else []
    rows = [sources[i] for i in run.shown] if run and sources else []
    if measurement is None:
        return _Contents(rows, None)
    rows += region_numbers(measurement, workspace.regions)
    return _Contents(rows, tables.maps_table(measurement))


def _median_row(measurement: Measurement | None, maps: Table | None) -> list[Numbers]:
    """A last row with the median of each map, taken from the table of map statistics."""
    if measurement is None or maps is None:
        return []
    quantities = measurement.fitter.quantities
    medians = {
        quantity.name: Number(row[1] if isinstance(row[1], float) else None)
        for quantity, row in zip(quantities, maps[1], strict=False)
    }
    return [Numbers("Median of map", "", quantities, medians)]
