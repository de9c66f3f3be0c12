"""The graphics items for the title above an image and the colour bar below it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QGraphicsRectItem

from bss_gui.core.formatting import format_number, strip_common_words
from bss_gui.core.rendering import scaled
from bss_gui.ui.views.images.tiles import ColourBarSpec, Labels
from bss_gui.ui.widgets.paint import as_image
from bss_gui.ui.widgets.text import scaled_font, with_unit
from bss_gui.ui.widgets.theme import THEMES, Theme

Align = Qt.AlignmentFlag
SWATCH_SIZE = 9
LABEL_GAP = 10
STRIP_HEIGHT = 7
MIN_STRIP_WIDTH = 12
MAX_LINES = 4


def wrap_labels(labels: Labels, width: float, metrics: QFontMetrics) -> list[Labels]:
    """Wrap the labels onto at most `MAX_LINES` lines of the given width."""
    lines: list[Labels] = [()]
    used = 0
    for label in labels:
        needed = metrics.horizontalAdvance(label[0]) + SWATCH_SIZE + 5 + LABEL_GAP
        if lines[-1] and used + needed > width and len(lines) < MAX_LINES:
            lines.append(())
            used = 0
        lines[-1] += (label,)
        used += needed
    return lines


class Caption(QGraphicsRectItem):
    """The base of titles and colour bars. It repaints only when its content or geometry changes."""

    def __init__(self) -> None:
        super().__init__()
        self.setPen(Qt.PenStyle.NoPen)
        self.theme, self.font = THEMES["light"], QFont()
        self._state: object = None

    def _show(self, area: QRectF, theme: Theme, font: QFont, content: object) -> None:
        if (state := (area, theme, font, content)) != self._state:
            self._state, self.theme, self.font = state, theme, font
            self.setRect(area)
            self.setVisible(bool(content) and area.height() > 0)
            self.update()


class Title(Caption):
    """A centred line of labels, each with an optional colour swatch."""

    labels: Labels = ()

    def show_labels(self, labels: Labels, area: QRectF, theme: Theme, font: QFont) -> None:
        self.labels = labels
        self._show(area, theme, font, labels)

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self.font)
        area, metrics = self.rect(), painter.fontMetrics()
        painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
        is_multiline = area.height() >= 2 * metrics.height()
        lines = wrap_labels(self.labels, area.width(), metrics) if is_multiline else [self.labels]
        area.setHeight(area.height() / len(lines))
        for number, labels in enumerate(lines):
            self._paint_line(painter, labels, area.translated(0, number * area.height()))

    def _paint_line(self, painter: QPainter, labels: Labels, area: QRectF) -> None:
        metrics = painter.fontMetrics()
        needed = sum(metrics.horizontalAdvance(text) + 2 * LABEL_GAP for text, _ in labels)
        if len(labels) > 2 and needed > area.width():
            # Elided names could all look the same, so the words that they share are dropped first.
            names, colours = zip(*labels, strict=True)
            labels = tuple(zip(strip_common_words(names), colours, strict=True))
        indents = [SWATCH_SIZE + 4 if colour else 0 for _, colour in labels]
        fixed = sum(indents) + LABEL_GAP * (len(labels) - 1)
        widths = [metrics.horizontalAdvance(text) + 1 for text, _ in labels]
        shrink = min((area.width() - fixed) / max(sum(widths), 1), 1)
        x, middle = area.center().x() - (sum(widths) * shrink + fixed) / 2, area.center().y()
        baseline = middle + (metrics.ascent() - metrics.descent()) / 2
        painter.setPen(QColor(self.theme.foreground))
        for (text, colour), width, indent in zip(labels, widths, indents, strict=True):
            if colour:
                painter.fillRect(
                    QRectF(x, middle - SWATCH_SIZE / 2, SWATCH_SIZE, SWATCH_SIZE), QColor(colour)
                )
            shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, round(width * shrink))
            painter.drawText(QPointF(x + indent, baseline), shown)
            x += indent + width * shrink + LABEL_GAP


class ColourBar(Caption):
    """A light colour bar. pyqtgraph's is a full plot, and too slow to build for each of 32 maps."""

    bar: ColourBarSpec | None = None

    def __init__(
        self,
        dragged: Callable[[ColourBarSpec, Any], None],
        clicked: Callable[[ColourBarSpec], None],
    ) -> None:
        super().__init__()
        self._dragged, self._clicked = dragged, clicked
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to set the limits and colours. Drag to change the contrast.")

    def show_bar(self, bar: ColourBarSpec | None, area: QRectF, theme: Theme, font: QFont) -> None:
        self.bar = bar
        self._show(area, theme, font, bar and (bar.scale, bar.unit, bar.thresholded))

    def mouseDragEvent(self, event: Any) -> None:
        if self.bar:
            event.accept()
            self._dragged(self.bar, event)

    def mouseClickEvent(self, event: Any) -> None:
        if self.bar and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            self._clicked(self.bar)

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.bar is None:
            return
        painter.setFont(scaled_font(self.font, 0.85))
        metrics, area, scale = painter.fontMetrics(), self.rect(), self.bar.scale
        low, high = (format_number(limit, 3) for limit in scale.limits)
        table = (scale.over_anatomy if self.bar.thresholded else scale).table
        if self.bar.thresholded and scale.threshold > scale.limits[0]:
            low = f"> {format_number(scale.threshold, 3)}"
            table = table[int(255 * scaled(np.array([scale.threshold]), scale.limits)[0]) :]
        strip = area
        for end in (with_unit(high, self.bar.unit), high):
            margins = metrics.horizontalAdvance(low) + 4, metrics.horizontalAdvance(end) + 4
            if area.width() - sum(margins) > MIN_STRIP_WIDTH:
                strip = area.adjusted(margins[0], 0, -margins[1], 0)
                painter.setPen(QColor(self.theme.muted))
                painter.drawText(area, Align.AlignLeft | Align.AlignVCenter, low)
                painter.drawText(area, Align.AlignRight | Align.AlignVCenter, end)
                break
        top = round(area.center().y() - STRIP_HEIGHT / 2)
        strip = QRectF(strip.left(), top, strip.width() - 1, STRIP_HEIGHT)
        painter.drawImage(strip, as_image(table[None]))
        painter.setPen(QColor(self.theme.line))
        painter.drawRect(strip)
