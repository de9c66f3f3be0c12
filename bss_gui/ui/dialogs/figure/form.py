"""The size and look of a figure."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QSpinBox, QWidget

from bss_gui.ui.widgets.controls import configured, row
from bss_gui.workflow.figure.layout import (
    FONT_SIZES,
    GROUNDS,
    RESOLUTIONS,
    WIDTHS,
    FigureLayout,
    FigurePanel,
)

MOST_COLUMNS = 12


def _whole(limits: tuple[int, int], value: int, **properties: object) -> QSpinBox:
    return configured(QSpinBox(), minimum=limits[0], maximum=limits[1], value=value, **properties)


def _decimal(limits: tuple[int, int], value: float, suffix: str) -> QDoubleSpinBox:
    box = configured(QDoubleSpinBox(), decimals=1, suffix=suffix)
    return configured(box, minimum=limits[0], maximum=limits[1], value=value)


class FigureForm(QWidget):
    changed = Signal()

    def __init__(self, start: FigureLayout, slices: int) -> None:
        super().__init__()
        self._start = start
        self.page_width = _decimal(WIDTHS, start.width, " mm")
        self.page_width.setToolTip("In most journals, one column is about 88 mm and two are 180")
        self.font_size = _decimal(FONT_SIZES, start.font_size, " pt")
        self.columns = _whole((0, MOST_COLUMNS), start.columns or 0, specialValueText="Automatic")
        shown = 0 if start.slice is None else start.slice + 1
        self.slice = _whole((0, slices), shown, specialValueText="Automatic")
        self.resolution = _whole(RESOLUTIONS, start.resolution, suffix=" dpi", singleStep=150)
        self.ground = QComboBox()
        self.ground.addItems([ground.capitalize() for ground in GROUNDS])
        self.ground.setCurrentIndex(GROUNDS.index(start.ground))
        self.letters = configured(QCheckBox("Panel letters"), checked=start.letters)
        form = QFormLayout(self)
        form.setContentsMargins(0, 6, 0, 0)
        form.addRow("Width", self.page_width)
        form.addRow("Maps in a row", self.columns)
        form.addRow("Slice", self.slice)
        form.setRowVisible(self.slice, slices > 1)
        form.addRow("Text", self.font_size)
        form.addRow("Ground", row(self.ground, self.letters, grow=self.ground))
        form.addRow("PNG and TIFF", self.resolution)
        for box in (self.page_width, self.font_size, self.columns, self.slice, self.resolution):
            box.valueChanged.connect(self.changed)
        self.ground.currentIndexChanged.connect(self.changed)
        self.letters.toggled.connect(self.changed)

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
        )
