"""The open work together with the tools that act on it: what every part of the window is given."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from bss_gui.ui.state.commands import Commands
from bss_gui.ui.state.open_work import OpenWork
from bss_gui.ui.state.pen import Pen
from bss_gui.ui.state.scores import Scores

if TYPE_CHECKING:
    from bss_gui.ui.state.contrast import Contrast


class Document(OpenWork):
    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.commands = Commands(self)
        self.pen = Pen(self)
        self.scores = Scores(self)

    @cached_property
    def contrast(self) -> Contrast:
        """Made with the first image, so that start-up need not load the layers."""
        from bss_gui.ui.state.contrast import Contrast

        return Contrast(self)
