"""The lists of the Import dialog: the alternatives for an ambiguous option, and the channel order."""

from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QMouseEvent, QPixmap
from PySide6.QtWidgets import QLabel, QListWidget, QListWidgetItem, QWidget

from bss_gui.core.load_options import COMPONENTS, Choice
from bss_gui.core.rendering import levels_of, scaled
from bss_gui.ui.widgets.controls import column, push_button, row
from bss_gui.ui.widgets.paint import as_image
from bss_gui.ui.widgets.text import plain

THUMBNAIL = QSize(56, 56)
_ROWS_ALWAYS_SHOWN = 3
Check = Qt.CheckState


def is_ticked(item: QListWidgetItem) -> bool:
    return item.checkState() == Check.Checked


def tick(item: QListWidgetItem, wanted: bool) -> None:
    item.setCheckState(Check.Checked if wanted else Check.Unchecked)


class _TickList(QListWidget):
    """A list in which a click anywhere on a row toggles its check box."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        item = self.itemAt(event.position().toPoint())
        before = item and item.checkState()
        super().mouseReleaseEvent(event)
        if item and item.checkState() == before and event.button() == Qt.MouseButton.LeftButton:
            tick(item, not is_ticked(item))


class ChoiceBox(QWidget):
    """The alternatives for one import option. Only the choice of series allows several."""

    changed = Signal(str, object)  # The option's name and its value.

    def __init__(self, choice: Choice) -> None:
        super().__init__()
        self._choice, self._many = choice, choice.option == "series"
        self._rows = len(COMPONENTS) if choice.option == "component" else _ROWS_ALWAYS_SHOWN
        self.list = _TickList() if self._many else QListWidget()
        self.list.setAccessibleName(choice.question)
        self.list.setIconSize(THUMBNAIL)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self._fill()
        question = QLabel(choice.question, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        layout = column(question, self.list, grow=self.list)
        self.setLayout(layout)
        if self._many:
            self.all_button, self.none_button = push_button("All"), push_button("None")
            self.all_button.clicked.connect(lambda: self._tick_all(True))
            self.none_button.clicked.connect(lambda: self._tick_all(False))
            layout.addLayout(row(self.all_button, self.none_button, None))
            self.list.itemChanged.connect(self._announce)
        else:
            self.list.itemSelectionChanged.connect(self._announce)

    @property
    def value(self) -> Any:
        """The value of the option, or None if nothing is selected."""
        pairs = zip(self._items(), self._choice.alternatives, strict=True)
        if self._many:
            return tuple(key for item, one in pairs if is_ticked(item) for key in one.value) or None
        return next((one.value for item, one in pairs if item.isSelected()), None)

    @property
    def is_long(self) -> bool:
        return self._many or self.list.count() > self._rows

    def select(self, value: Any) -> None:
        """Select the alternative with this value, or none if it is absent, without emitting
        signals.
        """
        with QSignalBlocker(self.list):
            for item, alternative in zip(self._items(), self._choice.alternatives, strict=True):
                item.setSelected(alternative.value == value)

    def _items(self) -> list[QListWidgetItem]:
        return [self.list.item(index) for index in range(self.list.count())]

    def _fill(self) -> None:
        chosen, first_chosen = self._choice.chosen, None
        for alternative in self._choice.alternatives:
            item = QListWidgetItem(alternative.label, self.list)
            item.setToolTip(plain(alternative.label))
            if alternative.thumbnail is not None:
                item.setIcon(_icon(alternative.thumbnail))
            item.setSizeHint(
                self.list.sizeHintForIndex(self.list.indexFromItem(item)) + QSize(0, 6)
            )
            if self._many:
                tick(item, set(alternative.value) <= set(chosen or ()))
                first_chosen = first_chosen or (item if is_ticked(item) else None)
            elif alternative.value == chosen:
                self.list.setCurrentItem(item)
        if first_chosen:
            self.list.scrollToItem(first_chosen, QListWidget.ScrollHint.PositionAtTop)
        heights = [item.sizeHint().height() for item in self._items()[: self._rows]]
        height = sum(heights) + 2 * self.list.frameWidth()
        if self.is_long:
            self.list.setMinimumHeight(min(height, 2 * THUMBNAIL.height()))
        else:
            self.list.setFixedHeight(height)

    def _tick_all(self, wanted: bool) -> None:
        with QSignalBlocker(self.list):
            for item in self._items():
                tick(item, wanted)
        self._announce()

    def _announce(self) -> None:
        self.changed.emit(self._choice.option, self.value)


def _icon(thumbnail: np.ndarray) -> QIcon:
    """Pad a thumbnail to a black square, so that the labels beside the icons line up."""
    picture = np.atleast_2d(thumbnail.squeeze())
    grey = (255 * scaled(picture, levels_of(picture))).astype(np.uint8)
    spare = max(grey.shape) - np.array(grey.shape)
    square = np.pad(grey, np.c_[spare // 2, spare - spare // 2])
    pixmap = QPixmap.fromImage(as_image(square)).scaled(
        THUMBNAIL * 2, mode=Qt.TransformationMode.SmoothTransformation
    )
    icon = QIcon(pixmap)
    # Qt would otherwise tint the icon of a selected item.
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
