"""The light and dark themes. Widgets and plots take their colours from the Qt palette."""

from dataclasses import dataclass

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from bss_gui.ui.widgets.icons import recolour_icons
from bss_gui.ui.widgets.refresh import Refresher

Role = QPalette.ColorRole


@dataclass(frozen=True)
class Theme:
    """The colours of a theme, each as "#rrggbb"."""

    window: str
    background: str  # The background of plots, lists and fields.
    button: str
    foreground: str
    muted: str  # Secondary text and axes.
    line: str  # Borders and grids.
    accent: str
    good: str
    warning: str

    def palette(self) -> QPalette:
        palette = QPalette(QColor(self.button), QColor(self.window))
        for colour, roles in [
            (self.background, [Role.Base, Role.ToolTipBase]),
            (self.window, [Role.AlternateBase]),
            (self.foreground, [Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText]),
            (self.muted, [Role.PlaceholderText]),
            (self.line, [Role.Mid]),
            (self.accent, [Role.Highlight, Role.Link, Role.Accent]),
            ("#ffffff", [Role.HighlightedText]),
        ]:
            for role in roles:
                palette.setColor(role, QColor(colour))
        dimmed = QColor(self.muted)
        dimmed.setAlpha(150)
        for role in (Role.WindowText, Role.Text, Role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, role, dimmed)
        return palette


THEMES = {
    "light": Theme(
        "#f1f2f4", "#ffffff", "#f8f9fa", "#1c2026", "#626a75", "#d3d7dd", "#1f6fd0",
        "#17794a", "#b35300",
    ),
    "dark": Theme(
        "#292c32", "#1b1d21", "#393d45", "#e4e6ea", "#9aa2ad", "#454a53", "#3f8ae6",
        "#56c58d", "#f2a950",
    ),
}  # fmt: skip


def apply_theme(name: str) -> None:
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("Fusion")
    palette = THEMES[name].palette()
    QApplication.setPalette(palette)
    # Fusion outlines check boxes in a darkened window colour, which is invisible in the dark theme.
    palette.setColor(
        Role.Window, QColor(THEMES[name].muted if name == "dark" else THEMES[name].window)
    )
    for kind in ("QCheckBox", "QRadioButton", "QListWidget", "QTreeWidget"):
        QApplication.setPalette(palette, kind)  # type: ignore[arg-type]


def preferred_theme() -> str:
    """Return the name of the theme that the user chose, or else the desktop's colour scheme."""
    dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return "dark" if QSettings().value("theme", "dark" if dark else "light") == "dark" else "light"


def switch_theme(window: QWidget, name: str) -> None:
    QSettings().setValue("theme", name)
    apply_theme(name)
    recolour_icons(window)
    for widget in window.findChildren(QWidget):
        if widget.styleSheet():  # A style sheet resolves its palette colours only when it is set.
            widget.setStyleSheet(widget.styleSheet())
    for refresher in window.findChildren(Refresher):
        refresher.request()


def theme_of(widget: QWidget) -> Theme:
    """Return the theme that matches the widget's current palette."""
    return THEMES["dark" if widget.palette().color(Role.Base).lightness() < 128 else "light"]
