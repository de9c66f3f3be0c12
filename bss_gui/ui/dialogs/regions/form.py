"""The form of the region dialog, and its histogram editor for threshold limits."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from bss_gui.core.errors import BssError
from bss_gui.ui.state.view_state import Position
from bss_gui.ui.views.histogram import Histogram
from bss_gui.ui.widgets.controls import column, row, with_properties
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.regions.levels import Limits
from bss_gui.workflow.regions.size import spacing_of
from bss_gui.workflow.regions.steps import (
    FillHoles,
    LargeParts,
    LargestPart,
    Margin,
    PartsAt,
    Step,
    WithinDistance,
)
from bss_gui.workflow.workspace import Workspace

DEFAULT_MAX_DISTANCE = 30  # In millimetres, or in voxels if their size is unknown.
MASK = -1  # This value denotes the mask where a region's index is expected.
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


class LimitsEditor(QWidget):
    """The limits of a threshold, which can be dragged on the map's histogram or typed."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._histogram_range = self._band_edges = (0.0, 1.0)
        self.edited = False  # Whether the user has changed the limits since `set_limits`.
        self.histogram = Histogram("Histogram of the map", compact=True)
        self.histogram.setFixedHeight(96)
        self.band = pg.LinearRegionItem(brush=pg.mkBrush(63, 138, 230, 50), swapMode="block")
        for line in self.band.lines:
            line.setPen(self.histogram.theme.accent, width=2)
        self.histogram.plot.addItem(self.band, ignoreBounds=True)
        self.low, self.high = (
            with_properties(QLineEdit(), placeholderText="no limit", accessibleName=name)
            for name in ("Lowest value", "Highest value")
        )
        self.setLayout(
            column(self.histogram, row(QLabel("From"), self.low, QLabel("to"), self.high))
        )
        self.band.sigRegionChanged.connect(self._on_dragged)
        for field in (self.low, self.high):
            field.textEdited.connect(self._on_typed)

    @property
    def limits(self) -> Limits:
        return _parse_limit(self.low.text()), _parse_limit(self.high.text())

    def show_values(self, sample: np.ndarray) -> None:
        self._histogram_range = self.histogram.show_samples([(sample, self.histogram.theme.muted)])
        self._place_band()

    def set_limits(self, limits: Limits) -> None:
        """Set the limits, rounded outwards to exclude no voxel, without emitting `changed`."""
        step = 10.0 ** math.floor(
            math.log10((self._histogram_range[1] - self._histogram_range[0]) / 200)
        )
        for field, limit, round_outwards in zip(
            (self.low, self.high), limits, (math.floor, math.ceil), strict=True
        ):
            field.setText("" if limit is None else f"{round_outwards(limit / step) * step:.9g}")
        self.edited = False
        self._place_band()

    def _place_band(self) -> None:
        try:
            limits = self.limits
        # The number is incomplete. The dialog reports this when it reads the limits.
        except BssError:
            return
        with QSignalBlocker(self.band):
            self.band.setBounds(self._histogram_range)
            edges = [
                bound if limit is None else limit
                for limit, bound in zip(limits, self._histogram_range, strict=True)
            ]
            self.band.setRegion(np.clip(edges, *self._histogram_range).tolist())
        self._band_edges = self.band.getRegion()

    def _on_typed(self) -> None:
        self.edited = True
        self._place_band()
        self.changed.emit()

    def _on_dragged(self) -> None:
        """Copy dragged edges to the fields. An edge at the end of the histogram means no limit."""
        digits = -math.floor(
            math.log10((self._histogram_range[1] - self._histogram_range[0]) / 200)
        )
        edges = self.band.getRegion()
        for field, edge, previous_edge, bound in zip(
            (self.low, self.high), edges, self._band_edges, self._histogram_range, strict=True
        ):
            if edge != previous_edge:
                field.setText("" if edge == bound else f"{round(edge, digits):.9g}")
        self._band_edges = edges
        self.edited = True
        self.changed.emit()


def _parse_limit(text: str) -> float | None:
    if not text.strip():
        return None
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BssError(f"“{text}” is not a number. Type one, or leave the limit empty.")
    return number


