"""Importing the solver's libraries while the user is still looking at the data."""

from __future__ import annotations

import sys
from contextlib import suppress
from importlib import import_module
from threading import Lock, Thread
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from bss_gui.methods.registry import METHODS

if TYPE_CHECKING:
    from bss_gui.ui.state.document import Document

QUIET_MILLISECONDS = 300
LIBRARIES = {
    "camns": ("numpy.fft", "scipy.ndimage"),
    "mcca": ("scipy.fft", "scipy.spatial", "scipy.optimize"),
}
LIBRARIES_BY_SETTING = {
    "denoise": "skimage.restoration._denoise",  # The package alone loads nothing.
    "correct_motion": "bss_gui.methods.preparation.motion",
}
_importing = Lock()


def wait() -> None:
    """Jobs call this first: two threads that import one package can each get half of it."""
    with _importing:
        pass


def _load(names: list[str]) -> None:
    with suppress(Exception):  # The run that needs a broken library will report it.
        for name in names:
            import_module(name)
    _importing.release()


class Preloader(QTimer):
    def __init__(self, document: Document) -> None:
        super().__init__(document, singleShot=True, interval=QUIET_MILLISECONDS)
        self._document = document
        self.timeout.connect(self._begin)
        document.settings_changed.connect(self.start)

    def _begin(self) -> None:
        workspace = self._document.workspace
        if workspace is None or self._document.worker.busy:
            return
        package = METHODS[workspace.method].package
        needed = ["bss_gui.workflow.separation", f"bss_gui.methods.{package}.fitting"]
        needed += LIBRARIES.get(package, ())
        needed += [
            name for key, name in LIBRARIES_BY_SETTING.items() if workspace.settings.get(key)
        ]
        names = [name for name in needed if name not in sys.modules]
        if names and _importing.acquire(blocking=False):
            Thread(target=_load, args=(names,)).start()
