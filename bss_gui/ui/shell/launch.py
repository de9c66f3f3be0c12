"""Starts the application, and installs the handlers that log and report unexpected errors."""

import faulthandler
import gc
import logging
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.ui.widgets.messages import log_path
from bss_gui.ui.widgets.theme import apply_theme, preferred_theme

GARBAGE_COLLECTION_MILLISECONDS = 1000
FIRST_PAINT_MILLISECONDS = 30  # The slow imports wait this long for the window to be painted.

# Each is imported in its own pass of the event loop, so that the welcome page keeps responding.
SLOW_MODULES = ("pyqtgraph", "bss_gui.workflow.workspace", "bss_gui.ui.shell.workbench")


def application() -> QApplication:
    app = QApplication(sys.argv[:1])
    app.setOrganizationName("bss-gui")
    app.setApplicationName("bss-gui")
    app.setDesktopFileName("bss-gui")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    # Automatic garbage collection could free Qt objects on a worker thread, which crashes. A timer
    # collects on the GUI thread instead.
    gc.disable()
    timer = QTimer(app, interval=GARBAGE_COLLECTION_MILLISECONDS)
    timer.timeout.connect(_collect_garbage)
    timer.start()
    return app


def _collect_garbage() -> None:
    """Collect the oldest generation that is over its threshold, as Python's collector would."""
    for generation in (2, 1, 0):
        if gc.get_count()[generation] > gc.get_threshold()[generation]:
            gc.collect(generation)
            return


def install_error_handlers(window: MainWindow) -> None:
    # A read-only home folder must not keep the program from starting.
    with suppress(OSError):
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_path(), maxBytes=1 << 20, backupCount=1, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logging.getLogger("bss_gui").addHandler(handler)
        faulthandler.enable(log_path().open("a"))
    # The dialog is deferred to the event loop, because the exception may occur during painting.
    sys.excepthook = lambda _, error, __: QTimer.singleShot(
        0, window, partial(window.show_error, "Unexpected error", error)
    )


def launch(files: Sequence[Path]) -> int:
    app = application()
    apply_theme(preferred_theme())
    window = MainWindow()
    install_error_handlers(window)
    window.show()

    def continue_start_up(modules: Sequence[str]) -> None:
        if modules:
            import_module(modules[0])
            QTimer.singleShot(0, window, partial(continue_start_up, modules[1:]))
            return
        window.workbench  # noqa: B018 (Reading this property builds the workbench.)
        # The objects created so far live until exit, so later collections can skip them.
        gc.freeze()
        window.offer_recovery(files)

    QTimer.singleShot(FIRST_PAINT_MILLISECONDS, window, partial(continue_start_up, SLOW_MODULES))
    return app.exec()
