"""Drawing one tile: its image, title, colour bar and orientation marks."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from bss_gui.ui.views.images.overlays import Overlay, whole
from bss_gui.ui.views.images.tiles import Bar, Place
from bss_gui.ui.widgets.paint import as_image
from bss_gui.ui.widgets.text import brief, distinct_parts
from bss_gui.ui.widgets.theme import Theme

Align = Qt.AlignmentFlag
SWATCH = 9
BAR_HEIGHT = 7
MARKED_SIZE = 90  # Smaller images have no room for orientation marks.


def paint_image(painter: QPainter, place: Place, overlay: Overlay | None) -> None:
    painter.save()
    painter.setClipRect(place.frame)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    # Pixels stay square when enlarged, but shrinking without smoothing would drop some.
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, place.transform.m11() < 2)
    painter.setTransform(place.transform, combine=True)
    painter.drawImage(whole(place.tile.plane), place.tile.image)
    if overlay:
        overlay.paint(painter, place)
    painter.restore()


def paint_marks(painter: QPainter, place: Place) -> None:
    if min(place.frame.width(), place.frame.height()) < MARKED_SIZE:
        return
    sides = (
        Align.AlignTop | Align.AlignHCenter,
        Align.AlignBottom | Align.AlignHCenter,
        Align.AlignLeft | Align.AlignVCenter,
        Align.AlignRight | Align.AlignVCenter,
    )
    for shift, colour in ((1, "#000000"), (0, "#d8dde4")):
        painter.setPen(QColor(colour))
        area = place.frame.adjusted(3, 1, -3, -1).translated(shift, shift)
        for letter, side in zip(place.tile.plane.marks, sides, strict=False):
            painter.drawText(area, side, letter)


def paint_title(painter: QPainter, place: Place, theme: Theme) -> None:
    metrics, labels = painter.fontMetrics(), place.tile.labels
    if (
        len(labels) > 2
        and sum(metrics.horizontalAdvance(t) + 24 for t, _ in labels) > place.cell.width()
    ):
        names, colours = zip(*labels, strict=True)  # Cut short, they might all look the same.
        labels = tuple(zip(distinct_parts(names), colours, strict=True))
    extras = [(SWATCH + 4 if colour else 0) + 10 for _, colour in labels]
    wanted = [metrics.horizontalAdvance(text) + 1 for text, _ in labels]
    squeeze = min((place.cell.width() + 10 - sum(extras)) / max(sum(wanted), 1), 1)
    x = place.frame.center().x() - (sum(wanted) * squeeze + sum(extras) - 10) / 2
    middle = place.frame.top() - metrics.height() / 2 - 1
    painter.setPen(QColor(theme.ink))
    for (text, colour), width, extra in zip(labels, wanted, extras, strict=True):
        if colour:
            painter.fillRect(QRectF(x, middle - SWATCH / 2, SWATCH, SWATCH), QColor(colour))
        shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, round(width * squeeze))
        baseline = middle + (metrics.ascent() - metrics.descent()) / 2
        painter.drawText(QPointF(x + extra - 10, baseline), shown)
        x += width * squeeze + extra


def bar_area(place: Place, height: float) -> QRectF:
    return QRectF(place.frame.left(), place.frame.bottom() + 1, place.frame.width(), height)


def paint_bar(painter: QPainter, area: QRectF, bar: Bar, theme: Theme) -> None:
    metrics = painter.fontMetrics()
    low, high = (brief(level, 3) for level in bar.levels)
    strip = area.adjusted(metrics.horizontalAdvance(low) + 4, 0, 0, 0)
    strip.setRight(area.right() - metrics.horizontalAdvance(high) - 4)
    if strip.width() > 12:
        painter.setPen(QColor(theme.faint))
        painter.drawText(area, Align.AlignLeft | Align.AlignVCenter, low)
        painter.drawText(area, Align.AlignRight | Align.AlignVCenter, high)
    else:
        strip = area
    strip = QRectF(strip.left(), area.center().y() - BAR_HEIGHT / 2, strip.width(), BAR_HEIGHT)
    painter.drawImage(strip, as_image(bar.table[None]))
    painter.setPen(QColor(theme.line))
    painter.drawRect(strip)


def paint_crosshair(painter: QPainter, place: Place, at: QPointF, colour: str) -> None:
    if place.frame.contains(at):
        for shift, ink in ((1, "#000000"), (0, colour)):
            painter.setPen(QColor(ink))
            for step in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                start = at + QPointF(shift, shift)
                painter.drawLine(start + step * 3, start + step * 8)
