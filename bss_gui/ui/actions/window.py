"""Actions on the window itself: theme, help, the About box and cine playback."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from bss_gui import __version__
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.messages import log_path
from bss_gui.ui.widgets.theme import preferred_theme, switch_theme

if TYPE_CHECKING:
    from bss_gui.ui.shell.workbench import Workbench


class WindowActions:
    def __init__(
        self, window: QWidget, document: Document, workbench: Callable[[], "Workbench"]
    ) -> None:
        self._window, self._document = window, document
        self.workbench = workbench  # This is a function because the workbench is built lazily.

    def toggle_cine(self) -> None:
        self.workbench().mixture_images.toggle_cine()

    def toggle_theme(self) -> None:
        switch_theme(self._window, "light" if preferred_theme() == "dark" else "dark")

    def show_help(self) -> None:
        from bss_gui.ui.dialogs.help_dialog import HelpDialog

        dialog = self._window.findChild(HelpDialog) or HelpDialog(self._window)
        if self._document.data:
            dialog.show_page(self.workbench().help_page())
        dialog.show()
        dialog.raise_()
        dialog.activateWindow()

    def show_about(self) -> None:
        text = (
            f"BSS GUI {__version__}\nBlind source separation by CAMNS and kernel MCCA.\n\n"
            "For research use. This is not a medical device.\n"
            f"MIT licence. It uses Qt under the LGPL.\n\nLog: {log_path()}"
        )
        box = QMessageBox(QMessageBox.Icon.NoIcon, "About BSS GUI", text, parent=self._window)
        box.setIconPixmap(self._window.windowIcon().pixmap(64))
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()
