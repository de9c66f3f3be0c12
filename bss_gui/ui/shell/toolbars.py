"""The toolbars: the main actions of the menus, and the drawing tools."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMainWindow, QSpinBox, QToolBar

from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import BRUSHES, MASK, MASK_COLOUR, TISSUE, EditTarget
from bss_gui.ui.widgets.controls import ComboBox, check_box
from bss_gui.ui.widgets.icons import set_icon, swatch
from bss_gui.ui.widgets.keyboard import after_text_edit

TOOLTIPS = {
    "Separate": "Find the sources in the data",
    "Measure": "Make maps in physical units, such as T2, ADC or Ktrans",
    "Remove sources": "Take sources such as blinks out of the recording, and save it",
    "Figure": "Lay out maps and curves for a paper",
    "Export": "Write the maps and tables for other programs",
    "Report": "Write one page with the maps, numbers, checks and methods",
    "Batch": "Repeat an analysis on many scans",
}


TOOLS = {  # The label, shortcut and tooltip of each drawing tool.
    "cursor": ("Cursor", "V", "Click to place the crosshair; drag to pan when zoomed in"),
    "contrast": ("Contrast", "W", "Drag to change the window and level, as the right button does"),
    TISSUE: ("Tissue", "T", "Click or paint a tissue to map it; hold Shift to mark other tissue"),
    "rectangle": ("Rectangle", "R", "Drag to add a rectangle; hold Shift to subtract it"),
    "ellipse": ("Ellipse", "E", "Drag to add an ellipse; hold Shift to subtract it"),
    "polygon": ("Polygon", "P", "Click the corners and press Enter, or drag a freehand outline"),
    "brush": ("Brush", "B", "Add pixels by painting"),
    "eraser": ("Eraser", "X", "Remove pixels by painting"),
}


class DrawingToolBar(QToolBar):
    """The drawing tools, their options, and the choice of what they edit."""

    def __init__(self, document: Document) -> None:
        super().__init__("Drawing tools")
        self._document, self._editor = document, document.region_editor
        self.tools: dict[str, QAction] = {}
        self._targets: list[EditTarget | None] = []  # One for each entry of the combo box.
        self._group = QActionGroup(self)
        self.target = ComboBox("What the tools edit", min_characters=9)
        # A click does not take the focus, because the next key is likely to be a tool's shortcut.
        self.target.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for name, (label, key, tip) in TOOLS.items():
            if name == TISSUE:
                self.addSeparator()
                self.addWidget(self.target)
            action = self.tools[name] = QAction(label, self._group, checkable=True)
            action.setShortcut(key)
            action.setToolTip(f"{label} ({key}). {tip}.")
            action.triggered.connect(after_text_edit(partial(self._editor.set_tool, name)))
            set_icon(action, "classify" if name == TISSUE else name)
            self.addAction(action)
        self.brush_width = QSpinBox(minimum=1, value=self._editor.width, suffix=" px")
        self.brush_width.setToolTip("Brush width")
        self.all_slices = check_box("All slices", "Draw through every slice at once")
        self.all_slices.setStyleSheet("margin: 0 6px")
        self._width_action = self.addWidget(self.brush_width)
        self._all_slices_action = self.addWidget(self.all_slices)
        self.brush_width.valueChanged.connect(self._editor.set_width)
        self.all_slices.toggled.connect(partial(setattr, self._editor, "all_slices"))
        self.target.activated.connect(self._choose_target)
        self._editor.changed.connect(self._update_controls)
        document.changed.connect(self._update_controls)
        document.worker.replacing_changed.connect(self.setDisabled)
        self._update_controls()

    def _choose_target(self, index: int) -> None:
        self._editor.select(self._targets[index])

    def _update_controls(self) -> None:
        editor, data = self._editor, self._document.data
        has_images = data is not None and not data.is_signal
        self._group.setEnabled(has_images)
        self.target.setEnabled(has_images)
        self.tools.get(editor.tool, self.tools["cursor"]).setChecked(True)
        self.brush_width.setValue(editor.width)
        self._width_action.setVisible(editor.tool in (*BRUSHES, TISSUE))
        self._all_slices_action.setVisible(self._document.view.is_volume and editor.tool != TISSUE)
        self._list_targets()

    def _list_targets(self) -> None:
        editor, workspace = self._editor, self._document.workspace
        colours: dict[EditTarget, str]
        if editor.tool == TISSUE:
            classes = workspace.classes if workspace else None
            class_colours = {item.name: item.colour for item in classes.tissues} if classes else {}
            colours = {
                EditTarget("tissue", name): class_colours.get(name, editor.colour)
                for name in editor.tissue_names
            }
        else:
            colours = {EditTarget("region", item.name): item.colour for item in editor.regions}
            colours[MASK] = MASK_COLOUR
        self._targets = [None, *colours]
        self.target.clear()
        self.target.addItem("New tissue" if editor.tool == TISSUE else "New region")
        for target, colour in colours.items():
            self.target.addItem(swatch(colour), target.name)
        selection = editor.selection
        self.target.setCurrentIndex(self._targets.index(selection) if selection in colours else 0)


class Toolbars(QObject):
    """Adds the window's toolbars, and adapts them to the kind of data that is open."""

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
        for name, tooltip in TOOLTIPS.items():
            actions[name].setToolTip(actions[name].toolTip().replace(name, tooltip))
        for name in ("Open files", "Save project"):
            actions[name].setPriority(QAction.Priority.LowPriority)

    def update_for(self, conditions: set[str]) -> None:
        """Show the drawing tools and Measure for images, and Remove sources for recordings."""
        self._drawing.setVisible(has_images := "images" in conditions)
        # A button of low priority shows only its icon, so all tools fit a screen 1280 pixels wide.
        self._actions["Open folder"].setPriority(
            QAction.Priority.LowPriority if has_images else QAction.Priority.NormalPriority
        )
        visible, hidden = self._actions["Measure"], self._actions["Remove sources"]
        if "signals" in conditions:
            visible, hidden = hidden, visible
        if hidden in self._results.actions():
            self._results.insertAction(hidden, visible)
            self._results.removeAction(hidden)
