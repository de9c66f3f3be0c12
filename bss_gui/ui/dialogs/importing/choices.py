"""The lists of the Import dialog: the choices for an ambiguous option, and the channel order."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QMouseEvent, QPixmap
from PySide6.QtWidgets import QComboBox, QLabel, QListWidget, QListWidgetItem, QWidget

from bss_gui.core.load_options import COMPONENTS, Choice
from bss_gui.core.rendering import display_limits, normalise_to_limits
from bss_gui.ui.widgets.controls import column, push_button, row
from bss_gui.ui.widgets.paint import as_image
from bss_gui.ui.widgets.text import escape_html

THUMBNAIL = QSize(56, 56)
_ROWS_ALWAYS_SHOWN = 3
Check = Qt.CheckState


_CHANNEL_NUMBER_ROLE = Qt.ItemDataRole.UserRole


def is_checked(item: QListWidgetItem) -> bool:
    return item.checkState() == Check.Checked


def set_checked(item: QListWidgetItem, checked: bool) -> None:
    item.setCheckState(Check.Checked if checked else Check.Unchecked)


class _CheckList(QListWidget):
    """A list in which a click anywhere on a row toggles its check box."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        item = self.itemAt(event.position().toPoint())
        previous_state = item.checkState() if item else None
        super().mouseReleaseEvent(event)
        if (
            item
            and item.checkState() == previous_state
            and event.button() == Qt.MouseButton.LeftButton
        ):
            set_checked(item, not is_checked(item))


class ChoiceBox(QWidget):
    """The alternatives for one import option. Only the choice of series allows several."""

    changed = Signal(str, object)  # The option's name and its value.

    def __init__(self, choice: Choice) -> None:
        super().__init__()
        self._choice = choice
        self._allows_multiple = choice.option == "series"
        self._max_unscrolled_rows = (
            len(COMPONENTS) if choice.option == "component" else _ROWS_ALWAYS_SHOWN
        )
        self.list = _CheckList() if self._allows_multiple else QListWidget()
        self.list.setAccessibleName(choice.question)
        self.list.setIconSize(THUMBNAIL)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self._fill()
        question = QLabel(choice.question, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        layout = column(question, self.list, grow=self.list)
        self.setLayout(layout)
        if self._allows_multiple:
            self.all_button, self.none_button = push_button("All"), push_button("None")
            self.all_button.clicked.connect(lambda: self._check_all(checked=True))
            self.none_button.clicked.connect(lambda: self._check_all(checked=False))
            layout.addLayout(row(self.all_button, self.none_button, None))
            self.list.itemChanged.connect(self._emit_changed)
        else:
            self.list.itemSelectionChanged.connect(self._emit_changed)

    @property
    def value(self) -> Any:
        """The value of the option, or None if nothing is selected."""
        pairs = zip(self._items(), self._choice.alternatives, strict=True)
        if self._allows_multiple:
            return (
                tuple(
                    key
                    for item, alternative in pairs
                    if is_checked(item)
                    for key in alternative.value
                )
                or None
            )
        return next((alternative.value for item, alternative in pairs if item.isSelected()), None)

    @property
    def is_long(self) -> bool:
        """Whether the list scrolls and stretches, instead of having a fixed height."""
        return self._allows_multiple or self.list.count() > self._max_unscrolled_rows

    def select(self, value: Any) -> None:
        """Select the alternative with this value, if any, without emitting signals."""
        with QSignalBlocker(self.list):
            for item, alternative in zip(self._items(), self._choice.alternatives, strict=True):
                item.setSelected(alternative.value == value)

    def _items(self) -> list[QListWidgetItem]:
        return [self.list.item(index) for index in range(self.list.count())]

    def _fill(self) -> None:
        chosen, first_checked = self._choice.chosen, None
        for alternative in self._choice.alternatives:
            item = QListWidgetItem(alternative.label, self.list)
            item.setToolTip(escape_html(alternative.label))
            if alternative.thumbnail is not None:
                item.setIcon(_icon(alternative.thumbnail))
            item.setSizeHint(
                self.list.sizeHintForIndex(self.list.indexFromItem(item)) + QSize(0, 6)
            )
            if self._allows_multiple:
                set_checked(item, set(alternative.value) <= set(chosen or ()))
                if first_checked is None and is_checked(item):
                    first_checked = item
            elif alternative.value == chosen:
                self.list.setCurrentItem(item)
        if first_checked:
            self.list.scrollToItem(first_checked, QListWidget.ScrollHint.PositionAtTop)
        heights = [item.sizeHint().height() for item in self._items()[: self._max_unscrolled_rows]]
        height = sum(heights) + 2 * self.list.frameWidth()
        if self.is_long:
            self.list.setMinimumHeight(min(height, 2 * THUMBNAIL.height()))
        else:
            self.list.setFixedHeight(height)

    def _check_all(self, checked: bool) -> None:
        with QSignalBlocker(self.list):
            for item in self._items():
                set_checked(item, checked)
        self._emit_changed()

    def _emit_changed(self) -> None:
        self.changed.emit(self._choice.option, self.value)


def _icon(thumbnail: np.ndarray) -> QIcon:
    """Pad a thumbnail to a black square, so that the labels beside the icons line up."""
    picture = np.atleast_2d(thumbnail.squeeze())
    grey = (255 * normalise_to_limits(picture, display_limits(picture))).astype(np.uint8)
    padding = max(grey.shape) - np.array(grey.shape)
    square = np.pad(grey, np.c_[padding // 2, padding - padding // 2])
    pixmap = QPixmap.fromImage(as_image(square)).scaled(
        THUMBNAIL * 2, mode=Qt.TransformationMode.SmoothTransformation
    )
    icon = QIcon(pixmap)
    # Qt would otherwise tint the icon of a selected item.
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


class ChannelList(QWidget):
    """The channels to import, which the user can uncheck and reorder."""

    changed = Signal()  # The selection or the order of the channels has changed.
    reference_chosen = Signal(int)  # A channel, counted from 1.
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
        self.reference = QComboBox()
        self.reference.setToolTip("The other contrasts are resampled and registered to this one")
        self.reference.setAccessibleName("Reference")
        self._reference_row = QWidget(visible=False)
        self._reference_row.setLayout(row(QLabel("Reference"), self.reference, grow=self.reference))
        self.setLayout(
            column(QLabel("Channels, in order"), self.list, buttons, self._reference_row)
        )
        self.reference.activated.connect(lambda index: self.reference_chosen.emit(index + 1))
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
        return tuple(item.data(_CHANNEL_NUMBER_ROLE) for item in items if is_checked(item))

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
                item = QListWidgetItem(names[number - 1], self.list)
                item.setData(_CHANNEL_NUMBER_ROLE, number)
                if files and item.text() in files:
                    item.setToolTip(escape_html(files[item.text()]))
                set_checked(item, number in checked)
            self.list.setCurrentRow(0)

    def show_reference(self, names: Sequence[str], reference: int) -> None:
        """Offer these channels as the reference of an exam. With no names, the choice is hidden."""
        self.reference.clear()
        self.reference.addItems(list(names))
        self.reference.setCurrentIndex(reference)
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