class RegionForm(QWidget):
    """The region's starting point, its refinements, and how it is combined with another."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.method, self.parts, self.outcome = (
            _combo_box(METHODS),
            _combo_box(PARTS),
            _combo_box(OUTCOMES),
        )
        self.map, self.source, self.region, self.target = (_combo_box({}) for _ in range(4))
        self.limits = LimitsEditor()
        self.min_size = QSpinBox(minimum=2, maximum=10**7, value=100, suffix=" voxels")
        self.max_distance = QSpinBox(minimum=1, maximum=9999, value=DEFAULT_MAX_DISTANCE)
        self.max_distance.setToolTip("The region grows no further than this from a click.")
        self.fill = with_properties(
            QCheckBox("Fill holes"), toolTip="Fill holes that are enclosed within a slice"
        )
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
        self._rows.addRow("Within", self.max_distance)
        self._rows.addRow("Keep", self.parts)
        self._rows.addRow("At least", self.min_size)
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
            self.min_size.valueChanged,
            self.max_distance.valueChanged,
        ):
            signal.connect(self.changed)
        self.changed.connect(self._show_rows)
        self._show_rows()

    @property
    def uses_map(self) -> bool:
        return self.method.currentData() in ("threshold", "click")

    def list_choices(self, workspace: Workspace) -> None:
        """Refill the combo boxes with the workspace's current maps and regions."""
        layers = layers_of(workspace)
        _refill(self.map, [(layer.key, layer.label) for layer in layers])
        sources = [layer for layer in layers if layer.kind == "source"]
        _refill(self.source, list(enumerate(layer.name for layer in sources)))
        regions = list(enumerate(region.name for region in workspace.regions))
        _refill(self.region, regions if workspace.mask is None else [*regions, (MASK, "Mask")])
        _refill(self.target, [*regions, (MASK, "Mask")])
        for field in (self.margin, self.max_distance):
            field.setSuffix(f" {_distance_unit(workspace)}")

    def refinements(self, workspace: Workspace, clicked: Sequence[Position]) -> tuple[Step, ...]:
        steps: list[Step] = []
        is_growing, unit = self.method.currentData() == "click", _distance_unit(workspace)
        parts = "clicked" if is_growing else self.parts.currentData()
        if parts == "largest":
            steps.append(LargestPart())
        elif parts == "large":
            steps.append(LargeParts(self.min_size.value()))
        elif parts == "clicked":
            if not clicked:
                raise BssError("Click on the tissue in an image. Shift-click adds another part.")
            if is_growing:
                steps.append(WithinDistance(tuple(clicked), self.max_distance.value(), unit))
            steps.append(PartsAt(tuple(clicked)))
        if self.fill.isChecked():
            steps.append(FillHoles())
        if self.margin.value():
            steps.append(Margin(self.margin.value(), unit))
        return tuple(steps)

    def _show_rows(self) -> None:
        method, is_new = self.method.currentData(), self.outcome.currentData() == "new"
        for field, shown in (
            (self.map, self.uses_map),
            (self.limits, self.uses_map),
            (self.source, method == "dominated"),
            (self.region, method == "region"),
            (self.max_distance, method == "click"),
            (self.parts, method != "click"),
            (self.min_size, method != "click" and self.parts.currentData() == "large"),
            (self.name, is_new),
            (self.target, not is_new),
        ):
            self._rows.setRowVisible(field, shown)


def _distance_unit(workspace: Workspace) -> Literal["mm", "voxels"]:
    return "mm" if spacing_of(workspace) else "voxels"


def choose(box: QComboBox, value: object) -> None:
    if (index := box.findData(value)) >= 0:
        box.setCurrentIndex(index)


def _combo_box(entries: dict[str, str]) -> QComboBox:
    box = with_properties(QComboBox(), minimumContentsLength=10)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    _refill(box, list(entries.items()))
    return box


def _refill(box: QComboBox, entries: Sequence[tuple[object, str]]) -> None:
    selected_value = box.currentData()
    with QSignalBlocker(box):
        box.clear()
        for value, text in entries:
            box.addItem(text, value)
        choose(box, selected_value)
