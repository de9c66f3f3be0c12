"""The controls of the Figure dialog: which panels, which slice or time range, and the page style."""

import math
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QSpinBox,
    QWidget,
)

from bss_gui.core.planes import acquired_normal, plane_of
from bss_gui.ui.widgets.controls import configured, row
from bss_gui.workflow.figure.layout import (
    FONT_SIZES,
    GROUNDS,
    RESOLUTIONS,
    WIDTHS,
    FigureLayout,
    FigurePanel,
)
from bss_gui.workflow.workspace import Workspace

MOST_COLUMNS = 12


def _whole(limits: tuple[int, int], value: int, **properties: object) -> QSpinBox:
    return configured(QSpinBox(), minimum=limits[0], maximum=limits[1], value=value, **properties)


def _decimal(limits: tuple[int, int], value: float, suffix: str) -> QDoubleSpinBox:
    box = configured(QDoubleSpinBox(), decimals=1, suffix=suffix)
    return configured(box, minimum=limits[0], maximum=limits[1], value=value)


class FigureForm(QWidget):
    changed = Signal()

    def __init__(self, start: FigureLayout, workspace: Workspace) -> None:
        super().__init__()
        self._start, self._data = start, workspace.data
        self.page_width = _decimal(WIDTHS, start.width, " mm")
        self.page_width.setToolTip("In most journals, one column is about 88 mm and two are 180")
        self.font_size = _decimal(FONT_SIZES, start.font_size, " pt")
        self.columns = _whole((0, MOST_COLUMNS), start.columns or 0, specialValueText="Automatic")
        self.resolution = _whole(RESOLUTIONS, start.resolution, suffix=" dpi", singleStep=150)
        self.ground = QComboBox()
        self.ground.addItems([ground.capitalize() for ground in GROUNDS])
        self.ground.setCurrentIndex(GROUNDS.index(start.ground))
        self.letters = configured(QCheckBox("Panel letters"), checked=start.letters)
        self.outlines = configured(QCheckBox("Outline the regions"), checked=start.outlines)
        self.plane, self.anatomy = QComboBox(), QComboBox(minimumContentsLength=8)
        self.anatomy.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.slice = configured(QSpinBox(), specialValueText="Automatic")
        self.first, self.last = QDoubleSpinBox(), QDoubleSpinBox()
        form = QFormLayout(self)
        form.setContentsMargins(0, 6, 0, 0)
        (self._add_stretch if self._data.is_signal else self._add_slice)(form)
        form.addRow("", self.outlines)
        form.setRowVisible(self.outlines, bool(workspace.regions))
        form.addRow("Width", self.page_width)
        form.addRow("Text", self.font_size)
        form.addRow("Background", row(self.ground, self.letters, grow=self.ground))
        form.addRow("PNG and TIFF", self.resolution)
        for box in (
            self.page_width,
            self.font_size,
            self.columns,
            self.slice,
            self.resolution,
            self.first,
            self.last,
        ):
            box.valueChanged.connect(self.changed)
        for choice in (self.ground, self.plane, self.anatomy):
            choice.currentIndexChanged.connect(self.changed)
        for tick in (self.letters, self.outlines):
            tick.toggled.connect(self.changed)

    def layout_of(self, panels: list[FigurePanel]) -> FigureLayout:
        return replace(
            self._start,
            panels=tuple(panels),
            width=self.page_width.value(),
            columns=self.columns.value() or None,
            font_size=self.font_size.value(),
            ground=GROUNDS[self.ground.currentIndex()],
            letters=self.letters.isChecked(),
            slice=self.slice.value() - 1 if self.slice.value() else None,
            resolution=self.resolution.value(),
            normal=self.plane.currentData(),
            anatomy=max(self.anatomy.currentIndex(), 0),
            outlines=self.outlines.isChecked(),
            stretch=self._stretch(),
        )

    def _add_slice(self, form: QFormLayout) -> None:
        data, start = self._data, self._start
        if len(data.grid) == 3 and min(data.grid) > 1:
            for normal in range(3):
                self.plane.addItem(plane_of(data, normal).name or f"Plane {normal + 1}", normal)
            self.plane.setCurrentIndex(
                start.normal if start.normal in (0, 1, 2) else acquired_normal(data) or 0
            )
            self.plane.currentIndexChanged.connect(self._list_slices)
            self._list_slices()
            self.slice.setValue(0 if start.slice is None else start.slice + 1)
            form.addRow("Slice", row(self.plane, self.slice))
        self.anatomy.addItems([data.channel_label(i) for i in range(data.n_channels)])
        self.anatomy.setCurrentIndex(min(start.anatomy, data.n_channels - 1))
        form.addRow("Under overlays", self.anatomy)
        form.addRow("Maps in a row", self.columns)

    def _list_slices(self) -> None:
        configured(self.slice, maximum=self._data.grid[self.plane.currentData()], value=0)

    def _add_stretch(self, form: QFormLayout) -> None:
        axis, whole = self._data.sample_axis, (0, self._data.n_samples - 1)
        low, high = sorted(axis.at(whole).tolist())
        decimals = max(math.ceil(-math.log10(abs(axis.step))), 0)
        shown = axis.at(self._start.stretch or whole).tolist()
        for box, value in zip((self.first, self.last), shown, strict=True):
            configured(box, decimals=decimals, minimum=low, maximum=high, value=value)
        self._untouched = self.first.value(), self.last.value()
        form.addRow(
            QLabel(axis.label, textFormat=Qt.TextFormat.PlainText),
            row(self.first, QLabel("to"), self.last),
        )

    def _stretch(self) -> tuple[float, float] | None:
        ends = self.first.value(), self.last.value()
        if not self._data.is_signal or ends == self._untouched:
            return self._start.stretch
        first, last = sorted(round(self._data.sample_axis.sample_at(end)) for end in ends)
        return first, last
