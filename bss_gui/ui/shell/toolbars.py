"""The toolbars: the main actions of the menus, and the drawing tools."""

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
        # These show only their icons, to leave room for the drawing tools on a screen 1366 pixels
        # wide.
        for name in ("Open files", "Save project"):
            actions[name].setPriority(QAction.Priority.LowPriority)

    def suit(self, conditions: set[str]) -> None:
        """Show the drawing tools and Measure for images, and Remove sources for recordings."""
        self._drawing.setVisible("images" in conditions)
        pair = self._actions["Measure"], self._actions["Remove sources"]
        shown, other = pair[::-1] if "signals" in conditions else pair
        if other in self._results.actions():
            self._results.insertAction(other, shown)
            self._results.removeAction(other)
