"""The channel list."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QLabel, QListWidget, QListWidgetItem, QWidget

from bss_gui.ui.dialogs.importing.choices import is_ticked, tick
from bss_gui.ui.widgets.controls import column, push_button, row
from bss_gui.ui.widgets.text import plain

_NUMBER = Qt.ItemDataRole.UserRole


class ChannelList(QWidget):
    changed = Signal()  # The selection or the order of the channels has changed.
    picked = Signal()  # The current channel has changed.

    def __init__(self) -> None:
        super().__init__()
        self.list = QListWidget()
        self.list.setAccessibleName("Channels")
        self.list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.list.setToolTip("Drag a channel to move it. Untick it to leave it out.")
        self.up_button = push_button("&Up", "Move this channel up")
        self.down_button = push_button("&Down", "Move this channel down")
        self.reverse_button = push_button("&Reverse", "Put the last channel first")
        buttons = row(self.up_button, self.down_button, self.reverse_button)
        self.setLayout(column(QLabel("Channels, in order"), self.list, buttons))
        self.up_button.clicked.connect(lambda: self._move(-1))
        self.down_button.clicked.connect(lambda: self._move(1))
        self.reverse_button.clicked.connect(self._reverse)
        self.list.itemChanged.connect(self.changed)
        self.list.model().rowsMoved.connect(self.changed)
        self.list.currentRowChanged.connect(self.picked)

    @property
    def order(self) -> tuple[int, ...]:
        """The checked channels in list order, numbered from 1."""
        items = map(self.list.item, range(self.list.count()))
        return tuple(item.data(_NUMBER) for item in items if is_ticked(item))

    @property
    def current(self) -> int:
        """The index of the current channel, counted from 0."""
        item = self.list.currentItem()
        return item.data(_NUMBER) - 1 if item else 0

    def show_channels(
        self,
        names: Sequence[str],
        order: Sequence[int] | None = None,
        files: Mapping[str, str] | None = None,
    ) -> None:
        numbers = range(1, len(names) + 1)
        ticked = dict.fromkeys(number for number in order or numbers if number in numbers)
        with QSignalBlocker(self.list):
            self.list.clear()
            for number in ticked | dict.fromkeys(numbers):
                item = QListWidgetItem(names[number - 1], self.list)
                item.setData(_NUMBER, number)
                if files and item.text() in files:
                    item.setToolTip(plain(files[item.text()]))
                tick(item, number in ticked)
            self.list.setCurrentRow(0)

    def _move(self, step: int) -> None:
        place = self.list.currentRow()
        if place >= 0 and 0 <= place + step < self.list.count():
            self.list.insertItem(place + step, self.list.takeItem(place))
            self.list.setCurrentRow(place + step)
            self.changed.emit()

    def _reverse(self) -> None:
        with QSignalBlocker(self.list):
            for item in [self.list.takeItem(i) for i in reversed(range(self.list.count()))]:
                self.list.addItem(item)
            self.list.setCurrentRow(0)
        self.changed.emit()
