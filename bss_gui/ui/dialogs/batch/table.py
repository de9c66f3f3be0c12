"""The status table."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from bss_gui.ui.widgets.text import plain
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.batch.inputs import Item

if TYPE_CHECKING:
    from bss_gui.workflow.batch.ledger import Outcome

NAME, STATUS, DETAILS = range(3)
EMPTY = "Drop files or folders here, one for each data set."


class BatchTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.items: list[Item] = []
        # Row indices are stored instead of items, because Qt deletes the items.
        self._rows: dict[str, int] = {}
        self.setAccessibleName("Data sets")
        self.setHeaderLabels(["Data set", "Status", "Details"])
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        letter = self.fontMetrics().averageCharWidth()
        self.setColumnWidth(NAME, 24 * letter)
        self.setColumnWidth(STATUS, 32 * letter)

    def show_items(self, items: Sequence[Item]) -> None:
        # Selection signals during `clear` would refer to partly deleted rows.
        with QSignalBlocker(self):
            self.clear()
        self.items, self._rows = list(items), {item.name: i for i, item in enumerate(items)}
        for item in items:
            row = QTreeWidgetItem(self, [item.name, "Waiting"])
            row.setToolTip(NAME, plain(str(item.path)))
            row.setSizeHint(NAME, QSize(0, round(1.5 * self.fontMetrics().height())))

    def show_outcome(self, outcome: Outcome) -> None:
        if (row := self.topLevelItem(self._rows.get(outcome.name, -1))) is None:
            return
        theme, running = theme_of(self), outcome.status == "running"
        colours = {"running": theme.accent, "done": theme.good, "failed": theme.warning}
        colour = theme.warning if outcome.flagged else colours.get(outcome.status, theme.ink)
        font = self.font()
        font.setBold(outcome.status == "failed")
        row.setFont(STATUS, font)
        row.setForeground(STATUS, QColor(colour))
        row.setText(STATUS, f"Running, {outcome.share:.0%}" if running else outcome.label)
        row.setText(DETAILS, outcome.step if running else " ".join(outcome.message.split()))
        row.setToolTip(DETAILS, plain(outcome.message) if outcome.message else "")

    def selected_paths(self) -> list[Path]:
        return [self.items[index.row()].path for index in self.selectionModel().selectedRows()]

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.items:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme_of(self).faint))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, EMPTY)
