"""The base class of the mixture and source trace views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal, SignalInstance
from PySide6.QtWidgets import QComboBox, QGridLayout, QScrollBar, QToolButton

from bss_gui.core.dataset import Dataset
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import BackgroundJobs, Page
from bss_gui.ui.views.signals.envelope import (
    Envelope,
    PyramidLevel,
    build_pyramid,
    envelope,
    needs_pyramid,
)
from bss_gui.ui.views.signals.figure import TraceFigure
from bss_gui.ui.views.signals.lanes import Lane
from bss_gui.ui.views.signals.power import frequency_axis, power_spectra
from bss_gui.ui.views.signals.scalp import ScalpMap
from bss_gui.ui.views.signals.trace_range import TraceRange
from bss_gui.ui.widgets.refresh import Refresher

# The minimum height of a lane, in lines of text.
LINES_PER_TRACE, LINES_PER_SPECTRUM, LINES_PER_SCALP_MAP = 2, 3, 4
PREVIEW_VALUES = 1 << 18
GESTURES = "Drag to pan and turn the wheel to zoom. Over the names, the wheel scrolls."


@dataclass(frozen=True)
class Row:
    """The label and style of one trace. `channel` is its index in the displayed dataset."""

    channel: int
    name: str
    colour: str
    unit: str = ""
    dimmed: bool = False
    note: str = ""
    ticked: bool | None = None
    scalp: ScalpMap | None = None


@dataclass(eq=False)
class _Summaries:
    """The cached min/max pyramid and power spectra of one dataset."""

    data: Dataset
    levels: list[PyramidLevel] = field(default_factory=list)
    spectra: np.ndarray | None = None


class Traces(Page):
    """A scrollable view of stacked traces. Subclasses implement `content` and `preview`."""

    range_changed = Signal(object)
    empty_message = ""

    def __init__(self, document: Document, name: str, *changes: SignalInstance) -> None:
        super().__init__(document)
        self.figure = TraceFigure(name)
        self._summaries: list[_Summaries] = []
        self._opened: np.ndarray | None = None
        self.rows: Sequence[Row] = ()
        self.domain = QComboBox()
        self.domain.addItems(["Traces", "Power spectrum"])
        self.domain.setAccessibleName("Traces or power spectrum")
        self.whole = QToolButton()
        self.whole.setText("Show all")
        self.whole.setToolTip(GESTURES)
        self.whole.setAutoRaise(True)
        self.across = QScrollBar(Qt.Orientation.Horizontal)
        self.down = QScrollBar(Qt.Orientation.Vertical)
        self.tools.addWidget(self.domain)
        self.tools.addWidget(self.whole)
        self.tools.addStretch()
        grid = QGridLayout()
        grid.setSpacing(0)
        grid.addWidget(self.figure, 0, 0)
        grid.addWidget(self.down, 0, 1)
        grid.addWidget(self.across, 1, 0)
        self.body.addLayout(grid, 1)
        looks = (self.figure.theme_changed, self.figure.plot.vb.sigResized, self.down.valueChanged)
        moves = (document.data_changed, self.range_changed)
        self.refresher = Refresher(self, self._redraw, *changes, *looks, *moves)
        self.background = BackgroundJobs(self, self.refresher)
        Refresher(self, self._show_cursor, document.view.cursor_changed)
        self._connect()
        self._open()

    def content(self) -> tuple[Dataset, Sequence[Row]] | None:
        """Return the dataset and the rows to display, or None if there is nothing to show."""
        raise NotImplementedError

    def preview(self, rows: Sequence[Row]) -> list[Lane] | None:
        """Return lanes that replace the visible rows during a polytope preview, or None."""
        raise NotImplementedError

    def compared(self) -> Dataset | None:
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

    def transformed(self, data: Dataset, change: Callable[[np.ndarray], np.ndarray]) -> Envelope:
        """Return the envelope of `change(samples)` in the visible range, subsampled if long."""
        span = self.visible_range.positions(data.n_samples)
        step = -(-len(span) * data.n_channels // PREVIEW_VALUES)
        values = Dataset(change(data.samples(slice(span.start, span.stop, step))))
        rows, count = range(values.n_channels), values.n_samples
        x, y = envelope(values, (), rows, range(count), self.figure.columns)
        return span.start + step * x, y

    def _connect(self) -> None:
        self.document.data_changed.connect(self._open)
        self.figure.range_requested.connect(self.set_visible_range)
        self.figure.scrolled.connect(self._scroll)
        self.figure.hovered.connect(self._hover)
        self.figure.picked.connect(self._pick)
        self.domain.activated.connect(self._switch)
        self.whole.clicked.connect(self._show_all)
        self.across.valueChanged.connect(self._pan)

    def _open(self) -> None:
        """Reset the view for a new recording, but not when only the sample rate was corrected."""
        data = self.document.data
        stored = data.stored if data and data.is_signal else None
        if stored is not self._opened:
            self._opened, self._summaries = stored, []
            self.down.setValue(0)
            self.set_visible_range(
                TraceRange.initial(data) if data and data.is_signal else TraceRange()
            )
            if stored is not None:  # Start with the crosshair in view.
                self.document.view.move_to((round(sum(self.visible_range.span) / 2),))

    def _redraw(self) -> None:
        recording = self.document.data
        content = self.content() if recording and recording.is_signal else None
        if recording is None or content is None:
            self._summaries = []
            self.show_message(self.empty_message)
            return
        self.show_message("")
        data, rows = content
        self._summarise([each for each in (data, self.compared()) if each is not None])
        self.rows = self._visible_rows(rows)
        self._show_controls(recording)
        self._show_cursor()
        previewed = None if self.visible_range.spectrum else self.preview(self.rows)
        blended = previewed is not None and self.document.view.blend is not None
        self.figure.show_lanes(previewed or self._lanes(), mark_negative=blended)

    def _summarise(self, sets: list[Dataset]) -> None:
        earlier = {id(known.data.stored): known for known in self._summaries}
        if earlier.keys() - {id(data.stored) for data in sets}:
            self.background.worker.cancel()
        self._summaries = [earlier.get(id(data.stored)) or _Summaries(data) for data in sets]
        for known in self._summaries:
            if self.visible_range.spectrum and known.spectra is None:
                job, keep = partial(power_spectra, known.data), partial(setattr, known, "spectra")
                self.background.start("Finding the power spectrum", job, keep)
            elif needs_pyramid(known.data) and not known.levels:
                coarsen = partial(build_pyramid, known.data.stored)
                self.background.start("Drawing the traces", coarsen, known.levels.extend)

    def _visible_rows(self, rows: Sequence[Row]) -> Sequence[Row]:
        lines = LINES_PER_SPECTRUM if self.visible_range.spectrum else LINES_PER_TRACE
        lines = LINES_PER_SCALP_MAP if rows and rows[0].scalp else lines
        room = max(int(self.figure.plot.vb.height() // (lines * self.figure.line_height)), 1)
        with QSignalBlocker(self.down):
            self.down.setRange(0, max(len(rows) - room, 0))
            self.down.setPageStep(room)
        self.down.setVisible(len(rows) > room)
        return rows[self.down.value() :][:room]

    def _lanes(self) -> list[Lane]:
        spectrum = self.visible_range.spectrum
        if not self.rows or (spectrum and any(known.spectra is None for known in self._summaries)):
            return []
        (x, values), *compared = map(self._envelope, self._summaries)
        behind: Sequence[np.ndarray | None] = [None] * len(values)
        # While one pyramid is still being built, the two envelopes may have different columns.
        if compared and np.array_equal(compared[0][0], x):
            before = compared[0][1]
            behind = list(before if spectrum else _match_offset(before, values))
        return [
            Lane(
                r.name,
                r.colour,
                x,
                y,
                "dB" if spectrum else r.unit,
                r.dimmed,
                r.note,
                r.ticked,
                b,
                r.scalp,
            )
            for r, y, b in zip(self.rows, values, behind, strict=True)
        ]

    def _envelope(self, known: _Summaries) -> Envelope:
        data, levels = known.data, known.levels
        if self.visible_range.spectrum and known.spectra is not None:
            data, levels = Dataset(known.spectra), []
        channels, span = (
            [row.channel for row in self.rows],
            self.visible_range.positions(data.n_samples),
        )
        return envelope(data, levels, channels, span, self.figure.columns)

    def _show_controls(self, data: Dataset) -> None:
        visible_range = self.visible_range
        self.figure.show_axis(frequency_axis(data) if visible_range.spectrum else data.sample_axis)
        self.figure.show_events(data)
        self.domain.setCurrentIndex(int(visible_range.spectrum))
        self.whole.setEnabled(visible_range.width < visible_range.end)
        self.across.setVisible(visible_range.width < visible_range.end)
        with QSignalBlocker(self.across):
            self.across.setRange(0, round(visible_range.end - visible_range.width))
            self.across.setPageStep(round(visible_range.width))
            self.across.setSingleStep(max(round(visible_range.width / 10), 1))
            self.across.setValue(round(visible_range.span[0]))

    def _show_cursor(self) -> None:
        view = self.document.view
        if self.visible_range.spectrum or len(view.position) != 1:
            self.figure.show_cursor(None, None)
        else:
            self.figure.show_cursor(view.position[0], view.hover[0] if view.hover else None)

    def _switch(self, index: int) -> None:
        self.set_visible_range(replace(self.visible_range, spectrum=bool(index)))

    def _show_all(self) -> None:
        self.set_visible_range(self.visible_range.whole())

    def _pan(self, start: int) -> None:
        self.set_visible_range(self.visible_range.with_span(start, self.visible_range.width))

    def _scroll(self, lanes: int) -> None:
        self.down.setValue(self.down.value() + lanes)

    def _hover(self, position: int | None) -> None:
        if self._opened is not None:
            self.document.view.set_hover(None if position is None else (position,))

    def _pick(self, position: int, lane: int) -> None:
        if self._opened is not None and lane < len(self.rows):
            self.pick(position, self.rows[lane])


def _match_offset(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Remove the DC offset between each pair of rows, which would flatten both traces."""
    return rows - np.ma.median(np.ma.masked_invalid(rows - others), axis=1).filled(0)[:, None]


def link_views(mixtures: Traces, sources: Traces) -> None:
    """Synchronise the panning, zooming and power spectrum mode of two trace views."""
    sources.set_visible_range(mixtures.visible_range)
    mixtures.range_changed.connect(sources.set_visible_range)
    sources.range_changed.connect(mixtures.set_visible_range)
