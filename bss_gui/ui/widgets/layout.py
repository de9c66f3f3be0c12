"""Helpers that arrange widgets in rows, columns, forms, stacks and collapsible sections."""

from collections.abc import Iterable
from typing import TypeVar

from PySide6.QtCore import QSize
from PySide6.QtGui import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

Part = QWidget | QLayout | None  # None is a stretchable space.
Margins = int | tuple[int, int, int, int]
"""One margin for all sides, or the left, top, right and bottom margins."""
Box = TypeVar("Box", bound=QBoxLayout)
FOOTER_MARGINS = (6, 0, 4, 2)  # For a row of controls below a plot or an image.


def row(*parts: Part, margin: Margins = 0, spacing: int = 4, grow: Part = None) -> QHBoxLayout:
    """Lay the parts out horizontally. None adds a spacer, and `grow` takes the spare width."""
    return _fill(QHBoxLayout(), parts, margin, spacing, grow)


def column(*parts: Part, margin: Margins = 0, spacing: int = 4, grow: Part = None) -> QVBoxLayout:
    return _fill(QVBoxLayout(), parts, margin, spacing, grow)


def _fill(layout: Box, parts: tuple[Part, ...], margin: Margins, spacing: int, grow: Part) -> Box:
    layout.setContentsMargins(*(margin,) * 4 if isinstance(margin, int) else margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1 if grow is None else 0)
        elif isinstance(part, QLayout):
            layout.addLayout(part, stretch=int(part is grow))
        else:
            layout.addWidget(part, stretch=int(part is grow))
    return layout


def form_layout(*rows: tuple[str, QWidget | QLayout]) -> QFormLayout:
    """Lay out labelled fields. Set the layout on a widget before showing any of its rows."""
    form = QFormLayout()
    form.setContentsMargins(0, 0, 0, 0)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for label, field in rows:
        form.addRow(label, field)
    return form


def container(layout: QLayout) -> QWidget:
    """Wrap a layout in a widget, which can be hidden or deleted as a whole."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scroll_area(*parts: QWidget, margin: int = 0) -> QScrollArea:
    """Stack the parts in a vertical scroll area."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(container(column(*parts, None, margin=margin)))
    return area


class WidgetList(QWidget):
    """A row or column whose widgets are all replaced when its content changes."""

    def __init__(self, layout: QBoxLayout) -> None:
        super().__init__()
        self._layout = layout
        self.setLayout(layout)

    def set_widgets(self, widgets: Iterable[QWidget]) -> None:
        direct_only = Qt.FindChildOption.FindDirectChildrenOnly
        for child in self.findChildren(QWidget, options=direct_only):
            child.hide()
            child.setParent(None)
            child.deleteLater()
        for widget in widgets:
            self._layout.addWidget(widget)


class PageStack(QStackedWidget):
    """A stack whose minimum size is that of the current page, so hidden pages take no room."""

    def __init__(self, *pages: QWidget) -> None:
        super().__init__()
        for page in pages:
            self.addWidget(page)
        self.currentChanged.connect(self.updateGeometry)

    def minimumSizeHint(self) -> QSize:
        page = self.currentWidget() or QWidget()
        hint = page.minimumSizeHint()
        return QSize(page.minimumWidth() or hint.width(), hint.height())


class Section(QWidget):
    """A group of widgets under a heading that expands and collapses it."""

    def __init__(self, title: str, *parts: QWidget) -> None:
        super().__init__()
        self._title = title
        self.heading = QToolButton(autoRaise=True)
        self.heading.setText(title)
        self.heading.setCheckable(True)
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setStyleSheet("QToolButton { border: none; icon-size: 9px; padding: 2px; }")
        self._body = container(column(*parts))
        self.setLayout(column(self.heading, self._body))
        self.heading.toggled.connect(self._set_expanded)
        self._set_expanded(False)

    def show_count(self, n_changed: int) -> None:
        """Show the number of changed settings, which a collapsed section would hide."""
        self.heading.setText(f"{self._title} ({n_changed} set)" if n_changed else self._title)

    def _set_expanded(self, expanded: bool) -> None:
        self._body.setVisible(expanded)
        self.heading.setArrowType(Qt.ArrowType.DownArrow if expanded else Qt.ArrowType.RightArrow)
