"""What the Data panel says, and ticking channels by range."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.io.discovery.test_converted import convert
from tests.ui.windows import calm


@pytest.fixture
def panel(qtbot, window, tmp_path):
    for echo in range(1, 9):
        fields = {"EchoTime": 0.0024 * echo, "ScanningSequence": "GR"}
        convert(tmp_path / f"e{echo}", 100 - echo, **fields)
        convert(tmp_path / f"e{echo}_ph", -echo, **fields)
    window.opening.open([tmp_path])
    calm(qtbot, window)
    return window.workbench.data


def left_out(window):
    return window.document.workspace.settings.get("leave_out", ())


def test_it_says_what_was_found_without_asking(panel):
    assert panel.summary.text() == "8 gradient echoes, 2.4 to 19.2 ms; phase skipped"


def test_a_typed_range_ticks_and_a_wrong_one_changes_nothing(window, panel):
    for text in ("2-4, 7 -", "5-99"):
        panel.channel_ranges.selectAll()
        QTest.keyClicks(panel.channel_ranges, text)
        QTest.keyClick(panel.channel_ranges, Qt.Key.Key_Return)
        assert left_out(window) == (1, 5, 6) and panel.channel_ranges.text() == "2–4, 7–8"


def test_shift_click_ticks_a_range(window, panel):
    view, keys = panel.channels, Qt.KeyboardModifier
    for index, modifier in [(1, keys.NoModifier), (4, keys.ShiftModifier)]:
        view.scrollToItem(view.item(index))
        box = QPoint(10, view.visualItemRect(view.item(index)).center().y())
        QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, box)
    assert left_out(window) == (2, 3, 4, 5)
    QTest.mouseClick(panel.summary, Qt.MouseButton.LeftButton)  # It releases Shift for later tests.
