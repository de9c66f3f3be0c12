"""Imports the selected method's libraries in the background, to speed up the first run."""

import sys
from contextlib import suppress
from importlib import import_module
from threading import Thread

from PySide6.QtCore import QTimer

from bss_gui.ui.state.worker import import_lock
from bss_gui.ui.state.workspace_state import WorkspaceState

DEBOUNCE_MILLISECONDS = 300


def _import_modules(names: list[str]) -> None:
    # An import error is reported later, by the run that needs the library.
    with suppress(Exception):
        for name in names:
            module = import_module(name)
            if name == "skimage.restoration":  # This package loads its functions on first use.
                module.denoise_tv_chambolle  # noqa: B018
    import_lock.release()  # `Preloader` acquired it before starting this thread.


class Preloader(QTimer):
    def __init__(self, document: WorkspaceState) -> None:
        super().__init__(document, singleShot=True, interval=DEBOUNCE_MILLISECONDS)
        self._document = document
        self.timeout.connect(self._start_thread)
        document.settings_changed.connect(self.start)

    def _start_thread(self) -> None:
        from bss_gui.methods.registry import METHODS

        workspace = self._document.workspace
        if workspace is None or self._document.worker.busy:
            return
        method = METHODS[workspace.method]
        needed = ["bss_gui.workflow.pipeline", *method.libraries]
        if not workspace.data.is_signal:
            needed.append("bss_gui.methods.preparation.motion")
        if workspace.settings.get("denoise"):
            needed.append("skimage.restoration")
        names = [name for name in needed if name not in sys.modules]
        if names and import_lock.acquire(blocking=False):
            Thread(target=_import_modules, args=(names,)).start()
