"""The form of the region dialog, and its histogram editor for threshold limits."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from bss_gui.core.errors import BssError
from bss_gui.ui.dialogs.regions.limits import LimitsEditor
from bss_gui.ui.state.view_state import Position
from bss_gui.ui.widgets.controls import configured, row
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.regions.size import spacing_of
from bss_gui.workflow.regions.steps import FillHoles, LargeParts, LargestPart, Margin, PartsAt, Step
from bss_gui.workflow.workspace import Workspace

MASK = -1  # Stands for the mask where a region's index is expected.
METHODS = {
    "threshold": "Threshold",
    "click": "Grow from a click",
    "dominated": "A dominant source",
    "region": "An existing region",
}
PARTS = {
    "all": "All parts",
    "large": "All but small parts",
    "largest": "The largest part",
    "clicked": "The clicked parts",
}
OUTCOMES = {
    "new": "New region",
    "replace": "Replace",
    "join": "Add to",
    "subtract": "Subtract from",
    "intersect": "Intersect with",
}


class RegionForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.method, self.parts, self.outcome = _box(METHODS), _box(PARTS), _box(OUTCOMES)
        self.map, self.source, self.region, self.target = (_box({}) for _ in range(4))
        self.limits = LimitsEditor()
        self.least = QSpinBox(minimum=2, maximum=10**7, value=100, suffix=" voxels")
        self.fill = configured(QCheckBox("Fill holes"), toolTip="Those enclosed within a slice")
        self.margin = QDoubleSpinBox(decimals=1, minimum=-100, maximum=100)
        self.margin.setMinimumWidth(84)
        self.margin.setToolTip("Grows the region by this distance. A negative one shrinks it.")
        self.name = QLineEdit()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.addRow("Start from", self.method)
        self._rows.addRow("Map", self.map)
        self._rows.addRow("Source", self.source)
        self._rows.addRow("Region", self.region)
        self._rows.addRow(self.limits)
        self._rows.addRow("Keep", self.parts)
        self._rows.addRow("At least", self.least)
        self._rows.addRow("Grow by", row(self.margin, self.fill, grow=self.margin))
        self._rows.addRow("Result", self.outcome)
        self._rows.addRow("Region", self.target)
        self._rows.addRow("Name", self.name)
        for box in self.findChildren(QComboBox):
            box.currentIndexChanged.connect(self.changed)
        for signal in (
            self.limits.changed,
            self.fill.toggled,
            self.margin.valueChanged,
            self.least.valueChanged,
        ):
            signal.connect(self.changed)
        self.changed.connect(self._show_rows)
        self._show_rows()

    @property
    def uses_map(self) -> bool:
        return self.method.currentData() in ("threshold", "click")

    def offer(self, workspace: Workspace) -> None:
        """Refill the combo boxes with the workspace's current maps and regions."""
        layers = layers_of(workspace)
        _refill(self.map, [(layer.key, layer.label) for layer in layers])
        sources = [layer for layer in layers if layer.kind == "source"]
        _refill(self.source, list(enumerate(layer.name for layer in sources)))
        regions = list(enumerate(region.name for region in workspace.regions))
        _refill(self.region, regions + [(MASK, "Mask")] * (workspace.mask is not None))
        _refill(self.target, [*regions, (MASK, "Mask")])
        self.margin.setSuffix(" mm" if spacing_of(workspace) else " voxels")

    def refinements(self, workspace: Workspace, clicked: Sequence[Position]) -> tuple[Step, ...]:
        steps: list[Step] = []
        parts = "clicked" if self.method.currentData() == "click" else self.parts.currentData()
        if parts == "largest":
            steps.append(LargestPart())
        elif parts == "large":
            steps.append(LargeParts(self.least.value()))
        elif parts == "clicked":
            if not clicked:
                raise BssError("Click on the tissue in an image. Shift-click adds another part.")
            steps.append(PartsAt(tuple(clicked)))
        if self.fill.isChecked():
            steps.append(FillHoles())
        if self.margin.value():
            steps.append(Margin(self.margin.value(), "mm" if spacing_of(workspace) else "voxels"))
        return tuple(steps)

    def _show_rows(self) -> None:
        method, is_new = self.method.currentData(), self.outcome.currentData() == "new"
        for field, shown in (
            (self.map, self.uses_map),
            (self.limits, self.uses_map),
            (self.source, method == "dominated"),
            (self.region, method == "region"),
            (self.parts, method != "click"),
            (self.least, method != "click" and self.parts.currentData() == "large"),
            (self.name, is_new),
            (self.target, not is_new),
        ):
            self._rows.setRowVisible(field, shown)


def choose(box: QComboBox, value: object) -> None:
    if (index := box.findData(value)) >= 0:
        box.setCurrentIndex(index)


def _box(entries: dict[str, str]) -> QComboBox:
    box = configured(QComboBox(), minimumContentsLength=10)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    _refill(box, list(entries.items()))
    return box


def _refill(box: QComboBox, entries: Sequence[tuple[object, str]]) -> None:
    chosen = box.currentData()
    with QSignalBlocker(box):
        box.clear()
        for value, text in entries:
            box.addItem(text, value)
        choose(box, chosen)
