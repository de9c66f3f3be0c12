"""The form of the region dialog, and its histogram editor for threshold limits."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QLabel, QLineEdit, QSpinBox, QWidget

from bss_gui.core.errors import BssError
from bss_gui.ui.state.view_state import Position
from bss_gui.ui.views.histogram import HistogramPlot
from bss_gui.ui.widgets.controls import ComboBox, Entries, check_box, forward_edits, with_properties
from bss_gui.ui.widgets.layout import column, form_layout, row
from bss_gui.ui.widgets.text import parse_number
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
PARTS = {  # A part is a connected component.
    "all": "All parts",
    "large": "All but small parts",
    "largest": "The largest part",
    "clicked": "The clicked parts",
}
OPERATIONS = {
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
        self.histogram = HistogramPlot("Histogram of the map", compact=True)
        self.band = self.histogram.add_band()
        self.low, self.high = (
            with_properties(QLineEdit(), placeholderText="no limit", accessibleName=name)
            for name in ("Lowest value", "Highest value")
        )
        fields = row(QLabel("From"), self.low, QLabel("to"), self.high)
        self.setLayout(column(self.histogram, fields))
        self.band.sigRegionChanged.connect(self._on_dragged)
        for field in (self.low, self.high):
            field.textEdited.connect(self._on_typed)

    @property
    def limits(self) -> Limits:
        return parse_number(self.low.text()), parse_number(self.high.text())

    @property
    def _decimals(self) -> int:
        """Enough decimals to tell apart neighbouring pixels of a histogram 200 pixels wide."""
        low, high = self._histogram_range
        return -math.floor(math.log10((high - low) / 200))

    def show_values(self, sample: np.ndarray) -> None:
        self._histogram_range = self.histogram.show_samples([(sample, self.histogram.theme.muted)])
        self._place_band()

    def set_limits(self, limits: Limits) -> None:
        """Set the limits, rounded outwards to exclude no voxel, without emitting `changed`."""
        step = 10.0**-self._decimals
        for field, limit, round_outwards in zip(
            (self.low, self.high), limits, (math.floor, math.ceil), strict=True
        ):
            field.setText("" if limit is None else f"{round_outwards(limit / step) * step:.9g}")
        self.edited = False
        self._place_band()

    def _place_band(self) -> None:
        try:
            limits = self.limits
        except BssError:  # The dialog reports an incomplete number when it reads the limits.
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
        edges = self.band.getRegion()
        for field, edge, previous_edge, bound in zip(
            (self.low, self.high), edges, self._band_edges, self._histogram_range, strict=True
        ):
            if edge != previous_edge:
                field.setText("" if edge == bound else f"{round(edge, self._decimals):.9g}")
        self._band_edges = edges
        self.edited = True
        self.changed.emit()


class RegionForm(QWidget):
    """The region's starting point, its refinements, and how it is combined with another."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        combo_box = partial(ComboBox, "", min_characters=10)
        self.method, self.parts, self.operation = map(combo_box, (METHODS, PARTS, OPERATIONS))
        self.map, self.source, self.region, self.target = (combo_box() for _ in range(4))
        self.limits = LimitsEditor()
        self.min_size = QSpinBox(minimum=2, maximum=10**7, value=100, suffix=" voxels")
        self.max_distance = QSpinBox(minimum=1, maximum=9999, value=DEFAULT_MAX_DISTANCE)
        self.max_distance.setToolTip("The region grows no further than this from a click.")
        self.fill = check_box("Fill holes", "Fill holes that are enclosed within a slice")
        self.margin = QDoubleSpinBox(decimals=1, minimum=-100, maximum=100)
        self.margin.setMinimumWidth(84)
        self.margin.setToolTip("Grows the region by this distance. A negative one shrinks it.")
        self.name = QLineEdit()
        self._rows = form_layout(
            ("Start from", self.method),
            ("Map", self.map),
            ("Source", self.source),
            ("Region", self.region),
            ("Within", self.max_distance),
            ("Keep", self.parts),
            ("At least", self.min_size),
            ("Grow by", row(self.margin, self.fill, grow=self.margin)),
            ("Result", self.operation),
            ("Target", self.target),
            ("Name", self.name),
        )
        self._rows.insertRow(4, self.limits)
        self.setLayout(self._rows)
        forward_edits(self, self.changed)
        self.limits.changed.connect(self.changed)
        self.changed.connect(self._show_rows)
        self._show_rows()

    @property
    def uses_map(self) -> bool:
        return self.method.currentData() in ("threshold", "click")

    def list_choices(self, workspace: Workspace) -> None:
        """Refill the combo boxes with the workspace's current maps and regions."""
        layers = layers_of(workspace)
        regions = dict(enumerate(region.name for region in workspace.regions))
        regions_and_mask = regions | {MASK: "Mask"}
        entries: dict[ComboBox, Entries] = {
            self.map: {layer.key: layer.label for layer in layers},
            self.source: [layer.name for layer in layers if layer.kind == "source"],
            self.region: regions if workspace.mask is None else regions_and_mask,
            self.target: regions_and_mask,
        }
        for box, box_entries in entries.items():
            box.set_entries(box_entries, box.currentData())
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
                raise BssError("Click on the tissue in an image. Ctrl-click adds another part.")
            if is_growing:
                steps.append(WithinDistance(tuple(clicked), self.max_distance.value(), unit))
            steps.append(PartsAt(tuple(clicked)))
        if self.fill.isChecked():
            steps.append(FillHoles())
        if self.margin.value():
            steps.append(Margin(self.margin.value(), unit))
        return tuple(steps)

    def _show_rows(self) -> None:
        method, is_new = self.method.currentData(), self.operation.currentData() == "new"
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
