"""Line icons in the theme's colours, and colour swatches."""

from functools import cache

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from bss_gui.core.resources import shipped

PIXELS = 64


def _blank() -> QPixmap:
    pixmap = QPixmap(PIXELS, PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap


@cache
def icon(name: str, ink: str = "") -> QIcon:
    drawing = (shipped("resources") / "icons" / f"{name}.svg").read_bytes()
    pixmap = _blank()
    with QPainter(pixmap) as painter:
        QSvgRenderer(drawing.replace(b"currentColor", ink.encode())).render(painter)
    return QIcon(pixmap)


@cache
def swatch(colour: str) -> QIcon:
    pixmap = _blank()
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(8, 8, 48, 48, 12, 12)
    drawn = QIcon(pixmap)
    drawn.addPixmap(pixmap, QIcon.Mode.Selected)  # Selection would tint it.
    return drawn


def set_icon(owner: QAction | QAbstractButton, name: str) -> None:
    owner.setProperty("icon_name", name)
    owner.setIcon(icon(name, QApplication.palette().text().color().name()))


def recolour_icons(window: QWidget) -> None:
    for owner in window.findChildren(QObject):
        if isinstance(owner, QAction | QAbstractButton) and (name := owner.property("icon_name")):
            set_icon(owner, name)
