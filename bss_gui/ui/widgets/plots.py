"""The base class of all plots and image views, with theme colours and a menu for image export."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QRectF, Signal
from PySide6.QtGui import QContextMenuEvent, QPainter
from PySide6.QtWidgets import QFrame, QGraphicsView, QMenu, QWidget

from bss_gui.ui.widgets.controls import popup_menu
from bss_gui.ui.widgets.image_export import add_image_actions
from bss_gui.ui.widgets.text import escape_html
from bss_gui.ui.widgets.theme import Theme, theme_of

# Qt already merges mouse moves, and pyqtgraph's own rate limit would drop the end of a stroke.
pg.setConfigOptions(imageAxisOrder="row-major", mouseRateLimit=0)


class Figure(pg.GraphicsLayoutWidget):
    """A pyqtgraph canvas. Subclasses use the colours of `theme` and redraw on `theme_changed`."""

    theme_changed = Signal()
    menu_opening = Signal(QMenu)  # Lets receivers add entries above the image export actions.

    def __init__(self, name: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.ci.setContentsMargins(4, 4, 8, 2)
        self.setBackground(self.theme.background)

    @property
    def theme(self) -> Theme:
        return theme_of(self)

    def add_plot(
        self, row: int = 0, column: int = 0, *, x: str = "", y: str = "", **options: object
    ) -> pg.PlotItem:
        """Add a plot with axis labels. `options`, such as `viewBox`, are passed to `PlotItem`."""
        plot = self.addPlot(row, column, enableMenu=False, **options)
        plot.hideButtons()
        for side, text in (("bottom", x), ("left", y)):
            plot.getAxis(side).enableAutoSIPrefix(False)
            if text:
                plot.setLabel(side, escape_html(text))
        self._style_axes(self.theme.line)
        return plot

    def draw(self, painter: QPainter) -> None:
        """Render for export. Axis pens are widened, since their width is in device pixels."""
        self._style_axes(self.theme.muted, 0.8 * painter.deviceTransform().m11())
        QGraphicsView.render(self, painter, QRectF(self.rect()), self.rect())
        self._style_axes(self.theme.line)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and getattr(self, "ci", None) is not None:
            self.setBackground(self.theme.background)
            self._style_axes(self.theme.line)
            self.theme_changed.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.show_menu(event.globalPos())

    def show_menu(self, global_position: QPoint) -> None:
        menu = popup_menu(self)
        self.menu_opening.emit(menu)
        menu.addSeparator()
        add_image_actions(menu, self)
        menu.popup(global_position)

    def _style_axes(self, colour: str, width: float = 1) -> None:
        for plot in (item for item in self.ci.items if isinstance(item, pg.PlotItem)):
            for side in ("left", "bottom", "right", "top"):
                plot.getAxis(side).setPen(colour, width=width)
                plot.getAxis(side).setTextPen(self.theme.muted)
