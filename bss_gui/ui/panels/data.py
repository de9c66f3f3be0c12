"""The Data panel: a summary of the open dataset, and check boxes for leaving channels out."""

from textwrap import shorten

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QApplication,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QToolTip,
    QWidget,
)

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted, parse_ranges, ranges_text, size_text
from bss_gui.core.planes import plane_of
from bss_gui.core.summary import describe_acquisition
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import column, row, tool_button
from bss_gui.ui.widgets.text import caption, escape_html
from bss_gui.ui.widgets.theme import theme_of

CHECKED, UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
MAX_NOTE_LENGTH = 110
FEW_CHANNELS = 6  # With this many channels or fewer, the field for typing ranges is hidden.


def _size_description(data: Dataset) -> str:
    if data.is_signal:
        rate = f" at {data.sample_rate:g} Hz" if data.sample_rate else ""
        events = f", {counted(len(data.events), 'event')}" if data.events else ""
        return f"{data.n_samples:,} samples{rate}{events}"
    plane = plane_of(data)
    axes = [*plane.axes[::-1]]
    if plane.normal is not None and data.grid[plane.normal] > 1:
        axes.append(plane.normal)
    text = size_text(data.grid[axis] for axis in axes)
    if data.spacing:
        factor, unit = (1000, "µm") if data.spacing[axes[0]] < 0.02 else (1, "mm")
        text += f", {size_text([factor * data.spacing[axis] for axis in axes], '.3g')} {unit}"
    return text


class DataPanel(QWidget):
    options_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.summary = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.size_line = caption()
        self.options = tool_button(
            "rename",
            "Change the import options: series, channel order, axis and excluded images",
            self.options_requested.emit,
        )
        self.notes = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.notes.setAccessibleName("Import notes")
        self.notes.linkActivated.connect(self.options.click)
        self.channels = QListWidget()
        self.channels.setAccessibleName("Channels")
        self.channels.setToolTip("Untick a channel to leave it out. Shift-click ticks a range.")
        self.channels.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.channels.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.channels.setUniformItemSizes(True)
        self.channel_ranges = QLineEdit(placeholderText="All, or e.g. 1-20, 25")
        self.channel_ranges.setAccessibleName("Channels to use")
        self._ranges_row = QWidget()
        self._ranges_row.setLayout(
            row(QLabel("Use"), self.channel_ranges, grow=self.channel_ranges)
        )
        self._last_checked_row = 0
        header = row(column(self.summary, self.size_line), self.options)
        header.setStretch(0, 1)
        parts = header, self.notes, self._ranges_row, self.channels
        self.setLayout(column(*parts, margin=6, grow=self.channels))
        self.channel_ranges.editingFinished.connect(self._on_range_typed)
        self.channels.currentRowChanged.connect(document.view.set_channel)
        self.channels.itemChanged.connect(self._on_item_checked)
        # The data must not be reloaded while a job is using it.
        document.worker.busy_changed.connect(self.options.setDisabled)
        document.data_changed.connect(self._show_data)
        document.settings_changed.connect(self._update_checks)
        document.view.channel_changed.connect(self._show_current)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._show_notes()

    def _show_data(self) -> None:
        data = self._document.data
        with QSignalBlocker(self.channels):
            self.channels.clear()
            if data is None:
                return
            self.channels.addItems([data.channel_label(i) for i in range(data.n_channels)])
        self._show_current()
        for i, name in enumerate(data.channel_names):
            if file := data.origin.channel_files.get(name):
                with QSignalBlocker(self.channels):
                    self.channels.item(i).setToolTip(escape_html(file))
        self._last_checked_row = 0
        self.summary.setText(describe_acquisition(data))
        self.size_line.setText(_size_description(data))
        self._ranges_row.setVisible(data.n_channels > FEW_CHANNELS)
        self.options.setVisible(bool(data.origin.paths))
        self._show_notes()

    def _show_notes(self) -> None:
        """Show the first and most serious import note, with a link to the full list."""
        data, theme = self._document.data, theme_of(self)
        notes = list(data.origin.notes if data else ())
        notes += [f"Skipped {text}" for text in (data.origin.skipped if data else ())]
        self.notes.setVisible(bool(notes))
        if not notes:
            return
        text, colour = shorten(notes[0], MAX_NOTE_LENGTH, placeholder="…"), theme.muted
        if data and data.origin.is_truncated:
            text, colour = f"▲ {text}", theme.warning
        link = ""
        if n_more := len(notes) - 1:
            link = f' <a href="notes" style="color:{theme.accent}">{n_more:,}&nbsp;more</a>'
        self.notes.setText(f'<span style="color:{colour}">{escape_html(text)}</span>{link}')
        self.notes.setToolTip("<br>".join(map(escape_html, notes[:12])))

    def _show_current(self) -> None:
        self.channels.setCurrentRow(self._document.view.channel)

    def _left_out(self) -> set[int]:
        workspace = self._document.workspace
        return set(workspace.settings.get("leave_out", ())) if workspace else set()

    def _update_checks(self) -> None:
        left_out = self._left_out()
        with QSignalBlocker(self.channels):
            for i in range(self.channels.count()):
                self.channels.item(i).setCheckState(UNCHECKED if i + 1 in left_out else CHECKED)
        self.channel_ranges.setText(
            ranges_text(self._channel_numbers() - left_out) if left_out else ""
        )

    def _channel_numbers(self) -> set[int]:
        return set(range(1, self.channels.count() + 1))

    def _on_item_checked(self, item: QListWidgetItem) -> None:
        clicked_row = anchor_row = self.channels.row(item)
        if QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier:
            anchor_row = self._last_checked_row
        self._last_checked_row = clicked_row
        first_row, last_row = sorted((anchor_row, clicked_row))
        span = set(range(first_row + 1, last_row + 2))  # Channels are numbered from 1.
        left_out = self._left_out()
        self._leave_out(left_out - span if item.checkState() == CHECKED else left_out | span)

    def _on_range_typed(self) -> None:
        if not self.channel_ranges.isModified():
            return
        try:
            self._leave_out(
                self._channel_numbers()
                - parse_ranges(self.channel_ranges.text(), self.channels.count())
            )
        except BssError as error:
            QToolTip.showText(
                self.channel_ranges.mapToGlobal(self.channel_ranges.rect().bottomLeft()),
                escape_html(str(error)),
            )
        self._update_checks()

    def _leave_out(self, numbers: set[int]) -> None:
        if numbers != self._left_out():
            self._document.set_setting("leave_out", tuple(sorted(numbers)))
