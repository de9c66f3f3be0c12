import shutil

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from bss_gui.ui.widgets.messages import state_folder
from tests.ui.windows import answer, calm, open_scan, press, write_scan


@pytest.fixture
def project(qtbot, window, tmp_path, answer_file_dialogs):
    open_scan(qtbot, window, tmp_path, separated=True)
    answer_file_dialogs(path := tmp_path / "work.bssproj")
    press(qtbot, window, "Ctrl+S")
    assert not window.isWindowModified()
    press(qtbot, window, "Ctrl+W")
    return path


def test_missing_data_is_asked_for(qtbot, window, project, tmp_path, answer_file_dialogs):
    moved = (tmp_path / "scan.nii").rename(tmp_path / "elsewhere.nii")
    window.opening.open([project])
    calm(qtbot, window)
    answer_file_dialogs(moved)
    answer(qtbot, window, "Find the files…")
    assert len(window.document.workspace.runs) == 1
    assert window.isWindowModified()


def test_changed_data_is_noticed_and_never_saved_over_the_project(qtbot, window, project, tmp_path):
    write_scan(tmp_path / "scan.nii", seed=1)
    window.opening.open([project])
    calm(qtbot, window)
    answer(qtbot, window, "Use the changed data")
    assert window.document.data is not None
    assert window.document.path is None


def test_unsaved_work_is_offered_back_after_a_crash(qtbot, window, tmp_path):
    window.saving.timer.setInterval(0)
    open_scan(qtbot, window, tmp_path, separated=True)
    sources, folder = window.document.result.sources, state_folder() / "recovery"
    qtbot.waitUntil(lambda: any(folder.glob("[!.]*.bssproj")))
    calm(qtbot, window)
    window.offer_recovery()
    assert not window.findChildren(QMessageBox), "a running program's file is not a crash"
    # A copy has no lock, like the file of a program that was killed.
    shutil.copy(next(folder.glob("*.bssproj")), folder / "crashed.bssproj")
    window.document.open(None)
    window.offer_recovery()
    answer(qtbot, window, "Recover")
    np.testing.assert_array_equal(window.document.result.sources, sources)
    assert window.document.unsaved
    window.close()
    answer(qtbot, window, "Discard")
    qtbot.waitUntil(lambda: not window.isVisible())
    assert not list(folder.glob("*.bssproj"))
