"""The base class of the program's dialogs."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QWidget,
)

from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.keyboard import ENTER_KEYS

FRAME = QSize(8, 56)  # The allowance for the title bar and borders, which a window's size excludes.


def resize_within_screen(window: QWidget, width: int, height: int) -> None:
    window.resize((window.screen().availableSize() - FRAME).boundedTo(QSize(width, height)))


class ProgressBar(QProgressBar):
    """Shows a worker's progress while it is busy. It must be in a layout before a job starts."""

    def __init__(self, worker: Worker) -> None:
        super().__init__(maximum=1000, textVisible=False)
        self.hide()
        worker.busy_changed.connect(self.setVisible)
        worker.progressed.connect(self._show_fraction)

    def _show_fraction(self, fraction: float) -> None:
        self.setValue(round(self.maximum() * fraction))


class Dialog(QDialog):
    """A dialog with a row of buttons and a worker, whose jobs are cancelled when it closes."""

    # If true, Enter in a text field only commits the value, for the dialog's preview to show.
    has_preview = False

    def __init__(
        self, title: str, parent: QWidget | None, accept_text: str = "", reject_text: str = "Cancel"
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.worker, self.buttons = Worker(self), QDialogButtonBox()
        self.accept_button = QPushButton(accept_text, default=True)
        if accept_text:
            self.buttons.addButton(self.accept_button, QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.addButton(reject_text, QDialogButtonBox.ButtonRole.RejectRole)
        self.buttons.accepted.connect(self.submit)
        self.buttons.rejected.connect(self.reject)

    def submit(self) -> None:
        """Handle the accept button. Subclasses may validate or finish their work first."""
        self.accept()

    def open_once(self) -> None:
        """Open the dialog modally, and delete it after it has closed."""
        self.finished.connect(self.delete_when_idle)
        self.open()

    def delete_when_idle(self) -> None:
        """A cancelled job ends in the background, so that closing never has to wait for it."""
        self.worker.when_idle(self.deleteLater)

    def done(self, result: int) -> None:
        self.worker.cancel()
        super().done(result)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_typing = isinstance(self.focusWidget(), QLineEdit | QAbstractSpinBox)
        if not (self.has_preview and is_typing and event.key() in ENTER_KEYS):
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Move the dialog up if new content has made it grow past the bottom of the screen."""
        screen, frame = self.screen().availableGeometry(), self.frameGeometry()
        if self.isVisible() and not event.spontaneous() and frame.bottom() > screen.bottom():
            self.move(frame.left(), max(screen.bottom() - frame.height(), screen.top()))
