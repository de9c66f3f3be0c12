"""The tissue classes: finding them, showing them on the images, and making regions of them."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QSpinBox, QTreeWidget, QTreeWidgetItem, QWidget

from bss_gui.ui.dialogs.regions.tool import ToolDialog
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.view_state import Highlight, Position
from bss_gui.ui.widgets.controls import column, configured, push_button, row, tool_button
from bss_gui.ui.widgets.icons import swatch
from bss_gui.ui.widgets.keyboard import finish_typing
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption
from bss_gui.workflow.regions.classes import DEFAULT_CLASSES, MOST_CLASSES, Classes, classify
from bss_gui.workflow.regions.region import free_name
from bss_gui.workflow.regions.size import extent_text

HINT = "Click a tissue in an image, and Shift-click to add more. Double-click a name to change it."


class ClassesDialog(ToolDialog):
    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__("Tissue classes", document, window)
        self._listed: Classes | None = None
        found = self.workspace.classes
        self.count = QSpinBox(minimum=2, maximum=MOST_CLASSES, suffix=" classes")
        self.count.setValue(found.model.n_clusters if found else DEFAULT_CLASSES)
        configured(self.count, accessibleName="The most classes", toolTip="The most to find")
        self.again = push_button("Classify", "Find the classes afresh, within the mask if any")
        self.delete = tool_button("delete", "Delete the classes", self._delete)
        self.list = configured(
            QTreeWidget(), columnCount=2, headerHidden=True, rootIsDecorated=False
        )
        self.list.setAccessibleName("Tissue classes")
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.setMinimumHeight(DEFAULT_CLASSES * (self.fontMetrics().height() + 3))
        self.deselect = push_button("Deselect")
        self.merge = push_button("Merge", "Make the selected classes one")
        self.make = push_button("Make region", "Make one region of the selected classes")
        for button in (self.deselect, self.merge):
            button.setMinimumWidth(60)
        top = row(self.count, self.again, None, self.delete)
        buttons = row(self.deselect, self.merge, self.make, grow=self.make)
        self.setLayout(column(top, self.list, caption(HINT), buttons, margin=8))
        self.again.clicked.connect(self._classify)
        self.deselect.clicked.connect(self.list.clearSelection)
        self.merge.clicked.connect(self._merge)
        self.make.clicked.connect(self._make_region)
        self.list.itemSelectionChanged.connect(self._show_selection)
        self.list.itemDoubleClicked.connect(lambda item: self.list.editItem(item, 0))
        self.list.itemChanged.connect(self._rename)
        self._refresher = Refresher(self, self._show_classes, document.worker.busy_changed)
        # Over the sources' own colours, those of the classes could not be told apart.
        self._display = document.view.showing
        document.view.show_as(mode="regions")
        if found is None:
            self._classify()

    @property
    def selected(self) -> list[int]:
        return sorted(map(self.list.indexOfTopLevelItem, self.list.selectedItems()))

    def follow(self) -> None:
        self._refresher.request()

    def done(self, result: int) -> None:
        view = self.document.view
        if self.is_open and view.showing.mode == "regions":
            view.show_as(mode=self._display.mode, enlarged=self._display.enlarged)
        super().done(result)

    def pick(self, position: Position, adding: bool, layer: str) -> None:
        if self._listed is None:
            return
        if not adding:
            self.list.clearSelection()
        label = int(self._listed.label_of_cluster[self._listed.clusters[position]])
        if item := self.list.topLevelItem(label - 1):
            item.setSelected(not item.isSelected())
            self.list.scrollToItem(item)

    def _classify(self) -> None:
        document, data = self.document, self.workspace.data

        def keep(classes: Classes) -> None:
            if document.data is data:
                document.draw(classes=classes)

        job = partial(classify, document.result or data, self.count.value())
        mask = self.workspace.mask
        document.worker.start("Classifying", lambda: job(mask=mask), keep)

    def _show_classes(self) -> None:
        if not self.is_open:
            return
        classes, before = self.workspace.classes, self._listed
        self._listed, tissues = classes, classes.tissues if classes else ()
        self.again.setEnabled(not self.document.worker.busy)
        self.delete.setEnabled(classes is not None)
        with QSignalBlocker(self.list):
            same = classes and before and classes.clusters is before.clusters
            chosen = (
                {before.tissues[i].clusters[0] for i in self.selected} if same and before else set()
            )
            if classes is not before:
                self.list.clear()
                for tissue in tissues:
                    item = QTreeWidgetItem(self.list, [tissue.name])
                    item.setIcon(0, swatch(tissue.colour))
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                    item.setTextAlignment(
                        1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                    )
                    item.setSelected(tissue.clusters[0] in chosen)
            for i, size in enumerate(classes.sizes if classes else ()):
                if listed := self.list.topLevelItem(i):
                    listed.setText(1, extent_text(self.workspace, size))
        self._show_selection()

    def _show_selection(self) -> None:
        classes, selected = self._listed, self.selected
        self.merge.setEnabled(len(selected) > 1)
        for button in (self.make, self.deselect):
            button.setEnabled(bool(selected))
        if classes is None or not selected:
            self.mark(None)
            return
        shown = np.isin(classes.label_of_cluster, np.add(selected, 1))
        self.mark(Highlight(lambda plane: shown[plane.cut(classes.clusters)], ("#ffffff",), 0.3))

    def _rename(self, item: QTreeWidgetItem) -> None:
        if classes := self._listed:
            index, others = self.list.indexOfTopLevelItem(item), list(classes.names)
            old = others.pop(index)
            tissue = replace(
                classes.tissues[index], name=free_name(item.text(0).strip() or old, others)
            )
            self.document.draw(classes=classes.edited(index, tissue))

    def _merge(self) -> None:
        finish_typing()
        if (classes := self.workspace.classes) and self.selected:
            self.document.draw(classes=classes.merged(self.selected))

    def _make_region(self) -> None:
        finish_typing()
        if (classes := self.workspace.classes) and self.selected:
            self.document.pen.add_regions([classes.region(self.selected)])

    def _delete(self) -> None:
        self.document.draw(classes=None)
