"""Showing users' text as text, never as markup."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLabel


def plain(text: str) -> str:
    """Users' text, safe for what reads HTML: plot titles, axis labels, legends and tooltips."""
    return f"<span>{html.escape(text)}</span>"


def caption(text: str = "", *, wrap: bool = True) -> QLabel:
    """A line of secondary text, which is never read as HTML."""
    label = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label
