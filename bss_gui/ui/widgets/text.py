"""Helpers for labels and fonts. Text that comes from the user is never interpreted as HTML."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QLabel, QLineEdit, QSizePolicy, QToolTip

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted, size_text
from bss_gui.core.planes import matrix_axes
from bss_gui.ui.widgets.theme import theme_of


def escape_html(text: str) -> str:
    """Escape text for plot titles, axis labels, legends and tooltips, which interpret HTML."""
    return f"<span>{html.escape(text)}</span>"


def escape_mnemonics(text: str) -> str:
    """Escape text for a menu, where a single ampersand would mark a keyboard shortcut."""
    return text.replace("&", "&&")


def html_lines(lines: Iterable[str]) -> str:
    return "<br>".join(map(escape_html, lines))


def coloured_html(content: str, colour: str) -> str:
    """Colour HTML content, in which any text from the user must already be escaped."""
    return f'<span style="color:{colour}">{content}</span>'


def caption(text: str = "", *, wrap: bool = True, lines: int = 0) -> QLabel:
    """Return a plain-text label in the secondary colour. `lines` gives it a fixed height."""
    label = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    if lines:
        label.setFixedHeight(lines * label.fontMetrics().lineSpacing() + 2)
    return label


class ElidedCaption(QLabel):
    """A single-line caption that is shortened with an ellipsis instead of widening its panel."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


def show_note(label: QLabel, text: str, *, is_warning: bool = False) -> None:
    """Set the text of a caption, in the warning colour or the usual secondary one."""
    palette, theme = label.palette(), theme_of(label)
    palette.setColor(label.foregroundRole(), QColor(theme.warning if is_warning else theme.muted))
    label.setPalette(palette)
    label.setText(text)


def show_field_error(field: QLineEdit, message: str) -> None:
    QToolTip.showText(field.mapToGlobal(field.rect().bottomLeft()), escape_html(message), field)


def parse_number(text: str) -> float | None:
    """Read a typed number, which may have a decimal comma. Blank text gives None."""
    if not text.strip():
        return None
    if re.fullmatch(r"\s*[-−]?[1-9]\d{0,2},\d{3}\s*", text):
        as_thousands, as_decimal = text.replace(",", ""), text.replace(",", ".")
        raise BssError(f"“{text}” is ambiguous. Type {as_thousands} or {as_decimal}.")
    with suppress(ValueError):
        # The bound keeps arithmetic on the number finite in float32.
        if abs(number := float(text.replace(",", ".").replace("−", "-"))) < 1e30:
            return number
    raise BssError(f"“{text}” is not a number. Type one such as 250 or 1.5e-3.")


def scaled_font(font: QFont, scale: float, *, bold: bool = False) -> QFont:
    font = QFont(font)
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    return font


def smaller_font(font: QFont) -> QFont:
    """Return the font one point smaller, but no smaller than 8 points."""
    size = font.pointSizeF()
    return scaled_font(font, max(size - 1, 8) / size)


def with_unit(number: str, unit: str) -> str:
    """Append a unit. A rate is written "0.3 /min", because "0.3 1/min" reads as two numbers."""
    return f"{number} {unit.removeprefix('1') if unit.startswith('1/') else unit}".strip()


def channel_labels(data: Dataset) -> list[str]:
    return [data.channel_label(channel) for channel in range(data.n_channels)]


def describe_size(data: Dataset) -> str:
    """Describe the length of a recording, or an image's matrix and voxel size."""
    if data.is_signal:
        rate = data.sample_rate
        timing = f" at {rate:g} Hz ({data.n_samples / rate:.4g} s)" if rate else ""
        events = f", {counted(len(data.events), 'event')}" if data.events else ""
        return f"{data.n_samples:,} samples{timing}{events}"
    axes = matrix_axes(data)
    if data.grid[axes[-1]] == 1:
        axes = axes[:2]
    text = size_text(data.grid[axis] for axis in axes)
    if data.spacing:
        factor, unit = (1000, "µm") if data.spacing[axes[0]] < 0.02 else (1, "mm")
        text += f", {size_text([factor * data.spacing[axis] for axis in axes], '.3g')} {unit}"
    return text
