"""The dialog in which the user ticks the sources to remove, with a preview of the result."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from bss_gui.core.rendering import display_limits, scaled
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import column, row, with_properties
from bss_gui.ui.widgets.paint import as_image
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption
from bss_gui.workflow.cleaning import NOT_INVERTIBLE, channel_weights

PREVIEW_SIZE = 240
CENTRE = Qt.AlignmentFlag.AlignCenter


class CleaningDialog(QDialog):
    """Accepting it asks to save the cleaned data.

    Images are previewed here, and a recording in the Mixtures panel behind the dialog.
    """

    toggled = Signal(int)

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Remove sources")
        self._document = document
        run = document.run
        assert run is not None
        data, is_linear = run.result.inputs.corrected, run.result.mixing is not None
        self.sources = with_properties(QListWidget(), accessibleName="Sources", enabled=is_linear)
        with QSignalBlocker(self.sources):
            for i, name in enumerate(run.result.names):
                state = Qt.CheckState.Checked if i in run.removed else Qt.CheckState.Unchecked
                QListWidgetItem(run.result.verdict.marked(i, name), self.sources).setCheckState(
                    state
                )
        self.sources.itemChanged.connect(lambda item: self.toggled.emit(self.sources.row(item)))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.save = buttons.addButton("Save cleaned…", QDialogButtonBox.ButtonRole.AcceptRole)
        self.save.setEnabled(is_linear)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        middle = row(self.sources, grow=self.sources)
        if is_linear and not data.is_signal:
            self.sources.setMaximumWidth(180)
            self.channel = with_properties(QComboBox(), accessibleName="Channel")
            self.channel.addItems([data.channel_label(i) for i in range(data.n_channels)])
            kept, current = run.result.kept_channels, document.view.channel
            self.channel.setCurrentIndex(kept.index(current) if current in kept else 0)
            self.before, self.after = _preview_label(), _preview_label()
            pictures = row(_titled("Before", self.before), _titled("After", self.after))
            middle.addLayout(column(pictures, self.channel))
            Refresher(self, self._preview, document.run_changed, self.channel.currentIndexChanged)
        advice = "Tick the sources to subtract from the channels. The rest of the signal is kept."
        self.note = caption(advice if is_linear else NOT_INVERTIBLE)
        self.setLayout(column(self.note, middle, buttons, margin=10, grow=middle))

    def _preview(self) -> None:
        run, channel = self._document.run, self.channel.currentIndex()
        if run is None or run.result.mixing is None:
            return
        plane, removed = self._document.view.plane(), list(run.removed)
        before = plane.read(run.result.inputs.corrected, channel)
        maps = plane.cut(run.result.sources)[removed]
        after = before - np.tensordot(channel_weights(run.result, removed)[channel], maps, 1)
        extent = np.multiply(plane.shape, plane.pixel_size)
        height, width = (extent * PREVIEW_SIZE / extent.max()).astype(int).clip(1).tolist()
        ratio = self.devicePixelRatioF()
        for label, values in ((self.before, before), (self.after, after)):
            image = as_image(255 * scaled(values, display_limits(before))).scaled(
                QSize(width, height) * ratio, mode=Qt.TransformationMode.SmoothTransformation
            )
            image.setDevicePixelRatio(ratio)
            label.setPixmap(QPixmap.fromImage(image))


def _preview_label() -> QLabel:
    return with_properties(QLabel(alignment=CENTRE), minimumSize=QSize(PREVIEW_SIZE, PREVIEW_SIZE))


def _titled(title: str, picture: QLabel) -> QWidget:
    picture.setAccessibleName(title)
    both = QWidget()
    both.setLayout(column(QLabel(title, alignment=CENTRE), picture))
    return both
