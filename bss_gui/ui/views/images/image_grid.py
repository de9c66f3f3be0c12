"""A grid of images that share the document's zoom, cursor and overlays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QCursor,
    QFont,
    QFontMetrics,
    QKeyEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import QGraphicsRectItem, QMenu

from bss_gui.core.planes import Plane
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import COUNTER_EXAMPLE_COLOUR, TISSUE
from bss_gui.ui.views.images.captions import BAR_HEIGHT, FONT_SCALE, ColourBar, Title, wrap_labels
from bss_gui.ui.views.images.overlays import Overlays, label_image, overlays_for
from bss_gui.ui.views.images.scale_editor import ScaleEditor
from bss_gui.ui.views.images.slice_box import SliceViewBox
from bss_gui.ui.views.images.tiles import GAP, Cell, ColourBarSpec, Tile, arrange
from bss_gui.ui.views.images.tools import ImageTools
from bss_gui.ui.widgets.paint import pen
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import scaled_font

MAX_TITLED_TILES = 32  # A grid with more tiles has no room for titles or colour bars.
MAX_DESCRIPTION_LINES = 4
# Descriptions get more than two lines only while the images keep this fraction of their width.
MIN_WIDTH_FRACTION = 0.9
MIN_DESCRIPTION_WIDTH = 110  # Narrower tiles show their description only as a tooltip.
MIN_OVERLAY_WIDTH = 56  # Narrower images get no outlines or crosshair, which would obscure them.
# Further view boxes are built in later passes of the event loop, to keep the window responsive.
MAX_BOXES_PER_PASS = 12
TOOL_CURSORS = {"cursor": Qt.CursorShape.ArrowCursor, "contrast": Qt.CursorShape.SizeAllCursor}


@dataclass(frozen=True, eq=False)
class _Slot:
    """The reusable graphics items of one grid cell."""

    box: SliceViewBox
    title: Title
    bar: ColourBar


class ImageGrid(Figure):
    """Displays the tiles that `make_tiles` returns. A None among them leaves its cell empty.

    Connect any other signal that changes the tiles to `refresher.request`. The view boxes of all
    grids are linked through the zoom and centre in `ViewState`, because pyqtgraph's own links align
    views by screen position, which suits neither a grid nor three planes.
    """

    def __init__(
        self, document: Document, name: str, make_tiles: Callable[[], list[Tile | None]]
    ) -> None:
        self.tiles: list[Tile | None] = []
        self.boxes: list[SliceViewBox] = []  # The view boxes that are in use.
        self.columns: Sequence[int] = ()  # The allowed numbers of columns. Empty allows any.
        self.placeholder = ""
        self._document, self._make_tiles = document, make_tiles
        self._slots: list[_Slot] = []
        self._overlays: dict[Plane, Overlays] = {}
        super().__init__(name)
        self.setMinimumSize(150, 80)
        self.tools = ImageTools(document, self)
        self._current_frame = QGraphicsRectItem(self.ci)  # It marks a montage's current channel.
        self._current_frame.hide()
        view = document.view
        changes = document.run_changed, view.display_changed, view.slice_changed
        self.refresher = Refresher(self, self._rebuild, *changes, document.inputs_changed)
        self._deferred_arrange = Refresher(self, self._arrange)
        overlay_changes = document.regions_changed, view.selection_changed, view.highlights_changed
        result_changes = document.measurements_changed, document.run_changed, view.options_changed
        Refresher(self, self._update_overlays, *overlay_changes, *result_changes)
        document.opening.connect(self._clear)
        document.region_editor.changed.connect(self._show_tool)
        document.region_editor.stroke_changed.connect(self._show_stroke)
        view.zoom_changed.connect(self._arrange)
        view.cursor_changed.connect(self._show_cursors)
        view.channel_changed.connect(self._show_cursors)
        self.theme_changed.connect(self._arrange)
        self.menu_opening.connect(self._fill_menu)
        self.tools.menu_requested.connect(self.show_menu)

    def edit_scale(
        self, selected_bar: ColourBarSpec | None = None, global_position: QPoint | None = None
    ) -> None:
        """Open the colour scale editor for the displayed layers, with `selected_bar` selected."""
        all_bars = (bar for tile in self.tiles if tile for bar in (tile.bar, *tile.composite_bars))
        bars = {bar.key: bar for bar in all_bars if bar and bar.key}
        if bars and self.isVisible():
            editor = ScaleEditor(self._document, list(bars.values()), selected_bar, self)
            editor.popup(global_position or QCursor.pos())

    def draw(self, painter: QPainter) -> None:
        """Render for export, without the crosshairs and the other screen-only items."""
        items = [item for box in self.boxes for item in box.screen_only_items]
        shown = [item for item in (self._current_frame, *items) if item.isVisible()]
        for item in shown:
            item.hide()
        super().draw(painter)
        for item in shown:
            item.show()

    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        if not self.tiles:
            painter.setPen(QColor(self.theme.muted))
            painter.setFont(self.font())
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect().adjusted(24, 0, -24, 0), flags, self.placeholder)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.tiles:
            self._arrange()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_used = bool(self.boxes) and self.tools.press_key(event, self.boxes[0].tile.layer)
        event.setAccepted(is_used)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        # On an image, the right button drags the contrast, so the menu opens on release instead.
        is_on_image = any(box.frame.contains(event.pos()) for box in self.boxes)
        if not (is_on_image and event.reason() == QContextMenuEvent.Reason.Mouse):
            super().contextMenuEvent(event)

    def _fill_menu(self, menu: QMenu) -> None:
        view = self._document.view
        menu.addAction("Fit to the subject", lambda: view.set_zoom(1))
        menu.addAction("Show the whole image", view.show_whole_image)
        menu.addAction("Limits and colours…", self.edit_scale)
        menu.addAction("Reset contrast", self._document.colour_scales.reset)

    def _clear(self) -> None:
        """Drop the tiles now, since they must not be painted once another dataset is open."""
        self.tiles = []
        self._update_overlays()

    def _rebuild(self) -> None:
        data = self._document.data
        self.tiles = self._make_tiles() if data and not data.is_signal else []
        planes = {tile.plane for tile in self.tiles if tile}
        if self.tools.drawing and self.tools.drawing.plane not in planes:
            self.tools.cancel_drawing()
        self._overlays = {plane: self._overlays[plane] for plane in planes & self._overlays.keys()}
        self._arrange()

    def _update_overlays(self) -> None:
        self._overlays.clear()
        self._arrange()

    def _arrange(self) -> None:
        view, theme, font = self._document.view, self.theme, self.font()
        tiles = [tile for tile in self.tiles if tile]
        # A line height of 0 hides all titles, descriptions and colour bars.
        line_height = self.fontMetrics().height() + 2 if len(self.tiles) <= MAX_TITLED_TILES else 0
        legend_labels = tiles[0].labels if len(self.tiles) == len(tiles) == 1 else ()
        small_font = scaled_font(font, FONT_SCALE)
        small_line_height = QFontMetrics(small_font).height() if line_height else 0
        title_lines = wrap_labels(legend_labels, self.width() - GAP, self.fontMetrics())
        title_height = line_height * len(title_lines)
        has_bars = line_height and any(tile.bar for tile in tiles)
        bar_height = small_line_height + BAR_HEIGHT if has_bars else 0
        cells, description_height = self._layout_cells(title_height, bar_height), 0
        if line_height and cells and cells[0].title.width() >= MIN_DESCRIPTION_WIDTH:
            # Every tile reserves the same height for its description, so that the images line up.
            min_width = MIN_WIDTH_FRACTION * cells[0].frame.width()
            for lines in range(1, _description_lines(tiles, cells[0].title, small_font) + 1):
                height = lines * (small_line_height + 1)
                candidate = self._layout_cells(title_height + height, bar_height)
                if lines <= 2 or candidate[0].frame.width() >= min_width:
                    cells, description_height = candidate, height
        self._build_slots(len(tiles))
        for slot, tile, cell in zip(self._slots, tiles, cells, strict=False):
            slot.box.show_tile(tile, cell, view.centre)
            is_large = cell.frame.width() >= MIN_OVERLAY_WIDTH
            overlays = self._overlays_on(tile.plane) if is_large else Overlays()
            plane_to_screen = slot.box.childGroup.transform()
            slot.box.overlays.set_overlays(tile, overlays, plane_to_screen, small_font)
            slot.title.show_tile(tile, cell.title, theme, font, description_height)
            slot.bar.show_bar(tile.bar, cell.bar, theme, font)
        for slot in self._slots[len(tiles) : len(self.boxes)]:
            slot.box.release()
            slot.title.show_tile(None, QRectF(), theme, font, 0)
            slot.bar.show_bar(None, QRectF(), theme, font)
        if not (tiles and self.boxes):
            # The placeholder text is not an item, so the scene does not repaint it.
            self.viewport().update()
        self.boxes = [slot.box for slot in self._slots[: len(tiles)]]
        # Magnified pixels stay sharp, but reducing an image without smoothing would drop pixels.
        needs_smoothing = any(min(cell.magnification) < 1.5 for cell in cells)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, needs_smoothing)
        self._show_cursors()
        self._show_stroke()

    def _layout_cells(self, title_height: int, bar_height: int) -> list[Cell]:
        view = self._document.view
        return arrange(
            [tile.plane if tile else None for tile in self.tiles],
            QRectF(self.rect()),
            subject_box=view.box,
            zoom=view.zoom,
            title_height=title_height,
            bar_height=bar_height,
            columns=self.columns,
        )

    def _build_slots(self, count: int) -> None:
        for _ in range(min(count - len(self._slots), MAX_BOXES_PER_PASS)):
            bar = ColourBar(self.tools.drag_contrast, self.edit_scale)
            slot = _Slot(SliceViewBox(self.ci), Title(), bar)
            slot.title.setParentItem(self.ci)
            slot.bar.setParentItem(self.ci)
            self.tools.attach(slot.box)
            self._slots.append(slot)
        if len(self._slots) < count:
            self._deferred_arrange.request()

    def _overlays_on(self, plane: Plane) -> Overlays:
        if plane not in self._overlays:
            self._overlays[plane] = overlays_for(self._document, plane)
        return self._overlays[plane]

    def _show_tool(self) -> None:
        tool = self._document.region_editor.tool
        self.viewport().setCursor(TOOL_CURSORS.get(tool, Qt.CursorShape.CrossCursor))

    def _show_cursors(self) -> None:
        view, current_box = self._document.view, None
        for box in self.boxes:
            plane = box.tile.plane
            shown = view.options["crosshair"] and box.frame.width() >= MIN_OVERLAY_WIDTH
            hover_is_on_slice = view.hover and (
                plane.normal is None or view.hover[plane.normal] == plane.level
            )
            box.place_cursor(box.crosshair, view.position if shown else None)
            box.place_cursor(box.pointer, view.hover if shown and hover_is_on_slice else None)
            current_box = box if box.tile.channel == view.channel else current_box
        self._current_frame.setVisible(current_box is not None)
        if current_box is not None:
            self._current_frame.setPen(pen(self.theme.accent, 2))
            self._current_frame.setRect(current_box.frame.adjusted(-1, -1, 1, 1))

    def _show_stroke(self) -> None:
        stroke = self._document.region_editor.stroke
        image, corner = None, QPointF()
        if stroke and self.boxes and stroke.pixels.any():
            # Cropping the image to the stroke's bounding box limits the area that is repainted.
            rows, columns = (np.flatnonzero(stroke.pixels.any(axis)) for axis in (1, 0))
            covered = stroke.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            editor = self._document.region_editor
            erase_colour = COUNTER_EXAMPLE_COLOUR if editor.tool == TISSUE else "#000000"
            colour = erase_colour if stroke.erases else editor.colour
            image, corner = label_image(covered, (colour,), 0.5), QPointF(columns[0], rows[0])
        for box in self.boxes:
            box.show_stroke(image if stroke and stroke.plane == box.tile.plane else None, corner)


def _description_lines(tiles: Sequence[Tile], title: QRectF, font: QFont) -> int:
    """The number of lines that the longest description needs at the width of a title."""
    metrics, area, wrap = QFontMetrics(font), title.toRect(), Qt.TextFlag.TextWordWrap
    texts = [tile.description for tile in tiles if tile.description]
    height = max((metrics.boundingRect(area, wrap, text).height() for text in texts), default=0)
    return min(round(height / metrics.height()), MAX_DESCRIPTION_LINES)
