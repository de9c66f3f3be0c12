"""The controls of the Figure dialog: the panels, the slice or time range, and the page style."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHeaderView,
    QLabel,
    QSpinBox,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from bss_gui.core.planes import acquired_normal, plane_of
from bss_gui.ui.widgets.controls import row, with_properties
from bss_gui.ui.widgets.text import escape_html
from bss_gui.workflow.figure.layout import (
    BACKGROUNDS,
    FONT_SIZES,
    RESOLUTIONS,
    WIDTHS,
    FigureLayout,
    FigurePanel,
    letter_of,
)
from bss_gui.workflow.workspace import Workspace

MAX_COLUMNS = 12


# The heading and tooltip of the check box column for each kind of image panel.
COLUMNS = {
    "map": ("Show", "The map alone, or the plot"),
    "overlay": ("Overlay", "The thresholded map over the anatomical image"),
    "montage": ("Slices", "Up to 12 slices through the subject"),
    "overlay_montage": ("Overlay\nslices", "Up to 12 slices, over the anatomy"),
}
COLLAPSED_GROUPS = {"share": "Shares of the signal", "channel": "Channels", "fit": "Fitted curves"}


class PanelPicker(QTreeWidget):
    """A tree of check boxes for a figure's panels, which are lettered in the order checked."""

    changed = Signal()

    def __init__(
        self, available: Mapping[FigurePanel, tuple[str, str]], checked: Sequence[FigurePanel]
    ) -> None:
        super().__init__()
        self.panels = list(checked)
        # The row and column of each panel's check box.
        self.cells: dict[FigurePanel, tuple[QTreeWidgetItem, int]] = {}
        self.setAccessibleName("Panels")
        self.setHeaderLabels(["Panels", *(label for label, _ in COLUMNS.values())])
        for column, (_, tip) in enumerate(COLUMNS.values(), 1):
            self.headerItem().setToolTip(column, tip)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setIndentation(12)
        self._fill(available)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._update_checks()
        self.itemChanged.connect(self._toggle)

    def _fill(self, available: Mapping[FigurePanel, tuple[str, str]]) -> None:
        rows: dict[str, QTreeWidgetItem] = {}
        groups: dict[str, QTreeWidgetItem] = {}
        for panel in sorted(available, key=lambda panel: _group_of(panel) in COLLAPSED_GROUPS):
            group, name = _group_of(panel), available[panel][0]
            if group in COLLAPSED_GROUPS and group not in groups:
                groups[group] = QTreeWidgetItem(self, [COLLAPSED_GROUPS[group]])
            if (key := panel.layer or panel.kind) not in rows:
                rows[key] = QTreeWidgetItem(groups.get(group, self.invisibleRootItem()), [name])
                rows[key].setToolTip(0, escape_html(name))
            column = 1 + (list(COLUMNS).index(panel.kind) if panel.kind in COLUMNS else 0)
            self.cells[panel] = rows[key], column
        for column in range(2, self.columnCount()):
            self.setColumnHidden(
                column, all(cell_column != column for _, cell_column in self.cells.values())
            )

    def _toggle(self, item: QTreeWidgetItem, column: int) -> None:
        panel = next(
            p
            for p, (row, cell_column) in self.cells.items()
            if row is item and cell_column == column
        )
        if panel in self.panels:
            self.panels.remove(panel)
        else:
            self.panels.append(panel)
        self._update_checks()
        self.changed.emit()

    def _update_checks(self) -> None:
        letters = {panel: letter_of(i) for i, panel in enumerate(self.panels)}
        with QSignalBlocker(self):
            for panel, (item, column) in self.cells.items():
                state = Qt.CheckState.Checked if panel in letters else Qt.CheckState.Unchecked
                item.setCheckState(column, state)
                item.setText(column, letters.get(panel, ""))


def _group_of(panel: FigurePanel) -> str:
    return panel.layer.partition("/")[0] if panel.kind in COLUMNS else panel.kind


def _spin_box(limits: tuple[int, int], value: int, **properties: object) -> QSpinBox:
    return with_properties(
        QSpinBox(), minimum=limits[0], maximum=limits[1], value=value, **properties
    )


def _double_spin_box(limits: tuple[int, int], value: float, suffix: str) -> QDoubleSpinBox:
    box = with_properties(QDoubleSpinBox(), decimals=1, suffix=suffix)
    return with_properties(box, minimum=limits[0], maximum=limits[1], value=value)


