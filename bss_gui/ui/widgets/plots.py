"""The base class of all plots and image views, with theme colours and a menu for image export."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QRectF, Signal
from PySide6.QtGui import QContextMenuEvent, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QFrame, QGraphicsView, QMenu

from bss_gui.ui.widgets.controls import popup_menu
from bss_gui.ui.widgets.image_export import add_image_actions
from bss_gui.ui.widgets.plot_items import Axis, CompactAxis
from bss_gui.ui.widgets.text import escape_html, smaller_font
from bss_gui.ui.widgets.theme import Theme, theme_of

# Qt already merges mouse moves, and pyqtgraph's own rate limit would drop the end of a stroke.
pg.setConfigOptions(imageAxisOrder="row-major", mouseRateLimit=0)


class Figure(pg.GraphicsLayoutWidget):
    """A pyqtgraph canvas. Subclasses use the colours of `theme` and redraw on `theme_changed`."""

    theme_changed = Signal()
    menu_opening = Signal(QMenu)  # Lets receivers add entries above the image export actions.

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.ci.setContentsMargins(4, 4, 8, 2)
        self.setBackground(self.theme.background)

    @property
    def theme(self) -> Theme:
        return theme_of(self)

    @property
    def small_font(self) -> QFont:
        return smaller_font(self.font())

    def add_plot(self, row: int = 0, column: int = 0, bottom: Axis | None = None) -> pg.PlotItem:
        """Add a plot with small labels that cannot be panned or zoomed.

        `bottom` replaces the horizontal axis, which has room for two lines of text.
        """
        axes = {"left": CompactAxis("left"), "bottom": bottom or Axis("bottom")}
        plot, font = self.addPlot(row, column, enableMenu=False, axisItems=axes), self.small_font
        plot.hideButtons()
        plot.setMouseEnabled(False, False)
        for axis in axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickFont=font, tickLength=-3, maxTickLevel=1, hideOverlappingLabels=False)
            axis.label.setFont(font)
        axes["bottom"].setHeight(2 * QFontMetrics(font).height() + 4)
        self._style_axes(self.theme.line)
        return plot

    def draw(self, painter: QPainter) -> None:
        """Render for export. Axis pens are widened, since their width is in device pixels."""
        self._style_axes(self.theme.muted, width=0.8 * painter.deviceTransform().m11())
        QGraphicsView.render(self, painter, QRectF(self.rect()), self.rect())
        self._style_axes(self.theme.line)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        # pyqtgraph's central layout, `ci`, does not exist until the base class is initialised.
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


def label_axes(plot: pg.PlotItem, x: str = "", y: str = "") -> None:
    for side, text in (("bottom", x), ("left", y)):
        # Setting a label lays the plot out again, which is too slow to do for every frame.
        if (axis := plot.getAxis(side)).labelText != (label := escape_html(text) if text else ""):
            axis.setLabel(label)
