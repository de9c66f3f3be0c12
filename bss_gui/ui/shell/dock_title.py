"""A compact title bar for docks."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QDockWidget, QLabel, QWidget

from bss_gui.ui.widgets.controls import popup_menu, row
from bss_gui.ui.widgets.text import scaled_font


class DockTitle(QWidget):
    """A dock's title bar with room for controls. Its context menu floats or hides the dock."""

    def __init__(self, dock: QDockWidget, *controls: QWidget | None) -> None:
        super().__init__(dock)
        self._dock = dock
        name = QLabel(dock.windowTitle(), textFormat=Qt.TextFormat.PlainText)
        name.setFont(scaled_font(self.font(), 1, bold=True))
        name.setMinimumSize(1, self.fontMetrics().height() + 10)
        name.setToolTip("Drag to move this panel. Right-click to float or hide it.")
        grow = controls[0] if controls else None
        self.setLayout(line := row(name, *(controls or [None]), grow=grow))
        line.setContentsMargins(6, 0, 2, 0)
        dock.windowTitleChanged.connect(name.setText)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        dock, menu = self._dock, popup_menu(self)
        floating = dock.isFloating()
        menu.addAction("Dock" if floating else "Float", lambda: dock.setFloating(not floating))
        menu.addAction("Hide", dock.close)
        menu.popup(event.globalPos())
