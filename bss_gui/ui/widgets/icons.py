"""SVG icons recoloured for the current theme, and colour swatches."""

from functools import cache

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from bss_gui.core.resources import resource_folder
from bss_gui.ui.widgets.paint import transparent_pixmap

SIZE = QSize(128, 128)  # Icons are rendered at this size, and Qt scales them down.


@cache
def icon(name: str, colour: str = "") -> QIcon:
    svg = (resource_folder("resources") / "icons" / f"{name}.svg").read_bytes()
    renderer, result = QSvgRenderer(svg.replace(b"currentColor", colour.encode())), QIcon()
    for mode, opacity in ((QIcon.Mode.Normal, 1), (QIcon.Mode.Disabled, 0.3)):
        pixmap = transparent_pixmap(SIZE)
        with QPainter(pixmap) as painter:
            painter.setOpacity(opacity)
            renderer.render(painter)
        result.addPixmap(pixmap, mode)
    return result


@cache
def swatch(colour: str) -> QIcon:
    pixmap = transparent_pixmap(SIZE)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(16, 16, 96, 96, 24, 24)
    return untinted_icon(pixmap)


def untinted_icon(pixmap: QPixmap) -> QIcon:
    """Return an icon that keeps its colours in a selected item, where Qt would tint it."""
    result = QIcon(pixmap)
    result.addPixmap(pixmap, QIcon.Mode.Selected)
    return result


def set_icon(owner: QAction | QAbstractButton, name: str) -> None:
    owner.setProperty("icon_name", name)
    owner.setIcon(icon(name, QApplication.palette().text().color().name()))


def recolour_icons(window: QWidget) -> None:
    for owner in window.findChildren(QObject):
        if isinstance(owner, QAction | QAbstractButton) and (name := owner.property("icon_name")):
            set_icon(owner, name)
