"""Helpers for labels and fonts. Text that comes from the user is never interpreted as HTML."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QLabel, QSizePolicy


def escape_html(text: str) -> str:
    """Escape text for plot titles, axis labels, legends and tooltips, which interpret HTML."""
    return f"<span>{html.escape(text)}</span>"


def caption(text: str = "", *, wrap: bool = True) -> QLabel:
    """Return a plain-text label in the secondary text colour."""
    label = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def single_line_caption(text: str = "") -> QLabel:
    """Return a single-line caption that is clipped instead of widening its panel."""
    label = caption(text, wrap=False)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def set_coloured_text(label: QLabel, text: str, colour: str) -> None:
    palette = label.palette()
    palette.setColor(label.foregroundRole(), QColor(colour))
    label.setPalette(palette)
    label.setText(text)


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
