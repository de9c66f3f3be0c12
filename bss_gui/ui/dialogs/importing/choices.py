"""The lists of the Import dialog: the choices for an ambiguous option, and the channel order."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QLabel, QListWidget, QWidget

from bss_gui.core.load_options import COMPONENTS, Choice
from bss_gui.ui.widgets.controls import (
    CheckList,
    ComboBox,
    ListWidget,
    check_state,
    is_checked,
    push_button,
)
from bss_gui.ui.widgets.icons import untinted_icon
from bss_gui.ui.widgets.layout import column, container, form_layout, row
from bss_gui.ui.widgets.text import escape_html
from bss_gui.ui.widgets.thumbnails import thumbnail

THUMBNAIL = QSize(56, 56)
_ROWS_ALWAYS_SHOWN = 3


_CHANNEL_NUMBER_ROLE = Qt.ItemDataRole.UserRole


class ChoiceBox(QWidget):
    """The alternatives for one import option. Only the choice of series allows several."""

    changed = Signal(str, object)  # The option's name and its value.

    def __init__(self, choice: Choice) -> None:
        super().__init__()
        self._choice = choice
        self.list = (CheckList if choice.option == "series" else ListWidget)(choice.question)
        self.list.setIconSize(THUMBNAIL)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self._fill()
        question = QLabel(choice.question, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setLayout(layout := column(question, self.list, grow=self.list))
        rows = len(COMPONENTS) if choice.option == "component" else _ROWS_ALWAYS_SHOWN
        height = sum(item.sizeHint().height() for item in self.list.all_items()[:rows])
        height += 2 * self.list.frameWidth()
        # A long list scrolls and stretches, and a short one has a fixed height.
        self.is_scrollable = choice.option == "series" or self.list.count() > rows
        if self.is_scrollable:
            self.list.setMinimumHeight(min(height, 2 * THUMBNAIL.height()))
        else:
            self.list.setFixedHeight(height)
        if isinstance(self.list, CheckList):
            check_all = partial(self._check_all, self.list)
            self.all_button = push_button("All", partial(check_all, checked=True))
            self.none_button = push_button("None", partial(check_all, checked=False))
            layout.addLayout(row(self.all_button, self.none_button, None))
            self.list.itemChanged.connect(self._emit_changed)
        else:
            self.list.itemSelectionChanged.connect(self._emit_changed)

    @property
    def value(self) -> Any:
        """The value of the option, or None if nothing is selected."""
        values = [alternative.value for alternative in self._choice.alternatives]
        if isinstance(self.list, CheckList):
            return tuple(key for index in self.list.checked_rows() for key in values[index]) or None
        return next((values[index.row()] for index in self.list.selectedIndexes()), None)

    def select(self, value: Any) -> None:
        """Select the alternative with this value, if any, without emitting signals."""
        with QSignalBlocker(self.list):
            for item, alternative in zip(
                self.list.all_items(), self._choice.alternatives, strict=True
            ):
                item.setSelected(alternative.value == value)

    def _fill(self) -> None:
        initial = self._choice.chosen
        for alternative in self._choice.alternatives:
            item = self.list.add(alternative.label)
            item.setToolTip(escape_html(alternative.label))
            if alternative.thumbnail is not None:
                picture = np.atleast_2d(alternative.thumbnail.squeeze())
                item.setIcon(untinted_icon(thumbnail(picture, THUMBNAIL, self)))
            size = self.list.sizeHintForIndex(self.list.indexFromItem(item))
            item.setSizeHint(size + QSize(0, 6))
            if isinstance(self.list, CheckList):
                item.setCheckState(check_state(set(alternative.value) <= set(initial or ())))
            elif alternative.value == initial:
                self.list.setCurrentItem(item)
        if first_checked := next(filter(is_checked, self.list.all_items()), None):
            self.list.scrollToItem(first_checked, QListWidget.ScrollHint.PositionAtTop)

    def _check_all(self, series: CheckList, *, checked: bool) -> None:
        series.check_all(checked=checked)
        self._emit_changed()

    def _emit_changed(self) -> None:
        self.changed.emit(self._choice.option, self.value)


class ChannelList(QWidget):
    """The channels to import, which the user can uncheck and reorder."""

    changed = Signal()  # The selection or the order of the channels has changed.
    reference_chosen = Signal(int)  # A channel, counted from 1.
    current_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.list = ListWidget("Channels")
        self.list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.list.setToolTip("Drag a channel to move it. Untick it to leave it out.")
        self.up_button = push_button("&Up", lambda: self._move(-1), "Move this channel up")
        self.down_button = push_button("&Down", lambda: self._move(1), "Move this channel down")
        self.reverse_button = push_button("&Reverse", self._reverse, "Put the last channel first")
        buttons = row(self.up_button, self.down_button, self.reverse_button)
        tip = "The other contrasts are resampled and registered to this one"
        self.reference = ComboBox(tip, min_characters=8)
        self._reference_row = container(form_layout(("Reference", self.reference)))
        self._reference_row.hide()
        self.setLayout(
            column(QLabel("Channels, in order"), self.list, buttons, self._reference_row)
        )
        self.reference.activated.connect(lambda index: self.reference_chosen.emit(index + 1))
        self.list.itemChanged.connect(self.changed)
        self.list.model().rowsMoved.connect(self.changed)
        self.list.currentRowChanged.connect(self.current_changed)

    @property
    def order(self) -> tuple[int, ...]:
        """The checked channels in list order, numbered from 1."""
        checked_items = filter(is_checked, self.list.all_items())
        return tuple(item.data(_CHANNEL_NUMBER_ROLE) for item in checked_items)

    @property
    def current(self) -> int:
        """The index of the current channel, counted from 0."""
        item = self.list.currentItem()
        return item.data(_CHANNEL_NUMBER_ROLE) - 1 if item else 0

    def show_channels(
        self,
        names: Sequence[str],
        order: Sequence[int] | None = None,
        files: Mapping[str, str] | None = None,
    ) -> None:
        numbers = range(1, len(names) + 1)
        checked = dict.fromkeys(number for number in order or numbers if number in numbers)
        with QSignalBlocker(self.list):
            self.list.clear()
            # The checked channels come first, in their given order.
            for number in checked | dict.fromkeys(numbers):
                item = self.list.add(names[number - 1], checked=number in checked)
                item.setData(_CHANNEL_NUMBER_ROLE, number)
                if files and item.text() in files:
                    item.setToolTip(escape_html(files[item.text()]))
            self.list.setCurrentRow(0)

    def show_reference(self, names: Sequence[str], reference: int) -> None:
        """Offer these channels as the target of registration. With none, the choice is hidden."""
        self.reference.set_entries(names, reference)
        self._reference_row.setVisible(bool(names))

    def _move(self, step: int) -> None:
        current_row = self.list.currentRow()
        if current_row >= 0 and 0 <= current_row + step < self.list.count():
            self.list.insertItem(current_row + step, self.list.takeItem(current_row))
            self.list.setCurrentRow(current_row + step)
            self.changed.emit()

    def _reverse(self) -> None:
        with QSignalBlocker(self.list):
            for item in [self.list.takeItem(i) for i in reversed(range(self.list.count()))]:
                self.list.addItem(item)
            self.list.setCurrentRow(0)
        self.changed.emit()
