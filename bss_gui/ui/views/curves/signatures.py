"""The signatures, the curves measured where each source dominates, and the numbers of both."""

from dataclasses import replace

import numpy as np
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QCheckBox

from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.key import Curve, Entry
from bss_gui.ui.views.page import Page
from bss_gui.ui.views.tables import ExportButton, NumberTable, short
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.workflow.measure.curves import (
    SourceCurves,
    Table,
    baselines,
    curves_table,
    has_baseline,
    numbers_table,
    source_curves,
)

NO_RUN = "Press Separate to see each source's signature: how strong it is in every channel."
NONLINEAR = (
    "This model is nonlinear, so a source has no fixed strength in each channel and there are "
    "no signatures. Linear MCCA and CAMNS give them."
)
SHORT_TITLES = {
    "T2 or T2* (ms)": ("T2 or T2*\nms", "T2 for spin echoes, and T2* for gradient echoes"),
    "Time to peak (s)": ("TTP\ns", "Time to peak, from the first frame"),
    "Wash-in (%/min)": ("In\n%/min", "Wash-in slope, in percent of the curve's height a minute"),
    "Wash-out (%/min)": ("Out\n%/min", "Wash-out slope, from the peak to the last frame"),
    "Enhancement (%)": ("Enh.\n%", "Enhancement at the peak, in percent of the baseline"),
}
TALL = 380  # From this height, there is room for the numbers under the curves.


class SignaturesView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._fitted: tuple[object, SourceCurves | None] | None = None
        self._curves: SourceCurves | None = None
        self.figure = CurveFigure("Signatures", document)
        self.table = NumberTable("Numbers of the curves", self._numbers)
        self.measured = QCheckBox("Measured")
        self.measured.setToolTip(
            "Show as dots the mean curve of the pixels that each source dominates,\n"
            "scaled to its signature"
        )
        self.relative = QCheckBox("Relative to baseline")
        self.relative.setToolTip("Subtract from each curve the level of its first frames")
        self.numbers = QCheckBox("Numbers")
        self.numbers.setToolTip("Show the times and slopes of the curves")
        self.measured.setChecked(True)
        self.numbers.setChecked(True)
        self.export = ExportButton(document, {"numbers": self._numbers, "curves": self._table})
        self.figure.menu_opening.connect(self.export.add_entries)
        boxes = (self.measured, self.relative, self.numbers)
        for box in boxes:
            self.tools.addWidget(box)
        self.tools.addStretch()
        self.tools.addWidget(self.export)
        self._halves = QBoxLayout(QBoxLayout.Direction.LeftToRight)
        self._halves.setSpacing(1)
        self._halves.addWidget(self.figure, 1)
        self._halves.addWidget(self.table)
        self.body.addLayout(self._halves, 1)
        changes = (document.run_changed, document.data_changed, document.view.trial_changed)
        toggles = (box.toggled for box in boxes)
        Refresher(self, self._redraw, *changes, *toggles, self.figure.restyled)

    def _redraw(self) -> None:
        run = self.document.run
        if run is None or run.result.mixing is None:
            self._fitted = self._curves = None
            self.say(NONLINEAR if run else NO_RUN)
            return
        result = run.result
        if self._fitted is None or self._fitted[0] is not result.fit:
            self._fitted = result.fit, source_curves(result)
        curves, trial = self._fitted[1], self.document.view.trial
        assert curves is not None
        if trial and trial.mixing is not None:  # The dots stay, as something to aim at.
            curves = replace(curves, signatures=trial.mixing)
        self._curves = curves
        self.say("")
        self.measured.setVisible(bool(np.isfinite(curves.measured).any()))
        self.relative.setVisible(has_baseline(result.prepared))
        self._draw(result, curves, run.shown)
        self._tabulate(result, run.shown)

    def _is_relative(self, result: Result) -> bool:
        return self.relative.isChecked() and has_baseline(result.prepared)

    def _draw(self, result: Result, curves: SourceCurves, shown: list[int]) -> None:
        relative = self._is_relative(result)
        measured = curves.measured_to_scale
        starts = baselines(curves.signatures) if relative else np.zeros(len(result.names))
        measured = measured - baselines(measured) if relative else measured
        spread = None if self.document.view.trial else result.repeatability
        drawn = []
        for i in shown:
            band = (spread.low[:, i] - starts[i], spread.high[:, i] - starts[i]) if spread else None
            values = curves.signatures[:, i] - starts[i]
            drawn.append(Curve(result.names[i], result.colours[i], values, band=band))
        more: list[Entry] = []
        if self.measured.isChecked() and not self.measured.isHidden():
            drawn += [Curve("", result.colours[i], measured[:, i], "dots") for i in shown]
            more.append(("measured", self.figure.theme.faint, "dots"))
        if spread:
            more.append(("range of refits", self.figure.theme.line, "area"))
        title = "Change from baseline" if relative else "Strength"
        self.figure.show_curves(drawn, title, result.kept_channels, more)

    def _tabulate(self, result: Result, shown: list[int]) -> None:
        table = self._numbers()
        if table and all(cell is None for row in table[1] for cell in row[2:]):
            table = None
        self.numbers.setVisible(table is not None)
        self.table.setVisible(table is not None and self.numbers.isChecked())
        if table is None:
            return
        header, rows = table
        self.table.show_rows(
            [("Source", "Its signature, then its measured curve")]
            + [SHORT_TITLES[title] for title in header[2:]],
            [
                ["measured" if i % 2 else str(row[0]), *map(short, row[2:])]
                for i, row in enumerate(rows)
            ],
            [colour for i in shown for colour in (result.colours[i], None)],
        )
        self._arrange()

    def _arrange(self) -> None:
        wanted, bar = self.table.sizeHint(), self.table.verticalScrollBar().sizeHint().width()
        if self.height() >= TALL:
            self._halves.setDirection(QBoxLayout.Direction.TopToBottom)
            self.table.setMinimumSize(0, 0)
            self.table.setMaximumSize(self.maximumWidth(), int(0.4 * self.height()))
        else:
            self._halves.setDirection(QBoxLayout.Direction.LeftToRight)
            scrolls = wanted.height() > self.height() - self.tools.sizeHint().height()
            width = min(wanted.width() + bar * scrolls, int(0.55 * self.width()))
            self.table.setMaximumHeight(self.maximumHeight())
            self.table.setFixedWidth(width)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _numbers(self) -> Table | None:
        run = self.document.run
        if run is None or self._curves is None:
            return None
        return numbers_table(run.result, self._curves, run.shown)

    def _table(self) -> Table | None:
        run, curves = self.document.run, self._curves
        if run is None or curves is None:
            return None
        kinds = {"signature": curves.signatures}
        if np.isfinite(curves.measured).any():
            kinds["measured"] = curves.measured
        titles = [f"{run.result.names[i]} {kind}" for kind in kinds for i in run.shown]
        values = np.hstack([both[:, run.shown] for both in kinds.values()])
        if self._is_relative(run.result):
            titles, values = [f"{t} less baseline" for t in titles], values - baselines(values)
        return curves_table(run.result.prepared, titles, values)
