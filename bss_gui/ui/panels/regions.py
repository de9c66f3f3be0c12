"""The Regions panel: the regions, the mask and the tissues, with their values and their actions."""

from functools import partial

from PySide6.QtWidgets import QWidget

from bss_gui.ui.actions.masking import MaskActions
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import BRUSHES, MASK, SHAPES, TISSUE
from bss_gui.ui.views.region_values import RegionValuesView
from bss_gui.ui.widgets.controls import check_box, tool_button
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.messages import ask_colour
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption, escape_html
from bss_gui.ui.widgets.theme import Role


class RegionsPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._editor = document, document.region_editor
        self._tissues = document.tissue_editor
        self.values = RegionValuesView(document)
        self.list = self.values.table
        tip = "Click a lesion or any other tissue in an image, to get its map and volume"
        self.add_tissue = tool_button("classify", tip, self._tissues.add_tissue, "Add tissue")
        self.add = tool_button("add", "Start a new region to draw", self._editor.add_region, "Draw")
        tip = "Make a region by a threshold, from a click, or where a source dominates"
        self.from_map = tool_button("threshold", tip, self._open_dialog, "From map")
        self.rename = tool_button("rename", "Rename (F2)", self.list.rename_selected)
        self.colour = tool_button("colour", "Change the colour", self._recolour)
        tip = "Delete the selected region or mask, or the selected tissue's marks"
        self.delete = tool_button("delete", tip, self._delete)
        tip = "Make one region of the selected tissues. Ctrl-click rows to select several."
        self.make_region = tool_button("add", tip, self._make_region, "Make region")
        tip = "Keep one part, fill holes, grow, shrink, or combine it with another region"
        open_for_refining = partial(self._open_dialog, refining=True)
        self.refine = tool_button("refine", tip, open_for_refining, "Refine")
        tip = "Find the signatures in this region, then map the whole image"
        self.fitted, self.hint = check_box("Fit here", tip), caption(lines=2)
        creating = self.add_tissue, self.add, self.from_map
        buttons = row(*creating, None, self.rename, self.colour, self.delete, spacing=0)
        refining = self.fitted, self.refine, self.make_region
        selection = row(self.hint, *refining, margin=(6, 0, 4, 0), grow=self.hint)
        self.setLayout(column(buttons, selection, self.values, spacing=0, grow=self.values))
        self.fitted.clicked.connect(lambda checked: self._edit_region(fitted=checked))
        Refresher(
            self,
            self._show_selection,
            self._editor.changed,
            document.changed,
            self.list.itemSelectionChanged,
        )

    def _open_dialog(self, *, refining: bool = False) -> None:
        MaskActions(self.window(), self._document).open_region_dialog(refining=refining)

    def _show_selection(self) -> None:
        editor, tissues, index = self._editor, self._tissues, self._editor.target
        for button in (self.rename, self.colour):
            button.setEnabled(index is not None or tissues.is_selection_editable)
        self.delete.setEnabled(editor.voxels is not None or tissues.selected_marks is not None)
        self.make_region.setVisible(bool(tissues.selected_class or self.list.selected_tissues))
        self.refine.setVisible(editor.voxels is not None)
        self.fitted.setVisible(index is not None)
        self.fitted.setChecked(index is not None and editor.regions[index].fitted)
        self.hint.setForegroundRole(Role.WindowText if editor.notice else Role.PlaceholderText)
        self.hint.setText(editor.notice or self._hint())
        self.hint.setToolTip(escape_html(editor.notice) if editor.notice else "")

    def _hint(self) -> str:
        editor = self._editor
        if editor.tool == TISSUE:
            if editor.tissue is None:
                return "Click the tissue in any image, or paint a few of its voxels."
            return "Click what is missing. Shift-click what does not belong."
        if editor.selection is MASK:
            return "Drawing edits the mask, which limits the next separation."
        if editor.tool in (*SHAPES, *BRUSHES):
            return f"Drawing {'starts a new' if editor.target is None else 'edits this'} region."
        if editor.tissue:
            return "To correct this tissue, choose the tissue tool (T) and click."
        return "" if editor.selection else "Select a row to rename it, edit it or see its outline."

    def _make_region(self) -> None:
        self._tissues.make_region(self.list.selected_tissues)

    def _delete(self) -> None:
        if self._editor.tissue:
            self._tissues.remove_marks()
        else:
            self._editor.delete_selection()

    def _recolour(self) -> None:
        if tissue := self._tissues.selected_class:
            ask_colour(self, tissue.colour, lambda colour: self._tissues.relabel(colour=colour))
        else:
            ask_colour(self, self._editor.colour, lambda colour: self._edit_region(colour=colour))

    def _edit_region(self, **changes: object) -> None:
        if (index := self._editor.target) is not None:
            self._editor.edit_region(index, **changes)
