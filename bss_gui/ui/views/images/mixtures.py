"""The Mixtures panel for images, with controls for the channel, slice and plane."""

import math

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QSlider, QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import Plane, acquired_normal
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import PICK, TISSUE
from bss_gui.ui.state.view_state import Blend
from bss_gui.ui.views.images.alignment import CHECKERBOARD, EDGES, alignment_tiles, can_compare
from bss_gui.ui.views.images.channels import NEGATIVE_COLOUR, channel_image, render_blend
from bss_gui.ui.views.images.image_grid import ImageGrid
from bss_gui.ui.views.images.tiles import ColourBarSpec, Tile
from bss_gui.ui.widgets.controls import ComboBox, check_box, tool_button, with_properties
from bss_gui.ui.widgets.icons import set_icon
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import escape_html

CINE_FRAME_MILLISECONDS = 110
MONTAGE_PIXELS = 600_000  # A montage is subsampled to about this many pixels in total.
CHANNELS_PER_PAGE = 64  # With more channels, the montage shows the page with the current one.
MAX_NAMED_CHANNELS = 8  # A montage of more channels labels them by number only.
# A blend (a weighted sum of channels, previewed from the polytope) reads at most this many values.
MAX_BLEND_VALUES = 8_000_000
THREE_PLANES = -1  # The entry of the plane combo box that is not the index of a normal axis.


