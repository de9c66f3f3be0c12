"""Factory functions for common layouts, buttons, menus and dialogs, and a collapsible section."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import (
    QBoxLayout,
    QColorDialog,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHBoxLayout,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from bss_gui.ui.widgets.icons import set_icon
from bss_gui.ui.widgets.keyboard import commit_text_edit

Part = QWidget | QLayout | None
Configured = TypeVar("Configured", bound=QObject)


def with_properties(target: Configured, **properties: object) -> Configured:
    """Set these Qt properties on the object, in the order given, and return it."""
    for name, value in properties.items():
        if not target.setProperty(name, value):
            raise AttributeError(f"{type(target).__name__} has no property {name}")
    return target


def row(*parts: Part, margin: int = 0, grow: Part = None) -> QHBoxLayout:
    """Lay the parts out horizontally. None adds a spacer, and `grow` takes the spare width."""
    layout = QHBoxLayout()
    _fill(layout, parts, margin, grow)
    return layout


def column(*parts: Part, margin: int = 0, grow: Part = None) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, parts, margin, grow)
    return layout


def _fill(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, grow: Part) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch(1 if grow is None else 0)
        elif isinstance(part, QLayout):
            layout.addLayout(part, stretch=int(part is grow))
        else:
            layout.addWidget(part, stretch=int(part is grow))


def tool_button(icon: str, tip: str, callback: Callable[[], object], text: str = "") -> QToolButton:
    button = with_properties(
        QToolButton(), autoRaise=True, toolTip=tip, accessibleName=tip, text=text
    )
    set_icon(button, icon)
    if text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def on_clicked() -> None:
        if commit_text_edit():
            callback()

    button.clicked.connect(on_clicked)
    return button


def push_button(text: str, tip: str = "") -> QPushButton:
    """Return a button that is not triggered by pressing Enter in one of a dialog's fields."""
    return with_properties(QPushButton(text), autoDefault=False, toolTip=tip)


def popup_menu(parent: QWidget) -> QMenu:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


class _KeepOnScreen(QObject):
    """An event filter that moves a dialog up when it grows past the bottom of the screen."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QDialog):
            available, frame = watched.screen().availableGeometry(), watched.frameGeometry()
            if (
                watched.isVisible()
                and not event.spontaneous()
                and frame.bottom() > available.bottom()
            ):
                watched.move(
                    frame.left(), max(available.bottom() - frame.height(), available.top())
                )
        return False


def open_dialog(dialog: QDialog) -> None:
    dialog.finished.connect(dialog.deleteLater)
    for box in dialog.findChildren(QDialogButtonBox):
        for button in box.buttons():
            button.setIcon(QIcon())  # Qt's stock icons do not follow the theme.
    dialog.installEventFilter(_KeepOnScreen(dialog))
    dialog.open()


def ask_colour(parent: QWidget, colour: str, on_chosen: Callable[[str], None]) -> None:
    dialog = QColorDialog(QColor(colour), parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.colorSelected.connect(lambda new_colour: on_chosen(new_colour.name()))
    dialog.open()


class Section(QWidget):
    """A group of widgets under a heading that expands and collapses it."""

    def __init__(self, title: str, *parts: QWidget, expanded: bool = False) -> None:
        super().__init__()
        self._title = title
        self.heading = with_properties(
            QToolButton(), autoRaise=True, checkable=True, checked=expanded, text=title
        )
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setStyleSheet("QToolButton { border: none; icon-size: 9px; padding: 2px; }")
        self._body = QWidget()
        self._body.setLayout(column(*parts))
        self.setLayout(column(self.heading, self._body))
        self.heading.toggled.connect(self._set_expanded)
        self._set_expanded(expanded)

    def show_count(self, n_changed: int) -> None:
        """Show the number of changed settings, which a collapsed section would hide."""
        self.heading.setText(f"{self._title} ({n_changed} set)" if n_changed else self._title)

    def _set_expanded(self, shown: bool) -> None:
        self._body.setVisible(shown)
        self.heading.setArrowType(Qt.ArrowType.DownArrow if shown else Qt.ArrowType.RightArrow)


class PageStack(QStackedWidget):
    """A stack whose minimum size is that of the current page, so hidden pages take no room."""

    def __init__(self, *pages: QWidget) -> None:
        super().__init__()
        for page in pages:
            self.addWidget(page)
        self.currentChanged.connect(self.updateGeometry)

    def minimumSizeHint(self) -> QSize:
        page = self.currentWidget()
        hint = page.minimumSizeHint()
        return QSize(page.minimumWidth() or hint.width(), hint.height())


def scroll_area(*parts: QWidget, margin: int = 0) -> QScrollArea:
    """Stack the parts in a vertical scroll area."""
    content = QWidget()
    content.setLayout(column(*parts, None, margin=margin))
    area = with_properties(QScrollArea(), widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area


def clear_children(container: QWidget) -> QWidget:
    """Delete the widget's children, and return the widget."""
    for child in container.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
        child.setParent(None)
        child.deleteLater()
    return container