class FigureForm(QWidget):
    """The fields of a `FigureLayout`, other than its panels."""

    changed = Signal()

    def __init__(self, initial: FigureLayout, workspace: Workspace) -> None:
        super().__init__()
        self._initial_layout, self._data = initial, workspace.data
        self.page_width = _double_spin_box(WIDTHS, initial.width, " mm")
        self.page_width.setToolTip("In most journals, one column is about 88 mm and two are 180")
        self.font_size = _double_spin_box(FONT_SIZES, initial.font_size, " pt")
        self.columns = _spin_box(
            (0, MAX_COLUMNS), initial.columns or 0, specialValueText="Automatic"
        )
        self.resolution = _spin_box(RESOLUTIONS, initial.resolution, suffix=" dpi", singleStep=150)
        self.background = QComboBox()
        self.background.addItems([background.capitalize() for background in BACKGROUNDS])
        self.background.setCurrentIndex(BACKGROUNDS.index(initial.background))
        self.letters = with_properties(QCheckBox("Panel letters"), checked=initial.letters)
        self.outlines = with_properties(QCheckBox("Outline the regions"), checked=initial.outlines)
        self.plane, self.anatomy = QComboBox(), QComboBox(minimumContentsLength=8)
        self.anatomy.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.slice = with_properties(QSpinBox(), specialValueText="Automatic")
        self.range_start, self.range_end = QDoubleSpinBox(), QDoubleSpinBox()
        form = QFormLayout(self)
        form.setContentsMargins(0, 6, 0, 0)
        if self._data.is_signal:
            self._add_sample_range(form)
        else:
            self._add_image_rows(form)
        form.addRow("", self.outlines)
        form.setRowVisible(self.outlines, bool(workspace.regions))
        form.addRow("Width", self.page_width)
        form.addRow("Text", self.font_size)
        form.addRow("Background", row(self.background, self.letters, grow=self.background))
        form.addRow("PNG and TIFF", self.resolution)
        for box in (
            self.page_width,
            self.font_size,
            self.columns,
            self.slice,
            self.resolution,
            self.range_start,
            self.range_end,
        ):
            box.valueChanged.connect(self.changed)
        for combo_box in (self.background, self.plane, self.anatomy):
            combo_box.currentIndexChanged.connect(self.changed)
        for check_box in (self.letters, self.outlines):
            check_box.toggled.connect(self.changed)

    def layout_with_panels(self, panels: list[FigurePanel]) -> FigureLayout:
        return replace(
            self._initial_layout,
            panels=tuple(panels),
            width=self.page_width.value(),
            columns=self.columns.value() or None,
            font_size=self.font_size.value(),
            background=BACKGROUNDS[self.background.currentIndex()],
            letters=self.letters.isChecked(),
            slice=self.slice.value() - 1 if self.slice.value() else None,
            resolution=self.resolution.value(),
            normal=self.plane.currentData(),
            anatomy=max(self.anatomy.currentIndex(), 0),
            outlines=self.outlines.isChecked(),
            sample_range=self._sample_range(),
        )

    def _add_image_rows(self, form: QFormLayout) -> None:
        data, initial = self._data, self._initial_layout
        if len(data.grid) == 3 and min(data.grid) > 1:
            for normal in range(3):
                self.plane.addItem(plane_of(data, normal).name or f"Plane {normal + 1}", normal)
            self.plane.setCurrentIndex(
                initial.normal if initial.normal in (0, 1, 2) else acquired_normal(data) or 0
            )
            self.plane.currentIndexChanged.connect(self._reset_slice_range)
            self._reset_slice_range()
            self.slice.setValue(0 if initial.slice is None else initial.slice + 1)
            form.addRow("Slice", row(self.plane, self.slice))
        self.anatomy.addItems([data.channel_label(i) for i in range(data.n_channels)])
        self.anatomy.setCurrentIndex(min(initial.anatomy, data.n_channels - 1))
        form.addRow("Under overlays", self.anatomy)
        form.addRow("Maps in a row", self.columns)

    def _reset_slice_range(self) -> None:
        with_properties(self.slice, maximum=self._data.grid[self.plane.currentData()], value=0)

    def _add_sample_range(self, form: QFormLayout) -> None:
        axis, full_range = self._data.sample_axis, (0, self._data.n_samples - 1)
        low, high = sorted(axis.at(full_range).tolist())
        decimals = max(math.ceil(-math.log10(abs(axis.step))), 0)
        initial_range = axis.at(self._initial_layout.sample_range or full_range).tolist()
        for box, value in zip((self.range_start, self.range_end), initial_range, strict=True):
            with_properties(box, decimals=decimals, minimum=low, maximum=high, value=value)
        self._initial_range = self.range_start.value(), self.range_end.value()
        form.addRow(
            QLabel(axis.label, textFormat=Qt.TextFormat.PlainText),
            row(self.range_start, QLabel("to"), self.range_end),
        )

    def _sample_range(self) -> tuple[float, float] | None:
        ends = self.range_start.value(), self.range_end.value()
        if not self._data.is_signal or ends == self._initial_range:
            return self._initial_layout.sample_range
        first, last = sorted(round(self._data.sample_axis.sample_at(end)) for end in ends)
        return first, last
