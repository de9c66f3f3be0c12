"""The Mixtures panel for recordings: the channels before and after cleaning, and the fit range.

Cleaning applies the corrections, such as filters, and subtracts the sources that the user removed.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QLabel, QLineEdit

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.prepared import Prepared
from bss_gui.core.settings import declared
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import BackgroundValue
from bss_gui.ui.views.signals.lanes import Lane, Row
from bss_gui.ui.views.signals.traces import Traces
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.paint import tint
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import show_field_error
from bss_gui.workflow.cleaning import without_sources

RATE_SETTING = next(setting for setting in declared(LoadOptions) if setting.name == "sample_rate")
BOTH, BEFORE = "Both", "Before"


def _with_all_channels(inputs: Prepared) -> Dataset:
    """Return the corrected channels, with those that were left out put back as loaded."""
    if inputs.corrected.n_channels == inputs.data.n_channels:
        return inputs.corrected
    values = inputs.data.values.astype(np.float32)
    values[inputs.kept_channels] = inputs.corrected.values
    return replace(inputs.data, stored=values, slopes=None, intercepts=None)


class MixtureTraces(Traces):
    empty_message = "Open a recording to see its channels."

    def __init__(self, document: Document) -> None:
        changes = (document.settings_changed, document.run_changed, document.inputs_changed)
        super().__init__(document, "Mixtures", *changes, document.view.blend_changed)
        self._cleaned = BackgroundValue[Dataset](self, self.refresher, "Cleaning the channels")
        self.stage = ComboBox(
            "The channels before cleaning (orange), after it, or both", [BOTH, BEFORE, "After"]
        )
        self.stage.activated.connect(self.refresher.request)
        self.tools.insertWidget(1, self.stage)
        self.use_fit_range = QCheckBox("Fit range")
        self.use_fit_range.setToolTip(
            "Fit on a clean part of the recording, and apply the result to all of it.\n"
            "Drag the range or its edges, or hold Shift and drag out a new one."
        )
        self.rate = QLineEdit(placeholderText="unknown")
        self.rate.setAccessibleName(RATE_SETTING.label)
        self.rate.setToolTip("The sampling rate. Edit it if the file's value is wrong.")
        self.rate.setFixedWidth(self.fontMetrics().horizontalAdvance("unknown") + 10)
        self.tools.addStretch()
        self.tools.addWidget(self.use_fit_range)
        self.tools.addWidget(self.rate)
        self._rate_unit = QLabel("Hz")
        self.tools.addWidget(self._rate_unit)
        self.fit_range = pg.LinearRegionItem()
        self.fit_range.setZValue(1)
        self.figure.plot.addItem(self.fit_range, ignoreBounds=True)
        # Changing the rate replaces the dataset, which would orphan the result of a running job.
        document.worker.busy_changed.connect(self.rate.setReadOnly)
        self.use_fit_range.clicked.connect(self._toggle_fit_range)
        self.rate.editingFinished.connect(self._apply_typed_rate)
        self.fit_range.sigRegionChangeFinished.connect(self._store_range)
        self.figure.range_selected.connect(self._on_range_selected)
        range_signals = (document.regions_changed, self.range_changed, self.figure.theme_changed)
        self._range_refresher = Refresher(self, self._show_range, *range_signals)
        Refresher(self, self._show_rate, document.data_changed)

    def content(self) -> tuple[Dataset, Sequence[Row]] | None:
        workspace = self.document.loaded_workspace
        data, colour = workspace.data, self.figure.theme.foreground
        left_out = set(workspace.settings.get("leave_out", ()))  # These are counted from 1.
        units = data.channel_units or ("",) * data.n_channels
        rows = [Row(i, name, colour, units[i]) for i, name in enumerate(data.channel_names)]
        rows = [
            replace(row, dimmed=True, note="left out") if row.channel + 1 in left_out else row
            for row in rows
        ]
        self._update_cleaned()
        cleaned = self._cleaned.latest
        return cleaned if cleaned and self.stage.currentText() != BEFORE else data, rows

    def comparison_data(self) -> Dataset | None:
        shows_both = self._cleaned.latest and self.stage.currentText() == BOTH
        return self.document.data if shows_both else None

    def preview(self, rows: Sequence[Row]) -> list[Lane] | None:
        blend, result = self.document.view.blend, self.document.result
        if blend is None or result is None:
            return None
        x, (y,) = self.transformed_envelope(
            result.prepared, lambda samples: blend.weights[None] @ samples
        )
        return [Lane(Row(0, blend.title, self.figure.theme.foreground), x, y)]

    def pick(self, position: int, row: Row) -> None:
        super().pick(position, row)
        self.document.view.set_channel(row.channel)

    def _update_cleaned(self) -> None:
        """Start computing the cleaned channels if needed. The previous ones are shown meanwhile."""
        inputs, run = self.document.loaded_workspace.inputs, self.document.run
        is_removing = bool(run and run.removed and run.result.mixing is not None)
        self.stage.setVisible(is_removing or self.document.is_corrected)
        if run and is_removing:
            job = partial(without_sources, run.result, run.removed, keep_filters=True)
            self._cleaned.get((inputs.corrected, run.result.fit, run.removed), job)
        elif self.document.is_corrected:
            self._cleaned.get((inputs.corrected,), partial(_with_all_channels, inputs))
        else:
            self._cleaned.clear()

    def _show_rate(self) -> None:
        data = self.document.data
        rate = data.sample_rate if data else None
        has_explicit_axis = data is not None and data.sample_axis.values is not None
        for widget in (self.rate, self._rate_unit):
            widget.setVisible(not has_explicit_axis)
        self.rate.setText(RATE_SETTING.shown(rate) if rate else "")

    def _apply_typed_rate(self) -> None:
        if not self.rate.isModified() or self.document.data is None:
            return
        try:
            rate = RATE_SETTING.parsed(self.rate.text())
        except BssError:
            rate = None
            show_field_error(self.rate, "The sampling rate must be a number above 0, such as 250.")
        if rate is not None and rate != self.document.data.sample_rate:
            self.document.update_times(self.document.loaded_workspace.at_sample_rate(rate))
        self._show_rate()

    def _show_range(self) -> None:
        fit_range = self.document.workspace.fit_range if self.document.workspace else None
        self.use_fit_range.setChecked(fit_range is not None)
        self.use_fit_range.setEnabled(not self.visible_range.spectrum)
        self.fit_range.setVisible(fit_range is not None and not self.visible_range.spectrum)
        accent = self.figure.theme.accent
        self.fit_range.setBrush(tint(accent, 0.16))
        self.fit_range.setHoverBrush(tint(accent, 0.22))
        for edge in self.fit_range.lines:
            edge.setPen(accent, width=2)
            edge.setHoverPen(accent, width=4)
        if fit_range:
            self.refresher.flush()  # The axis must be up to date before the range is placed on it.
            self._place_range(fit_range[0], fit_range[1] - 1)
            # A range with an edge out of view may fill the plot, so a drag inside it must pan.
            start, stop = self.visible_range.span
            self.fit_range.movable = start <= fit_range[0] and fit_range[1] - 1 <= stop

    def _place_range(self, first: float, last: float) -> None:
        with QSignalBlocker(self.fit_range):
            self.fit_range.setBounds((0, self.visible_range.n_samples - 1))
            self.fit_range.setRegion(self.figure.sample_to_x((first, last)).tolist())

    def _toggle_fit_range(self, checked: bool) -> None:
        if checked:
            self._place_range(*self.visible_range.zoomed_by(0.5).span)
            self._store_range()
        else:
            self.document.apply_edit(fit_range=None)

    def _on_range_selected(self, first: float, last: float, finished: bool) -> None:
        if not self.visible_range.spectrum:
            self._place_range(first, last)
            self.fit_range.show()
            if finished:
                self._store_range()

    def _store_range(self) -> None:
        first, last = (round(self.figure.sample_at(x)) for x in self.fit_range.getRegion())
        workspace = self.document.workspace
        if workspace and last > first and (first, last + 1) != workspace.fit_range:
            self.document.apply_edit(fit_range=(first, last + 1))
        self._range_refresher.request()
