import shutil

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from bss_gui.core.dataset import Dataset
from bss_gui.ui.widgets.messages import state_folder
from bss_gui.workflow.workspace import Workspace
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


@pytest.mark.parametrize("reply", [QMessageBox.StandardButton.No, QMessageBox.StandardButton.Yes])
def test_a_name_with_a_dot_replaces_a_project_only_if_the_user_agrees(
    qtbot, window, tmp_path, answer_file_dialogs, monkeypatch, reply
):
    (earlier := tmp_path / "study.v2.bssproj").write_text("earlier work")
    open_scan(qtbot, window, tmp_path)
    answer_file_dialogs(tmp_path / "study.v2")
    monkeypatch.setattr(QMessageBox, "exec", lambda _: reply)
    press(qtbot, window, "Ctrl+Shift+S")
    assert (earlier.read_bytes() == b"earlier work") == (reply == QMessageBox.StandardButton.No)


def test_a_project_that_changed_since_it_was_opened_is_not_silently_replaced(
    qtbot, window, project
):
    window.opening.open([project])
    calm(qtbot, window)
    press(qtbot, window, "Ctrl+S")
    press(qtbot, window, "Ctrl+S")
    assert not window.findChildren(QMessageBox), "its own saves are no change"
    project.write_text("saved by another window")
    press(qtbot, window, "Ctrl+S")
    assert project.read_text() == "saved by another window"
    assert "has changed" in answer(qtbot, window, "Replace it")
    assert project.read_bytes().startswith(b"PK")


def test_someone_who_keeps_drawing_gets_a_recovery_copy(qtbot, window, tmp_path):
    window.saving.timer.setInterval(300)
    open_scan(qtbot, window, tmp_path)

    def draw_and_look():
        window.document.apply_edit(mask=np.ones(window.document.data.grid, bool))
        return any((state_folder() / "recovery").glob("[!.]*.bssproj"))

    qtbot.waitUntil(draw_and_look, timeout=20_000)


def test_corrected_times_are_unsaved_work(qtbot, window, rng):
    document = window.document
    document.open(Workspace(Dataset(rng.normal(size=(2, 50)), sample_rate=100)))
    document.update_times(document.workspace.at_sample_rate(250))
    assert document.unsaved
