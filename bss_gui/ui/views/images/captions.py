"""The graphics items for the title above an image and the colour bar below it."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QGraphicsRectItem

from bss_gui.core.formatting import format_number, strip_common_words
from bss_gui.core.rendering import DisplayLimits
from bss_gui.ui.views.images.tiles import ColourBarSpec, Labels, Tile
from bss_gui.ui.widgets.paint import as_image, reports_errors
from bss_gui.ui.widgets.text import escape_html, scaled_font, with_unit
from bss_gui.ui.widgets.theme import THEMES, Theme

Align = Qt.AlignmentFlag
SWATCH_SIZE = 9  # All sizes in this module are in screen pixels.
LABEL_GAP = 10
STRIP_HEIGHT = 7  # The strip is the gradient of a colour bar.
TICK_LENGTH = 2
BAR_HEIGHT = STRIP_HEIGHT + TICK_LENGTH + 1  # This excludes the tick labels.
MAX_TICKS = 6
FONT_SCALE = 0.85  # The relative size of descriptions and tick labels.
MAX_TITLE_LINES = 4


def wrap_labels(labels: Labels, width: float, metrics: QFontMetrics) -> list[Labels]:
    """Wrap the labels onto at most `MAX_TITLE_LINES` lines of the given width."""
    lines: list[Labels] = [()]
    line_width = 0
    for label in labels:
        label_width = metrics.horizontalAdvance(label[0]) + SWATCH_SIZE + 5 + LABEL_GAP
        if lines[-1] and line_width + label_width > width and len(lines) < MAX_TITLE_LINES:
            lines.append(())
            line_width = 0
        lines[-1] += (label,)
        line_width += label_width
    return lines


class Caption(QGraphicsRectItem):
    """The base of titles and colour bars. It repaints only when its content or geometry changes."""

    def __init__(self) -> None:
        super().__init__()
        self.setPen(Qt.PenStyle.NoPen)
        self.theme, self.font = THEMES["light"], QFont()
        self._state: object = None

    def _set_content(self, area: QRectF, theme: Theme, font: QFont, content: object) -> None:
        if (state := (area, theme, font, content)) != self._state:
            self._state, self.theme, self.font = state, theme, font
            self.setRect(area)
            self.setVisible(bool(content) and area.height() > 0)
            self.update()


class Title(Caption):
    """A centred line of labels with optional colour swatches, above an optional description."""

    labels: Labels = ()
    description = ""
    _description_height = 0

    def show_tile(
        self, tile: Tile | None, area: QRectF, theme: Theme, font: QFont, description_height: int
    ) -> None:
        self.labels, self.description = (tile.labels, tile.description) if tile else ((), "")
        self._description_height = description_height
        self.setToolTip(escape_html(tile.tooltip) if tile and tile.tooltip else "")
        content = self.labels, self.description, description_height
        self._set_content(area, theme, font, content if self.labels else None)

    @reports_errors
    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self.font)
        area, metrics = self.rect(), painter.fontMetrics()
        painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
        if self._description_height:
            area.setHeight(area.height() - self._description_height)
            self._paint_description(painter, self.rect().adjusted(0, area.height(), 0, 0))
            painter.setFont(self.font)
        is_multiline = area.height() >= 2 * metrics.height()
        lines = wrap_labels(self.labels, area.width(), metrics) if is_multiline else [self.labels]
        area.setHeight(area.height() / len(lines))
        for number, labels in enumerate(lines):
            self._paint_line(painter, labels, area.translated(0, number * area.height()))

    def _paint_description(self, painter: QPainter, area: QRectF) -> None:
        painter.setFont(scaled_font(self.font, FONT_SCALE))
        painter.setPen(QColor(self.theme.muted))
        flags = Align.AlignHCenter | Align.AlignTop | Qt.TextFlag.TextWordWrap
        words = self.description.split()
        # A description lists the strongest contrasts first, so a long one is cut at its end.
        shortened = (" ".join(words[:count]) + "…" for count in range(len(words) - 1, 0, -1))
        for text in (self.description, *shortened):
            if painter.boundingRect(area, flags, text).height() <= area.height() + 2:
                painter.drawText(area, flags, text)
                return

    def _paint_line(self, painter: QPainter, labels: Labels, area: QRectF) -> None:
        metrics = painter.fontMetrics()
        needed_width = sum(metrics.horizontalAdvance(text) + 2 * LABEL_GAP for text, _ in labels)
        if len(labels) == 1 and needed_width > area.width() + LABEL_GAP // 2:
            # A remark in brackets matters less than the name, so it is dropped before eliding.
            labels = tuple((re.sub(r" \([^()]*\)$", "", text), colour) for text, colour in labels)
        if len(labels) > 2 and needed_width > area.width():
            # Elided names could all look the same, so the words that they share are dropped first.
            names, colours = zip(*labels, strict=True)
            labels = tuple(zip(strip_common_words(names), colours, strict=True))
        indents = [SWATCH_SIZE + 4 if colour else 0 for _, colour in labels]
        fixed_width = sum(indents) + LABEL_GAP * (len(labels) - 1)
        widths = [metrics.horizontalAdvance(text) + 1 for text, _ in labels]
        shrink = min((area.width() - fixed_width) / max(sum(widths), 1), 1)
        x, middle = area.center().x() - (sum(widths) * shrink + fixed_width) / 2, area.center().y()
        baseline = middle + (metrics.ascent() - metrics.descent()) / 2
        painter.setPen(QColor(self.theme.foreground))
        for (text, colour), width, indent in zip(labels, widths, indents, strict=True):
            if colour:
                swatch = QRectF(x, middle - SWATCH_SIZE / 2, SWATCH_SIZE, SWATCH_SIZE)
                painter.fillRect(swatch, QColor(colour))
            elided = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, round(width * shrink))
            painter.drawText(QPointF(x + indent, baseline), elided)
            x += indent + width * shrink + LABEL_GAP


class ColourBar(Caption):
    """A lightweight colour bar. pyqtgraph's is a full plot, too slow to build for every map."""

    bar: ColourBarSpec | None = None

    def __init__(
        self,
        on_drag: Callable[[ColourBarSpec, Any], None],
        on_click: Callable[[ColourBarSpec], None],
    ) -> None:
        super().__init__()
        self._on_drag, self._on_click = on_drag, on_click
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to set the limits and colours. Drag to change the contrast.")

    def show_bar(self, bar: ColourBarSpec | None, area: QRectF, theme: Theme, font: QFont) -> None:
        self.bar = bar
        content = (bar.scale, bar.unit, bar.thresholded) if bar else None
        self._set_content(area, theme, font, content)

    def mouseDragEvent(self, event: Any) -> None:
        if self.bar:
            event.accept()
            self._on_drag(self.bar, event)

    def mouseClickEvent(self, event: Any) -> None:
        if self.bar and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            self._on_click(self.bar)

    @reports_errors
    def paint(self, painter: QPainter, *_: object) -> None:
        if self.bar is None:
            return
        area, scale = self.rect(), self.bar.scale
        table = (scale.over_anatomy if self.bar.thresholded else scale).table
        low, high = scale.limits
        strip = QRectF(area.left(), area.top() + 1, area.width() - 1, STRIP_HEIGHT)
        visible_strip = QRectF(strip)
        if self.bar.thresholded and min(scale.threshold, high) > low:
            # Values below the threshold are transparent, so that part of the bar is left empty.
            hidden_fraction = min((scale.threshold - low) / (high - low), 1)
            table = table[int(255 * hidden_fraction) :]
            visible_strip.setLeft(strip.left() + hidden_fraction * strip.width())
        painter.drawImage(visible_strip, as_image(table[None]))
        painter.setPen(QColor(self.theme.line))
        painter.drawRect(strip)
        if high > low:
            self._paint_ticks(painter, strip, self.bar)

    def _paint_ticks(self, painter: QPainter, strip: QRectF, bar: ColourBarSpec) -> None:
        """Draw the finest round ticks whose labels do not overlap, with the unit if it fits."""
        painter.setFont(scaled_font(self.font, FONT_SCALE))
        painter.setPen(QColor(self.theme.muted))
        metrics, (low, high) = painter.fontMetrics(), bar.scale.limits
        for unit, ticks in product((bar.unit, ""), list(round_ticks(bar.scale.limits))):
            texts = [format_number(tick, 6) for tick in ticks]
            texts[-1] = with_unit(texts[-1], unit)
            tick_x = strip.left() + strip.width() * (np.array(ticks) - low) / (high - low)
            widths = np.array([metrics.horizontalAdvance(text) for text in texts])
            lefts = np.clip(tick_x - widths / 2, strip.left(), strip.right() - widths)
            if (lefts[1:] - lefts[:-1] - widths[:-1] >= LABEL_GAP).all():
                bottom = strip.bottom() + TICK_LENGTH
                for text, x, left in zip(texts, tick_x.tolist(), lefts.tolist(), strict=True):
                    painter.drawLine(QPointF(x, strip.bottom()), QPointF(x, bottom))
                    painter.drawText(QPointF(left, bottom + metrics.ascent()), text)
                return


def round_ticks(limits: DisplayLimits) -> Iterator[list[float]]:
    """Yield sets of two or more ticks within the limits, from the finest to the coarsest.

    Ticks are multiples of 1, 2 or 5 times a power of ten. The last set is two ticks far apart.
    """
    low, high = limits
    power = math.floor(math.log10((high - low) / MAX_TICKS))
    ticks: list[float] = []
    for step in (factor * 10.0**power for factor in (1, 2, 5, 10, 20, 50)):
        multiples = range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)
        if 2 <= len(multiples) <= MAX_TICKS:
            ticks = [round(multiple * step, -power) for multiple in multiples]
            yield ticks
    if len(ticks) > 2:
        yield [ticks[0], ticks[-1]]
