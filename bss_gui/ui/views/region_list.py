"""The table of the Regions panel, in which regions and tissues are selected and renamed."""

from collections.abc import Sequence

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtWidgets import QTableWidgetItem

from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import MASK, EditTarget
from bss_gui.ui.views.tables import CellTexts, Header, NumberTable, TableFactory
from bss_gui.ui.widgets.text import escape_html
from bss_gui.workflow.regions.table import RegionRow

Selection = QItemSelectionModel.SelectionFlag


class RegionList(NumberTable):
    """Selecting one row makes it the target of the tools. Several can be selected for plotting."""

    def __init__(self, document: Document, make_table: TableFactory) -> None:
        super().__init__("Regions and tissues", make_table)
        self._document, self._editor = document, document.region_editor
        self._targets: list[EditTarget] = []
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        self.itemSelectionChanged.connect(self._on_selected)
        self.itemChanged.connect(self._on_renamed)
        self._editor.changed.connect(self._show_target)
        document.data_changed.connect(self.reset)  # Resetting closes any open editor.

    @property
    def selected_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())

    @property
    def selected_tissues(self) -> list[str]:
        targets = (self._targets[row] for row in self.selected_rows)
        return [target.name for target in targets if target.kind == "tissue"]

    def show_regions(self, header: Header, rows: Sequence[RegionRow], texts: CellTexts) -> None:
        """Fill the table. `texts` gives the cells that follow each row's name."""
        targets = list(map(self._target_of, rows))
        with QSignalBlocker(self):
            if targets != self._targets:
                self.clearSelection()
            self._targets = targets
            named_rows = [
                [self._label(row), *cells] for row, cells in zip(rows, texts, strict=True)
            ]
            self.show_rows(header, named_rows, [row.colour for row in rows])
            for index, target in enumerate(targets):
                for column in range(self.columnCount()):
                    item = self.item(index, column)
                    assert item is not None
                    if column or target is MASK:
                        item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                    item.setToolTip(escape_html(self._describe(rows[index])))
        self.setMaximumHeight(self.sizeHint().height() + 18)
        self._show_target()

    def rename_selected(self) -> None:
        for row in self.selected_rows[:1]:
            self.setCurrentCell(row, 0, Selection.NoUpdate)
            self.edit(self.currentIndex())

    def _target_of(self, row: RegionRow) -> EditTarget:
        workspace = self._document.workspace
        if row.kind == "class" and workspace and (classes := workspace.classes):
            name = next(t.name for t in classes.tissues if t.clusters == row.clusters)
            return EditTarget("tissue", name)
        return MASK if row.kind == "mask" else EditTarget("region", row.name)

    def _label(self, row: RegionRow) -> str:
        result = self._document.result
        if row.kind == "class" and result and result.fit.model.gives_memberships:
            return result.verdict.marked(row.clusters[0] - 1, row.name, brief=True)
        return row.name

    def _describe(self, row: RegionRow) -> str:
        result = self._document.result
        if row.kind == "class" and result and result.fit.source_descriptions:
            return f"{row.name}: {result.fit.source_descriptions[row.clusters[0] - 1]}"
        return "Only what is inside the mask is separated" if row.kind == "mask" else row.name

    def _show_target(self) -> None:
        target = self._editor.selection
        if target is None or target not in self._targets:
            with QSignalBlocker(self):
                self.clearSelection()
        elif (row := self._targets.index(target)) not in self.selected_rows:
            with QSignalBlocker(self):  # Selecting again would clear the editor's message.
                self.setCurrentCell(row, 0, Selection.ClearAndSelect | Selection.Rows)
        self.viewport().update()

    def _on_selected(self) -> None:
        if len(rows := self.selected_rows) <= 1:
            self._editor.select(self._targets[rows[0]] if rows else None)

    def _on_renamed(self, item: QTableWidgetItem) -> None:
        # `_label` puts the triangle before the name of an unreliable tissue.
        target, name = self._targets[item.row()], item.text().removeprefix("▲").strip()
        # Another region may have been added, and so selected, while the name was being typed.
        self._editor.select(target)
        if name and name != target.name and self._editor.selection == target:
            if target.kind == "tissue":
                self._document.tissue_editor.relabel(name=name)
            else:
                self._editor.rename_region(name)
