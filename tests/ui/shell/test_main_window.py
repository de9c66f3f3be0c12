import threading
import time

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QThread, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import bss_gui
from bss_gui.cli import main as command_line
from bss_gui.core.progress import report_progress
from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.workflow.examples import EXAMPLES
from tests.ui.windows import (
    LEFT,
    OBLIQUE,
    PLAIN,
    answer,
    calm,
    click_item,
    dispose,
    open_scan,
    press,
    write_scan,
)


@pytest.fixture
def endless_run(monkeypatch):
    """Makes Separate go on until it is cancelled. The event is set once it has begun."""
    begun = threading.Event()

    def endless(*_, **__):
        while True:
            begun.set()
            report_progress(0.5, "Working")
            time.sleep(0.002)

    monkeypatch.setattr("bss_gui.workflow.pipeline.prepare", endless)
    return begun


@pytest.mark.parametrize("index", range(len(EXAMPLES)), ids=list(EXAMPLES))
def test_one_click_on_an_example_gives_a_good_scored_result(qtbot, window, index):
    click_item(window.welcome.examples, window.welcome.examples.item(index))
    calm(qtbot, window)
    score = window.document.scores.of(window.document.result)
    # Most of the exam's fluid shares its voxels with other tissues, and its class misses that part.
    assert score > (0.85 if window.document.result.fit.model.gives_memberships else 0.95)
    assert f"true sources {score:.4f}" in window.workbench.summary.text()
    assert not window.document.unsaved
    for tab in range(window.workbench.details.count()):
        window.workbench.details.setCurrentIndex(tab)
        calm(qtbot, window)
        window.grab()


def test_opening_by_dialog_lists_the_file_as_recent(qtbot, window, tmp_path, answer_file_dialogs):
    answer_file_dialogs(write_scan(tmp_path / "scan.nii"))
    press(qtbot, window, "Ctrl+O")
    assert window.document.data.grid == (4, 20, 24)
    press(qtbot, window, "Ctrl+W")
    assert window.document.data is None
    click_item(window.welcome.recent, window.welcome.recent.item(0))
    calm(qtbot, window)
    assert window.windowTitle().startswith("scan")


def test_dropping_a_file_opens_it(qtbot, window, tmp_path):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(write_scan(tmp_path / "scan.nii"))])
    held = Qt.DropAction.CopyAction, dropped, LEFT, PLAIN
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(99, 99), *held))
    QApplication.sendEvent(window, QDropEvent(QPointF(99, 99), *held))
    calm(qtbot, window)
    assert window.document.data.n_channels == 5


def test_window_command_line_and_python_agree(qtbot, window, tmp_path):
    path = open_scan(qtbot, window, tmp_path)
    QTest.mouseClick(window.workbench.method.separate, LEFT)
    calm(qtbot, window)
    expected = bss_gui.separate(bss_gui.load(path)).sources
    assert command_line(["separate", str(path), "--out", str(tmp_path / "out")]) == 0
    exported = nib.load(tmp_path / "out" / "sources.nii.gz")
    np.testing.assert_array_equal(window.document.result.sources, expected)
    np.testing.assert_array_equal(exported.get_fdata().T, expected)
    np.testing.assert_allclose(exported.affine, OBLIQUE, atol=1e-5)


def test_a_bad_file_leaves_the_open_work(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path, separated=True)
    before = window.document.workspace
    (tmp_path / "broken.nii").write_bytes(b"not a scan")
    window.opening.open([tmp_path / "broken.nii"])
    answer(qtbot, window, "Discard")
    assert "broken.nii" in answer(qtbot, window, "OK")
    assert window.document.workspace is before


def test_a_failing_run_says_why_and_keeps_the_last(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path, separated=True)
    before = window.document.result
    window.workbench.method.general.editors["n_sources"].setValue(9)
    press(qtbot, window, "Ctrl+R")
    assert "9 sources" in answer(qtbot, window, "OK")
    assert window.document.result is before
    assert "settings or mask have changed" in window.workbench.summary.text()
    QTest.mouseClick(window.workbench.runs.restore, LEFT)
    calm(qtbot, window)
    assert "settings or mask have changed" not in window.workbench.summary.text()


def test_an_unexpected_error_is_shown_and_logged(qtbot, window, tmp_path, monkeypatch, caplog):
    open_scan(qtbot, window, tmp_path, separated=True)
    monkeypatch.setattr("bss_gui.workflow.pipeline.run_separation", lambda *_, **__: 1 / 0)
    press(qtbot, window, "Ctrl+R")
    assert "Your work is kept" in answer(qtbot, window, "OK")
    assert "ZeroDivisionError" in caplog.text
    assert len(window.document.workspace.runs) == 1


def test_cancel_stops_the_run(qtbot, window, tmp_path, endless_run):
    open_scan(qtbot, window, tmp_path)
    QTest.mouseClick(window.workbench.method.separate, LEFT)
    qtbot.waitUntil(endless_run.is_set)
    assert not window.menus.actions["Open files"].isEnabled()
    QTest.mouseClick(window.status.cancel, LEFT)
    calm(qtbot, window)
    assert window.document.run is None
    assert not window.findChildren(QThread)
    assert window.workbench.method.separate.isEnabled()


def test_closing_mid_run_ends_the_thread_first(qtbot, window, tmp_path, endless_run):
    open_scan(qtbot, window, tmp_path)
    QTest.mouseClick(window.workbench.method.separate, LEFT)
    qtbot.waitUntil(endless_run.is_set)
    assert not window.close()
    qtbot.waitUntil(lambda: not window.isVisible())
    assert not any(thread.isRunning() for thread in window.findChildren(QThread))


def test_closing_asks_about_unsaved_work(qtbot, window, tmp_path, answer_file_dialogs):
    open_scan(qtbot, window, tmp_path, separated=True)
    window.close()
    answer(qtbot, window, "Cancel")
    assert window.isVisible()
    answer_file_dialogs(tmp_path / "work.bssproj")
    window.close()
    answer(qtbot, window, "Save")
    qtbot.waitUntil(lambda: not window.isVisible())
    assert (tmp_path / "work.bssproj").is_file()


def test_unticked_channels_are_left_out(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path)
    channels = window.workbench.data.channels
    click_item(channels, channels.item(1))
    QTest.keyClick(channels, Qt.Key.Key_Space)
    press(qtbot, window, "Ctrl+R")
    assert window.document.view.channel == 1
    assert window.document.result.settings["leave_out"] == (2,)
    assert len(window.document.result.mixing) == 4


def test_theme_and_layout_are_remembered(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path)
    window.menus.actions["Dark theme"].trigger()
    calm(qtbot, window)
    assert (
        window.workbench.source_images.image_grid.grab().toImage().pixelColor(2, 2).lightness() < 60
    )
    window.workbench.docks["Runs"].close()
    window.close()
    second = MainWindow()
    second.show()
    open_scan(qtbot, second, tmp_path)
    assert second.menus.actions["Dark theme"].isChecked()
    assert not second.workbench.docks["Runs"].isVisible()
    second.menus.actions["Reset layout"].trigger()
    assert second.workbench.docks["Runs"].isVisible()
    dispose(qtbot, second)


def test_it_fits_a_small_screen(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path, separated=True)
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700
