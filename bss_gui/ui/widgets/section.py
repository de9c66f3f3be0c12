"""Widgets under a heading that folds them away."""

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
        """A folded section must not hide that it alters the result."""
        self.heading.setText(f"{self._title} ({changed} set)" if changed else self._title)

    def _unfold(self, shown: bool) -> None:
        self._body.setVisible(shown)
        self.heading.setArrowType(Qt.ArrowType.DownArrow if shown else Qt.ArrowType.RightArrow)


def scrolling(*parts: QWidget, margin: int = 0) -> QScrollArea:
    """The parts in a column that scrolls if it is too long."""
    inside = QWidget()
    inside.setLayout(column(*parts, None, margin=margin))
    area = configured(QScrollArea(), widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(inside)
    return area


def emptied(holder: QWidget) -> QWidget:
    """The widget without its children, ready to be filled again."""
    for child in holder.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
        child.setParent(None)
        child.deleteLater()
    return holder
