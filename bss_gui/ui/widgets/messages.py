"""Error and question boxes. They do not block the event loop, and show their text as plain text."""

import logging
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QMessageBox, QPushButton, QWidget

from bss_gui.core.errors import BssError

Icon = QMessageBox.Icon
Answers = Mapping[str, Callable[[], object]]


def state_folder() -> Path:
    """Return the folder that contains the log and the recovery files."""
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppDataLocation))


def log_path() -> Path:
    return state_folder() / "bss-gui.log"


def message_box(parent: QWidget | None, icon: Icon, title: str, text: str) -> QMessageBox:
    box = QMessageBox(icon, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def show_error(parent: QWidget, title: str, error: BaseException) -> None:
    if isinstance(error, BssError):
        box = message_box(parent, Icon.Warning, title, str(error))
    elif isinstance(error, MemoryError):
        text = "The computer ran out of memory. Close other programs, or use fewer channels."
        box = message_box(parent, Icon.Warning, title, text)
    else:
        logging.getLogger("bss_gui").error(title, exc_info=error)
        # An exception in a paint handler recurs on every frame, so only one box is shown at a time.
        if parent.findChild(QMessageBox, "unexpected"):
            return
        text = f"Something unexpected went wrong. Your work is kept.\n\nThe log is {log_path()}"
        box = message_box(parent, Icon.Critical, title, text)
        box.setObjectName("unexpected")
        box.setDetailedText("".join(traceback.format_exception(error)))
    box.open()


def ask(
    parent: QWidget,
    title: str,
    question: str,
    answers: Answers,
    decline: tuple[str, Callable[[], object]] = ("Cancel", lambda: None),
) -> None:
    """Show a button for each answer, with the first as default, and call the chosen one."""
    decline_label, on_decline = decline
    box = message_box(parent, Icon.Question, title, question)
    callbacks: dict[object, Callable[[], object]] = {
        box.addButton(label, QMessageBox.ButtonRole.AcceptRole): callback
        for label, callback in answers.items()
    }
    box.setDefaultButton(cast(QPushButton, next(iter(callbacks))))
    box.setEscapeButton(box.addButton(decline_label, QMessageBox.ButtonRole.RejectRole))
    box.finished.connect(lambda: callbacks.get(box.clickedButton(), on_decline)())
    box.open()


def ask_colour(parent: QWidget, colour: str, on_chosen: Callable[[str], None]) -> None:
    dialog = QColorDialog(QColor(colour), parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.colorSelected.connect(lambda new_colour: on_chosen(new_colour.name()))
    dialog.open()
