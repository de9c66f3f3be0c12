"""The toolbars, which repeat the menus' main actions."""

from collections.abc import Mapping

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QToolBar

PURPOSES = {
    "Separate": "Find the sources in the data",
    "Measure": "Make maps in physical units, such as T2, ADC or Ktrans",
    "Remove sources": "Take sources such as blinks out of the recording, and save it",
    "Figure": "Lay out maps and curves for a paper",
    "Export": "Write the maps and tables for other programs",
    "Report": "Write one page with the maps, numbers, checks and methods",
    "Batch": "Repeat an analysis on many scans",
}


class Toolbars(QObject):
    def __init__(
        self, window: QMainWindow, drawing: QToolBar, actions: Mapping[str, QAction]
    ) -> None:
        super().__init__(window)
        self._drawing, self._results, self._actions = drawing, QToolBar("Results"), actions
        for bar, names in (
            (QToolBar("Files"), ["Open folder", "Open files", "Save project"]),
            (drawing, ["Automatic mask", "Region from a map", "Undo", "Redo"]),
            (self._results, ["Separate", "Measure", "Figure", "Export", "Report", "Batch"]),
        ):
            bar.addActions([actions[name] for name in names])
            bar.setMovable(False)
            bar.setIconSize(QSize(20, 20))
            bar.toggleViewAction().setVisible(False)
            if bar is not drawing:
                bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            if bar is not self._results:
                bar.addSeparator()
            window.addToolBar(bar)
        for name, purpose in PURPOSES.items():
            actions[name].setToolTip(actions[name].toolTip().replace(name, purpose))
        # The drawing tools of a volume need the room at 1366 pixels.
        for name in ("Open files", "Save project"):
            actions[name].setPriority(QAction.Priority.LowPriority)

    def suit(self, conditions: set[str]) -> None:
        """Images are drawn on and measured. Recordings are cleaned."""
        self._drawing.setVisible("images" in conditions)
        pair = self._actions["Measure"], self._actions["Remove sources"]
        shown, other = pair[::-1] if "signals" in conditions else pair
        if other in self._results.actions():
            self._results.insertAction(other, shown)
            self._results.removeAction(other)
