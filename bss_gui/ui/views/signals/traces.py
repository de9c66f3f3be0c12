"""The base class of the mixture and source trace views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal, SignalInstance
from PySide6.QtWidgets import QComboBox, QGridLayout, QScrollBar, QToolButton

from bss_gui.core.dataset import Dataset
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import Background, Page
from bss_gui.ui.views.signals.envelope import Level, Outline, needs_levels, outline, summarise
from bss_gui.ui.views.signals.figure import TraceFigure
from bss_gui.ui.views.signals.lanes import Lane
from bss_gui.ui.views.signals.power import frequency_axis, power_spectra
from bss_gui.ui.views.signals.stretch import Stretch
from bss_gui.ui.widgets.refresh import Refresher

LINES_PER_TRACE, LINES_PER_SPECTRUM = 2, 3  # The minimum height of a lane, in lines of text.
PREVIEW_VALUES = 1 << 18
GESTURES = "Drag to pan and turn the wheel to zoom. Over the names, the wheel scrolls."


@dataclass(frozen=True)
class Row:
    channel: int
    name: str
    colour: str
    unit: str = ""
    dimmed: bool = False
    note: str = ""
    ticked: bool | None = None


@dataclass(eq=False)
class _Summaries:
    """The cached min/max pyramid and power spectra of one dataset."""

    data: Dataset
    levels: list[Level] = field(default_factory=list)
    spectra: np.ndarray | None = None


class Traces(Page):
    """A scrollable view of stacked traces. Subclasses implement `content` and `preview`."""

    stretch_changed = Signal(object)
    nothing_to_show = ""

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
        looks = (self.figure.restyled, self.figure.plot.vb.sigResized, self.down.valueChanged)
        moves = (document.data_changed, self.stretch_changed)
        self.refresher = Refresher(self, self._redraw, *changes, *looks, *moves)
        self.background = Background(self, self.refresher)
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
    def stretch(self) -> Stretch:
        return self.figure.stretch

    def set_stretch(self, stretch: Stretch) -> None:
        if stretch != self.stretch:
            self.figure.stretch = stretch
            self.stretch_changed.emit(stretch)

    def transformed(self, data: Dataset, change: Callable[[np.ndarray], np.ndarray]) -> Outline:
        """Return the envelope of `change(samples)` in the visible range, subsampled if it is long."""
        span = self.stretch.positions(data.n_samples)
        step = -(-len(span) * data.n_channels // PREVIEW_VALUES)
        values = Dataset(change(data.samples(slice(span.start, span.stop, step))))
        rows, count = range(values.n_channels), values.n_samples
        x, y = outline(values, (), rows, range(count), self.figure.columns)
        return span.start + step * x, y

    def _connect(self) -> None:
        self.document.data_changed.connect(self._open)
        self.figure.stretch_wanted.connect(self.set_stretch)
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
            self.set_stretch(Stretch.opening(data) if data and data.is_signal else Stretch())
            if stored is not None:  # Start with the crosshair in view.
                self.document.view.move_to((round(sum(self.stretch.span) / 2),))

    def _redraw(self) -> None:
        recording = self.document.data
        content = self.content() if recording and recording.is_signal else None
        if recording is None or content is None:
            self._summaries = []
            self.say(self.nothing_to_show)
            return
        self.say("")
        data, rows = content
        self._summarise([each for each in (data, self.compared()) if each is not None])
        self.rows = self._scroll_through(rows)
        self._show_controls(recording)
        self._show_cursor()
        previewed = None if self.stretch.spectrum else self.preview(self.rows)
        blended = previewed is not None and self.document.view.blend is not None
        self.figure.show_lanes(previewed or self._lanes(), mark_negative=blended)

    def _summarise(self, sets: list[Dataset]) -> None:
        earlier = {id(known.data.stored): known for known in self._summaries}
        if earlier.keys() - {id(data.stored) for data in sets}:
            self.background.worker.cancel()
        self._summaries = [earlier.get(id(data.stored)) or _Summaries(data) for data in sets]
        for known in self._summaries:
            if self.stretch.spectrum and known.spectra is None:
                job, keep = partial(power_spectra, known.data), partial(setattr, known, "spectra")
                self.background.start("Finding the power spectrum", job, keep)
            elif needs_levels(known.data) and not known.levels:
                coarsen = partial(summarise, known.data.stored)
                self.background.start("Drawing the traces", coarsen, known.levels.extend)

    def _scroll_through(self, rows: Sequence[Row]) -> Sequence[Row]:
        lines = LINES_PER_SPECTRUM if self.stretch.spectrum else LINES_PER_TRACE
        room = max(int(self.figure.plot.vb.height() // (lines * self.figure.line_height)), 1)
        with QSignalBlocker(self.down):
            self.down.setRange(0, max(len(rows) - room, 0))
            self.down.setPageStep(room)
        self.down.setVisible(len(rows) > room)
        return rows[self.down.value() :][:room]

    def _lanes(self) -> list[Lane]:
        spectrum = self.stretch.spectrum
        if not self.rows or (spectrum and any(known.spectra is None for known in self._summaries)):
            return []
        (x, values), *compared = map(self._outline, self._summaries)
        behind: Sequence[np.ndarray | None] = [None] * len(values)
        # While one pyramid is still being built, the two envelopes may have different columns.
        if compared and np.array_equal(compared[0][0], x):
            before = compared[0][1]
            behind = list(before if spectrum else _levelled(before, values))
        return [
            Lane(
                r.name, r.colour, x, y, "dB" if spectrum else r.unit, r.dimmed, r.note, r.ticked, b
            )
            for r, y, b in zip(self.rows, values, behind, strict=True)
        ]

    def _outline(self, known: _Summaries) -> Outline:
        data, levels = known.data, known.levels
        if self.stretch.spectrum and known.spectra is not None:
            data, levels = Dataset(known.spectra), []
        channels, span = [row.channel for row in self.rows], self.stretch.positions(data.n_samples)
        return outline(data, levels, channels, span, self.figure.columns)

    def _show_controls(self, data: Dataset) -> None:
        stretch = self.stretch
        self.figure.show_axis(frequency_axis(data) if stretch.spectrum else data.sample_axis)
        self.figure.show_events(data)
        self.domain.setCurrentIndex(int(stretch.spectrum))
        self.whole.setEnabled(stretch.width < stretch.end)
        self.across.setVisible(stretch.width < stretch.end)
        with QSignalBlocker(self.across):
            self.across.setRange(0, round(stretch.end - stretch.width))
            self.across.setPageStep(round(stretch.width))
            self.across.setSingleStep(max(round(stretch.width / 10), 1))
            self.across.setValue(round(stretch.span[0]))

    def _show_cursor(self) -> None:
        view = self.document.view
        if self.stretch.spectrum or len(view.position) != 1:
            self.figure.show_cursor(None, None)
        else:
            self.figure.show_cursor(view.position[0], view.hover[0] if view.hover else None)

    def _switch(self, index: int) -> None:
        self.set_stretch(replace(self.stretch, spectrum=bool(index)))

    def _show_all(self) -> None:
        self.set_stretch(self.stretch.whole())

    def _pan(self, start: int) -> None:
        self.set_stretch(self.stretch.showing(start, self.stretch.width))

    def _scroll(self, lanes: int) -> None:
        self.down.setValue(self.down.value() + lanes)

    def _hover(self, position: int | None) -> None:
        if self._opened is not None:
            self.document.view.set_hover(None if position is None else (position,))

    def _pick(self, position: int, lane: int) -> None:
        if self._opened is not None and lane < len(self.rows):
            self.pick(position, self.rows[lane])


def _levelled(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Shift each row to the level of the other, since a large DC offset would flatten both traces."""
    return rows - np.ma.median(np.ma.masked_invalid(rows - others), axis=1).filled(0)[:, None]
