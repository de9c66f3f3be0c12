"""One number for each quantity of each source and region, and what to know about them."""

import html
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QFrame, QTextBrowser

from bss_gui.methods.quantities.catalogue import NO_MODEL, models_for
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import Background, Page
from bss_gui.ui.views.tables import ExportButton, NumberTable
from bss_gui.ui.widgets.controls import configured, tool_button
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import plain, smaller
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.curves import Table
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import Number, Numbers, region_numbers, source_numbers
from bss_gui.workflow.workspace import Workspace

NOT_YET = "Press Measure for maps and numbers in physical units, such as T2, ADC or Ktrans."
NO_AXIS = f"{NO_MODEL} If these are, say so in the import options."
DOUBT_MARK = " †"
MOST_IN_ONE_LINE = 4  # With more quantities, each uncertainty goes under its value.


@dataclass(frozen=True, eq=False)
class _Shown:
    made_from: tuple[object, ...]
    rows: list[Numbers]
    maps: Table | None


class NumbersView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._measurements: tuple[Measurement, ...] = ()
        self._shown: _Shown | None = None
        self.model = configured(QComboBox(), toolTip="Which measurement to show")
        self.model.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.artery = tool_button(
            "cursor", "Put the cursor on the artery", self._to_artery, "Artery"
        )
        self.remove = tool_button("delete", "Remove this measurement and its maps", self._remove)
        self.table = NumberTable("Numbers", self._numbers)
        self.notes = QTextBrowser()
        self.notes.setFrameShape(QFrame.Shape.NoFrame)
        self.notes.setAccessibleName("Notes on the numbers")
        self.notes.setFont(smaller(self.font()))
        makers = {
            "numbers": self._numbers,
            "map statistics": lambda: self._shown.maps if self._shown else None,
            "constants": lambda: tables.constants_table(m) if (m := self._chosen) else None,
            "artery curve": lambda: tables.aif_table(m) if (m := self._chosen) else None,
        }
        self.export = ExportButton(document, makers)
        for widget in (self.model, self.artery, self.remove):
            self.tools.addWidget(widget)
        self.tools.addStretch()
        self.tools.addWidget(self.export)
        self.body.addWidget(self.table, 100)
        self.body.addWidget(self.notes, 1)
        document.data_changed.connect(self._forget)
        changes = (document.changed, self.model.currentIndexChanged)
        self.background = Background(self, Refresher(self, self._redraw, *changes))

    @property
    def _chosen(self) -> Measurement | None:
        return self._measurements[self.model.currentIndex()] if self._measurements else None

    def _forget(self) -> None:
        """A hidden view is not redrawn, and must not keep closed data in memory."""
        self._shown = None
        self._list(())

    def _redraw(self) -> None:
        workspace = self.document.workspace
        self._list(workspace.measurements if workspace else ())
        if workspace is None:
            self.say(NOT_YET)
            return
        measurement = self._chosen
        made_from = (workspace.run, measurement, measurement and workspace.regions)
        if self._shown is None or self._shown.made_from != made_from:
            if self._shown is None or self._shown.made_from[:2] != made_from[:2]:
                self.say("Measuring…")  # The old numbers must not pass for the new ones.
            job = partial(_computed, workspace, measurement, made_from)
            self.background.start("Measuring", job, partial(setattr, self, "_shown"))
        elif rows := self._shown.rows + _median_row(measurement, self._shown.maps):
            self.say("")
            self._tabulate(rows)
            self.notes.setHtml("".join(self._paragraphs(self._shown, measurement)))
        else:
            self.say(NOT_YET if models_for(workspace.data.acquisition) else NO_AXIS)

    def _list(self, measurements: tuple[Measurement, ...]) -> None:
        if measurements is not self._measurements:
            self._measurements = measurements
            with QSignalBlocker(self.model):
                self.model.clear()
                self.model.addItems([one.label for one in measurements])
                self.model.setCurrentIndex(len(measurements) - 1)
        self.model.setVisible(bool(measurements))
        self.remove.setVisible(bool(measurements))
        self.artery.setVisible(bool(self._chosen and self._chosen.artery_voxels is not None))

    def _tabulate(self, rows: list[Numbers]) -> None:
        quantities, metrics = rows[0].quantities, self.table.fontMetrics()
        header = [
            (f"{q.label}\n{q.unit}", f"{q.title}, ± one standard deviation") for q in quantities
        ]
        plus_minus = "\n±" if len(quantities) > MOST_IN_ONE_LINE else " ±"
        texts = [
            [row.name + DOUBT_MARK * bool(row.warning)]
            + [
                tables.number_text(row.numbers[q.name]).replace(" ±", plus_minus)
                for q in quantities
            ]
            for row in rows
        ]
        self.table.show_rows([("", ""), *header], texts, [row.colour or None for row in rows])
        for j, (title, _) in enumerate(header, 1):
            lines = "\n".join([title, *(row[j] for row in texts)]).split("\n")
            self.table.setColumnWidth(j, max(map(metrics.horizontalAdvance, lines)) + 10)
        for i, row in enumerate(rows):
            self.table.setRowHeight(i, (1 + ("\n" in "".join(texts[i]))) * metrics.height() + 4)
            for j, quantity in enumerate(quantities, 1):
                if (item := self.table.item(i, j)) and (why := row.numbers[quantity.name].blank):
                    item.setToolTip(plain(f"No number: {why}"))
        bar = self.table.horizontalScrollBar().sizeHint().height()
        self.table.setMaximumHeight(self.table.sizeHint().height() + bar)

    def _paragraphs(self, shown: _Shown, measurement: Measurement | None) -> Iterator[str]:
        theme = theme_of(self)

        def paragraph(text: str, colour: str = theme.faint) -> str:
            return f'<p style="color: {colour}; margin: 0 2px 4px 2px">{html.escape(text)}</p>'

        for check in measurement.checks if measurement else ():
            colour = theme.warning if check.level == "warning" else theme.ink
            yield paragraph(f"{check.finding} {check.advice}", colour)
        names = defaultdict(list)
        for row in shown.rows:
            for remark in tables.blank_reasons(row):
                names[remark].append(row.name)
        for remark, some in names.items():
            yield paragraph(f"{', '.join(some)} – {remark}.", theme.ink)
        for doubt in dict.fromkeys(row.warning for row in shown.rows if row.warning):
            yield paragraph(f"† Doubtful: {doubt}. Prefer the maps or a region.", theme.ink)
        if measurement is None or shown.maps is None:
            yield paragraph("These are the sources' numbers. Press Measure for maps and regions.")
            return
        title, *_, count, blank = shown.maps[1][0]
        yield paragraph(
            f"{title}: {count:,} voxels have a number.{f' Blank: {blank}.' * bool(blank)}"
        )
        by_origin = defaultdict(list)
        for name, value, origin in tables.constants_table(measurement)[1][1:]:
            by_origin[str(origin).capitalize()].append(f"{name} {value}")
        for origin, some in by_origin.items():
            yield paragraph(f"{origin}: {' · '.join(some)}")

    def _numbers(self) -> Table | None:
        return tables.numbers_table(self._shown.rows) if self._shown and self._shown.rows else None

    def _to_artery(self) -> None:
        if self._chosen and (voxels := self._chosen.artery_voxels) is not None:
            places = np.argwhere(voxels)
            self.document.view.move_to(tuple(places[len(places) // 2].tolist()))

    def _remove(self) -> None:
        self.document.update(
            measurements=tuple(m for m in self._measurements if m is not self._chosen)
        )


def _computed(
    workspace: Workspace, measurement: Measurement | None, made_from: tuple[object, ...]
) -> _Shown:
    run = workspace.run
    sources = source_numbers(run.result, measurement) if run else []
    rows = [sources[i] for i in run.shown] if run and sources else []
    if measurement is None:
        return _Shown(made_from, rows, None)
    rows += region_numbers(measurement, workspace.regions)
    return _Shown(made_from, rows, tables.maps_table(measurement))


def _median_row(measurement: Measurement | None, maps: Table | None) -> list[Numbers]:
    if measurement is None or maps is None:
        return []
    quantities = measurement.fitter.quantities
    medians = {
        quantity.name: Number(row[1] if isinstance(row[1], float) else None)
        for quantity, row in zip(quantities, maps[1], strict=False)
    }
    return [Numbers("Median of map", "", quantities, medians)]
