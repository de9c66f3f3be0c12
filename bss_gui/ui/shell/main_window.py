"""The main window, which wires the parts together."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from bss_gui.core.errors import BssError
from bss_gui.core.formatting import truncated_list
from bss_gui.ui.actions.closing import Closing
from bss_gui.ui.actions.opening import Opening
from bss_gui.ui.actions.saving import Saving
from bss_gui.ui.actions.study import Studies
from bss_gui.ui.dialogs.base import resize_within_screen
from bss_gui.ui.panels.welcome import WelcomePage
from bss_gui.ui.shell.menus import Menus
from bss_gui.ui.shell.status import StatusBar
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.preloading import Preloader
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.icons import icon
from bss_gui.ui.widgets.layout import PageStack
from bss_gui.ui.widgets.messages import show_error

if TYPE_CHECKING:
    from bss_gui.ui.shell.workbench import Workbench


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        document = self.document = Document(self)
        self.saving = Saving(self, document)
        self.studies = Studies(self, document, self.saving)
        self.opening = Opening(self, document, self.saving, self.studies)
        self.status, self.welcome = StatusBar(document), WelcomePage(self.opening)
        self._pages = PageStack(self.welcome)
        self.menus = Menus(
            self, document, lambda: self.workbench, self.opening, self.saving, self.studies
        )
        self._closing = Closing(self, document, self.saving)
        self.setCentralWidget(self._pages)
        self.setStatusBar(self.status)
        self.setWindowIcon(icon("bss-gui"))
        self.setAcceptDrops(True)
        resize_within_screen(self, 1680, 1000)
        self.restoreGeometry(QByteArray(QSettings().value("geometry", b"")))  # type: ignore[call-overload]
        document.worker.failed.connect(self.show_error)
        document.worker.busy_changed.connect(self.welcome.setDisabled)
        document.opening.connect(self._show_page)
        document.changed.connect(self._show_title)
        Preloader(document)
        self._show_title()

    @cached_property
    def workbench(self) -> Workbench:
        """Built after the first paint, because importing the plots dominates start-up time."""
        from bss_gui.ui.shell.workbench import Workbench

        workbench = Workbench(self.document)
        workbench.data.options_requested.connect(self.opening.change_import_options)
        workbench.runs.compare_requested.connect(self.menus.actions["Compare runs"].trigger)
        workbench.method.refused.connect(lambda text: self.show_error("Setting", BssError(text)))
        self._pages.addWidget(workbench)
        self.menus.add_source_modes(workbench.source_images.mode, workbench.source_images.backdrop)
        return workbench

    def show_error(self, title: str, error: BaseException) -> None:
        show_error(self, title, error)

    def offer_recovery(self, files: Sequence[Path] = ()) -> None:
        """Offer to recover work after a crash, and otherwise open `files`."""
        self.saving.offer_recovery(
            partial(self.opening.open_project, recovered=True),
            partial(self.opening.open, files),
            truncated_list([file.name for file in files], 2),
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(paths.dropped_paths(event)) and not self.document.worker.busy)

    def dropEvent(self, event: QDropEvent) -> None:
        self.opening.open(paths.dropped_paths(event))

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._closing.is_ready())
        if event.isAccepted():
            for worker in self.findChildren(Worker):
                worker.stop()
            self.saving.close()
            QSettings().setValue("geometry", self.saveGeometry())
            if self._pages.count() > 1:  # The workbench has been built.
                self.workbench.save_layout()

    def _show_page(self, has_data: bool) -> None:
        self._pages.setCurrentWidget(self.workbench if has_data else self.welcome)

    def _show_title(self) -> None:
        data, path = self.document.data, self.document.path
        name = f"{path.stem if path else data.name}[*] – " if data else "[*]"
        self.setWindowTitle(f"{name}BSS GUI")
        self.setWindowModified(self.document.unsaved)
