"""Drives the real window, and raises every exception that the event loop would swallow."""

import logging
import sys
import threading
import time
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QMessageBox,
    QTabWidget,
    QWidget,
)

from bss_gui.core.dataset import Dataset
from bss_gui.core.result import Result
from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.refresh import redraw_pending_views
from bss_gui.workflow.workspace import Workspace

PATIENCE_SECONDS = 180
PAUSE_MILLISECONDS = 10
_ALARMS = (QMessageBox.Icon.Warning, QMessageBox.Icon.Critical)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def require_drawn(image: QImage, name: str) -> None:
    rgb = image.convertToFormat(QImage.Format.Format_RGB32)
    require(not rgb.isNull(), f"{name} is missing")
    require(np.ptp(np.frombuffer(rgb.constBits(), "u4")), f"{name} is blank")


class Driver(logging.Handler):
    def __init__(self, folder: Path) -> None:
        super().__init__(logging.WARNING)
        self.folder = folder
        self.painted: set[QWidget] = set()
        self._faults: list[BaseException | None] = []
        self._show_warning = warnings.showwarning

    def catch_errors(self, monkeypatch):
        monkeypatch.setattr(sys, "excepthook", lambda _, error, __: self._faults.append(error))
        monkeypatch.setattr(sys, "unraisablehook", lambda it: self._faults.append(it.exc_value))
        monkeypatch.setattr(threading, "excepthook", lambda it: self._faults.append(it.exc_value))
        monkeypatch.setattr(warnings, "showwarning", self._warned)
        monkeypatch.setattr(logging.getLogger("bss_gui"), "handlers", [self])

    @cached_property
    def window(self) -> MainWindow:
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        return window

    @property
    def result(self) -> Result:
        if result := self.window.document.result:
            return result
        raise AssertionError("the run gave no result")

    def emit(self, record: logging.LogRecord) -> None:
        logged = record.exc_info[1] if record.exc_info else None
        self._faults.append(logged or AssertionError(record.getMessage()))

    def settle(self) -> None:
        """Let the workers and the redraws finish, then raise the first fault, if there was one."""
        deadline, quiet = time.monotonic() + PATIENCE_SECONDS, 0
        while quiet < 2:
            require(time.monotonic() < deadline, f"still busy after {PATIENCE_SECONDS} s")
            _pause()
            quiet = 0 if any(one.busy for one in self.window.findChildren(Worker)) else quiet + 1
        boxes = [box for box in self.window.findChildren(QMessageBox) if box.icon() in _ALARMS]
        for fault in [*self._faults, *(AssertionError(box.text()) for box in boxes)]:
            raise fault or AssertionError("an unknown fault")

    def choose(self, action: str) -> None:
        """Choose it from the menus, as a user with nothing to save."""
        document = self.window.document
        document.mark_saved(document.workspace, document.path)
        require(self.window.menus.actions[action].isEnabled(), f"{action} is greyed out")
        self.window.menus.actions[action].trigger()
        self.settle()

    def separate(self, data: Dataset, method: str = "camns", **settings: Any) -> Result:
        self.window.document.open(Workspace(data, method, settings, reference=data.truth))
        self.choose("Separate")
        return self.result

    def work(self, job: Callable[..., object], *arguments: Any) -> None:
        worker = self.window.document.worker
        worker.start("Testing", lambda: job(*arguments))
        self.settle()

    def dialog(self, action: str) -> Any:
        """The dialog that the action opens, once it has been painted."""
        self.choose(action)
        shown = [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]
        require(len(shown) == 1, f"{action} opened {len(shown)} dialogs")
        self.paint(shown[0], action)
        return shown[0]

    def paint(self, widget: QWidget, name: str) -> None:
        self.settle()
        redraw_pending_views(widget)
        require_drawn(widget.grab().toImage(), name)

    def paint_every_view(self) -> int:
        """Go through the tabs, and the ways to show the data and the sources. Gives their count."""
        bench = self.window.workbench
        self.paint(self.window, "The window")
        count = sum(self._paint_each(tabs) for tabs in bench.findChildren(QTabWidget))
        for title in ("Mixtures", "Sources"):
            count += sum(map(self._paint_each, bench.docks[title].findChildren(QComboBox)))
        return count

    def _paint_each(self, chooser: QTabWidget | QComboBox) -> int:
        before, indices = chooser.currentIndex(), list(range(chooser.count() * chooser.isVisible()))
        if isinstance(chooser, QTabWidget):
            indices = list(filter(chooser.isTabVisible, indices))
        for index in indices:
            _choose(chooser, index)
            self.paint(chooser, f"Choice {index + 1} of {chooser.accessibleName() or 'the tabs'}")
            self._paint_figures()
            if chooser is self.window.workbench.details:
                self._paint_options(self.window.workbench.details.currentWidget())
        if indices:
            _choose(chooser, before)
        return len(indices)

    def _paint_options(self, page: QWidget) -> None:
        for choices in page.findChildren(QComboBox):
            self._paint_each(choices)
        for tick in filter(QWidget.isVisible, page.findChildren(QCheckBox)):
            for _ in range(2):
                tick.click()
                self.settle()
                self._paint_figures()

    def _paint_figures(self) -> None:
        for figure in filter(QWidget.isVisible, self.window.workbench.figures()):
            redraw_pending_views(figure)
            require_drawn(figure.grab().toImage(), figure.accessibleName())
            self.painted.add(figure)

    def _warned(self, message: Warning | str, *details: Any, **more: Any) -> None:
        if "Traceback" in str(message):  # How pyqtgraph reports an exception that it caught.
            self._faults.append(AssertionError(str(message)))
        else:
            self._show_warning(message, *details, **more)


def _choose(chooser: QTabWidget | QComboBox, index: int) -> None:
    chooser.setCurrentIndex(index)
    if isinstance(chooser, QComboBox):
        chooser.activated.emit(index)  # Qt sends it only for the user's own choice.


def _pause() -> None:
    loop = QEventLoop()
    QTimer.singleShot(PAUSE_MILLISECONDS, loop.quit)
    loop.exec()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
