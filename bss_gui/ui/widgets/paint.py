"""Helpers that build QPainter pens, polygons and images from colour names and NumPy arrays."""

import sys
import traceback
from collections.abc import Callable
from functools import wraps

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap, QPolygonF

_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}

KEEP_ASPECT, SMOOTH = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation


def tint(colour: str, opacity: float) -> QColor:
    tinted = QColor(colour)
    tinted.setAlphaF(opacity)
    return tinted


def pen(colour: str, width: float = 1, opacity: float = 1, *, dashed: bool = False) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(tint(colour, opacity), width, style, Qt.PenCapStyle.RoundCap)


def reports_errors(paint: Callable[..., None]) -> Callable[..., None]:
    """Decorate the `paint` method of a graphics item, so that an exception in it is reported.

    An exception that escapes into Qt's drawing of a scene ends the process.
    """

    @wraps(paint)
    def guarded_paint(*arguments: object) -> None:
        try:
            paint(*arguments)
        except Exception as error:
            # The traceback must not keep a painter alive after its device has gone.
            traceback.clear_frames(error.__traceback__)
            sys.excepthook(type(error), error, error.__traceback__)

    return guarded_paint


def polygon(points: np.ndarray) -> QPolygonF:
    return QPolygonF([QPointF(*point) for point in points])


def transparent_pixmap(size: QSize, ratio: float = 1) -> QPixmap:
    pixmap = QPixmap(size * ratio)
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap


def as_image(colours: np.ndarray) -> QImage:
    """Copy values of 0 to 255, shaped (rows, columns) or (rows, columns, 3 or 4), to a QImage."""
    colours = np.ascontiguousarray(np.atleast_3d(colours), np.uint8)
    height, width, depth = colours.shape
    return QImage(colours.data, width, height, width * depth, _FORMATS[depth]).copy()


def translucent(colours: np.ndarray, opacity: np.ndarray) -> QImage:
    """Build an RGBA image from colours (rows, columns, 3) of 0 to 255 and opacities of 0 to 1."""
    rgba = np.empty((*opacity.shape, 4), np.uint8)
    rgba[..., :3], rgba[..., 3] = colours, 255 * opacity
    return as_image(rgba)


def rasterise(shape: tuple[int, int], draw: Callable[[QPainter], object]) -> np.ndarray:
    """Return a boolean mask of the pixels that `draw` paints, given a white brush and no pen."""
    rows, columns = shape
    image = QImage(columns, rows, QImage.Format.Format_Grayscale8)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(Qt.GlobalColor.white)
        draw(painter)
    return np.frombuffer(image.constBits(), np.uint8).reshape(rows, -1)[:, :columns] > 0
