from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QLineEdit, QMessageBox

import bss_gui
from bss_gui.ui.actions.study import Studies
from tests.ui.driving import settle
from tests.workflow import studies
from tests.workflow.batch.subjects import write_subject
from tests.workflow.batch.test_review import lesion_rows, small_study

LEFT = Qt.MouseButton.LeftButton
FAULTS = {
    7: lambda values: values[::-1],
    41: lambda values: values * (np.arange(len(values)) != 7)[:, None, None, None],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Fifty subjects, two of them spoilt. Some of the others lack a tissue."""
    folder = tmp_path_factory.mktemp("fifty")
    for i in range(50):
        times, absent = np.arange(0, 230, 12.0 + i % 3), 2 if i % 10 == 5 else None
        spoil = FAULTS.get(i, lambda values: values)
        write_subject(folder / f"p{i:02}.nii", i, times=times, absent=absent, spoil=spoil)
    bss_gui.run_batch(sorted(folder.glob("*.nii")), None, folder / "out", joint=True, jobs=1)
    return folder


@pytest.fixture
def view(qtbot, window, folder, answer_file_dialogs):
    actions = Studies(window, window.document, window.saving)
    answer_file_dialogs(folder / "out")
    actions.choose()
    qtbot.waitUntil(lambda: actions.view is not None and not window.document.worker.busy)
    qtbot.waitExposed(actions.view)
    yield actions.view
    actions.view.close()


def cell(view, row, column, role=Qt.ItemDataRole.DisplayRole):
    return view.table.model().index(row, column).data(role)


def double_click(qtbot, window, view, row):
    place = view.table.visualRect(view.table.model().index(row, 3)).center()
    qtbot.mouseClick(view.table.viewport(), LEFT, pos=place)
    qtbot.mouseDClick(view.table.viewport(), LEFT, pos=place)
    qtbot.waitUntil(lambda: not window.document.worker.busy, timeout=60_000)


def test_the_two_spoilt_subjects_and_no_others_are_flagged_and_come_first(view):
    assert view.headline.text() == "50 subjects: 2 outliers"
    assert [cell(view, row, 0) for row in range(3)] == ["p07", "p41", "p00"]
    assert cell(view, 0, 6).startswith("Outlier.") and cell(view, 2, 6) == "None"
    view.table.scrollToBottom()
    assert not cell(view, 49, 5, Qt.ItemDataRole.DecorationRole).isNull()
    assert not view.grab().isNull()


def test_a_click_on_a_curve_chooses_its_subject(qtbot, view):
    plot, curves = view.figure.plots[0], view.study.curves
    dip = np.nanargmin(curves.values[41, :, 0])
    place = plot.vb.mapViewToScene(QPointF(curves.x[dip], curves.values[41, dip, 0]))
    qtbot.mouseClick(view.figure.viewport(), LEFT, pos=view.figure.mapFromScene(place))
    assert view.table.subject == 41 and "left out of the joint fit" in view.remark.text()


def test_a_double_click_opens_that_subject_whatever_the_order(qtbot, window, view, folder):
    view.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    double_click(qtbot, window, view, 1)
    written = studies.read_nifti(folder / "out" / "p48" / "sources.nii.gz")
    np.testing.assert_allclose(window.document.result.sources, written, atol=0.01)


def test_data_that_has_moved_is_asked_for(qtbot, window, view, folder, answer_file_dialogs):
    moved = (folder / "p00.nii").rename(folder / "first.nii")
    (folder / "p00.json").rename(folder / "first.json")
    double_click(qtbot, window, view, 2)
    answer_file_dialogs(moved)
    qtbot.mouseClick(window.findChild(QMessageBox).defaultButton(), LEFT)
    qtbot.waitUntil(lambda: window.document.result is not None, timeout=60_000)
    assert window.document.data.origin.paths == (moved,)


def test_subjects_are_reviewed_corrected_and_grouped_by_keyboard(qtbot, window, tmp_path):
    out = small_study(tmp_path)
    window.studies.open(out)
    settle(qtbot, window.document)
    view = window.studies.view
    view.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
    view.table.choose(0)
    qtbot.keyClicks(view.table, "axg")
    editor = view.table.findChild(QLineEdit)
    qtbot.keyClicks(editor, "=treated")
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: cell(view, 2, 2) == "=treated")
    assert [cell(view, row, 1) for row in range(3)] == ["Accepted", "Excluded", "Not reviewed"]

    qtbot.keyClick(view.table, Qt.Key.Key_Return)
    settle(qtbot, window.document)
    (lesion,) = window.document.workspace.regions
    window.document.update(regions=(replace(lesion, voxels=np.ones_like(lesion.voxels)),))
    qtbot.mouseClick(window.studies.save_button, LEFT)
    settle(qtbot, window.document)
    assert cell(view, 2, 1) == "Accepted, manual"
    assert not window.document.unsaved
    rows = lesion_rows(out)
    assert list(rows) == ["p0", "p2"]
    assert (rows["p2"]["value"], rows["p2"]["group"]) == (str(lesion.voxels.size), "'=treated")

    view.groups.measure.setCurrentText("lesion: Voxels")
    assert sorted(view.groups.points.getData()[1]) == [int(rows["p0"]["value"]), lesion.voxels.size]
    view.close()
