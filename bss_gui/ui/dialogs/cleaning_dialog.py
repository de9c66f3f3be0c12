"""The dialog in which the user ticks the sources to remove, with a preview of the result."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QIcon, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from bss_gui.core.rendering import ColourScale, display_limits
from bss_gui.ui.dialogs.base import Dialog, resize_within_screen
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.image_grid import ImageGrid
from bss_gui.ui.views.images.tiles import Tile
from bss_gui.ui.views.signals.scalp import LEGEND, ScalpMap, scalp_maps
from bss_gui.ui.widgets.controls import CheckList, ComboBox
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.paint import transparent_pixmap
from bss_gui.ui.widgets.text import caption, channel_labels
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.cleaning import NOT_INVERTIBLE, channel_weights

SCALP_SIZE = 96  # The side of a source's EEG scalp map, in pixels.
MAX_SCALP_COLUMNS, MAX_SCALP_ROWS = 8, 4


class CleaningDialog(Dialog):
    """Images are previewed here, and a recording in the Mixtures panel behind the dialog."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__("Remove sources", parent, "Save cleaned…", "Close")
        self._document, run = document, document.run
        assert run is not None
        result, is_linear = run.result, run.result.mixing is not None
        maps = scalp_maps(result)
        self.sources = CheckList("Sources")
        for i, name in enumerate(result.names):
            label = result.verdict.marked(i, name, brief=bool(maps))
            self.sources.add(label, checked=i in run.removed)
        self.sources.setEnabled(is_linear)
        self.accept_button.setEnabled(is_linear)
        body = row(self.sources)
        if is_linear and not result.data.is_signal:
            self.sources.setMaximumWidth(180)
            kept, current = result.kept_channels, document.view.channel
            self.channel = ComboBox("Channel")
            labels = channel_labels(result.inputs.corrected)
            self.channel.set_entries(labels, kept.index(current) if current in kept else 0)
            self.preview = ImageGrid(document, "Before and after", self._tiles)
            self.channel.currentIndexChanged.connect(self.preview.refresher.request)
            body.addLayout(column(self.preview, self.channel), 1)
            resize_within_screen(self, 820, 440)
        advice = "Tick the sources to subtract from the channels. The rest of the signal is kept."
        if maps:
            self._show_scalp_maps(maps)
            advice += f"\n{LEGEND}"
            if any(result.verdict.reasons):
                advice += " ▲ marks an unreliable source."
        note = caption(advice if is_linear else NOT_INVERTIBLE)
        self.setLayout(column(note, body, self.buttons, margin=10, grow=body))
        self.sources.itemChanged.connect(self._toggle)

    def _toggle(self, item: QListWidgetItem) -> None:
        self._document.toggle_removal(self.sources.row(item))

    def _show_scalp_maps(self, maps: Sequence[ScalpMap]) -> None:
        size = QSize(SCALP_SIZE, SCALP_SIZE)
        cell = size + QSize(44, 2 * self.fontMetrics().height())
        self.sources.use_icon_grid()
        self.sources.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.sources.setIconSize(size)
        self.sources.setGridSize(cell)
        for item, scalp in zip(self.sources.all_items(), maps, strict=True):
            pixmap = transparent_pixmap(size, self.devicePixelRatioF())
            with QPainter(pixmap) as painter:
                scalp.paint(painter, QRectF(0, 0, SCALP_SIZE, SCALP_SIZE), theme_of(self))
            item.setIcon(QIcon(pixmap))
            item.setSizeHint(cell - QSize(22, 4))
        columns = min(max(len(maps), 4), MAX_SCALP_COLUMNS)
        rows = min(math.ceil(len(maps) / columns), MAX_SCALP_ROWS)
        resize_within_screen(self, columns * cell.width() + 46, rows * cell.height() + 100)

    def _tiles(self) -> list[Tile | None]:
        run, channel = self._document.run, self.channel.currentIndex()
        if run is None or run.result.mixing is None:
            return []
        plane, removed = self._document.view.plane(), list(run.removed)
        before = plane.read(run.result.inputs.corrected, channel)
        maps = plane.cut(run.result.sources)[removed]
        after = before - np.tensordot(channel_weights(run.result, removed)[channel], maps, 1)
        scale = ColourScale(display_limits(before))
        images = {"Before": before, "After": after}
        return [Tile(plane, scale.paint(image), ((name, None),)) for name, image in images.items()]
