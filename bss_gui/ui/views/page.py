"""The base of the detail views, and a helper that runs their background computations."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt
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


class BackgroundJobs(QObject):
    """Runs one view's slow computations, and stops them when the view is hidden or destroyed.

    A redraw is requested when a job finishes or is cancelled, so a redraw that finds a value
    missing only has to call `start`.
    """

    def __init__(self, page: Page, refresher: Refresher) -> None:
        super().__init__(page)
        self.worker = Worker(self)
        self._refresher = refresher
        self.worker.failed.connect(page.document.worker.failed)
        self.worker.cancelled.connect(refresher.request)
        page.document.data_changed.connect(self.worker.cancel)
        page.destroyed.connect(self.worker.stop)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.worker.stop)
        page.installEventFilter(self)

    def start(self, title: str, job: Callable[[], Any], on_success: Callable[[Any], None]) -> None:
        """Run the job and pass its result to `on_success`, unless one is already running."""

        def finish(value: Any) -> None:
            on_success(value)
            self._refresher.request()

        if not self.worker.busy:
            self.worker.start(title, job, finish)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Hide:
            self.worker.stop()
        return False
