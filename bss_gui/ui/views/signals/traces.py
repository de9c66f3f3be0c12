"""The base class of the mixture and source trace views."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal, SignalInstance
from PySide6.QtWidgets import QGridLayout, QScrollBar

from bss_gui.core.dataset import Dataset
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import BackgroundValue, Page
from bss_gui.ui.views.signals.envelope import (
    Envelope,
    Pyramid,
    build_pyramid,
    envelope,
    needs_pyramid,
)
from bss_gui.ui.views.signals.figure import TraceFigure
from bss_gui.ui.views.signals.lanes import Lane, Row
from bss_gui.ui.views.signals.power import frequency_axis, power_spectra
from bss_gui.ui.views.signals.trace_range import TraceRange
from bss_gui.ui.widgets.controls import ComboBox, tool_button
from bss_gui.ui.widgets.layout import row
from bss_gui.ui.widgets.refresh import Refresher

# The minimum height of a lane, in lines of text.
LINES_PER_TRACE, LINES_PER_SPECTRUM, LINES_PER_SCALP_MAP = 2, 3, 4
MAX_PREVIEW_VALUES = 1 << 18  # A live preview is subsampled to at most about this many values.
GESTURES = "Drag to pan and turn the wheel to zoom. Over the names, the wheel scrolls."


class Traces(Page):
    """A scrollable view of stacked traces. Subclasses implement `content` and `preview`."""

    range_changed = Signal(object)
    empty_message = ""

    def __init__(self, document: Document, name: str, *changes: SignalInstance) -> None:
        super().__init__(document)
        self.figure = TraceFigure(name)
        self._stored_samples: np.ndarray | None = None
        self.rows: Sequence[Row] = ()
        self.domain = ComboBox("Traces or power spectrum", ["Traces", "Power spectrum"])
        self.show_all_button = tool_button("", GESTURES, self._show_all, "Show all")
        self.horizontal_bar = QScrollBar(Qt.Orientation.Horizontal)
        self.vertical_bar = QScrollBar(Qt.Orientation.Vertical)
        self.tools = row(self.domain, self.show_all_button, spacing=6)  # Subclasses add to it.
        self.add_tools(self.tools)
        grid = QGridLayout()
        grid.setSpacing(0)
        grid.addWidget(self.figure, 0, 0)
        grid.addWidget(self.vertical_bar, 0, 1)
        grid.addWidget(self.horizontal_bar, 1, 0)
        self.body.addLayout(grid, 1)
        self.refresher = Refresher(
            self,
            self._redraw,
            *changes,
            document.data_changed,
            self.range_changed,
            self.figure.theme_changed,
            self.figure.plot.vb.sigResized,
            self.vertical_bar.valueChanged,
        )
        # Each list has an entry for the displayed dataset, and one for any `comparison_data`.
        self._pyramids = BackgroundValue[list[Pyramid]](self, self.refresher, "Drawing the traces")
        self._spectra = BackgroundValue[list[np.ndarray]](self, self.refresher, "Computing spectra")
        Refresher(self, self._show_cursor, document.view.cursor_changed)
        document.data_changed.connect(self._reset_for_new_data)
        self.figure.range_requested.connect(self.set_visible_range)
        self.figure.scrolled.connect(self._scroll)
        self.figure.hovered.connect(self._hover)
        self.figure.picked.connect(self._pick)
        self.domain.activated.connect(self._set_domain)
        self.horizontal_bar.valueChanged.connect(self._pan)
        self._reset_for_new_data()

    def content(self) -> tuple[Dataset, Sequence[Row]] | None:
        """Return the dataset and the rows to display, or None if there is nothing to show."""
        raise NotImplementedError

    def preview(self, rows: Sequence[Row]) -> list[Lane] | None:
        """Return lanes that replace the visible rows during a polytope preview, or None."""
        raise NotImplementedError

    def comparison_data(self) -> Dataset | None:
        """Return a dataset with the same shape as that of `content` to draw behind it, or None."""
        return None

    def pick(self, position: int, row: Row) -> None:
        self.document.view.move_to((position,))

    @property
    def visible_range(self) -> TraceRange:
        return self.figure.visible_range

    def set_visible_range(self, visible_range: TraceRange) -> None:
        if visible_range != self.visible_range:
            self.figure.visible_range = visible_range
            self.range_changed.emit(visible_range)

    def transformed_envelope(
        self, data: Dataset, transform: Callable[[np.ndarray], np.ndarray]
    ) -> Envelope:
        """Return the envelope of `transform(samples)` in the visible range, subsampled if long."""
        span = self.visible_range.positions(data.n_samples)
        step = math.ceil(len(span) * data.n_channels / MAX_PREVIEW_VALUES)
        values = Dataset(transform(data.samples(slice(span.start, span.stop, step))))
        rows, count = range(values.n_channels), values.n_samples
        x, y = envelope(values, (), rows, range(count), self.figure.columns)
        return span.start + step * x, y

    def _reset_for_new_data(self) -> None:
        """Reset the view for a new recording, but not when only the sample rate was corrected."""
        data = self.document.data
        stored = data.stored if data and data.is_signal else None
        if stored is not self._stored_samples:
            self._stored_samples = stored
            self.vertical_bar.setValue(0)
            initial = TraceRange.initial(data) if data and data.is_signal else TraceRange()
            self.set_visible_range(initial)
            if stored is not None:  # Start with the crosshair in view.
                self.document.view.move_to((round(sum(self.visible_range.span) / 2),))

    def _redraw(self) -> None:
        recording = self.document.data
        content = self.content() if recording and recording.is_signal else None
        if recording is None or content is None:
            self.show_message(self.empty_message)
            return
        self.show_message("")
        data, rows = content
        self.rows = self._visible_rows(rows)
        self._show_controls(recording)
        self._show_cursor()
        preview_lanes = None if self.visible_range.spectrum else self.preview(self.rows)
        is_blend = preview_lanes is not None and self.document.view.blend is not None
        self.figure.show_lanes(preview_lanes or self._lanes(data), mark_negative=is_blend)

    def _visible_rows(self, rows: Sequence[Row]) -> Sequence[Row]:
        lines = LINES_PER_SPECTRUM if self.visible_range.spectrum else LINES_PER_TRACE
        lines = LINES_PER_SCALP_MAP if rows and rows[0].scalp else lines
        n_visible = max(int(self.figure.plot.vb.height() // (lines * self.figure.line_height)), 1)
        with QSignalBlocker(self.vertical_bar):
            self.vertical_bar.setRange(0, max(len(rows) - n_visible, 0))
            self.vertical_bar.setPageStep(n_visible)
        self.vertical_bar.setVisible(len(rows) > n_visible)
        return rows[self.vertical_bar.value() :][:n_visible]

    def _envelopes(self, datasets: list[Dataset]) -> list[Envelope]:
        """Return an envelope for each dataset, or none while their spectra are being computed."""
        arrays = [data.stored for data in datasets]
        pyramids = None
        if self.visible_range.spectrum:
            spectra = self._spectra.get(arrays, lambda: list(map(power_spectra, datasets)))
            shown = list(map(Dataset, spectra or ()))
        else:
            shown = datasets
            if needs_pyramid(datasets[0]):
                pyramids = self._pyramids.get(arrays, lambda: list(map(build_pyramid, arrays)))
        channels, columns = [row.channel for row in self.rows], self.figure.columns
        return [
            envelope(data, pyramid, channels, self.visible_range.positions(data.n_samples), columns)
            for data, pyramid in zip(shown, pyramids or repeat(()), strict=False)
        ]

    def _lanes(self, data: Dataset) -> list[Lane]:
        datasets = list(filter(None, (data, self.comparison_data())))
        if not (self.rows and (envelopes := self._envelopes(datasets))):
            return []
        (x, values), spectrum = envelopes[0], self.visible_range.spectrum
        comparison: Sequence[np.ndarray | None] = [None] * len(values)
        if len(envelopes) > 1:
            _, before = envelopes[1]
            comparison = list(before if spectrum else _match_offset(before, values))
        rows = [replace(row, unit="dB") for row in self.rows] if spectrum else self.rows
        return [
            Lane(row, x, y, other) for row, y, other in zip(rows, values, comparison, strict=True)
        ]

    def _show_controls(self, data: Dataset) -> None:
        visible_range = self.visible_range
        self.figure.show_axis(frequency_axis(data) if visible_range.spectrum else data.sample_axis)
        self.figure.show_events(data)
        self.domain.setCurrentIndex(int(visible_range.spectrum))
        self.show_all_button.setEnabled(visible_range.width < visible_range.end)
        self.horizontal_bar.setVisible(visible_range.width < visible_range.end)
        with QSignalBlocker(self.horizontal_bar):
            self.horizontal_bar.setRange(0, round(visible_range.end - visible_range.width))
            self.horizontal_bar.setPageStep(round(visible_range.width))
            self.horizontal_bar.setSingleStep(max(round(visible_range.width / 10), 1))
            self.horizontal_bar.setValue(round(visible_range.span[0]))

    def _show_cursor(self) -> None:
        view = self.document.view
        if self.visible_range.spectrum or len(view.position) != 1:
            self.figure.show_cursor(None, None)
        else:
            self.figure.show_cursor(view.position[0], view.hover[0] if view.hover else None)

    def _set_domain(self, index: int) -> None:
        self.set_visible_range(replace(self.visible_range, spectrum=bool(index)))

    def _show_all(self) -> None:
        self.set_visible_range(self.visible_range.whole())

    def _pan(self, start: int) -> None:
        self.set_visible_range(self.visible_range.with_span(start, self.visible_range.width))

    def _scroll(self, lanes: int) -> None:
        self.vertical_bar.setValue(self.vertical_bar.value() + lanes)

    def _hover(self, position: int | None) -> None:
        if self._stored_samples is not None:
            self.document.view.set_hover(None if position is None else (position,))

    def _pick(self, position: int, lane: int) -> None:
        if self._stored_samples is not None and lane < len(self.rows):
            self.pick(position, self.rows[lane])


def _match_offset(rows: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Remove the DC offset between each pair of rows, which would flatten both traces."""
    return rows - np.ma.median(np.ma.masked_invalid(rows - references), axis=1).filled(0)[:, None]


def link_views(mixtures: Traces, sources: Traces) -> None:
    """Synchronise the panning, zooming and power spectrum mode of two trace views."""
    sources.set_visible_range(mixtures.visible_range)
    mixtures.range_changed.connect(sources.set_visible_range)
    sources.range_changed.connect(mixtures.set_visible_range)
