"""The arrangement of the docks. Mixtures, Sources or Polytope is the primary, largest dock."""

from collections.abc import Mapping
from typing import Literal

from PySide6.QtCore import QByteArray, QEvent, QObject, QSettings, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QDockWidget, QLabel, QMainWindow, QWidget

from bss_gui.ui.widgets.controls import popup_menu, row
from bss_gui.ui.widgets.text import scaled_font

HORIZONTAL, VERTICAL = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
LayoutMode = Literal["Mixtures", "Sources", "Polytope", "signals"]
"""The primary dock, or "signals" for Mixtures and Sources side by side at equal width."""
SIDE_DIGITS = 30  # The width of the left column, in digit widths of the window's font.
DETAILS_DIGITS = 61  # The minimum width of the right column, in the same unit.
METHOD_LINES = 15  # The height of the Method panel with its sections collapsed, in lines of text.


class DockLayouts(QObject):
    """Keeps one layout for each mode. A layout scales with the window until the user changes it."""

    def __init__(self, workbench: QMainWindow, docks: Mapping[str, QDockWidget]) -> None:
        super().__init__(workbench)
        self._workbench, self._docks = workbench, docks
        self.mode: LayoutMode | None = None
        self._customised = False
        self._arranging = False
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
        method_height = height * 56 // 100 if settings_expanded else METHOD_LINES * line_height
        remaining_height = height - method_height
        self._resize(
            VERTICAL,
            Data=remaining_height * 58 // 100,
            Method=method_height,
            Runs=remaining_height * 42 // 100,
        )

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
            (secondary, third, VERTICAL if self.mode == "Polytope" else HORIZONTAL),
        ]

    def _resize_docks(self) -> None:
        digit_width, height = (
            self._workbench.fontMetrics().horizontalAdvance("0"),
            self._workbench.height(),
        )
        side_width = max(SIDE_DIGITS * digit_width, self._workbench.width() // 7)
        width, (primary, secondary, third) = (
            self._workbench.width() - side_width,
            self._docks_by_size,
        )
        # All sizes in one direction are set in one call, because Qt sizes a group of docks by the
        # sum that was given last.
        # The two trace views share a time axis, so their widths must match.
        if self.mode == "signals":
            self._resize(VERTICAL, Mixtures=height * 58 // 100, Polytope=height * 42 // 100)
            halves = dict.fromkeys(("Polytope", "Details", primary, secondary), width // 2)
            self._resize(HORIZONTAL, Data=side_width, **halves)
        elif self.mode == "Polytope":  # The maps stay large enough to follow a dragged corner.
            right_width = max(DETAILS_DIGITS * digit_width, width * 34 // 100)
            self._resize(
                VERTICAL,
                Sources=height * 40 // 100,
                Mixtures=height * 26 // 100,
                Details=height * 34 // 100,
            )
            self._resize(
                HORIZONTAL, Data=side_width, Polytope=width - right_width, Sources=right_width
            )
        else:
            right_width = max(DETAILS_DIGITS * digit_width, width * 38 // 100)
            self._resize(VERTICAL, **{secondary: height * 46 // 100, "Details": height * 54 // 100})
            widths = {
                primary: width - right_width,
                secondary: right_width * 53 // 100,
                third: right_width * 47 // 100,
            }
            self._resize(HORIZONTAL, Data=side_width, **widths)
        self.resize_side_column(settings_expanded=False)

    def _resize(self, direction: Qt.Orientation, **sizes: int) -> None:
        docks = [self._docks[name] for name in sizes]
        self._workbench.resizeDocks(docks, [max(size, 1) for size in sizes.values()], direction)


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
