"""The curve under the cursor, and its fit split into sources."""

import numpy as np
from PySide6.QtWidgets import QSizePolicy

from bss_gui.core.dataset import Dataset
from bss_gui.methods.kernel_mcca.models import LinearModel
from bss_gui.ui.document import Document
from bss_gui.ui.plots import caption
from bss_gui.ui.refresh import Refresher
from bss_gui.ui.views.curve_figure import CurveFigure, channels_of
from bss_gui.ui.views.curve_key import Curve
from bss_gui.ui.views.page import Page
from bss_gui.ui.views.tables import ExportButton, short
from bss_gui.workflow.curves import Table, curves_table
from bss_gui.workflow.shares import shares_of
from bss_gui.workflow.workspace import Run

AXIS_WIDTH = 54  # Fixed, or the plot would jump as the cursor moves.


class ProbeView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.figure = CurveFigure("Curve under the cursor", document)
        self.figure.plot.getAxis("left").setWidth(AXIS_WIDTH)
        self.summary = caption(wrap=False)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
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
        fitted, remark = self._split(run, values) if run else ([], "")
        ink = self.figure.theme.ink
        curves = [Curve("Measured", ink, values, "dots")]
        curves += fitted or [Curve("", self.figure.theme.accent, values)]
        self.summary.setText(" · ".join(filter(None, [_place(data, at), remark])))
        self.figure.show_curves(curves, "Signal", channels_of(run.result) if run else None)

    def _split(self, run: Run, values: np.ndarray) -> tuple[list[Curve], str]:
        """The fit and each source's part of it, and a few words on how good it is."""
        result, at, trial = run.result, self.document.view.probe, self.document.view.trial
        model = trial or result.fit.model
        if model.mixing is None:
            return [], "a nonlinear model has no fit to split"
        if result.mask is not None and not result.mask[at]:
            return [], "outside the mask"
        amounts = model.apply(values[:, None])[:, 0] if trial else result.sources[:, *at]
        parts = (model.mixing * amounts).T
        fit = parts.sum(0) + (model.unmixing.mean if isinstance(model, LinearModel) else 0)
        self._columns += [("Fit", fit), *((result.names[i], parts[i]) for i in run.shown)]
        shares = shares_of(amounts[:, None], model.mixing)[:, 0]
        stacked = not isinstance(model, LinearModel) and parts.min() >= -0.02 * parts.max()
        curves, floor = [Curve("Fit", self.figure.theme.ink, fit)], np.zeros(len(fit))
        for i in run.shown:
            name, top = f"{result.names[i]}: {shares[i]:.0%}", floor + parts[i]
            if stacked:
                curves.append(Curve(name, result.colours[i], parts[i], "area", (floor, top)))
            else:
                curves.append(Curve(name, result.colours[i], parts[i]))
            floor = top
        size = np.linalg.norm(values)
        if not 0 < size < np.inf:
            return curves, ""
        return curves, f"misfit {np.linalg.norm(values - fit) / size:.1%}"

    def _table(self) -> Table | None:
        data = self._shown_data()
        if data is None or not self._columns:
            return None
        titles, columns = zip(*self._columns, strict=True)
        return curves_table(data, titles, np.transpose(columns))


def _place(data: Dataset, at: tuple[int, ...]) -> str:
    if not data.is_signal:
        axes = ("slice", "row", "column")[-len(at) :]
        steps = zip(axes, at, data.grid, strict=True)
        return ", ".join(f"{axis} {i + 1}" for axis, i, size in steps if size > 1).capitalize()
    if data.sample_rate is None:
        return f"Sample {short(at[0] + 1)}"
    return f"At {data.start_time + at[0] / data.sample_rate:.8g} s"
