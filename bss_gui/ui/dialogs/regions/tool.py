"""The base of the floating tool dialogs, which highlight voxels and receive image clicks."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QWidget

from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import PICK
from bss_gui.ui.state.view_state import Highlight, Position
from bss_gui.workflow.workspace import Workspace

WIDTH, HEIGHT = 264, 470  # The largest size of such a dialog, including its frame.


class ToolDialog(QDialog):
    """Only one tool dialog is open at a time, and it closes when the data does."""

    def __init__(self, title: str, document: Document, window: QWidget) -> None:
        for other in window.findChildren(ToolDialog):
            other.reject()
        super().__init__(window, Qt.WindowType.Tool)
        self.setWindowTitle(title)
        self.resize(WIDTH, HEIGHT - 50)
        self.document, self._window = document, window
        self.is_open = True
        document.region_editor.set_tool(PICK)
        document.view.picked.connect(self._forward_pick)
        document.changed.connect(self._forward_change)
        document.data_changed.connect(self.reject)
        document.worker.replacing_changed.connect(self.setDisabled)

    @property
    def workspace(self) -> Workspace:
        assert self.document.workspace is not None
        return self.document.workspace

    def set_highlight(self, highlight: Highlight | None) -> None:
        self.document.view.set_highlight("region tool", highlight)

    def pick(self, position: Position, with_shift: bool, layer: str) -> None:
        """Handle a click on an image. `with_shift` is whether Shift was held."""

    def on_workspace_changed(self) -> None:
        """Handle a change in the workspace."""

    def done(self, result: int) -> None:
        if self.is_open:
            self.is_open = False
            self.set_highlight(None)
            if self.document.region_editor.tool == PICK:
                self.document.region_editor.set_tool("cursor")
            super().done(result)
            self.deleteLater()

    def showEvent(self, event: QShowEvent) -> None:
        # Placed over the settings column, the dialog leaves the images visible.
        if not event.spontaneous():
            self.move(self._window.mapToGlobal(QPoint(0, max(self._window.height() - HEIGHT, 0))))
        super().showEvent(event)

    def _forward_pick(self, position: Position, with_shift: bool, layer: str) -> None:
        if self.is_open:
            self.pick(position, with_shift, layer)

    def _forward_change(self) -> None:
        if self.is_open:
            self.on_workspace_changed()
