"""A widget of image tiles that share the document's zoom, cursor and outlines."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPixmap, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QWidget

from bss_gui.core.planes import Plane
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.pen import BRUSHES
from bss_gui.ui.views.images import painting
from bss_gui.ui.views.images.gestures import DrawPolygon, brush_size
from bss_gui.ui.views.images.handling import Handling
from bss_gui.ui.views.images.overlays import Overlay, overlay_of, stroke_wash, whole
from bss_gui.ui.views.images.tiles import Place, Tile, arrange
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import scaled_font
from bss_gui.ui.widgets.theme import theme_of

DETAILED_TILES = 32  # With more, there is no room for titles, bars or outlines.
OUTLINED_WIDTH = 56  # Outlines and dots would hide a narrower image.


class Sheet(QWidget):
    """Shows what `make_tiles` returns. Connect what else changes them to `refresher.request`."""

    def __init__(
        self, document: Document, name: str, make_tiles: Callable[[], list[Tile | None]]
    ) -> None:
        super().__init__()
        self.document, self._make_tiles = document, make_tiles
        self.columns: int | None = None
        self.placeholder = ""
        self.tiles: list[Tile | None] = []
        self.places: list[Place] = []
        self._overlays: dict[Plane, Overlay] = {}
        self._picture: QPixmap | None = None
        self.setAccessibleName(name)
        self.setMinimumSize(160, 120)
        self.handling = Handling(self)
        view = document.view
        self.refresher = Refresher(
            self,
            self._rebuild,
            document.run_changed,
            document.contrast.changed,
            view.slice_changed,
        )
        document.data_changed.connect(self._clear)
        view.zoom_changed.connect(self._arrange)
        for signal in (document.regions_changed, view.selection_changed, view.options_changed):
            signal.connect(self._forget_overlays)
        for signal in (view.cursor_changed, document.pen.stroke_changed):
            signal.connect(self.update)

    def place_at(self, point: QPointF) -> Place | None:
        return next((place for place in self.places if place.cell.contains(point)), None)

    def draw(self, painter: QPainter) -> None:
        """Everything that belongs in a saved picture."""
        theme, font = theme_of(self), self.font()
        painter.fillRect(self.rect(), QColor(theme.paper))
        painter.setFont(font)
        if not self.places:
            painter.setPen(QColor(theme.faint))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect().adjusted(24, 0, -24, 0), flags, self.placeholder)
        for place in self.places:
            roomy = self._detailed and place.frame.width() >= OUTLINED_WIDTH
            overlay = self._overlay(place.tile.plane) if roomy else None
            painting.paint_image(painter, place, overlay)
            if self._detailed:
                painting.paint_title(painter, place, theme)
        painter.setFont(scaled_font(font, 0.85))
        for place in self.places if self._detailed else ():
            painting.paint_marks(painter, place)
            if place.tile.bar:
                area = painting.bar_area(place, self.fontMetrics().height())
                painting.paint_bar(painter, area, place.tile.bar, theme)

    def paintEvent(self, event: QPaintEvent) -> None:
        ratio = self.devicePixelRatioF()
        # Hovering and brushing redraw only what lies over this picture.
        if self._picture is None or self._picture.devicePixelRatio() != ratio:
            self._picture = QPixmap(self.size() * ratio)
            self._picture.setDevicePixelRatio(ratio)
            with QPainter(self._picture) as painter:
                self.draw(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            self._paint_cursors(painter)
            self._paint_stroke(painter)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._picture = None

    @property
    def _detailed(self) -> bool:
        return len(self.tiles) <= DETAILED_TILES

    def _paint_cursors(self, painter: QPainter) -> None:
        view = self.document.view
        for place in self.places:
            if place.tile.channel == view.channel:
                painter.setPen(QColor(theme_of(self).accent))
                painter.drawRect(place.frame.adjusted(-2, -2, 1, 1))
            if place.frame.width() < OUTLINED_WIDTH or not view.options["crosshair"]:
                continue
            painting.paint_crosshair(painter, place, place.to_sheet(view.position), "#7dffb0")
            normal = place.tile.plane.normal
            if view.hover and (normal is None or view.hover[normal] == place.tile.plane.level):
                painting.paint_crosshair(painter, place, place.to_sheet(view.hover), "#ffffff")

    def _paint_stroke(self, painter: QPainter) -> None:
        pen, gesture, mouse = self.document.pen, self.handling.gesture, self.handling.mouse
        if pen.stroke:
            image = stroke_wash(pen.stroke, pen.colour)
            for place in (p for p in self.places if p.tile.plane == pen.stroke.plane):
                painter.setClipRect(place.frame)
                painter.drawImage(place.transform.mapRect(whole(place.tile.plane)), image)
            painter.setClipping(False)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(pen.colour))
        if isinstance(gesture, DrawPolygon):
            painter.drawPolyline(QPolygonF([*gesture.points, gesture.loose_end]))
            painter.drawEllipse(gesture.start, 4, 4)
        elif pen.tool in BRUSHES and mouse is not None and (under := self.place_at(mouse)):
            radius = brush_size(under, pen.width) / 2
            painter.drawEllipse(mouse, radius, radius)

    def _overlay(self, plane: Plane) -> Overlay:
        if plane not in self._overlays:
            self._overlays[plane] = overlay_of(self.document, plane)
        return self._overlays[plane]

    def _clear(self) -> None:
        """Tiles of other data must not be painted, not even once."""
        self.tiles = []
        self._arrange()

    def _rebuild(self) -> None:
        data = self.document.data
        self.tiles = self._make_tiles() if data and not data.is_signal else []
        self._overlays.clear()
        self._arrange()

    def _arrange(self) -> None:
        line = self.fontMetrics().height() + 2 if self._detailed else 0
        self.places = arrange(
            self.tiles,
            QRectF(self.rect()),
            above=line,
            below=line if any(tile and tile.bar for tile in self.tiles) else 0,
            columns=self.columns,
            zoom=self.document.view.zoom,
            centre=self.document.view.centre,
        )
        self.handling.follow_layout()
        self._picture = None
        self.update()

    def _forget_overlays(self) -> None:
        self._overlays.clear()
        self._picture = None
        self.update()
