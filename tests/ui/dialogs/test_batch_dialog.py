import multiprocessing

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

import bss_gui
from bss_gui.ui.dialogs.batch.dialog import BatchDialog
from bss_gui.ui.widgets import paths
from tests.workflow import studies


@pytest.fixture
def result():
    return studies.named_run(studies.mixtures(7), mask=studies.left_half())


@pytest.fixture
def opened(qtbot, tmp_path, monkeypatch):
    def open_dialog(result):
        for i in (10, 2):
            studies.write_scan(tmp_path / "study" / f"p{i}" / "scan.nii", i)
        (tmp_path / "study" / "p3").mkdir()
        dialog = BatchDialog(result)
        qtbot.addWidget(dialog)
        dialog.show()
        monkeypatch.setattr(paths, "ask_folder", lambda *_: [tmp_path / "study"])
        press(qtbot, dialog.add_subfolders)
        assert not dialog.accept_button.isEnabled()
        qtbot.keyClicks(dialog.form.folder, str(tmp_path / "out"))
        return dialog

    return open_dialog


def press(qtbot, button):
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def type_pattern(qtbot, dialog, label, pattern):
    menu = dialog.form.add_pattern.menu()
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text() == label).trigger()
    assert dialog.focusWidget().isVisible()
    qtbot.keyClicks(dialog.focusWidget(), pattern)


def finish(qtbot, dialog):
    qtbot.waitUntil(lambda: not dialog.worker.busy, timeout=60_000)
    rows = map(dialog.table.topLevelItem, range(dialog.table.topLevelItemCount()))
    return {row.text(0): row.text(1).partition(",")[0] for row in rows}


def test_a_study_runs_stops_resumes_and_is_replaced_only_on_request(
    qtbot, opened, result, tmp_path
):
    dialog = opened(result)
    assert "will not be applied to other data sets" in dialog.status.text()
    press(qtbot, dialog.accept_button)
    qtbot.waitUntil(lambda: "Running" in dialog.table.topLevelItem(0).text(1), timeout=60_000)
    press(qtbot, dialog.accept_button)
    assert set(finish(qtbot, dialog).values()) == {"Waiting"}
    assert dialog.accept_button.text() == "Resume"

    press(qtbot, dialog.accept_button)
    assert list(finish(qtbot, dialog).items()) == [
        ("p2", "Done"),
        ("p3", "Failed"),
        ("p10", "Done"),
    ]
    assert "1 failed" in dialog.status.text()
    maps = studies.read_nifti(tmp_path / "out" / "p10" / "sources.nii.gz")
    np.testing.assert_allclose(maps, studies.true_maps(10), atol=0.01)

    dialog.table.topLevelItem(1).setSelected(True)
    assert "no files" in dialog.status.text()
    press(qtbot, dialog.remove)
    dialog.form.report.setChecked(True)
    press(qtbot, dialog.accept_button)
    finish(qtbot, dialog)
    assert not (tmp_path / "out" / "p2" / "report.html").exists()
    press(qtbot, dialog.findChild(QMessageBox).defaultButton())
    assert finish(qtbot, dialog) == {"p2": "Done", "p10": "Done"}
    assert (tmp_path / "out" / "p2" / "report.html").exists()


def test_closing_mid_run_stops_the_work_first(qtbot, opened, result, tmp_path, monkeypatch):
    bss_gui.export(result, tmp_path / "first")
    dialog = opened(None)
    assert dialog.form.options.joint
    monkeypatch.setattr(paths, "ask_files", lambda *_: [tmp_path / "first" / "recipe.json"])
    press(qtbot, dialog.form.choose_recipe)
    assert not dialog.form.options.joint
    press(qtbot, dialog.accept_button)
    qtbot.waitUntil(lambda: "Running" in dialog.table.topLevelItem(0).text(1), timeout=60_000)
    with qtbot.waitSignal(dialog.finished, timeout=60_000):
        dialog.close()
        assert dialog.isVisible()
    assert not dialog.worker.busy and not multiprocessing.active_children()


def test_a_joint_batch_needs_no_recipe_and_leads_to_the_study(qtbot, opened, tmp_path):
    dialog = opened(None)
    for subject in ("p2", "p10"):
        studies.write_nifti(tmp_path / "study" / subject / "left_mask.nii", studies.left_half())
    dialog.form.n_sources.setValue(2)
    type_pattern(qtbot, dialog, "Regions", "left_mask.nii")
    assert not dialog.show_results.isEnabled()
    press(qtbot, dialog.accept_button)
    assert finish(qtbot, dialog) == {"p2": "Done", "p3": "Failed", "p10": "Done"}
    first, second = (bss_gui.read_recipe(tmp_path / "out" / name) for name in ("p2", "p10"))
    assert first.sources.model.n_sources == 2
    np.testing.assert_array_equal(first.sources.model.mixing, second.sources.model.mixing)
    assert "p10,left mask,Volume (mL),9.6" in (tmp_path / "out" / "values.csv").read_text("utf-8")
    with qtbot.waitSignal(dialog.study_requested) as asked:
        press(qtbot, dialog.show_results)
    assert asked.args == [tmp_path / "out"]


def test_each_subject_can_have_its_own_inputs_for_a_measurement(qtbot, opened, result, monkeypatch):
    calls = []
    monkeypatch.setattr("bss_gui.workflow.batch.running.run_batch", lambda *_, **k: calls.append(k))
    dialog = opened(result)
    for label, pattern in (("T1 map", "t1.*"), ("B1 map", "b1.*"), ("Artery mask or AIF", "aif.*")):
        type_pattern(qtbot, dialog, label, pattern)
    press(qtbot, dialog.accept_button)
    finish(qtbot, dialog)
    assert [calls[0][name] for name in ("t10", "b1", "artery")] == ["t1.*", "b1.*", "aif.*"]


def test_a_results_folder_may_start_with_a_tilde(qtbot):
    dialog = BatchDialog(None)
    qtbot.addWidget(dialog)
    qtbot.keyClicks(dialog.form.folder, "~results")
    assert dialog.form.out_folder.name.endswith("results")
