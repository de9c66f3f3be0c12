"""The curve under the cursor, and its fit split into sources."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.key import Curve
from bss_gui.ui.views.page import Page
from bss_gui.ui.views.tables import ExportButton
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import one_line
from bss_gui.workflow.measure.curves import Table, curves_table
from bss_gui.workflow.shares import shares_of
from bss_gui.workflow.workspace import Run

HINT = "Point at the data to see its curve. Click to keep the place."
MOST_PARTS = 8
AXIS_WIDTH = 54  # Fixed, or the plot would jump as the cursor moves.


class ProbeView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.figure = CurveFigure("Curve under the cursor", document)
        self.figure.plot.getAxis("left").setWidth(AXIS_WIDTH)
        self.summary = one_line()
        self.export = ExportButton(document, {"curve": self._table})
        self.figure.menu_opening.connect(self.export.add_entries)
        self.tools.addWidget(self.summary, 1)
        self.tools.addWidget(self.export)
        self.body.addWidget(self.figure, 1)
        self._columns: list[tuple[str, np.ndarray]] = []
        view = document.view
        changes = (document.data_changed, document.run_changed, self.figure.restyled)
        Refresher(self, self._redraw, *changes, view.cursor_changed, view.trial_changed)

    def _shown_data(self) -> Dataset | None:
        return self.document.result.prepared if self.document.result else self.document.data

    def _redraw(self) -> None:
        data, run, at = self._shown_data(), self.document.run, self.document.view.probe
        if data is None:
            self.say("Open data and point at it to see the curve under the cursor.")
            return
        self.say("")
        values = data.read(slice(None), *at, dtype=float)
        self._columns = [("Measured", values)]
        fitted, remark = self._split(run, values) if run else ([], HINT)
        ink = self.figure.theme.ink
        curves = [Curve("Measured", ink, values, "dots")]
        curves += fitted or [Curve("", self.figure.theme.accent, values)]
        self.summary.setText(remark)
        self.figure.show_curves(curves, _title(data), run.result.kept_channels if run else None)

    def _split(self, run: Run, values: np.ndarray) -> tuple[list[Curve], str]:
        """The fit and each source's part of it, and a few words on how good it is."""
        result, at, trial = run.result, self.document.view.probe, self.document.view.trial
        model = trial or result.fit.model
        if model.mixing is None:
            return [], "A nonlinear model has no fit to split into sources."
        if result.mask is not None and not result.mask[at]:
            return [], "The cursor is outside the mask."
        solved = np.moveaxis(result.sources, 0, -1)[at]
        amounts = model.apply(values[:, None])[:, 0] if trial else solved
        parts = (model.mixing * amounts).T
        fit = model.rebuild(amounts[:, None])[:, 0]
        self._columns += [("Fit", fit), *((result.names[i], parts[i]) for i in run.shown)]
        shares = shares_of(amounts[:, None], model.mixing)[:, 0]
        stacked = model.gives_amounts and parts.min() >= -0.02 * parts.max()
        curves = [Curve("Fit", self.figure.theme.ink, fit), *_parts(run, parts, shares, stacked)]
        size = np.linalg.norm(values)
        if not 0 < size < np.inf:
            return curves, ""
        return curves, f"The fit misses by {np.linalg.norm(values - fit) / size:.1%}."

    def _table(self) -> Table | None:
        data = self._shown_data()
        if data is None or not self._columns:
            return None
        titles, columns = zip(*self._columns, strict=True)
        return curves_table(data, titles, np.transpose(columns))


def _parts(run: Run, parts: np.ndarray, shares: np.ndarray, stacked: bool) -> list[Curve]:
    """The largest parts of the shown sources, as areas on top of each other or as lines."""
    curves, floor = [], np.zeros(parts.shape[1])
    for i in sorted(sorted(run.shown, key=lambda i: -shares[i])[:MOST_PARTS]):
        name, colour = f"{run.result.names[i]}: {shares[i]:.0%}", run.result.colours[i]
        band = (floor, floor + parts[i]) if stacked else None
        curves.append(Curve(name, colour, parts[i], "area" if stacked else "line", band))
        floor = floor + parts[i]
    return curves


def _title(data: Dataset) -> str:
    units = set(data.channel_units)
    return f"Signal ({units.pop()})" if len(units) == 1 and all(units) else "Signal"
