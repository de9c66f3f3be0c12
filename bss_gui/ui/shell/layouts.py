"""The arrangement of the docks. One of Mixtures and Sources is the primary, largest dock."""

from collections.abc import Mapping
from typing import Literal

from PySide6.QtCore import QByteArray, QEvent, QObject, QSettings, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow

ACROSS, DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
Focus = Literal["Mixtures", "Sources", "signals"]
"""The primary dock, or "signals" for Mixtures and Sources side by side at equal width."""
SIDE_DIGITS = 30  # The width of the left column, in digit widths of the window's font.
DETAILS_DIGITS = 61  # The minimum width of the right column, in the same unit.
METHOD_LINES = 15  # The height of the Method panel with its sections collapsed, in lines of text.


class Layouts(QObject):
    """Keeps one layout for each mode. A layout scales with the window until the user changes it."""

    def __init__(self, bench: QMainWindow, docks: Mapping[str, QDockWidget]) -> None:
        super().__init__(bench)
        self._bench, self._docks = bench, docks
        self.focus: Focus | None = None
        self._customised = False
        self._arranging = False
        bench.installEventFilter(self)
        for dock in docks.values():
            dock.installEventFilter(self)
            dock.topLevelChanged.connect(self._note_change)
            dock.dockLocationChanged.connect(self._note_change)
            dock.toggleViewAction().triggered.connect(self._note_change)

    def switch(self, focus: Focus) -> None:
        if focus != self.focus:
            self.remember()
            self.focus = focus
            self._arrange()
            saved = QByteArray(QSettings().value(f"layouts/{focus}", b""))  # type: ignore[call-overload]
            self._customised = self._bench.restoreState(saved)

    def remember(self) -> None:
        if self._customised:
            QSettings().setValue(f"layouts/{self.focus}", self._bench.saveState())

    def reset(self) -> None:
        QSettings().remove("layouts")
        self._customised = False
        self._arrange()

    def share_side(self, *, settings_unfolded: bool) -> None:
        height, line = self._bench.height(), self._bench.fontMetrics().height()
        method = height * 56 // 100 if settings_unfolded else METHOD_LINES * line
        rest = height - method
        self._resize(DOWN, Data=rest * 58 // 100, Method=method, Runs=rest * 42 // 100)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is not self._bench:
            self._customised |= event.type() == QEvent.Type.Close
        elif event.type() == QEvent.Type.Resize and self.focus and not self._customised:
            self._share_room()
        elif event.type() == QEvent.Type.MouseButtonPress and self._bench.testAttribute(
            Qt.WidgetAttribute.WA_SetCursor
        ):
            # QMainWindow sets a cursor only over a separator, so the user is resizing docks.
            self._note_change()
        return False

    def _note_change(self) -> None:
        self._customised |= not self._arranging

    def _arrange(self) -> None:
        self._arranging = True
        for dock in self._docks.values():
            dock.setFloating(False)
            self._bench.removeDockWidget(dock)
        self._bench.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self._docks["Data"])
        for first, second, direction in self._splits():
            self._docks[first].show()
            self._bench.splitDockWidget(self._docks[first], self._docks[second], direction)
            self._docks[second].show()
        self._share_room()
        self._arranging = False

    @property
    def _large_and_small(self) -> tuple[str, str]:
        return ("Sources", "Mixtures") if self.focus == "Sources" else ("Mixtures", "Sources")

    def _splits(self) -> list[tuple[str, str, Qt.Orientation]]:
        large, small = self._large_and_small
        side = [("Data", large, ACROSS), ("Data", "Method", DOWN), ("Method", "Runs", DOWN)]
        if self.focus == "signals":
            return [
                *side,
                (large, "Polytope", DOWN),
                (large, small, ACROSS),
                ("Polytope", "Details", ACROSS),
            ]
        return [
            *side,
            (large, small, ACROSS),
            (small, "Details", DOWN),
            (small, "Polytope", ACROSS),
        ]

    def _share_room(self) -> None:
        digit, height = self._bench.fontMetrics().horizontalAdvance("0"), self._bench.height()
        side = max(SIDE_DIGITS * digit, self._bench.width() // 7)
        width, (large, small) = self._bench.width() - side, self._large_and_small
        # All sizes in one direction are set in one call, because Qt sizes a group of docks by the
        # sum that was given last.
        # The two trace views share a time axis, so their widths must match.
        if self.focus == "signals":
            self._resize(DOWN, Mixtures=height * 58 // 100, Polytope=height * 42 // 100)
            halves = dict.fromkeys(("Polytope", "Details", large, small), width // 2)
            self._resize(ACROSS, Data=side, **halves)
        else:
            right = max(DETAILS_DIGITS * digit, width * 38 // 100)
            self._resize(DOWN, **{small: height * 46 // 100, "Details": height * 54 // 100})
            widths = {large: width - right, small: right * 53 // 100, "Polytope": right * 47 // 100}
            self._resize(ACROSS, Data=side, **widths)
        self.share_side(settings_unfolded=False)

    def _resize(self, direction: Qt.Orientation, **sizes: int) -> None:
        docks = [self._docks[name] for name in sizes]
        self._bench.resizeDocks(docks, [max(size, 1) for size in sizes.values()], direction)
