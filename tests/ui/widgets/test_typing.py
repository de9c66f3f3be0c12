"""What is typed counts, and survives whatever else happens meanwhile."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from bss_gui.core.errors import BssError
from bss_gui.ui.widgets.text import parse_number
from bss_gui.ui.widgets.theme import switch_theme
from tests.ui.windows import LEFT, PLAIN, answer, calm, open_scan, press


@pytest.fixture
def bench(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path, separated=True)
    return window.workbench


def type_dark_level(bench, text):
    bench.method.sections[0].heading.click()
    field = bench.method.preparation.editors["dark_level"]
    field.setFocus()
    QTest.keyClicks(field, text)


def start_renaming(view, item, text):
    view.setCurrentItem(item)
    view.editItem(item)
    editor = QApplication.focusWidget()
    assert isinstance(editor, QLineEdit)
    QTest.keyClicks(editor, text)
    return editor


@pytest.mark.parametrize("by_key", [True, False])
def test_an_unconfirmed_value_counts(qtbot, window, bench, by_key):
    type_dark_level(bench, "0.5")
    if by_key:
        press(qtbot, window, "Ctrl+R")
    else:
        bench.method.separate.click()
    calm(qtbot, window)
    assert window.document.result.settings["dark_level"] == 0.5


def test_a_refused_value_starts_no_run(qtbot, window, bench):
    type_dark_level(bench, "dark")
    press(qtbot, window, "Ctrl+R")
    assert "dark" in answer(qtbot, window, "OK").lower()
    assert len(window.document.workspace.runs) == 1


def test_a_digit_replaces_the_word_automatic(window, bench):
    count = bench.method.general.editors["n_sources"]
    QTest.mouseClick(count.lineEdit(), LEFT)
    QTest.keyClicks(count, "12")
    assert window.document.workspace.settings["n_sources"] == 12


def test_scrolling_past_a_setting_leaves_it(window, bench):
    count, at = bench.method.general.editors["n_sources"], QPointF(5, 5)
    held = Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(count, QWheelEvent(at, at, QPoint(), QPoint(0, 120), *held))
    assert count.text() == "Automatic"


def test_letters_choose_tools_except_in_lists(qtbot, window, bench):
    for widget in (bench.data.channels, bench.runs.tree, bench.method.method):
        widget.setFocus()
        QTest.keyClick(widget, Qt.Key.Key_E)
        assert window.document.region_editor.tool == "cursor"
    QTest.keyClick(bench.method.method, Qt.Key.Key_Period)
    assert window.document.view.channel == 1
    bench.mixture_images.image_grid.setFocus()
    press(qtbot, window, "E")
    assert window.document.region_editor.tool == "ellipse"


def test_renaming_a_source_outlasts_a_new_run_and_a_theme(qtbot, window, bench):
    tree = bench.runs.tree
    editor = start_renaming(tree, tree.topLevelItem(0).child(1), "Cor")
    window.document.commands.separate()
    switch_theme(window, "dark")
    calm(qtbot, window)
    QTest.keyClicks(editor, "tex")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    calm(qtbot, window)
    assert window.document.workspace.runs[0].result.names[1] == "Cortex"
    assert tree.topLevelItemCount() == 2


def test_renaming_a_region_outlasts_another_being_added(qtbot, window, bench):
    press(qtbot, window, "Ctrl+N")
    editor = start_renaming(bench.regions.list, bench.regions.list.item(0, 0), "Ri")
    window.document.region_editor.add_region()
    calm(qtbot, window)
    QTest.keyClicks(editor, "m")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    calm(qtbot, window)
    assert [region.name for region in window.document.region_editor.regions] == ["Rim", "Region 2"]
    assert bench.regions.list.rowCount() == 2


def test_an_open_editor_does_not_rename_the_next_data(qtbot, window, bench):
    before, tree = window.document.workspace, bench.runs.tree
    start_renaming(tree, tree.topLevelItem(0).child(0), "Old")
    window.document.open(before)
    calm(qtbot, window)
    bench.data.channels.setFocus()
    calm(qtbot, window)
    assert window.document.result.names[0] == tree.topLevelItem(0).child(0).text(0) == "Source 1"


def test_deleting_a_region_closes_its_editor(qtbot, window, bench):
    press(qtbot, window, "Ctrl+N")
    bench.regions.rename.click()
    assert isinstance(QApplication.focusWidget(), QLineEdit)
    bench.regions.delete.click()
    calm(qtbot, window)
    assert bench.regions.list.rowCount() == 0


def test_a_comma_is_a_decimal_mark_unless_it_could_group_thousands():
    assert [parse_number(text) for text in ("1,5", "0,125", "1234,567")] == [1.5, 0.125, 1234.567]
    with pytest.raises(BssError, match=r"Type 1000 or 1\.000"):
        parse_number("1,000")
