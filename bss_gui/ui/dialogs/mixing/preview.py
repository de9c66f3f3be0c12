"""Thumbnails of pictures and waveforms, and the preview of the mixtures that is made from them."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.rendering import display_limits, normalise_to_limits
from bss_gui.ui.widgets.paint import as_image, transparent_pixmap
from bss_gui.ui.widgets.theme import theme_of

MAX_SHOWN = 6
GAP = 6
MAX_THUMBNAIL_PIXELS = 512  # A larger picture is subsampled to about this side before scaling.


class MixturesPreview(QWidget):
    """The first mixtures: pictures in a grid, or waveforms one above the other."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the mixtures")
        self.setMinimumSize(380, 340)
        self._channels: np.ndarray = np.empty((0, 0))

    def show_data(self, data: Dataset | None) -> None:
        self._channels = data.read(slice(MAX_SHOWN)) if data else np.empty((0, 0))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (count := len(self._channels)):
            return
        columns = 1 if self._channels.ndim == 2 else math.ceil(math.sqrt(count))
        width, height = self.width() // columns, self.height() // math.ceil(count / columns)
        if self._channels.ndim == 3:
            height = min(height, width * self._channels.shape[1] // self._channels.shape[2] + GAP)
        with QPainter(self) as painter:
            for index, values in enumerate(self._channels):
                row, column = divmod(index, columns)
                cell = QRect(column * width, row * height, width - GAP, height - GAP)
                _draw(painter, cell, values, theme_of(self).accent)


def thumbnail(values: np.ndarray, size: QSize, parent: QWidget) -> QIcon:
    """An icon of a picture (rows, columns) or a waveform (samples,)."""
    pixmap = transparent_pixmap(size, parent.devicePixelRatioF())
    with QPainter(pixmap) as painter:
        _draw(painter, QRect(0, 0, size.width(), size.height()), values, theme_of(parent).accent)
    return QIcon(pixmap)


def _draw(painter: QPainter, cell: QRect, values: np.ndarray, colour: str) -> None:
    if values.ndim == 2:
        _draw_picture(painter, cell, np.nan_to_num(values))
    else:
        _draw_waveform(painter, cell, np.nan_to_num(values), colour)


def _draw_picture(painter: QPainter, cell: QRect, values: np.ndarray) -> None:
    step = math.ceil(max(values.shape) / MAX_THUMBNAIL_PIXELS)
    values, ratio = values[::step, ::step], painter.device().devicePixelRatioF()
    image = as_image(255 * normalise_to_limits(values, display_limits(values))).scaled(
        cell.size() * ratio,
        Qt.AspectRatioMode.KeepAspectRatio,
        Qt.TransformationMode.SmoothTransformation,
    )
    image.setDevicePixelRatio(ratio)
    painter.drawImage(cell.topLeft(), image)


def _draw_waveform(painter: QPainter, cell: QRect, values: np.ndarray, colour: str) -> None:
    """Draw the range of the samples that fall in each column of pixels."""
    starts = np.arange(cell.width()) * len(values) // cell.width()
    extremes = np.array([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)])
    heights = (extremes - extremes.min()) / (np.ptp(extremes) or 1)
    lows, highs = (cell.bottom() - heights * (cell.height() - 1)).tolist()
    columns = range(cell.left(), cell.left() + cell.width())
    painter.setPen(QColor(colour))
    painter.drawLines(
        [QLineF(x, low, x, high) for x, low, high in zip(columns, lows, highs, strict=True)]
    )
