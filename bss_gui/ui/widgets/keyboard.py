"""Keeping what is typed from being lost, and from being taken for a shortcut."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QComboBox, QLineEdit, QWidget


def finish_typing() -> bool:
    """Confirm the field that is being typed in. False if its value was refused with a message."""
    field, dialog = QApplication.focusWidget(), QApplication.activeModalWidget()
    if isinstance(field, QLineEdit):
        field.clearFocus()
        if field.isVisible():  # A list's editor has closed by now.
            field.setFocus()
    return QApplication.activeModalWidget() is dialog


def is_editing(view: QAbstractItemView) -> bool:
    return view.state() == QAbstractItemView.State.EditingState


class LettersForLists(QObject):
    """In a list a letter finds an entry, so there it must not choose a tool."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        for kind in (QAbstractItemView, QComboBox):
            for widget in parent.findChildren(kind):
                widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            plain = not event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier
            if plain and Qt.Key.Key_A <= event.key() <= Qt.Key.Key_Z:
                event.accept()
                return True
        return False
