from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from bss_gui import Dataset
from bss_gui.ui.dialogs.figure.dialog import FigureDialog
from bss_gui.workflow.figure.layout import FigurePanel
from bss_gui.workflow.workspace import Workspace
from tests.ui.windows import LEFT, PLAIN, calm, press, shown, write_scan


def tick(picker, panel):
    item, column = picker.cells[panel]
    picker.scrollToItem(item)
    cell = picker.visualRect(picker.indexFromItem(item, column))
    QTest.mouseClick(picker.viewport(), LEFT, PLAIN, QPoint(cell.left() + 8, cell.center().y()))


def previewed(qtbot, window, dialog):
    qtbot.waitUntil(lambda: not dialog.timer.isActive())
    calm(qtbot, window)
    return dialog.preview.pixmap().toImage()


def test_from_opening_a_scan_to_a_saved_figure(qtbot, window, tmp_path, answer_file_dialogs):
    answer_file_dialogs(write_scan(tmp_path / "scan.nii"))
    press(qtbot, window, "Ctrl+O")
    QTest.mouseClick(window.workbench.method.separate, LEFT)
    calm(qtbot, window)
    press(qtbot, window, "Ctrl+G")
    dialog = shown(window, FigureDialog)
    first = previewed(qtbot, window, dialog)
    tick(dialog.picker, FigurePanel("map", "source/0"))
    tick(dialog.picker, FigurePanel("overlay", "source/1"))
    dialog.form.page_width.selectAll()
    QTest.keyClicks(dialog.form.page_width, "127")
    QTest.keyClick(dialog.form.background, Qt.Key.Key_Down)
    assert not first.isNull() and previewed(qtbot, window, dialog) != first
    assert dialog.size_note.text().startswith("127 × ")

    answer_file_dialogs(tmp_path / "one.svg")
    QTest.mouseClick(dialog.accept_button, LEFT)
    calm(qtbot, window)
    assert 'width="360pt"' in (tmp_path / "one.svg").read_text("utf-8")
    kept = window.document.workspace.figure
    assert (kept.background, kept.format) == ("black", "svg")
    assert kept.panels[-1] == FigurePanel("overlay", "source/1")
    assert FigurePanel("map", "source/0") not in kept.panels


def test_a_recording_opens_at_the_visible_range_and_takes_typed_times(qtbot, window, rng):
    window.document.open(Workspace(Dataset(rng.normal(size=(3, 9000)), sample_rate=100)))
    calm(qtbot, window)
    traces = window.workbench.mixture_traces
    traces.set_visible_range(traces.visible_range.with_span(4000, 1000))
    press(qtbot, window, "Ctrl+G")
    dialog = shown(window, FigureDialog)
    assert (dialog.form.range_start.value(), dialog.form.range_end.value()) == (40, 50)
    dialog.form.range_end.selectAll()
    QTest.keyClicks(dialog.form.range_end, "45")
    assert not previewed(qtbot, window, dialog).isNull()
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    assert window.document.workspace.figure.sample_range == (4000, 4500)

    kept = window.document.workspace_with_display()
    window.document.open(None)
    window.document.open(kept)
    assert traces.visible_range.samples == (4000, 5000)


def test_with_nothing_ticked_it_says_so_and_cannot_save(qtbot, window, tmp_path):
    window.opening.open([write_scan(tmp_path / "scan.nii")])
    calm(qtbot, window)
    press(qtbot, window, "Ctrl+G")
    dialog = shown(window, FigureDialog)
    tick(dialog.picker, dialog.picker.panels[0])
    previewed(qtbot, window, dialog)
    assert "Tick" in dialog.preview.text() and not dialog.accept_button.isEnabled()
