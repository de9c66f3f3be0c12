"""Small pictures of images and waveforms, for lists and previews."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF
from PySide6.QtGui import QColor, QPainter, QPixmap
from PySide6.QtWidgets import QWidget

from bss_gui.core.rendering import display_limits, normalise_to_limits
from bss_gui.ui.widgets.paint import KEEP_ASPECT, SMOOTH, as_image, polygon, transparent_pixmap
from bss_gui.ui.widgets.theme import theme_of

MAX_IMAGE_SIDE = 512  # A larger image is subsampled to about this many pixels before scaling.


def thumbnail(
    values: np.ndarray, size: QSize, widget: QWidget, pixel_size: Sequence[float] = (1, 1)
) -> QPixmap:
    """Draw an image (rows, columns) in grey, or a waveform (samples,) in the widget's theme."""
    pixmap = transparent_pixmap(size, widget.devicePixelRatioF())
    with QPainter(pixmap) as painter:
        if values.ndim == 2:
            _draw_image(painter, size, np.nan_to_num(values), pixel_size)
        else:
            _draw_waveform(painter, size, np.nan_to_num(values), theme_of(widget).accent)
    return pixmap


def _draw_image(
    painter: QPainter, size: QSize, values: np.ndarray, pixel_size: Sequence[float]
) -> None:
    height, width = np.multiply(values.shape, pixel_size)
    target = QRectF(QPointF(), QSizeF(width, height).scaled(size, KEEP_ASPECT))
    target.moveCenter(QPointF(size.width(), size.height()) / 2)
    step = math.ceil(max(values.shape) / MAX_IMAGE_SIDE)
    values = values[::step, ::step]
    image = as_image(255 * normalise_to_limits(values, display_limits(values)))
    # Scaling the image averages its pixels, whereas the painter would only sample them.
    device_size = (target.size() * painter.device().devicePixelRatioF()).toSize()
    painter.drawImage(target, image.scaled(device_size, mode=SMOOTH))


def _draw_waveform(painter: QPainter, size: QSize, values: np.ndarray, colour: str) -> None:
    """Draw the range of the samples that fall in each column of pixels."""
    columns = np.arange(size.width())
    starts = columns * len(values) // size.width()
    extremes = np.ravel([f.reduceat(values, starts) for f in (np.minimum, np.maximum)], "F")
    heights = (extremes.max() - extremes) / (np.ptp(extremes) or 1) * (size.height() - 1)
    painter.setPen(QColor(colour))
    painter.drawPolyline(polygon(np.column_stack([columns.repeat(2), heights])))
