"""Buttons, menus, combo boxes and check lists, with the set-up that the whole window shares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QSignalBlocker, SignalInstance
from PySide6.QtGui import QIcon, QMouseEvent, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QHeaderView,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QRadioButton,
    QSpinBox,
    QToolButton,
    QTreeWidget,
    QWidget,
)

from bss_gui.ui.widgets.icons import set_icon
from bss_gui.ui.widgets.keyboard import after_text_edit
from bss_gui.ui.widgets.text import escape_html

Configured = TypeVar("Configured", bound=QObject)
Callback = Callable[[], object]


def with_properties(target: Configured, **properties: object) -> Configured:
    """Set these Qt properties on the object, in the order given, and return it."""
    for name, value in properties.items():
        if not target.setProperty(name, value):
            raise AttributeError(f"{type(target).__name__} has no property {name}")
    return target


def tool_button(icon: str, tip: str, callback: Callback, text: str = "") -> QToolButton:
    """Return a flat button with an icon, a text or both."""
    button = with_properties(QToolButton(autoRaise=True), toolTip=tip, text=text)
    button.setAccessibleName(text or tip)
    if icon:
        set_icon(button, icon)
    if icon and text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.clicked.connect(after_text_edit(callback))
    return button


def push_button(text: str, callback: Callback, tip: str = "") -> QPushButton:
    """Return a button that is not triggered by pressing Enter in one of a dialog's fields."""
    button = with_properties(QPushButton(text), autoDefault=False, toolTip=tip)
    button.clicked.connect(after_text_edit(callback))
    return button


def check_box(text: str, tip: str = "", *, checked: bool = False) -> QCheckBox:
    return with_properties(QCheckBox(text), toolTip=tip, checked=checked)


def menu_button(text: str, tip: str, fill: Callable[[QMenu], None]) -> QToolButton:
    button = with_properties(QToolButton(autoRaise=True), text=text, toolTip=tip)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setMenu(fill_on_show(QMenu(button), fill))
    return button


def fill_on_show(menu: QMenu, fill: Callable[[QMenu], None]) -> QMenu:
    """Let `fill` add the menu's entries afresh each time that it opens, and return the menu."""

    def refill() -> None:
        menu.clear()
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        fill(menu)

    menu.aboutToShow.connect(refill)
    return menu


def popup_menu(parent: QWidget) -> QMenu:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


Entries = Mapping[Any, str] | Sequence[str]
"""The label of each value. The values of a plain sequence of labels are their indices."""


class ComboBox(QComboBox):
    """A combo box whose entries have values. `currentData` returns the selected one.

    It is as wide as its longest entry, unless `min_characters` lets it shrink. `description` is its
    tooltip and its name for screen readers.
    """

    def __init__(
        self, description: str = "", entries: Entries = (), min_characters: int = 0
    ) -> None:
        super().__init__(minimumContentsLength=min_characters)
        self.setAccessibleName(description)
        self.setToolTip(description)
        policies = self.SizeAdjustPolicy
        shrinking = policies.AdjustToMinimumContentsLengthWithIcon
        self.setSizeAdjustPolicy(shrinking if min_characters else policies.AdjustToContents)
        self.set_entries(entries)

    def set_entries(self, entries: Entries, selected: object = None) -> None:
        """Replace the entries and select a value, or else the first, without emitting signals."""
        pairs = list(entries.items() if isinstance(entries, Mapping) else enumerate(entries))
        with QSignalBlocker(self):
            # Refilling the list while it is open would move the user's highlight.
            if pairs != [(self.itemData(i), self.itemText(i)) for i in range(self.count())]:
                self.clear()
                for value, label in pairs:
                    self.addItem(label, value)
            self.setCurrentIndex(max(self.findData(selected), 0))

    def select(self, value: object) -> None:
        """Select the entry with this value, if there is one."""
        if (index := self.findData(value)) >= 0:
            self.setCurrentIndex(index)

    def set_tooltips(self, tips: Iterable[str]) -> None:
        for index, tip in enumerate(tips):
            self.setItemData(index, escape_html(tip), Qt.ItemDataRole.ToolTipRole)


def check_state(checked: bool) -> Qt.CheckState:
    return Qt.CheckState.Checked if checked else Qt.CheckState.Unchecked


def is_checked(item: QListWidgetItem) -> bool:
    return item.checkState() == Qt.CheckState.Checked


class ListWidget(QListWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def all_items(self) -> list[QListWidgetItem]:
        return [self.item(index) for index in range(self.count())]

    def add(
        self, label: str, icon: QIcon | None = None, *, checked: bool | None = None
    ) -> QListWidgetItem:
        """Append an item. It has a check box unless `checked` is None."""
        item = QListWidgetItem(icon, label) if icon else QListWidgetItem(label)
        if checked is not None:
            item.setCheckState(check_state(checked))
        self.addItem(item)
        return item

    def use_icon_grid(self) -> None:
        self.setViewMode(self.ViewMode.IconMode)
        self.setMovement(self.Movement.Static)
        self.setResizeMode(self.ResizeMode.Adjust)


class CheckList(ListWidget):
    """A list in which a click anywhere on an item toggles its check box."""

    def checked_rows(self) -> list[int]:
        return [index for index, item in enumerate(self.all_items()) if is_checked(item)]

    def check_all(self, *, checked: bool) -> None:
        """Set every check box without emitting signals."""
        with QSignalBlocker(self):
            for item in self.all_items():
                item.setCheckState(check_state(checked))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        item = self.itemAt(event.position().toPoint())
        was_checked = item is not None and is_checked(item)
        super().mouseReleaseEvent(event)  # This toggles the item if the click was on its box.
        if item and event.button() == Qt.MouseButton.LeftButton:
            item.setCheckState(check_state(not was_checked))


def forward_edits(form: QWidget, signal: SignalInstance) -> None:
    """Emit the signal whenever the value of any field in the form changes."""
    for field in form.findChildren(QWidget):
        if isinstance(field, QComboBox):
            field.currentIndexChanged.connect(signal)
        elif isinstance(field, QSpinBox | QDoubleSpinBox):
            field.valueChanged.connect(signal)
        elif isinstance(field, QCheckBox | QRadioButton):
            field.toggled.connect(signal)
        elif isinstance(field, QLineEdit) and field.parent() is form:  # It is not in a spin box.
            field.textChanged.connect(signal)


def stretch_first_column(tree: QTreeWidget) -> None:
    """Fit the other columns to their contents, and give the remaining width to the first."""
    header = tree.header()
    header.setStretchLastSection(False)
    header.setMinimumSectionSize(0)
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
