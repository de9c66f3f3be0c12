"""The dialog in which the user ticks the sources to remove, with a preview of the result."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from bss_gui.core.rendering import display_limits, normalise_to_limits
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.signals.scalp import LEGEND, ScalpMap, scalp_maps
from bss_gui.ui.widgets.controls import column, row, with_properties
from bss_gui.ui.widgets.paint import as_image, transparent_pixmap
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.cleaning import NOT_INVERTIBLE, channel_weights

PREVIEW_SIZE = 240
SCALP_SIZE, SCALP_COLUMNS, SCALP_ROWS = 96, 8, 4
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
        self._pressed_state: Qt.CheckState | None = None
        run = document.run
        assert run is not None
        data, is_linear = run.result.inputs.corrected, run.result.mixing is not None
        self.sources = with_properties(QListWidget(), accessibleName="Sources", enabled=is_linear)
        maps, verdict = scalp_maps(run.result), run.result.verdict
        with QSignalBlocker(self.sources):
            for i, name in enumerate(run.result.names):
                state = Qt.CheckState.Checked if i in run.removed else Qt.CheckState.Unchecked
                QListWidgetItem(
                    verdict.marked(i, name, brief=bool(maps)), self.sources
                ).setCheckState(state)
        self.sources.itemChanged.connect(lambda item: self.toggled.emit(self.sources.row(item)))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.save = buttons.addButton("Save cleaned…", QDialogButtonBox.ButtonRole.AcceptRole)
        self.save.setEnabled(is_linear)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        body = row(self.sources, grow=self.sources)
        if is_linear and not data.is_signal:
            self.sources.setMaximumWidth(180)
            self.channel = with_properties(QComboBox(), accessibleName="Channel")
            self.channel.addItems([data.channel_label(i) for i in range(data.n_channels)])
            kept, current = run.result.kept_channels, document.view.channel
            self.channel.setCurrentIndex(kept.index(current) if current in kept else 0)
            self.before, self.after = _preview_label(), _preview_label()
            pictures = row(_with_title("Before", self.before), _with_title("After", self.after))
            body.addLayout(column(pictures, self.channel))
            Refresher(self, self._preview, document.run_changed, self.channel.currentIndexChanged)
        advice = "Tick the sources to subtract from the channels. The rest of the signal is kept."
        if maps:
            self._show_scalp_maps(maps)
            advice += f"\n{LEGEND}"
            if any(verdict.reasons):
                advice += " ▲ marks an unreliable source."
        self.note = caption(advice if is_linear else NOT_INVERTIBLE)
        self.setLayout(column(self.note, body, buttons, margin=10, grow=body))

    def _show_scalp_maps(self, maps: Sequence[ScalpMap]) -> None:
        """Lay the list out as a grid of scalp maps, in which a click on a map ticks it."""
        size, sources = QSize(SCALP_SIZE, SCALP_SIZE), self.sources
        cell = size + QSize(44, 2 * self.fontMetrics().height())
        sources.setViewMode(QListWidget.ViewMode.IconMode)
        sources.setMovement(QListWidget.Movement.Static)
        sources.setResizeMode(QListWidget.ResizeMode.Adjust)
        sources.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        sources.setIconSize(size)
        sources.setGridSize(cell)
        with QSignalBlocker(sources):
            for i, scalp in enumerate(maps):
                pixmap = transparent_pixmap(size, self.devicePixelRatioF())
                with QPainter(pixmap) as painter:
                    scalp.paint(painter, QRectF(0, 0, SCALP_SIZE, SCALP_SIZE), theme_of(self))
                item = sources.item(i)
                item.setIcon(QIcon(pixmap))
                item.setSizeHint(cell - QSize(22, 4))
        sources.itemPressed.connect(self._remember_state)
        sources.itemClicked.connect(self._toggle_unless_changed)
        columns = min(max(len(maps), 4), SCALP_COLUMNS)
        rows = min(math.ceil(len(maps) / columns), SCALP_ROWS)
        self.resize(columns * cell.width() + 46, rows * cell.height() + 100)

    def _remember_state(self, item: QListWidgetItem) -> None:
        self._pressed_state = item.checkState()

    def _toggle_unless_changed(self, item: QListWidgetItem) -> None:
        """Qt has already toggled the item if the click was on its check box."""
        if item.checkState() == self._pressed_state:
            is_ticked = self._pressed_state == Qt.CheckState.Checked
            item.setCheckState(Qt.CheckState.Unchecked if is_ticked else Qt.CheckState.Checked)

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
            image = as_image(255 * normalise_to_limits(values, display_limits(before))).scaled(
                QSize(width, height) * ratio, mode=Qt.TransformationMode.SmoothTransformation
            )
            image.setDevicePixelRatio(ratio)
            label.setPixmap(QPixmap.fromImage(image))


def _preview_label() -> QLabel:
    return with_properties(QLabel(alignment=CENTRE), minimumSize=QSize(PREVIEW_SIZE, PREVIEW_SIZE))


def _with_title(title: str, picture: QLabel) -> QWidget:
    picture.setAccessibleName(title)
    container = QWidget()
    container.setLayout(column(QLabel(title, alignment=CENTRE), picture))
    return container
