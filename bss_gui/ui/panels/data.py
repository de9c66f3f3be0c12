"""The Data panel: a summary of the open dataset, and check boxes for leaving channels out."""

from textwrap import shorten

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QListWidgetItem, QWidget

from bss_gui.core.errors import BssError
from bss_gui.core.formatting import parse_ranges, ranges_text
from bss_gui.core.summary import describe_acquisition
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import ListWidget, check_state, is_checked, tool_button
from bss_gui.ui.widgets.layout import column, container, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import (
    caption,
    channel_labels,
    coloured_html,
    describe_size,
    escape_html,
    html_lines,
    show_field_error,
)
from bss_gui.ui.widgets.theme import theme_of

MAX_NOTE_LENGTH = 110
FEW_CHANNELS = 6  # With this many channels or fewer, the field for typing ranges is hidden.


class DataPanel(QWidget):
    options_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.summary = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.size_line = caption()
        tip = "Change the import options: series, channel order, axis and excluded images"
        self.options = tool_button("rename", tip, self.options_requested.emit)
        self.notes = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.notes.setAccessibleName("Import notes")
        self.notes.linkActivated.connect(self.options.click)
        self.channels = ListWidget("Channels")
        self.channels.setToolTip("Untick a channel to leave it out. Shift-click ticks a range.")
        self.channels.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.channels.setUniformItemSizes(True)
        self.channel_ranges = QLineEdit(placeholderText="All, or e.g. 1-20, 25")
        self.channel_ranges.setAccessibleName("Channels to use")
        self._ranges_row = container(row(QLabel("Use"), self.channel_ranges))
        self._last_checked_row = 0  # A Shift-click ticks the range that starts here.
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
        Refresher(self, self._show_notes, document.data_changed)
        document.settings_changed.connect(self._update_checks)
        document.view.channel_changed.connect(self._show_current)

    def _show_data(self) -> None:
        data = self._document.data
        with QSignalBlocker(self.channels):
            self.channels.clear()
            if data is None:
                return
            self.channels.addItems(channel_labels(data))
            for item, name in zip(self.channels.all_items(), data.channel_names, strict=True):
                if file := data.origin.channel_files.get(name):
                    item.setToolTip(escape_html(file))
        self._show_current()
        self._last_checked_row = 0
        self.summary.setText(describe_acquisition(data))
        self.size_line.setText(describe_size(data))
        self._ranges_row.setVisible(data.n_channels > FEW_CHANNELS)
        self.options.setVisible(bool(data.origin.paths))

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
        self.notes.setText(coloured_html(escape_html(text), colour) + link)
        self.notes.setToolTip(html_lines(notes[:12]))

    def _show_current(self) -> None:
        self.channels.setCurrentRow(self._document.view.channel)

    def _left_out(self) -> set[int]:
        workspace = self._document.workspace
        return set(workspace.settings.get("leave_out", ())) if workspace else set()

    def _update_checks(self) -> None:
        left_out = self._left_out()
        with QSignalBlocker(self.channels):
            for number, item in enumerate(self.channels.all_items(), 1):
                item.setCheckState(check_state(number not in left_out))
        self.channel_ranges.setText(ranges_text(self._other_channels(left_out)) if left_out else "")

    def _other_channels(self, numbers: set[int]) -> set[int]:
        """Return the numbers of all the other channels, counted from 1."""
        return set(range(1, self.channels.count() + 1)) - numbers

    def _on_item_checked(self, item: QListWidgetItem) -> None:
        clicked_row = anchor_row = self.channels.row(item)
        if QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier:
            anchor_row = self._last_checked_row
        self._last_checked_row = clicked_row
        first_row, last_row = sorted((anchor_row, clicked_row))
        span = set(range(first_row + 1, last_row + 2))  # Channels are numbered from 1.
        left_out = self._left_out()
        self._leave_out(left_out - span if is_checked(item) else left_out | span)

    def _on_range_typed(self) -> None:
        if not self.channel_ranges.isModified():
            return
        try:
            kept = parse_ranges(self.channel_ranges.text(), self.channels.count())
            self._leave_out(self._other_channels(kept))
        except BssError as error:
            show_field_error(self.channel_ranges, str(error))
        self._update_checks()

    def _leave_out(self, numbers: set[int]) -> None:
        if numbers != self._left_out():
            self._document.set_setting("leave_out", tuple(sorted(numbers)))
