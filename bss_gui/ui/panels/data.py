"""What is open, and which of its channels take part."""

from textwrap import shorten

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QLabel, QListWidget, QListWidgetItem, QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import plane_of
from bss_gui.core.words import counted, size_text
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import column, row, tool_button
from bss_gui.ui.widgets.text import one_line, plain
from bss_gui.ui.widgets.theme import theme_of

CHECKED, UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
LONGEST_NOTE = 110


def _size_in_words(data: Dataset) -> str:
    channels = counted(data.n_channels, "channel")
    if data.is_signal:
        rate = f" at {data.sample_rate:g} Hz" if data.sample_rate else ""
        return f"{channels}\n{data.n_samples:,} samples{rate}"
    plane = plane_of(data)
    axes = [*plane.axes[::-1]]
    if plane.normal is not None and data.grid[plane.normal] > 1:
        axes.append(plane.normal)
    text = f"{channels} of " + size_text(data.grid[axis] for axis in axes)
    if data.spacing:
        factor, unit = (1000, "µm") if data.spacing[axes[0]] < 0.02 else (1, "mm")
        text += f"\n{size_text([factor * data.spacing[axis] for axis in axes], '.3g')} {unit}"
    return text


class DataPanel(QWidget):
    options_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.summary = one_line()
        self.options = tool_button(
            "rename", "Import options: order, times and series", self.options_requested.emit
        )
        self.notes = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.notes.setAccessibleName("Import notes")
        self.notes.linkActivated.connect(self.options.click)
        self.channels = QListWidget()
        self.channels.setAccessibleName("Channels")
        self.channels.setToolTip("Untick a channel to leave it out of the separation")
        self.channels.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.channels.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.channels.setUniformItemSizes(True)
        header = row(self.summary, self.options, grow=self.summary)
        self.setLayout(column(header, self.notes, self.channels, margin=6, grow=self.channels))
        self.channels.currentRowChanged.connect(document.view.set_channel)
        self.channels.itemChanged.connect(self._ticked)
        # Other data must not arrive under a run or a save.
        document.worker.busy_changed.connect(self.options.setDisabled)
        document.data_changed.connect(self._show_data)
        document.settings_changed.connect(self._show_ticks)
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
        self.summary.setText(_size_in_words(data))
        self.options.setVisible(bool(data.origin.paths))
        self._show_notes()

    def _show_notes(self) -> None:
        """The gravest note in words, with a link to the dialog that lists them all."""
        data, theme = self._document.data, theme_of(self)
        notes = list(data.origin.notes if data else ())
        notes += [f"Skipped {text}" for text in (data.origin.skipped if data else ())]
        self.notes.setVisible(bool(notes))
        if not notes:
            return
        text, colour = shorten(notes[0], LONGEST_NOTE, placeholder="…"), theme.faint
        if data and data.origin.cut_short:
            text, colour = f"▲ {text}", theme.warning
        link = f' <a href="notes" style="color:{theme.accent}">{len(notes) - 1:,}&nbsp;more</a>'
        self.notes.setText(
            f'<span style="color:{colour}">{plain(text)}</span>{link * (len(notes) > 1)}'
        )
        self.notes.setToolTip("<br>".join(map(plain, notes[:12])))

    def _show_current(self) -> None:
        self.channels.setCurrentRow(self._document.view.channel)

    def _left_out(self) -> set[int]:
        workspace = self._document.workspace
        return set(workspace.settings.get("leave_out", ())) if workspace else set()

    def _show_ticks(self) -> None:
        left_out = self._left_out()
        with QSignalBlocker(self.channels):
            for i in range(self.channels.count()):
                self.channels.item(i).setCheckState(UNCHECKED if i + 1 in left_out else CHECKED)

    def _ticked(self, item: QListWidgetItem) -> None:
        left_out = self._left_out() ^ {self.channels.row(item) + 1}
        self._document.set_setting("leave_out", tuple(sorted(left_out)))
