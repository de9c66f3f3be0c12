"""The arrangement of the docks. Mixtures, Sources or Polytope is the primary, largest dock."""

from collections.abc import Mapping
from typing import Literal

from PySide6.QtCore import QByteArray, QEvent, QObject, QSettings, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QDockWidget, QLabel, QMainWindow, QWidget

from bss_gui.ui.widgets.controls import popup_menu
from bss_gui.ui.widgets.layout import row
from bss_gui.ui.widgets.text import scaled_font

HORIZONTAL, VERTICAL = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
LayoutMode = Literal["Mixtures", "Sources", "Polytope", "signals"]
"""The primary dock, or "signals" for Mixtures and Sources side by side at equal width."""
# The minimum widths of the left and right columns, in widths of a digit of the window's font.
LEFT_COLUMN_CHARACTERS, RIGHT_COLUMN_CHARACTERS = 30, 61
METHOD_LINES = 15  # The height of the Method panel with its sections collapsed, in lines of text.


class DockLayouts(QObject):
    """Keeps one layout for each mode. A layout scales with the window until the user changes it."""

    def __init__(self, workbench: QMainWindow, docks: Mapping[str, QDockWidget]) -> None:
        super().__init__(workbench)
        self._workbench, self._docks = workbench, docks
        self.mode: LayoutMode | None = None
        self._customised = False
        self._arranging = False  # While this is true, docks are moved by code and not by the user.
        workbench.installEventFilter(self)
        for dock in docks.values():
            dock.installEventFilter(self)
            dock.topLevelChanged.connect(self._mark_customised)
            dock.dockLocationChanged.connect(self._mark_customised)
            dock.toggleViewAction().triggered.connect(self._mark_customised)

    def switch(self, mode: LayoutMode) -> None:
        if mode != self.mode:
            self.save()
            self.mode = mode
            self._arrange()
            saved = QByteArray(QSettings().value(f"layouts/{mode}", b""))  # type: ignore[call-overload]
            self._customised = self._workbench.restoreState(saved)

    def save(self) -> None:
        if self._customised:
            QSettings().setValue(f"layouts/{self.mode}", self._workbench.saveState())

    def reset(self) -> None:
        QSettings().remove("layouts")
        self._customised = False
        self._arrange()

    def resize_side_column(self, *, settings_expanded: bool) -> None:
        height, line_height = self._workbench.height(), self._workbench.fontMetrics().height()
        method_height = 0.56 * height if settings_expanded else METHOD_LINES * line_height
        remainder = height - method_height
        self._resize(VERTICAL, Data=0.58 * remainder, Method=method_height, Runs=0.42 * remainder)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is not self._workbench:
            self._customised |= event.type() == QEvent.Type.Close
        elif event.type() == QEvent.Type.Resize and self.mode and not self._customised:
            self._resize_docks()
        elif event.type() == QEvent.Type.MouseButtonPress and self._workbench.testAttribute(
            Qt.WidgetAttribute.WA_SetCursor
        ):
            # QMainWindow sets a cursor only over a separator, so the user is resizing docks.
            self._mark_customised()
        return False

    def _mark_customised(self) -> None:
        self._customised |= not self._arranging

    def _arrange(self) -> None:
        self._arranging = True
        for dock in self._docks.values():
            dock.setFloating(False)
            self._workbench.removeDockWidget(dock)
        self._workbench.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self._docks["Data"])
        for first, second, direction in self._splits():
            self._docks[first].show()
            self._workbench.splitDockWidget(self._docks[first], self._docks[second], direction)
            self._docks[second].show()
        self._resize_docks()
        self._arranging = False

    @property
    def _docks_by_size(self) -> tuple[str, str, str]:
        """The primary dock, then the two small ones."""
        if self.mode == "Polytope":
            return "Polytope", "Sources", "Mixtures"
        if self.mode == "Sources":
            return "Sources", "Mixtures", "Polytope"
        return "Mixtures", "Sources", "Polytope"

    def _splits(self) -> list[tuple[str, str, Qt.Orientation]]:
        primary, secondary, third = self._docks_by_size
        side = [
            ("Data", primary, HORIZONTAL),
            ("Data", "Method", VERTICAL),
            ("Method", "Runs", VERTICAL),
        ]
        if self.mode == "signals":
            return [
                *side,
                (primary, "Polytope", VERTICAL),
                (primary, secondary, HORIZONTAL),
                ("Polytope", "Details", HORIZONTAL),
            ]
        return [
            *side,
            (primary, secondary, HORIZONTAL),
            (secondary, "Details", VERTICAL),
            (secondary, third, HORIZONTAL),
        ]

    def _resize_docks(self) -> None:
        """Each direction takes one call, as Qt sizes a group of docks by the last call's total."""
        character_width = self._workbench.fontMetrics().horizontalAdvance("0")
        left_width = max(LEFT_COLUMN_CHARACTERS * character_width, self._workbench.width() / 7)
        width, height = self._workbench.width() - left_width, self._workbench.height()
        primary, secondary, third = self._docks_by_size
        if self.mode == "signals":
            # The two trace views share a time axis, so their widths must match.
            heights = {"Mixtures": 0.58 * height, "Polytope": 0.42 * height}
            widths = dict.fromkeys(("Polytope", "Details", primary, secondary), width / 2)
        else:
            right = max(RIGHT_COLUMN_CHARACTERS * character_width, 0.38 * width)
            heights = {secondary: 0.46 * height, "Details": 0.54 * height}
            widths = {primary: width - right, secondary: 0.53 * right, third: 0.47 * right}
        self._resize(VERTICAL, **heights)
        self._resize(HORIZONTAL, Data=left_width, **widths)
        self.resize_side_column(settings_expanded=False)

    def _resize(self, direction: Qt.Orientation, **sizes: float) -> None:
        pixels = [max(int(size), 1) for size in sizes.values()]
        self._workbench.resizeDocks([self._docks[name] for name in sizes], pixels, direction)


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
        self.setLayout(row(name, *(controls or [None]), margin=(6, 0, 2, 0), grow=grow))
        dock.windowTitleChanged.connect(name.setText)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        dock, menu = self._dock, popup_menu(self)
        floating = dock.isFloating()
        menu.addAction("Dock" if floating else "Float", lambda: dock.setFloating(not floating))
        menu.addAction("Hide", dock.close)
        menu.popup(event.globalPos())
