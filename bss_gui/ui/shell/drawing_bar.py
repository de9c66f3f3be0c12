"""The toolbar of drawing tools."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QCheckBox, QComboBox, QSpinBox, QToolBar

from bss_gui.ui.state.document import Document
from bss_gui.ui.state.pen import BRUSHES, MASK_COLOUR
from bss_gui.ui.widgets.controls import configured
from bss_gui.ui.widgets.icons import set_icon, swatch

TOOLS = {
    "cursor": ("Cursor", "V", "Click to place the crosshair; drag to pan when zoomed in"),
    "contrast": ("Contrast", "W", "Drag to change window and level. The right button always does"),
    "rectangle": ("Rectangle", "R", "Drag to add a rectangle; hold Shift to take it away"),
    "ellipse": ("Ellipse", "E", "Drag to add an ellipse; hold Shift to take it away"),
    "polygon": ("Polygon", "P", "Click the corners and press Enter, or drag a freehand outline"),
    "brush": ("Brush", "B", "Paint pixels in"),
    "eraser": ("Eraser", "X", "Paint pixels out"),
}


class DrawingBar(QToolBar):
    def __init__(self, document: Document) -> None:
        super().__init__("Drawing tools")
        self._document, self._pen = document, document.pen
        self.tools: dict[str, QAction] = {}
        self._group = QActionGroup(self)
        self.target = configured(
            QComboBox(), toolTip="What the tools draw on", minimumContentsLength=11
        )
        self.target.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        # A click does not take the focus, because the next key is likely to be a tool's shortcut.
        self.target.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for name, (label, key, tip) in TOOLS.items():
            if name == "rectangle":
                self.addSeparator()
                self.addWidget(self.target)
            action = self.tools[name] = QAction(label, self._group, checkable=True)
            action.setShortcut(key)
            action.setToolTip(f"{label} ({key}). {tip}.")
            action.triggered.connect(partial(self._choose_tool, name))
            set_icon(action, name)
            self.addAction(action)
        self.brush_width = QSpinBox(minimum=1, value=self._pen.width, suffix=" px")
        self.brush_width.setToolTip("Brush width")
        self.through_all = configured(
            QCheckBox("All slices"), toolTip="Draw through every slice at once"
        )
        self.through_all.setStyleSheet("margin: 0 6px")
        self._width_slot = self.addWidget(self.brush_width)
        self._through_slot = self.addWidget(self.through_all)
        self.brush_width.valueChanged.connect(partial(setattr, self._pen, "width"))
        self.through_all.toggled.connect(partial(setattr, self._pen, "through_all"))
        self.target.activated.connect(self._choose_target)
        self._pen.changed.connect(self._show_state)
        document.regions_changed.connect(self._show_state)
        document.worker.replacing_changed.connect(self.setDisabled)
        self._show_state()

    def _choose_tool(self, name: str, *_: object) -> None:
        self._pen.choose_tool(name)

    def _choose_target(self, index: int) -> None:
        if index > len(self._pen.regions):
            self._pen.add_region()
        else:
            self._pen.choose_target(index - 1 if index else None)

    def _show_state(self) -> None:
        pen, data = self._pen, self._document.data
        images = data is not None and not data.is_signal
        self._group.setEnabled(images)
        self.target.setEnabled(images)
        self.tools.get(pen.tool, self.tools["cursor"]).setChecked(True)
        self._width_slot.setVisible(pen.tool in BRUSHES)
        self._through_slot.setVisible(self._document.view.is_volume)
        self.target.clear()
        self.target.addItem(swatch(MASK_COLOUR), "Mask")
        for region in pen.regions:
            self.target.addItem(swatch(region.colour), region.name)
        self.target.addItem("New region")
        self.target.setCurrentIndex(0 if pen.target is None else pen.target + 1)
