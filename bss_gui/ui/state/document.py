"""The open work together with the tools that act on it: what every part of the window is given."""

from PySide6.QtCore import QObject

from bss_gui.ui.state.commands import Commands
from bss_gui.ui.state.contrast import Contrast
from bss_gui.ui.state.open_work import OpenWork
from bss_gui.ui.state.pen import Pen
from bss_gui.ui.state.scores import Scores


class Document(OpenWork):
    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.commands = Commands(self)
        self.contrast = Contrast(self)
        self.pen = Pen(self)
        self.scores = Scores(self)
