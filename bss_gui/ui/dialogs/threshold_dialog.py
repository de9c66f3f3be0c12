"""Filling the mask or a region with what passes a threshold on the channel on show."""

import math

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QSlider, QWidget

from bss_gui.core.progress import Progress, tracked
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.pen import Stroke
from bss_gui.ui.widgets.controls import column, configured, row
from bss_gui.ui.widgets.text import caption

STEPS = 500
Buttons = QDialogButtonBox.StandardButton


class ThresholdDialog(QDialog):
    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        assert document.data is not None
        self._document, self._data = document, document.data
        self._plane, self._channel = document.view.plane(), document.view.channel
        self._levels = document.contrast.of_channel(self._data, self._channel)[1]
        self.setWindowTitle("Threshold")
        self.setMinimumWidth(380)
        self.side = QComboBox()
        self.side.addItem("Brighter than", np.greater)
        self.side.addItem("Darker than", np.less)
        self.slider = configured(
            QSlider(Qt.Orientation.Horizontal), maximum=STEPS, value=STEPS // 5
        )
        self.number = caption(wrap=False)
        self.number.setMinimumWidth(56)
        self.all_slices = configured(QCheckBox("In all slices"), checked=True)
        buttons = QDialogButtonBox(Buttons.Ok | Buttons.Cancel)
        target = document.pen.target
        name = "the mask" if target is None else document.pen.regions[target].name
        hint = caption(f"Replaces {name}, judging by {self._data.channel_label(self._channel)}.")
        controls = row(self.side, self.slider, self.number, grow=self.slider)
        self.setLayout(column(hint, controls, self.all_slices, buttons, margin=10))
        self.all_slices.setVisible(self._data.n_samples > math.prod(self._plane.shape))
        self.slider.valueChanged.connect(self._preview)
        self.side.currentIndexChanged.connect(self._preview)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(self._apply)
        self.finished.connect(lambda: document.pen.show_stroke(None))
        self._preview()

    @property
    def _level(self) -> float:
        low, high = self._levels
        return low + (high - low) * self.slider.value() / STEPS

    def _passing(self) -> np.ndarray:
        return self.side.currentData()(self._plane.read(self._data, self._channel), self._level)

    def _preview(self) -> None:
        self.number.setText(f"{self._level:.4g}")
        self._document.pen.show_stroke(Stroke(self._plane, self._passing()))

    def _apply(self) -> None:
        pen, data, channel = self._document.pen, self._data, self._channel
        passes, level = self.side.currentData(), self._level

        def everywhere(progress: Progress) -> np.ndarray:
            steps = tracked(range(data.grid[0]), progress, "Thresholding")
            return np.array([passes(data.read(channel, step), level) for step in steps])

        if self.all_slices.isChecked():
            self._document.worker.start("Thresholding", everywhere, pen.fill)
        else:
            voxels = np.zeros(data.grid, bool) if pen.voxels is None else pen.voxels.copy()
            self._plane.cut(voxels)[:] = self._passing()
            pen.fill(voxels)
