"""The Cursor tab: one voxel's curve, with a signal model's fit or its split into sources."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

from bss_gui.core.dataset import Dataset
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.fit_figure import FitFigure, on_kept_channels
from bss_gui.ui.views.curves.legend import Curve
from bss_gui.ui.views.page import Page
from bss_gui.ui.views.tables import ExportButton
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption, smaller_font
from bss_gui.workflow.derived_maps import shares_of
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.curve_fits import fit_voxel
from bss_gui.workflow.measure.curves import Table, curves_table, signal_title
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.workspace import Run

HINT = "Point at the data to see its curve. Click to keep that position."
OUTSIDE_MASK = "The cursor is outside the mask."
MAX_PLOTTED_SOURCES = 8  # More than this cannot be told apart by their colours.
AXIS_WIDTH = 54  # Pixels. The width is fixed so that the plot stays still as the cursor moves.


class ProbeView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.figure = FitFigure("Curve under the cursor", document)
        self.figure.plot.getAxis("left").setWidth(AXIS_WIDTH)
        self.fit = ComboBox("Which fit to draw over the data")
        self.summary = caption()
        self.summary.setFont(smaller_font(self.font()))
        self.summary.setFixedHeight(2 * self.summary.fontMetrics().lineSpacing())
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self.export = ExportButton(document, {"curve": self._table})
        self.figure.menu_opening.connect(self.export.add_entries)
        self.add_tools(self.fit, self.summary, self.export, grow=self.summary)
        self.body.addWidget(self.figure, 1)
        self._measurements: tuple[Measurement, ...] = ()
        self._data: Dataset | None = None
        self._columns: list[tuple[str, np.ndarray]] = []  # The titles and values for export.
        document.data_changed.connect(self._release_data)
        view = document.view
        changes = (document.changed, self.figure.theme_changed, self.fit.currentIndexChanged)
        Refresher(self, self._redraw, *changes, view.cursor_changed, view.preview_model_changed)

    def _release_data(self) -> None:
        """Drop references to closed data now, because a hidden view is not redrawn."""
        self._measurements, self._data, self._columns = (), None, []
        self.fit.clear()

    def _redraw(self) -> None:
        run, measurement = self.document.run, self._chosen_measurement()
        inputs = self.document.workspace.inputs if self.document.workspace else None
        data, channels = (inputs.corrected, inputs.kept_channels) if inputs else (None, None)
        if measurement:
            data, channels = measurement.frames, measurement.inputs.kept_channels
        elif run:
            data, channels = run.result.prepared, run.result.kept_channels
        self._data = data
        if data is None:
            self.show_message("Open data and point at it to see the curve under the cursor.")
            return
        self.show_message("")
        values = data.read(slice(None), *self.document.view.probe, dtype=float)
        self._columns = [("Data", values)]
        if measurement:
            self._show_model_fit(measurement, values)
            return
        fitted, remark = self._source_fit(run, values) if run else ([], HINT)
        curves = [Curve("Data", self.figure.theme.foreground, values, "dots")]
        curves += fitted or [Curve("", self.figure.theme.line, values)]
        self.summary.setText(remark)
        self.figure.show_curves(curves, signal_title(data), channels)

    def _chosen_measurement(self) -> Measurement | None:
        """The measurement to plot, by default the latest, or None to plot the sources.

        The sources are always plotted while the user drags a vertex of the polytope.
        """
        workspace = self.document.workspace
        measurements = workspace.measurements if workspace else ()
        if measurements is not self._measurements:
            self._measurements = measurements
            labels = ["Sources", *(item.label for item in measurements)]
            self.fit.set_entries(labels, len(labels) - 1)
        self.fit.setVisible(len(measurements) + bool(self.document.run) > 1)
        index, is_dragging = self.fit.currentIndex(), self.document.view.preview_model
        return measurements[index - 1] if index > 0 and not is_dragging else None

    def _show_model_fit(self, measurement: Measurement, values: np.ndarray) -> None:
        fit = fit_voxel(measurement, self.document.view.probe)
        if fit.fitted is not None:
            fitted = on_kept_channels(measurement, fit.fitted)
            self._columns.append((f"{measurement.label} fit", fitted))
        self.summary.setText(tables.fit_summary(measurement, fit))
        self.figure.show_fit(measurement, fit, "Data", values)

    def _source_fit(self, run: Run, values: np.ndarray) -> tuple[list[Curve], str]:
        """The separation's fit with each source's contribution, and a remark for the summary."""
        result = run.result
        voxel = self.document.view.probe
        preview_model = self.document.view.preview_model
        model = preview_model or result.fit.model
        if model.mixing is None:
            return [], "A nonlinear model has no fit to split into sources."
        if result.mask is not None and not result.mask[voxel]:
            return [], OUTSIDE_MASK
        stored_abundances = np.moveaxis(result.sources, 0, -1)[voxel]
        abundances = model.apply(values[:, None])[:, 0] if preview_model else stored_abundances
        contributions = (model.mixing * abundances).T
        fit = model.rebuild(abundances[:, None])[:, 0]
        self._columns += [("Fit", fit), *((result.names[i], contributions[i]) for i in run.shown)]
        shares = stored_abundances
        if not model.gives_memberships:
            shares = shares_of(abundances[:, None], model.mixing)[:, 0]
        # Contributions can be stacked only if none of them is noticeably negative.
        stacked = model.gives_abundances and contributions.min() >= -0.02 * contributions.max()
        curves = [Curve("Fit", self.figure.theme.foreground, fit)]
        curves += _contribution_curves(run, contributions, shares, stacked)
        norm = np.linalg.norm(values)
        if not 0 < norm < np.inf:
            return curves, ""
        return curves, f"The relative residual is {np.linalg.norm(values - fit) / norm:.1%}."

    def _table(self) -> Table | None:
        if self._data is None or not self._columns:
            return None
        titles, columns = zip(*self._columns, strict=True)
        return curves_table(self._data, titles, np.transpose(columns))


def _contribution_curves(
    run: Run, contributions: np.ndarray, shares: np.ndarray, stacked: bool
) -> list[Curve]:
    """The largest of the `contributions`, (sources, channels), as areas or lines."""
    curves, bottom = [], np.zeros(contributions.shape[1])
    for i in sorted(sorted(run.shown, key=lambda i: -shares[i])[:MAX_PLOTTED_SOURCES]):
        name, colour = f"{run.result.names[i]}: {shares[i]:.0%}", run.result.colours[i]
        band = (bottom, bottom + contributions[i]) if stacked else None
        curves.append(Curve(name, colour, contributions[i], "area" if stacked else "line", band))
        bottom = bottom + contributions[i]
    return curves
