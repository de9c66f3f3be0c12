"""The panel picker."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from bss_gui.ui.widgets.text import plain
from bss_gui.workflow.figure.layout import FigurePanel, letter_of

COLUMNS = {
    "map": ("Show", "The map alone, or the plot"),
    "overlay": ("Overlay", "What passes the threshold, over the anatomy"),
    "montage": ("Slices", "Up to 12 slices through the subject"),
    "overlay_montage": ("Overlay\nslices", "Up to 12 slices, over the anatomy"),
}
FOLDED = {"share": "Shares of the signal", "channel": "Channels"}


class PanelPicker(QTreeWidget):
    changed = Signal()

    def __init__(
        self, offered: Mapping[FigurePanel, tuple[str, str]], ticked: Sequence[FigurePanel]
    ) -> None:
        super().__init__()
        self.panels = list(ticked)
        self.places: dict[FigurePanel, tuple[QTreeWidgetItem, int]] = {}
        self.setAccessibleName("Panels")
        self.setHeaderLabels(["Panels", *(label for label, _ in COLUMNS.values())])
        for column, (_, tip) in enumerate(COLUMNS.values(), 1):
            self.headerItem().setToolTip(column, tip)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setIndentation(12)
        self._fill(offered)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._show_ticks()
        self.itemChanged.connect(self._tick)

    def _fill(self, offered: Mapping[FigurePanel, tuple[str, str]]) -> None:
        rows: dict[str, QTreeWidgetItem] = {}
        groups: dict[str, QTreeWidgetItem] = {}
        for panel in sorted(offered, key=lambda panel: _group_of(panel) in FOLDED):
            group, name = _group_of(panel), offered[panel][0]
            if group in FOLDED and group not in groups:
                groups[group] = QTreeWidgetItem(self, [FOLDED[group]])
            if (key := panel.layer or panel.kind) not in rows:
                rows[key] = QTreeWidgetItem(groups.get(group, self.invisibleRootItem()), [name])
                rows[key].setToolTip(0, plain(name))
            column = 1 + (list(COLUMNS).index(panel.kind) if panel.layer else 0)
            self.places[panel] = rows[key], column
        for column in range(2, self.columnCount()):
            self.setColumnHidden(column, all(at != column for _, at in self.places.values()))

    def _tick(self, item: QTreeWidgetItem, column: int) -> None:
        panel = next(p for p, (row, at) in self.places.items() if row is item and at == column)
        if panel in self.panels:
            self.panels.remove(panel)
        else:
            self.panels.append(panel)
        self._show_ticks()
        self.changed.emit()

    def _show_ticks(self) -> None:
        letters = {panel: letter_of(i) for i, panel in enumerate(self.panels)}
        with QSignalBlocker(self):
            for panel, (item, column) in self.places.items():
                state = Qt.CheckState.Checked if panel in letters else Qt.CheckState.Unchecked
                item.setCheckState(column, state)
                item.setText(column, letters.get(panel, ""))


def _group_of(panel: FigurePanel) -> str:
    return panel.layer.partition("/")[0]
