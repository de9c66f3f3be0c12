"""Factory functions for common layouts, buttons, menus and dialogs, and a collapsible section."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import (
    QBoxLayout,
    QColorDialog,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLayout,
    QMenu,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from bss_gui.ui.widgets.icons import set_icon
from bss_gui.ui.widgets.keyboard import finish_typing

Part = QWidget | QLayout | None
Configured = TypeVar("Configured", bound=QObject)


def configured(target: Configured, **properties: object) -> Configured:
    """Set these Qt properties on the object, in the order given, and return it."""
    for name, value in properties.items():
        if not target.setProperty(name, value):
            raise AttributeError(f"{type(target).__name__} has no property {name}")
    return target


def row(*parts: Part, margin: int = 0, grow: Part = None) -> QHBoxLayout:
    """Lay the parts out horizontally. None adds a spacer, and `grow` takes the spare width."""
    layout = QHBoxLayout()
    _fill(layout, parts, margin, grow)
    return layout


def column(*parts: Part, margin: int = 0, grow: Part = None) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, parts, margin, grow)
    return layout


def _fill(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, grow: Part) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch(grow is None)
        elif isinstance(part, QLayout):
            layout.addLayout(part, part is grow)
        else:
            layout.addWidget(part, part is grow)


def tool_button(icon: str, tip: str, act: Callable[[], object], text: str = "") -> QToolButton:
    button = configured(QToolButton(), autoRaise=True, toolTip=tip, accessibleName=tip, text=text)
    set_icon(button, icon)
    if text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.clicked.connect(lambda: finish_typing() and act())
    return button


def push_button(text: str, tip: str = "") -> QPushButton:
    """Return a button that is not triggered by pressing Enter in one of a dialog's fields."""
    return configured(QPushButton(text), autoDefault=False, toolTip=tip)


def popup_menu(parent: QWidget) -> QMenu:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


class _OnScreen(QObject):
    """An event filter that moves a dialog up when it grows past the bottom of the screen."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QDialog):
            room, frame = watched.screen().availableGeometry(), watched.frameGeometry()
            if watched.isVisible() and not event.spontaneous() and frame.bottom() > room.bottom():
                watched.move(frame.left(), max(room.bottom() - frame.height(), room.top()))
        return False


def present(dialog: QDialog) -> None:
    dialog.finished.connect(dialog.deleteLater)
    for box in dialog.findChildren(QDialogButtonBox):
        for button in box.buttons():
            button.setIcon(QIcon())  # Qt's stock icons do not follow the theme.
    dialog.installEventFilter(_OnScreen(dialog))
    dialog.open()


def ask_colour(parent: QWidget, colour: str, chosen: Callable[[str], None]) -> None:
    dialog = QColorDialog(QColor(colour), parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.colorSelected.connect(lambda picked: chosen(picked.name()))
    dialog.open()
