"""Keyboard helpers that commit pending text edits and keep typing from triggering shortcuts."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLineEdit,
    QListView,
    QTreeView,
    QWidget,
)


def commit_text_edit() -> bool:
    """Commit the focused line edit. Returns False if that opened a dialog to reject the value."""
    field, dialog = QApplication.focusWidget(), QApplication.activeModalWidget()
    if isinstance(field, QLineEdit):
        field.clearFocus()
        if field.isVisible():  # An item view closes its editor when the editor loses focus.
            field.setFocus()
    return QApplication.activeModalWidget() is dialog


def is_editing(view: QAbstractItemView) -> bool:
    return view.state() == QAbstractItemView.State.EditingState


class TypeAheadFilter(QObject):
    """Lets lists and combo boxes use letter keys for searching, instead of as tool shortcuts."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        for kind in (QListView, QTreeView, QComboBox):
            for widget in parent.findChildren(kind):
                widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            unmodified = not event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier
            if unmodified and Qt.Key.Key_A <= event.key() <= Qt.Key.Key_Z:
                event.accept()
                return True
        return False
