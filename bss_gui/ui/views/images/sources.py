"""The Sources panel for images: sources, signal shares, measured maps, regions or the residual."""

from dataclasses import replace
from typing import cast

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QListView, QWidget

from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.image_grid import ImageGrid
from bss_gui.ui.views.images.maps import LAYER_KINDS, MapTiles, empty_message, is_mode_available
from bss_gui.ui.views.images.scale_editor import POPUP_WIDTH
from bss_gui.ui.views.images.tiles import Tile
from bss_gui.ui.widgets.controls import ComboBox, tool_button, with_properties
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import channel_labels

# In a panel narrower than this many digit widths, the buttons show only their icons.
NARROW_CHARACTERS = 55
MODE_LABELS = {  # Each entry is a label and a tooltip.
    "maps": ("Source maps", "Each source's abundance, or each tissue's membership from 0 to 1"),
    "shares": ("Shares of the signal", "How much of each pixel's signal a source explains"),
    "composite": ("Colour composite", "All sources in one image, each in its colour"),
    "measured": ("Measured maps", "Maps in physical units, such as T2 or Ktrans"),
    "regions": ("Regions and classes", "Each filled with its colour, over the anatomy"),
    "residual": ("Residual", "What the sources leave unexplained. It should look like noise"),
}
BACKDROP_LABELS = {
    "none": ("Maps only", "The whole of each map"),
    "overlay": ("Over the anatomy", "The thresholded map, in colour over a channel"),
    "outline": ("As outlines", "The outline of the thresholded map, over a channel"),
}


def _combo_box(name: str, entries: dict[str, tuple[str, str]]) -> ComboBox:
    box = ComboBox(name, {value: label for value, (label, _) in entries.items()})
    box.set_tooltips(tip for _, tip in entries.values())
    return with_properties(box, minimumWidth=70)


class SourceImages(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._maps, view = document, MapTiles(document), document.view
        self.image_grid = ImageGrid(document, "Sources", self._tiles)
        self.mode = _combo_box("What to show", MODE_LABELS)
        self.backdrop = _combo_box("How to show it", BACKDROP_LABELS)
        self.background_channel = ComboBox("The channel under the maps", min_characters=11)
        with_properties(self.background_channel, minimumWidth=70, maximumWidth=200)
        self.show_all_button = tool_button("all-maps", "Show all the maps", self._show_all, "All")
        tip = "Limits, threshold and colours"
        self.colours = tool_button("colour", tip, self._edit_scale, "Colours")
        boxes = self.mode, self.backdrop, self.background_channel
        controls = row(*boxes, None, self.show_all_button, self.colours, margin=(4, 0, 2, 2))
        controls.setStretchFactor(self.background_channel, 4)
        self.setLayout(column(self.image_grid, controls, grow=self.image_grid))
        self.setMinimumWidth(200)
        self.mode.currentIndexChanged.connect(lambda: self._choose("mode", self.mode))
        self.backdrop.currentIndexChanged.connect(lambda: self._choose("backdrop", self.backdrop))
        self.background_channel.activated.connect(view.set_channel)
        self.image_grid.tools.double_clicked.connect(self._toggle_enlarged)
        for signal in (view.preview_model_changed, document.measurements_changed):
            signal.connect(self.image_grid.refresher.request)
        view.channel_changed.connect(self._on_channel_changed)
        document.regions_changed.connect(self._on_regions_changed)
        document.data_changed.connect(self._list_channels)
        Refresher(self, self._show_controls, document.changed, view.display_changed)
        self._list_channels()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_narrow = self.width() < NARROW_CHARACTERS * self.fontMetrics().horizontalAdvance("0")
        styles = Qt.ToolButtonStyle
        style = styles.ToolButtonIconOnly if is_narrow else styles.ToolButtonTextBesideIcon
        for button in (self.show_all_button, self.colours):
            button.setToolButtonStyle(style)

    def _choose(self, name: str, box: QComboBox) -> None:
        if box.currentData() != getattr(self._document.view.display_options, name):
            self._document.view.set_display(**{name: box.currentData()})

    def _edit_scale(self) -> None:
        beside_the_maps = self.rect().bottomRight() + QPoint(POPUP_WIDTH // 2, 0)
        self.image_grid.edit_scale(global_position=self.mapToGlobal(beside_the_maps))

    def _show_all(self) -> None:
        self._document.view.set_display(enlarged=None)

    def _toggle_enlarged(self, tile: Tile) -> None:
        view = self._document.view
        is_enlarged = tile.layer == view.display_options.enlarged
        view.set_display(enlarged=None if is_enlarged else tile.layer or None)

    def _list_channels(self) -> None:
        data = self._document.data
        labels = channel_labels(data) if data and not data.is_signal else []
        self.background_channel.set_entries(labels, self._document.view.channel)

    @property
    def _shows_anatomy(self) -> bool:
        options = self._document.view.display_options
        has_backdrop = options.mode in LAYER_KINDS and options.backdrop != "none"
        return options.mode == "regions" or has_backdrop

    def _show_controls(self) -> None:
        workspace, options = self._document.workspace, self._document.view.display_options
        if workspace is None:
            return
        if not is_mode_available(workspace, options.mode):
            self._document.view.set_display(mode="maps")
            return
        entries = cast(QStandardItemModel, self.mode.model())
        popup = cast(QListView, self.mode.view())
        for index, mode in enumerate(MODE_LABELS):
            entries.item(index).setEnabled(is_mode_available(workspace, mode))
            popup.setRowHidden(index, not is_mode_available(workspace, mode))
        self.mode.select(options.mode)
        self.backdrop.select(options.backdrop)
        has_maps = not empty_message(workspace, options.mode)
        has_any_maps = any(not empty_message(workspace, mode) for mode in MODE_LABELS)
        self.mode.setVisible(has_any_maps or options.mode != "maps")
        self.backdrop.setVisible(has_maps and options.mode in LAYER_KINDS)
        self.background_channel.setVisible(has_maps and self._shows_anatomy)
        self.colours.setVisible(has_maps and options.mode != "regions")
        keys = [layer.key for layer in self._maps.layers()] if options.enlarged else []
        self.show_all_button.setVisible(options.enlarged in keys and len(keys) > 1)

    def _on_channel_changed(self) -> None:
        self.background_channel.setCurrentIndex(self._document.view.channel)
        if self._shows_anatomy:
            self.image_grid.refresher.request()

    def _on_regions_changed(self) -> None:
        if self._document.view.display_options.mode == "regions":
            self.image_grid.refresher.request()

    def _tiles(self) -> list[Tile | None]:
        workspace, view = self._document.loaded_workspace, self._document.view
        self.image_grid.placeholder = empty_message(workspace, view.display_options.mode)
        if self.image_grid.placeholder:
            return []
        first, *other_planes = (self._maps.tiles_on(plane) for plane in view.planes())
        self.image_grid.columns = (len(first),) if other_planes and len(first) > 1 else ()
        # Only the first plane's tiles have the layers' names. The others have their plane's name.
        other_tiles = (
            replace(tile, labels=((tile.plane.name, None),), description="")
            for tiles in other_planes
            for tile in tiles
        )
        return [*first, *other_tiles]
