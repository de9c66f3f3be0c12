"""The channels as images, with the controls for channel, slice and plane."""

import math

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import Plane, acquired_normal
from bss_gui.core.rendering import levels_of, rgb
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.view_state import Blend
from bss_gui.ui.views.images.sheet import Sheet
from bss_gui.ui.views.images.tiles import GREY, Bar, Tile
from bss_gui.ui.widgets.controls import column, configured, row, tool_button
from bss_gui.ui.widgets.icons import set_icon

CINE_MILLISECONDS = 110
NEGATIVE_COLOUR = "#ff3b30"
NEGATIVE_SHARE = 0.03  # Of the white point: noise around zero is not marked.
MONTAGE_PIXELS = 600_000
NAMED_CHANNELS = 8  # A montage of more has room for numbers only.
BLEND_VALUES = 8_000_000  # Read for each frame of a preview.


class MixtureImages(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, view = document, document.view
        self.sheet = Sheet(document, "Mixtures", self._tiles)
        self.play = tool_button("play", "Play the channels as a film", self.toggle_cine)
        self.channel = configured(QSlider(Qt.Orientation.Horizontal), toolTip="Channel", pageStep=1)
        self.slice = configured(QSlider(Qt.Orientation.Vertical), toolTip="Slice", pageStep=1)
        self.show_all = configured(QCheckBox("All"), toolTip="Show all channels side by side")
        self.plane = configured(QComboBox(), toolTip="The plane in which the volume is cut")
        self.plane.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.three_planes = configured(
            QCheckBox("3 planes"), toolTip="Cut the volume three ways at the crosshair"
        )
        self._cine = QTimer(self, interval=CINE_MILLISECONDS)
        images = row(self.sheet, self.slice, grow=self.sheet)
        controls = row(
            self.play, self.channel, self.show_all, self.three_planes, self.plane, grow=self.channel
        )
        controls.setContentsMargins(2, 0, 4, 2)
        self.setLayout(column(images, controls, grow=images))

        self._cine.timeout.connect(self._next_frame)
        self.channel.valueChanged.connect(view.set_channel)
        self.slice.valueChanged.connect(view.set_level)
        self.plane.activated.connect(lambda: view.set_normal(self.plane.currentData()))
        self.three_planes.clicked.connect(view.toggle_three_planes)
        self.show_all.toggled.connect(self.sheet.refresher.request)
        view.blend_changed.connect(self.sheet.refresher.request)
        view.channel_changed.connect(self._show_channel)
        view.slice_changed.connect(self._show_position)
        document.data_changed.connect(self._show_data)
        self._show_data()

    def toggle_cine(self) -> None:
        self._set_playing(not self._cine.isActive())

    def _set_playing(self, playing: bool) -> None:
        (self._cine.start if playing else self._cine.stop)()
        set_icon(self.play, "pause" if playing else "play")

    def _next_frame(self) -> None:
        self.channel.setValue((self.channel.value() + 1) % (self.channel.maximum() + 1))

    def _show_data(self) -> None:
        self._set_playing(False)
        data = self._document.data
        if data is None or data.is_signal:
            return
        volume = self._document.view.is_volume
        self.slice.setVisible(volume)
        self.plane.setVisible(volume)
        self.three_planes.setVisible(volume)
        self.plane.clear()
        if volume:
            for normal in sorted(range(3), key=lambda axis: axis != acquired_normal(data)):
                name = self._document.view.plane(normal).name
                self.plane.addItem(
                    name or ("Slices", "Along rows", "Along columns")[normal], normal
                )
        with QSignalBlocker(self.channel):
            self.channel.setRange(0, data.n_channels - 1)
            self.channel.setValue(self._document.view.channel)
        self._show_position()

    def _show_channel(self) -> None:
        self.channel.setValue(self._document.view.channel)
        (self.sheet.update if self.show_all.isChecked() else self.sheet.refresher.request)()

    def _show_position(self) -> None:
        view, data = self._document.view, self._document.data
        self.three_planes.setChecked(view.three_planes)
        if data and view.normal is not None:
            with QSignalBlocker(self.slice):
                self.slice.setRange(0, data.grid[view.normal] - 1)
                self.slice.setValue(view.position[view.normal])

    def _tiles(self) -> list[Tile | None]:
        data, view, result = self._document.data, self._document.view, self._document.result
        assert data is not None
        if view.blend and result:
            return [_blend_tile(view.blend, result.prepared, plane) for plane in view.planes()]
        if self.show_all.isChecked():
            return self._montage(data, view.plane())
        key, levels = self._document.contrast.of_channel(data, view.channel)
        bar = Bar(GREY, levels, key)
        tiles: list[Tile | None] = []
        for plane in view.planes():
            title = plane.name if tiles else data.channel_label(view.channel)
            if not view.three_planes and plane.normal is not None and plane.grid[plane.normal] > 1:
                title += f" · slice {plane.level + 1} of {plane.grid[plane.normal]}"
            colours = bar.paint(plane.read(data, view.channel))
            tiles.append(Tile(plane, colours, ((title, None),), bar))
        return tiles

    def _montage(self, data: Dataset, plane: Plane) -> list[Tile | None]:
        pixels = data.n_channels * math.prod(plane.shape) / self._document.view.zoom**2
        step = math.ceil(math.sqrt(pixels / MONTAGE_PIXELS))
        tiles: list[Tile | None] = []
        for channel, image in enumerate(plane.read(data, step=step)):
            key, levels = self._document.contrast.of_channel(data, channel)
            bar = Bar(GREY, levels, key)
            roomy = data.n_channels <= NAMED_CHANNELS
            title = ((data.channel_names[channel] if roomy else str(channel + 1), None),)
            tiles.append(
                Tile(plane, bar.paint(image), title, bar if roomy else None, channel=channel)
            )
        return tiles


def _blend_tile(blend: Blend, data: Dataset, plane: Plane) -> Tile:
    step = math.ceil(math.sqrt(data.n_channels * math.prod(plane.shape) / BLEND_VALUES))
    image = np.einsum("c,crk->rk", blend.weights.astype(np.float32), plane.read(data, step=step))
    white = max(map(abs, levels_of(image[::3, ::3])))
    bar = Bar(GREY, (0.0, white))
    colours = bar.paint(image)
    negative = image < -NEGATIVE_SHARE * white
    depth = np.minimum(0.35 - 2 * image[negative] / white, 1)
    colours[negative] = depth[:, None] * rgb(NEGATIVE_COLOUR)
    return Tile(plane, colours, ((blend.title, None), ("negative", NEGATIVE_COLOUR)), bar)
