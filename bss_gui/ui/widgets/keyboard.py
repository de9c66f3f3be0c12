"""Keyboard helpers that commit pending text edits and keep typing from triggering shortcuts."""

from collections.abc import Callable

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

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
# The horizontal and vertical step of each arrow key, with y pointing down.
ARROW_STEPS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


def commit_text_edit() -> bool:
    """Commit the focused line edit. Returns False if that opened a dialog to reject the value."""
    field, dialog = QApplication.focusWidget(), QApplication.activeModalWidget()
    if isinstance(field, QLineEdit):
        field.clearFocus()
        if field.isVisible():  # An item view closes its editor when the editor loses focus.
            field.setFocus()
    return QApplication.activeModalWidget() is dialog


def after_text_edit(callback: Callable[[], object]) -> Callable[[], object]:
    """Wrap a command so that it sees the value being typed, and does not run if that is invalid."""
    return lambda: callback() if commit_text_edit() else None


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
