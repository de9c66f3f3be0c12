import imageio.v3 as iio
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QMessageBox

from bss_gui.ui.dialogs.mixing_dialog import MixingDialog
from bss_gui.workflow.mixing.experiment import mix
from bss_gui.workflow.storage.project import open_project, save_project

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def dialog(qtbot):
    dialog = MixingDialog()
    qtbot.addWidget(dialog)
    dialog.show()
    dialog.activateWindow()
    wait(qtbot, dialog)
    yield dialog
    dialog.reject()


def wait(qtbot, dialog):
    qtbot.waitUntil(lambda: not dialog.worker.busy, timeout=30_000)
    dialog.grab()


def toggle(sources, index):
    box = sources.visualItemRect(sources.item(index))
    QTest.mouseClick(sources.viewport(), LEFT, pos=QPoint(box.left() + 10, box.center().y()))


def test_a_setting_that_is_still_being_typed_reaches_the_result(qtbot, dialog):
    toggle(dialog.pictures, 2)
    dialog.form.editors["n_mixtures"].setValue(9)
    dialog.form.editors["snr_db"].setFocus()
    QTest.keyClicks(dialog.form.editors["snr_db"], "25")
    QTest.mouseClick(dialog.accept_button, LEFT)
    qtbot.waitUntil(lambda: dialog.result() == QDialog.DialogCode.Accepted, timeout=30_000)
    expected = mix(["astronaut", "camera", "cat", "coffee"], n_mixtures=9, snr_db=25)
    assert np.array_equal(dialog.workspace.data.values, expected.values)
    assert np.array_equal(dialog.workspace.reference, expected.truth)
    assert dialog.workspace.method == "camns"


def test_the_window_separates_and_scores_the_mixtures(qtbot, window):
    QTest.mouseClick(window.welcome.mix_button, LEFT)
    dialog = window.findChild(MixingDialog)
    wait(qtbot, dialog)
    QTest.mouseClick(dialog.accept_button, LEFT)
    qtbot.waitUntil(lambda: window.document.result is not None, timeout=60_000)
    qtbot.waitUntil(lambda: window.document.scores.of(window.document.result) is not None)
    assert window.document.scores.of(window.document.result) > 0.99


def test_enter_accepts_the_default_choice(dialog):
    QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
    assert dialog.result() == QDialog.DialogCode.Accepted
    assert np.array_equal(dialog.workspace.data.values, mix().values)


def test_an_impossible_choice_is_explained_until_it_is_corrected(qtbot, dialog):
    QTest.keyClicks(dialog.form.editors["nonlinearity"], "Sp")
    wait(qtbot, dialog)
    assert "exactly two" in dialog.status.text() and not dialog.accept_button.isEnabled()
    toggle(dialog.pictures, 0)
    wait(qtbot, dialog)
    assert dialog.accept_button.isEnabled() and dialog.workspace.method == "kernel-mcca"


def test_mixed_sounds_survive_in_a_project(qtbot, dialog, tmp_path):
    bar = dialog.tabs.tabBar()
    QTest.mouseClick(bar, LEFT, pos=bar.tabRect(1).center())
    wait(qtbot, dialog)
    save_project(dialog.workspace, tmp_path / "sounds.bss")
    opened = open_project(tmp_path / "sounds.bss")
    assert opened.data.is_signal
    assert np.array_equal(opened.reference, mix(["melody", "siren"]).truth)


def test_own_files_replace_the_built_in_choice(qtbot, dialog, tmp_path, rng, answer_file_dialogs):
    files = [tmp_path / "a.png", tmp_path / "b.png"]
    for file in files:
        iio.imwrite(file, rng.integers(0, 255, (30, 40), np.uint8))
    answer_file_dialogs(*files)
    QTest.mouseClick(dialog.add_button, LEFT)
    wait(qtbot, dialog)
    assert np.array_equal(dialog.workspace.data.values, mix(files).values)


def test_an_unreadable_file_leaves_the_choice_alone(qtbot, dialog, tmp_path, answer_file_dialogs):
    (file := tmp_path / "broken.png").write_text("Not a picture")
    answer_file_dialogs(file)
    QTest.mouseClick(dialog.add_button, LEFT)
    wait(qtbot, dialog)
    assert "broken.png" in dialog.findChild(QMessageBox).text()
    assert dialog.accept_button.isEnabled() and len(dialog.workspace.reference) == 3
