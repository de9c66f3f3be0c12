"""A collapsible section with a heading."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QToolButton, QWidget

from bss_gui.ui.widgets.controls import column, configured


class Section(QWidget):
    def __init__(self, title: str, *parts: QWidget, unfolded: bool = False) -> None:
        super().__init__()
        self._title = title
        self.heading = configured(
            QToolButton(), autoRaise=True, checkable=True, checked=unfolded, text=title
        )
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setStyleSheet("QToolButton { border: none; icon-size: 9px; padding: 2px; }")
        self._body = QWidget()
        self._body.setLayout(column(*parts))
        self.setLayout(column(self.heading, self._body))
        self.heading.toggled.connect(self._unfold)
        self._unfold(unfolded)

    def show_count(self, changed: int) -> None:
        """Show the number of changed settings, so that collapsing the section does not hide them."""
        self.heading.setText(f"{self._title} ({changed} set)" if changed else self._title)

    def _unfold(self, shown: bool) -> None:
        self._body.setVisible(shown)
        self.heading.setArrowType(Qt.ArrowType.DownArrow if shown else Qt.ArrowType.RightArrow)


def scrolling(*parts: QWidget, margin: int = 0) -> QScrollArea:
    """Stack the parts in a vertical scroll area."""
    inside = QWidget()
    inside.setLayout(column(*parts, None, margin=margin))
    area = configured(QScrollArea(), widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(inside)
    return area


def emptied(holder: QWidget) -> QWidget:
    """Delete the widget's children, and return the widget."""
    for child in holder.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
        child.setParent(None)
        child.deleteLater()
    return holder
