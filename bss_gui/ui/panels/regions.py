"""The Regions panel, which lists the mask and regions and selects the one that tools edit."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QWidget

from bss_gui.ui.actions.masking import MaskActions
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import MASK_COLOUR
from bss_gui.ui.widgets.controls import ask_colour, column, row, tool_button, with_properties
from bss_gui.ui.widgets.icons import swatch
from bss_gui.ui.widgets.keyboard import is_editing
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.workflow.regions.region import free_name


class RegionsPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._editor = document, document.region_editor
        self.list = QListWidget()
        self.list.setAccessibleName("Mask and regions")
        self.add = tool_button("add", "Start a new region to draw", self._editor.add_region, "Draw")
        tip = "Make a region by a threshold, from a click, or where a source dominates"
        self.from_map = tool_button("threshold", tip, lambda: self._masking.threshold(), "From map")
        tip = "Sort the voxels into tissue classes"
        self.classify = tool_button("classify", tip, lambda: self._masking.classify(), "Classify")
        tip = "Keep one part, fill holes, grow, shrink, or combine it with another region"
        self.refine = tool_button("refine", tip, lambda: self._masking.refine())
        self.colour = tool_button("colour", "Change the region's colour", self._recolour)
        self.delete = tool_button(
            "delete", "Delete the selected mask or region", self._editor.delete_target
        )
        self.fitted = with_properties(
            QCheckBox("Fit here"),
            toolTip="Find the signatures in this region, then map the whole image",
        )
        create_buttons = row(self.add, self.from_map, self.classify, None)
        edit_buttons = row(self.refine, self.colour, self.delete, None, self.fitted)
        for buttons in (create_buttons, edit_buttons):
            buttons.setSpacing(0)
        self.setLayout(column(create_buttons, self.list, edit_buttons, margin=4))
        self.list.currentRowChanged.connect(self._on_row_changed)
        self.list.itemChanged.connect(self._on_renamed)
        self.fitted.clicked.connect(lambda on: self._edit(fitted=on))
        refresher = Refresher(self, self._show_list, document.regions_changed)
        self.list.itemDelegate().closeEditor.connect(refresher.request)
        document.data_changed.connect(self.list.reset)  # Resetting the list closes any open editor.
        Refresher(self, self._show_target, self._editor.changed)

    @property
    def _masking(self) -> MaskActions:
        return MaskActions(self.window(), self._document)

    def _show_list(self) -> None:
        if is_editing(self.list):
            return
        workspace = self._document.workspace
        with QSignalBlocker(self.list):
            self.list.clear()
            drawn = workspace is not None and workspace.mask is not None
            mask = QListWidgetItem(
                swatch(MASK_COLOUR), "Mask" if drawn else "Mask (none)", self.list
            )
            mask.setToolTip("Only what is inside the mask is separated")
            for region in self._editor.regions:
                item = QListWidgetItem(swatch(region.colour), region.name, self.list)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setToolTip("Double-click to rename")
                font = item.font()
                font.setBold(region.fitted)
                item.setFont(font)
        self._show_target()

    def _show_target(self) -> None:
        target = self._editor.target
        if is_editing(self.list):
            return
        with QSignalBlocker(self.list):
            self.list.setCurrentRow(0 if target is None else target + 1)
        self.colour.setEnabled(target is not None)
        self.refine.setEnabled(self._editor.voxels is not None)
        self.delete.setEnabled(self._editor.voxels is not None)
        self.fitted.setEnabled(target is not None)
        self.fitted.setChecked(target is not None and self._editor.regions[target].fitted)

    def _on_row_changed(self, index: int) -> None:
        self._editor.set_target(index - 1 if index > 0 else None)

    def _on_renamed(self, item: QListWidgetItem) -> None:
        index = self.list.row(item) - 1
        others = [region.name for region in self._editor.regions]
        old = others.pop(index)
        self._editor.edit_region(index, name=free_name(item.text().strip() or old, others))

    def _recolour(self) -> None:
        ask_colour(self, self._editor.colour, lambda colour: self._edit(colour=colour))

    def _edit(self, **changes: object) -> None:
        if self._editor.target is not None:
            self._editor.edit_region(self._editor.target, **changes)
