"""Redrawing once for a burst of changes, and not at all while out of sight."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QTimer, SignalInstance
from PySide6.QtWidgets import QWidget


class Refresher(QObject):
    """Calls `redraw` soon after any of the signals, or when the widget is next shown.

    So `redraw` must work from the state at that moment, in which there may be no data or run.
    """

    def __init__(
        self, widget: QWidget, redraw: Callable[[], None], *signals: SignalInstance
    ) -> None:
        super().__init__(widget)
        self._widget, self._redraw, self._stale = widget, redraw, True
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self.flush)
        widget.installEventFilter(self)
        for signal in signals:
            signal.connect(self.request)

    def request(self) -> None:
        self._stale = True
        self._timer.start()

    def flush(self) -> None:
        if self._stale and self._widget.isVisible():
            self._stale = False
            self._redraw()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show and self._stale:
            self._timer.start()
        return False


def flush_all(widget: QWidget) -> None:
    """Bring a widget and all within it up to date now."""
    for refresher in widget.findChildren(Refresher):
        refresher.flush()
