"""The controls of the Figure dialog: the panels, the slice or time range, and the page style."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QSpinBox,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from bss_gui.core.planes import acquired_normal, plane_of
from bss_gui.ui.widgets.controls import (
    ComboBox,
    check_box,
    check_state,
    forward_edits,
    stretch_first_column,
    with_properties,
)
from bss_gui.ui.widgets.layout import form_layout, row
from bss_gui.ui.widgets.text import channel_labels, escape_html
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

ANATOMY_TIP = "The channel that overlays are drawn on"


# The heading and tooltip of the check box column for each kind of image panel.
COLUMNS = {
    "map": ("Show", "The map alone, or the plot"),
    "overlay": ("Overlay", "The thresholded map over the anatomical image"),
    "montage": ("Slices", "Up to 12 slices through the subject"),
    "overlay_montage": ("Overlay\nslices", "Up to 12 slices, over the anatomy"),
}
# These kinds of panel are listed last, under a heading that starts collapsed.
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
        stretch_first_column(self)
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
        used_columns = {column for _, column in self.cells.values()}
        for column in range(2, self.columnCount()):
            self.setColumnHidden(column, column not in used_columns)

    def _toggle(self, item: QTreeWidgetItem, column: int) -> None:
        panel = next(panel for panel, cell in self.cells.items() if cell == (item, column))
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
                item.setCheckState(column, check_state(panel in letters))
                item.setText(column, letters.get(panel, ""))


def _group_of(panel: FigurePanel) -> str:
    return panel.layer.partition("/")[0] if panel.kind in COLUMNS else panel.kind


def _spin_box(limits: tuple[int, int], value: float, suffix: str, decimals: int) -> QDoubleSpinBox:
    low, high = limits
    return QDoubleSpinBox(decimals=decimals, minimum=low, maximum=high, value=value, suffix=suffix)


class FigureForm(QWidget):
    """The fields of a `FigureLayout`, other than its panels."""

    changed = Signal()

    def __init__(self, initial: FigureLayout, workspace: Workspace) -> None:
        super().__init__()
        self._initial_layout, self._data = initial, workspace.data
        self.page_width = _spin_box(WIDTHS, initial.width, " mm", decimals=1)
        self.page_width.setToolTip("In most journals, one column is about 88 mm and two are 180")
        self.font_size = _spin_box(FONT_SIZES, initial.font_size, " pt", decimals=1)
        self.resolution = _spin_box(RESOLUTIONS, initial.resolution, " dpi", decimals=0)
        self.resolution.setSingleStep(150)
        self.columns = QSpinBox(maximum=MAX_COLUMNS, value=initial.columns or 0)
        self.slice = QSpinBox()
        for box in (self.columns, self.slice):
            box.setSpecialValueText("Automatic")
        self.background = ComboBox(entries={name: name.capitalize() for name in BACKGROUNDS})
        self.background.select(initial.background)
        self.letters = check_box("Panel letters", checked=initial.letters)
        self.outlines = check_box("Outline the regions on overlays", checked=initial.outlines)
        self.plane, self.anatomy = ComboBox("Plane"), ComboBox(ANATOMY_TIP, min_characters=8)
        self.range_start, self.range_end = QDoubleSpinBox(), QDoubleSpinBox()
        self.setLayout(form := form_layout())
        if self._data.is_signal:
            self._add_sample_range(form)
        else:
            self._add_image_rows(form)
        if workspace.regions:
            form.addRow(self.outlines)
        form.addRow("Width", self.page_width)
        form.addRow("Font size", self.font_size)
        form.addRow("Background", row(self.background, self.letters, grow=self.background))
        form.addRow("PNG and TIFF", self.resolution)
        forward_edits(self, self.changed)

    def layout_with_panels(self, panels: list[FigurePanel]) -> FigureLayout:
        return replace(
            self._initial_layout,
            panels=tuple(panels),
            width=self.page_width.value(),
            columns=self.columns.value() or None,
            font_size=self.font_size.value(),
            background=self.background.currentData(),
            letters=self.letters.isChecked(),
            slice=self.slice.value() - 1 if self.slice.value() else None,
            resolution=round(self.resolution.value()),
            normal=self.plane.currentData(),
            anatomy=max(self.anatomy.currentIndex(), 0),
            outlines=self.outlines.isChecked(),
            sample_range=self._sample_range(),
        )

    def _add_image_rows(self, form: QFormLayout) -> None:
        data, initial = self._data, self._initial_layout
        if len(data.grid) == 3 and min(data.grid) > 1:
            names = [plane_of(data, normal).name or f"Plane {normal + 1}" for normal in range(3)]
            self.plane.set_entries(names, acquired_normal(data))
            self.plane.select(initial.normal)
            self.plane.currentIndexChanged.connect(self._reset_slice_range)
            self._reset_slice_range()
            self.slice.setValue(0 if initial.slice is None else initial.slice + 1)
            form.addRow("Slice", row(self.plane, self.slice))
        self.anatomy.set_entries(channel_labels(data), min(initial.anatomy, data.n_channels - 1))
        form.addRow("Anatomy", self.anatomy)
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
        label = QLabel(axis.label, textFormat=Qt.TextFormat.PlainText)
        form.addRow(label, row(self.range_start, QLabel("to"), self.range_end, None))

    def _sample_range(self) -> tuple[float, float] | None:
        ends = self.range_start.value(), self.range_end.value()
        if not self._data.is_signal or ends == self._initial_range:
            return self._initial_layout.sample_range
        first, last = sorted(round(self._data.sample_axis.sample_at(end)) for end in ends)
        return first, last
