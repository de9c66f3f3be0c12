"""The base of the detail views, and the values that they compute in the background."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QStackedLayout, QWidget

from bss_gui.ui.state.document import Document
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.controls import with_properties
from bss_gui.ui.widgets.layout import Part, column, container, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption, smaller_font
from bss_gui.ui.widgets.theme import Role


class Page(QWidget):
    """Controls and plots, which a message replaces when there is nothing to show."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.message = with_properties(caption(), margin=16, autoFillBackground=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setBackgroundRole(Role.Base)
        self.body = column(spacing=0)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.message)
        self._stack.addWidget(container(self.body))

    def add_tools(self, *tools: Part, grow: Part = None) -> None:
        """Add a row of controls to the body. The arguments are those of `row`."""
        self.body.addLayout(row(*tools, margin=(6, 2, 4, 2), spacing=6, grow=grow))

    def show_message(self, text: str) -> None:
        """Show a message instead of the content. An empty string shows the content again."""
        self.message.setText(text)
        self._stack.setCurrentIndex(0 if text else 1)


def use_plot_style(widget: QWidget) -> None:
    """Give a widget the background and the small font of the plot that its controls adjoin."""
    widget.setBackgroundRole(Role.Base)
    widget.setAutoFillBackground(True)
    widget.setFont(smaller_font(widget.font()))


Value = TypeVar("Value")


class BackgroundValue(QObject, Generic[Value]):
    """A value that is too slow to compute in a redraw. It is computed only while the page is shown.

    `current` is the value for the last inputs, or None until it is ready. `latest` is the most
    recent value, even if it is out of date. Both are dropped when the data changes.
    """

    def __init__(self, page: Page, refresher: Refresher, title: str) -> None:
        super().__init__(page)
        self._page, self._refresher, self._title = page, refresher, title
        self._worker = Worker(self)
        self._inputs: Sequence[object] = ()
        self.current: Value | None = None
        self.latest: Value | None = None
        self._worker.failed.connect(page.document.worker.failed)
        page.document.data_changed.connect(self.clear)
        page.destroyed.connect(self._worker.stop)
        page.installEventFilter(self)

    def get(self, inputs: Sequence[object], job: Callable[[], Value]) -> Value | None:
        """Return the value for `inputs`, compared by identity, or start `job` and return None.

        The page is redrawn when the job has finished.
        """
        if list(map(id, inputs)) != list(map(id, self._inputs)):
            self._inputs, self.current = inputs, None
            self._worker.cancel()
            self._worker.start(self._title, job, self._store)
        return self.current

    def clear(self) -> None:
        self._worker.cancel()
        self._inputs, self.current, self.latest = (), None, None

    def _store(self, value: Value) -> None:
        self.current = self.latest = value
        self._refresher.request()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Hide and self._worker.busy:
            self._inputs = ()
            self._refresher.request()
            self._worker.cancel()
            if not self._page.window().isVisible():  # A thread must not outlive its window.
                self._worker.stop()
        return False
