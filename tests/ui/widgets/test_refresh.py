from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from bss_gui.ui.widgets.refresh import Refresher


def test_slow_redraws_let_other_events_through_and_all_still_happen(qtbot, monkeypatch):
    monkeypatch.setattr("bss_gui.ui.widgets.refresh.MAX_BATCH_SECONDS", -1)
    widget, seen = QWidget(), []
    qtbot.addWidget(widget)

    def redraw(view):
        seen.append(view)
        QTimer.singleShot(0, partial(seen.append, "event"))

    for view in "abc":
        Refresher(widget, partial(redraw, view))
    widget.show()
    qtbot.waitUntil(lambda: len(seen) == 6)
    assert sorted(seen[::2]) == list("abc")
    assert seen[1::2] == ["event"] * 3
