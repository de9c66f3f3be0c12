"""What is open, and which of its channels take part."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import plane_of
from bss_gui.ui.controls import column, row, tool_button
from bss_gui.ui.document import Document
from bss_gui.ui.text import caption, plain

CHECKED, UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


def _size_in_words(data: Dataset) -> str:
    if data.is_signal:
        rate = f" at {data.sample_rate:g} Hz" if data.sample_rate else ""
        return f"{data.n_channels} channels\n{data.n_samples:,} samples{rate}"
    plane = plane_of(data)
    axes = [*plane.axes[::-1]]
    if plane.normal is not None and data.grid[plane.normal] > 1:
        axes.append(plane.normal)
    text = f"{data.n_channels} channels of " + " × ".join(str(data.grid[axis]) for axis in axes)
    if data.spacing:
        factor, unit = (1000, "µm") if data.spacing[axes[0]] < 0.02 else (1, "mm")
        text += f"\n{' × '.join(f'{factor * data.spacing[axis]:.3g}' for axis in axes)} {unit}"
    return text


class DataPanel(QWidget):
    options_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.summary = caption(wrap=False)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.options = tool_button(
            "rename", "Import options: order, times and series", self.options_requested.emit
        )
        self.notes = tool_button("help", "", self.options_requested.emit)
        self.channels = QListWidget()
        self.channels.setAccessibleName("Channels")
        self.channels.setToolTip("Untick a channel to leave it out of the separation")
        self.channels.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.channels.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.channels.setUniformItemSizes(True)
        header = row(self.summary, self.notes, self.options, grow=self.summary)
        self.setLayout(column(header, self.channels, margin=6))
        self.channels.currentRowChanged.connect(document.view.set_channel)
        self.channels.itemChanged.connect(self._ticked)
        document.data_changed.connect(self._show_data)
        document.settings_changed.connect(self._show_ticks)
        document.view.channel_changed.connect(self._show_current)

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
        notes = [*data.origin.notes, *(f"Skipped {text}" for text in data.origin.skipped[:10])]
        self.notes.setVisible(bool(notes))
        self.notes.setToolTip("<br>".join(map(plain, notes)))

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
