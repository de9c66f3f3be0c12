"""Labels, fonts and short numbers. Users' text is shown as text, never as markup."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QLabel, QSizePolicy


def plain(text: str) -> str:
    """Users' text, safe for what reads HTML: plot titles, axis labels, legends and tooltips."""
    return f"<span>{html.escape(text)}</span>"


def caption(text: str = "", *, wrap: bool = True) -> QLabel:
    """A line of secondary text, which is never read as HTML."""
    label = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def one_line(text: str = "") -> QLabel:
    """A caption that is cut short rather than widen its panel."""
    label = caption(text, wrap=False)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def say(label: QLabel, text: str, colour: str) -> None:
    palette = label.palette()
    palette.setColor(label.foregroundRole(), QColor(colour))
    label.setPalette(palette)
    label.setText(text)


def scaled_font(font: QFont, scale: float, *, bold: bool = False) -> QFont:
    font = QFont(font)
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    return font


def smaller(font: QFont) -> QFont:
    """A point less, as far as that stays legible."""
    size = font.pointSizeF()
    return scaled_font(font, max(size - 1, 8) / size)


def with_unit(number: str, unit: str) -> str:
    """A rate is "0.3 /min", as "0.3 1/min" reads like two numbers."""
    return f"{number} {unit.removeprefix('1') if unit.startswith('1/') else unit}".strip()
