"""Detects a widget that the program shows before giving it a parent.

Qt opens such a widget as a window of its own. On a desktop it flashes up, takes the keyboard focus
and closes any popup. The offscreen platform hides all of that, so the tests watch for the event.
"""

import sys
from contextlib import contextmanager

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QWidget

SHOW = QEvent.Type.Show


class _Watcher(QObject):
    def __init__(self):
        super().__init__()
        self.strays = []

    def eventFilter(self, target, event):
        # Dialogs, menus and tooltips have other window types, and intended windows have titles.
        if (
            event.type() == SHOW
            and isinstance(target, QWidget)
            and target.windowType() == Qt.WindowType.Window
            and not target.windowTitle()
        ):
            caller = sys._getframe(1)
            module = caller.f_globals["__name__"]
            # A test may show one part of the window on its own.
            if module.startswith("bss_gui."):
                self.strays.append(f"{type(target).__name__} at {module}:{caller.f_lineno}")
        return False


@contextmanager
def recording_stray_windows(application):
    """Yield a list that receives the class of each stray window and the line that showed it."""
    watcher = _Watcher()
    application.installEventFilter(watcher)
    try:
        yield watcher.strays
    finally:
        application.removeEventFilter(watcher)