class MixtureImages(QWidget):
    enlargement_toggled = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, view = document, document.view
        self._page = 0
        self.image_grid = ImageGrid(document, "Mixtures", self._tiles)
        self.play = tool_button("play", "Play the channels as a cine loop", self.toggle_cine)
        self.channel, self.slice = QSlider(Qt.Orientation.Horizontal), QSlider()
        for slider, name in ((self.channel, "Channel"), (self.slice, "Slice")):
            with_properties(slider, toolTip=name, accessibleName=name, pageStep=1)
        self.show_all = check_box("All", "Show all channels side by side")
        self.plane = ComboBox("The slice plane")
        tip = "The channels before or after corrections, such as motion or bias field"
        self.stage = ComboBox(tip, ["As loaded", "Corrected"])
        self.stage.setParent(self)  # The dock's title bar reparents it later.
        self.comparison = ComboBox("Check the alignment", ["Images", EDGES, CHECKERBOARD])
        # It is narrower than its longest item, to leave room for the slider in a small panel.
        self.comparison.setFixedWidth(self.fontMetrics().horizontalAdvance("Images") + 32)
        self.comparison.view().setMinimumWidth(self.comparison.sizeHint().width())
        self._cine = QTimer(self, interval=CINE_FRAME_MILLISECONDS)
        images = row(self.image_grid, self.slice, grow=self.image_grid)
        options = self.show_all, self.comparison, self.plane
        controls = row(self.play, self.channel, *options, margin=(2, 0, 4, 2), grow=self.channel)
        self.setLayout(column(images, controls, grow=images))

        self._cine.timeout.connect(self._next_frame)
        self.channel.valueChanged.connect(view.set_channel)
        self.slice.valueChanged.connect(view.set_slice_index)
        self.comparison.currentIndexChanged.connect(self.image_grid.refresher.request)
        self.plane.activated.connect(self._choose_plane)
        self.stage.activated.connect(lambda index: view.set_display(prepared=bool(index)))
        self.show_all.toggled.connect(lambda ticked: view.set_display(all_channels=ticked))
        self.image_grid.tools.double_clicked.connect(self._enlarge)
        view.blend_changed.connect(self.image_grid.refresher.request)
        view.channel_changed.connect(self._show_channel)
        view.slice_changed.connect(self._show_position)
        view.display_changed.connect(self._update_controls)
        # Showing a control resizes the image grids. That must wait, because while a dataset is
        # being opened, this signal arrives before the grids have dropped their old tiles.
        Refresher(self, self._update_controls, document.inputs_changed)
        document.region_editor.changed.connect(self._update_controls)
        document.data_changed.connect(self._show_data)
        self._show_data()

    def toggle_cine(self) -> None:
        self._set_playing(not self._cine.isActive())

    def _set_playing(self, playing: bool) -> None:
        if playing:
            self._cine.start()
        else:
            self._cine.stop()
        set_icon(self.play, "pause" if playing else "play")

    def _next_frame(self) -> None:
        self.channel.setValue((self.channel.value() + 1) % (self.channel.maximum() + 1))

    def _enlarge(self, tile: Tile) -> None:
        if tile.channel is None:
            self.enlargement_toggled.emit()
        else:
            self.show_all.setChecked(False)

    def _choose_plane(self) -> None:
        view, normal = self._document.view, self.plane.currentData()
        if view.three_planes != (normal == THREE_PLANES):
            view.toggle_three_planes()
        if normal != THREE_PLANES:
            view.set_normal(normal)

    def _show_data(self) -> None:
        self._set_playing(False)
        data, view = self._document.data, self._document.view
        if data is None or data.is_signal:
            return
        self.comparison.setCurrentIndex(0)
        reference = data.channel_names[data.reference_channel]
        self.comparison.setToolTip(escape_html(f"Check the alignment with {reference}"))
        self._update_controls()
        self.slice.setVisible(view.is_volume)
        self.plane.setVisible(view.is_volume)
        self.plane.clear()
        if view.is_volume:
            for normal in sorted(range(3), key=lambda axis: axis != acquired_normal(data)):
                name = view.plane(normal).name or ("Slices", "Rows", "Columns")[normal]
                self.plane.addItem(name, normal)
            self.plane.addItem("3 planes", THREE_PLANES)
        with QSignalBlocker(self.channel):
            self.channel.setRange(0, data.n_channels - 1)
            self.channel.setValue(view.channel)
        self._show_position()

    def _update_controls(self) -> None:
        document = self._document
        has_images = document.data is not None and not document.data.is_signal
        self.show_all.setChecked(document.view.display_options.all_channels)
        # Separate scans need no cine loop, and a small panel has no room for both controls.
        self.comparison.setVisible(has_scans := has_images and can_compare(document))
        self.play.setVisible(not has_scans)
        self.stage.setCurrentIndex(document.shows_corrected)
        self.stage.setVisible(has_images and document.is_corrected)
        # Region tools read the corrected data, so that is what the user must be clicking on.
        self.stage.setEnabled(document.region_editor.tool not in (PICK, TISSUE))

    def _show_channel(self) -> None:
        channel = self._document.view.channel
        self.channel.setValue(channel)
        if not self.show_all.isChecked() or channel // CHANNELS_PER_PAGE != self._page:
            self.image_grid.refresher.request()

    def _show_position(self) -> None:
        view, data = self._document.view, self._document.data
        if data and view.normal is not None:
            shown = THREE_PLANES if view.three_planes else view.normal
            self.plane.select(shown)
            with QSignalBlocker(self.slice):
                self.slice.setRange(0, data.grid[view.normal] - 1)
                self.slice.setValue(view.position[view.normal])

    def _tiles(self) -> list[Tile | None]:
        data, view = self._document.loaded_workspace.data, self._document.view
        if view.blend and (result := self._document.result):
            return [_blend_tile(view.blend, result.prepared, plane) for plane in view.planes()]
        if self.comparison.currentIndex() and can_compare(self._document):
            return alignment_tiles(self._document, self.comparison.currentText())
        if view.display_options.all_channels:
            return self._montage(data, view.plane())
        channel, key = channel_image(self._document, view.channel), f"channel/{view.channel}"
        tiles: list[Tile | None] = []
        for plane in view.planes():
            parts = [plane.name] if tiles else [data.channel_label(view.channel), channel.remark]
            if view.is_volume and not view.three_planes and plane.normal is not None:
                parts.append(f"slice {plane.level + 1} of {plane.grid[plane.normal]}")
            title = " · ".join(filter(None, parts))
            tiles.append(Tile(plane, channel.render(plane), ((title, None),), channel.bar, key))
        return tiles

    def _montage(self, data: Dataset, plane: Plane) -> list[Tile | None]:
        view = self._document.view
        self._page = view.channel // CHANNELS_PER_PAGE
        numbers = range(data.n_channels)[self._page * CHANNELS_PER_PAGE :][:CHANNELS_PER_PAGE]
        pixels = len(numbers) * math.prod(plane.shape) / max(view.zoom, 1) ** 2
        step = math.ceil(math.sqrt(pixels / MONTAGE_PIXELS))
        is_named = data.n_channels <= MAX_NAMED_CHANNELS
        tiles: list[Tile | None] = []
        for i in numbers:
            channel = channel_image(self._document, i)
            title = ((data.channel_names[i] if is_named else str(i + 1), None),)
            bar = channel.bar if is_named else None
            colours = channel.render(plane, step)
            tiles.append(Tile(plane, colours, title, bar, f"channel/{i}", channel=i))
        return tiles


def _blend_tile(blend: Blend, data: Dataset, plane: Plane) -> Tile:
    step = math.ceil(math.sqrt(data.n_channels * math.prod(plane.shape) / MAX_BLEND_VALUES))
    image = np.einsum("c,crk->rk", blend.weights.astype(np.float32), plane.read(data, step=step))
    colours, scale = render_blend(image)
    labels = (blend.title, None), ("negative", NEGATIVE_COLOUR)
    return Tile(plane, colours, labels, ColourBarSpec(scale))
