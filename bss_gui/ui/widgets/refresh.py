"""Coalesces a burst of change signals into one redraw, and skips redraws of hidden widgets."""

import time
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QTimer, SignalInstance
from PySide6.QtWidgets import QWidget

# After redrawing for this long, the remaining views yield to pending input events.
MAX_BATCH_SECONDS = 0.03


class Refresher(QObject):
    """Calls `redraw` soon after any of the signals, or when the hidden widget is next shown.

    The call is deferred, so `redraw` must read the current state and allow for there being no data
    or no run by then.
    """

    _batch_start: float | None = None  # When the first redraw of this event loop pass began.

    def __init__(
        self, widget: QWidget, redraw: Callable[[], None], *signals: SignalInstance
    ) -> None:
        super().__init__(widget)
        self._widget, self._redraw, self._stale = widget, redraw, True
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._on_timeout)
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

    def _on_timeout(self) -> None:
        if Refresher._batch_start is None:
            Refresher._batch_start = time.monotonic()
            QTimer.singleShot(0, lambda: setattr(Refresher, "_batch_start", None))
        elif time.monotonic() - Refresher._batch_start > MAX_BATCH_SECONDS:
            self._timer.start()
            return
        self.flush()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show and self._stale:
            self._timer.start()
        return False


def redraw_pending_views(widget: QWidget) -> None:
    """Perform the pending redraws of a widget and all its children immediately."""
    for refresher in widget.findChildren(Refresher):
        refresher.flush()
